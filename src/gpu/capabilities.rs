//! What to ask of an adapter, and what kernels may then count on.

use wgpu::{CooperativeScalarType, DeviceType, Features};

use super::driver;
use crate::caps::Caps;
use crate::plan::ALIGNMENT;
use crate::settings::{Settings, Tier};

pub struct Capabilities {
    pub features: Features,
    pub limits: wgpu::Limits,
    pub caps: Caps,
}

const MATRIX_FEATURES: Features =
    Features::EXPERIMENTAL_COOPERATIVE_MATRIX.union(Features::SHADER_F16).union(Features::SUBGROUP);

fn matrix_side(adapter: &wgpu::Adapter, info: &wgpu::AdapterInfo, features: Features) -> Option<u64> {
    let one_width = info.subgroup_min_size == info.subgroup_max_size;
    if !one_width || !features.contains(MATRIX_FEATURES) {
        return None;
    }
    let shapes = adapter.cooperative_matrix_properties();
    let offered = |side: u32| {
        shapes.iter().any(|shape| {
            [shape.m_size, shape.n_size, shape.k_size] == [side; 3]
                && (shape.ab_type, shape.cr_type) == (CooperativeScalarType::F16, CooperativeScalarType::F32)
        })
    };
    // The kernels share each row among one to four lanes of a subgroup.
    let fits = |side: u32| (side..=4 * side).contains(&info.subgroup_min_size);
    [16, 8].into_iter().find(|&side| offered(side) && fits(side)).map(u64::from)
}

impl Capabilities {
    pub fn of(adapter: &wgpu::Adapter, settings: &Settings) -> Self {
        let mut info = adapter.get_info();
        if let Some(width) = driver::subgroup_width(adapter) {
            (info.subgroup_min_size, info.subgroup_max_size) = (width, width);
        }
        let (mut wanted, mut limits) = match settings.tier {
            Tier::Best => (MATRIX_FEATURES | Features::IMMEDIATES, adapter.limits()),
            Tier::Baseline => (Features::empty(), wgpu::Limits::default().or_worse_values_from(&adapter.limits())),
        };
        wanted.set(Features::TIMESTAMP_QUERY, settings.profile);
        // No kernel depends on it, so every tier has it.
        wanted.set(Features::PIPELINE_CACHE, settings.cache.is_some());
        let matrix = matrix_side(adapter, &info, adapter.features() & wanted);
        // A driver may have the extension without the feature, and then refuses to open.
        wanted.set(Features::EXPERIMENTAL_COOPERATIVE_MATRIX, matrix.is_some());
        let features = adapter.features() & wanted;
        // Asked of wgpu too, which then refuses whatever exceeds them.
        limits.max_buffer_size = limits.max_buffer_size.min(settings.limits.buffer.unwrap_or(u64::MAX));
        limits.max_storage_buffer_binding_size = (limits.max_storage_buffer_binding_size.min(limits.max_buffer_size))
            .min(settings.limits.binding.unwrap_or(u64::MAX));
        let caps = Caps {
            f16: features.contains(Features::SHADER_F16),
            subgroup: if features.contains(Features::SUBGROUP) { info.subgroup_min_size.into() } else { 1 },
            matrix,
            scalar_tiles: info.backend != wgpu::Backend::Vulkan,
            immediate_bytes: if features.contains(Features::IMMEDIATES) { limits.max_immediate_size.into() } else { 0 },
            max_threads: u64::from(
                limits.max_compute_invocations_per_workgroup.min(limits.max_compute_workgroup_size_x),
            )
            .isolate_highest_one(),
            shared_bytes: limits.max_compute_workgroup_storage_size.into(),
            storage_bindings: limits.max_storage_buffers_per_shader_stage as usize,
            // Kernels address bytes with 32 bits.
            max_binding: limits.max_storage_buffer_binding_size.min(1 << 31) / ALIGNMENT * ALIGNMENT,
            max_buffer: limits.max_buffer_size / ALIGNMENT * ALIGNMENT,
            cores: driver::cores(adapter).unwrap_or(match info.device_type {
                DeviceType::Cpu => 4,
                DeviceType::IntegratedGpu => 24,
                _ => 64,
            }),
        };
        Self { features, limits, caps }
    }
}
