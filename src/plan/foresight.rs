//! Guesses how a graph will be planned once it has memory, so that its kernels can be compiled early.

use foldhash::HashMap;

use super::packing::{Layouts, Need};
use super::seams::clear_of_seams;
use super::{ALIGNMENT, Dispatch, Plan};
use crate::caps::Caps;
use crate::graph::{Graph, Storage};

/// Puts the tensors side by side in one buffer, as ggml's allocator will, but for the memory that it reuses.
fn place(graph: &mut Graph, caps: &Caps) {
    let (mut starts, mut used) = (HashMap::default(), 0_u64);
    for tensor in graph.nodes.iter_mut().map(|node| &mut node.tensor) {
        let Storage::Unplaced(owner) = tensor.storage else { continue };
        // An owner comes before its views.
        tensor.offset += *starts.entry(owner).or_insert_with(|| {
            let size = tensor.span().end.next_multiple_of(ALIGNMENT);
            let start = clear_of_seams(used, size, caps);
            used = start + size;
            start
        });
        tensor.storage = Storage::Unplaced(0);
    }
}

pub fn likely_dispatches(mut graph: Graph, mut layouts: Layouts, caps: &Caps) -> Vec<Dispatch> {
    place(&mut graph, caps);
    for change in layouts.changes_for_graph(&graph) {
        layouts.record(change, Need::ForGood);
    }
    layouts.mark(&mut graph);
    Plan::of_graph(&graph, caps, true).map(|plan| plan.dispatches).unwrap_or_default()
}
