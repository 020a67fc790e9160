//! Sums of whole tensors, and running sums along rows.

use crate::graph::format::{F32, I32};
use crate::graph::{NodeRef, Scratch, Tensor};
use crate::plan::{Access, Launch, Plan, Planned, ScratchSpace, require, tuning};

/// The values that are worth a workgroup of their own.
const GROUP_VALUES: u64 = 8192;
const MAX_PARTIAL_SUMS: u64 = 1024;
/// The neighbouring values that a thread of `shaders/kernels/running_sums.wgsl` takes.
const SCANNED_VALUES: u64 = 8;

/// Sums the values of one source, or counts where two are equal, into each value of `dst`.
/// With the `operation` "max", it finds the largest finite magnitude.
fn partial_totals(operation: &'static str, sources: &[Tensor], dst: &Tensor, adds: bool) -> Launch {
    let mut launch = Launch::new("total", tuning::THREADS);
    launch.groups(dst.len()).option("operation", operation).option("adds", adds).param("shape", sources[0].shape);
    for (name, source) in ["src", "other"].into_iter().zip(sources) {
        launch.reads(name, source, Access::Quads);
    }
    launch.writes("dst", dst, Access::Values);
    launch
}

fn total(plan: &mut Plan, operation: &'static str, mut sources: Vec<Tensor>, dst: &Tensor) -> Planned {
    let len = sources[0].len();
    require(u32::try_from(len).is_ok(), "a size needs more than 32 bits")?;
    if sources.iter().all(Tensor::is_contiguous) {
        sources.iter_mut().for_each(|source| *source = source.reshaped([len, 1, 1, 1]));
    }
    if len <= GROUP_VALUES && plan.launch(&partial_totals(operation, &sources, dst, false)).is_ok() {
        return Ok(());
    }
    let format = if sources[0].format.is_float() { F32 } else { I32 };
    let count = len.div_ceil(GROUP_VALUES).min(MAX_PARTIAL_SUMS);
    let partial = ScratchSpace::new(Scratch::Partial).tensor(format, [count, 1, 1, 1]);
    plan.in_windows(sources[0].shape, 0, |plan, window| {
        let sources: Vec<_> = sources.iter().map(|source| window.of(source)).collect();
        plan.launch(&partial_totals(operation, &sources, &partial, window.origin != [0; 4]))
    })?;
    plan.launch(&partial_totals(operation, &[partial], dst, false))
}

pub fn sum(plan: &mut Plan, node: NodeRef) -> Planned {
    require(node.input(0).format.is_float(), "it takes only floats")?;
    total(plan, "sum", vec![node.input(0)], &node.tensor)
}

pub fn largest_magnitude(plan: &mut Plan, src: &Tensor, dst: &Tensor) -> Planned {
    total(plan, "max", vec![*src], dst)
}

pub fn count_equal(plan: &mut Plan, node: NodeRef) -> Planned {
    require(node.all_sources().all(|source| source.tensor.format == I32), "it takes only i32")?;
    total(plan, "sum", vec![node.input(0), node.input(1)], &node.tensor)
}

pub fn running_sums(plan: &mut Plan, node: NodeRef) -> Planned {
    let length = node.tensor.shape[0];
    let lanes = if length <= 32 * SCANNED_VALUES { 32 } else { tuning::THREADS };
    plan.in_windows(node.tensor.shape, 1, |plan, window| {
        let [_, y, z, w] = window.shape;
        let pieces = [length.div_ceil(lanes * SCANNED_VALUES), y, z, w];
        let mut launch = Launch::new("running_sums", tuning::THREADS);
        launch.items(pieces.iter().product::<u64>() * lanes).option("lanes", lanes);
        launch.param("pieces", pieces).param("length", length).reads("src", &window.of(&node.input(0)), Access::Quads);
        if pieces[0] > 1 {
            let totals = ScratchSpace::new(Scratch::Partial).tensor(F32, pieces);
            plan.launch(launch.clone().writes("totals", &totals, Access::Values))?;
            launch.reads("totals", &totals, Access::Values);
        }
        plan.launch(launch.writes("dst", &window.of(&node.tensor), Access::Quads))
    })
}
