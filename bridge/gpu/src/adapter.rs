//! Lists adapters and opens one.

use crate::{FirstError, Gpu, vulkan};
use std::sync::{Arc, LazyLock};
use wgpu::{CooperativeScalarType, DeviceType, Features};

const FEATURES: [(u32, Features); 6] = [
    (1, Features::SHADER_F16),
    (2, Features::SUBGROUP),
    (4, Features::EXPERIMENTAL_COOPERATIVE_MATRIX.union(Features::SUBGROUP_BARRIER)),
    (8, Features::IMMEDIATES),
    (16, Features::SHADER_F64.union(Features::SHADER_INT64)), // Only a u64 can give an f64's bits.
    (32, Features::TIMESTAMP_QUERY),
];
const ADAPTER_LIMITS: u32 = 64;

static ADAPTERS: LazyLock<Vec<wgpu::Adapter>> = LazyLock::new(|| {
    let mut descriptor = wgpu::InstanceDescriptor::new_without_display_handle();
    descriptor.flags = wgpu::InstanceFlags::empty();
    let mut adapters = pollster::block_on(wgpu::Instance::new(descriptor).enumerate_adapters(wgpu::Backends::PRIMARY));
    adapters.sort_by_cached_key(|adapter| adapter.get_info().device_pci_bus_id); // As nvidia-smi numbers them.
    adapters
});

#[repr(C)]
pub struct Adapter {
    name: [u8; 256],
    driver: [u8; 256],
    backend: [u8; 16],
    kind: u32,
    features: u32,
    subgroup_min: u32,
    subgroup_max: u32,
    matrix_size: u32,
    max_threads: u32,
    max_workgroup_bytes: u32,
    max_bindings: u32,
    max_immediate_bytes: u32,
    max_binding_bytes: u64,
    memory_bytes: u64,
    cores: u32,
}

pub(crate) fn c_text<const N: usize>(text: &str) -> [u8; N] {
    std::array::from_fn(|i| text.as_bytes().get(i).filter(|_| i + 1 < N).copied().unwrap_or(0))
}

fn features(adapter: &wgpu::Adapter, allowed: u32) -> impl Iterator<Item = (u32, Features)> {
    let offered = adapter.features();
    FEATURES.into_iter().filter(move |&(bit, needed)| allowed & bit != 0 && offered.contains(needed))
}

fn limits(adapter: &wgpu::Adapter, allowed: u32) -> wgpu::Limits {
    let offered = adapter.limits();
    if allowed & ADAPTER_LIMITS != 0 {
        return offered;
    }
    wgpu::Limits { max_immediate_size: offered.max_immediate_size, ..Default::default() }
}

fn describe(adapter: &wgpu::Adapter, allowed: u32) -> Adapter {
    let (info, limits) = (adapter.get_info(), limits(adapter, allowed));
    let matrices = adapter.cooperative_matrix_properties().into_iter().filter(|m| {
        (m.m_size, m.ab_type, m.cr_type) == (m.n_size, CooperativeScalarType::F16, CooperativeScalarType::F32)
            && m.m_size == m.k_size
    });
    Adapter {
        name: c_text(&info.name),
        driver: c_text(format!("{} {}", info.driver, info.driver_info).trim()),
        backend: c_text(info.backend.to_str()),
        kind: match info.device_type {
            DeviceType::DiscreteGpu => 0,
            DeviceType::IntegratedGpu => 1,
            DeviceType::VirtualGpu => 2,
            DeviceType::Other => 3,
            DeviceType::Cpu => 4,
        },
        features: features(adapter, allowed).map(|(bit, _)| bit).sum(),
        subgroup_min: info.subgroup_min_size,
        subgroup_max: info.subgroup_max_size,
        matrix_size: matrices.map(|m| m.m_size).max().unwrap_or(0),
        max_threads: limits.max_compute_invocations_per_workgroup.min(limits.max_compute_workgroup_size_x),
        max_workgroup_bytes: limits.max_compute_workgroup_storage_size,
        max_bindings: limits.max_storage_buffers_per_shader_stage,
        max_immediate_bytes: limits.max_immediate_size,
        max_binding_bytes: limits.max_storage_buffer_binding_size.min(limits.max_buffer_size),
        memory_bytes: vulkan::memory_bytes(adapter).unwrap_or(0),
        cores: vulkan::cores(adapter).unwrap_or(0),
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn weft_gpu_adapter(index: usize, allowed: u32, out: &mut Adapter) -> bool {
    FirstError::default().guard(|| Ok(ADAPTERS.get(index).map(|adapter| *out = describe(adapter, allowed)).is_some()))
}

#[unsafe(no_mangle)]
pub extern "C" fn weft_gpu_open(index: usize, allowed: u32) -> Box<Gpu> {
    std::panic::set_hook(Box::new(|_| {})); // The caller reports failures.
    let error = FirstError::default();
    let opened = error.guard(|| {
        let adapter = ADAPTERS.get(index).ok_or("no such adapter")?;
        let descriptor = wgpu::DeviceDescriptor {
            required_features: features(adapter, allowed).fold(Features::empty(), |all, (_, more)| all | more),
            required_limits: limits(adapter, allowed),
            // SAFETY: only weft's own kernels use cooperative matrices.
            experimental_features: unsafe { wgpu::ExperimentalFeatures::enabled() },
            // Small blocks leave little unused, and a larger buffer gets an allocation of its own size.
            memory_hints: wgpu::MemoryHints::Manual { suballocated_device_memory_block_size: 4 << 20..8 << 20 },
            ..Default::default()
        };
        let (device, queue) = match vulkan::open_on_compute_queue(adapter, &descriptor)? {
            Some(opened) => opened,
            None => pollster::block_on(adapter.request_device(&descriptor))?,
        };
        let (uncaptured, lost) = (error.clone(), error.clone());
        device.on_uncaptured_error(Arc::new(move |cause| uncaptured.report(cause)));
        device.set_device_lost_callback(move |_, cause| lost.report(format!("the device was lost: {cause}")));
        Ok(Some((device, queue)))
    });
    Box::new(Gpu { opened, error })
}
