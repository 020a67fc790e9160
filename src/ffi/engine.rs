//! What Rust offers to the glue: a table, so that none of it is exported. `ggml-glue/engine.h` is generated from
//! this file and `host.rs`.
//!
//! The glue passes on ggml's own guarantees, which every function here relies on: a handle is live and came from
//! this table, a stream or event is used by one thread at a time, and host memory has the stated size.

use std::ffi::{CStr, c_char, c_void};
use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::{AtomicPtr, Ordering};

use super::guard::{self, remembered, reported};
use super::host::{HostGraph, HostTensor, Place};
use super::registry::{GPUS, Gpu, RULE_NAMES};
use super::report::ADAPTER_REPORT;
use super::translate::Translation;
use crate::error::{Error, Result};
use crate::fusion;
use crate::gpu::{Address, Device, Event, Sink, Stream, WriteOnly, copy_on_host};
use crate::graph::{BufferId, NodeRef};
use crate::plan::{ALIGNMENT, tuning};

/// An event, which may not have been recorded yet.
pub struct Marker(Option<Event>);

#[repr(C)]
pub struct GpuInfo {
    pub name: *const c_char,
    /// That of its pinned memory.
    pub host_name: *const c_char,
    pub description: *const c_char,
    /// Empty if unknown.
    pub pci_id: *const c_char,
    pub is_integrated: bool,
    pub can_pin: bool,
    pub alignment: u64,
    pub max_buffer: u64,
}

#[repr(C)]
pub enum Outcome {
    Done,
    OutOfMemory,
    Failed,
}

/// How to have a say in where a graph's tensors go.
#[repr(C)]
pub struct Allocator {
    /// The graph's own list of its nodes.
    pub order: *mut *const HostTensor,
    pub context: *mut c_void,
    pub keep_until: unsafe extern "C" fn(context: *mut c_void, tensor: *const HostTensor, until: *const HostTensor),
}

#[repr(C)]
pub struct Engine {
    /// Null past the last one.
    pub gpu: extern "C" fn(index: usize) -> Option<&'static Gpu>,
    pub gpu_info: extern "C" fn(gpu: &Gpu) -> GpuInfo,
    pub gpu_memory: extern "C" fn(gpu: &Gpu, free: &mut u64, total: &mut u64),
    /// Both are about the graph's first node.
    pub supports: unsafe extern "C" fn(gpu: &Gpu, graph: &HostGraph) -> bool,
    pub wants_offload: unsafe extern "C" fn(graph: &HostGraph) -> bool,

    /// Zero on failure.
    pub allocate: extern "C" fn(gpu: &Gpu, size: u64) -> u64,
    pub release: extern "C" fn(gpu: &Gpu, buffer: u64),
    pub clear: extern "C" fn(gpu: &Gpu, buffer: u64, value: u8),
    pub fill: extern "C" fn(gpu: &Gpu, at: Place, size: u64, value: u8),
    pub copy: extern "C" fn(gpu: &Gpu, from: Place, to: Place, size: u64),
    pub write: unsafe extern "C" fn(gpu: &Gpu, at: Place, data: *const u8, size: usize),
    pub read: unsafe extern "C" fn(gpu: &Gpu, at: Place, data: *mut u8, size: usize),

    /// Host memory that the device can write to. Null, and no error, if there is none.
    pub pin: extern "C" fn(gpu: &Gpu, size: usize) -> Option<NonNull<u8>>,
    pub unpin: unsafe extern "C" fn(gpu: &Gpu, memory: *mut u8),

    /// Null on failure.
    pub stream_new: extern "C" fn(gpu: &Gpu) -> Option<Box<Stream>>,
    pub stream_free: extern "C" fn(stream: Box<Stream>),
    /// `data` must stay valid until the stream, or a later event of it, is synchronized.
    pub stream_read: unsafe extern "C" fn(stream: &mut Stream, at: Place, data: *mut u8, size: usize),
    pub stream_synchronize: extern "C" fn(stream: &mut Stream),
    pub compute: unsafe extern "C" fn(stream: &mut Stream, graph: &HostGraph, uid: u64) -> Outcome,
    /// Looks at a graph whose tensors have no memory yet, and may put its nodes in another order.
    pub foresee: unsafe extern "C" fn(stream: &mut Stream, graph: &HostGraph, allocator: &Allocator),

