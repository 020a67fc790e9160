//! Makes the engine a guest in the memory of llama.cpp's WebAssembly module; see docs/browser.md.

use std::alloc::{GlobalAlloc, Layout};

use wasm_bindgen::prelude::wasm_bindgen;

unsafe extern "C" {
    safe fn memalign(alignment: usize, size: usize) -> *mut u8;
    fn free(block: *mut u8);
}

/// The host's heap. Two allocators would both claim the pages that the memory grows by.
struct HostHeap;

// SAFETY: C's allocator returns null or an unused block of the size and alignment that it is asked for.
unsafe impl GlobalAlloc for HostHeap {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        memalign(layout.align(), layout.size())
    }

    unsafe fn dealloc(&self, block: *mut u8, _: Layout) {
        // SAFETY: the block came from `alloc`.
        unsafe { free(block) }
    }
}

#[global_allocator]
static HEAP: HostHeap = HostHeap;

/// A panic cannot unwind here. It traps, which the caller in JavaScript catches, so only its message needs saving.
#[wasm_bindgen(start, private)]
fn log_panics() {
    std::panic::set_hook(Box::new(|panic| log::error!("{}", crate::error::Error::Internal(panic.to_string()))));
}
