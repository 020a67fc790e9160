//! Finds the first columns of each row in order of their values: all of them, a few, or one.
//!
//! Workgroups sort runs of a row and drop what cannot be among the first. While several runs remain, they are sorted
//! again if that shortens the row quickly, and merged otherwise. Where any order will do, they select and do not sort.

use crate::graph::format::{F32, I64};
use crate::graph::{NodeRef, Scratch, Tensor};
use crate::plan::{Access, Launch, Plan, Planned, ScratchSpace, require, tuning};

/// The entries that a workgroup sorts. The larger fills the workgroup memory that WebGPU promises.
const TILES: [u64; 2] = [512, 2048];
/// The runs that `shaders/kernels/merge_runs.wgsl` makes into one.
const MERGED_RUNS: u64 = 4;

/// The threads of a workgroup that selects, and the entries that each holds.
const SELECTIONS: [[u64; 2]; 5] = [[256, 4], [1024, 4], [256, 16], [1024, 8], [1024, 16]];
/// Estimates of what is quicker to sort: shorter rows, several of which share a workgroup, and fewer wanted entries.
const SELECTED_LENGTH: u64 = 129;
const SELECTED_ENTRIES: u64 = 4;

/// A launch that selects from runs of `src`, and their length. None if sorting suits better.
fn select_runs(plan: &Plan, src: &Tensor, wanted: u64) -> Option<(Launch, u64)> {
    let length = src.shape[0];
    // Without subgroups, each of its two scans takes two words for a thread.
    let fits =
        |&[threads, _]: &[u64; 2]| threads <= plan.caps.max_threads && 16 * threads + 2048 <= plan.caps.shared_bytes;
    let mut sizes = SELECTIONS.into_iter().filter(fits);
    // The smallest that takes a whole row, or that leaves little of a long one.
    let quickest = sizes.clone().find(|[threads, each]| threads * each >= length.min(4096.max(64 * wanted)));
    let halving = || sizes.next_back().filter(|[threads, each]| 2 * wanted <= threads * each);
    let [threads, each] =
        quickest.or_else(halving).filter(|_| length >= SELECTED_LENGTH && wanted >= SELECTED_ENTRIES)?;
    let mut launch = Launch::new("select_runs", threads);
    launch.groups(length.div_ceil(threads * each) * src.rows()).option("each", each);
    Some((launch, threads * each))
}

/// A launch that sorts runs of `src`, and their length.
fn sort_runs(plan: &Plan, src: &Tensor, wanted: u64) -> (Launch, u64) {
    let length = src.shape[0];
    let tile = TILES[usize::from(length > TILES[0])];
    let threads = (tile / 2).min(512).min(plan.caps.max_threads);
    let run = length.next_power_of_two().clamp(tile / threads, tile);
    let mut launch = Launch::new("sort_runs", threads);
    launch.groups((length.div_ceil(run) * src.rows()).div_ceil(tile / run)).option("tile", tile);
    launch.param("run", run).param("live", wanted.next_power_of_two().min(run));
    (launch, run)
}

/// `order` is as in `shaders/ordering/entries.wgsl`. The rows of `dst` say how many columns are wanted.
fn first_columns(plan: &mut Plan, src: &Tensor, dst: &Tensor, order: &'static str, in_order: bool) -> Planned {
    require(src.format == F32, "it takes only f32")?;
    require(src.shape[0] > 0, "the rows are empty")?;
    let wanted = dst.shape[0];
    plan.in_windows(src.shape, 1, |plan, window| {
        let (mut src, mut sorted) = (window.of(src), 0);
        let mut slots = [Scratch::Partial, Scratch::Lists];
        loop {
            let [length, y, z, w] = src.shape;
            let selection = if in_order { None } else { select_runs(plan, &src, wanted) };
            let sorts = selection.is_none();
            let (mut launch, run) = selection.unwrap_or_else(|| {
                if sorted * MERGED_RUNS <= TILES[1] {
                    return sort_runs(plan, &src, wanted);
                }
                let mut launch = Launch::new("merge_runs", tuning::THREADS);
                launch.items(src.len()).param("run", sorted);
                (launch, sorted * MERGED_RUNS)
            });
            let kept = wanted.min(run);
            sorted = if sorts { kept } else { 0 };
            let is_last = length <= run;
            let result = if is_last {
                window.along(dst, 1..4)
            } else {
                ScratchSpace::new(slots[0]).tensor(I64, [length / run * kept + kept.min(length % run), y, z, w])
            };
            launch.option("order", order).param("shape", src.shape).param("kept", kept);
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
    let order = if node.params[0] == 1 { "descending" } else { "ascending" };
    first_columns(plan, &node.input(0), &node.tensor, order, true)
}

pub fn top_k(plan: &mut Plan, node: NodeRef) -> Planned {
    first_columns(plan, &node.input(0), &node.tensor, "descending", false)
}

/// Of equal values, ggml's CPU backend takes the last.
pub fn argmax(plan: &mut Plan, node: NodeRef) -> Planned {
    first_columns(plan, &node.input(0), &node.tensor.reshaped([1, node.tensor.len(), 1, 1]), "reversed", true)
}
