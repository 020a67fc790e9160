//! Copies the host's tensors into a [`Graph`].

use std::ffi::{CStr, c_char};
use std::mem::MaybeUninit;

use foldhash::HashMap;

use super::host::{Description, HostGraph, HostTensor};
use crate::graph::{BufferId, Format, Graph, Node, NodeId, Storage, Tensor};

pub struct Translation<'a> {
    host: &'a HostGraph,
    pub graph: Graph,
    /// The host's tensor for each node.
    pub tensors: Vec<*const HostTensor>,
    /// The nodes that the host lists, in its order.
    pub listed: Vec<NodeId>,
    ids: HashMap<*const HostTensor, NodeId>,
}

/// # Safety
/// `name` is a string that is never freed.
unsafe fn static_str(name: *const c_char) -> &'static str {
    // SAFETY: the caller's promise.
    unsafe { CStr::from_ptr(name) }.to_str().unwrap_or_default()
}

impl<'a> Translation<'a> {
    /// # Safety
    /// `host` lists live tensors, and its callback fills in a whole description for them and their sources.
    pub unsafe fn new(host: &'a HostGraph) -> Self {
        let (graph, tensors, listed, ids) = Default::default();
        let mut translation = Self { host, graph, tensors, listed, ids };
        translation.graph.nodes.reserve(2 * host.count);
        for index in 0..host.count {
            // SAFETY: `nodes` has `count` entries.
            translation.add_node(unsafe { *host.nodes.add(index) });
        }
        translation.graph.forget_idle_uses();
        translation
    }

    fn describe(&self, tensor: *const HostTensor) -> Description {
        let mut description = MaybeUninit::uninit();
        // SAFETY: the tensor comes from the host's graph, whose callback fills in every field; see `new`.
        unsafe {
            (self.host.describe)(self.host.context, tensor, description.as_mut_ptr());
            description.assume_init()
        }
    }

    fn add_node(&mut self, tensor: *const HostTensor) {
        let description = self.describe(tensor);
        let sources = description.sources.map(|source| (!source.is_null()).then(|| self.id_of(source)));
        let id = self.add_leaf(tensor, &description);
        self.listed.push(id);
        let node = &mut self.graph.nodes[id];
        // SAFETY: descriptions hold static strings.
        node.op = unsafe { static_str(description.op) };
        (node.params, node.sources, node.input_bits) = (description.params, sources, description.input_bits);
        if description.is_wanted && node.computes() {
            self.graph.order.push(id);
        }
    }

    /// A tensor that is no earlier node was computed elsewhere, so only its place matters.
    fn id_of(&mut self, tensor: *const HostTensor) -> NodeId {
        self.ids.get(&tensor).copied().unwrap_or_else(|| self.add_leaf(tensor, &self.describe(tensor)))
    }

    fn add_leaf(&mut self, tensor: *const HostTensor, description: &Description) -> NodeId {
        let owner = (!description.owner.is_null()).then(|| self.id_of(description.owner));
        // SAFETY: descriptions hold static strings.
        let format = unsafe { static_str(description.format) };
        let leaf = Node::leaf(Tensor {
            format: Format::find(format, description.block_values, description.block_bytes),
            shape: description.shape,
            strides: description.strides,
            storage: match description.place.buffer {
                0 => Storage::Unplaced(owner.unwrap_or(self.tensors.len())),
                buffer => Storage::Buffer(BufferId(buffer)),
            },
            offset: description.place.offset,
            is_weight: description.is_weight,
            packed: false,
        });
        let id = self.graph.add(Node { owner, uses: description.uses.try_into().ok(), ..leaf });
        self.tensors.push(tensor);
        self.ids.insert(tensor, id);
        id
    }
}