    pub event_new: extern "C" fn() -> Box<Marker>,
    pub event_free: extern "C" fn(event: Box<Marker>),
    pub event_record: extern "C" fn(stream: &mut Stream, event: &mut Marker),
    pub event_wait: extern "C" fn(stream: &mut Stream, event: &Marker),
    pub event_synchronize: extern "C" fn(gpu: &Gpu, event: &Marker),

    pub fusion_enable: extern "C" fn(gpu: &Gpu, enabled: bool),
    pub fusion_reset: extern "C" fn(gpu: &Gpu),
    /// The name of a rule, and how often it has run. Null past the last one.
    pub fusion_count: extern "C" fn(gpu: &Gpu, rule: usize, count: &mut u64) -> *const c_char,

    /// Logs an error, which becomes the last one.
    pub fail: unsafe extern "C" fn(message: *const c_char),
    pub last_error: extern "C" fn() -> *const c_char,
    pub adapter_report: extern "C" fn() -> *const c_char,
}

/// cbindgen:ignore
pub static ENGINE: Engine = Engine {
    gpu,
    gpu_info,
    gpu_memory,
    supports,
    wants_offload,
    allocate,
    release,
    clear,
    fill,
    copy,
    write,
    read,
    pin,
    unpin,
    stream_new,
    stream_free,
    stream_read,
    stream_synchronize,
    compute,
    foresee,
    event_new,
    event_free,
    event_record,
    event_wait,
    event_synchronize,
    fusion_enable,
    fusion_reset,
    fusion_count,
    fail,
    last_error,
    adapter_report,
};

extern "C" fn gpu(index: usize) -> Option<&'static Gpu> {
    reported(|| Ok(GPUS.get(index))).unwrap_or_default()
}

extern "C" fn gpu_info(gpu: &Gpu) -> GpuInfo {
    GpuInfo {
        name: gpu.name.as_ptr(),
        host_name: gpu.host_name.as_ptr(),
        description: gpu.description.as_ptr(),
        pci_id: gpu.pci_id.as_ptr(),
        is_integrated: gpu.adapter.is_integrated(),
        can_pin: gpu.adapter.can_pin(),
        alignment: ALIGNMENT,
        max_buffer: gpu.adapter.caps.max_buffer,
    }
}

extern "C" fn gpu_memory(gpu: &Gpu, free: &mut u64, total: &mut u64) {
    let memory = reported(|| Ok(gpu.adapter.memory())).unwrap_or_default();
    (*free, *total) = (memory.free, memory.total);
}

unsafe fn ask_about_node(graph: &HostGraph, question: impl FnOnce(NodeRef) -> bool) -> bool {
    let answer = reported(|| {
        // SAFETY: the glue passes live tensors.
        let graph = unsafe { Translation::new(graph) }.graph;
        Ok(question(graph.node(graph.nodes.len() - 1)))
    });
    answer.unwrap_or(false)
}

unsafe extern "C" fn supports(gpu: &Gpu, graph: &HostGraph) -> bool {
    // SAFETY: the glue passes live tensors.
    unsafe { ask_about_node(graph, |node| gpu.accepts(node)) }
}

unsafe extern "C" fn wants_offload(graph: &HostGraph) -> bool {
    let tokens = |node: NodeRef| match node.op {
        "GET_ROWS" => 0,
        "MUL_MAT" => node.tensor.shape[1],
        "MUL_MAT_ID" | "ROPE" | "ROPE_BACK" => node.tensor.shape[2],
        _ => node.tensor.rows(),
    };
    // SAFETY: the glue passes live tensors.
    unsafe { ask_about_node(graph, |node| tokens(node) >= tuning::OFFLOAD_TOKENS) }
}

