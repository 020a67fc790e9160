//! What Vulkan offers.

use std::ffi::CStr;
use std::ptr::NonNull;

use ash::vk;
use wgpu::hal::Device as _;
use wgpu::hal::api::Vulkan as Api;

use super::{Driver, Heap, Opened};

/// Calls `query` if the adapter is a Vulkan one. Its last argument tells whether `extension` is there.
fn ask<T>(
    adapter: &wgpu::Adapter,
    extension: &CStr,
    query: impl FnOnce(&ash::Instance, vk::PhysicalDevice, bool) -> T,
) -> Option<T> {
    // SAFETY: the handles are only queried, and not kept beyond the guard.
    let raw = unsafe { adapter.as_hal::<Api>() }?;
    let instance = raw.shared_instance();
    let supported = raw.physical_device_capabilities().supports_extension(extension);
    // The extensible queries came with Vulkan 1.1.
    (instance.instance_api_version() >= vk::API_VERSION_1_1)
        .then(|| query(instance.raw_instance(), raw.raw_physical_device(), supported))
}

/// Fills in the properties that `extension` adds.
fn properties<T: vk::ExtendsPhysicalDeviceProperties2 + Default>(
    adapter: &wgpu::Adapter,
    extension: &CStr,
) -> Option<T> {
    ask(adapter, extension, |instance, device, supported| {
        supported.then(|| {
            let mut added = T::default();
            let mut all = vk::PhysicalDeviceProperties2::default().push_next(&mut added);
            // SAFETY: the device belongs to the instance, and has the extension that defines the chained structure.
            unsafe { instance.get_physical_device_properties2(device, &mut all) };
            added
        })
    })?
}

pub struct Vulkan;

impl Driver for Vulkan {
    fn cores(&self, adapter: &wgpu::Adapter) -> Option<u64> {
        let nvidia =
            properties::<vk::PhysicalDeviceShaderSMBuiltinsPropertiesNV>(adapter, ash::nv::shader_sm_builtins::NAME);
        let amd =
            properties::<vk::PhysicalDeviceShaderCoreProperties2AMD>(adapter, ash::amd::shader_core_properties2::NAME);
        let count = nvidia.map(|found| found.shader_sm_count).or(amd.map(|found| found.active_compute_unit_count));
        count.filter(|&count| count > 1).map(u64::from)
    }

    fn heaps(&self, adapter: &wgpu::Adapter) -> Option<Vec<Heap>> {
        ask(adapter, ash::ext::memory_budget::NAME, |instance, device, has_budget| {
            let mut budget = vk::PhysicalDeviceMemoryBudgetPropertiesEXT::default();
            let mut all = vk::PhysicalDeviceMemoryProperties2::default();
            if has_budget {
                all = all.push_next(&mut budget);
            }
            // SAFETY: the device belongs to the instance, and the budget is chained only if its extension is there.
            unsafe { instance.get_physical_device_memory_properties2(device, &mut all) };
            let heaps = all.memory_properties;
            let heaps = heaps.memory_heaps_as_slice().iter().enumerate();
            let own = heaps.filter(|(_, heap)| heap.flags.contains(vk::MemoryHeapFlags::DEVICE_LOCAL));
            let budget = |index: usize| has_budget.then(|| (budget.heap_budget[index], budget.heap_usage[index]));
            own.map(|(index, heap)| Heap { size: heap.size, budget: budget(index) }).collect()
        })
    }

    fn open_for_compute(&self, adapter: &wgpu::Adapter, descriptor: &wgpu::DeviceDescriptor) -> Option<Opened> {
        // SAFETY: the adapter is only queried, and asked to open a device that is handed back to wgpu.
        let raw = unsafe { adapter.as_hal::<Api>() }?;
        let instance = raw.shared_instance().raw_instance();
        // SAFETY: the device belongs to the instance.
        let families = unsafe { instance.get_physical_device_queue_family_properties(raw.raw_physical_device()) };
        let kinds = vk::QueueFlags::COMPUTE | vk::QueueFlags::GRAPHICS;
        let family = families.iter().position(|family| family.queue_flags & kinds == vk::QueueFlags::COMPUTE)?;
        let choose_queue = Box::new(|arguments: wgpu::hal::vulkan::CreateDeviceCallbackArgs| {
            arguments.queue_create_infos[0].queue_family_index = family as u32;
        });
        let wgpu::DeviceDescriptor { required_features, required_limits, memory_hints, .. } = descriptor;
        // SAFETY: the queue can compute and copy, which is all that is asked of it, and the device that wgpu gets
        // comes from this adapter and this descriptor.
        Some(unsafe {
            raw.open_with_callback(*required_features, required_limits, memory_hints, Some(choose_queue))
                .map_err(|error| error.to_string())
                .and_then(|device| {
                    adapter.create_device_from_hal(device, descriptor).map_err(|error| error.to_string())
                })
        })
    }

    fn shares_host_memory(&self, adapter: &wgpu::Adapter) -> Option<bool> {
        use vk::MemoryPropertyFlags as Flags;
        ask(adapter, c"", |instance, device, _| {
            // SAFETY: the device belongs to the instance.
            let memory = unsafe { instance.get_physical_device_memory_properties(device) };
            // wgpu prefers such a type for the buffers that the host reads.
            let wanted = Flags::HOST_VISIBLE | Flags::HOST_COHERENT | Flags::HOST_CACHED;
            memory.memory_types_as_slice().iter().any(|kind| kind.property_flags.contains(wanted))
        })
    }

    unsafe fn map(&self, device: &wgpu::Device, buffer: &wgpu::Buffer) -> Option<NonNull<u8>> {
        // SAFETY: neither handle is kept, the range is the buffer's, and the caller vouches for its usage.
        let mapping =
            unsafe { device.as_hal::<Api>()?.map_buffer(&*buffer.as_hal::<Api>()?, 0..buffer.size()) }.ok()?;
        if !mapping.is_coherent {
            // SAFETY: it has just been mapped, and the address is dropped.
            unsafe { self.unmap(device, buffer) };
        }
        mapping.is_coherent.then_some(mapping.ptr)
    }

    unsafe fn unmap(&self, device: &wgpu::Device, buffer: &wgpu::Buffer) {
        // SAFETY: neither handle is kept, and the caller vouches that the buffer is mapped.
        unsafe {
            if let (Some(device), Some(buffer)) = (device.as_hal::<Api>(), buffer.as_hal::<Api>()) {
                device.unmap_buffer(&buffer);
            }
        }
    }
}
