//! Which adapters become devices, and in what order.

use wgpu::{AdapterInfo, Backend, DeviceType};

use crate::error::{Error, Result};
use crate::settings::Settings;

/// Why an adapter is no device.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Skipped {
    #[error("it is a software adapter, which GGML_WGPU_ALLOW_SOFTWARE=1 would list")]
    Software,
    #[error("the same card is listed under another API or driver")]
    Duplicate,
    #[error("GGML_WGPU_DEVICES leaves it out")]
    LeftOut,
}

#[derive(Debug)]
pub struct Choice {
    /// The adapter of each device. One may serve several.
    pub devices: Vec<usize>,
    /// For each adapter.
    pub skipped: Vec<Option<Skipped>>,
}

fn rank(info: &AdapterInfo) -> (u8, u8) {
    let kind = match info.device_type {
        DeviceType::DiscreteGpu => 0,
        DeviceType::VirtualGpu | DeviceType::Other => 1,
        DeviceType::IntegratedGpu => 2,
        DeviceType::Cpu => 3,
    };
    let api = match info.backend {
        Backend::Metal => 0,
        Backend::Vulkan => 1,
        _ => 2,
    };
    (kind, api)
}

/// Only Vulkan tells two identical cards apart, so across APIs it is the model that counts.
fn is_same_card(a: &AdapterInfo, b: &AdapterInfo) -> bool {
    if a.backend == b.backend {
        a.backend == Backend::Vulkan && !a.device_pci_bus_id.is_empty() && a.device_pci_bus_id == b.device_pci_bus_id
    } else {
        a.name == b.name || (a.device != 0 && (a.vendor, a.device) == (b.vendor, b.device))
    }
}

/// The usable adapters that an entry of `GGML_WGPU_DEVICES` stands for: one by its number, or all by a part of the name.
fn named(entry: &str, usable: &[usize], adapters: &[AdapterInfo]) -> Result<Vec<usize>> {
    let simple = |text: &str| text.to_lowercase().split_whitespace().collect::<String>();
    let wanted = simple(entry);
    let number = wanted.strip_prefix("wgpu").unwrap_or(&wanted).parse::<usize>();
    let matches: Vec<_> = match number {
        // Longer numbers are models, such as 4090.
        Ok(number) if number < 100 => usable.get(number).copied().into_iter().collect(),
        _ => usable.iter().copied().filter(|&index| simple(&adapters[index].name).contains(&wanted)).collect(),
    };
    if matches.is_empty() {
        let listed = usable.iter().enumerate().map(|(number, &index)| format!("{number} ({})", adapters[index].name));
        return Err(Error::NoSuchDevice { entry: entry.to_owned(), devices: listed.collect::<Vec<_>>().join(", ") });
    }
    Ok(matches)
}

pub fn choose(adapters: &[AdapterInfo], settings: &Settings) -> Result<Choice> {
    let mut by_rank: Vec<_> = (0..adapters.len()).collect();
    by_rank.sort_by_key(|&index| rank(&adapters[index]));
    let (mut usable, mut skipped) = (Vec::new(), vec![None; adapters.len()]);
    for index in by_rank {
        let info = &adapters[index];
        if info.device_type == DeviceType::Cpu && !settings.allow_software {
            skipped[index] = Some(Skipped::Software);
        } else if usable.iter().any(|&other| is_same_card(&adapters[other], info)) {
            skipped[index] = Some(Skipped::Duplicate);
        } else {
            usable.push(index);
        }
    }
    if settings.devices.is_empty() || usable.is_empty() {
        return Ok(Choice { devices: usable, skipped });
    }
    let devices = settings.devices.iter().map(|entry| named(entry, &usable, adapters));
    let devices = devices.collect::<Result<Vec<_>>>()?.concat();
    for index in usable.into_iter().filter(|index| !devices.contains(index)) {
        skipped[index] = Some(Skipped::LeftOut);
    }
    Ok(Choice { devices, skipped })
}
