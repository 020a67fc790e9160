//! A recurrence, with the ops that pick its first states from the host's cache and copy its last ones there.

use super::Group;
use super::cursor::Cursor;
use crate::graph::NodeRef;
use crate::graph::format::F32;
use crate::ops::recurrent::Recurrence;

fn with_copy(nodes: &[NodeRef]) -> Option<Group> {
    let mut cursor = Cursor { nodes, taken: 0 };
    let gather = cursor.take_if(|node| node.op == "GET_ROWS");
    let (node, copy) = (cursor.take_if(|_| true)?, cursor.take_if(|node| node.op == "CPY")?);
    let mut recurrence = Recurrence::of(node).ok()?;
    let (states, source, cache) = (recurrence.states(), copy.input(0), copy.tensor);
    if gather.is_some() {
        recurrence.start_from(cursor.table_behind(Recurrence::picked_states(node)?, states.shape[2])?);
    }
    let copies_all = copy.source(0).producer() == node && source.flattens_like(&states);
    (copies_all && states.shape[3] == 1 && cache.format == F32 && cache.is_contiguous()).then(|| {
        recurrence.cache = Some(cache.reshaped(states.shape));
        Group::new(cursor.taken, gather.iter().map(|node| node.id).collect(), move |plan| recurrence.lower(plan))
    })
}

pub fn find(nodes: &[NodeRef]) -> Vec<Group> {
    with_copy(nodes).into_iter().collect()
}
