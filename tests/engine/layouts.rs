//! Whatever the order of graphs and transfers, only readers that know of packing meet packed bytes.

use fastrand::Rng;
use ggml_wgpu::graph::format::F32;
use ggml_wgpu::graph::{Tensor, ranges_overlap};
use ggml_wgpu::plan::packing::{Change, Layouts, Need};

use crate::builder::{Builder, Leaf, Reuse, format};

/// The ranges that really are packed.
#[derive(Default)]
struct Memory(Vec<Tensor>);

impl Memory {
    fn apply(&mut self, layouts: &mut Layouts, changes: Vec<Change>, need: Need) {
        for change in changes {
            let before = self.0.len();
            self.0.retain(|packed| !packed.overlaps(&change.tensor));
            assert_eq!(before - self.0.len(), usize::from(!change.pack), "it was packed or unpacked twice");
            self.0.extend(change.pack.then_some(change.tensor));
            layouts.record(change, need);
        }
    }
}

#[test]
fn each_reader_is_told_the_true_layout() {
    let mut packed_reads = 0;
    for seed in 0..100 {
        let mut rng = Rng::with_seed(seed);
        let (mut layouts, mut memory) = (Layouts::default(), Memory::default());
        for _ in 0..12 {
            // Other formats and sizes put other tensors on the same bytes, as when a buffer is reused.
            let mut b = Builder::default();
            let input = b.leaf(Leaf::Input, F32, [256, 1, 1, 1]);
            for _ in 0..4 {
                let (name, rows) =
                    rng.choice([("q4_0", 32), ("q4_0", 32), ("q4_0", 32), ("q6_K", 16), ("q6_K", 7)]).unwrap();
                let weights = b.leaf(Leaf::Weight(1.0), format(name), [256, rows, 1, 1]);
                b.product(weights, input, None);
                if rng.u8(..8) == 0 {
                    let part = b.view(weights, |weights| weights.slice(1, 1..3));
                    b.product(part, input, None);
                }
            }
            let mut graph = b.placed(Reuse::AtOnce);
            let changes = layouts.changes_for_graph(&graph);
            memory.apply(&mut layouts, changes, Need::ForGood);
            layouts.mark(&mut graph);
            for weights in graph.computed().map(|node| node.input(0)) {
                let truth: Vec<_> = memory.0.iter().filter(|packed| packed.overlaps(&weights)).collect();
                assert_eq!(truth.len(), usize::from(weights.packed), "seed {seed}");
                assert!(truth.iter().all(|packed| packed.coincides_with(&weights)));
                packed_reads += truth.len();
            }

            let (storage, start) = (graph.computed().next().unwrap().input(0).storage, rng.u64(..20_000));
            let range = start..start + rng.u64(1..3000);
            let changes = layouts.changes_for_range(storage, &range);
            memory.apply(&mut layouts, changes, rng.choice([Need::Once, Need::ForGood]).unwrap());
            assert!(!memory.0.iter().any(|packed| ranges_overlap(&packed.span(), &range)), "seed {seed}");
        }
    }
    assert!(packed_reads > 300, "only {packed_reads} reads were of packed weights");
}
