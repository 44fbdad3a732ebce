//! Creates buffers, pipelines, bind groups and query sets.

use crate::adapter::c_text;
use crate::{Gpu, Object, Part, slice};
use std::ffi::{CStr, c_char};
use wgpu::{BufferBindingType, BufferUsages as Usage};

const BUFFER_KINDS: [Usage; 5] = [
    Usage::STORAGE.union(Usage::COPY_SRC).union(Usage::COPY_DST),
    Usage::MAP_WRITE.union(Usage::COPY_SRC),
    Usage::MAP_READ.union(Usage::COPY_DST),
    Usage::UNIFORM.union(Usage::COPY_DST),
    Usage::QUERY_RESOLVE.union(Usage::COPY_SRC),
];

const BINDING_KINDS: [BufferBindingType; 3] = [
    BufferBindingType::Storage { read_only: true },
    BufferBindingType::Storage { read_only: false },
    BufferBindingType::Uniform,
];

#[unsafe(no_mangle)]
pub extern "C" fn weft_gpu_buffer(gpu: &Gpu, size: u64, kind: u32) -> Option<Box<Object>> {
    gpu.with(|device, _| {
        let usage = BUFFER_KINDS[kind as usize];
        let mapped_at_creation = usage.contains(Usage::MAP_WRITE);
        let scope = device.push_error_scope(wgpu::ErrorFilter::OutOfMemory);
        let buffer = device.create_buffer(&wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation });
        Ok(Object::new(buffer).filter(|_| pollster::block_on(scope.pop()).is_none()))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn weft_gpu_part(gpu: &Gpu, buffer: &Object, offset: u64, size: u64) -> Option<Box<Object>> {
    gpu.with(|_, _| Ok(Object::new(Part(buffer.get::<wgpu::Buffer>().clone(), offset..offset + size))))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn weft_gpu_pipeline(
    gpu: &Gpu,
    name: *const c_char,
    wgsl: *const c_char,
    bindings: *const u32,
    count: usize,
    immediate_size: u32,
    checked: bool,
    refusal: Option<&mut [u8; 4096]>,
) -> Option<Box<Object>> {
    let (name, wgsl, bindings) = unsafe { (CStr::from_ptr(name), CStr::from_ptr(wgsl), slice(bindings, count)) };
    gpu.with(|device, _| {
        let filters = [wgpu::ErrorFilter::Internal, wgpu::ErrorFilter::Validation];
        let scopes = refusal.is_some().then(|| filters.map(|filter| device.push_error_scope(filter)));
        // Every buffer has this much, so a foreign shader that needs more is refused now, and not when it runs.
        let min_binding_size = wgpu::BufferSize::new(16).filter(|_| refusal.is_some());
        let label = Some(name.to_str()?);
        let source = wgpu::ShaderModuleDescriptor { label, source: wgpu::ShaderSource::Wgsl(wgsl.to_str()?.into()) };
        let checks =
            if checked { wgpu::ShaderRuntimeChecks::checked() } else { wgpu::ShaderRuntimeChecks::unchecked() };
        // SAFETY: the caller vouches for a shader that it leaves unchecked.
        let module = unsafe { device.create_shader_module_trusted(source, checks) };
        let entry = |(binding, &kind): (u32, &u32)| wgpu::BindGroupLayoutEntry {
            binding,
            visibility: wgpu::ShaderStages::COMPUTE,
            ty: wgpu::BindingType::Buffer {
                ty: BINDING_KINDS[kind as usize],
                has_dynamic_offset: false,
                min_binding_size,
            },
            count: None,
        };
        let entries: Vec<_> = (0..).zip(bindings).map(entry).collect();
        let group = device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label, entries: &entries });
        let layout = wgpu::PipelineLayoutDescriptor { label, bind_group_layouts: &[Some(&group)], immediate_size };
        let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label,
            layout: Some(&device.create_pipeline_layout(&layout)),
            module: &module,
            entry_point: Some("main"),
            compilation_options: wgpu::PipelineCompilationOptions {
                zero_initialize_workgroup_memory: refusal.is_some(), // WGSL promises it, and only users rely on it.
                ..Default::default()
            },
            cache: None,
        });
        let errors: Vec<_> =
            scopes.into_iter().flatten().rev().filter_map(|scope| pollster::block_on(scope.pop())).collect();
        if let (Some(error), Some(refusal)) = (errors.first(), refusal) {
            let mut messages = pollster::block_on(module.get_compilation_info()).messages.into_iter();
            let cause = messages.find(|message| message.message_type == wgpu::CompilationMessageType::Error);
            *refusal = c_text(&cause.map_or_else(|| error.to_string(), |cause| cause.message));
            return Ok(None);
        }
        Ok(Object::new(pipeline))
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn weft_gpu_bind_group(
    gpu: &Gpu,
    pipeline: &Object,
    buffers: *const &Object,
    count: usize,
) -> Option<Box<Object>> {
    let buffers = unsafe { slice(buffers, count) };
    gpu.with(|device, _| {
        let layout = &pipeline.get::<wgpu::ComputePipeline>().get_bind_group_layout(0);
        let resources = buffers.iter().map(|buffer| buffer.bytes()).map(|bytes| {
            let (buffer, offset, size) = (bytes.buffer(), bytes.offset(), wgpu::BufferSize::new(bytes.size()));
            wgpu::BindingResource::Buffer(wgpu::BufferBinding { buffer, offset, size })
        });
        let entries: Vec<_> =
            (0..).zip(resources).map(|(binding, resource)| wgpu::BindGroupEntry { binding, resource }).collect();
        Ok(Object::new(device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries: &entries })))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn weft_gpu_query_set(gpu: &Gpu, count: u32) -> Option<Box<Object>> {
    let descriptor = wgpu::QuerySetDescriptor { label: None, ty: wgpu::QueryType::Timestamp, count };
    gpu.with(|device, _| Ok(Object::new(device.create_query_set(&descriptor))))
}
