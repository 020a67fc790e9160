//! One of ggml's backends: runs graphs, keeps their programs, and delivers asynchronous reads.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Duration;

use parking_lot::{Mutex, RwLockReadGuard, RwLockWriteGuard};

use super::device::Contents;
use super::outbox::Ticket;
use super::pinned::Pinned;
use super::pipeline_store::PipelineStore;
use super::platform::Instant;
use super::program::{Program, Workspace};
use super::readback::{Reads, Sink};
use super::recent::{Prepared, Recent};
use super::{Address, Device};
use crate::error::Result;
use crate::fusion::RULES;
use crate::graph::Graph;
use crate::plan::foresight::likely_dispatches;
use crate::plan::packing::Need;
use crate::plan::{Dispatch, Plan, tuning};

/// A switch and counters for fusion, which the streams of a device share.
#[derive(Default)]
pub struct Fusion {
    pub disabled: AtomicBool,
    /// How often each of [`RULES`] has run.
    pub counts: [AtomicU64; RULES.len()],
}

/// A point in a stream that the host can wait for.
#[derive(Clone)]
pub struct Event {
    device: Arc<Device>,
    ticket: Option<Ticket>,
    reads: Arc<Mutex<Reads>>,
    read_count: usize,
}

impl Event {
    pub fn synchronize(&self) -> Result<()> {
        let waited = self.ticket.as_ref().map_or(Ok(()), |ticket| self.device.wait(ticket));
        self.reads.lock().deliver(&self.device, self.read_count).and(waited)
    }
}

pub struct Stream {
    pub device: Arc<Device>,
    fusion: Arc<Fusion>,
    /// The submission with this stream's last work, until the host has waited for it.
    busy: Option<Ticket>,
    reads: Arc<Mutex<Reads>>,
    workspace: Workspace,
    recent: Recent,
    /// The device's epoch, and whether fusion was on, when the recent programs were made.
    made_under: (u64, bool),
    /// Kernels that graphs to come will probably need.
    foreseen: VecDeque<Dispatch>,
    has_computed: bool,
}

impl Stream {
    pub fn new(device: Arc<Device>, fusion: Arc<Fusion>) -> Self {
        let (busy, reads, workspace, recent, made_under, foreseen) = Default::default();
        Self { device, fusion, busy, reads, workspace, recent, made_under, foreseen, has_computed: false }
    }

    /// Notes the kernels of a graph that has no memory yet. Hosts show their largest and smallest graphs before they
    /// compute any; later ones are about to run, and planning them twice would only delay that.
    pub fn foresee(&mut self, graph: Graph) {
        if !self.has_computed {
            let layouts = self.device.contents.read().layouts.clone();
            let mut all = Vec::from(std::mem::take(&mut self.foreseen));
            all.extend(likely_dispatches(graph, layouts, &self.device.caps));
            self.foreseen = self.device.pipelines.missing(&all).into_iter().cloned().collect();
        }
    }

    /// Drops the programs that may have gone stale, and returns whether fusion is on.
    fn refresh(&mut self, contents: &Contents) -> bool {
        let now = (contents.epoch, !self.fusion.disabled.load(Ordering::Relaxed));
        if std::mem::replace(&mut self.made_under, now) != now {
            self.recent.clear();
        }
        now.1
    }

    /// Queues a graph. One with the same `uid` as an earlier one, zero aside, is not even looked at.
    pub fn compute(&mut self, uid: u64, graph: impl FnOnce() -> Graph) -> Result<()> {
        let device = Arc::clone(&self.device);
        device.check()?;
        self.has_computed = true;
        let contents = device.contents.read();
        self.refresh(&contents);
        let (mut prepared, _contents) = match self.recent.take_by_uid(uid) {
            Some(prepared) => (prepared, contents),
            None => self.prepare(&device, contents, uid, graph())?,
        };
        self.run(&mut prepared)?;
        self.recent.keep(prepared);
        device.check()
    }

