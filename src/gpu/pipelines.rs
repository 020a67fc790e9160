//! Compiles kernels, each once.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use foldhash::HashMap;
use parking_lot::Mutex;

use super::Device;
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

#[derive(Default)]
pub struct Pipelines(Mutex<HashMap<Key, Slot>>);

impl Device {
    pub(super) fn has_pipelines_for(&self, dispatches: &[Dispatch]) -> bool {
        let known = self.pipelines.0.lock();
        dispatches.iter().all(|dispatch| known.get(&dispatch.key).is_some_and(|slot| slot.get().is_some()))
    }

    /// The pipeline of each dispatch. New ones are compiled in parallel.
    pub(super) fn pipelines_for(&self, dispatches: &[Dispatch]) -> Result<Vec<Arc<Pipeline>>> {
        let mut new = Vec::new();
        let mut known = self.pipelines.0.lock();
        let slots = dispatches.iter().map(|dispatch| match known.get(&dispatch.key) {
            Some(slot) => (Arc::clone(slot), dispatch),
            None => {
                let slot = Arc::clone(known.entry(dispatch.key.clone()).or_default());
                new.push((Arc::clone(&slot), dispatch));
                (slot, dispatch)
            }
        });
        let slots: Vec<_> = slots.collect();
        drop(known);

        let resolve = |(slot, dispatch): &(Slot, &Dispatch)| slot.get_or_init(|| self.compile(dispatch)).clone();
        if new.len() > 1 {
            let next = AtomicUsize::new(0);
            let workers = std::thread::available_parallelism().map_or(1, usize::from).min(new.len());
            std::thread::scope(|scope| {
                for _ in 0..workers {
                    scope.spawn(|| while new.get(next.fetch_add(1, Ordering::Relaxed)).map(resolve).is_some() {});
                }
            });
        }
        slots.iter().map(resolve).collect()
    }

    fn compile(&self, dispatch: &Dispatch) -> Result<Arc<Pipeline>> {
        let (key, start) = (&dispatch.key, Instant::now());
        let source = kernels::render(key, &self.caps)?;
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
            cache: None,
        });

        let errors: Vec<_> = scopes.into_iter().rev().filter_map(|scope| pollster::block_on(scope.pop())).collect();
        if let Some(error) = errors.first() {
            let messages = pollster::block_on(module.get_compilation_info()).messages;
            let reason = messages.into_iter().next().map_or_else(|| error.to_string(), |first| first.message);
            return Err(Error::Compile { kernel: key.kernel, reason });
        }
        let label = key.label();
        if start.elapsed() > NOTICEABLE {
            log::info!("compiling {label} took {:.1} s", start.elapsed().as_secs_f32());
        }
        Ok(Arc::new(Pipeline { inner, bindings, label }))
    }
}
