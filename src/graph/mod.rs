//! A compute graph in plain Rust. Ops and formats go by name, since ggml renumbers them between releases.

pub mod codebook;
pub mod format;
mod tensor;

use std::ops::Deref;

pub use format::Format;
pub use tensor::{BufferId, Scratch, Shape, Storage, Tensor, ranges_overlap};

pub const MAX_SOURCES: usize = 10;
pub const MAX_PARAMS: usize = 16;

/// A position in [`Graph::nodes`].
pub type NodeId = usize;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Node {
    /// As `ggml_op_desc` has it: "MUL_MAT", "SILU", "SWIGLU".
    pub op: &'static str,
    pub tensor: Tensor,
    pub params: [i32; MAX_PARAMS],
    pub sources: [Option<NodeId>; MAX_SOURCES],
    /// The node that owns the memory, for views and for ops that work in place.
    pub owner: Option<NodeId>,
    /// How many nodes name this one as a source. `None` if unknown, or if the host reads it too.
    pub uses: Option<u32>,
    /// The fewest bits that the host allows a product's input to be rounded to: 8, 16 or 32.
    pub input_bits: u32,
}

/// Whether an op only gives a new name to existing memory.
pub fn is_view(op: &str) -> bool {
    matches!(op, "VIEW" | "RESHAPE" | "PERMUTE" | "TRANSPOSE")
}

impl Node {
    pub fn leaf(tensor: Tensor) -> Self {
        let (params, sources) = Default::default();
        Self { op: "NONE", tensor, params, sources, owner: None, uses: None, input_bits: 8 }
    }

    pub fn computes(&self) -> bool {
        self.op != "NONE" && !is_view(self.op) && !self.tensor.is_empty()
    }

    pub fn float_param(&self, index: usize) -> f32 {
        f32::from_bits(self.params[index].cast_unsigned())
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Graph {
    pub nodes: Vec<Node>,
    /// The nodes to compute, in order. Each one [`computes`](Node::computes).
    pub order: Vec<NodeId>,
}

impl Graph {
    pub fn add(&mut self, node: Node) -> NodeId {
        self.nodes.push(node);
        self.nodes.len() - 1
    }

    /// Takes back the uses by empty nodes that nothing reads. Hosts keep those so that all their graphs are alike.
    pub fn forget_idle_uses(&mut self) {
        for id in (0..self.nodes.len()).rev() {
            let node = &self.nodes[id];
            if node.uses == Some(0) && node.tensor.is_empty() {
                for source in node.sources.into_iter().flatten() {
                    let uses = &mut self.nodes[source].uses;
                    *uses = uses.and_then(|uses| uses.checked_sub(1));
                }
            }
        }
    }

    pub fn node(&self, id: NodeId) -> NodeRef<'_> {
        NodeRef { graph: self, id }
    }

    pub fn computed(&self) -> impl Iterator<Item = NodeRef<'_>> {
        self.order.iter().map(|&id| self.node(id))
    }
}

/// A node that can reach its sources.
#[derive(Clone, Copy)]
pub struct NodeRef<'a> {
    graph: &'a Graph,
    pub id: NodeId,
}

impl Deref for NodeRef<'_> {
    type Target = Node;

    fn deref(&self) -> &Node {
        &self.graph.nodes[self.id]
    }
}

impl PartialEq for NodeRef<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl NodeRef<'_> {
    pub fn optional_source(self, index: usize) -> Option<Self> {
        self.sources[index].map(|id| self.graph.node(id))
    }

    /// A source that ggml's constructor for the op always sets.
    pub fn source(self, index: usize) -> Self {
        self.optional_source(index).unwrap_or_else(|| panic!("{} lacks source {index}", self.op))
    }

    pub fn input(self, index: usize) -> Tensor {
        self.source(index).tensor
    }

    pub fn optional_input(self, index: usize) -> Option<Tensor> {
        self.optional_source(index).map(|source| source.tensor)
    }

    pub fn all_sources(self) -> impl Iterator<Item = Self> {
        (0..MAX_SOURCES).filter_map(move |index| self.optional_source(index))
    }

    /// This node, and then each node that the one before is a view of.
    pub fn view_chain(self) -> impl Iterator<Item = Self> {
        std::iter::successors(Some(self), |node| node.optional_source(0).filter(|_| is_view(node.op)))
    }

    /// The node whose values this one shows.
    pub fn producer(self) -> Self {
        self.view_chain().last().unwrap_or(self)
    }

    pub fn memory_owner(self) -> Self {
        self.graph.node(self.owner.unwrap_or(self.id))
    }
}
