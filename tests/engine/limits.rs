//! Plans for work that exceeds a device's bindings, its buffers or its patience.

use ggml_wgpu::caps::Caps;
use ggml_wgpu::graph::format::F32;
use ggml_wgpu::graph::{Scratch, Storage};
use ggml_wgpu::plan::{Dispatch, Plan, tuning};

use crate::builder::{Builder, Leaf, Reuse, format};
use crate::devices::{self, DISCRETE};
use crate::layers::Layer;

fn planned(builder: Builder, caps: &Caps) -> Vec<Dispatch> {
    let graph = builder.clone().graph;
    graph.computed().for_each(|node| assert_eq!(Plan::check(node, caps), Ok(()), "{}", node.op));
    Plan::of_graph(&builder.placed(Reuse::AfterGroups), caps, true).unwrap().dispatches
}

#[test]
fn little_of_a_matrix_across_a_seam_is_copied() {
    // The output matrices of an 8B model under WebGPU's defaults, and of a 405B one under Mesa's 2 GiB.
    let mesa = Caps { max_buffer: (1 << 31) - 256, max_binding: (1 << 31) - 256, ..DISCRETE };
    for (caps, weights, width) in [(Caps::BASELINE, "q6_K", 4096), (mesa, "f16", 16384)] {
        let mut b = Builder::default();
        let weights = b.leaf(Leaf::Weight(1.0), format(weights), [width, 128256, 1, 1]);
        let input = b.leaf(Leaf::Input, F32, [width, 1, 1, 1]);
        b.product(weights, input, None);
        let bytes = b.tensor(weights).bytes();
        assert!(bytes > caps.max_buffer);

        let dispatches = planned(b, &caps);
        let bindings = dispatches.iter().flat_map(|dispatch| &dispatch.bindings);
        let bridges = bindings.filter(|binding| binding.storage == Storage::Scratch(Scratch::Bridge));
        assert!(bridges.map(|binding| binding.range.end).max().unwrap() < bytes / 100);
        assert!(dispatches.len() <= 16, "{} dispatches", dispatches.len());
    }
}

#[test]
fn no_dispatch_runs_long_enough_for_a_watchdog() {
    let layer = Layer { tokens: 512, keys: 131_072, ..Layer::llama_8b() };
    let multiply_adds = layer.tokens * layer.heads * layer.keys * 2 * layer.head_size;
    for caps in devices::ALL {
        let dispatches = planned(layer.build(), &caps);
        assert!(dispatches.iter().all(|dispatch| dispatch.work <= tuning::most_work(&caps)), "{caps:?}");
        let attention = dispatches.iter().filter(|dispatch| dispatch.key.kernel.starts_with("attention"));
        let speedup = if caps.matrix.is_some() { tuning::MATRIX_SPEEDUP } else { 1 };
        assert_eq!(attention.map(|dispatch| dispatch.work).sum::<u64>() * speedup, multiply_adds, "{caps:?}");
    }
}

#[test]
fn a_fast_card_needs_no_cuts_for_a_usual_prompt() {
    let count = |keys| planned(Layer { tokens: 512, keys, ..Layer::llama_8b() }.build(), &DISCRETE).len();
    assert_eq!(count(131_072), count(16384));
}

#[test]
fn what_cannot_be_cut_to_size_is_declined_with_the_limit() {
    let mut b = Builder::default();
    let row = b.leaf(Leaf::Input, F32, [40 << 20, 1, 1, 1]);
    let norm = b.op("RMS_NORM", &[row], &[]);
    assert_eq!(Plan::check(b.graph.node(norm), &DISCRETE), Ok(()));
    let reason = Plan::check(b.graph.node(norm), &Caps::BASELINE).unwrap_err();
    assert_eq!(reason.to_string(), "it cannot be cut into parts that fit the device's largest binding, 128 MiB");
}
