//! Moves nodes next to those that they can fuse with, before they have memory.
//!
//! ggml's allocator gives a graph the places of an earlier one with as many nodes, position by position. So the order
//! depends on no size or offset, and ordering a graph again changes nothing.

use super::product::{MAX_MATRICES, multiplies_alike};
use crate::graph::{Graph, NodeId, NodeRef, Storage, is_view};
use crate::ops::formula::elementwise_ops;
use crate::ops::recurrent::Recurrence;

/// Returns `listed`, all the nodes that the host lists, in the graph's new order.
pub fn reorder(graph: &mut Graph, listed: &[NodeId]) -> Vec<NodeId> {
    let (listed, mut positions) = (better_order(graph, listed), vec![0; graph.nodes.len()]);
    listed.iter().enumerate().for_each(|(position, &id)| positions[id] = position);
    graph.order.sort_by_key(|&id| positions[id]);
    listed
}

fn better_order(graph: &Graph, listed: &[NodeId]) -> Vec<NodeId> {
    let nodes: Vec<_> = listed.iter().map(|&id| graph.node(id)).collect();
    // Memory that is given out already may be shared on the strength of the present order.
    if nodes.iter().any(|node| node.owner.is_none() && !matches!(node.tensor.storage, Storage::Unplaced(_))) {
        return listed.to_vec();
    }
    let links = Links::of(&nodes, graph.nodes.len());
    // Hosts find their result as the graph's last node.
    let (movable, last) = nodes.split_at(nodes.len().saturating_sub(1));
    links.with_siblings_together(&links.with_states_late(movable)).iter().chain(last).map(|node| node.id).collect()
}

fn owners(node: NodeRef) -> impl Iterator<Item = NodeRef> {
    node.all_sources().chain([node]).map(NodeRef::memory_owner)
}

/// Whether it is a view, or makes each value from those at one place.
fn keeps_places(node: NodeRef) -> bool {
    is_view(node.op) || node.op == "REPEAT" || elementwise_ops().any(|op| op == node.op)
}

fn has_weights(node: NodeRef) -> bool {
    node.op == "MUL_MAT" && node.input(0).is_weight && node.source(0).op == "NONE"
}

/// Whether a product can take it in, if the shapes allow.
fn may_end_a_product(node: NodeRef) -> bool {
    keeps_places(node)
        || matches!(node.op, "RMS_NORM" | "ROPE" | "SET_ROWS")
        || (node.op == "MUL_MAT" && !node.input(0).is_weight)
}

/// The GET_ROWS that picks the states for a recurrence, or for the filter before one, from a table of the host's.
fn state_gather(node: NodeRef) -> Option<NodeRef> {
    let states = match node.op {
        "CONCAT" if node.params[0] == 0 => node.source(0),
        _ => Recurrence::picked_states(node)?,
    };
    Some(states.producer()).filter(|gather| gather.op == "GET_ROWS" && gather.source(0).memory_owner().op == "NONE")
}

/// By node.
struct Links<'g> {
    readers: Vec<Vec<NodeRef<'g>>>,
    /// Whether an op works in place on memory that it owns.
    is_rewritten: Vec<bool>,
    /// The table of states that it is, or picks from.
    table: Vec<Option<NodeId>>,
}

