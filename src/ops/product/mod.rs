//! Matrix products, with the ops before and after them that can run in the same dispatch.

pub mod hadamard;
mod partial;
mod segment;
mod tiled;
mod vector;

use super::formula::Formula;
use super::rope::Rope;
use super::routing::Routing;
use super::rows::Norm;
use crate::graph::format::{F32, I32};
use crate::graph::{Format, NodeRef, Scratch, Shape, Tensor};
use crate::plan::windows::chunks;
use crate::plan::{Access, Declined, Launch, Plan, Planned, ScratchSpace, require, tuning};
pub use partial::Unfinished;
pub use segment::{Addend, Segment};

/// An RMS norm of the input, times a weight.
#[derive(Clone, Debug)]
pub struct InputNorm {
    pub epsilon: f32,
    pub weight: Tensor,
    /// Where the result goes, if other ops read it too.
    pub kept: Option<Tensor>,
    pub residual: Option<Residual>,
}

/// What comes before an [`InputNorm`] in a model that norms each block's result: that norm, and a sum with the stream.
#[derive(Clone, Debug)]
pub struct Residual {
    pub epsilon: f32,
    pub weight: Tensor,
    /// Laid out like the input.
    pub stream: Tensor,
    /// Where the sum goes, if other ops read it too.
    pub kept: Option<Tensor>,
}

/// Weights whose rows are the patches of images, and so overlap. They come in units of eight values.
#[derive(Clone, Copy, Debug)]
pub struct Patches {
    pub pixels: Tensor,
    /// The rows as a box, and the values between neighbours along each axis. The last axis counts images.
    pub stops: Shape,
    pub stop_steps: Shape,
    /// The same for the units of a row, in units.
    pub units: Shape,
    pub unit_steps: Shape,
}

#[derive(Clone, Debug)]
pub struct Product {
    pub input: Tensor,
    pub norm: Option<InputNorm>,
    /// The fewest bits that the input may be rounded to.
    pub input_bits: u32,
    /// The expert of each column, for an expert product.
    pub ids: Option<Tensor>,
    /// What makes the ids, if they do not exist yet.
    pub routing: Option<Routing>,
    /// A factor for each of a token's experts, whose results are then added up into one column.
    pub mixture: Option<Tensor>,
    /// The id of the first expert that the weights hold.
    first_expert: u64,
    /// Whether its matrices are a model's, and whole, and so come in few shapes.
    recurs: bool,
    patches: Option<Patches>,
    /// Axes 1 to 3 of the result.
    pub columns: [u64; 3],
    pub segments: Vec<Segment>,
    /// For the segments that are rotated or need whole heads.
    pub head_size: Option<u64>,
    pub rope: Option<Rope>,
}

impl Product {
    pub fn of(node: NodeRef) -> Result<Self, Declined> {
        let (weights, input, ids) = (node.input(0), node.input(1), node.optional_input(2));
        require(weights.format.is_decodable(), "the weights' format has no decoder")?;
        require(weights.has_contiguous_rows(), "the weights need contiguous rows")?;
        require(input.format.is_float() && input.shape[0] > 0, "the input must be floats")?;
        require(node.tensor.format == F32 && node.tensor.has_contiguous_rows(), "the result must be rows of f32")?;
        require(ids.is_none_or(|ids| ids.format == I32), "expert ids must be i32")?;
        Ok(Self { ids, ..Self::plain(weights, input, node.tensor).exact_to(node.input_bits) })
    }

    /// The tensors must meet what [`Self::of`] requires.
    pub fn plain(weights: Tensor, input: Tensor, dst: Tensor) -> Self {
        let [_, columns @ ..] = dst.shape;
        Self {
            input,
            norm: None,
            input_bits: 8,
            ids: None,
            routing: None,
            mixture: None,
            first_expert: 0,
            recurs: weights.is_weight,
            patches: None,
            columns,
            segments: vec![Segment::plain(weights, dst)],
            head_size: None,
            rope: None,
        }
    }

