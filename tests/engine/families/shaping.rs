use ggml_wgpu::graph::format::{F16, F32};

use crate::builder::{Builder, Leaf, bits, format};

pub fn add(b: &mut Builder) {
    let (square, row) = (b.leaf(Leaf::Input, F32, [8, 8, 1, 1]), b.leaf(Leaf::Input, F32, [8, 1, 1, 1]));
    b.op("ACC", &[square, row], &[32, 256, 256, 64]);
    b.op("TRI", &[square], &[2]);
    b.op("ROLL", &[square], &[3, -2]);
    for op in ["PAD", "PAD_REFLECT_1D"] {
        let padded = b.op_as(op, F32, [11, 8, 1, 1], &[square]);
        b.with_params(padded, &[1, 2]);
    }
    let ramp = b.op_as("ARANGE", F32, [8, 1, 1, 1], &[]);
    b.with_params(ramp, &[0, bits(8.0), bits(1.0)]);
    for (format, side) in [(F16, 64), (format("q4_0"), 2048)] {
        let (left, right) = (b.leaf(Leaf::Input, format, [side, 8, 1, 1]), b.leaf(Leaf::Input, F32, [side, 8, 1, 1]));
        b.op_as("OUT_PROD", F32, [side, side, 1, 1], &[left, right]);
    }
}
