//! An operating system.

use std::sync::LazyLock;
use std::time::Duration;
pub use std::time::Instant;

pub use pollster::block_on;

use crate::kernels::Dialect;

/// Staging buffers that are kept are several times as fast as the one that `write_buffer` makes for each call.
pub const STAGES_UPLOADS: bool = true;
/// Waking from a blocking wait takes longer than a small kernel, so short waits spin.
const SPIN: Duration = Duration::from_millis(50);

/// Every adapter under every API.
pub fn adapters() -> Vec<wgpu::Adapter> {
    let mut descriptor = wgpu::InstanceDescriptor::new_without_display_handle();
    descriptor.flags = wgpu::InstanceFlags::DISCARD_HAL_LABELS;
    block_on(wgpu::Instance::new(descriptor).enumerate_adapters(wgpu::Backends::PRIMARY))
}

pub fn dialect() -> Dialect {
    Dialect::Naga
}

/// Returns once a submission is done, or every one so far.
pub fn wait(
    device: &wgpu::Device,
    _queue: &wgpu::Queue,
    submission_index: Option<wgpu::SubmissionIndex>,
    may_spin: bool,
) -> Result<(), String> {
    let start = Instant::now();
    loop {
        let timeout = (may_spin && start.elapsed() < SPIN).then_some(Duration::ZERO);
        match device.poll(wgpu::PollType::Wait { submission_index: submission_index.clone(), timeout }) {
            Ok(_) => return Ok(()),
            Err(wgpu::PollError::Timeout) => std::hint::spin_loop(),
            Err(error) => return Err(error.to_string()),
        }
    }
}

/// Runs `work` once on each of up to `most` threads, this one included.
pub fn on_threads(most: usize, work: impl Fn() + Sync) {
    static CORES: LazyLock<usize> = LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));
    std::thread::scope(|scope| {
        for _ in 1..most.min(*CORES) {
            // If the system has no thread to spare, the others do its share.
            _ = std::thread::Builder::new().spawn_scoped(scope, &work);
        }
        work();
    });
}
