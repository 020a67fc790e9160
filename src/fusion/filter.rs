//! The filter before a recurrence, with its bias and its activation.

use super::cursor::Cursor;
use super::{Group, is_one_row};
use crate::graph::NodeRef;
use crate::ops::formula::{Chain, Formula, source_count};
use crate::ops::recurrent::Filter;

fn with_epilogue(nodes: &[NodeRef]) -> Option<Group> {
    let mut cursor = Cursor { nodes, taken: 0 };
    let mut value = cursor.take_if(|node| node.op == "SSM_CONV")?;
    let mut filter = Filter::of(value).ok()?;
    if let Some((sum, bias)) = cursor.take_sum(value, is_one_row) {
        (value, filter.bias) = (sum, Some(bias));
    }
    let is_activation =
        |node: NodeRef| Formula::of_map(node).is_some() && source_count(node.op) == 1 && node.source(0) == value;
    if let Some(activation) = cursor.take_if(is_activation) {
        (value, filter.chain) = (activation, Chain::of(Formula::of_map(activation)?, 1));
    }
    filter.dst = value.tensor;
    (cursor.taken > 1).then(|| Group::chain(cursor.members(), move |plan| filter.lower(plan)))
}

pub fn find(nodes: &[NodeRef]) -> Vec<Group> {
    with_epilogue(nodes).into_iter().collect()
}
