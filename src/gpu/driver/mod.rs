//! Facts about an adapter that wgpu does not pass on. Each is `None` where the driver does not say.

#[cfg(windows)]
mod dx12;
#[cfg(target_vendor = "apple")]
mod metal;
#[cfg(not(any(target_vendor = "apple", target_family = "wasm")))]
mod vulkan;

use super::memory::Heap;

pub type Opened = Result<(wgpu::Device, wgpu::Queue), String>;

/// What one graphics API can be asked. It answers `None` for another API's adapter.
trait Driver {
    fn cores(&self, _: &wgpu::Adapter) -> Option<u64> {
        None
    }

    fn subgroup_width(&self, _: &wgpu::Adapter) -> Option<u32> {
        None
    }

    fn heaps(&self, _: &wgpu::Adapter) -> Option<Vec<Heap>>;

    fn open_for_compute(&self, _: &wgpu::Adapter, _: &wgpu::DeviceDescriptor) -> Option<Opened> {
        None
    }
}

const DRIVERS: &[&dyn Driver] = &[
    #[cfg(not(any(target_vendor = "apple", target_family = "wasm")))]
    &vulkan::Vulkan,
    #[cfg(target_vendor = "apple")]
    &metal::Metal,
    #[cfg(windows)]
    &dx12::Dx12,
];

/// The number of multiprocessors.
pub fn cores(adapter: &wgpu::Adapter) -> Option<u64> {
    DRIVERS.iter().find_map(|driver| driver.cores(adapter))
}

/// The width of every subgroup, where wgpu gives only a range.
pub fn subgroup_width(adapter: &wgpu::Adapter) -> Option<u32> {
    DRIVERS.iter().find_map(|driver| driver.subgroup_width(adapter))
}

/// The heaps that buffers are taken from.
pub fn heaps(adapter: &wgpu::Adapter) -> Option<Vec<Heap>> {
    DRIVERS.iter().find_map(|driver| driver.heaps(adapter))
}

/// Opens the adapter on a queue that only computes, where barriers cost less and matrix products ran a quarter
/// faster.
pub fn open_for_compute(adapter: &wgpu::Adapter, descriptor: &wgpu::DeviceDescriptor) -> Option<Opened> {
    DRIVERS.iter().find_map(|driver| driver.open_for_compute(adapter, descriptor))
}
