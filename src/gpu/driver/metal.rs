//! What Metal says of an adapter.

use objc2_metal::{MTLDevice, MTLGPUFamily};

use super::{Driver, Heap};

pub struct Metal;

impl Driver for Metal {
    /// Metal promises a width only for each pipeline, but on Apple's own GPUs it is always 32.
    fn subgroup_width(&self, adapter: &wgpu::Adapter) -> Option<u32> {
        // SAFETY: the device is only queried, and not kept beyond the guard.
        let raw = unsafe { adapter.as_hal::<wgpu::hal::api::Metal>() }?;
        raw.raw_device().supportsFamily(MTLGPUFamily::Apple7).then_some(32)
    }

    /// Beyond its working set a device still allocates, but the system then pages.
    fn heaps(&self, adapter: &wgpu::Adapter) -> Option<Vec<Heap>> {
        // SAFETY: the device is only queried, and not kept beyond the guard.
        let raw = unsafe { adapter.as_hal::<wgpu::hal::api::Metal>() }?;
        let size = raw.raw_device().recommendedMaxWorkingSetSize();
        (size > 0).then(|| vec![Heap { size, budget: Some((size, raw.raw_device().currentAllocatedSize() as u64)) }])
    }
}
