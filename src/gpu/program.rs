//! A plan with its pipelines and bind groups, ready to be recorded again and again.

use std::num::NonZeroU64;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use wgpu::BufferUsages;

use super::Device;
use super::device::Contents;
use super::pages::Pages;
use super::pipelines::Pipeline;
use crate::caps::Caps;
use crate::error::{Error, Result};
use crate::graph::{Scratch, Storage};
use crate::plan::seams::clear_of_seams;
use crate::plan::{ALIGNMENT, Binding, Dispatch, Part, tuning};

/// The most workgroups along one axis that every device allows.
const MAX_GROUPS: u32 = 65535;

pub struct Step {
    pub pipeline: Arc<Pipeline>,
    pub bytes: u64,
    work: u64,
    ranges: Vec<(wgpu::Buffer, Range<u64>)>,
    /// Made when first recorded, by which time the GPU has earlier steps to work on.
    bind_group: OnceLock<wgpu::BindGroup>,
    immediates: Option<Vec<u32>>,
    groups: u32,
}

pub struct Program {
    pub steps: Vec<Arc<Step>>,
}

/// A buffer for each kind of scratch memory. Programs that run one after another can share it.
#[derive(Default)]
pub struct Workspace([Option<Pages>; Scratch::COUNT]);

/// Puts the parameters that cannot be immediates into one buffer, and returns each dispatch's range of it.
fn upload_uniforms(device: &Device, dispatches: &[Dispatch]) -> Result<Vec<(wgpu::Buffer, Range<u64>)>> {
    let (mut bytes, mut ranges) = (Vec::new(), Vec::new());
    for dispatch in dispatches.iter().filter(|dispatch| !dispatch.key.immediates) {
        let start = clear_of_seams(bytes.len() as u64, 4 * dispatch.params.len() as u64, &device.caps);
        bytes.resize(start as usize, 0);
        bytes.extend_from_slice(bytemuck::cast_slice(&dispatch.params));
        ranges.push(start..bytes.len() as u64);
        bytes.resize(bytes.len().next_multiple_of(ALIGNMENT as usize), 0);
    }
    if ranges.is_empty() {
        return Ok(Vec::new());
    }
    let pages = device.create_pages(bytes.len() as u64, BufferUsages::UNIFORM | BufferUsages::COPY_DST)?;
    device.upload(&pages, 0, &bytes)?;
    Ok(ranges.into_iter().map(|range| pages.binding(range)).collect())
}

impl Workspace {
    /// Whether it has at least these sizes; see `Plan::scratch_bytes`.
    pub fn holds(&self, sizes: [u64; Scratch::COUNT]) -> bool {
        self.0.iter().zip(sizes).all(|(pages, size)| size <= pages.as_ref().map_or(0, |pages| pages.size))
    }

    pub fn grow_to(&mut self, device: &Device, sizes: [u64; Scratch::COUNT]) -> Result<()> {
        for (pages, size) in self.0.iter_mut().zip(sizes) {
            pages.take_if(|pages| pages.size < size);
            if pages.is_none() && size > 0 {
                *pages = Some(device.create_pages(size, BufferUsages::STORAGE)?);
            }
        }
        Ok(())
    }
}

