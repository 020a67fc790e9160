//! Device memory of any size, in as many of wgpu's buffers as that takes. See `plan::seams`.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use wgpu::BufferUsages;

use super::Device;
use super::platform::block_on;
use crate::error::{Error, Result};
use crate::plan::ALIGNMENT;
use crate::plan::seams::by_page;

/// What a device's pages take, and what they may.
pub struct Budget {
    pub taken: Arc<AtomicU64>,
    /// All that the device has. Some systems lend more, so it bounds only single requests.
    pub capacity: u64,
    /// The user's.
    pub limit: u64,
}

pub struct Pages {
    buffers: Vec<wgpu::Buffer>,
    page: u64,
    pub size: u64,
    taken: Arc<AtomicU64>,
}

/// The part of a range that lies in one page.
pub struct Piece<'a> {
    pub buffer: &'a wgpu::Buffer,
    /// Within the page.
    pub offset: u64,
    /// Within the range that was asked for.
    pub part: Range<u64>,
}

impl Piece<'_> {
    pub fn size(&self) -> u64 {
        self.part.end - self.part.start
    }
}

impl Pages {
    pub fn pieces(&self, range: Range<u64>) -> impl Iterator<Item = Piece<'_>> {
        let start = range.start;
        by_page(range, self.page).map(move |part| Piece {
            buffer: &self.buffers[(part.start / self.page) as usize],
            offset: part.start % self.page,
            part: part.start - start..part.end - start,
        })
    }

    /// For a range that crosses no seam.
    pub fn binding(&self, range: Range<u64>) -> (wgpu::Buffer, Range<u64>) {
        let offset = range.start % self.page;
        (self.buffers[(range.start / self.page) as usize].clone(), offset..offset + range.end - range.start)
    }

    /// Frees the memory even if programs still name it.
    pub fn destroy(self) {
        self.buffers.iter().for_each(wgpu::Buffer::destroy);
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        self.taken.fetch_sub(self.size, Ordering::Relaxed);
    }
}

impl Device {
    /// For a size that the device allows one buffer.
    pub(super) fn create_buffer(&self, size: u64, usage: BufferUsages) -> Result<wgpu::Buffer> {
        let scope = self.inner.push_error_scope(wgpu::ErrorFilter::OutOfMemory);
        let buffer =
            self.inner.create_buffer(&wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false });
        match block_on(scope.pop()) {
            Some(_) => Err(Error::OutOfMemory(size)),
            None => self.check().map(|()| buffer),
        }
    }

    pub(super) fn create_pages(&self, wanted: u64, usage: BufferUsages) -> Result<Pages> {
        let Budget { taken, capacity, limit } = &self.budget;
        let size = wanted.max(1).checked_next_multiple_of(ALIGNMENT).filter(|size| size <= capacity);
        let size = size.ok_or(Error::OverCapacity { size: wanted, limit: *capacity, set_by: "the device has" })?;
        let add = |taken: u64| taken.checked_add(size).filter(|sum| sum <= limit);
        taken.try_update(Ordering::Relaxed, Ordering::Relaxed, add).map_err(|taken| Error::OverCapacity {
            size: wanted,
            limit: limit - taken,
            set_by: "GGML_WGPU_LIMITS leaves",
        })?;
        let mut pages = Pages { buffers: Vec::new(), page: self.caps.max_buffer, size, taken: Arc::clone(taken) };
        for part in by_page(0..size, pages.page) {
            pages.buffers.push(self.create_buffer(part.end - part.start, usage).map_err(|error| match error {
                Error::OutOfMemory(_) => Error::OutOfMemory(wanted),
                error => error,
            })?);
        }
        Ok(pages)
    }
}