impl<'g> Links<'g> {
    fn of(nodes: &[NodeRef<'g>], count: usize) -> Self {
        let mut links =
            Self { readers: vec![Vec::new(); count], is_rewritten: vec![false; count], table: vec![None; count] };
        for &node in nodes {
            node.all_sources().for_each(|source| links.readers[source.id].push(node));
            links.is_rewritten[node.memory_owner().id] |= node.owner.is_some() && !is_view(node.op);
            if let Some(gather) = state_gather(node) {
                let table = gather.source(0).memory_owner().id;
                (links.table[gather.id], links.table[table]) = (Some(table), Some(table));
            }
        }
        links
    }

    /// Holds back what only prepares or picks from a table of states, until another node needs that.
    fn with_states_late(&self, nodes: &[NodeRef<'g>]) -> Vec<NodeRef<'g>> {
        let (mut order, mut held) = (Vec::with_capacity(nodes.len()), Vec::<(NodeId, NodeRef)>::new());
        for &node in nodes {
            let is_constant = |owner: NodeRef| owner.op == "NONE" && !self.is_rewritten[owner.id];
            let keeps_to = |&table: &NodeId| {
                owners(node).all(|owner| self.table[owner.id].map_or(is_constant(owner), |own| own == table))
            };
            if let Some(table) = self.table[node.memory_owner().id].filter(keeps_to) {
                held.push((table, node));
                continue;
            }
            for needed in owners(node).filter_map(|owner| self.table[owner.id]) {
                order.extend(held.extract_if(.., |(table, _)| *table == needed).map(|(_, node)| node));
            }
            order.push(node);
        }
        order.into_iter().chain(held.into_iter().map(|(_, node)| node)).collect()
    }

    /// Brings the products of one input, or of its parts, up behind the first of them, unless only epilogues lie between.
    fn with_siblings_together(&self, nodes: &[NodeRef<'g>]) -> Vec<NodeRef<'g>> {
        let (mut waits, mut is_sibling) = (vec![false; self.readers.len()], vec![false; self.readers.len()]);
        nodes.iter().for_each(|node| waits[node.id] = true);
        let mut order = Vec::with_capacity(nodes.len());
        for (position, &node) in nodes.iter().enumerate() {
            if !std::mem::take(&mut waits[node.id]) {
                continue;
            }
            order.push(node);
            if !has_weights(node) || is_sibling[node.id] {
                continue;
            }
            let joins = |other: &NodeRef| {
                let is_free = waits[other.id] && !is_sibling[other.id] && self.can_move(*other);
                is_free && multiplies_alike(&other.input(0), &node.input(0))
            };
            let mut far: Vec<_> = self.products_beside(node).filter(joins).take(MAX_MATRICES - 1).collect();
            far.iter().for_each(|sibling| is_sibling[sibling.id] = true);
            for &next in nodes[position + 1..].iter().filter(|next| waits[next.id]) {
                if far.is_empty() || (far.extract_if(.., |far| *far == next).count() == 0 && !may_end_a_product(next)) {
                    break;
                }
            }
            // A batch cannot join the products of different parts, so each keeps its own epilogue next to it.
            if far.iter().any(|sibling| sibling.source(1) != node.source(1)) {
                self.bring_up_readers(node, &mut waits, &mut order);
            }
            for sibling in far {
                [sibling.source(1), sibling].into_iter().for_each(|node| self.bring_up(node, &mut waits, &mut order));
            }
        }
        order
    }

    /// The products of weights with the input of `product`, or with any part of the tensor that this is a part of.
    fn products_beside(&self, product: NodeRef<'g>) -> impl Iterator<Item = NodeRef<'g>> {
        let input = product.source(1);
        let parts = if input.op == "VIEW" { &self.readers[input.source(0).id][..] } else { &[] };
        let others = parts.iter().copied().filter(move |&part| part.op == "VIEW" && part != input);
        std::iter::once(input).chain(others).flat_map(|input| {
            self.readers[input.id].iter().copied().filter(move |&other| has_weights(other) && other.source(1) == input)
        })
    }

    fn can_move(&self, node: NodeRef) -> bool {
        !owners(node).any(|owner| self.is_rewritten[owner.id] || self.table[owner.id].is_some())
    }

    /// Appends `node` if nothing that `waits` has a bearing on it, and then the elementwise ops that follow from it.
    fn bring_up(&self, node: NodeRef<'g>, waits: &mut [bool], order: &mut Vec<NodeRef<'g>>) {
        let is_ready = waits[node.id] && !node.all_sources().any(|source| waits[source.id]);
        if is_ready && self.can_move(node) {
            waits[node.id] = false;
            order.push(node);
            self.bring_up_readers(node, waits, order);
        }
    }

    fn bring_up_readers(&self, node: NodeRef<'g>, waits: &mut [bool], order: &mut Vec<NodeRef<'g>>) {
        for &reader in self.readers[node.id].iter().filter(|reader| keeps_places(**reader)) {
            self.bring_up(reader, waits, order);
        }
    }
}
