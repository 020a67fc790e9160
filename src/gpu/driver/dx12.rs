//! What DXGI says of an adapter.

use windows::Win32::Graphics::Dxgi::DXGI_MEMORY_SEGMENT_GROUP_LOCAL;

use super::{Driver, Heap};

pub struct Dx12;

impl Driver for Dx12 {
    fn heaps(&self, adapter: &wgpu::Adapter) -> Option<Vec<Heap>> {
        // SAFETY: the adapter is only queried, and not kept beyond the guard.
        let raw = unsafe { adapter.as_hal::<wgpu::hal::api::Dx12>() }?;
        let local = raw.raw_adapter().query_video_memory_info(DXGI_MEMORY_SEGMENT_GROUP_LOCAL).ok()?;
        // SAFETY: the call only fills in a structure that its wrapper owns.
        let dedicated = unsafe { raw.as_raw().GetDesc1() }.ok()?.DedicatedVideoMemory as u64;
        // An integrated GPU has little memory of its own, and a budget that counts its share of the system's.
        Some(vec![Heap { size: dedicated.max(local.Budget), budget: Some((local.Budget, local.CurrentUsage)) }])
    }
}
