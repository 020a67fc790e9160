use ggml_wgpu::graph::format::{F16, F32, I32, I64};

use crate::builder::{Builder, Leaf};

pub fn add(b: &mut Builder) {
    for length in [7, 131_072] {
        let x = b.leaf(Leaf::Input, F32, [length, 2, 1, 1]);
        let order = b.argsort(x);
        b.op_as("TOP_K", I32, [5, 2, 1, 1], &[x]);
        b.op_as("ARGMAX", I32, [2, 1, 1, 1], &[x]);
        b.op("CUMSUM", &[x], &[]);
        b.op_as("SUM", F32, [1; 4], &[x]);
        b.op_as("COUNT_EQUAL", I64, [1; 4], &[order, order]);
    }
    let (picks, blocks) = (b.leaf(Leaf::Indices(8), I32, [4, 2, 1, 1]), b.leaf(Leaf::Indices(32), I32, [4, 8, 1, 1]));
    let scores = b.leaf(Leaf::Input, F32, [8, 2, 1, 1]);
    for (format, sources) in [(F16, 5), (F32, 2)] {
        let mask = b.leaf(Leaf::Mask, format, [32, 2, 1, 1]);
        b.op("TOP_K_MASK", &[mask, picks, scores, blocks, picks][..sources], &[]);
    }
}
