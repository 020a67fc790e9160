//! Which of some made-up adapters become devices.

use ggml_wgpu::gpu::choice::{Skipped, choose};
use ggml_wgpu::settings::Settings;
use wgpu::Backend::{Dx12, Metal, Vulkan};
use wgpu::DeviceType::{Cpu, DiscreteGpu, IntegratedGpu};
use wgpu::{AdapterInfo, Backend, DeviceType};

fn adapter(name: &str, kind: DeviceType, api: Backend, model: u32, bus: &str) -> AdapterInfo {
    AdapterInfo {
        name: name.into(),
        vendor: 1,
        device: model,
        device_pci_bus_id: bus.into(),
        ..AdapterInfo::new(kind, api)
    }
}

fn card(api: Backend, bus: &str) -> AdapterInfo {
    adapter("NVIDIA GeForce RTX 4090", DiscreteGpu, api, 0x2684, bus)
}

fn integrated(api: Backend) -> AdapterInfo {
    adapter("AMD Radeon 780M", IntegratedGpu, api, 0x15bf, "0000:c4:00.0")
}

fn software() -> AdapterInfo {
    adapter("llvmpipe", Cpu, Vulkan, 0, "")
}

fn devices(adapters: &[AdapterInfo], wanted: &str) -> Result<Vec<usize>, String> {
    let settings = Settings::parse(|name| (name == "GGML_WGPU_DEVICES").then(|| wanted.to_owned())).unwrap();
    choose(adapters, &settings).map(|choice| choice.devices).map_err(|error| error.to_string())
}

#[test]
fn a_discrete_card_comes_first() {
    assert_eq!(devices(&[integrated(Vulkan), card(Vulkan, "0000:01:00.0")], ""), Ok(vec![1, 0]));
    assert_eq!(devices(&[card(Vulkan, "0000:01:00.0"), integrated(Vulkan)], ""), Ok(vec![0, 1]));
    assert_eq!(devices(&[integrated(Vulkan), card(Dx12, "0000:01:00.0")], ""), Ok(vec![1, 0]));
    assert_eq!(devices(&[integrated(Vulkan)], ""), Ok(vec![0]));
}

#[test]
fn each_card_is_listed_once() {
    let two_apis = [card(Dx12, "0000:01:00.0"), card(Vulkan, "0000:01:00.0")];
    assert_eq!(devices(&two_apis, ""), Ok(vec![1]));
    assert_eq!(choose(&two_apis, &Settings::default()).unwrap().skipped, [Some(Skipped::Duplicate), None]);
    let two_drivers = [integrated(Vulkan), AdapterInfo { name: "RADV PHOENIX".into(), ..integrated(Vulkan) }];
    assert_eq!(devices(&two_drivers, ""), Ok(vec![0]));
    // Metal gives no model number.
    let apple = [adapter("Apple M3", IntegratedGpu, Vulkan, 7, ""), adapter("Apple M3", IntegratedGpu, Metal, 0, "")];
    assert_eq!(devices(&apple, ""), Ok(vec![1]));
}

#[test]
fn identical_cards_are_both_listed() {
    // DX12 gives both the first one's place on the bus.
    let under_dx12 = [card(Dx12, "0000:01:00.0"), card(Dx12, "0000:01:00.0")];
    let under_vulkan = [card(Vulkan, "0000:01:00.0"), card(Vulkan, "0000:02:00.0")];
    assert_eq!(devices(&under_dx12, ""), Ok(vec![0, 1]));
    assert_eq!(devices(&[under_dx12, under_vulkan].concat(), ""), Ok(vec![2, 3]));
    assert_eq!(devices(&[card(Vulkan, ""), card(Vulkan, "")], ""), Ok(vec![0, 1]));
}

#[test]
fn a_software_adapter_is_hidden_or_last() {
    let adapters = [software(), integrated(Vulkan)];
    let choice = choose(&adapters, &Settings::default()).unwrap();
    assert_eq!((choice.devices, choice.skipped), (vec![1], vec![Some(Skipped::Software), None]));
    assert_eq!(choose(&adapters, &Settings { allow_software: true, ..Settings::default() }).unwrap().devices, [1, 0]);
}

#[test]
fn devices_are_picked_by_number_or_name() {
    let adapters = [integrated(Vulkan), card(Vulkan, "0000:01:00.0"), card(Vulkan, "0000:02:00.0"), software()];
    for (wanted, expected) in [
        ("2", vec![0]),
        (" 1, 0 ", vec![2, 1]),
        ("wgpu1", vec![2]),
        ("0,0", vec![1, 1]),
        ("4090", vec![1, 2]),
        ("RADEON, rtx4090", vec![0, 1, 2]),
    ] {
        assert_eq!(devices(&adapters, wanted), Ok(expected), "{wanted}");
    }
    let settings = Settings { devices: vec!["radeon".into()], ..Settings::default() };
    assert_eq!(choose(&adapters, &settings).unwrap().skipped[1], Some(Skipped::LeftOut));
}

#[test]
fn an_unknown_device_is_named_with_the_known_ones() {
    let adapters = [integrated(Vulkan), card(Vulkan, "0000:01:00.0")];
    for wanted in ["2", "Arc"] {
        let known = "0 (NVIDIA GeForce RTX 4090), 1 (AMD Radeon 780M)";
        let expected = format!("GGML_WGPU_DEVICES names '{wanted}', but the devices are: {known}");
        assert_eq!(devices(&adapters, wanted), Err(expected));
    }
}
