//! Values that affect speed alone. They were measured on an H100 with Llama and Qwen shapes.

pub fn knob(name: &str, default: u64) -> u64 {
    std::env::var(format!("KNOB_{name}")).map_or(default, |v| v.parse().unwrap())
} // KNOB

/// The workgroup of kernels that have no reason for another.
pub const THREADS: u64 = 256;

/// What a workgroup rearranges when weights are packed.
pub const REPACK_BYTES: u64 = 8 << 10;

/// From this many tokens on, an op repays uploading its weights from host memory.
pub const OFFLOAD_TOKENS: u64 = 32;

/// The dispatches in each submission. The first is short so that the GPU starts early, and the last size repeats.
pub const FRESH_CHUNKS: &[usize] = &[12, 24, 48];
/// The same when the commands are recorded ahead of time.
pub const PRERECORDED_CHUNKS: &[usize] = &[12, 512];
/// A submission ends once its operands add up to this, which keeps it far from the driver's watchdog.
pub const CHUNK_BYTES: u64 = 16 << 30;
