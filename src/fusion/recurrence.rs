//! A recurrence, and the copy of its last states into the host's cache.

use super::Group;
use crate::graph::NodeRef;
use crate::graph::format::F32;
use crate::ops::recurrent::Recurrence;

fn with_copy(nodes: &[NodeRef]) -> Option<Group> {
    let (&[node, copy], _) = nodes.split_first_chunk().filter(|([_, copy], _)| copy.op == "CPY")?;
    let mut recurrence = Recurrence::of(node).ok()?;
    let (states, source, cache) = (recurrence.states(), copy.input(0), copy.tensor);
    let copies_all = copy.source(0).producer() == node && source.flattens_like(&states);
    (copies_all && states.shape[3] == 1 && cache.format == F32 && cache.is_contiguous()).then(|| {
        recurrence.cache = Some(cache.reshaped(states.shape));
        Group::new(2, Vec::new(), move |plan| recurrence.lower(plan))
    })
}

pub fn find(nodes: &[NodeRef]) -> Vec<Group> {
    with_copy(nodes).into_iter().collect()
}
