//! The process's devices. ggml never releases a registry, so neither are these; and a driver that is shut down
//! while the process exits may crash.

use std::ffi::CString;
use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::{Arc, LazyLock};

use foldhash::HashSet;
use foldhash::quality::FixedState;
use parking_lot::Mutex;

use super::guard::{c_string, reported, set_last_error};
use super::host::ggml_wgpu_glue_codebook;
use crate::error::Error;
use crate::fusion::RULES;
use crate::gpu::{Adapter, Fusion, adapters};
use crate::graph::{Node, NodeRef, codebook};
use crate::plan::Plan;
use crate::settings::Settings;

const MOST_ACCEPTED: usize = 1 << 15;

pub struct Gpu {
    pub adapter: Adapter,
    pub fusion: Arc<Fusion>,
    pub name: CString,
    pub host_name: CString,
    pub description: CString,
    pub pci_id: CString,
    /// Hosts ask about the same op again and again, so these keep the hashes of accepted ops, and the logged refusals.
    accepted: Mutex<HashSet<u64>>,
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

/// Covers all that planning a single op looks at.
fn fingerprint(node: NodeRef) -> u64 {
    let mut hasher = FixedState::default().build_hasher();
    node.all_sources().chain([node]).for_each(|node| Node::hash(&node, &mut hasher));
    hasher.finish()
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
            host_name: c_string(&format!("{name}_Host")),
            description: c_string(&info.name),
            pci_id: c_string(&info.device_pci_bus_id.to_lowercase()),
            fusion: Arc::default(),
            accepted: Mutex::default(),
            explained: Mutex::default(),
            adapter,
        }
    }

    pub fn accepts(&self, node: NodeRef) -> bool {
        let hash = fingerprint(node);
        if self.accepted.lock().contains(&hash) {
            return true;
        }
        let Err(reason) = Plan::check(node, &self.adapter.caps) else {
            let mut accepted = self.accepted.lock();
            if accepted.len() == MOST_ACCEPTED {
                accepted.clear();
            }
            accepted.insert(hash);
            return true;
        };
        let message = format!("declines {}: {reason}", node.op);
        if self.explained.lock().insert(message.clone()) {
            log::debug!("{message}");
        }
        false
    }
}
