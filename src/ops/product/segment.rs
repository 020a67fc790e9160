//! One matrix of a product, and its epilogue.

use crate::graph::Tensor;
use crate::graph::format::F32;
use crate::ops::formula::{Chain, Formula};
use crate::plan::{Access, Launch};

#[derive(Clone, Copy, Debug)]
pub struct Addend {
    pub tensor: Tensor,
    /// Whether it has a row for each expert, and not for each column.
    pub by_expert: bool,
}

/// A matrix that meets the input, and what becomes of its sums, in order.
#[derive(Clone, Debug)]
pub struct Segment {
    pub weights: Tensor,
    /// The bytes from the product's input to its own, which is laid out alike in the same tensor.
    pub input_shift: i64,
    /// For each matrix, a single factor or one for each expert. Some formats come with these.
    pub scales: [Option<Tensor>; 2],
    /// Both go to the sums of `weights`; or, with a gate, one to each matrix's.
    pub addends: [Option<Addend>; 2],
    /// A second matrix, and the formula that joins the two.
    pub gate: Option<(Tensor, Formula)>,
    /// The weight, if it has one, and epsilon of an RMS norm over each head.
    pub head_norm: Option<(Option<Tensor>, f32)>,
    pub rotated: bool,
    /// The side of a Hadamard matrix that mixes each run of so many results. It divides a head.
    pub hadamard: Option<u64>,
    /// Its first input is the value so far, and the others are `operands`, which have whole rows.
    pub chain: Chain,
    pub operands: Vec<Tensor>,
    /// Where the value after this many steps of the chain goes, if other ops read it too.
    pub kept: Option<(usize, Tensor)>,
    /// Each run of the first number of results is stored the second number of times.
    pub copies: Option<[u64; 2]>,
    /// For each column, the row of `dst` that it goes to.
    pub slots: Option<Tensor>,
    /// Whether the rows run on through the last axis of `dst`.
    pub by_images: bool,
    pub dst: Tensor,
}

impl Segment {
    pub const MOST_OPERANDS: usize = 2;

    pub fn plain(weights: Tensor, dst: Tensor) -> Self {
        let (scales, addends, gate, head_norm, rotated, hadamard) = Default::default();
        let (chain, operands, kept, copies, slots, by_images) = Default::default();
        Self {
            weights,
            input_shift: 0,
            scales,
            addends,
            gate,
            head_norm,
            rotated,
            hadamard,
            chain,
            operands,
            kept,
            copies,
            slots,
            by_images,
            dst,
        }
    }

    pub(super) fn matrices(&self) -> impl Iterator<Item = &Tensor> {
        std::iter::once(&self.weights).chain(self.gate.as_ref().map(|(second, _)| second))
    }

    pub fn rows(&self) -> u64 {
        self.weights.shape[1]
    }

    /// The values that are stored for a column.
    pub fn results(&self) -> u64 {
        self.rows() * self.copies.map_or(1, |[_, times]| times)
    }

    /// Whether a result depends on the other sums of its head.
    pub fn needs_heads(&self) -> bool {
        self.head_norm.is_some() || self.hadamard.is_some()
    }

    /// Whether it has none of the ops that rule out, or come after, those over heads.
    pub fn takes_head_ops(&self) -> bool {
        self.gate.is_none() && self.hadamard.is_none() && self.chain.len() == 0
    }

    /// Whether nothing but scales and addends has been applied to its sums.
    pub fn is_linear(&self) -> bool {
        self.takes_head_ops() && self.head_norm.is_none() && !self.rotated
    }

    /// Whether its results are f32, and no more than its sums and the addends of their columns.
    pub(super) fn only_adds(&self) -> bool {
        let moves_values = self.copies.is_some() || self.slots.is_some() || self.by_images || self.kept.is_some();
        let by_expert = self.addends.iter().flatten().any(|addend| addend.by_expert);
        self.dst.format == F32 && self.is_linear() && self.scales[0].is_none() && !moves_values && !by_expert
    }

    /// Pairs of rows.
    pub(super) fn tasks(&self) -> u64 {
        if self.gate.is_some() { self.rows() } else { self.rows().div_ceil(2) }
    }

    /// Adds what `shaders/product/epilogue.wgsl` reads.
    pub(super) fn add_epilogue(&self, launch: &mut Launch, index: usize) {
        let names = [("scale_a", "scales_experts_a"), ("scale_b", "scales_experts_b")];
        for ((name, by_expert), scale) in names.into_iter().zip(&self.scales) {
            if let Some(scale) = scale {
                launch.reads_list((name, index), scale, Access::Values).option((by_expert, index), scale.len() > 1);
            }
        }
        let names = [("addend_a", "by_expert_a"), ("addend_b", "by_expert_b")];
        for ((name, by_expert), addend) in names.into_iter().zip(&self.addends) {
            if let Some(addend) = addend {
                launch.consumes((name, index), &addend.tensor, Access::Values);
                launch.option((by_expert, index), addend.by_expert);
            }
        }
        let gate = self.gate.clone().map(|(_, formula)| Chain::of(formula, 2));
        gate.unwrap_or_default().add_to(launch, 2 * index);
        self.chain.add_to(launch, 2 * index + 1);
        for (name, operand) in ["operand_a", "operand_b"].into_iter().zip(&self.operands) {
            launch.consumes((name, index), operand, Access::Values);
        }
        launch.option(("head_norm", index), self.head_norm.is_some()).option(("rope", index), self.rotated);
        launch.option(("hadamard", index), self.hadamard.unwrap_or(0));
        if let Some((gain, epsilon)) = &self.head_norm {
            launch.param(("head_epsilon", index), *epsilon);
            if let Some(gain) = gain {
                launch.reads_list(("gain", index), gain, Access::Values);
            }
        }
        launch.option(("copied", index), self.copies.is_some());
        if let Some(copies) = self.copies {
            launch.param(("copies", index), copies);
        }
        launch.option(("by_images", index), self.by_images);
        if self.by_images {
            launch.param(("image_rows", index), self.dst.shape[0]);
        }
        if let Some(slots) = &self.slots {
            launch.reads_list(("slots", index), slots, Access::Values).param(("slot_count", index), self.dst.shape[1]);
        }
    }
}