    /// The program is valid for as long as the guard that comes with it is held.
    fn prepare<'a>(
        &mut self,
        device: &'a Device,
        mut contents: RwLockReadGuard<'a, Contents>,
        uid: u64,
        mut graph: Graph,
    ) -> Result<(Prepared, RwLockReadGuard<'a, Contents>)> {
        loop {
            contents = arrange_weights(device, contents, &graph)?;
            contents.layouts.mark(&mut graph);
            let fuse = self.refresh(&contents);
            if let Some(equal) = self.recent.take_equal(uid, &graph) {
                return Ok((equal, contents));
            }
            self.recent.drop_prerecorded();
            let similar = self.recent.similar(&graph);
            let plan = Plan::of_changes(&graph, similar.map(Prepared::as_earlier), &device.caps, fuse)?;
            let missing = device.pipelines.missing(&plan.dispatches);
            if !missing.is_empty() {
                // Compiling must not hold up other threads. They may change layouts meanwhile, so plan again.
                RwLockReadGuard::unlocked(&mut contents, || device.compile_all(&missing, &mut self.foreseen));
                continue;
            }
            let scratch = plan.scratch_bytes();
            if !self.workspace.holds(scratch) {
                // The programs would keep its old buffers alive, so no part of one can stay.
                self.recent.clear();
                self.workspace.grow_to(device, scratch)?;
                continue;
            }
            let mut program = Program::new(device, plan.dispatches, &contents, &self.workspace)?;
            if let Some(similar) = similar {
                program = program.with_kept(&plan.parts, &similar.program);
            }
            return Ok((Prepared::new(uid, graph, plan.parts, program), contents));
        }
    }

    fn run(&mut self, prepared: &mut Prepared) -> Result<()> {
        for (count, added) in self.fusion.counts.iter().zip(prepared.fusions) {
            count.fetch_add(added, Ordering::Relaxed);
        }
        prepared.repeats &= prepared.pauses.is_empty() && self.device.profile.is_none();
        if prepared.pauses.is_empty() {
            self.queue(&prepared.program, std::mem::take(&mut prepared.prerecorded))
        } else {
            self.run_with_pauses(&prepared.program, &prepared.pauses)
        }
    }

    fn run_with_pauses(&mut self, program: &Program, pauses: &[(usize, Duration)]) -> Result<()> {
        let mut done = 0;
        for &(before, pause) in pauses {
            self.queue(&program.slice(done..before), Vec::new())?;
            self.device.wait(&self.device.flush())?;
            // A browser's worker cannot sleep.
            let start = Instant::now();
            while start.elapsed() < pause {
                std::hint::spin_loop();
            }
            done = before;
        }
        self.queue(&program.slice(done..program.len()), Vec::new())
    }

    /// `prerecorded` has all of the program's commands, or none.
    fn queue(&mut self, program: &Program, prerecorded: Vec<wgpu::CommandBuffer>) -> Result<()> {
        let device = &self.device;
        if let Some(profile) = &device.profile {
            return profile.run(device, program);
        }
        let chunks =
            if prerecorded.is_empty() { program.chunks(tuning::FRESH_CHUNKS, &device.caps) } else { Vec::new() };
        let count = prerecorded.len() + chunks.len();
        let recorded = chunks.into_iter().map(|steps| program.record(device, steps));
        for (index, commands) in prerecorded.into_iter().chain(recorded).enumerate() {
            let mut outbox = device.outbox.lock();
            outbox.push(commands);
            // The last of several stays behind, for a read of the results to join it.
            let waits = index > 0 && index + 1 == count;
            self.busy = Some(if waits { outbox.ticket() } else { outbox.submit(&device.queue) });
        }
        Ok(())
    }

    /// `pinned` is where the sink would put the data, if the device can reach that.
    pub fn read(&mut self, at: Address, size: usize, sink: &Sink, pinned: Option<Pinned>) -> Result<()> {
        if let Some(ticket) = self.device.queue_read(&mut self.reads.lock(), at, size, sink, pinned)? {
            self.busy = Some(ticket);
        }
        Ok(())
    }

    pub fn record_event(&mut self) -> Event {
        self.busy.iter().for_each(|ticket| self.device.submit(ticket));
        let read_count = self.reads.lock().count();
        Event {
            device: Arc::clone(&self.device),
            ticket: self.busy.clone(),
            reads: Arc::clone(&self.reads),
            read_count,
        }
    }

    /// Work on one device is in order already, so only another device's event needs waiting for.
    pub fn wait_for(&self, event: &Event) -> Result<()> {
        if Arc::ptr_eq(&self.device, &event.device) { Ok(()) } else { event.synchronize() }
    }

    /// Writes need no wait: their data has been copied, and whatever follows is queued behind them.
    pub fn synchronize(&mut self) -> Result<()> {
        if self.busy.is_none() {
            return Ok(());
        }
        let event = self.record_event();
        self.busy = None;
        self.prerecord();
        event.synchronize()
    }

    fn prerecord(&mut self) {
        let device = Arc::clone(&self.device);
        let contents = device.contents.read();
        self.refresh(&contents);
        self.recent.prerecord(&device);
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        self.device.pipelines.store.iter().for_each(PipelineStore::save);
    }
}

/// Packs and unpacks the weights that `graph` uses.
fn arrange_weights<'a>(
    device: &'a Device,
    contents: RwLockReadGuard<'a, Contents>,
    graph: &Graph,
) -> Result<RwLockReadGuard<'a, Contents>> {
    if contents.layouts.changes_for_graph(graph).is_empty() {
        return Ok(contents);
    }
    drop(contents);
    let mut contents = device.contents.write();
    let changes = contents.layouts.changes_for_graph(graph);
    device.change_layouts(&mut contents, &changes, Need::ForGood)?;
    Ok(RwLockWriteGuard::downgrade(contents))
}
