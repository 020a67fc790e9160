//! Plans respect the device, and layers fuse as far as they should.

use fastrand::Rng;
use ggml_wgpu::caps::Caps;
use ggml_wgpu::graph::{BufferId, Storage, ranges_overlap};
use ggml_wgpu::plan::foresight::likely_dispatches;
use ggml_wgpu::plan::packing::{Layouts, Need};
use ggml_wgpu::plan::{ALIGNMENT, Earlier, Plan};

use crate::builder::{Builder, Leaf, Reuse, format};
use crate::devices::{self, DISCRETE};
use crate::layers::Layer;
use crate::parted_input::PartedInput;
use crate::recurrent_layer::RecurrentLayer;

fn kernels(builder: Builder, caps: &Caps) -> String {
    let plan = Plan::of_graph(&builder.placed(Reuse::AfterGroups), caps, true).unwrap();
    plan.dispatches.iter().map(|dispatch| dispatch.key.kernel).collect::<Vec<_>>().join(" ")
}

#[test]
fn a_decode_layer_takes_five_dispatches() {
    let llama = Layer::llama_8b();
    for layer in [
        llama.clone(),
        Layer { biases: true, rope_mode: 2, ..llama.clone() },
        Layer { merged: true, gate: "GEGLU", ..llama.clone() },
        Layer { head_norms: true, rope_mode: 2, ..llama.clone() },
        Layer { head_norms: true, value_norm: true, ..llama.clone() },
        Layer { scales: true, biases: true, ..llama.clone() },
        Layer { formats: [format("f16"); 2], ..llama },
    ] {
        assert_eq!(kernels(layer.build(), &DISCRETE), "matvec attention_vectors matvec matvec matvec", "{layer:?}");
    }
}

#[test]
fn a_long_context_or_norms_over_few_heads_add_one() {
    let long = Layer { keys: 16384, ..Layer::llama_8b() };
    assert_eq!(kernels(long.build(), &DISCRETE), "matvec attention_vectors attention_merge matvec matvec matvec");
    let normed = Layer { head_norms: true, heads: 8, cache_heads: 2, ..Layer::llama_8b() };
    assert_eq!(kernels(normed.build(), &DISCRETE), "matvec finish attention_vectors matvec matvec matvec");
}

#[test]
fn the_norm_of_a_blocks_result_joins_the_next_product() {
    let layer = Layer { result_norms: true, ..Layer::llama_8b() };
    assert_eq!(kernels(layer.build(), &DISCRETE), "matvec attention_vectors matvec matvec matvec norm");
}

#[test]
fn a_quantised_cache_adds_one_transform() {
    let layer = Layer { cache: format("q8_0"), ..Layer::llama_8b() };
    assert_eq!(kernels(layer.build(), &DISCRETE), "matvec attention_vectors hadamard matvec matvec matvec");
}

#[test]
fn experts_are_routed_and_summed_on_the_device() {
    let layer = Layer { experts: 128, hidden: 768, ..Layer::llama_8b() };
    for (biases, scales) in [(false, false), (true, false), (false, true), (true, true)] {
        let kernels = kernels(Layer { biases, scales, ..layer.clone() }.build(), &DISCRETE);
        assert_eq!(kernels, "matvec attention_vectors matvec matvec matvec matvec");
    }
    for (experts, hidden) in [(128, 768), (8, 14336)] {
        let prompt = kernels(Layer { tokens: 256, experts, hidden, ..layer.clone() }.build(), &DISCRETE);
        assert!(prompt.ends_with("group_experts prepare matmat_matrices expert_sum"), "{prompt}");
    }
}

#[test]
fn a_delta_net_keeps_its_states_in_the_cache() {
    let layer = RecurrentLayer::qwen35_9b();
    // The last three join the caches to the output.
    let mixer =
        |layer: RecurrentLayer| kernels(layer.build(), &DISCRETE).strip_suffix(" gather copy copy").unwrap().to_owned();
    assert_eq!(mixer(layer.clone()), "matvec ssm_conv recurrence norm");
    let float_gates = RecurrentLayer { formats: [format("q4_K"), format("f32")], ..layer.clone() };
    assert_eq!(mixer(float_gates), "matvec ssm_conv matvec recurrence norm");
    assert_eq!(mixer(RecurrentLayer { sequences: 2, ..layer }), "matvec copy ssm_conv copy recurrence norm");
}

#[test]
fn products_of_one_tensors_parts_share_a_dispatch() {
    let products = |tokens, kernel| kernels(PartedInput::rwkv_32b(tokens).build(), &DISCRETE).matches(kernel).count();
    assert_eq!([products(1, "matvec"), products(4, "matvec"), products(512, "matmat")], [1, 1, 4]);
}

