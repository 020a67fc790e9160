//! Reads that capture the data at their place in the queue, and reach the host later.

use std::collections::VecDeque;
use std::ops::Range;

use futures_channel::oneshot;
use wgpu::BufferUsages;

use super::Device;
use super::outbox::Ticket;
use super::pinned::Pinned;
use super::platform::block_on;
use crate::error::{Error, Result};

/// Larger reads come in pieces.
pub const READ_BYTES: u64 = 16 << 20;
const SMALLEST_BUFFER: u64 = 64 << 10;
/// What reads in flight, and buffers kept for later ones, may each take.
const STAGING_BYTES: u64 = 64 << 20;

/// Receives a piece of a read and its offset within the read. `None` for data that could not be read.
pub type Sink = std::sync::Arc<dyn Fn(Range<usize>, Option<&[u8]>) + Send + Sync>;

struct Staging {
    buffer: wgpu::Buffer,
    /// The mapped bytes, and where among them the wanted ones start.
    mapped: u64,
    lead: usize,
    is_mapped: oneshot::Receiver<bool>,
}

struct Read {
    /// None if the device writes to the destination itself. The sink then hears only of a failure.
    staging: Option<Staging>,
    ticket: Ticket,
    destination: Range<usize>,
    sink: Sink,
}

#[derive(Default)]
pub struct Reads {
    pending: VecDeque<Read>,
    delivered: usize,
}

impl Reads {
    /// How many have ever been queued.
    pub fn count(&self) -> usize {
        self.delivered + self.pending.len()
    }

    fn staged_bytes(&self) -> u64 {
        self.pending.iter().flat_map(|read| &read.staging).map(|staging| staging.buffer.size()).sum()
    }

    pub fn has_staged(&self) -> bool {
        self.pending.iter().any(|read| read.staging.is_some())
    }

    /// Queues `part` of a read into pinned memory. All is in whole words.
    pub fn queue_direct(
        &mut self,
        device: &Device,
        source: &wgpu::Buffer,
        offset: u64,
        target: &Pinned,
        part: Range<u64>,
        sink: Sink,
    ) -> Ticket {
        let mut outbox = device.outbox.lock();
        let encoder = outbox.encoder();
        encoder.copy_buffer_to_buffer(
            source,
            offset,
            &target.buffer,
            target.offset + part.start,
            part.end - part.start,
        );
        let for_the_host = wgpu::BufferTransition { buffer: &target.buffer, state: wgpu::BufferUses::MAP_READ };
        encoder.transition_resources([for_the_host].into_iter(), std::iter::empty());
        let destination = part.start as usize..part.end as usize;
        self.pending.push_back(Read { staging: None, ticket: outbox.ticket(), destination, sink });
        outbox.ticket()
    }

    pub fn queue(
        &mut self,
        device: &Device,
        source: &wgpu::Buffer,
        offset: u64,
        destination: Range<usize>,
        sink: Sink,
    ) -> Result<Ticket> {
        while self.staged_bytes() >= STAGING_BYTES {
            self.deliver(device, self.delivered + 1)?;
        }
        let lead = offset % 4;
        let mapped = (lead + destination.len() as u64).next_multiple_of(4);
        let size = mapped.next_power_of_two().max(SMALLEST_BUFFER);
        let spare = {
            let mut spares = device.spare_readbacks.lock();
            spares.iter().position(|spare| spare.size() == size).map(|index| spares.remove(index))
        };
        let staging =
            spare.map_or_else(|| device.create_buffer(size, BufferUsages::MAP_READ | BufferUsages::COPY_DST), Ok)?;

        let (sender, is_mapped) = oneshot::channel();
        let mut outbox = device.outbox.lock();
        let encoder = outbox.encoder();
        encoder.copy_buffer_to_buffer(source, offset - lead, &staging, 0, mapped);
        // The receiver is gone only if the read has been given up.
        encoder.map_buffer_on_submit(&staging, wgpu::MapMode::Read, ..mapped, move |result| {
            _ = sender.send(result.is_ok())
        });
        let staging = Some(Staging { buffer: staging, mapped, lead: lead as usize, is_mapped });
        self.pending.push_back(Read { staging, ticket: outbox.ticket(), destination, sink });
        Ok(outbox.ticket())
    }

    /// Waits for the first `count` reads ever queued, and hands each to its sink, even if one fails.
    pub fn deliver(&mut self, device: &Device, count: usize) -> Result<()> {
        let mut outcome = Ok(());
        while self.delivered < count {
            let Some(mut read) = self.pending.pop_front() else { break };
            self.delivered += 1;
            outcome = outcome.and(read.deliver(device).inspect_err(|_| (read.sink)(read.destination.clone(), None)));
        }
        outcome
    }
}

impl Read {
    fn deliver(&mut self, device: &Device) -> Result<()> {
        device.wait(&self.ticket)?;
        let Some(Staging { buffer, mapped, lead, is_mapped }) = self.staging.take() else { return Ok(()) };
        // Another thread's poll may be the one that runs the callback.
        let view = match block_on(is_mapped) {
            Ok(true) => buffer.get_mapped_range(..mapped).ok(),
            _ => None,
        };
        let view = view.ok_or_else(|| Error::Failed("a buffer could not be mapped".to_owned()))?;
        (self.sink)(self.destination.clone(), Some(&view[lead..][..self.destination.len()]));
        drop(view);
        buffer.unmap();

        let mut spares = device.spare_readbacks.lock();
        spares.push(buffer);
        while spares.iter().map(wgpu::Buffer::size).sum::<u64>() > STAGING_BYTES {
            spares.remove(0);
        }
        Ok(())
    }
}
