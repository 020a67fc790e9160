//! The process's devices. ggml never releases a registry, so neither are these; and a driver that is shut down
//! while the process exits may crash.

use std::ffi::CString;
use std::sync::{Arc, LazyLock};

use foldhash::HashSet;
use parking_lot::Mutex;

use super::guard::{c_string, reported, set_last_error};
use super::host::ggml_wgpu_glue_codebook;
use crate::error::Error;
use crate::fusion::RULES;
use crate::gpu::{Adapter, Fusion, adapters};
use crate::graph::{NodeRef, codebook};
use crate::plan::Plan;
use crate::settings::Settings;

pub struct Gpu {
    pub adapter: Adapter,
    pub fusion: Arc<Fusion>,
    pub name: CString,
    pub description: CString,
    pub pci_id: CString,
    /// The refusals that have been logged. Hosts ask about the same op again and again.
    explained: Mutex<HashSet<String>>,
}

pub static RULE_NAMES: LazyLock<[CString; RULES.len()]> = LazyLock::new(|| RULES.map(|rule| c_string(rule.name)));

pub static GPUS: LazyLock<Vec<Gpu>> = LazyLock::new(|| {
    let found = reported(|| match adapters(Settings::from_environment()?) {
        // Not a fault: the host goes on with its other backends.
        Err(reason @ Error::NoAdapter(_)) => {
            log::warn!("{reason}");
            set_last_error(&reason.to_string());
            Ok(Vec::new())
        }
        found => found,
    });
    found.unwrap_or_default().into_iter().enumerate().map(|(index, adapter)| Gpu::new(index, adapter)).collect()
});

/// Empty if the host has none of that name.
fn host_table(name: &str) -> &'static [u8] {
    let mut size = 0;
    // SAFETY: the name is a C string, and both it and `size` outlive the call.
    let data = unsafe { ggml_wgpu_glue_codebook(c_string(name).as_ptr(), &mut size) };
    // SAFETY: what is not null is a constant array of `size` bytes.
    if data.is_null() { &[] } else { unsafe { std::slice::from_raw_parts(data, size) } }
}

impl Gpu {
    fn new(index: usize, mut adapter: Adapter) -> Self {
        adapter.codebooks = codebook::buffer_contents(host_table);
        let (info, caps) = (&adapter.info, &adapter.caps);
        let name = format!("WGPU{index}");
        let features = caps.features();
        log::info!("{name} is {} ({:?}, {} {}): {features}", info.name, info.backend, info.driver, info.driver_info);
        Self {
            name: c_string(&name),
            description: c_string(&info.name),
            pci_id: c_string(&info.device_pci_bus_id.to_lowercase()),
            fusion: Arc::default(),
            explained: Mutex::default(),
            adapter,
        }
    }

    pub fn accepts(&self, node: NodeRef) -> bool {
        let Err(reason) = Plan::check(node, &self.adapter.caps) else { return true };
        let message = format!("declines {}: {reason}", node.op);
        if self.explained.lock().insert(message.clone()) {
            log::debug!("{message}");
        }
        false
    }
}
