//! Compiles the C glue against the host's own ggml headers. CMake sets the variables; see docs/building.md.

use std::env;
use std::path::PathBuf;

fn setting(name: &str) -> Option<String> {
    println!("cargo::rerun-if-env-changed={name}");
    env::var(name).ok()
}

fn required(name: &str) -> String {
    setting(name).unwrap_or_else(|| panic!("the glue feature needs {name}; build through CMake, which sets it"))
}

fn main() {
    // The templates are embedded by a macro, which cargo cannot see into.
    println!("cargo::rerun-if-changed=shaders");
    if env::var_os("CARGO_FEATURE_GLUE").is_none() {
        return;
    }
    let ggml = PathBuf::from(required("GGML_WGPU_GGML_DIR"));
    let headers = [ggml.join("include"), ggml.join("src")];
    println!("cargo::rerun-if-changed=ggml-glue");
    let private = ["src/ggml-impl.h", "src/ggml-backend-impl.h", "src/ggml-common.h"];
    for header in ["include/ggml.h", "include/ggml-backend.h"].into_iter().chain(private) {
        println!("cargo::rerun-if-changed={}", ggml.join(header).display());
    }
    let mut build = cc::Build::new();
    // As system headers, so that only our own code answers for warnings.
    for directory in headers {
        if build.get_compiler().is_like_msvc() {
            build.include(directory)
        } else {
            build.flag("-isystem").flag(directory)
        };
    }
    build
        .std("c11")
        .files(["backend", "buffer", "codebooks", "describe", "registry"].map(|name| format!("ggml-glue/{name}.c")))
        .define("GGML_WGPU_BUILT_FOR", format!("\"{}\"", required("GGML_WGPU_GGML_VERSION")).as_str())
        .warnings_into_errors(setting("GGML_WGPU_WERROR").is_some_and(|value| value == "1"))
        .compile("ggml-wgpu-glue");
    // Drivers keep threads that run this code, so the library must outlive ggml_backend_unload.
    if env::var("CARGO_CFG_TARGET_OS").is_ok_and(|os| os == "linux") {
        println!("cargo::rustc-link-arg=-Wl,-z,nodelete");
    }
}
