//! Random layers give the same results fused and unfused, and whole and in windows and pages.

use std::fmt::Debug;
use std::sync::Arc;

use fastrand::Rng;
use ggml_wgpu::gpu::{Adapter, Address, Fusion, Sink, Stream, adapters};
use ggml_wgpu::graph::format::F32;
use ggml_wgpu::graph::{Graph, Storage, Tensor, codebook};
use ggml_wgpu::plan::Plan;
use ggml_wgpu::settings::{Settings, Tier};
use half::{bf16, f16};
use parking_lot::Mutex;

use crate::builder::{Builder, Leaf, Reuse, bits, format};
use crate::layers::Layer;
use crate::parted_input::PartedInput;
use crate::recurrent_layer::RecurrentLayer;

/// Inputs are rounded to 8 or 11 bits, and other rounding upstream flips some of those.
const MOST_ERROR: f64 = 1e-4;

fn adapter(tier: Tier) -> Adapter {
    adapters(Settings { tier, allow_software: true, ..Settings::default() }).unwrap().remove(0)
}

fn contents(tensor: &Tensor, leaf: Leaf, rng: &mut Rng) -> Vec<u8> {
    let (format, count) = (tensor.format, tensor.len() as usize);
    let size = if let Leaf::Weight(size) = leaf { size } else { 1.0 };
    if let Leaf::Indices(limit) = leaf {
        let mut all: Vec<_> = (0..limit).collect();
        rng.shuffle(&mut all);
        return all[..count]
            .iter()
            .flat_map(|index| index.to_le_bytes().into_iter().take(format.bytes as usize))
            .collect();
    }
    if format.is_quant() {
        // Where a block's f16 factors are, and about what the integers that they multiply reach.
        let (factors, reach): (&[usize], f32) = match format.name {
            "q6_K" => (&[208], 2000.0),
            "q4_K" | "q5_K" => (&[0, 2], 600.0),
            "q4_1" | "q5_1" => (&[0, 2], 20.0),
            "q8_0" => (&[0], 100.0),
            _ => (&[0], 10.0),
        };
        let mut bytes: Vec<_> = (0..tensor.bytes()).map(|_| rng.u8(..)).collect();
        for block in bytes.chunks_mut(format.bytes as usize) {
            for &at in factors {
                block[at..at + 2].copy_from_slice(&f16::from_f32((2.0 * rng.f32() - 1.0) * size / reach).to_le_bytes());
            }
        }
        return bytes;
    }
    let values = (0..count).map(|index| match leaf {
        Leaf::Mask if !(index as u64).is_multiple_of(tensor.shape[0]) && rng.bool() => f32::NEG_INFINITY,
        Leaf::Mask => 0.0,
        Leaf::Hadamard => {
            let side = tensor.shape[0] as usize;
            (-1.0_f32).powi(((index / side) & (index % side)).count_ones() as i32) / (side as f32).sqrt()
        }
        _ => (2.0 * rng.f32() - 1.0) * size,
    });
    match format.name {
        "f16" => values.flat_map(|value| f16::from_f32(value).to_le_bytes()).collect(),
        "bf16" => values.flat_map(|value| bf16::from_f32(value).to_le_bytes()).collect(),
        _ => values.flat_map(f32::to_le_bytes).collect(),
    }
}

fn address(tensor: &Tensor) -> Address {
    let Storage::Buffer(buffer) = tensor.storage else { panic!("it is placed") };
    Address { buffer, offset: tensor.offset }
}

/// The last output, and how many fusions ran.
fn run(adapter: &Adapter, builder: Builder, reuse: Reuse, fuse: bool) -> (Vec<f32>, u64) {
    run_after(adapter, builder, reuse, fuse, &[])
}