#[test]
fn prompts_on_wide_heads_run_on_matrices() {
    let layer = Layer { head_size: 512, heads: 8, cache_heads: 1, tokens: 512, keys: 16384, ..Layer::llama_8b() };
    let kernels = kernels(layer.build(), &DISCRETE);
    assert!(kernels.contains("matmat_matrices soft_max prepare matmat_matrices"), "{kernels}");
    assert!(!kernels.contains("attention_vectors"), "{kernels}");
}

#[test]
fn a_short_prompt_on_few_wide_heads_takes_smaller_tiles_of_matrices() {
    let gemma = Layer { head_size: 256, heads: 8, cache_heads: 4, tokens: 512, ..Layer::llama_8b() };
    for (keys, threads) in [(512, 64), (16384, 128)] {
        let graph = Layer { keys, ..gemma.clone() }.build().placed(Reuse::AfterGroups);
        let dispatches = Plan::of_graph(&graph, &DISCRETE, true).unwrap().dispatches;
        let attention = dispatches.iter().find(|dispatch| dispatch.key.kernel == "attention_matrices");
        assert_eq!(attention.map(|dispatch| dispatch.key.threads), Some(threads), "{keys} keys");
    }
}

#[test]
fn less_workgroup_memory_takes_another_tile_of_matrices() {
    for tokens in [12, 32, 512] {
        let kernels =
            kernels(Layer { tokens, ..Layer::llama_8b() }.build(), &Caps { shared_bytes: 32 << 10, ..DISCRETE });
        assert_eq!(kernels.matches("matmat_matrices").count(), 4, "{kernels}");
    }
}

#[test]
fn a_split_product_is_finished_as_the_next_is_prepared() {
    let kernels = kernels(Layer { tokens: 32, ..Layer::llama_8b() }.build(), &DISCRETE);
    assert!(kernels.contains("attention_vectors prepare matmat_matrices prepare matmat_matrices"), "{kernels}");
}

#[test]
fn a_tiny_product_of_floats_keeps_its_input_in_f32() {
    for (rows, expected) in [(16, "matmat_registers"), (1024, "prepare matmat_matrices")] {
        let mut builder = Builder::default();
        let weights = builder.leaf(Leaf::Input, format("f16"), [256, rows, 1, 1]);
        let input = builder.leaf(Leaf::Input, format("f32"), [256, 16, 1, 1]);
        builder.product(weights, input, None);
        assert_eq!(kernels(builder, &DISCRETE), expected);
    }
}

#[test]
fn a_batch_too_wide_to_stage_meets_float_weights_on_matrices() {
    let layer = |tokens, name| Layer { tokens, formats: [format(name); 2], ..Layer::llama_8b() }.build();
    assert!(!kernels(layer(5, "f16"), &DISCRETE).contains("matvec"));
    for (tokens, name) in [(4, "f16"), (8, "q8_0"), (8, "f32")] {
        assert!(!kernels(layer(tokens, name), &DISCRETE).contains("matmat"), "{tokens} tokens on {name}");
    }
}

#[test]
fn a_small_batch_takes_no_more_dispatches_than_one_token() {
    for tokens in 2..=4 {
        let layer = Layer { tokens, ..Layer::llama_8b() };
        assert_eq!(kernels(layer.build(), &DISCRETE), "matvec attention_vectors matvec matvec matvec");
    }
}

#[test]
fn a_value_that_the_host_reads_is_stored() {
    let mut rng = Rng::with_seed(1);
    for _ in 0..200 {
        let mut builder = Layer::random(&mut rng).build();
        let watched = *rng.choice(&builder.graph.order).unwrap();
        builder.output(watched);
        let graph = builder.placed(Reuse::AfterGroups);
        let tensor = graph.nodes[watched].tensor;
        let plan = Plan::of_graph(&graph, &DISCRETE, true).unwrap();
        let written = plan.dispatches.iter().flat_map(|dispatch| {
            dispatch
                .key
                .operands
                .iter()
                .filter(|operand| operand.written)
                .map(|operand| &dispatch.bindings[operand.binding])
        });
        let mut covering = written.filter(|binding| binding.storage == tensor.storage);
        assert!(covering.any(|binding| ranges_overlap(&binding.range, &tensor.span())), "{}", graph.nodes[watched].op);
    }
}

#[test]
fn a_result_that_the_host_has_not_marked_is_stored() {
    let mut builder = Builder::default();
    let input = builder.leaf(Leaf::Input, format("f32"), [64, 1, 1, 1]);
    for op in ["SILU", "NEG"] {
        builder.op(op, &[input], &[]);
    }
    let plan = Plan::of_graph(&builder.placed(Reuse::AfterGroups), &DISCRETE, true).unwrap();
    let operands = plan.dispatches.iter().flat_map(|dispatch| &dispatch.key.operands);
    assert_eq!(operands.filter(|operand| operand.written).count(), 2);
}

