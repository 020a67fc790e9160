//! Facts about an adapter that wgpu does not pass on.

use std::ffi::CStr;

use ash::vk;

/// Calls `query` if the adapter is a Vulkan one. Its last argument tells whether `extension` is there.
fn ask<T>(
    adapter: &wgpu::Adapter,
    extension: &CStr,
    query: impl FnOnce(&ash::Instance, vk::PhysicalDevice, bool) -> T,
) -> Option<T> {
    // SAFETY: the handles are only queried, and not kept beyond the guard.
    let raw = unsafe { adapter.as_hal::<wgpu::hal::api::Vulkan>() }?;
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

pub fn cores(adapter: &wgpu::Adapter) -> Option<u64> {
    let nvidia =
        properties::<vk::PhysicalDeviceShaderSMBuiltinsPropertiesNV>(adapter, ash::nv::shader_sm_builtins::NAME);
    let amd =
        properties::<vk::PhysicalDeviceShaderCoreProperties2AMD>(adapter, ash::amd::shader_core_properties2::NAME);
    let count = nvidia.map(|found| found.shader_sm_count).or(amd.map(|found| found.active_compute_unit_count));
    count.filter(|&count| count > 1).map(u64::from)
}

/// The size of the device's own heaps, and what this process may still take of them, if the driver says.
pub fn memory(adapter: &wgpu::Adapter) -> Option<(u64, Option<u64>)> {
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
        let (mut total, mut free) = (0, 0);
        for (index, heap) in heaps.filter(|(_, heap)| heap.flags.contains(vk::MemoryHeapFlags::DEVICE_LOCAL)) {
            total += heap.size;
            free += budget.heap_budget[index].min(heap.size).saturating_sub(budget.heap_usage[index]);
        }
        (total, has_budget.then_some(free))
    })
}

/// Opens a Vulkan adapter without the driver's bounds check on every access, and on a queue that only computes.
/// `None` for an adapter of another API.
pub fn open(
    adapter: &wgpu::Adapter,
    descriptor: &wgpu::DeviceDescriptor,
) -> Option<Result<(wgpu::Device, wgpu::Queue), String>> {
    // SAFETY: the adapter is only asked to open a device, which is handed back to wgpu.
    let raw = unsafe { adapter.as_hal::<wgpu::hal::api::Vulkan>() }?;
    let (instance, physical) = (raw.shared_instance().raw_instance(), raw.raw_physical_device());
    // SAFETY: the device belongs to the instance.
    let families = unsafe { instance.get_physical_device_queue_family_properties(physical) };
    let only_computes =
        |flags: vk::QueueFlags| flags.contains(vk::QueueFlags::COMPUTE) && !flags.contains(vk::QueueFlags::GRAPHICS);
    let family = families.iter().position(|family| only_computes(family.queue_flags)).unwrap_or(0) as u32
        * crate::plan::tuning::knob("QUEUE", 1) as u32;
    let queues = [vk::DeviceQueueCreateInfo::default().queue_family_index(family).queue_priorities(&[1.0])];

    let robust = crate::plan::tuning::knob("ROBUST", 0) == 1;
    let mut extensions = raw.required_device_extensions(descriptor.required_features);
    extensions.retain(|&name| robust || name != ash::ext::robustness2::NAME);
    let names: Vec<_> = extensions.iter().map(|name| name.as_ptr()).collect();
    let mut features = raw.physical_device_features(&extensions, descriptor.required_features);
    let core = features.get_core().robust_buffer_access(robust);
    let info = vk::DeviceCreateInfo::default().queue_create_infos(&queues).enabled_extension_names(&names);
    let info = features.add_to_device_create(info).enabled_features(&core);

    let wgpu::DeviceDescriptor { required_features, required_limits, memory_hints, .. } = descriptor;
    let open = || {
        // SAFETY: the device has what wgpu would have enabled, but for robustness. wgpu needs that only to contain
        // shaders that stray from their bindings, and this device runs none but ours, which do not.
        unsafe {
            let device = instance.create_device(physical, &info, None)?;
            let device = raw.device_from_raw(
                device,
                None,
                &extensions,
                *required_features,
                required_limits,
                memory_hints,
                family,
                0,
            )?;
            Ok(adapter.create_device_from_hal(device, descriptor)?)
        }
    };
    Some(open().map_err(|error: Box<dyn std::error::Error>| error.to_string()))
}
