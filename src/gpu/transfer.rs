//! Byte-exact transfers. They see ggml's layout whatever has been packed, and leave neighbouring bytes alone.

use std::ops::Range;

use parking_lot::{RwLockReadGuard, RwLockWriteGuard};

use super::Device;
use super::device::Contents;
use super::outbox::Ticket;
use super::pages::Piece;
use super::pinned::Pinned;
use super::readback::{READ_BYTES, Reads, Sink};
use crate::error::Result;
use crate::graph::{BufferId, Storage};
use crate::plan::packing::Need;

#[derive(Clone, Copy, Debug)]
pub struct Address {
    pub buffer: BufferId,
    pub offset: u64,
}

impl Address {
    fn storage(self) -> Storage {
        Storage::Buffer(self.buffer)
    }

    fn range(self, size: u64) -> Range<u64> {
        self.offset..self.offset + size
    }
}

/// The bytes before a range's whole words, those words, and the bytes after.
fn split_at_words(range: Range<u64>) -> [Range<u64>; 3] {
    let start = range.start.next_multiple_of(4).min(range.end);
    let end = (range.end / 4 * 4).max(start);
    [range.start..start, start..end, end..range.end]
}

impl Device {
    /// The contents, with ggml's layout at the given places.
    fn unpacked(&self, places: &[(Address, Need)], size: u64) -> Result<RwLockReadGuard<'_, Contents>> {
        self.check()?;
        let changes =
            |contents: &Contents, at: Address| contents.layouts.changes_for_range(at.storage(), &at.range(size));
        let contents = self.contents.read();
        if places.iter().all(|&(at, _)| changes(&contents, at).is_empty()) {
            return Ok(contents);
        }
        drop(contents);
        let mut contents = self.contents.write();
        for &(at, need) in places {
            let changes = changes(&contents, at);
            self.change_layouts(&mut contents, &changes, need)?;
        }
        Ok(RwLockWriteGuard::downgrade(contents))
    }

    pub fn write(&self, at: Address, data: &[u8]) -> Result<()> {
        let contents = self.unpacked(&[(at, Need::ForGood)], data.len() as u64)?;
        let buffer = contents.buffer(at.storage())?;
        let part = |range: &Range<u64>| &data[(range.start - at.offset) as usize..(range.end - at.offset) as usize];
        let [before, words, after] = split_at_words(at.range(data.len() as u64));
        self.upload(buffer, words.start, part(&words))?;
        for edge in [before, after].into_iter().filter(|edge| !edge.is_empty()) {
            let mut pattern = [0; 4];
            pattern[edge.start as usize % 4..][..part(&edge).len()].copy_from_slice(part(&edge));
            self.queue_plan(&contents, |plan| plan.fill_bytes(at.storage(), edge, pattern))?;
        }
        Ok(())
    }

    pub fn fill(&self, at: Address, size: u64, value: u8) -> Result<()> {
        let contents = self.unpacked(&[(at, Need::ForGood)], size)?;
        self.fill_unchecked_layout(&contents, at, size, value)
    }

    /// Fills a whole buffer, after which no layout is left to keep.
    pub fn clear(&self, buffer: BufferId, value: u8) -> Result<()> {
        self.check()?;
        let at = Address { buffer, offset: 0 };
        let mut contents = self.contents.write();
        contents.epoch += u64::from(contents.layouts.forget(at.storage()));
        self.fill_unchecked_layout(&contents, at, contents.buffer(at.storage())?.size, value)
    }

    fn fill_unchecked_layout(&self, contents: &Contents, at: Address, size: u64, value: u8) -> Result<()> {
        if value == 0 && (at.offset | size).is_multiple_of(4) {
            for piece in contents.buffer(at.storage())?.pieces(at.range(size)) {
                self.outbox.lock().encoder().clear_buffer(piece.buffer, piece.offset, Some(piece.size()));
            }
            return Ok(());
        }
        self.queue_plan(contents, |plan| plan.fill_bytes(at.storage(), at.range(size), [value; 4]))
    }

    pub fn copy(&self, from: Address, to: Address, size: u64) -> Result<()> {
        let contents = self.unpacked(&[(from, Need::Once), (to, Need::ForGood)], size)?;
        if from.buffer != to.buffer && (from.offset | to.offset | size).is_multiple_of(4) {
            let (source, target) = (contents.buffer(from.storage())?, contents.buffer(to.storage())?);
            for read in source.pieces(from.range(size)) {
                for written in target.pieces(to.offset + read.part.start..to.offset + read.part.end) {
                    let (start, mut outbox) = (read.offset + written.part.start, self.outbox.lock());
                    outbox.encoder().copy_buffer_to_buffer(
                        read.buffer,
                        start,
                        written.buffer,
                        written.offset,
                        written.size(),
                    );
                }
            }
            return Ok(());
        }
        self.queue_plan(&contents, |plan| {
            plan.copy_bytes((from.storage(), from.offset), (to.storage(), to.offset), size)
        })
    }

    /// The sink hears of every byte in the end, even if this fails.
    pub(super) fn queue_read(
        &self,
        reads: &mut Reads,
        at: Address,
        size: usize,
        sink: &Sink,
        pinned: Option<Pinned>,
    ) -> Result<Option<Ticket>> {
        // A read that is staged reaches the host late, and must not undo a later one.
        let pinned = pinned.filter(|to| (at.offset | to.offset | size as u64).is_multiple_of(4) && !reads.has_staged());
        let mut queue = || {
            let contents = self.unpacked(&[(at, Need::Once)], size as u64)?;
            // One word short, so that an unaligned part still fits a staging buffer.
            let step = READ_BYTES.min(self.caps.max_buffer.isolate_highest_one()) - 4;
            let mut ticket = None;
            for Piece { buffer, offset, part } in contents.buffer(at.storage())?.pieces(at.range(size as u64)) {
                if let Some(pinned) = &pinned {
                    ticket = Some(reads.queue_direct(self, buffer, offset, pinned, part, sink.clone()));
                    continue;
                }
                for start in part.clone().step_by(step as usize) {
                    let destination = start as usize..part.end.min(start + step) as usize;
                    ticket = Some(reads.queue(self, buffer, offset + start - part.start, destination, sink.clone())?);
                }
            }
            Ok(ticket)
        };
        queue().inspect_err(|_| {
            // They are failing already; what matters is that none outlives this call.
            _ = reads.deliver(self, usize::MAX);
            sink(0..size, None);
        })
    }

    pub fn read(&self, at: Address, size: usize, sink: &Sink) -> Result<()> {
        let mut reads = Reads::default();
        self.queue_read(&mut reads, at, size, sink, None)?;
        reads.deliver(self, usize::MAX)
    }
}