    /// `factor` scales the sums, and `dst` has the axes stop, column, none and image.
    pub fn of_patches(patches: Patches, factor: Tensor, input: Tensor, dst: Tensor) -> Self {
        let weights = Tensor { shape: [input.shape[0], patches.stops.iter().product(), 1, 1], ..patches.pixels };
        let segment = Segment { scales: [Some(factor), None], by_images: true, ..Segment::plain(weights, dst) };
        let (segments, columns) = (vec![segment], [input.shape[1], 1, 1]);
        Self { patches: Some(patches), segments, columns, ..Self::plain(weights, input, dst) }
    }

    pub fn exact_to(self, input_bits: u32) -> Self {
        Self { input_bits, ..self }
    }

    fn depth(&self) -> u64 {
        self.input.shape[0]
    }

    fn matrices(&self) -> impl Iterator<Item = &Tensor> {
        self.segments.iter().flat_map(Segment::matrices)
    }

    fn multiply_adds(&self) -> u64 {
        let rows: u64 = self.matrices().map(|matrix| matrix.shape[1]).sum();
        rows * self.depth() * self.columns.iter().product::<u64>()
    }

    fn residual(&self) -> Option<&Residual> {
        self.norm.as_ref()?.residual.as_ref()
    }

    fn experts(&self) -> u64 {
        self.segments[0].weights.shape[2]
    }

    fn has_several_inputs(&self) -> bool {
        self.segments.iter().any(|segment| segment.input_shift != 0)
    }

    /// Whether a further segment can read `input` in place of the product's own, and if so its shift.
    pub fn shift_to(&self, input: &Tensor) -> Option<i64> {
        let shift = input.offset.checked_signed_diff(self.input.offset)?;
        let is_alike = Tensor { offset: self.input.offset, ..*input } == self.input;
        // Every input is then as well aligned as the first.
        (is_alike && shift % 16 == 0 && !self.is_batched()).then_some(shift)
    }

    fn is_batched(&self) -> bool {
        self.ids.is_some() || self.columns[1] * self.columns[2] > 1
    }

    /// If so it runs as mat-vec on every device, which a mixture needs.
    pub fn has_few_tokens_per_expert(&self) -> bool {
        let [slots, tokens, _] = self.columns;
        slots * tokens <= (tuning::MATVEC_EXPERT_COLUMNS * self.experts()).max(slots)
    }

    fn needs_heads(&self) -> bool {
        self.segments.iter().any(Segment::needs_heads)
    }

    /// Whether a further segment can store blocks of `format`. One thread gathers each from the Hadamard transform's
    /// workgroup memory, and a kernel has one encoder. Those of larger blocks are too long to carry.
    pub fn can_encode(&self, segment: &Segment, format: &Format) -> bool {
        let ends_mixed = segment.hadamard.is_some_and(|size| size >= format.block) && segment.chain.len() == 0;
        let is_only_format =
            self.segments.iter().all(|other| other.dst.format.is_float() || other.dst.format == format);
        ends_mixed && is_only_format && format.encoder.is_some() && format.block == 32
    }

    pub fn lower(&self, plan: &mut Plan) -> Planned {
        let tiling =
            (self.patches.is_some() || !vector::suits(self, plan.caps)).then(|| tiled::Tiling::choose(self, plan.caps));
        require(tiling.is_none() || self.mixture.is_none(), "a tile holds one expert")?;
        require(self.routing.is_none() || (tiling.is_none() && !self.needs_heads()), "the ids must be stored first")?;
        require(tiling.is_none() || self.residual().is_none(), "a prepared input takes no residual")?;
        let is_one_launch = tiling.is_none() && !self.needs_heads();
        require(is_one_launch || !self.has_several_inputs(), "tiles and heads take one input")?;
        let splits = tiling.as_ref().map_or(1, |tiling| tiling.splits);
        let multiply = |product: &Self, plan: &mut Plan| match &tiling {
            Some(tiling) => tiling.lower(product, plan),
            None => vector::lower(product, plan),
        };
        let holds_heads = || tiling.is_none() && vector::head_team(self, plan.caps).is_some();
        if splits == 1 && (!self.needs_heads() || holds_heads()) {
            return multiply(self, plan);
        }
        let (bare, sums) = self.without_epilogues(splits);
        multiply(&bare, plan)?;
        self.finish(plan, sums, splits)
    }

