//! The symbols that start the backend. `ggml-glue/api.c` has the rest of `include/ggml-wgpu.h`.

use std::ffi::{c_int, c_void};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicPtr, Ordering};

use super::engine::ENGINE;
use super::guard::start_logging;
use super::host::{ggml_backend_reg_t, ggml_wgpu_glue_registry};

#[unsafe(no_mangle)]
pub extern "C" fn ggml_backend_wgpu_reg() -> ggml_backend_reg_t {
    static REGISTRY: LazyLock<AtomicPtr<c_void>> = LazyLock::new(|| {
        start_logging();
        // SAFETY: the table is static, and the lock lets the glue run only once.
        unsafe { ggml_wgpu_glue_registry(&ENGINE) }.into()
    });
    REGISTRY.load(Ordering::Relaxed)
}

/// What ggml's loader calls.
#[unsafe(no_mangle)]
pub extern "C" fn ggml_backend_init() -> ggml_backend_reg_t {
    ggml_backend_wgpu_reg()
}

/// Scoring must be cheap and leave nothing behind, so the search for adapters is left to the registry.
#[unsafe(no_mangle)]
pub extern "C" fn ggml_backend_score() -> c_int {
    1
}
