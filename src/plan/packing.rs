//! Decides which weights lie in bundles of blocks, where every body can be read with aligned 16-byte loads.
//!
//! A bundle holds the same bytes as its blocks in another order: all the bodies, then all the extras. So weights
//! are packed in place at first use, and unpacked again for any access that expects ggml's layout.

use std::collections::BTreeMap;
use std::ops::Range;

use super::windows::chunks;
use super::{Access, Launch, Plan, Planned, tuning};
use crate::graph::format::BUNDLE_BLOCKS;
use crate::graph::{Graph, NodeRef, Storage, Tensor, ranges_overlap};

/// Why a range must have ggml's layout.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Need {
    /// The host reads it. It may be packed again afterwards.
    Once,
    /// It is written or viewed, which tends to recur, so it is never packed again.
    ForGood,
}

#[derive(Clone, Copy, Debug)]
pub struct Change {
    pub tensor: Tensor,
    pub pack: bool,
}

/// The tensors of one device that are packed, or have been and now stay unpacked. They never overlap.
#[derive(Clone, Default)]
pub struct Layouts {
    tensors: BTreeMap<(Storage, u64), Tensor>,
}

/// Whether `node` reads its source at `index` whole, through accessors that know both layouts.
fn reads_packed(node: NodeRef, index: usize) -> bool {
    let source = node.source(index);
    let tensor = &source.tensor;
    index == 0
        && matches!(node.op, "MUL_MAT" | "MUL_MAT_ID" | "GET_ROWS")
        && source.owner.is_none()
        && tensor.is_weight
        && tensor.format.gains_from_packing()
        && tensor.is_contiguous()
        && !tensor.is_empty()
        && tensor.starts_bundle(tensor.shape[1])
}

impl Layouts {
    fn overlapping(&self, storage: Storage, range: &Range<u64>) -> impl Iterator<Item = &Tensor> {
        let before_end = self.tensors.range((storage, 0)..(storage, range.end)).rev().map(|(_, tensor)| tensor);
        before_end.take_while(|tensor| ranges_overlap(&tensor.span(), range))
    }

    /// What must be unpacked before `range` is accessed as ggml's bytes.
    pub fn changes_for_range(&self, storage: Storage, range: &Range<u64>) -> Vec<Change> {
        let packed = self.overlapping(storage, range).filter(|tensor| tensor.packed);
        packed.map(|&tensor| Change { tensor, pack: false }).collect()
    }

    /// What must be unpacked, and what can be packed, before `graph` runs.
    pub fn changes_for_graph(&self, graph: &Graph) -> Vec<Change> {
        let (mut wanted, mut plain) = (Vec::new(), Vec::new());
        for node in graph.computed() {
            plain.push(node.tensor);
            for index in (0..node.sources.len()).filter(|&index| node.sources[index].is_some()) {
                if reads_packed(node, index) { &mut wanted } else { &mut plain }.push(node.input(index));
            }
        }
        plain.retain(|tensor| tensor.is_weight || self.overlapping(tensor.storage, &tensor.span()).next().is_some());

        let mut changes: Vec<Change> = Vec::new();
        for tensor in &wanted {
            let is_this = |other: &Tensor| other.coincides_with(tensor);
            let mut known = self.overlapping(tensor.storage, &tensor.span()).copied().collect::<Vec<_>>();
            let rivals = plain.iter().chain(wanted.iter().filter(|other| !is_this(other)));
            if known.is_empty() && !rivals.into_iter().any(|other| other.overlaps(tensor)) {
                changes.push(Change { tensor: *tensor, pack: true });
            }
            known.retain(|other| other.packed && !is_this(other));
            changes.extend(known.into_iter().map(|tensor| Change { tensor, pack: false }));
        }
        changes.extend(plain.iter().flat_map(|tensor| self.changes_for_range(tensor.storage, &tensor.span())));
        changes.sort_by_key(|change| (change.tensor.storage, change.tensor.offset));
        changes.dedup_by_key(|change| (change.tensor.storage, change.tensor.offset));
        changes
    }

    pub fn record(&mut self, Change { tensor, pack }: Change, need: Need) {
        if pack || need == Need::ForGood {
            self.tensors.insert((tensor.storage, tensor.offset), Tensor { packed: pack, ..tensor });
        } else {
            self.tensors.remove(&(tensor.storage, tensor.offset));
        }
    }

    /// For a buffer that is freed or cleared. Returns whether any of it was known.
    pub fn forget(&mut self, storage: Storage) -> bool {
        let before = self.tensors.len();
        self.tensors.retain(|&(other, _), _| other != storage);
        self.tensors.len() != before
    }

    /// Sets [`Tensor::packed`] throughout a graph that needs no more changes.
    pub fn mark(&self, graph: &mut Graph) {
        for tensor in graph.nodes.iter_mut().map(|node| &mut node.tensor) {
            let known = self.tensors.get(&(tensor.storage, tensor.offset));
            tensor.packed = known.is_some_and(|known| known.packed && known.coincides_with(tensor));
        }
    }
}

impl Plan<'_> {
    pub fn change_layout(&mut self, change: &Change) -> Planned {
        let format = change.tensor.format;
        let values = BUNDLE_BLOCKS * format.block;
        let bundles = Tensor { packed: false, ..change.tensor }.reshaped([values, change.tensor.len() / values, 1, 1]);
        let per_group = (tuning::REPACK_BYTES / bundles.strides[1]).max(1);
        chunks(&bundles, 1, self.caps).try_for_each(|range| {
            let part = bundles.slice(1, range);
            self.launch(
                Launch::new("repack", tuning::THREADS)
                    .groups(part.shape[1].div_ceil(per_group))
                    .option("pack", change.pack)
                    .option("bundles", per_group)
                    .param("words", part.bytes() / 4)
                    .writes("data", &part, Access::Words),
            )
        })
    }
}
