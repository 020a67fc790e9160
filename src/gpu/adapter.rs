//! The machine's adapters.

use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use super::capabilities::Capabilities;
use super::choice::{Skipped, choose};
use super::memory::{Heap, Memory};
use super::{Device, driver, platform};
use crate::caps::Caps;
use crate::error::{Error, Result};
use crate::settings::{Settings, Tier};

/// A GPU. Listing it costs no device memory; it is opened when first used.
pub struct Adapter {
    pub info: wgpu::AdapterInfo,
    pub caps: Caps,
    pub settings: Settings,
    /// See [`crate::graph::codebook`]. Without them, a graph with a format that needs one fails.
    pub codebooks: Option<Vec<u8>>,
    pub(super) inner: wgpu::Adapter,
    pub(super) features: wgpu::Features,
    pub(super) limits: wgpu::Limits,
    device: OnceLock<Arc<Device>>,
    opening: Mutex<()>,
}

/// Every adapter of the machine, and why it is no device if it is none.
pub fn survey(settings: &Settings) -> Result<Vec<(wgpu::AdapterInfo, Option<Skipped>)>> {
    let infos: Vec<_> = platform::adapters().iter().map(wgpu::Adapter::get_info).collect();
    let skipped = choose(&infos, settings)?.skipped;
    Ok(infos.into_iter().zip(skipped).collect())
}

/// An adapter for each device, in their order.
pub fn adapters(settings: Settings) -> Result<Vec<Adapter>> {
    let all = platform::adapters();
    let devices = choose(&all.iter().map(wgpu::Adapter::get_info).collect::<Vec<_>>(), &settings)?.devices;
    if devices.is_empty() {
        return Err(Error::NoAdapter(match all.is_empty() {
            true => "there is no Vulkan, Metal or DX12 adapter",
            false => "there are only software adapters, which GGML_WGPU_ALLOW_SOFTWARE=1 would list",
        }));
    }
    let adapter = |(position, &index): (usize, &usize)| {
        let mut adapter = Adapter::new(all[index].clone(), settings.clone());
        // Hosts use only one of the devices that share a PCI id.
        if devices[..position].contains(&index) {
            adapter.info.device_pci_bus_id.clear();
        }
        adapter
    };
    Ok(devices.iter().enumerate().map(adapter).collect())
}

impl Adapter {
    fn new(inner: wgpu::Adapter, settings: Settings) -> Self {
        let Capabilities { features, limits, caps } = Capabilities::of(&inner, &settings);
        let info = inner.get_info();
        Self {
            info,
            caps,
            settings,
            codebooks: None,
            inner,
            features,
            limits,
            device: OnceLock::new(),
            opening: Mutex::new(()),
        }
    }

    pub fn is_integrated(&self) -> bool {
        self.info.device_type == wgpu::DeviceType::IntegratedGpu
    }

    pub fn can_pin(&self) -> bool {
        self.settings.tier == Tier::Best && driver::shares_host_memory(&self.inner)
    }

    /// A failure is not remembered: the card may only have been full.
    pub fn device(&self) -> Result<&Arc<Device>> {
        let _alone = self.opening.lock();
        match self.device.get() {
            Some(device) => Ok(device),
            None => Device::open(self).map(|device| self.device.get_or_init(|| Arc::new(device))),
        }
    }

    /// Where the driver does not say, the limit that the user has set, or else the largest buffer, stands in for
    /// the total.
    pub fn memory(&self) -> Memory {
        let limit = self.settings.limits.memory;
        let guess = || vec![Heap { size: limit.unwrap_or(self.inner.limits().max_buffer_size), budget: None }];
        let ours = self.device.get().map_or(0, |device| device.allocated());
        Memory::of(&driver::heaps(&self.inner).unwrap_or_else(guess), ours, limit.unwrap_or(u64::MAX))
    }
}
