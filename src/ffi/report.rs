//! Describes the machine's adapters, for bug reports.

use std::ffi::CString;
use std::sync::LazyLock;

use super::guard::{c_string, reported};
use super::registry::{GPUS, Gpu};
use crate::gpu::survey;
use crate::settings::Settings;

pub static ADAPTER_REPORT: LazyLock<CString> = LazyLock::new(|| {
    let lines = reported(lines).unwrap_or_else(|error| vec![error.to_string()]);
    c_string(&(lines.join("\n") + "\n"))
});

fn lines() -> crate::error::Result<Vec<String>> {
    let settings = Settings::from_environment()?;
    let adapters = survey(&settings)?;
    let mut lines = vec![
        format!("{} on {}, tier {:?}", std::env::consts::OS, std::env::consts::ARCH, settings.tier).to_lowercase(),
        format!("adapters found: {}", adapters.len()),
    ];
    for (info, skipped) in adapters {
        lines.push(format!(
            "  {} ({:?}, {:?}, {:04x}:{:04x}), driver {} {}",
            info.name, info.backend, info.device_type, info.vendor, info.device, info.driver, info.driver_info
        ));
        lines.extend(skipped.map(|reason| format!("    skipped: {reason}")));
    }
    lines.extend(GPUS.iter().flat_map(device_lines));
    Ok(lines)
}

fn device_lines(gpu: &Gpu) -> [String; 3] {
    let (info, caps) = (&gpu.adapter.info, &gpu.adapter.caps);
    [
        format!("{} is {} ({:?})", gpu.name.to_string_lossy(), info.name, info.backend),
        format!("  features: {}", caps.features()),
        format!(
            "  limits: buffers of {} MiB, {} bindings of {} MiB, workgroups of {} threads and {} KiB, {} bytes of immediates",
            caps.max_buffer >> 20,
            caps.storage_bindings,
            caps.max_binding >> 20,
            caps.max_threads,
            caps.shared_bytes >> 10,
            caps.immediate_bytes
        ),
    ]
}