    /// Runs the norm as a dispatch of its own, and returns the product that is left.
    fn after_norm(&self, plan: &mut Plan) -> Result<Self, Declined> {
        let mut rest = self.clone();
        if let Some(norm) = rest.norm.take() {
            rest.input = norm.kept.unwrap_or_else(|| ScratchSpace::new(Scratch::Normed).tensor(F32, self.input.shape));
            Norm::rms(norm.epsilon).of_rows(self.input, rest.input).then(Formula::MUL, norm.weight).lower(plan)?;
        }
        Ok(rest)
    }

    /// A launch with what `shaders/product/sites.wgsl` reads.
    fn launch(&self, kernel: &'static str, threads: u64) -> Launch {
        let [columns, batches, outer] = self.columns;
        let mut launch = Launch::new(kernel, threads);
        launch.option("routed", self.ids.is_some()).option("batched", self.is_batched());
        launch.param("depth", self.depth()).param("columns", columns).param("batches", [batches, outer]);
        if let Some(ids) = &self.ids {
            launch.param("experts", self.experts()).param("first_expert", self.first_expert);
            launch.param("input_slots", self.input.shape[1]);
            if self.routing.is_none() {
                launch.last_axis(1).reads("ids", ids, Access::Values);
            }
        } else if self.is_batched() {
            let shape = self.segments[0].weights.shape;
            launch.param("sharing", [batches / shape[2], outer / shape[3]]);
        }
        launch.last_axis(if self.is_batched() { 3 } else { 1 });
        launch
    }

    /// Adds what `shaders/product/input.wgsl` reads.
    fn add_input(&self, launch: &mut Launch) {
        let mut input = self.input;
        launch.option("several_inputs", self.has_several_inputs());
        if self.has_several_inputs() {
            // One operand reaches from the first to the last, along an axis that the kernel does not index.
            let shifts = || self.segments.iter().map(|segment| segment.input_shift);
            let (least, most) = (shifts().min().unwrap_or(0), shifts().max().unwrap_or(0));
            input.offset = input.offset.strict_add_signed(least);
            (input.shape[3], input.strides[3]) = (2, most.abs_diff(least));
            for (index, shift) in shifts().enumerate() {
                launch.param(("input_start", index), shift.abs_diff(least) / input.format.bytes);
            }
        }
        self.add_norms(launch.reads("x", &input, Access::Quads));
    }

    fn add_norms(&self, launch: &mut Launch) {
        if let Some(norm) = &self.norm {
            launch.reads_list("norm_weight", &norm.weight, Access::Quads).param("epsilon", norm.epsilon);
        }
        if let Some(residual) = self.residual() {
            launch.reads_list("block_gain", &residual.weight, Access::Quads).param("block_epsilon", residual.epsilon);
            launch.reads_list("stream", &residual.stream, Access::Quads);
        }
    }

    fn add_weights(&self, launch: &mut Launch) {
        launch.option("in_patches", self.patches.is_some());
        if let Some(patches) = &self.patches {
            launch.param("stops", patches.stops).param("stop_steps", patches.stop_steps);
            launch.param("units", patches.units).param("unit_steps", patches.unit_steps);
            launch.reads_list(("first", 0), &patches.pixels, Access::Units);
            return;
        }
        for (index, segment) in self.segments.iter().enumerate() {
            for (name, matrix) in ["first", "second"].into_iter().zip(segment.matrices()) {
                launch.reads((name, index), matrix, Access::Units);
            }
        }
    }

