//! Adapters, buffers, transfers, recording and submission: the only user of wgpu, and the only place that waits.
//!
//! A device has one queue, so all its work runs in the order in which it was handed over, whichever stream or
//! thread it came from.

mod adapter;
mod device;
mod outbox;
mod pipelines;
mod profile;
mod program;
mod readback;
mod stream;
mod transfer;
#[cfg(not(target_vendor = "apple"))]
mod vulkan;

pub use adapter::{Adapter, Memory, adapters};
pub use device::Device;
pub use readback::Sink;
pub use stream::{Event, Fusion, Stream};
pub use transfer::Address;
