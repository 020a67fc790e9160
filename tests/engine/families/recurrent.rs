use ggml_wgpu::graph::format::{F16, F32, I32};
use ggml_wgpu::graph::{NodeId, Shape};

use crate::builder::{Builder, Leaf, format};

fn inputs<const N: usize>(b: &mut Builder, shapes: [Shape; N]) -> [NodeId; N] {
    shapes.map(|shape| b.leaf(Leaf::Input, F32, shape))
}

fn recurrences(b: &mut Builder, size: u64, slots: u64) {
    let (heads, tokens) = (2, 3);
    let [x, scalars, state] = inputs(b, [[size, heads, tokens, 1], [1, heads, tokens, 1], [size, size, heads, 1]]);
    let [per_key, per_head, steps] = inputs(b, [[size, heads, 1, 1], [1, heads, 1, 1], [heads, tokens, 1, 1]]);
    let (flat, ids) = (b.reshape(state, [size * size * heads, 1, 1, 1]), b.leaf(Leaf::Indices(1), I32, [1; 4]));
    let (gate, decay) = if slots == 1 { (x, per_key) } else { (scalars, per_head) };
    for (op, slots, sources) in [
        ("GATED_LINEAR_ATTN", 1, &[x, x, x, x, flat][..]),
        ("RWKV_WKV6", 1, &[x, x, x, per_key, x, flat]),
        ("RWKV_WKV7", 1, &[x, x, x, x, x, x, flat]),
        ("GATED_DELTA_NET", slots, &[x, x, x, gate, scalars, state]),
        ("SSM_SCAN", slots, &[state, x, steps, decay, x, x, ids]),
    ] {
        let result = b.op_as(op, F32, [size * heads, tokens + size * slots, 1, 1], sources);
        if !op.starts_with("RWKV") {
            b.with_params(result, &[slots as i32]);
        }
    }
}

fn streams(b: &mut Builder) {
    let [streams, weights, logits, bias] = inputs(b, [[32, 4, 3, 1], [4, 3, 1, 1], [24, 3, 1, 1], [24, 1, 1, 1]]);
    let matrices = b.op_as("DSV4_HC_COMB", F32, [4, 4, 3, 1], &[logits, bias, bias]);
    let x = b.op_as("DSV4_HC_PRE", F32, [32, 3, 1, 1], &[streams, weights]);
    let gated = b.op_as("DSV4_HC_PRE", F32, [32, 3, 1, 1], &[streams, streams]);
    b.with_params(gated, &[0, 1]);
    for sources in [3, 4] {
        b.op_as("DSV4_HC_POST", F32, [32, 4, 3, 1], &[x, streams, weights, matrices][..sources]);
    }
}

pub fn add(b: &mut Builder) {
    recurrences(b, 128, 1);
    recurrences(b, 10, 2);
    streams(b);
    let [square, filter, q, weights] = inputs(b, [[20, 20, 1, 1], [4, 20, 1, 1], [128, 4, 3, 1], [4, 3, 1, 1]]);
    b.op("SOLVE_TRI", &[square, square], &[]);
    let (filtered, [bias]) = (b.op_as("SSM_CONV", F32, [20, 17, 1, 1], &[square, filter]), inputs(b, [[20, 1, 1, 1]]));
    let biased = b.op("ADD", &[filtered, bias], &[]);
    b.op("SILU", &[biased], &[]);
    let mask = b.leaf(Leaf::Mask, F16, [70, 3, 1, 1]);
    for cache in ["f16", "q8_0"] {
        let keys = b.leaf(Leaf::Cache, format(cache), [128, 1, 70, 1]);
        b.op_as("LIGHTNING_INDEXER", F32, [70, 3, 1, 1], &[q, keys, weights, mask]);
    }
}
