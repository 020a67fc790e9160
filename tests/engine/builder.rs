//! Builds graphs as ggml does, and places them as its allocator would.

use std::ops::Range;

use ggml_wgpu::fusion;
use ggml_wgpu::graph::format::{F32, FORMATS, I32};
use ggml_wgpu::graph::{BufferId, Format, Graph, Node, NodeId, Shape, Storage, Tensor, ranges_overlap};
use ggml_wgpu::plan::ALIGNMENT;

pub fn format(name: &str) -> &'static Format {
    FORMATS.iter().find(|format| format.name == name).unwrap()
}

pub fn bits(value: f32) -> i32 {
    value.to_bits().cast_signed()
}

/// What a leaf holds before the graph runs.
#[derive(Clone, Copy, PartialEq)]
pub enum Leaf {
    /// Random values of about this size, among the weights.
    Weight(f32),
    /// Random values in a buffer of their own, which the graph writes to.
    Cache,
    Input,
    /// Distinct numbers below this one.
    Indices(u64),
    /// Zero or minus infinity, with the first key visible.
    Mask,
    /// The orthonormal Hadamard matrix.
    Hadamard,
}

/// How the allocator treats memory whose last reader has run.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reuse {
    AtOnce,
    /// As after `graph_optimize`.
    AfterGroups,
}

#[derive(Clone, Default)]
pub struct Builder {
    pub graph: Graph,
    pub leaves: Vec<(NodeId, Leaf)>,
    pub outputs: Vec<NodeId>,
}

impl Builder {
    pub fn tensor(&self, id: NodeId) -> Tensor {
        self.graph.nodes[id].tensor
    }

    fn add(&mut self, op: &'static str, tensor: Tensor, owner: Option<NodeId>, sources: &[NodeId]) -> NodeId {
        let mut node = Node { op, owner, uses: Some(0), ..Node::leaf(tensor) };
        for (slot, &source) in node.sources.iter_mut().zip(sources) {
            *slot = Some(source);
            self.graph.nodes[source].uses.iter_mut().for_each(|uses| *uses += 1);
        }
        if node.computes() {
            self.graph.order.push(self.graph.nodes.len());
        }
        self.graph.add(node)
    }

    pub fn op_as(&mut self, op: &'static str, format: &'static Format, shape: Shape, sources: &[NodeId]) -> NodeId {
        self.add(op, Tensor::contiguous(format, shape, Storage::Unplaced(self.graph.nodes.len()), 0), None, sources)
    }

    /// An op whose result is like its first source.
    pub fn op(&mut self, op: &'static str, sources: &[NodeId], params: &[i32]) -> NodeId {
        let like = self.tensor(sources[0]);
        let id = self.op_as(op, like.format, like.shape, sources);
        self.with_params(id, params)
    }

    pub fn with_params(&mut self, id: NodeId, params: &[i32]) -> NodeId {
        self.graph.nodes[id].params[..params.len()].copy_from_slice(params);
        id
    }

    pub fn leaf(&mut self, leaf: Leaf, format: &'static Format, shape: Shape) -> NodeId {
        let id = self.op_as("NONE", format, shape, &[]);
        self.graph.nodes[id].tensor.is_weight = matches!(leaf, Leaf::Weight(_));
        self.leaves.push((id, leaf));
        id
    }

    pub fn output(&mut self, id: NodeId) {
        self.graph.nodes[id].uses = None;
        self.outputs.push(id);
    }

    fn owner(&self, id: NodeId) -> NodeId {
        self.graph.node(id).memory_owner().id
    }

    pub fn view(&mut self, of: NodeId, view: impl FnOnce(Tensor) -> Tensor) -> NodeId {
        self.add("VIEW", view(self.tensor(of)), Some(self.owner(of)), &[of])
    }

    pub fn reshape(&mut self, of: NodeId, shape: Shape) -> NodeId {
        self.view(of, |tensor| tensor.reshaped(shape))
    }

    /// Swaps axes 1 and 2.
    pub fn permute(&mut self, of: NodeId) -> NodeId {
        let swap = |[x, y, z, w]: Shape| [x, z, y, w];
        self.view(of, |tensor| Tensor { shape: swap(tensor.shape), strides: swap(tensor.strides), ..tensor })
    }

    pub fn product(&mut self, weights: NodeId, input: NodeId, ids: Option<NodeId>) -> NodeId {
        let (rows, [_, columns, batches, outer]) = (self.tensor(weights).shape[1], self.tensor(input).shape);
        match ids {
            Some(ids) => {
                self.op_as("MUL_MAT_ID", F32, [rows, self.tensor(ids).shape[0], batches, 1], &[weights, input, ids])
            }
            None => self.op_as("MUL_MAT", F32, [rows, columns, batches, outer], &[weights, input]),
        }
    }

