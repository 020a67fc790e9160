//! Sums that go through memory, because the depth was split or the epilogue needs more than a workgroup has.

use super::{Product, Segment};
use crate::graph::format::F32;
use crate::graph::{Scratch, Tensor};
use crate::plan::{Access, Launch, Plan, Planned, ScratchSpace, require, tuning};

/// A result that is only a matter of adding up, which a product that reads it can do as it prepares its input.
#[derive(Clone, Debug)]
pub struct Unfinished {
    /// The shares of the depth lie along the last axis.
    sums: Tensor,
    addends: [Option<Tensor>; 2],
    pub dst: Tensor,
}

impl Unfinished {
    /// Adds what `shaders/kernels/prepare.wgsl` needs to make its input.
    pub(super) fn add_to(&self, launch: &mut Launch) {
        launch.writes("x", &self.dst, Access::Quads);
        for (name, addend) in ["addend_a", "addend_b"].into_iter().zip(&self.addends) {
            if let Some(addend) = addend {
                launch.consumes(name, addend, Access::Quads);
            }
        }
        add_sums(launch, &self.sums, self.sums.shape[3], Access::Quads);
    }
}

/// Adds what `shaders/product/splits.wgsl` reads.
fn add_sums(launch: &mut Launch, sums: &Tensor, splits: u64, access: Access) {
    launch.option("most_splits", splits.next_power_of_two()).param("splits", splits);
    launch.last_axis(3).reads("sums", sums, access);
}

impl Product {
    /// Room for the sums, and the product that does nothing but leave them there.
    pub(super) fn without_epilogues(&self, splits: u64) -> (Self, Tensor) {
        let rows = self.matrices().map(|matrix| matrix.shape[1]).sum();
        let [columns, batches, outer] = self.columns;
        let sums = ScratchSpace::new(Scratch::Partial).tensor(F32, [rows, columns, batches, outer * splits]);
        let mut end = 0;
        let segments = self.matrices().map(|&matrix| {
            end += matrix.shape[1];
            Segment::plain(matrix, sums.slice(0, end - matrix.shape[1]..end))
        });
        (Self { segments: segments.collect(), head_size: None, rope: None, ..self.clone() }, sums)
    }

    pub(super) fn finish(&self, plan: &mut Plan, sums: Tensor, splits: u64) -> Planned {
        let head_lanes = self.head_size.filter(|_| self.needs_heads()).map(|size| size / 2);
        let holds_heads = head_lanes.is_none_or(|lanes| tuning::THREADS.is_multiple_of(lanes));
        require(holds_heads, "a head does not divide a workgroup")?;
        let mut launch = self.launch("finish", tuning::THREADS);
        let columns: u64 = self.columns.iter().product();
        self.add_epilogues(&mut launch, |segment| (segment.tasks() * columns).div_ceil(tuning::THREADS));
        let mut first_row = 0;
        for (index, segment) in self.segments.iter().enumerate() {
            launch.param(("first_row", index), first_row);
            first_row += segment.matrices().map(|matrix| matrix.shape[1]).sum::<u64>();
        }
        add_sums(launch.option("head_lanes", head_lanes.unwrap_or(0)), &sums, splits, Access::Values);
        match &self.segments[..] {
            [only] if only.only_adds() => {
                let addends = only.addends.map(|addend| Some(addend?.tensor));
                plan.hold_back(&launch, Unfinished { sums, addends, dst: only.dst })
            }
            _ => plan.launch(&launch),
        }
    }
}
