//! Compiles kernels, each once.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use foldhash::{HashMap, HashSet};
use parking_lot::Mutex;

use super::Device;
use super::pipeline_store::PipelineStore;
use super::platform::{Instant, block_on, dialect, on_threads};
use crate::error::{Error, Result};
use crate::kernels::{self, Key};
use crate::plan::Dispatch;

/// A compilation that takes longer is logged, so that a stall can be told from a hang.
const NOTICEABLE: Duration = Duration::from_secs(2);

pub struct Pipeline {
    pub inner: wgpu::ComputePipeline,
    pub bindings: wgpu::BindGroupLayout,
    pub label: String,
}

type Slot = Arc<OnceLock<Result<Arc<Pipeline>>>>;

pub struct Pipelines {
    known: Mutex<HashMap<Key, Slot>>,
    pub store: Option<PipelineStore>,
}

impl Pipelines {
    pub fn new(store: Option<PipelineStore>) -> Self {
        Self { known: Mutex::default(), store }
    }

    fn slot(&self, key: &Key) -> Slot {
        let mut known = self.known.lock();
        known.get(key).cloned().unwrap_or_else(|| Arc::clone(known.entry(key.clone()).or_default()))
    }

    /// One dispatch for each kernel that is not compiled yet.
    pub fn missing<'a>(&self, dispatches: &'a [Dispatch]) -> Vec<&'a Dispatch> {
        let (known, mut seen) = (self.known.lock(), HashSet::default());
        let is_ready = |key: &Key| known.get(key).is_some_and(|slot| slot.get().is_some());
        dispatches.iter().filter(|dispatch| !is_ready(&dispatch.key) && seen.insert(&dispatch.key)).collect()
    }
}

impl Device {
    pub(super) fn pipeline(&self, dispatch: &Dispatch) -> Result<Arc<Pipeline>> {
        self.pipelines.slot(&dispatch.key).get_or_init(|| self.compile(dispatch)).clone()
    }

    /// Compiles `needed` in parallel. Until that is done, threads with nothing left to do take from `foreseen`.
    pub(super) fn compile_all(&self, needed: &[&Dispatch], foreseen: &mut VecDeque<Dispatch>) {
        let (start, [begun, done]) = (Instant::now(), [0, 0].map(AtomicUsize::new));
        let (threads, foreseen) = (needed.len() + foreseen.len(), Mutex::new(foreseen));
        let next_foreseen =
            || (done.load(Ordering::Relaxed) < needed.len()).then(|| foreseen.lock().pop_front()).flatten();
        // A failure stays in its slot, for whoever needs the kernel.
        on_threads(threads, || {
            while let Some(dispatch) = needed.get(begun.fetch_add(1, Ordering::Relaxed)) {
                _ = self.pipeline(dispatch);
                done.fetch_add(1, Ordering::Relaxed);
            }
            std::iter::from_fn(next_foreseen).for_each(|dispatch| _ = self.pipeline(&dispatch));
        });
        self.pipelines.store.iter().for_each(|store| store.compiled_for(start.elapsed()));
    }

    fn compile(&self, dispatch: &Dispatch) -> Result<Arc<Pipeline>> {
        let (key, start) = (&dispatch.key, Instant::now());
        let source = kernels::render_in(dialect(), key, &self.caps)?;
        let scopes = [wgpu::ErrorFilter::Internal, wgpu::ErrorFilter::Validation]
            .map(|filter| self.inner.push_error_scope(filter));
        let descriptor = wgpu::ShaderModuleDescriptor { label: None, source: wgpu::ShaderSource::Wgsl(source.into()) };
        // SAFETY: the kernels are ours. Their loops are bounded, they index only within the tensors that the plan
        // has bound, and they check row and expert numbers that come from data, or clamp them.
        let module =
            unsafe { self.inner.create_shader_module_trusted(descriptor, wgpu::ShaderRuntimeChecks::unchecked()) };

        let storage =
            key.bindings.iter().map(|binding| wgpu::BufferBindingType::Storage { read_only: !binding.writable });
        let kinds = storage.chain((!key.immediates).then_some(wgpu::BufferBindingType::Uniform));
        let entries = kinds.zip(0..).map(|(ty, binding)| wgpu::BindGroupLayoutEntry {
            binding,
            visibility: wgpu::ShaderStages::COMPUTE,
            ty: wgpu::BindingType::Buffer { ty, has_dynamic_offset: false, min_binding_size: None },
            count: None,
        });
        let entries: Vec<_> = entries.collect();
        let bindings =
            self.inner.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: None, entries: &entries });
        let layout = self.inner.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            label: None,
            bind_group_layouts: &[Some(&bindings)],
            immediate_size: if key.immediates { 4 * dispatch.params.len() as u32 } else { 0 },
        });
        let inner = self.inner.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: None,
            layout: Some(&layout),
            module: &module,
            entry_point: Some("main"),
            compilation_options: wgpu::PipelineCompilationOptions {
                zero_initialize_workgroup_memory: false,
                ..Default::default()
            },
            cache: self.pipelines.store.as_ref().map(|store| &store.cache),
        });

        let errors: Vec<_> = scopes.into_iter().rev().filter_map(|scope| block_on(scope.pop())).collect();
        if let Some(error) = errors.first() {
            let messages = block_on(module.get_compilation_info()).messages;
            let reason = messages.into_iter().next().map_or_else(|| error.to_string(), |first| first.message);
            return Err(Error::Compile { kernel: key.kernel, reason });
        }
        // wgpu takes a driver's refusal for the loss of the device.
        self.check().map_err(|error| Error::Compile { kernel: key.kernel, reason: error.to_string() })?;
        let label = key.label();
        if start.elapsed() > NOTICEABLE {
            log::info!("compiling {label} took {:.1} s", start.elapsed().as_secs_f32());
        }
        Ok(Arc::new(Pipeline { inner, bindings, label }))
    }
}
