//! Finds the adapters worth using, and what each can do.

use std::sync::{Arc, OnceLock};

use wgpu::{Backends, CooperativeScalarType, DeviceType, Features, InstanceFlags};

use super::Device;
use crate::caps::Caps;
use crate::error::{Error, Result};
use crate::plan::ALIGNMENT;
use crate::settings::{Settings, Tier};

#[derive(Clone, Copy, Debug, Default)]
pub struct Memory {
    pub free: u64,
    pub total: u64,
}

/// A GPU. Listing it costs no device memory; it is opened when first used.
pub struct Adapter {
    pub info: wgpu::AdapterInfo,
    pub caps: Caps,
    pub settings: Settings,
    /// See [`crate::graph::codebook`]. Without them, a graph with a format that needs one fails.
    pub codebooks: Option<Vec<u8>>,
    pub(super) inner: wgpu::Adapter,
    pub(super) features: Features,
    pub(super) limits: wgpu::Limits,
    device: OnceLock<Result<Arc<Device>>>,
}

/// The usable adapters, discrete ones first.
pub fn adapters(settings: Settings) -> Result<Vec<Adapter>> {
    let mut descriptor = wgpu::InstanceDescriptor::new_without_display_handle();
    descriptor.flags = InstanceFlags::DISCARD_HAL_LABELS;
    let instance = wgpu::Instance::new(descriptor);
    // A card appears once for each API, so only one API is used.
    let mut by_api = [Backends::METAL, Backends::VULKAN, Backends::DX12]
        .into_iter()
        .map(|api| pollster::block_on(instance.enumerate_adapters(api)));
    let mut has_software = false;
    let mut found = by_api
        .find_map(|mut found| {
            has_software |= !found.is_empty();
            found.retain(|adapter| settings.allow_software || adapter.get_info().device_type != DeviceType::Cpu);
            (!found.is_empty()).then_some(found)
        })
        .ok_or(Error::NoAdapter(match has_software {
            true => "there are only software adapters, which GGML_WGPU_ALLOW_SOFTWARE=1 would list",
            false => "there is no Vulkan, Metal or DX12 adapter",
        }))?;
    found.sort_by_key(|adapter| match adapter.get_info().device_type {
        DeviceType::DiscreteGpu => 0,
        DeviceType::VirtualGpu | DeviceType::Other => 1,
        DeviceType::IntegratedGpu => 2,
        DeviceType::Cpu => 3,
    });
    Ok(found.into_iter().map(|adapter| Adapter::new(adapter, settings)).collect())
}

const MATRIX_FEATURES: Features = Features::EXPERIMENTAL_COOPERATIVE_MATRIX
    .union(Features::SHADER_F16)
    .union(Features::SUBGROUP)
    .union(Features::SUBGROUP_BARRIER);

/// The kernels load matrices out of arrays of vectors, which only Vulkan allows.
fn matrix_side(adapter: &wgpu::Adapter, info: &wgpu::AdapterInfo, features: Features) -> Option<u64> {
    let one_width = info.subgroup_min_size == info.subgroup_max_size;
    if info.backend != wgpu::Backend::Vulkan || !one_width || !features.contains(MATRIX_FEATURES) {
        return None;
    }
    let shapes = adapter.cooperative_matrix_properties();
    let offered = |side: u32| {
        shapes.iter().any(|shape| {
            [shape.m_size, shape.n_size, shape.k_size] == [side; 3]
                && (shape.ab_type, shape.cr_type) == (CooperativeScalarType::F16, CooperativeScalarType::F32)
        })
    };
    // The kernels give each lane of a subgroup a share of one row, and at least one pair of results.
    let fits = |side: u32| (side..=side * side / 4).contains(&info.subgroup_min_size);
    [16, 8].into_iter().find(|&side| offered(side) && fits(side)).map(u64::from)
}

impl Adapter {
    fn new(inner: wgpu::Adapter, settings: Settings) -> Self {
        let info = inner.get_info();
        let (mut wanted, limits) = match settings.tier {
            Tier::Best => (MATRIX_FEATURES | Features::IMMEDIATES, inner.limits()),
            Tier::Baseline => (Features::empty(), wgpu::Limits::default().or_worse_values_from(&inner.limits())),
        };
        wanted.set(Features::TIMESTAMP_QUERY, settings.profile);
        let features = inner.features() & wanted;
        #[cfg(not(target_vendor = "apple"))]
        let cores = super::vulkan::cores(&inner);
        #[cfg(target_vendor = "apple")]
        let cores = None;
        let caps = Caps {
            f16: features.contains(Features::SHADER_F16),
            subgroup: if features.contains(Features::SUBGROUP) { info.subgroup_min_size.into() } else { 1 },
            matrix: matrix_side(&inner, &info, features),
            immediate_bytes: if features.contains(Features::IMMEDIATES) { limits.max_immediate_size.into() } else { 0 },
            max_threads: 1
                << limits.max_compute_invocations_per_workgroup.min(limits.max_compute_workgroup_size_x).ilog2(),
            shared_bytes: limits.max_compute_workgroup_storage_size.into(),
            storage_bindings: limits.max_storage_buffers_per_shader_stage as usize,
            // Kernels address bytes with 32 bits.
            max_binding: limits.max_storage_buffer_binding_size.min(1 << 31),
            max_buffer: limits.max_buffer_size / ALIGNMENT * ALIGNMENT,
            cores: cores.unwrap_or(match info.device_type {
                DeviceType::Cpu => 4,
                DeviceType::IntegratedGpu => 24,
                _ => 64,
            }),
        };
        Self { info, caps, settings, codebooks: None, inner, features, limits, device: OnceLock::new() }
    }

    pub fn is_integrated(&self) -> bool {
        self.info.device_type == DeviceType::IntegratedGpu
    }

    pub fn device(&self) -> Result<&Arc<Device>> {
        self.device.get_or_init(|| Device::open(self).map(Arc::new)).as_ref().map_err(Clone::clone)
    }

    /// Where the driver does not say, the largest buffer stands in for the total.
    pub fn memory(&self) -> Memory {
        #[cfg(not(target_vendor = "apple"))]
        let reported = super::vulkan::memory(&self.inner);
        #[cfg(target_vendor = "apple")]
        let reported = None;
        let (total, free) = reported.unwrap_or((self.caps.max_buffer, None));
        let ours = self.device.get().and_then(|device| device.as_ref().ok()).map_or(0, |device| device.allocated());
        Memory { total, free: free.unwrap_or(total.saturating_sub(ours)).min(total) }
    }
}