impl Program {
    pub fn new(device: &Device, dispatches: Vec<Dispatch>, contents: &Contents, workspace: &Workspace) -> Result<Self> {
        let bind = |Binding { storage, range }| match storage {
            Storage::Codebooks => Ok((device.codebooks.clone().ok_or(Error::NoCodebooks)?, range)),
            Storage::Scratch(slot) => {
                Ok(workspace.0[slot as usize].as_ref().ok_or(Error::ForeignTensor)?.binding(range))
            }
            _ => Ok(contents.buffer(storage)?.binding(range)),
        };
        let mut uniforms = upload_uniforms(device, &dispatches)?.into_iter();
        let steps = dispatches.into_iter().map(|dispatch| {
            let pipeline = device.pipeline(&dispatch)?;
            let mut ranges = dispatch.bindings.into_iter().map(bind).collect::<Result<Vec<_>>>()?;
            if !dispatch.key.immediates {
                ranges.extend(uniforms.next());
            }
            let immediates = dispatch.key.immediates.then_some(dispatch.params);
            Ok(Arc::new(Step {
                pipeline,
                bytes: dispatch.bytes,
                work: dispatch.work.max(dispatch.bytes * tuning::BYTE_WORK),
                ranges,
                bind_group: OnceLock::new(),
                immediates,
                groups: dispatch.groups,
            }))
        });
        Ok(Self { steps: steps.collect::<Result<_>>()? })
    }

    /// Puts the steps of the parts that are kept from `earlier` between its own.
    pub fn with_kept(self, parts: &[Part], earlier: &Self) -> Self {
        let (mut own, mut steps) = (self.steps.into_iter(), Vec::with_capacity(earlier.len()));
        for part in parts {
            match part.kept.clone() {
                Some(kept) => steps.extend_from_slice(&earlier.steps[kept]),
                None => steps.extend(own.by_ref().take(part.dispatches.len())),
            }
        }
        Self { steps }
    }

    pub fn slice(&self, steps: Range<usize>) -> Self {
        Self { steps: self.steps[steps].to_vec() }
    }

    pub fn len(&self) -> usize {
        self.steps.len()
    }

    /// Cuts the steps into submissions of the given sizes, of which the last repeats. The final step of a longer
    /// program goes alone: wgpu then tidies up after the others while it runs, and not while the host waits.
    pub fn chunks(&self, sizes: &[usize], caps: &Caps) -> Vec<Range<usize>> {
        let mut chunks: Vec<Range<usize>> = Vec::new();
        let mut work = 0;
        for (index, step) in self.steps.iter().enumerate() {
            let size = sizes[chunks.len().clamp(1, sizes.len()) - 1];
            let goes_alone = index + 1 == self.len() && chunks.len() > 1;
            work += step.work;
            match chunks.last_mut().filter(|chunk| chunk.len() < size && work <= tuning::most_work(caps) && !goes_alone)
            {
                Some(chunk) => chunk.end += 1,
                None => {
                    chunks.push(index..index + 1);
                    work = step.work;
                }
            }
        }
        chunks
    }

    pub fn record(&self, device: &Device, steps: Range<usize>) -> wgpu::CommandBuffer {
        let mut encoder = device.inner.create_command_encoder(&Default::default());
        let mut pass = encoder.begin_compute_pass(&Default::default());
        self.steps[steps].iter().for_each(|step| step.record(device, &mut pass));
        drop(pass);
        encoder.finish()
    }
}

impl Step {
    pub fn record(&self, device: &Device, pass: &mut wgpu::ComputePass) {
        let bind_group = self.bind_group.get_or_init(|| {
            let entries = self.ranges.iter().zip(0..).map(|((buffer, range), binding)| {
                let size = NonZeroU64::new(range.end - range.start);
                let resource = wgpu::BindingResource::Buffer(wgpu::BufferBinding { buffer, offset: range.start, size });
                wgpu::BindGroupEntry { binding, resource }
            });
            let entries: Vec<_> = entries.collect();
            device.inner.create_bind_group(&wgpu::BindGroupDescriptor {
                label: None,
                layout: &self.pipeline.bindings,
                entries: &entries,
            })
        });
        pass.set_pipeline(&self.pipeline.inner);
        pass.set_bind_group(0, bind_group, &[]);
        if let Some(words) = &self.immediates {
            pass.set_immediates(0, bytemuck::cast_slice(words));
        }
        let height = self.groups.div_ceil(MAX_GROUPS);
        pass.dispatch_workgroups(self.groups.div_ceil(height), height, 1);
    }
}
