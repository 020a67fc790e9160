use ggml_wgpu::graph::format::{F16, F32};

use crate::builder::{Builder, Leaf, bits};

fn convolutions(b: &mut Builder) {
    let image = b.leaf(Leaf::Input, F32, [34, 34, 16, 2]);
    let geometry = [1, 1, 0, 0, 1, 1, 1];
    for (format, filters) in [(F32, 3), (F16, 40), (F32, 2048)] {
        let weights = b.leaf(Leaf::Weight(1.0), format, [3, 3, 16, filters]);
        let convolved = b.op_as("CONV_2D", F32, [32, 32, filters, 2], &[weights, image]);
        b.with_params(convolved, &geometry[..6]);
        let spread = b.op_as("CONV_TRANSPOSE_2D", F32, [34, 34, 16, 2], &[weights, convolved]);
        b.with_params(spread, &[1]);
        let patches = b.op_as("IM2COL", format, [144, 32, 32, 2], &[weights, image]);
        b.with_params(patches, &geometry);
    }
    let planes = b.leaf(Leaf::Weight(1.0), F16, [3, 3, 1, 16]);
    let depthwise = b.op_as("CONV_2D_DW", F32, [32, 32, 16, 2], &[planes, image]);
    b.with_params(depthwise, &geometry[..6]);
    let patches = b.leaf(Leaf::Input, F32, [144, 30, 30, 2]);
    let dilated = b.op_as("IM2COL_BACK", F32, [34, 34, 16, 2], &[patches, planes]);
    b.with_params(dilated, &[1, 1, 0, 0, 2, 2, 1]);
}

pub fn add(b: &mut Builder) {
    convolutions(b);
    let image = b.leaf(Leaf::Input, F32, [32, 32, 5, 1]);
    for (operation, side) in [(0, 2), (1, 2), (0, 32)] {
        let params = [operation, side, side, side, side];
        let pooled = b.op_as("POOL_2D", F32, [32 / side as u64, 32 / side as u64, 5, 1], &[image]);
        b.with_params(pooled, &params);
        let gradient = b.op_as("POOL_2D_BACK", F32, [32, 32, 5, 1], &[pooled, image]);
        b.with_params(gradient, &params);
    }
    for mode in [0, 1, 2, 1 | 1 << 9] {
        let scaled = b.op_as("UPSCALE", F32, [40, 20, 5, 1], &[image]);
        b.with_params(scaled, &[mode]);
    }
    b.op("GROUP_NORM", &[image], &[2, bits(1e-6)]);
    let tiles = b.op_as("WIN_PART", F32, [32, 8, 8, 4], &[image]);
    b.with_params(tiles, &[4, 1, 8]);
    let joined = b.op_as("WIN_UNPART", F32, [32, 32, 5, 1], &[tiles]);
    b.with_params(joined, &[8]);
    let (times, embeddings) = (b.leaf(Leaf::Input, F32, [3, 1, 1, 1]), b.leaf(Leaf::Input, F16, [8, 7, 1, 1]));
    let embedded = b.op_as("TIMESTEP_EMBEDDING", F32, [33, 3, 1, 1], &[times]);
    b.with_params(embedded, &[33, 10000]);
    b.op_as("GET_REL_POS", F16, [8, 4, 4, 1], &[embeddings]);
}
