//! Finds the first columns of each row in order of their values: all of them, a few, or one.
//!
//! Workgroups sort runs of a row and drop what cannot be among the first. While several runs remain, they are sorted
//! again if that shortens the row quickly, and merged otherwise.

use crate::graph::format::{F32, I64};
use crate::graph::{NodeRef, Scratch, Tensor};
use crate::plan::{Access, Launch, Plan, Planned, ScratchSpace, require, tuning};

/// The entries that a workgroup sorts. The larger fills the workgroup memory that WebGPU promises.
const TILES: [u64; 2] = [512, 2048];
/// The runs that `shaders/kernels/merge_runs.wgsl` makes into one.
const MERGED_RUNS: u64 = 4;

/// A launch that sorts runs of `src`, and their length.
fn sort_runs(plan: &Plan, src: &Tensor, wanted: u64, order: &'static str) -> (Launch, u64) {
    let length = src.shape[0];
    let tile = TILES[usize::from(length > TILES[0])];
    let threads = (tile / 2).min(512).min(plan.caps.max_threads);
    let run = length.next_power_of_two().clamp(tile / threads, tile);
    let mut launch = Launch::new("sort_runs", threads);
    launch.groups((length.div_ceil(run) * src.rows()).div_ceil(tile / run)).option("tile", tile).option("order", order);
    launch.param("run", run).param("live", wanted.next_power_of_two().min(run));
    (launch, run)
}

/// `order` is as in `shaders/ordering/entries.wgsl`. The rows of `dst` say how many columns are wanted.
fn select(plan: &mut Plan, src: &Tensor, dst: &Tensor, order: &'static str) -> Planned {
    require(src.format == F32, "it takes only f32")?;
    require(src.shape[0] > 0, "the rows are empty")?;
    let wanted = dst.shape[0];
    plan.in_windows(src.shape, 1, |plan, window| {
        let (mut src, mut sorted) = (window.of(src), 0);
        let mut slots = [Scratch::Partial, Scratch::Lists];
        loop {
            let [length, y, z, w] = src.shape;
            let (mut launch, run) = if sorted * MERGED_RUNS <= TILES[1] {
                sort_runs(plan, &src, wanted, order)
            } else {
                let mut launch = Launch::new("merge_runs", tuning::THREADS);
                launch.items(src.len()).option("order", order).param("run", sorted);
                (launch, sorted * MERGED_RUNS)
            };
            sorted = wanted.min(run);
            let is_last = length <= run;
            let result = if is_last {
                window.along(dst, 1..4)
            } else {
                ScratchSpace::new(slots[0]).tensor(I64, [length / run * sorted + sorted.min(length % run), y, z, w])
            };
            launch.param("shape", src.shape).param("kept", sorted);
            plan.launch(launch.reads("src", &src, Access::Words).writes("dst", &result, Access::Words))?;
            if is_last {
                return Ok(());
            }
            src = result;
            slots.reverse();
        }
    })
}

pub fn argsort(plan: &mut Plan, node: NodeRef) -> Planned {
    select(plan, &node.input(0), &node.tensor, if node.params[0] == 1 { "descending" } else { "ascending" })
}

pub fn top_k(plan: &mut Plan, node: NodeRef) -> Planned {
    select(plan, &node.input(0), &node.tensor, "descending")
}

/// Of equal values, ggml's CPU backend takes the last.
pub fn argmax(plan: &mut Plan, node: NodeRef) -> Planned {
    select(plan, &node.input(0), &node.tensor.reshaped([1, node.tensor.len(), 1, 1]), "reversed")
}
