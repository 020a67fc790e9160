//! The library's symbols. `include/ggml-wgpu.h` is generated from this file.

use std::ffi::{c_int, c_void};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicPtr, Ordering};

use super::engine::ENGINE;
use super::host::{ggml_backend_reg_t, ggml_wgpu_glue_registry};

/// The backend's registry, named "WGPU", for ggml_backend_register. It lists no device if there is no usable adapter.
/// Returns NULL, and logs why, if the host's ggml is not the one that this library was built for.
#[unsafe(no_mangle)]
pub extern "C" fn ggml_backend_wgpu_reg() -> ggml_backend_reg_t {
    // SAFETY: the table is static, and the lock lets the glue run only once.
    static REGISTRY: LazyLock<AtomicPtr<c_void>> = LazyLock::new(|| unsafe { ggml_wgpu_glue_registry(&ENGINE) }.into());
    REGISTRY.load(Ordering::Relaxed)
}

/// What ggml's loader calls.
/// cbindgen:ignore
#[unsafe(no_mangle)]
pub extern "C" fn ggml_backend_init() -> ggml_backend_reg_t {
    ggml_backend_wgpu_reg()
}

/// Scoring must be cheap and leave nothing behind, so the search for adapters is left to the registry.
/// cbindgen:ignore
#[unsafe(no_mangle)]
pub extern "C" fn ggml_backend_score() -> c_int {
    1
}