/// The graph first runs once with each of the `changes`.
fn run_after(
    adapter: &Adapter,
    mut builder: Builder,
    reuse: Reuse,
    fuse: bool,
    changes: &[fn(&mut Graph)],
) -> (Vec<f32>, u64) {
    let device = adapter.device().unwrap();
    let buffers = builder
        .clone()
        .place(reuse, [1, 2, 3].map(ggml_wgpu::graph::BufferId))
        .map(|size| device.allocate(size).unwrap());
    builder.place(reuse, buffers);
    let fusion = Arc::new(Fusion { disabled: (!fuse).into(), ..Fusion::default() });
    let mut stream = Stream::new(Arc::clone(device), Arc::clone(&fusion));
    for (turn, change) in changes.iter().map(Some).chain([None]).enumerate() {
        // NaN, so that reading what was never stored shows.
        device.clear(buffers[2], 0xff).unwrap();
        let mut rng = Rng::with_seed(7);
        for &(id, leaf) in &builder.leaves {
            let bytes = contents(&builder.tensor(id), leaf, &mut rng);
            // Writing packed weights would make the stream forget its programs.
            if turn == 0 || !matches!(leaf, Leaf::Weight(_)) {
                device.write(address(&builder.tensor(id)), &bytes).unwrap();
            }
        }
        let mut graph = builder.graph.clone();
        change.iter().for_each(|change| change(&mut graph));
        stream.compute(0, || graph).unwrap();
    }
    let output = builder.tensor(*builder.outputs.last().unwrap());
    assert_eq!(output.format, F32);
    let values = Arc::new(Mutex::new(Vec::new()));
    let into = Arc::clone(&values);
    let sink: Sink =
        Arc::new(move |_, bytes| into.lock().extend(bytes.unwrap().chunks(4).map(bytemuck::pod_read_unaligned::<f32>)));
    stream.read(address(&output), output.bytes() as usize, &sink, None).unwrap();
    stream.synchronize().unwrap();
    buffers.into_iter().for_each(|buffer| device.free(buffer).unwrap());
    (values.lock().clone(), fusion.counts.iter().map(|count| count.load(std::sync::atomic::Ordering::Relaxed)).sum())
}

fn assert_close(actual: &[f32], expected: &[f32], layer: &impl Debug) {
    let squares = |values: &mut dyn Iterator<Item = f32>| values.map(|value| f64::from(value).powi(2)).sum::<f64>();
    let error = squares(&mut actual.iter().zip(expected).map(|(a, b)| a - b)) / squares(&mut expected.iter().copied());
    assert!(actual.len() == expected.len() && error < MOST_ERROR, "error {error} in {layer:?}");
}

fn assert_fusion_changes_nothing(adapter: &Adapter, builder: &Builder, layer: &impl Debug) {
    let (expected, _) = run(adapter, builder.clone(), Reuse::AtOnce, false);
    for reuse in [Reuse::AtOnce, Reuse::AfterGroups] {
        assert_close(&run(adapter, builder.clone(), reuse, true).0, &expected, layer);
    }
}

fn fused_equals_unfused(tier: Tier, seeds: std::ops::Range<u64>) {
    let adapter = adapter(tier);
    for seed in seeds {
        let layer = Layer::random(&mut Rng::with_seed(seed));
        let (expected, none) = run(&adapter, layer.build(), Reuse::AtOnce, false);
        assert_eq!(none, 0);
        for reuse in [Reuse::AtOnce, Reuse::AfterGroups] {
            let (actual, fusions) = run(&adapter, layer.build(), reuse, true);
            assert!(fusions >= if reuse == Reuse::AfterGroups { 4 } else { 1 }, "{fusions} fusions in {layer:?}");
            assert_close(&actual, &expected, &layer);
        }
    }
}

#[test]
fn fused_equals_unfused_in_the_best_tier() {
    fused_equals_unfused(Tier::Best, 0..4);
}

#[test]
fn fused_equals_unfused_in_the_baseline_tier() {
    fused_equals_unfused(Tier::Baseline, 8..12);
}

#[test]
fn recurrent_layers_and_their_caches_equal_unfused() {
    for (tier, seeds) in [(Tier::Best, 0..8), (Tier::Baseline, 8..11)] {
        let adapter = adapter(tier);
        for seed in seeds {
            let layer = RecurrentLayer::random(&mut Rng::with_seed(seed));
            assert_fusion_changes_nothing(&adapter, &layer.build(), &layer);
        }
    }
}

#[test]
fn products_of_one_tensors_parts_equal_unfused() {
    for (tier, seeds) in [(Tier::Best, 0..8), (Tier::Baseline, 8..12)] {
        let adapter = adapter(tier);
        for seed in seeds {
            let layer = PartedInput::random(&mut Rng::with_seed(seed));
            assert_fusion_changes_nothing(&adapter, &layer.build(), &layer);
        }
    }
}

