//! Turns a graph into dispatches. Nothing here touches a GPU.

mod binding;
pub mod foresight;
mod launch;
pub mod packing;
pub(crate) mod seams;
pub mod tuning;
pub(crate) mod windows;

use crate::caps::Caps;
use crate::error::{Error, Result};
use crate::graph::{Format, Graph, NodeRef, Scratch, Shape, Storage, Tensor};
pub use crate::ops::formula::elementwise_ops;
use crate::{fusion, ops};
pub use binding::{ALIGNMENT, Binding, Dispatch};
pub(crate) use launch::{Access, Launch};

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
    pub dispatches: Vec<Dispatch>,
    /// How often each of [`fusion::RULES`] was applied.
    pub fusions: [u64; fusion::RULES.len()],
    fusing: bool,
}

impl<'a> Plan<'a> {
    pub fn new(caps: &'a Caps) -> Self {
        Self { caps, dispatches: Vec::new(), fusions: Default::default(), fusing: false }
    }

    pub fn of_graph(graph: &Graph, caps: &'a Caps, fuse: bool) -> Result<Self> {
        let mut plan = Self::new(caps);
        let nodes: Vec<_> = graph.computed().collect();
        // Fusion rules look only at what they know.
        for node in &nodes {
            ops::require_known(*node).map_err(|reason| Error::Unsupported { op: node.op, reason })?;
        }
        let mut rest = &nodes[..];
        while let [node, ..] = rest {
            let fused = if fuse { plan.add_fused(rest) } else { None };
            if fused.is_none() {
                plan.add(*node).map_err(|reason| Error::Unsupported { op: node.op, reason })?;
            }
            rest = &rest[fused.unwrap_or(1)..];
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

    /// Plans the longest group at the start of `nodes` that can run as one, and returns its length.
    fn add_fused(&mut self, nodes: &[NodeRef]) -> Option<usize> {
        self.fusing = true;
        let applied = fusion::groups(nodes).find(|(_, group)| self.attempt(|plan| (group.lower)(plan)).is_ok());
        self.fusing = false;
        applied.map(|(rule, group)| {
            self.fusions[rule] += 1;
            group.len
        })
    }

    /// Leaves the plan as it was if `lower` declines.
    fn attempt(&mut self, lower: impl FnOnce(&mut Self) -> Planned) -> Planned {
        let before = self.dispatches.len();
        lower(self).inspect_err(|_| self.dispatches.truncate(before))
    }

    pub(crate) fn launch(&mut self, launch: &Launch) -> Planned {
        // The allocator keeps one op's result off its sources, but knows nothing of groups.
        if self.fusing {
            let in_graph =
                || launch.operands.iter().filter(|operand| !matches!(operand.tensor.storage, Storage::Scratch(_)));
            for result in in_graph().filter(|operand| operand.written) {
                let mut others = in_graph().filter(|other| other.name != result.name);
                let spoils = |other: &launch::Operand| {
                    other.tensor.overlaps(&result.tensor)
                        && !(other.replaceable && other.tensor.coincides_with(&result.tensor))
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
