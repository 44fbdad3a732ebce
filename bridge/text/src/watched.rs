//! Fuel does not cover all of a template's work: comparing lists that share their parts can take for ever, and
//! compiling or dropping what is deeply nested takes much stack. So each render has a thread of its own.

use std::sync::Mutex;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::thread::{Builder, JoinHandle};
use std::time::Duration;

use crate::abi::Result;

const STACK_BYTES: usize = 128 << 20;
const SECONDS: u64 = 10;

/// A thread cannot be stopped. While one is overdue, its template starts no other.
static OVERDUE: Mutex<Vec<(String, JoinHandle<()>)>> = Mutex::new(Vec::new());

pub fn watched(source: &str, render: impl FnOnce() -> Result<String> + Send + 'static) -> Result<String> {
    let too_long = || Err(format!("it ran for over {SECONDS} seconds").into());
    if OVERDUE.lock().unwrap().iter().any(|(known, thread)| known == source && !thread.is_finished()) {
        return too_long();
    }
    let (sender, receiver) = channel();
    let thread = Builder::new().stack_size(STACK_BYTES).spawn(move || drop(sender.send(render())))?;
    match receiver.recv_timeout(Duration::from_secs(SECONDS)) {
        Ok(result) => result,
        Err(RecvTimeoutError::Disconnected) => std::panic::resume_unwind(thread.join().unwrap_err()),
        Err(RecvTimeoutError::Timeout) => {
            OVERDUE.lock().unwrap().push((source.into(), thread));
            too_long()
        }
    }
}
