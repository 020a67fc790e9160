//! What a driver offers and wgpu does not pass on. Each answer is `None` where the driver has none.

#[cfg(windows)]
mod dx12;
#[cfg(target_vendor = "apple")]
mod metal;
#[cfg(not(any(target_vendor = "apple", target_family = "wasm")))]
mod vulkan;

use std::ptr::NonNull;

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

    fn shares_host_memory(&self, _: &wgpu::Adapter) -> Option<bool> {
        None
    }

    unsafe fn map(&self, _: &wgpu::Device, _: &wgpu::Buffer) -> Option<NonNull<u8>> {
        None
    }

    unsafe fn unmap(&self, _: &wgpu::Device, _: &wgpu::Buffer) {}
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

/// Whether [`map`] gives memory that the host can use as fast as its own.
pub fn shares_host_memory(adapter: &wgpu::Adapter) -> bool {
    DRIVERS.iter().any(|driver| driver.shares_host_memory(adapter) == Some(true))
}

/// Maps a buffer in such a way that the device can still use it.
///
/// # Safety
/// The buffer belongs to the device, has the usage `MAP_READ`, and is mapped in no other way.
pub unsafe fn map(device: &wgpu::Device, buffer: &wgpu::Buffer) -> Option<NonNull<u8>> {
    // SAFETY: the caller's promise.
    DRIVERS.iter().find_map(|driver| unsafe { driver.map(device, buffer) })
}

/// # Safety
/// [`map`] has mapped the buffer, and its address is not used again.
pub unsafe fn unmap(device: &wgpu::Device, buffer: &wgpu::Buffer) {
    // SAFETY: the caller's promise.
    DRIVERS.iter().for_each(|driver| unsafe { driver.unmap(device, buffer) });
}
