//! Recurrent and sparse-attention ops.

mod filter;
mod indexer;
mod recurrence;
mod states;
mod streams;

use super::Op;
use crate::graph::NodeRef;
use crate::graph::format::F32;
use crate::plan::{Access, Launch, Plan, Planned, require};
pub use filter::{Filter, HeadNorm, History};
pub use recurrence::Recurrence;
pub use states::States;

pub const OPS: &[Op] = &[
    ("DSV4_HC_COMB", 3, streams::mixing_matrices),
    ("DSV4_HC_POST", 4, streams::spread),
    ("DSV4_HC_PRE", 2, streams::gather),
    ("GATED_DELTA_NET", 6, recurrence::lower),
    ("GATED_LINEAR_ATTN", 5, recurrence::lower),
    ("LIGHTNING_INDEXER", 4, indexer::lower),
    ("RWKV_WKV6", 6, recurrence::lower),
    ("RWKV_WKV7", 7, recurrence::lower),
    ("SOLVE_TRI", 2, solve_triangular),
    ("SSM_CONV", 2, filter::lower),
    ("SSM_SCAN", 7, recurrence::lower),
];

/// The side of a block in `shaders/kernels/solve_triangular.wgsl`.
const SOLVED_SIDE: u64 = 16;

fn require_f32(node: NodeRef) -> Planned {
    require(node.all_sources().all(|source| source.tensor.format == F32), "it takes only f32")
}

fn solve_triangular(plan: &mut Plan, node: NodeRef) -> Planned {
    plan.in_windows(node.tensor.shape, 2, |plan, window| {
        let [columns, _, matrices, outer] = window.shape;
        plan.launch(
            Launch::new("solve_triangular", SOLVED_SIDE * SOLVED_SIDE)
                .groups(columns.div_ceil(SOLVED_SIDE) * matrices * outer)
                .option("side", SOLVED_SIDE)
                .param("shape", window.shape)
                .reads("lower", &window.along(&node.input(0), 2..4), Access::Quads)
                .reads("src", &window.of(&node.input(1)), Access::Values)
                .writes("dst", &window.of(&node.tensor), Access::Values),
        )
    })
}