    /// Adds what `shaders/product/segments.wgsl` reads, and the workgroups.
    fn add_epilogues(&self, launch: &mut Launch, mut groups: impl FnMut(&Segment) -> u64) {
        launch.groups(0).option("segments", self.segments.len() as u64);
        for (index, segment) in self.segments.iter().enumerate() {
            let end = launch.groups + groups(segment);
            launch.groups(end).param(("end", index), end).param(("rows", index), segment.rows());
            segment.add_epilogue(launch, index);
        }
        if let Some(size) = self.head_size {
            launch.param("head_size", size);
        }
        if let Some(rope) = &self.rope {
            rope.add_to(launch);
        }
        let mut encoders = self.segments.iter().map(|segment| segment.dst.format.encoder).enumerate();
        if let Some((index, Some(encoder))) = encoders.find(|(_, encoder)| encoder.is_some()) {
            launch.option("encoder", encoder).option("encoded_segment", index as u64);
        }
        // Partial sums lie along the last axis.
        if self.segments[0].dst.shape[3] > 1 {
            launch.last_axis(3);
        }
        for (index, segment) in self.segments.iter().enumerate() {
            launch.writes(("dst", index), &segment.dst, Access::Values);
            if let Some((steps, kept)) = &segment.kept {
                launch.writes(("kept", index), kept, Access::Values).option(("kept_steps", index), *steps as u64);
            }
        }
    }
}

pub fn lower(plan: &mut Plan, node: NodeRef) -> Planned {
    let mut whole = Product::of(node)?;
    if hadamard::size(node).is_some_and(|size| plan.attempt(|plan| hadamard::lower(plan, node, size)).is_ok()) {
        return Ok(());
    }
    let (weights, mut dst) = (node.input(0), node.tensor);
    // Single columns that meet the same matrix can share one reading of it.
    let sharing = dst.shape[2] / weights.shape[2];
    if whole.ids.is_none() && dst.shape[1] == 1 && sharing > 1 {
        for tensor in [&mut whole.input, &mut dst] {
            (tensor.shape[1], tensor.shape[2]) = (sharing, weights.shape[2]);
            (tensor.strides[1], tensor.strides[2]) = (tensor.strides[2], sharing * tensor.strides[2]);
        }
    }
    let expert_ranges: Vec<_> = match whole.ids {
        Some(_) => chunks(&weights, 2, plan.caps).collect(),
        None => std::iter::once(0..weights.shape[2]).collect(),
    };
    expert_ranges.into_iter().try_for_each(|experts| {
        plan.in_windows(dst.shape, 0, |plan, window| {
            let rows = window.range(0);
            require(!weights.packed || weights.starts_bundle(rows.start), "a bundle of rows is larger than a binding")?;
            let mut weights = weights.slice(1, rows).slice(2, experts.clone());
            if whole.ids.is_none() {
                weights = window.of_shared(&weights)?;
            }
            let [_, columns @ ..] = window.shape;
            let part = Product {
                input: window.of_repeated(&whole.input, 1..4)?,
                ids: whole.ids.map(|ids| ids.slice(0, window.range(1)).slice(1, window.range(2))),
                first_expert: experts.start,
                recurs: whole.recurs && window.shape == dst.shape && weights.shape == node.input(0).shape,
                columns,
                segments: vec![Segment::plain(weights, window.of(&dst))],
                ..whole.clone()
            };
            part.lower(plan).map_err(|reason| {
                let Declined::TooLarge { operand, axis } = reason else { return reason };
                let axis = match operand {
                    "first" if axis == 1 || whole.ids.is_some() => 0,
                    "first" | "x" | "dst" => axis,
                    _ => (1..4).max_by_key(|&axis| window.shape[axis]).unwrap_or(axis),
                };
                Declined::TooLarge { operand, axis }
            })
        })
    })
}
