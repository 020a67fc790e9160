//! Which nodes each run of dispatches comes from, so that a graph much like an earlier one is planned only where it
//! differs. A host that builds a graph for every token changes little more than its cache's views.

use std::ops::Range;
use std::time::Duration;

use crate::graph::{Graph, NodeRef};

/// How far past the longest group that it finds a fusion rule may have looked: the nodes that scale experts.
pub(super) const LOOKAHEAD: usize = 3;

/// A node or a fused group, or several that hand work on to each other.
#[derive(Clone, Debug, Default)]
pub struct Part {
    /// Positions in [`Graph::order`].
    pub nodes: Range<usize>,
    /// The end of the positions that had a say in it.
    pub(super) horizon: usize,
    /// Indices into [`RULES`](crate::fusion::RULES).
    pub rules: Vec<usize>,
    /// Positions among all the dispatches of the graph.
    pub dispatches: Range<usize>,
    /// Their positions for the earlier graph, if they are to be taken from there.
    pub kept: Option<Range<usize>>,
    /// How long the stream stands still after it.
    pub pause: Duration,
}

/// A graph that was planned for the same device and layouts, with fusion on or off alike.
#[derive(Clone, Copy)]
pub struct Earlier<'a> {
    pub graph: &'a Graph,
    pub parts: &'a [Part],
}

pub(super) struct Comparison<'a> {
    earlier: Earlier<'a>,
    graph: &'a Graph,
    is_same: Vec<bool>,
}

impl<'a> Comparison<'a> {
    pub fn new(earlier: Earlier<'a>, graph: &'a Graph) -> Self {
        let is_same = graph.nodes.iter().enumerate().map(|(id, node)| earlier.graph.nodes.get(id) == Some(node));
        Self { earlier, graph, is_same: is_same.collect() }
    }

    /// Covers all that planning looks at.
    fn is_unchanged(&self, node: NodeRef) -> bool {
        node.all_sources().flat_map(NodeRef::view_chain).chain([node]).all(|node| self.is_same[node.id])
    }

    /// The earlier part that starts at `position`, if planning it again would change nothing.
    pub fn part_at(&self, position: usize) -> Option<&'a Part> {
        let parts = self.earlier.parts;
        let part = &parts[parts.binary_search_by_key(&position, |part| part.nodes.start).ok()?];
        let [before, now] =
            [self.earlier.graph, self.graph].map(|graph| &graph.order[position..part.horizon.min(graph.order.len())]);
        (before == now && now.iter().all(|&id| self.is_unchanged(self.graph.node(id)))).then_some(part)
    }
}
