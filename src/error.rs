//! What can go wrong at run time.

use crate::plan::Declined;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error("{variable} is '{value}', but must be {expected}")]
    Setting { variable: &'static str, value: String, expected: String },
    #[error("GGML_WGPU_DEVICES names '{entry}', but the devices are: {devices}")]
    NoSuchDevice { entry: String, devices: String },
    #[error("no device: {0}")]
    NoAdapter(&'static str),
    #[error("cannot open {adapter}: {reason}")]
    Open { adapter: String, reason: String },
    #[error("cannot allocate {size} bytes: {set_by} only {limit}")]
    OverCapacity { size: u64, limit: u64, set_by: &'static str },
    #[error("cannot allocate {0} bytes: the device is out of memory")]
    OutOfMemory(u64),
    #[error("a tensor lies in no buffer of this device")]
    ForeignTensor,
    #[error("a format needs a codebook, and the host's are not the expected ones")]
    NoCodebooks,
    #[error("cannot compute {op}: {reason}")]
    Unsupported { op: &'static str, reason: Declined },
    #[error("cannot compile the kernel {kernel}: {reason}")]
    Compile { kernel: &'static str, reason: String },
    #[error("internal error, please report it: {0}")]
    Internal(String),
    /// Final for the device: work that was queued may not have run.
    #[error("the device has failed: {0}")]
    Failed(String),
}

pub type Result<T> = std::result::Result<T, Error>;
