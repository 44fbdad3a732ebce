//! Stands in for `vulkan.rs` where wgpu has no Vulkan back end.

pub fn memory_bytes(_: &wgpu::Adapter) -> Option<u64> {
    None
}

pub fn cores(_: &wgpu::Adapter) -> Option<u32> {
    None
}

pub fn open_on_compute_queue(
    _: &wgpu::Adapter,
    _: &wgpu::DeviceDescriptor,
) -> Result<Option<(wgpu::Device, wgpu::Queue)>, crate::Failure> {
    Ok(None)
}