#[test]
fn head_norms_and_mixtures_inside_products_equal_unfused() {
    let adapter = adapter(Tier::Best);
    let (formats, cache) = ([format("q8_0"); 2], format("f16"));
    for (tokens, biases, scales) in [(1, false, true), (3, false, false), (2, true, true), (21, true, true)] {
        let random = Layer::random(&mut Rng::with_seed(0));
        let layer = Layer { tokens, formats, cache, experts: 5, head_norms: true, biases, scales, ..random };
        let [actual, expected] = [true, false].map(|fused| run(&adapter, layer.build(), Reuse::AfterGroups, fused).0);
        assert_close(&actual, &expected, &layer);
    }
}

#[test]
fn result_norms_inside_products_equal_unfused() {
    let llama = Layer { hidden: 256, heads: 4, cache_heads: 2, result_norms: true, ..Layer::llama_8b() };
    // The widest takes each stager several turns.
    let cases = [(Tier::Best, "q4_K", 512, 1, 0), (Tier::Best, "f32", 300, 3, 5), (Tier::Baseline, "q8_0", 5120, 1, 0)];
    for (tier, weights, width, tokens, experts) in cases {
        let (adapter, layer) =
            (adapter(tier), Layer { formats: [format(weights); 2], width, tokens, experts, ..llama.clone() });
        assert_fusion_changes_nothing(&adapter, &layer.build(), &layer);
    }
}

#[test]
fn products_that_the_next_one_finishes_equal_unfused() {
    let mut adapter = adapter(Tier::Best);
    // So many that they share out each product's depth, and so few threads that a column takes each several turns.
    (adapter.caps.cores, adapter.caps.max_threads) = (512, 64);
    let llama = Layer { hidden: 256, heads: 8, cache_heads: 2, keys: 64, ..Layer::llama_8b() };
    for (weights, width, tokens, biases) in [("q4_K", 1280, 21, false), ("f16", 302, 33, true)] {
        let layer = Layer { formats: [format(weights); 2], width, tokens, biases, ..llama.clone() };
        let plan = Plan::of_graph(&layer.build().placed(Reuse::AfterGroups), &adapter.caps, true).unwrap();
        assert!(plan.parts.iter().any(|part| part.rules.len() == 2), "{layer:?}");
        assert_fusion_changes_nothing(&adapter, &layer.build(), &layer);
    }
}

#[test]
fn hadamard_transforms_equal_their_products() {
    let adapter = adapter(Tier::Best);
    let llama = Layer { width: 256, hidden: 256, heads: 4, cache_heads: 2, keys: 4, ..Layer::llama_8b() };
    for (tokens, rope_mode, head_norms) in [(1, 2, true), (1, 0, false), (3, 2, false)] {
        let layer = Layer { tokens, rope_mode, head_norms, formats: [F32; 2], cache: format("q8_0"), ..llama.clone() };
        let mut unhinted = layer.build();
        unhinted.graph.nodes.iter_mut().filter(|node| node.op == "MUL_MAT").for_each(|node| node.params[1] = 0);
        let (expected, _) = run(&adapter, unhinted, Reuse::AfterGroups, false);
        for fused in [true, false] {
            assert_close(&run(&adapter, layer.build(), Reuse::AfterGroups, fused).0, &expected, &layer);
        }
    }
}

#[test]
fn products_write_quantised_caches_as_copies_do() {
    // With so few keys, the new ones count for much.
    let llama = Layer { width: 256, hidden: 256, heads: 4, cache_heads: 2, keys: 3, ..Layer::llama_8b() };
    let cases =
        [(Tier::Best, "q4_0", 1), (Tier::Best, "q5_1", 3), (Tier::Baseline, "q4_1", 1), (Tier::Baseline, "q5_0", 2)];
    for (tier, cache, tokens) in cases {
        let (adapter, cache) = (adapter(tier), format(cache));
        let layer = Layer { tokens, cache, formats: [F32; 2], rope_mode: 2, ..llama.clone() };
        let [actual, expected] = [true, false].map(|fused| run(&adapter, layer.build(), Reuse::AfterGroups, fused).0);
        assert_close(&actual, &expected, &layer);
    }
}

#[test]
fn a_graph_gives_the_same_after_a_similar_or_an_equal_one() {
    let (adapter, layer) = (adapter(Tier::Best), Layer::random(&mut Rng::with_seed(0)));
    let rescale: fn(&mut Graph) = |graph| {
        graph.nodes.iter_mut().find(|node| node.op == "FLASH_ATTN_EXT").unwrap().params[0] = bits(0.0);
    };
    let (expected, _) = run(&adapter, layer.build(), Reuse::AfterGroups, true);
    for changes in [&[rescale][..], &[|_| {}, rescale]] {
        assert_eq!(run_after(&adapter, layer.build(), Reuse::AfterGroups, true, changes).0, expected);
    }
}

