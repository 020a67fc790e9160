//! `GGML_WGPU_PROFILE`: GPU time, bytes and dispatch count for each kernel.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use wgpu::BufferUsages;

use super::Device;
use super::program::{Program, Step};
use super::readback::Reads;
use crate::error::Result;

/// Steps that are timed in one submission.
const BATCH: usize = 1024;

#[derive(Default)]
struct Total {
    nanoseconds: f64,
    dispatches: u64,
    bytes: u64,
}

#[derive(Default)]
pub struct Profile {
    totals: Mutex<BTreeMap<String, Total>>,
}

/// Runs each step in a pass of its own, which is the only place where every API can take a timestamp.
fn time(device: &Device, steps: &[Arc<Step>]) -> Result<Vec<f64>> {
    let count = 2 * steps.len() as u32;
    let queries =
        device.inner.create_query_set(&wgpu::QuerySetDescriptor { label: None, ty: wgpu::QueryType::Timestamp, count });
    let size = u64::from(count * wgpu::QUERY_SIZE);
    let resolved = device.create_buffer(size, BufferUsages::QUERY_RESOLVE | BufferUsages::COPY_SRC)?;
    let mut encoder = device.inner.create_command_encoder(&Default::default());
    for (step, index) in steps.iter().zip((0..).step_by(2)) {
        let timestamp_writes = Some(wgpu::ComputePassTimestampWrites {
            query_set: &queries,
            beginning_of_pass_write_index: Some(index),
            end_of_pass_write_index: Some(index + 1),
        });
        step.record(
            device,
            &mut encoder.begin_compute_pass(&wgpu::ComputePassDescriptor { label: None, timestamp_writes }),
        );
    }
    encoder.resolve_query_set(&queries, 0..count, &resolved, 0);
    device.outbox.lock().push(encoder.finish());

    let ticks = Arc::new(Mutex::new(Vec::new()));
    let into = Arc::clone(&ticks);
    let mut reads = Reads::default();
    let sink = move |_, bytes: Option<&[u8]>| {
        *into.lock() = bytes.unwrap_or_default().chunks(16).map(bytemuck::pod_read_unaligned::<[u64; 2]>).collect()
    };
    reads.queue(device, &resolved, 0, 0..size as usize, Arc::new(sink))?;
    reads.deliver(device, usize::MAX)?;
    let period = f64::from(device.queue.get_timestamp_period());
    Ok(ticks.lock().iter().map(|[start, end]| end.saturating_sub(*start) as f64 * period).collect())
}

impl Profile {
    /// Runs a program to its end, and adds its times to the totals.
    pub(super) fn run(&self, device: &Device, program: &Program) -> Result<()> {
        for steps in program.steps.chunks(BATCH) {
            for (step, nanoseconds) in steps.iter().zip(time(device, steps)?) {
                // One kernel serves tensors of many sizes, which take very different times.
                let label = format!("{} ({:.0} MB)", step.pipeline.label, step.bytes as f64 / 1e6);
                let mut totals = self.totals.lock();
                let total = totals.entry(label).or_default();
                total.nanoseconds += nanoseconds;
                total.dispatches += 1;
                total.bytes += step.bytes;
            }
        }
        Ok(())
    }

    /// A line for each kernel, slowest first. The totals start again.
    pub fn report(&self) -> Vec<String> {
        let mut totals: Vec<_> = std::mem::take(&mut *self.totals.lock()).into_iter().collect();
        totals.sort_by(|(_, a), (_, b)| b.nanoseconds.total_cmp(&a.nanoseconds));
        let line = |(label, total): (String, Total)| {
            let (microseconds, bytes) = (total.nanoseconds / 1e3, total.bytes as f64);
            let (megabytes, rate) = (bytes / 1e6, bytes / total.nanoseconds.max(1.0));
            format!(
                "profile: {microseconds:10.0} us {:7} dispatches {megabytes:10.1} MB {rate:7.1} GB/s  {label}",
                total.dispatches
            )
        };
        totals.into_iter().map(line).collect()
    }
}
