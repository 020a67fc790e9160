//! Commands that wait for the next submission. Gathering them lets a token's inputs travel with its first
//! dispatches, and its logits with the last.

use std::num::NonZeroU64;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, OnceLock};

use wgpu::util::StagingBelt;

use super::pages::Pages;
use super::{Device, copy_on_host, platform};
use crate::caps::Caps;
use crate::error::Result;

/// The size of a staging buffer for uploads, where the device allows it.
const UPLOAD_BYTES: u64 = 8 << 20;

/// Names a submission, which may not have been made yet.
pub type Ticket = Arc<OnceLock<Option<wgpu::SubmissionIndex>>>;

pub struct Outbox {
    device: wgpu::Device,
    finished: Vec<wgpu::CommandBuffer>,
    open: Option<wgpu::CommandEncoder>,
    belt: StagingBelt,
    staging_bytes: u64,
    staged_bytes: u64,
    ticket: Ticket,
    /// The last submission that carried a full staging buffer.
    upload_in_flight: Option<Ticket>,
}

impl Outbox {
    pub fn new(device: &wgpu::Device, caps: &Caps) -> Self {
        let staging_bytes = UPLOAD_BYTES.min(caps.max_buffer);
        Self {
            device: device.clone(),
            finished: Vec::new(),
            open: None,
            belt: StagingBelt::new(device.clone(), staging_bytes),
            staging_bytes,
            staged_bytes: 0,
            ticket: Ticket::default(),
            upload_in_flight: None,
        }
    }

    /// The submission that will carry what is here now.
    pub fn ticket(&self) -> Ticket {
        Arc::clone(&self.ticket)
    }

    pub fn encoder(&mut self) -> &mut wgpu::CommandEncoder {
        self.open.get_or_insert_with(|| self.device.create_command_encoder(&Default::default()))
    }

    fn close(&mut self) {
        self.finished.extend(self.open.take().map(wgpu::CommandEncoder::finish));
    }

    pub fn push(&mut self, commands: wgpu::CommandBuffer) {
        self.close();
        self.finished.push(commands);
    }

    pub fn submit(&mut self, queue: &wgpu::Queue) -> Ticket {
        self.close();
        self.belt.finish();
        let index = queue.submit(self.finished.drain(..));
        self.belt.recall();
        self.staged_bytes = 0;
        self.ticket.get_or_init(|| index);
        std::mem::take(&mut self.ticket)
    }
}

impl Device {
    pub(super) fn flush(&self) -> Ticket {
        self.outbox.lock().submit(&self.queue)
    }

    /// Queues a write of whole words.
    pub(super) fn upload(&self, pages: &Pages, offset: u64, data: &[u8]) -> Result<()> {
        for piece in pages.pieces(offset..offset + data.len() as u64) {
            let data = &data[piece.part.start as usize..piece.part.end as usize];
            for (data, index) in data.chunks(UPLOAD_BYTES as usize).zip(0..) {
                self.stage(piece.buffer, piece.offset + index * UPLOAD_BYTES, data)?;
            }
        }
        Ok(())
    }

    fn stage(&self, buffer: &wgpu::Buffer, offset: u64, data: &[u8]) -> Result<()> {
        let Some(size) = NonZeroU64::new(data.len() as u64) else { return Ok(()) };
        let mut outbox = self.outbox.lock();
        if outbox.staged_bytes + size.get() > outbox.staging_bytes {
            // One staging buffer is filled while another is copied; waiting for the one before bounds the memory.
            let ticket = outbox.submit(&self.queue);
            if let Some(earlier) = outbox.upload_in_flight.replace(ticket) {
                self.wait(&earlier)?;
            }
        }
        outbox.staged_bytes += size.get().next_multiple_of(wgpu::MAP_ALIGNMENT);
        if !platform::STAGES_UPLOADS {
            // The queue's own write would overtake what waits here.
            if outbox.open.is_some() || !outbox.finished.is_empty() {
                outbox.submit(&self.queue);
            }
            self.queue.write_buffer(buffer, offset, data);
            return Ok(());
        }
        outbox.encoder();
        let Outbox { belt, open: Some(encoder), .. } = &mut *outbox else { unreachable!("it was just opened") };
        copy_on_host(belt.write_buffer(encoder, buffer, offset, size).slice(..), data);
        Ok(())
    }

    pub(super) fn submit(&self, ticket: &Ticket) {
        if ticket.get().is_none() {
            self.flush();
        }
    }

    pub(super) fn wait(&self, ticket: &Ticket) -> Result<()> {
        self.check()?;
        self.submit(ticket);
        // A software adapter needs the core that spinning would take.
        let wait = || platform::wait(&self.inner, &self.queue, ticket.get().cloned().flatten(), !self.is_software);
        // wgpu panics if it finds the device lost here, and the caller still has reads to answer for.
        if let Err(reason) = catch_unwind(AssertUnwindSafe(wait)).unwrap_or_else(|_| Err("it was lost".to_owned())) {
            self.fail(reason);
        }
        self.check()
    }
}
