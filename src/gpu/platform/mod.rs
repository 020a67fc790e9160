//! What takes the help of the operating system or the browser: adapters, blocking, threads and the clock.

#[cfg_attr(target_family = "wasm", path = "web.rs")]
#[cfg_attr(not(target_family = "wasm"), path = "native.rs")]
mod current;

pub use current::*;
