//! Recurrent and sparse-attention ops.

mod indexer;
mod recurrence;
mod streams;

use super::Op;
use crate::graph::format::F32;
use crate::graph::{NodeRef, Tensor};
use crate::plan::{Access, Launch, Plan, Planned, require, tuning};
pub use recurrence::Recurrence;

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
    ("SSM_CONV", 2, convolve),
    ("SSM_SCAN", 7, recurrence::lower),
];

/// The tokens that a thread of `shaders/kernels/ssm_conv.wgsl` computes.
const CONVOLVED_TOKENS: u64 = 8;
/// The side of a block in `shaders/kernels/solve_triangular.wgsl`.
const SOLVED_SIDE: u64 = 16;

/// A view whose axis `i` is the tensor's `axes[i]`.
fn with_axes(tensor: &Tensor, axes: [usize; 4]) -> Tensor {
    let [shape, strides] = [tensor.shape, tensor.strides].map(|values| axes.map(|axis| values[axis]));
    Tensor { shape, strides, ..*tensor }
}

fn require_f32(node: NodeRef) -> Planned {
    require(node.all_sources().all(|source| source.tensor.format == F32), "it takes only f32")
}

fn convolve(plan: &mut Plan, node: NodeRef) -> Planned {
    require_f32(node)?;
    let (src, weights) = (node.input(0), node.input(1));
    let taps = weights.shape[0];
    require(taps > 0, "the filter is empty")?;
    plan.in_windows(node.tensor.shape, 0, |plan, window| {
        let ([channels, tokens, sequences, _], times) = (window.shape, window.range(1));
        let src = window.along(&src, 2..3).slice(1, window.range(0)).slice(0, times.start..times.end + taps - 1);
        plan.launch(
            Launch::new("ssm_conv", tuning::THREADS)
                .items(channels * tokens.div_ceil(CONVOLVED_TOKENS) * sequences)
                .option("taps", taps)
                .option("tokens", CONVOLVED_TOKENS)
                .param("shape", window.shape)
                .last_axis(2)
                .reads("src", &src, Access::Values)
                .reads("weights", &weights.slice(1, window.range(0)), Access::Values)
                .writes("dst", &window.of(&node.tensor), Access::Values),
        )
    })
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
