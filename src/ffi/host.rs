//! What the glue offers to Rust. Nothing here mirrors a ggml structure or enum value.

use std::ffi::{c_char, c_void};

use super::engine::Engine;

/// cbindgen:ignore
#[expect(non_camel_case_types, reason = "the public header uses ggml's name")]
pub type ggml_backend_reg_t = *mut c_void;

/// One of ggml's tensors. Only the glue knows its layout.
pub struct HostTensor;

#[repr(C)]
#[derive(Clone, Copy)]
pub enum Level {
    Debug,
    Info,
    Warning,
    Error,
}

/// A place in a buffer. Buffers are numbered from 1.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Place {
    pub buffer: u64,
    pub offset: u64,
}

/// A tensor in neutral terms. The strings are static.
#[repr(C)]
pub struct Description {
    pub op: *const c_char,
    pub format: *const c_char,
    pub block_values: u64,
    pub block_bytes: u64,
    pub shape: [u64; 4],
    pub strides: [u64; 4],
    pub params: [i32; 16],
    pub sources: [*const HostTensor; 10],
    /// The tensor whose memory this one uses, or null.
    pub owner: *const HostTensor,
    /// With buffer 0, it is in none of the device's, and the offset counts from the start of the owner.
    pub place: Place,
    /// Negative if unknown, or if the host reads the tensor too.
    pub uses: i32,
    pub is_weight: bool,
    pub is_wanted: bool,
    pub input_bits: u32,
}

/// Nodes to compute, and how to learn about them and their sources.
#[repr(C)]
pub struct HostGraph {
    pub nodes: *const *const HostTensor,
    pub count: usize,
    pub context: *mut c_void,
    pub describe: unsafe extern "C" fn(context: *mut c_void, tensor: *const HostTensor, description: *mut Description),
}

#[expect(improper_ctypes, reason = "the glue holds the engine's handles without looking into them")]
unsafe extern "C" {
    pub fn ggml_wgpu_glue_registry(engine: *const Engine) -> *mut c_void;
    pub fn ggml_wgpu_glue_log(level: Level, message: *const c_char);
    /// A static table of `ggml-common.h`, or null.
    pub fn ggml_wgpu_glue_codebook(name: *const c_char, size: *mut usize) -> *const u8;
}
