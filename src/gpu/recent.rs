//! The programs of a stream's latest graphs.

use std::collections::VecDeque;
use std::time::Duration;

use super::Device;
use super::program::Program;
use crate::fusion::RULES;
use crate::graph::Graph;
use crate::plan::{Earlier, Part, tuning};

/// Programs are kept until they add up to this many dispatches. A graph that is split has many small ones.
const KEPT_DISPATCHES: usize = 4096;

pub(super) struct Prepared {
    uid: u64,
    graph: Graph,
    parts: Vec<Part>,
    pub program: Program,
    /// How often each of [`RULES`] is applied.
    pub fusions: [u64; RULES.len()],
    /// Each with the number of steps that come before it.
    pub pauses: Vec<(usize, Duration)>,
    /// Whether it has run again since the host last waited, which makes another run likely.
    pub repeats: bool,
    pub prerecorded: Vec<wgpu::CommandBuffer>,
}

impl Prepared {
    pub fn new(uid: u64, graph: Graph, parts: Vec<Part>, program: Program) -> Self {
        let mut fusions = [0; RULES.len()];
        parts.iter().flat_map(|part| &part.rules).for_each(|&rule| fusions[rule] += 1);
        let pauses =
            parts.iter().filter(|part| !part.pause.is_zero()).map(|part| (part.dispatches.end, part.pause)).collect();
        Self { uid, graph, parts, program, fusions, pauses, repeats: false, prerecorded: Vec::new() }
    }

    pub fn as_earlier(&self) -> Earlier<'_> {
        Earlier { graph: &self.graph, parts: &self.parts }
    }
}

/// Latest last.
#[derive(Default)]
pub(super) struct Recent(VecDeque<Prepared>);

impl Recent {
    fn take(&mut self, uid: u64, fits: impl Fn(&Prepared) -> bool) -> Option<Prepared> {
        let found = self.0.remove(self.0.iter().rposition(fits)?)?;
        Some(Prepared { uid, repeats: true, ..found })
    }

    /// A graph that has not been through ggml's scheduler has a `uid` of zero.
    pub fn take_by_uid(&mut self, uid: u64) -> Option<Prepared> {
        self.take(uid, |prepared| uid != 0 && prepared.uid == uid)
    }

    pub fn take_equal(&mut self, uid: u64, graph: &Graph) -> Option<Prepared> {
        self.take(uid, |prepared| prepared.graph == *graph)
    }

    /// The latest that may share parts with `graph`.
    pub fn similar(&self, graph: &Graph) -> Option<&Prepared> {
        self.0.iter().rfind(|prepared| prepared.graph.nodes.len() == graph.nodes.len())
    }

    pub fn keep(&mut self, prepared: Prepared) {
        let weight = |prepared: &Prepared| prepared.program.len() + 1;
        let mut kept: usize = self.0.iter().map(weight).sum();
        while kept > KEPT_DISPATCHES {
            kept -= self.0.pop_front().as_ref().map_or(kept, weight);
        }
        self.0.push_back(prepared);
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// Command buffers are single-use, so those of the next run are recorded while the GPU works on this one.
    pub fn prerecord(&mut self, device: &Device) {
        for prepared in self.0.iter_mut().filter(|prepared| prepared.repeats) {
            let chunks = prepared.program.chunks(tuning::PRERECORDED_CHUNKS, &device.caps);
            prepared.prerecorded = chunks.into_iter().map(|steps| prepared.program.record(device, steps)).collect();
            prepared.repeats = false;
        }
    }

    /// For when the host has moved on: recorded commands take far more memory than programs.
    pub fn drop_prerecorded(&mut self) {
        self.0.iter_mut().for_each(|prepared| prepared.prerecorded.clear());
    }
}
