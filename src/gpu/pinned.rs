//! Host memory that the device can write to. A read into it needs no staging buffer, and so no copy on the host.

use std::collections::BTreeMap;
use std::ptr::NonNull;

use wgpu::BufferUsages;

use super::{Device, driver};

/// That of ggml's own host memory.
const HOST_ALIGNMENT: usize = 64;
/// The system cannot page this memory out, and larger allocations mostly hold weights, which no read fills.
const MOST_BYTES: usize = 256 << 20;

pub struct Region {
    buffer: wgpu::Buffer,
    /// The bytes of the buffer before those that the host was given.
    lead: usize,
    size: usize,
}

/// By their addresses.
pub type Regions = BTreeMap<usize, Region>;

/// A place in a region, as the device sees it.
pub struct Pinned {
    pub buffer: wgpu::Buffer,
    pub offset: u64,
}

impl Device {
    /// Memory that stays valid until [`Self::unpin`]. If there is none, ordinary memory serves as well.
    pub fn pin(&self, size: usize) -> Option<NonNull<u8>> {
        let padded = (size <= MOST_BYTES).then(|| (size + HOST_ALIGNMENT).next_multiple_of(HOST_ALIGNMENT) as u64);
        let padded = padded.filter(|&padded| padded <= self.caps.max_buffer)?;
        let buffer = self.create_buffer(padded, BufferUsages::MAP_READ | BufferUsages::COPY_DST).ok()?;
        // SAFETY: the buffer is readable, and wgpu is never asked to map it.
        let mapped = unsafe { driver::map(&self.inner, &buffer) }?;
        let lead = mapped.addr().get().wrapping_neg() % HOST_ALIGNMENT;
        // SAFETY: the padding has room for the lead.
        let start = unsafe { mapped.add(lead) };
        self.pinned.lock().insert(start.addr().get(), Region { buffer, lead, size });
        Some(start)
    }

    /// None unless one region holds all `size` bytes.
    pub fn pinned_at(&self, start: *const u8, size: usize) -> Option<Pinned> {
        let regions = self.pinned.lock();
        let (first, region) = regions.range(..=start.addr()).next_back()?;
        let within = start.addr() - first;
        (size <= region.size.checked_sub(within)?)
            .then(|| Pinned { buffer: region.buffer.clone(), offset: (region.lead + within) as u64 })
    }

    /// # Safety
    /// The host has no further use for the memory at `start`.
    pub unsafe fn unpin(&self, start: *mut u8) {
        let region = self.pinned.lock().remove(&start.addr());
        // SAFETY: `pin` mapped the buffer, and the caller is done with it.
        region.iter().for_each(|region| unsafe { driver::unmap(&self.inner, &region.buffer) });
    }
}
