//! Narrows an attention mask to the cells that a selection picked.

use crate::graph::NodeRef;
use crate::plan::{Access, Launch, Plan, Planned, tuning};

/// The cells of a row that one workgroup writes. Each reads all of the row's picks.
const PIECE_CELLS: u64 = 4096;

pub fn lower(plan: &mut Plan, node: NodeRef) -> Planned {
    let [scores, blocks, extra] = [2, 3, 4].map(|index| node.optional_input(index));
    let (picks, cells) = (node.input(1), node.tensor.shape[0]);
    let candidates = blocks.map(|blocks| blocks.shape[1]).or(scores.map(|scores| scores.shape[0])).unwrap_or(cells);
    plan.in_windows(node.tensor.shape, 1, |plan, window| {
        let (mask, dst) = (window.of_repeated(&node.input(0), 1..4)?, window.of(&node.tensor));
        let mut launch = Launch::new("keep_picks", tuning::THREADS);
        launch.groups(cells.div_ceil(PIECE_CELLS) * dst.rows()).option("piece", PIECE_CELLS);
        launch.param("shape", dst.shape).param("mask_shape", mask.shape).param("candidates", candidates);
        launch.param("picks", picks.shape[0]).param("extra", extra.map_or(0, |extra| extra.shape[0]));
        for (name, tensor) in [("picks", Some(picks)), ("scores", scores), ("extra", extra)] {
            if let Some(tensor) = tensor {
                launch.reads(name, &window.along(&tensor, 1..4), Access::Values);
            }
        }
        if let Some(blocks) = blocks {
            launch.param("members", blocks.shape[0]).reads("blocks", &blocks, Access::Values);
        }
        plan.launch(launch.reads("mask", &mask, Access::Values).writes("dst", &dst, Access::Values))
    })
}
