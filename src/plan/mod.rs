//! Turns a graph into dispatches. Nothing here touches a GPU.

mod binding;
pub mod foresight;
mod holding;
mod launch;
pub mod packing;
mod parts;
pub(crate) mod seams;
pub mod tuning;
pub(crate) mod windows;

use std::time::Duration;

use crate::caps::Caps;
use crate::error::{Error, Result};
use crate::graph::{Format, Graph, NodeRef, Scratch, Shape, Storage, Tensor};
pub use crate::ops::formula::elementwise_ops;
use crate::{fusion, ops};
pub use binding::{ALIGNMENT, Binding, Dispatch};
use holding::Held;
pub(crate) use launch::{Access, Launch};
pub use parts::{Earlier, Part};

/// Why an op cannot run as asked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Declined {
    #[error("{0}")]
    Because(&'static str),
    /// `axis` is the one along which the operand reaches furthest.
    #[error("{operand} is larger than the device's largest binding")]
    TooLarge { operand: &'static str, axis: usize },
    /// What is left of that once no cut has helped.
    #[error("it cannot be cut into parts that fit the device's largest binding, {0} MiB")]
    OverBinding(u64),
}

pub type Planned = std::result::Result<(), Declined>;

pub(crate) fn require(condition: bool, otherwise: &'static str) -> Planned {
    if condition { Ok(()) } else { Err(Declined::Because(otherwise)) }
}

pub struct Plan<'a> {
    pub caps: &'a Caps,
    /// Without those of parts that are kept from an earlier graph.
    pub dispatches: Vec<Dispatch>,
    /// For a plan of a graph.
    pub parts: Vec<Part>,
    fusing: bool,
    held: Option<Held>,
    pause: Duration,
}

impl<'a> Plan<'a> {
    pub fn new(caps: &'a Caps) -> Self {
        Self { caps, dispatches: Vec::new(), parts: Vec::new(), fusing: false, held: None, pause: Duration::ZERO }
    }

    pub fn of_graph(graph: &Graph, caps: &'a Caps, fuse: bool) -> Result<Self> {
        Self::of_changes(graph, None, caps, fuse)
    }

    pub fn of_changes(graph: &Graph, earlier: Option<Earlier>, caps: &'a Caps, fuse: bool) -> Result<Self> {
        let mut plan = Self::new(caps);
        let nodes: Vec<_> = graph.computed().collect();
        // Fusion rules look only at what they know.
        for node in &nodes {
            ops::require_known(*node).map_err(|reason| Error::Unsupported { op: node.op, reason })?;
        }
        let comparison = earlier.map(|earlier| parts::Comparison::new(earlier, graph));
        let (mut position, mut dispatches) = (0, 0);
        while position < nodes.len() {
            let mut part = match comparison.as_ref().and_then(|comparison| comparison.part_at(position)) {
                Some(part) => Part { kept: Some(part.dispatches.clone()), ..part.clone() },
                None => plan.add_part(&nodes, position, fuse)?,
            };
            part.dispatches = dispatches..dispatches + part.dispatches.len();
            (position, dispatches) = (part.nodes.end, part.dispatches.end);
            plan.parts.push(part);
        }
        Ok(plan)
    }

    /// Whether a node can run. It is planned to find out, so the answer cannot disagree with execution.
    pub fn check(node: NodeRef, caps: &Caps) -> Planned {
        if !node.computes() {
            return Ok(());
        }
        Plan::new(caps).add(node)
    }

    fn add(&mut self, node: NodeRef) -> Planned {
        ops::lower(self, node).map_err(|reason| match reason {
            Declined::TooLarge { .. } => Declined::OverBinding(self.caps.max_binding.div_ceil(1 << 20)),
            reason => reason,
        })
    }

