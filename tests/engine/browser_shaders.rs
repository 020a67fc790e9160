//! Writes out the kernel variants that browsers get, for tests/browser/shaders.test.ts to give to Tint.

use std::collections::BTreeSet;
use std::path::PathBuf;

use ggml_wgpu::caps::Caps;
use ggml_wgpu::kernels::{Dialect, render_in};

use crate::devices::{DISCRETE, INTEGRATED};
use crate::shaders::variants;

#[test]
#[ignore = "scripts/checks/browser.sh runs it, and checks what it writes"]
fn write_for_tint() {
    let folder = PathBuf::from(std::env::var_os("SHADER_FOLDER").expect("SHADER_FOLDER says where"));
    let in_browser = |caps| Caps { matrix: None, immediate_bytes: 0, storage_bindings: 10, cores: 64, ..caps };
    let browsers = [
        ("baseline", Caps::BASELINE, false),
        ("narrow-subgroups", Caps { f16: false, ..in_browser(INTEGRATED) }, true),
        ("wide-subgroups", in_browser(DISCRETE), true),
    ];
    for (name, caps, packed_dots) in browsers {
        let folder = folder.join(name);
        std::fs::create_dir_all(&folder).unwrap();
        let render = |key| render_in(Dialect::Browser { packed_dots }, key, &caps).unwrap();
        let keys = variants(&caps);
        let sources: BTreeSet<_> = keys.iter().map(|key| (key.kernel, render(key))).collect();
        for (index, (kernel, source)) in sources.iter().enumerate() {
            std::fs::write(folder.join(format!("{kernel}-{index}.wgsl")), source).unwrap();
        }
    }
}