#[test]
fn pauses_fall_after_their_nodes_and_change_no_result() {
    let adapter = adapter(Tier::Best);
    for seed in 0..2 {
        let mut rng = Rng::with_seed(seed);
        let layer = Layer::random(&mut rng);
        let mut paused = layer.build();
        let count = paused.graph.order.len();
        for position in [count - 1, rng.usize(count / 2..count - 1), rng.usize(..count / 2)] {
            let node = paused.graph.order[position];
            let sleep = paused.in_place("SLEEP", node, &[node]);
            paused.with_params(sleep, &[50]);
            paused.graph.order[position + 1..].rotate_right(1);
        }
        let graph = paused.clone().placed(Reuse::AtOnce);
        let parts = Plan::of_graph(&graph, &adapter.caps, true).unwrap().parts;
        let pauses = parts.iter().filter(|part| !part.pause.is_zero());
        let ends = pauses.map(|part| (graph.node(graph.order[part.nodes.end - 1]).op, part.pause.as_micros()));
        assert_eq!(ends.collect::<Vec<_>>(), [("SLEEP", 50); 3]);

        let (expected, _) = run(&adapter, layer.build(), Reuse::AtOnce, false);
        assert_close(&run_after(&adapter, paused, Reuse::AtOnce, true, &[|_| {}]).0, &expected, &layer);
    }
}

#[test]
fn windows_and_pages_equal_whole_tensors() {
    let (whole, mut narrow) = (adapter(Tier::Best), adapter(Tier::Best));
    (narrow.caps.max_binding, narrow.caps.max_buffer) = (48 << 10, 77 << 10);
    for seed in 0..4 {
        let layer = Layer::random(&mut Rng::with_seed(seed));
        let [actual, expected] = [&narrow, &whole].map(|adapter| run(adapter, layer.build(), Reuse::AtOnce, false).0);
        assert_close(&actual, &expected, &layer);
    }
}

#[test]
fn attention_on_fewer_keys_at_a_time_gives_the_same() {
    let mut b = Builder::default();
    let (q, cache) = (b.leaf(Leaf::Input, F32, [128, 35, 4, 1]), b.leaf(Leaf::Cache, format("f16"), [128, 77, 1, 1]));
    let mask = b.leaf(Leaf::Mask, format("f16"), [77, 35, 1, 1]);
    let attended = b.op_as("FLASH_ATTN_EXT", F32, [128, 4, 35, 1], &[q, cache, cache, mask]);
    b.with_params(attended, &[bits(0.5)]);
    b.output(attended);

    let (roomy, mut tight) = (adapter(Tier::Best), adapter(Tier::Best));
    tight.caps.shared_bytes = 6 << 10;
    let key = |adapter: &Adapter| {
        Plan::of_graph(&b.clone().placed(Reuse::AtOnce), &adapter.caps, false).unwrap().dispatches.remove(0).key
    };
    assert!(key(&tight).threads == key(&roomy).threads && key(&tight).options != key(&roomy).options);
    let [actual, expected] = [&tight, &roomy].map(|adapter| run(adapter, b.clone(), Reuse::AtOnce, false).0);
    assert_close(&actual, &expected, &"attention");
}

#[test]
fn metals_tiles_equal_vulkans() {
    let (quads, mut scalars) = (adapter(Tier::Best), adapter(Tier::Best));
    assert!(quads.caps.matrix.is_some(), "the adapter has no cooperative matrices");
    scalars.caps.scalar_tiles = true;
    for seed in 0..2 {
        let layer = Layer { tokens: 70, keys: 256, cache: format("f16"), ..Layer::random(&mut Rng::with_seed(seed)) };
        let [actual, expected] = [&scalars, &quads].map(|adapter| run(adapter, layer.build(), Reuse::AtOnce, true).0);
        assert_close(&actual, &expected, &layer);
    }
}

#[test]
#[should_panic(expected = "NoCodebooks")]
fn tables_of_another_size_are_not_used() {
    let mut adapter = adapter(Tier::Baseline);
    adapter.codebooks = codebook::buffer_contents(|_| &[0; 16]);
    let layer = Layer { formats: [format("iq4_nl"); 2], ..Layer::random(&mut Rng::with_seed(0)) };
    run(&adapter, layer.build(), Reuse::AtOnce, true);
}
