//! Products whose matrix the host says is a Hadamard matrix, which take n log n steps and need not read it.

use crate::graph::NodeRef;
use crate::plan::{Access, Launch, Plan, Planned, require, tuning};

/// `GGML_HINT_SRC0_IS_HADAMARD`
const HINT: i32 = 1;

/// The side of the matrix, if `node` is such a product.
pub fn size(node: NodeRef) -> Option<u64> {
    let [size, rows, ..] = (node.op == "MUL_MAT" && node.params[1] == HINT).then(|| node.input(0).shape)?;
    (size == rows && size >= 4 && size.is_power_of_two()).then_some(size)
}

pub(super) fn lower(plan: &mut Plan, node: NodeRef, size: u64) -> Planned {
    let quads = (size / 4).max(tuning::THREADS);
    require(16 * quads <= plan.caps.shared_bytes, "a row is larger than workgroup memory")?;
    plan.in_windows(node.tensor.shape, 1, |plan, window| {
        let dst = window.of(&node.tensor);
        plan.launch(
            Launch::new("hadamard", tuning::THREADS)
                .groups(dst.len().div_ceil(4 * quads))
                .option("quads", quads)
                .param("shape", window.shape)
                .reads("src", &window.of(&node.input(1)), Access::Quads)
                .writes("dst", &dst, Access::Quads),
        )
    })
}
