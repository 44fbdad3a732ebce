//! The functions of `include/weft_gpu_bridge.h`, which documents them and the validity of their pointers.
#![allow(clippy::missing_safety_doc)]

mod adapter;
mod commands;
mod resources;
#[cfg_attr(target_vendor = "apple", path = "no_vulkan.rs")]
mod vulkan;

use std::any::Any;
use std::ffi::{CString, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, OnceLock};

type Failure = Box<dyn std::error::Error>;

/// Any wgpu object, as C holds it.
pub struct Object(Box<dyn Any>);

impl Object {
    fn new(value: impl Any) -> Option<Box<Self>> {
        Some(Box::new(Self(Box::new(value))))
    }

    fn get<T: Any>(&self) -> &T {
        self.0.downcast_ref().expect("wrong kind of GPU object")
    }

    fn get_mut<T: Any>(&mut self) -> &mut T {
        self.0.downcast_mut().expect("wrong kind of GPU object")
    }

    /// The bytes of a buffer, or of a part of one.
    fn bytes(&self) -> wgpu::BufferSlice<'_> {
        match self.0.downcast_ref() {
            Some(Part(buffer, range)) => buffer.slice(range.clone()),
            None => self.get::<wgpu::Buffer>().slice(..),
        }
    }
}

struct Part(wgpu::Buffer, std::ops::Range<u64>);

#[derive(Clone, Default)]
struct FirstError(Arc<OnceLock<CString>>);

impl FirstError {
    fn report(&self, message: impl ToString) {
        self.0.get_or_init(|| CString::new(message.to_string()).unwrap_or_default());
    }

    /// Runs `work`, and keeps its error or panic.
    fn guard<T: Default>(&self, work: impl FnOnce() -> Result<T, Failure>) -> T {
        match catch_unwind(AssertUnwindSafe(work)) {
            Ok(Ok(value)) => return value,
            Ok(Err(error)) => self.report(error),
            Err(panic) => self.report(panic.downcast_ref::<String>().map_or("wgpu panicked", String::as_str)),
        }
        T::default()
    }
}

pub struct Gpu {
    opened: Option<(wgpu::Device, wgpu::Queue)>,
    error: FirstError,
}

impl Gpu {
    fn with<T: Default>(&self, work: impl FnOnce(&wgpu::Device, &wgpu::Queue) -> Result<T, Failure>) -> T {
        self.error.guard(|| {
            let (device, queue) = self.opened.as_ref().ok_or("the device is not open")?;
            work(device, queue)
        })
    }
}

/// A C array, which may be null when empty.
unsafe fn slice<'a, T>(data: *const T, count: usize) -> &'a [T] {
    if count == 0 { &[] } else { unsafe { std::slice::from_raw_parts(data, count) } }
}

#[unsafe(no_mangle)]
pub extern "C" fn weft_gpu_error(gpu: &Gpu) -> *const c_char {
    gpu.error.0.get().map_or(std::ptr::null(), |message| message.as_ptr())
}

#[unsafe(no_mangle)]
pub extern "C" fn weft_gpu_release(object: Option<Box<Object>>) {
    let _ = catch_unwind(AssertUnwindSafe(|| drop(object)));
}
