//! Reordering a graph changes nothing that it computes, and is the same every time.

use std::hash::BuildHasher;

use fastrand::Rng;
use foldhash::fast::FixedState;
use ggml_wgpu::fusion::reorder;
use ggml_wgpu::graph::format::{F16, F32, I32};
use ggml_wgpu::graph::{Graph, NodeId, is_view};

use crate::builder::{Builder, Leaf};
use crate::recurrent_layer::RecurrentLayer;

/// Only who reads and writes what matters here, so every tensor has one shape.
fn random_graph(rng: &mut Rng) -> Builder {
    let (mut b, shape) = (Builder::default(), [4, 4, 1, 1]);
    let weights = [F32, F32, F16].map(|format| b.leaf(Leaf::Weight(1.0), format, shape));
    let tables = [(); 2].map(|()| b.leaf(Leaf::Cache, F32, shape));
    let (ids, mut values) = (b.leaf(Leaf::Indices(4), I32, shape), vec![b.leaf(Leaf::Input, F32, shape)]);
    for _ in 0..rng.usize(5..40) {
        // Early values are read often.
        let [x, y] = [3, values.len()].map(|most| *rng.choice(&values[..most.min(values.len())]).unwrap());
        let (matrix, table) = (rng.choice(weights).unwrap(), rng.choice(tables).unwrap());
        let (last, target) = (values[values.len() - 1], rng.choice([y, y, table, table, matrix, ids]).unwrap());
        values.push(match rng.u8(..14) {
            0..3 => b.product(matrix, x, None),
            3 => b.op("SILU", &[last], &[]),
            4 => b.op("ADD", &[last, y], &[]),
            5 => b.op("SOFT_MAX", &[y], &[]),
            6 => b.view(rng.choice([y, table]).unwrap(), |whole| whole),
            7 => b.in_place("CPY", target, &[last, target]),
            8 | 9 => b.op("GET_ROWS", &[table, ids], &[]),
            10 => b.op("CONCAT", &[y, last], &[]),
            11 | 12 => {
                let part = b.view(x, |whole| whole);
                b.product(matrix, part, None)
            }
            _ => b.op("GATED_DELTA_NET", &[last, y], &[]),
        });
    }
    b
}

/// For each piece of memory, a hash of all that has gone into it.
fn outcome(graph: &Graph, order: &[NodeId]) -> Vec<u64> {
    let mut memory: Vec<u64> = (0..).take(graph.nodes.len()).collect();
    for node in order.iter().map(|&id| graph.node(id)).filter(|node| !is_view(node.op)) {
        let read: Vec<_> = node.all_sources().chain([node]).map(|source| memory[source.memory_owner().id]).collect();
        memory[node.memory_owner().id] = FixedState::default().hash_one((node.id, read));
    }
    memory
}

#[test]
fn a_new_order_computes_the_same_and_is_final() {
    let (mut rng, mut moved) = (Rng::with_seed(1), 0);
    for _ in 0..5000 {
        let mut builder = random_graph(&mut rng);
        let (listed, graph) = (builder.listed(), &mut builder.graph);
        let order = reorder(graph, &listed);
        assert_eq!((order.len(), order.last()), (listed.len(), listed.last()));
        for (position, &id) in order.iter().enumerate() {
            assert!(graph.node(id).all_sources().all(|source| !order[position..].contains(&source.id)));
        }
        assert_eq!(outcome(graph, &order), outcome(graph, &listed));
        assert_eq!(reorder(graph, &order), order);
        moved += usize::from(order != listed);
    }
    assert!(moved > 1000, "only {moved} graphs changed");
}

#[test]
fn the_order_does_not_depend_on_sizes() {
    let order = |layer: RecurrentLayer| {
        let mut builder = layer.build();
        let listed = builder.listed();
        reorder(&mut builder.graph, &listed)
    };
    for (tokens, sequences) in [(0, 1), (512, 1), (3, 2)] {
        let layer = RecurrentLayer::qwen35_9b();
        assert_eq!(order(RecurrentLayer { tokens, sequences, ..layer.clone() }), order(layer));
    }
}
