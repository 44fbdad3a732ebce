//! What WebGPU has no call for. Each function gives `None` on another back end.

use crate::Failure;
use ash::vk;
use wgpu::hal::api::Vulkan;

/// The largest heap of the device's own memory.
pub fn memory_bytes(adapter: &wgpu::Adapter) -> Option<u64> {
    // SAFETY: the handles are only read, while the adapter is borrowed.
    let properties = unsafe {
        let raw = adapter.as_hal::<Vulkan>()?;
        raw.shared_instance().raw_instance().get_physical_device_memory_properties(raw.raw_physical_device())
    };
    let heaps = properties.memory_heaps_as_slice().iter();
    heaps.filter(|heap| heap.flags.contains(vk::MemoryHeapFlags::DEVICE_LOCAL)).map(|heap| heap.size).max()
}

/// NVIDIA's multiprocessors, or AMD's compute units.
pub fn cores(adapter: &wgpu::Adapter) -> Option<u32> {
    let mut nvidia = vk::PhysicalDeviceShaderSMBuiltinsPropertiesNV::default();
    let mut amd = vk::PhysicalDeviceShaderCoreProperties2AMD::default();
    // SAFETY: the handles are only read, while the adapter is borrowed, and only offered extensions are asked.
    unsafe {
        let raw = adapter.as_hal::<Vulkan>()?;
        let offers = |name| raw.physical_device_capabilities().supports_extension(name);
        let properties = vk::PhysicalDeviceProperties2::default();
        let mut properties = if offers(ash::nv::shader_sm_builtins::NAME) {
            properties.push_next(&mut nvidia)
        } else if offers(ash::amd::shader_core_properties2::NAME) {
            properties.push_next(&mut amd)
        } else {
            return None;
        };
        raw.shared_instance()
            .raw_instance()
            .get_physical_device_properties2(raw.raw_physical_device(), &mut properties);
    }
    Some(nvidia.shader_sm_count + amd.active_compute_unit_count)
}

/// Opens the device on a queue without graphics, if it has one. wgpu by itself always takes the graphics queue.
pub fn open_on_compute_queue(
    adapter: &wgpu::Adapter,
    wanted: &wgpu::DeviceDescriptor,
) -> Result<Option<(wgpu::Device, wgpu::Queue)>, Failure> {
    // SAFETY: the device is made with the extensions and features that wgpu asks for, and wgpu then owns it.
    unsafe {
        let Some(raw) = adapter.as_hal::<Vulkan>() else { return Ok(None) };
        let (instance, physical) = (raw.shared_instance().raw_instance(), raw.raw_physical_device());
        let suits = |family: &vk::QueueFamilyProperties| {
            family.queue_flags & (vk::QueueFlags::COMPUTE | vk::QueueFlags::GRAPHICS) == vk::QueueFlags::COMPUTE
                && family.timestamp_valid_bits > 0
        };
        let Some(family) = instance.get_physical_device_queue_family_properties(physical).iter().position(suits) else {
            return Ok(None);
        };
        let extensions = raw.required_device_extensions(wanted.required_features);
        let names: Vec<_> = extensions.iter().map(|name| name.as_ptr()).collect();
        let queues = [vk::DeviceQueueCreateInfo::default().queue_family_index(family as u32).queue_priorities(&[1.0])];
        let info = vk::DeviceCreateInfo::default().queue_create_infos(&queues).enabled_extension_names(&names);
        let mut features = raw.physical_device_features(&extensions, wanted.required_features);
        let device = instance.create_device(physical, &features.add_to_device_create(info), None)?;
        let (features, limits, hints) = (wanted.required_features, &wanted.required_limits, &wanted.memory_hints);
        let opened = raw.device_from_raw(device, None, &extensions, features, limits, hints, family as u32, 0)?;
        Ok(Some(adapter.create_device_from_hal(opened, wanted)?))
    }
}