#[test]
fn bindings_obey_webgpu_and_the_device() {
    let mut rng = Rng::with_seed(2);
    for _ in 0..400 {
        let layer = Layer::random(&mut rng);
        let device = rng.choice(devices::ALL).unwrap();
        let max_binding = device.max_binding.min(1 << rng.u32(18..30));
        let caps =
            Caps { max_binding, max_buffer: (max_binding + rng.u64(..1 << 18)).next_multiple_of(ALIGNMENT), ..device };
        let graph = layer.build().placed(rng.choice([Reuse::AtOnce, Reuse::AfterGroups]).unwrap());
        let plan =
            Plan::of_graph(&graph, &caps, rng.bool()).unwrap_or_else(|error| panic!("{error}: {layer:?} {caps:?}"));
        for dispatch in plan.dispatches {
            assert!(dispatch.bindings.len() <= caps.storage_bindings && dispatch.key.threads <= caps.max_threads);
            assert!(!dispatch.key.immediates || 4 * dispatch.params.len() as u64 <= caps.immediate_bytes);
            let bindings: Vec<_> = dispatch.bindings.iter().zip(&dispatch.key.bindings).collect();
            for (index, (binding, key)) in bindings.iter().enumerate() {
                assert!(
                    binding.range.start % ALIGNMENT == 0 && binding.range.end - binding.range.start <= caps.max_binding
                );
                assert_eq!(binding.range.start / caps.max_buffer, (binding.range.end - 1) / caps.max_buffer);
                for (other, other_key) in bindings[..index].iter().filter(|(other, _)| other.storage == binding.storage)
                {
                    assert_eq!(key.writable, other_key.writable);
                    assert!(!key.writable || !ranges_overlap(&binding.range, &other.range));
                }
            }
        }
    }
}

#[test]
fn planning_the_changes_gives_the_same_dispatches_as_planning_all() {
    let (mut rng, mut kept, mut fresh) = (Rng::with_seed(3), 0, 0);
    for _ in 0..300 {
        let (layer, caps) = (Layer::random(&mut rng), rng.choice(devices::ALL).unwrap());
        let before = layer.build().placed(Reuse::AfterGroups);
        let mut after = before.clone();
        let node = &mut after.nodes[rng.usize(..before.nodes.len())];
        match rng.u8(..5) {
            0 => node.uses = None,
            1 => node.input_bits = 32,
            2 => node.tensor.offset += ALIGNMENT,
            3 => after = Layer { keys: layer.keys + 32, ..layer.clone() }.build().placed(Reuse::AfterGroups),
            _ => after.order.truncate(rng.usize(..before.order.len())),
        }
        let [earlier, whole] = [&before, &after].map(|graph| Plan::of_graph(graph, &caps, true).unwrap());
        let known = Earlier { graph: &before, parts: &earlier.parts };
        let changes = Plan::of_changes(&after, Some(known), &caps, true).unwrap();
        let mut own = changes.dispatches.iter();
        let joined = changes.parts.iter().flat_map(|part| match part.kept.clone() {
            Some(kept) => earlier.dispatches[kept].iter().collect::<Vec<_>>(),
            None => own.by_ref().take(part.dispatches.len()).collect(),
        });
        assert!(joined.eq(&whole.dispatches), "{layer:?} {caps:?}");
        fresh += changes.dispatches.len();
        kept += whole.dispatches.len() - changes.dispatches.len();
    }
    assert!(kept > fresh && fresh > 0, "{kept} kept and {fresh} planned");
}

#[test]
fn prompts_of_any_length_share_few_pipelines() {
    for caps in devices::ALL {
        let mut keys = std::collections::HashSet::new();
        for tokens in 1..=512 {
            let graph = Layer { tokens, keys: 512, ..Layer::llama_8b() }.build().placed(Reuse::AfterGroups);
            keys.extend(
                Plan::of_graph(&graph, &caps, true).unwrap().dispatches.into_iter().map(|dispatch| dispatch.key),
            );
        }
        assert!(keys.len() <= 80, "{} pipelines for {caps:?}", keys.len());
    }
}

#[test]
fn a_graph_with_no_memory_yet_foretells_its_kernels() {
    for layer in [1, 512].map(|tokens| Layer { tokens, ..Layer::llama_8b() }) {
        let mut builder = layer.build();
        let mut graph = builder.clone().placed(Reuse::AfterGroups);
        // Weights and caches have their memory by then.
        for (early, late) in builder.graph.nodes.iter_mut().zip(&graph.nodes) {
            if late.tensor.storage != Storage::Buffer(BufferId(3)) {
                early.tensor = late.tensor;
            }
        }
        let foreseen = likely_dispatches(builder.graph, Layouts::default(), &DISCRETE);
        let mut layouts = Layouts::default();
        layouts.changes_for_graph(&graph).into_iter().for_each(|change| layouts.record(change, Need::ForGood));
        layouts.mark(&mut graph);
        for dispatch in Plan::of_graph(&graph, &DISCRETE, true).unwrap().dispatches {
            assert!(foreseen.iter().any(|guess| guess.key == dispatch.key), "{:?}", dispatch.key);
        }
    }
}