impl From<Place> for Address {
    fn from(place: Place) -> Self {
        Self { buffer: BufferId(place.buffer), offset: place.offset }
    }
}

/// Whoever has a buffer or a recorded event has an open device.
fn on_device(gpu: &Gpu, work: impl FnOnce(&Device) -> Result<()>) {
    if let Ok(device) = reported(|| gpu.adapter.device()) {
        remembered(device, || work(device));
    }
}

fn on_stream(stream: &mut Stream, work: impl FnOnce(&mut Stream) -> Result<()>) {
    remembered(&Arc::clone(&stream.device), || work(stream));
}

extern "C" fn allocate(gpu: &Gpu, size: u64) -> u64 {
    reported(|| gpu.adapter.device()?.allocate(size)).map_or(0, |id| id.0)
}

extern "C" fn release(gpu: &Gpu, buffer: u64) {
    on_device(gpu, |device| device.free(BufferId(buffer)));
}

extern "C" fn clear(gpu: &Gpu, buffer: u64, value: u8) {
    on_device(gpu, |device| device.clear(BufferId(buffer), value));
}

extern "C" fn fill(gpu: &Gpu, at: Place, size: u64, value: u8) {
    on_device(gpu, |device| device.fill(at.into(), size, value));
}

extern "C" fn copy(gpu: &Gpu, from: Place, to: Place, size: u64) {
    on_device(gpu, |device| device.copy(from.into(), to.into(), size));
}

unsafe extern "C" fn write(gpu: &Gpu, at: Place, data: *const u8, size: usize) {
    if size > 0 {
        // SAFETY: the host lends `size` bytes for the call.
        let data = unsafe { std::slice::from_raw_parts(data, size) };
        on_device(gpu, |device| device.write(at.into(), data));
    }
}

/// What could not be read becomes bytes of 0xFF: NaN in every float format, and so never a plausible result.
///
/// # Safety
/// `data` stays valid for writes of the read's size until the read is delivered.
unsafe fn host_sink(data: *mut u8) -> Sink {
    let data = AtomicPtr::new(data);
    Arc::new(move |range, bytes| {
        let Some(data) = NonNull::new(data.load(Ordering::Relaxed)) else { return };
        // SAFETY: the caller's promise, and ranges lie within the read.
        let mut target = unsafe { WriteOnly::new(NonNull::slice_from_raw_parts(data.add(range.start), range.len())) };
        match bytes {
            Some(bytes) => copy_on_host(target, bytes),
            None => target.fill(0xff),
        }
    })
}

unsafe extern "C" fn read(gpu: &Gpu, at: Place, data: *mut u8, size: usize) {
    // SAFETY: the host lends `size` bytes for the call, within which the read is delivered.
    on_device(gpu, |device| device.read(at.into(), size, &unsafe { host_sink(data) }));
}

extern "C" fn pin(gpu: &Gpu, size: usize) -> Option<NonNull<u8>> {
    reported(|| Ok(gpu.adapter.device().ok().and_then(|device| device.pin(size)))).unwrap_or_default()
}

unsafe extern "C" fn unpin(gpu: &Gpu, memory: *mut u8) {
    on_device(gpu, |device| {
        // SAFETY: the host is freeing the buffer that lies there.
        unsafe { device.unpin(memory) };
        Ok(())
    });
}

extern "C" fn stream_new(gpu: &Gpu) -> Option<Box<Stream>> {
    reported(|| Ok(Box::new(Stream::new(Arc::clone(gpu.adapter.device()?), Arc::clone(&gpu.fusion))))).ok()
}

extern "C" fn stream_free(mut stream: Box<Stream>) {
    stream_synchronize(&mut stream);
    remembered(&Arc::clone(&stream.device), move || {
        // Asked for by name, so not left to a logger that hosts often silence.
        stream
            .device
            .profile
            .iter()
            .flat_map(|profile| profile.report())
            .for_each(|line| eprintln!("ggml-wgpu: {line}"));
        drop(stream);
        Ok(())
    });
}

