//! Records and submits work, and moves bytes in and out of buffers.

use crate::{Gpu, Object, slice};
use wgpu::{Buffer, CommandEncoder};

#[repr(C)]
pub struct Dispatch<'a> {
    pipeline: &'a Object,
    bind_group: &'a Object,
    immediates: *const u8,
    immediate_bytes: u32,
    grid: [u32; 2],
}

#[unsafe(no_mangle)]
pub extern "C" fn weft_gpu_encoder(gpu: &Gpu) -> Option<Box<Object>> {
    gpu.with(|device, _| Ok(Object::new(device.create_command_encoder(&Default::default()))))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn weft_gpu_dispatch(
    gpu: &Gpu,
    encoder: &mut Object,
    dispatches: *const Dispatch,
    count: usize,
    queries: Option<&Object>,
    first_query: u32,
) {
    gpu.with(|_, _| {
        let timestamp_writes = queries.map(|queries| wgpu::ComputePassTimestampWrites {
            query_set: queries.get(),
            beginning_of_pass_write_index: Some(first_query),
            end_of_pass_write_index: Some(first_query + 1),
        });
        let descriptor = wgpu::ComputePassDescriptor { label: None, timestamp_writes };
        let mut pass = encoder.get_mut::<CommandEncoder>().begin_compute_pass(&descriptor);
        for dispatch in unsafe { slice(dispatches, count) } {
            pass.set_pipeline(dispatch.pipeline.get());
            pass.set_bind_group(0, dispatch.bind_group.get::<wgpu::BindGroup>(), &[]);
            if dispatch.immediate_bytes > 0 {
                pass.set_immediates(0, unsafe { slice(dispatch.immediates, dispatch.immediate_bytes as usize) });
            }
            pass.dispatch_workgroups(dispatch.grid[0], dispatch.grid[1], 1);
        }
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn weft_gpu_copy(
    gpu: &Gpu,
    encoder: &mut Object,
    from: &Object,
    from_offset: u64,
    to: &Object,
    to_offset: u64,
    bytes: u64,
) {
    gpu.with(|_, _| {
        let (from, to) = (from.bytes().slice(from_offset..), to.bytes().slice(to_offset..));
        let encoder = encoder.get_mut::<CommandEncoder>();
        encoder.copy_buffer_to_buffer(from.buffer(), from.offset(), to.buffer(), to.offset(), bytes);
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn weft_gpu_resolve(gpu: &Gpu, encoder: &mut Object, queries: &Object, count: u32, to: &Object) {
    gpu.with(|_, _| {
        encoder.get_mut::<CommandEncoder>().resolve_query_set(queries.get(), 0..count, to.get(), 0);
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn weft_gpu_tick_ns(gpu: &Gpu) -> f32 {
    gpu.with(|_, queue| Ok(queue.get_timestamp_period()))
}

#[unsafe(no_mangle)]
pub extern "C" fn weft_gpu_submit(gpu: &Gpu, encoder: Box<Object>) -> Option<Box<Object>> {
    gpu.with(|_, queue| {
        let encoder = encoder.0.downcast::<CommandEncoder>().map_err(|_| "not an encoder")?;
        Ok(Object::new(queue.submit([encoder.finish()]).ok_or("the work was refused")?))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn weft_gpu_wait(gpu: &Gpu, submission: &Object) {
    gpu.with(|device, _| {
        let submission_index = Some(submission.get::<wgpu::SubmissionIndex>().clone());
        device.poll(wgpu::PollType::Wait { submission_index, timeout: None })?;
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn weft_gpu_write(gpu: &Gpu, buffer: &Object, offset: u64, data: *const u8, bytes: usize) {
    gpu.with(|_, queue| {
        let range = buffer.bytes().slice(offset..);
        queue.write_buffer(range.buffer(), range.offset(), unsafe { slice(data, bytes) });
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn weft_gpu_map(gpu: &Gpu, buffer: &Object) {
    gpu.with(|_, _| {
        let buffer: &Buffer = buffer.get();
        let writable = buffer.usage().contains(wgpu::BufferUsages::MAP_WRITE);
        // A failed map shows as an error when the buffer is next used.
        buffer.map_async(if writable { wgpu::MapMode::Write } else { wgpu::MapMode::Read }, .., |_| {});
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn weft_gpu_fill(gpu: &Gpu, buffer: &Object, offset: u64, data: *const u8, bytes: usize) {
    gpu.with(|_, _| {
        let mut range = buffer.get::<Buffer>().get_mapped_range_mut(offset..offset + bytes as u64)?;
        range.copy_from_slice(unsafe { slice(data, bytes) });
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn weft_gpu_unmap(gpu: &Gpu, buffer: &Object) {
    gpu.with(|_, _| {
        buffer.get::<Buffer>().unmap();
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn weft_gpu_drain(gpu: &Gpu, buffer: &Object, data: *mut u8, bytes: usize) {
    gpu.with(|_, _| {
        let buffer: &Buffer = buffer.get();
        unsafe { std::slice::from_raw_parts_mut(data, bytes) }
            .copy_from_slice(&buffer.get_mapped_range(..bytes as u64)?);
        buffer.unmap();
        Ok(())
    })
}
