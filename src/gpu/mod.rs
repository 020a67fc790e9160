//! Adapters, buffers, transfers, recording and submission: the only user of wgpu, and the only place that waits.
//!
//! A device has one queue, so all its work runs in the order in which it was handed over, whichever stream or
//! thread it came from.

mod adapter;
mod capabilities;
pub mod choice;
mod device;
mod driver;
mod host_copy;
mod memory;
mod outbox;
mod pages;
mod pinned;
mod pipeline_store;
mod pipelines;
mod platform;
mod profile;
mod program;
mod readback;
mod recent;
mod stream;
mod transfer;

pub use adapter::{Adapter, adapters, survey};
pub use device::Device;
pub use host_copy::copy_on_host;
pub use memory::Memory;
pub use readback::Sink;
pub use stream::{Event, Fusion, Stream};
pub use transfer::Address;
pub use wgpu::WriteOnly;
