use ggml_wgpu::graph::format::{F32, I32};

use crate::builder::{Builder, Leaf, bits};

pub fn add(b: &mut Builder) {
    for width in [7, 1024] {
        let [x, gradient, mean, square] = [(); 4].map(|()| b.leaf(Leaf::Input, F32, [width, 40, 1, 1]));
        for op in ["RMS_NORM_BACK", "SOFT_MAX_BACK"] {
            b.op(op, &[gradient, x], &[bits(1.0)]);
        }
        let loss = b.op_as("CROSS_ENTROPY_LOSS", F32, [1; 4], &[x, mean]);
        b.op_as("CROSS_ENTROPY_LOSS_BACK", F32, [width, 40, 1, 1], &[loss, x, mean]);
        b.op_as("REPEAT_BACK", F32, [width, 1, 1, 1], &[gradient]);
        let (rows, settings) = (b.leaf(Leaf::Indices(50), I32, [40, 1, 1, 1]), b.leaf(Leaf::Input, F32, [7, 1, 1, 1]));
        b.op_as("GET_ROWS_BACK", F32, [width, 50, 1, 1], &[gradient, rows]);
        b.op("OPT_STEP_ADAMW", &[x, gradient, mean, square, settings], &[]);
        b.op("OPT_STEP_SGD", &[x, gradient, settings], &[]);
    }
}
