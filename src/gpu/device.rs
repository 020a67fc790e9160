//! An open device and its buffers.

use std::sync::atomic::Ordering;
use std::sync::{Arc, OnceLock};

use foldhash::HashMap;
use parking_lot::{Mutex, RwLock};
use wgpu::BufferUsages;
use wgpu::util::{BufferInitDescriptor, DeviceExt};

use super::outbox::Outbox;
use super::pages::{Budget, Pages};
use super::pinned::Regions;
use super::pipeline_store::PipelineStore;
use super::pipelines::Pipelines;
use super::platform::block_on;
use super::profile::Profile;
use super::program::{Program, Workspace};
use super::{Adapter, Memory, driver};
use crate::caps::Caps;
use crate::error::{Error, Result};
use crate::graph::{BufferId, Storage};
use crate::plan::packing::{Change, Layouts, Need};
use crate::plan::{Plan, Planned};
use crate::settings::Tier;

/// What commands refer to. Whoever records or queues commands holds it for reading, so it cannot change under them.
#[derive(Default)]
pub(super) struct Contents {
    buffers: HashMap<BufferId, Pages>,
    allocations: u64,
    pub layouts: Layouts,
    /// Rises whenever an earlier plan may have become wrong.
    pub epoch: u64,
}

impl Contents {
    pub fn buffer(&self, storage: Storage) -> Result<&Pages> {
        match storage {
            Storage::Buffer(id) => self.buffers.get(&id).ok_or(Error::ForeignTensor),
            _ => Err(Error::ForeignTensor),
        }
    }
}

pub struct Device {
    pub caps: Caps,
    pub(super) inner: wgpu::Device,
    pub(super) queue: wgpu::Queue,
    pub(super) budget: Budget,
    pub(super) pipelines: Pipelines,
    pub(super) codebooks: Option<wgpu::Buffer>,
    /// Taken before `outbox`, never after.
    pub(super) contents: RwLock<Contents>,
    pub(super) outbox: Mutex<Outbox>,
    pub(super) spare_readbacks: Mutex<Vec<wgpu::Buffer>>,
    pub(super) pinned: Mutex<Regions>,
    pub profile: Option<Profile>,
    pub(super) is_software: bool,
    failure: Arc<OnceLock<String>>,
}

fn remember(failure: &OnceLock<String>, reason: String) {
    failure.get_or_init(|| {
        log::error!("{}", Error::Failed(reason.clone()));
        reason
    });
}

impl Device {
    pub(super) fn open(adapter: &Adapter) -> Result<Self> {
        let descriptor = wgpu::DeviceDescriptor {
            required_features: adapter.features,
            required_limits: adapter.limits.clone(),
            // SAFETY: only cooperative matrices are experimental, and only shapes that the adapter lists are used.
            experimental_features: unsafe { wgpu::ExperimentalFeatures::enabled() },
            memory_hints: wgpu::MemoryHints::MemoryUsage,
            ..Default::default()
        };
        let tuned = (adapter.settings.tier == Tier::Best)
            .then(|| driver::open_for_compute(&adapter.inner, &descriptor))
            .flatten();
        let plain = || block_on(adapter.inner.request_device(&descriptor)).map_err(|error| error.to_string());
        let (inner, queue) =
            tuned.unwrap_or_else(plain).map_err(|reason| Error::Open { adapter: adapter.info.name.clone(), reason })?;
        let failure = Arc::new(OnceLock::new());
        let (on_error, on_loss) = (Arc::clone(&failure), Arc::clone(&failure));
        inner.on_uncaptured_error(Arc::new(move |error| remember(&on_error, error.to_string())));
        inner.set_device_lost_callback(move |_, _| remember(&on_loss, "it was lost".to_owned()));
        let cache_folder = adapter.settings.cache.as_ref();
        Ok(Self {
            caps: adapter.caps.clone(),
            budget: Budget {
                taken: Arc::default(),
                capacity: driver::heaps(&adapter.inner).map_or(u64::MAX, |heaps| Memory::of(&heaps, 0, u64::MAX).total),
                limit: adapter.settings.limits.memory.unwrap_or(u64::MAX),
            },
            pipelines: Pipelines::new(
                cache_folder.and_then(|folder| PipelineStore::open(&inner, &adapter.info, folder)),
            ),
            codebooks: adapter.codebooks.as_ref().map(|contents| {
                inner.create_buffer_init(&BufferInitDescriptor { label: None, contents, usage: BufferUsages::STORAGE })
            }),
            contents: RwLock::default(),
            outbox: Mutex::new(Outbox::new(&inner, &adapter.caps)),
            spare_readbacks: Mutex::default(),
            pinned: Mutex::default(),
            profile: adapter.features.contains(wgpu::Features::TIMESTAMP_QUERY).then(Profile::default),
            is_software: adapter.info.device_type == wgpu::DeviceType::Cpu,
            failure,
            inner,
            queue,
        })
    }

    /// Makes every later graph fail. For errors in calls that cannot return one.
    pub fn fail(&self, reason: String) {
        remember(&self.failure, reason);
    }

    pub fn check(&self) -> Result<()> {
        self.failure.get().map_or(Ok(()), |reason| Err(Error::Failed(reason.clone())))
    }

    pub fn allocate(&self, size: u64) -> Result<BufferId> {
        let pages = self.create_pages(size, BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST)?;
        let mut contents = self.contents.write();
        contents.allocations += 1;
        let id = BufferId(contents.allocations);
        contents.buffers.insert(id, pages);
        Ok(id)
    }

    pub fn free(&self, id: BufferId) -> Result<()> {
        let mut contents = self.contents.write();
        contents.epoch += 1;
        contents.layouts.forget(Storage::Buffer(id));
        let buffer = contents.buffers.remove(&id).ok_or(Error::ForeignTensor)?;
        let ticket = self.flush();
        buffer.destroy();
        drop(contents);
        self.wait(&ticket)
    }

    pub fn allocated(&self) -> u64 {
        self.budget.taken.load(Ordering::Relaxed)
    }

    /// Queues dispatches that serve a transfer.
    pub(super) fn queue_plan(&self, contents: &Contents, lower: impl FnOnce(&mut Plan) -> Planned) -> Result<()> {
        let mut plan = Plan::new(&self.caps);
        lower(&mut plan).map_err(|reason| Error::Unsupported { op: "a transfer", reason })?;
        let mut workspace = Workspace::default();
        workspace.grow_to(self, plan.scratch_bytes())?;
        let program = Program::new(self, plan.dispatches, contents, &workspace)?;
        if let Some(profile) = &self.profile {
            return profile.run(self, &program);
        }
        let commands = program.record(self, 0..program.len());
        self.outbox.lock().push(commands);
        Ok(())
    }

    pub(super) fn change_layouts(&self, contents: &mut Contents, changes: &[Change], need: Need) -> Result<()> {
        self.queue_plan(contents, |plan| changes.iter().try_for_each(|change| plan.change_layout(change)))?;
        contents.epoch += 1;
        changes.iter().for_each(|&change| contents.layouts.record(change, need));
        Ok(())
    }
}
