//! How bytes and failures cross the boundary. The text and grammar crates share this file.

use std::borrow::Cow;
use std::ffi::c_void;
use std::panic::{AssertUnwindSafe, catch_unwind};

pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

#[repr(C)]
pub struct Bytes {
    data: *const u8,
    size: usize,
}

impl Bytes {
    pub fn slice(&self) -> &[u8] {
        if self.size == 0 {
            return &[];
        }
        // SAFETY: only C callers hand these in, and they lend `size` bytes for the whole call.
        unsafe { std::slice::from_raw_parts(self.data, self.size) }
    }

    /// Each invalid sequence becomes U+FFFD.
    pub fn text(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(self.slice())
    }
}

#[repr(C)]
pub struct Sink {
    write: extern "C" fn(*mut c_void, Bytes),
    target: *mut c_void,
}

impl Sink {
    pub fn write(&self, bytes: &[u8]) {
        let (data, size) = (bytes.as_ptr(), bytes.len());
        (self.write)(self.target, Bytes { data, size });
    }

    /// Runs `work`, and writes the message of its error or panic.
    pub fn attempt<T>(&self, work: impl FnOnce() -> Result<T>) -> Option<T> {
        let message = match catch_unwind(AssertUnwindSafe(work)) {
            Ok(Ok(value)) => return Some(value),
            Ok(Err(error)) => error.to_string(),
            Err(panic) => match panic.downcast::<String>() {
                Ok(message) => *message,
                Err(panic) => panic.downcast_ref::<&str>().unwrap_or(&"panic").to_string(),
            },
        };
        self.write(message.as_bytes());
        None
    }

    /// Like `attempt`, and writes the result too.
    pub fn answer<T: AsRef<[u8]>>(&self, work: impl FnOnce() -> Result<T>) -> bool {
        self.attempt(work).map(|result| self.write(result.as_ref())).is_some()
    }
}
