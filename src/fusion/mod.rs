//! Finds runs of neighbouring nodes that can share dispatches.
//!
//! A rule only recognises a pattern. That nothing outside reads an intermediate is checked here, and that no result
//! lands on memory still being read is checked by the plan, launch by launch. A group that fails either check gives
//! way to a shorter one, and in the end to single ops.

mod chain;
mod cursor;
mod expert_sum;
mod expert_terms;
mod filter;
mod order;
mod product;
mod prologue;
mod recurrence;
mod routing;

use crate::graph::{Graph, NodeId, NodeRef, Storage, Tensor};
use crate::plan::{Plan, Planned};
pub use order::reorder;

pub struct Rule {
    pub name: &'static str,
    /// The groups that start at the first of these nodes.
    find: fn(&[NodeRef]) -> Vec<Group>,
}

pub const RULES: [Rule; 7] = [
    Rule { name: "product", find: product::find },
    Rule { name: "routing", find: routing::find },
    Rule { name: "expert_sum", find: expert_sum::find },
    Rule { name: "norm", find: chain::after_norm },
    Rule { name: "chain", find: chain::find },
    Rule { name: "recurrence", find: recurrence::find },
    Rule { name: "filter", find: filter::find },
];

type Lower = Box<dyn Fn(&mut Plan) -> Planned>;

pub(crate) struct Group {
    pub len: usize,
    /// The members whose values are never stored.
    elided: Vec<NodeId>,
    pub lower: Lower,
}

impl Group {
    fn new(len: usize, elided: Vec<NodeId>, lower: impl Fn(&mut Plan) -> Planned + 'static) -> Self {
        Self { len, elided, lower: Box::new(lower) }
    }

    /// A group that stores only its last member.
    fn chain(members: &[NodeRef], lower: impl Fn(&mut Plan) -> Planned + 'static) -> Self {
        Self::new(members.len(), members[..members.len() - 1].iter().map(|node| node.id).collect(), lower)
    }
}

/// The sound groups at the start of `nodes`, longest first, each with the index of its rule.
pub(crate) fn groups<'a>(nodes: &'a [NodeRef]) -> impl Iterator<Item = (usize, Group)> + 'a {
    let found = RULES
        .iter()
        .enumerate()
        .flat_map(|(index, rule)| (rule.find)(nodes).into_iter().map(move |group| (index, group)));
    let mut found: Vec<_> = found.collect();
    found.sort_by_key(|(_, group)| std::cmp::Reverse(group.len));
    found.into_iter().filter(|(_, group)| {
        let members = &nodes[..group.len];
        members.iter().filter(|node| group.elided.contains(&node.id)).all(|&node| is_private(node, members))
            && !(1..members.len()).any(|index| reads_overwritten(members[index], &members[..index]))
    })
}

/// Whether `node` reads, by an older name, memory that one of the `earlier` members has changed in place.
fn reads_overwritten(node: NodeRef, earlier: &[NodeRef]) -> bool {
    let in_place = || earlier.iter().filter(|member| member.owner.is_some());
    let overlaps = |source: NodeRef, member: &NodeRef| {
        source.memory_owner() == member.memory_owner() && source.tensor.overlaps(&member.tensor)
    };
    node.all_sources().any(|source| {
        in_place().rfind(|member| overlaps(source, member)).is_some_and(|&latest| source.producer() != latest)
    })
}

/// Whether only `members` can tell what `value` holds. The result of an op in place also shows under older names.
fn is_private(value: NodeRef, members: &[NodeRef]) -> bool {
    let earlier = members.iter().copied().take_while(|&member| member != value);
    let mut sharers = earlier.filter(|member| member.memory_owner() == value.memory_owner()).chain([value]);
    members.contains(&value.memory_owner()) && sharers.all(|sharer| is_used_only_by(sharer, members))
}

fn is_used_only_by(value: NodeRef, members: &[NodeRef]) -> bool {
    let sources = || members.iter().flat_map(|member| member.all_sources());
    let mut names: Vec<_> =
        sources().filter(|source| source.producer() == value).flat_map(NodeRef::view_chain).collect();
    names.push(value);
    names.sort_by_key(|node| node.id);
    names.dedup();
    let uses_here = |name: &NodeRef| {
        let views = names.iter().filter(|view| **view != value && view.source(0) == *name);
        sources().filter(|source| source == name).count() + views.count()
    };
    // What no node reads is a result, though the host may not have marked it as one.
    value.uses != Some(0) && names.iter().all(|name| name.uses == Some(uses_here(name) as u32))
}

/// Whether a source's values exist before the group runs.
fn is_outside(source: NodeRef, members: &[NodeRef]) -> bool {
    !members.contains(&source.producer()) && !members.contains(&source.memory_owner())
}

/// Whether `source` shows all of `value`, in its order.
fn shows(source: NodeRef, value: NodeRef) -> bool {
    source == value || (source.producer() == value && source.tensor.flattens_like(&value.tensor))
}

fn is_one_row(tensor: &Tensor) -> bool {
    tensor.rows() == 1 && tensor.has_contiguous_rows()
}

/// For an `op` of `value` and a tensor from outside the group, in either order, that tensor.
fn partner<'a>(node: NodeRef<'a>, op: &str, value: NodeRef, members: &[NodeRef]) -> Option<NodeRef<'a>> {
    if node.op != op || node.tensor.shape != value.tensor.shape || node.tensor.format != value.tensor.format {
        return None;
    }
    let other = [(0, 1), (1, 0)]
        .into_iter()
        .find(|&(own, _)| node.source(own).id == value.id)
        .map(|(_, other)| node.source(other))?;
    let whole_rows = other.tensor.format.is_float() && other.tensor.shape[0] == value.tensor.shape[0];
    (whole_rows && is_outside(other, members)).then_some(other)
}

/// Pairs of a tensor and the node until which the allocator should keep it, so that no group's result overlaps it.
pub fn lifetimes(graph: &Graph) -> Vec<(NodeId, NodeId)> {
    let nodes: Vec<_> = graph.computed().collect();
    let mut lifetimes = Vec::new();
    let mut rest = &nodes[..];
    while !rest.is_empty() {
        let members;
        (members, rest) = rest.split_at(groups(rest).next().map_or(1, |(_, group)| group.len));
        let (last, earlier) = members.split_last().expect("a group has members");
        let inputs =
            earlier.iter().flat_map(|member| member.all_sources()).filter(|&source| is_outside(source, members));
        let unplaced = inputs.filter(|input| matches!(input.tensor.storage, Storage::Unplaced(_)));
        lifetimes.extend(unplaced.map(|input| (input.id, last.id)));
    }
    lifetimes
}