    /// An RMS norm with a weight.
    pub fn norm(&mut self, input: NodeId) -> NodeId {
        let weight = self.leaf(Leaf::Weight(1.0), F32, [self.tensor(input).shape[0], 1, 1, 1]);
        let normed = self.op("RMS_NORM", &[input], &[bits(1e-5)]);
        self.op("MUL", &[normed, weight], &[])
    }

    /// Mixes each run of `size` values.
    pub fn hadamard(&mut self, input: NodeId, size: u64) -> NodeId {
        let (whole, matrix) = (self.tensor(input), self.leaf(Leaf::Hadamard, F32, [size, size, 1, 1]));
        let input = if whole.is_contiguous() { input } else { self.op("CONT", &[input], &[]) };
        let runs = self.reshape(input, [size, whole.len() / size, 1, 1]);
        let mixed = self.product(matrix, runs, None);
        self.with_params(mixed, &[0, 1]);
        self.reshape(mixed, whole.shape)
    }

    pub fn set_rows(&mut self, table: NodeId, values: NodeId, rows: NodeId) -> NodeId {
        self.in_place("SET_ROWS", table, &[values, rows, table])
    }

    pub fn in_place(&mut self, op: &'static str, target: NodeId, sources: &[NodeId]) -> NodeId {
        self.add(op, self.tensor(target), Some(self.owner(target)), sources)
    }

    /// The nodes that a host would list.
    pub fn listed(&self) -> Vec<NodeId> {
        (0..self.graph.nodes.len()).filter(|&id| self.graph.nodes[id].op != "NONE").collect()
    }

    pub fn argsort(&mut self, keys: NodeId) -> NodeId {
        let order = self.op_as("ARGSORT", I32, self.tensor(keys).shape, &[keys]);
        self.with_params(order, &[1])
    }

    /// Puts the weights, the caches and the rest in three buffers, and returns their sizes.
    pub fn place(&mut self, reuse: Reuse, buffers: [BufferId; 3]) -> [u64; 3] {
        let count = self.graph.nodes.len();
        self.graph.forget_idle_uses();
        let mut extended = Vec::new();
        if reuse == Reuse::AfterGroups {
            let listed = self.listed();
            fusion::reorder(&mut self.graph, &listed);
            extended = fusion::lifetimes(&self.graph);
        }
        let time = |id: NodeId| self.graph.order.iter().position(|&other| other == id).unwrap_or(0);
        let mut last_use: Vec<_> = (0..count).map(time).collect();
        let uses = self.graph.computed().flat_map(|node| node.all_sources().map(move |source| (source.id, node.id)));
        let uses = uses.chain(extended).map(|(source, user)| (source, time(user)));
        for (source, until) in uses.chain(self.outputs.iter().map(|&id| (id, count))) {
            last_use[self.owner(source)] = last_use[self.owner(source)].max(until);
        }

        let mut taken: [Vec<(Range<u64>, NodeId)>; 3] = Default::default();
        let mut starts = vec![(0, 0); count];
        let leaves = self.leaves.iter().map(|&(id, leaf)| (id, Some(leaf)));
        let results = self.graph.computed().filter(|node| node.owner.is_none()).map(|node| (node.id, None));
        for (id, leaf) in leaves.chain(results) {
            let buffer = match leaf {
                Some(Leaf::Weight(_)) => 0,
                Some(Leaf::Cache) => 1,
                _ => 2,
            };
            let size = self.tensor(id).bytes().next_multiple_of(ALIGNMENT);
            let now = time(id);
            let live = || taken[buffer].iter().filter(|(_, until)| *until >= now).map(|(range, _)| range);
            let gaps = live().map(|range| range.end).chain([0]);
            let start =
                gaps.filter(|&start| !live().any(|range| ranges_overlap(range, &(start..start + size)))).min().unwrap();
            taken[buffer].push((start..start + size, last_use[id]));
            starts[id] = (buffer, start);
        }
        for id in 0..count {
            let (buffer, start) = starts[self.owner(id)];
            let tensor = &mut self.graph.nodes[id].tensor;
            (tensor.storage, tensor.offset) = (Storage::Buffer(buffers[buffer]), start + tensor.offset);
        }
        taken.map(|ranges| ranges.iter().map(|(range, _)| range.end).max().unwrap_or(0))
    }

    /// The graph, in buffers that do not exist.
    pub fn placed(mut self, reuse: Reuse) -> Graph {
        self.place(reuse, [1, 2, 3].map(BufferId));
        self.graph
    }
}
