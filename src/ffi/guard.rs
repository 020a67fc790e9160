//! Keeps errors and panics on this side of the boundary, and sends messages to ggml's logger.

use std::cell::RefCell;
use std::ffi::{CString, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};

use parking_lot::Mutex;

use super::host::{Level, ggml_wgpu_glue_log};
use crate::error::{Error, Result};
use crate::gpu::Device;

/// One for the process, since drivers report failures on threads of their own.
static LAST_ERROR: Mutex<Option<CString>> = Mutex::new(None);

pub fn set_last_error(message: &str) {
    *LAST_ERROR.lock() = Some(c_string(message));
}

/// Null if there is none. Valid until this thread's next call.
pub fn last_error() -> *const c_char {
    thread_local!(static COPY: RefCell<Option<CString>> = const { RefCell::new(None) });
    let copied = COPY.try_with(|copy| {
        copy.replace(LAST_ERROR.lock().clone());
        copy.borrow().as_ref().map(|message| message.as_ptr())
    });
    copied.ok().flatten().unwrap_or(std::ptr::null())
}

struct Logger;

impl log::Log for Logger {
    /// wgpu reports as errors what is no fault of the user's, such as each API that is missing.
    fn enabled(&self, metadata: &log::Metadata) -> bool {
        metadata.target().starts_with("ggml_wgpu") || metadata.level() <= log::Level::Warn
    }

    fn log(&self, record: &log::Record) {
        let level = match record.level() {
            _ if !self.enabled(record.metadata()) => return,
            _ if !record.target().starts_with("ggml_wgpu") => Level::Debug,
            log::Level::Error => Level::Error,
            log::Level::Warn => Level::Warning,
            log::Level::Info => Level::Info,
            log::Level::Debug | log::Level::Trace => Level::Debug,
        };
        let message = record.args().to_string();
        if matches!(level, Level::Error) {
            set_last_error(&message);
        }
        let message = c_string(&message);
        // SAFETY: the string ends in a zero and outlives the call.
        unsafe { ggml_wgpu_glue_log(level, message.as_ptr()) };
    }

    fn flush(&self) {}
}

pub fn start_logging() {
    // A Rust host that links this statically may have a logger of its own, which then gets the messages.
    if log::set_logger(&Logger).is_ok() {
        log::set_max_level(log::LevelFilter::Debug);
    }
}

pub fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', " ")).unwrap_or_default()
}

fn catching<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Err(Error::Internal(message.unwrap_or("no message").to_owned()))
    })
}

/// For calls that can report failure. The cause is logged.
pub fn reported<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catching(work).inspect_err(|error| log::error!("{error}"))
}

/// For calls that cannot. Their failure fails every later graph, so that no stale data passes as a result.
pub fn remembered(device: &Device, work: impl FnOnce() -> Result<()>) {
    match catching(work) {
        Ok(()) => {}
        Err(Error::Failed(reason)) => device.fail(reason),
        Err(error) => device.fail(error.to_string()),
    }
}