    /// Plans a node or a group, and those after it for as long as each holds a dispatch back.
    fn add_part(&mut self, nodes: &[NodeRef], position: usize, fuse: bool) -> Result<Part> {
        let before = self.dispatches.len();
        let mut part = Part { nodes: position..position, ..Part::default() };
        while part.nodes.is_empty() || (self.held.is_some() && part.nodes.end < nodes.len()) {
            self.extend_part(&mut part, nodes, fuse)?;
        }
        self.release();
        Ok(Part { dispatches: before..self.dispatches.len(), pause: std::mem::take(&mut self.pause), ..part })
    }

    /// Plans the longest of the next groups that can run as one.
    fn extend_part(&mut self, part: &mut Part, nodes: &[NodeRef], fuse: bool) -> Result<()> {
        let (position, node) = (part.nodes.end, nodes[part.nodes.end]);
        let mut groups = fuse.then(|| fusion::groups(&nodes[position..])).into_iter().flatten().peekable();
        part.horizon = part.horizon.max(position + groups.peek().map_or(1, |(_, group)| group.len) + parts::LOOKAHEAD);
        self.fusing = true;
        let applied = groups.find(|(_, group)| self.attempt(|plan| (group.lower)(plan)).is_ok());
        self.fusing = false;
        if applied.is_none() {
            self.add(node).map_err(|reason| Error::Unsupported { op: node.op, reason })?;
        }
        part.nodes.end += applied.as_ref().map_or(1, |(_, group)| group.len);
        part.rules.extend(applied.map(|(rule, _)| rule));
        Ok(())
    }

    /// Leaves the plan as it was if `lower` declines.
    pub(crate) fn attempt(&mut self, lower: impl FnOnce(&mut Self) -> Planned) -> Planned {
        let before = self.mark();
        lower(self).inspect_err(|_| self.rewind(before))
    }

    pub(crate) fn launch(&mut self, launch: &Launch) -> Planned {
        self.release();
        // The allocator keeps one op's result off its sources, but knows nothing of groups.
        if self.fusing {
            let in_graph =
                || launch.operands.iter().filter(|operand| !matches!(operand.tensor.storage, Storage::Scratch(_)));
            for result in in_graph().filter(|operand| operand.written) {
                let mut others = in_graph().filter(|other| other.name != result.name);
                let spoils = |other: &launch::Operand| {
                    other.tensor.overlaps(&result.tensor) && !other.gives_way_to(&result.tensor)
                };
                require(!others.any(spoils), "a result overlaps another operand")?;
            }
        }
        let dispatch = binding::bind(launch, self.caps)?;
        require(!self.fusing || dispatch.work <= tuning::most_work(self.caps), "it would run for too long")?;
        if dispatch.groups > 0 {
            if dispatch.bindings.iter().any(|binding| seams::crosses(&binding.range, self.caps)) {
                return self.bridge(launch, &dispatch);
            }
            self.dispatches.push(dispatch);
        }
        Ok(())
    }

    /// Ends the part with a pause.
    pub(crate) fn pause(&mut self, duration: Duration) {
        self.release();
        self.pause = duration;
    }

    /// The size that each scratch buffer must have.
    pub fn scratch_bytes(&self) -> [u64; Scratch::COUNT] {
        let mut sizes = [0; Scratch::COUNT];
        for binding in self.dispatches.iter().flat_map(|dispatch| &dispatch.bindings) {
            if let Storage::Scratch(slot) = binding.storage {
                sizes[slot as usize] = binding.range.end.max(sizes[slot as usize]);
            }
        }
        sizes
    }
}

/// Lays tensors out one after another in a scratch buffer.
#[derive(Clone)]
pub(crate) struct ScratchSpace {
    slot: Scratch,
    used: u64,
}

impl ScratchSpace {
    pub fn new(slot: Scratch) -> Self {
        Self { slot, used: 0 }
    }

    pub fn tensor(&mut self, format: &'static Format, shape: Shape) -> Tensor {
        let tensor = Tensor::contiguous(format, shape, Storage::Scratch(self.slot), self.used);
        self.used = tensor.span().end.next_multiple_of(ALIGNMENT);
        tensor
    }
}