unsafe extern "C" fn stream_read(stream: &mut Stream, at: Place, data: *mut u8, size: usize) {
    on_stream(stream, |stream| {
        let pinned = stream.device.pinned_at(data, size);
        // SAFETY: the host lends `size` bytes until it synchronizes, which delivers the read.
        stream.read(at.into(), size, &unsafe { host_sink(data) }, pinned)
    });
}

extern "C" fn stream_synchronize(stream: &mut Stream) {
    on_stream(stream, Stream::synchronize);
}

unsafe extern "C" fn compute(stream: &mut Stream, graph: &HostGraph, uid: u64) -> Outcome {
    // SAFETY: the glue passes live tensors.
    match reported(|| stream.compute(uid, || unsafe { Translation::new(graph) }.graph)) {
        Ok(()) => Outcome::Done,
        Err(Error::OutOfMemory(_) | Error::OverCapacity { .. }) => Outcome::OutOfMemory,
        Err(_) => Outcome::Failed,
    }
}

unsafe extern "C" fn foresee(stream: &mut Stream, graph: &HostGraph, allocator: &Allocator) {
    // Failing here costs only speed.
    _ = reported(|| {
        // SAFETY: the glue passes live tensors.
        let Translation { mut graph, tensors, listed, .. } = unsafe { Translation::new(graph) };
        for (position, id) in fusion::reorder(&mut graph, &listed).into_iter().enumerate() {
            // SAFETY: the list has a place for each node, and the host lets its backend arrange them.
            unsafe { allocator.order.add(position).write(tensors[id]) };
        }
        for (kept, until) in fusion::lifetimes(&graph) {
            // SAFETY: both are the host's tensors, and `until` is a node of its graph.
            unsafe { (allocator.keep_until)(allocator.context, tensors[kept], tensors[until]) };
        }
        stream.foresee(graph);
        Ok(())
    });
}

extern "C" fn event_new() -> Box<Marker> {
    Box::new(Marker(None))
}

extern "C" fn event_free(event: Box<Marker>) {
    _ = reported(move || {
        drop(event);
        Ok(())
    });
}

extern "C" fn event_record(stream: &mut Stream, event: &mut Marker) {
    on_stream(stream, |stream| {
        event.0 = Some(stream.record_event());
        Ok(())
    });
}

extern "C" fn event_wait(stream: &mut Stream, event: &Marker) {
    if let Some(event) = &event.0 {
        on_stream(stream, |stream| stream.wait_for(event));
    }
}

extern "C" fn event_synchronize(gpu: &Gpu, event: &Marker) {
    if let Some(event) = &event.0 {
        on_device(gpu, |_| event.synchronize());
    }
}

extern "C" fn fusion_enable(gpu: &Gpu, enabled: bool) {
    gpu.fusion.disabled.store(!enabled, Ordering::Relaxed);
}

extern "C" fn fusion_reset(gpu: &Gpu) {
    gpu.fusion.counts.iter().for_each(|count| count.store(0, Ordering::Relaxed));
}

extern "C" fn fusion_count(gpu: &Gpu, rule: usize, count: &mut u64) -> *const c_char {
    *count = gpu.fusion.counts.get(rule).map_or(0, |count| count.load(Ordering::Relaxed));
    RULE_NAMES.get(rule).map_or(std::ptr::null(), |name| name.as_ptr())
}

unsafe extern "C" fn fail(message: *const c_char) {
    // SAFETY: the glue passes a C string.
    log::error!("{}", unsafe { CStr::from_ptr(message) }.to_string_lossy());
}

extern "C" fn last_error() -> *const c_char {
    guard::last_error()
}

extern "C" fn adapter_report() -> *const c_char {
    ADAPTER_REPORT.as_ptr()
}
