//! The scores from which sparse attention picks its keys.

use crate::graph::NodeRef;
use crate::plan::{Access, Launch, Plan, Planned, require};

/// A workgroup of `shaders/kernels/index_scores.wgsl` is a square of threads, each with four keys and four heads.
const SIDE: u64 = 16;

pub fn lower(plan: &mut Plan, node: NodeRef) -> Planned {
    let [q, k, weights, mask] = std::array::from_fn(|index| node.input(index));
    require(k.format.is_decodable(), "the keys' format has no decoder")?;
    require(k.has_contiguous_rows() && !q.is_empty(), "the keys need contiguous rows")?;
    let [size, heads, ..] = q.shape;
    let lanes = heads.div_ceil(4).next_power_of_two().min(SIDE);
    plan.in_windows(node.tensor.shape, 0, |plan, window| {
        let [keys, tokens, _, streams] = window.shape;
        let tiles = [keys.div_ceil(4 * SIDE), tokens.div_ceil(SIDE / lanes), 1, streams];
        let mask = window.of_repeated(&mask, 0..4)?;
        plan.launch(
            Launch::new("index_scores", SIDE * SIDE)
                .groups(tiles.iter().product())
                .work(keys * tokens * streams * heads * size)
                .option("run_quads", 1)
                .param("shape", window.shape)
                .param("tiles", tiles)
                .param("size", size)
                .param("heads", heads)
                .param("lanes", lanes)
                .param("masks", mask.shape[3])
                .reads("q", &window.along(&q, 3..4).slice(2, window.range(1)), Access::Quads)
                .reads("k", &window.along(&k, 3..4).slice(2, window.range(0)), Access::Units)
                .reads("weights", &window.along(&weights, 1..4), Access::Quads)
                .reads("mask", &mask, Access::Values)
                .writes("dst", &window.of(&node.tensor), Access::Values),
        )
    })
}
