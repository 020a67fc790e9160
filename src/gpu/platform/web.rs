//! A browser's worker. It has one thread, which blocks by suspending the whole WebAssembly stack (JSPI).

use std::pin::pin;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};
use std::task::{Context, Poll, Wake};

use futures_channel::oneshot;
pub use web_time::Instant;

use crate::kernels::Dialect;

/// A browser copies the whole of a staging buffer each time that it is unmapped.
pub const STAGES_UPLOADS: bool = false;

// web/src/link.ts supplies these.
#[link(wasm_import_module = "parking")]
unsafe extern "C" {
    /// Lets the event loop run, and with it wgpu's callbacks, until `unpark` is called.
    safe fn park();
    safe fn unpark();
}

struct Signal(AtomicBool);

impl Wake for Signal {
    fn wake(self: Arc<Self>) {
        self.0.store(true, Ordering::Relaxed);
        unpark();
    }
}

pub fn block_on<T>(future: impl Future<Output = T>) -> T {
    let signal = Arc::new(Signal(false.into()));
    let (mut future, waker) = (pin!(future), Arc::clone(&signal).into());
    loop {
        if let Poll::Ready(output) = future.as_mut().poll(&mut Context::from_waker(&waker)) {
            return output;
        }
        while !signal.0.swap(false, Ordering::Relaxed) {
            park();
        }
    }
}

static INSTANCE: LazyLock<wgpu::Instance> = LazyLock::new(wgpu::Instance::default);

/// A browser offers one.
pub fn adapters() -> Vec<wgpu::Adapter> {
    let options =
        wgpu::RequestAdapterOptions { power_preference: wgpu::PowerPreference::HighPerformance, ..Default::default() };
    block_on(INSTANCE.request_adapter(&options)).into_iter().collect()
}

pub fn dialect() -> Dialect {
    Dialect::Browser {
        packed_dots: INSTANCE.wgsl_language_features().contains(wgpu::WgslLanguageFeatures::Packed4x8IntegerDotProduct),
    }
}

/// A browser can only wait for every submission so far.
pub fn wait(_: &wgpu::Device, queue: &wgpu::Queue, _: Option<wgpu::SubmissionIndex>, _: bool) -> Result<(), String> {
    let (sender, done) = oneshot::channel();
    queue.on_submitted_work_done(move || _ = sender.send(()));
    block_on(done).map_err(|error| error.to_string())
}

pub fn on_threads(_most: usize, work: impl Fn() + Sync) {
    work();
}
