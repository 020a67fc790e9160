//! A norm, times a weight, plus a bias or a residual.

use super::{Group, partner};
use crate::graph::NodeRef;
use crate::ops::rows::Norm;

pub fn find(nodes: &[NodeRef]) -> Vec<Group> {
    let mut groups = Vec::new();
    let Some(mut norm) = Norm::of(nodes[0]) else { return groups };
    let mut len = 1;
    for op in ["MUL", "ADD"] {
        let next = nodes.get(len).and_then(|&node| partner(node, op, nodes[len - 1], &nodes[..len]));
        let Some(other) = next else { continue };
        *if op == "MUL" { &mut norm.weight } else { &mut norm.bias } = Some(other.tensor);
        norm.dst = nodes[len].tensor;
        len += 1;
        let norm = norm.clone();
        groups.push(Group::chain(&nodes[..len], move |plan| norm.lower(plan)));
    }
    groups
}
