# shellcheck shell=bash
# Checks of how the backend gets into a host, and of what it says when it cannot.

source "$LIB/hosts.sh"
source "$ROOT/scripts/checks/packages.sh"
source "$ROOT/scripts/checks/hosts.sh"

MODULE=$BIN/libggml-wgpu.so

# expect_no_device PATTERN
# The host must say why in a line that matches PATTERN, and run the model on its CPU backend.
expect_no_device() {
    [[ -z $(describe_device) ]] || die "WGPU0 is listed"
    expect_output "ggml-wgpu: .*$1" "$BIN/llama-bench" --verbose -m "$SYNTHETIC_MODELS/llama-f16.gguf" -p 0 -n 1 -r 1
}

no_adapter_is_explained() {
    export VK_DRIVER_FILES=$BUILD/no-such-driver.json
    expect_no_device 'no .*adapter'
}

software_adapter_is_hidden() {
    unset GGML_WGPU_ALLOW_SOFTWARE
    expect_no_device GGML_WGPU_ALLOW_SOFTWARE
}

other_version_is_refused() {
    local built other=0.26.0
    built=$(ggml_version)
    expect_output "ggml-wgpu: .*($built.*$other|$other.*$built)" "$BIN/test-wgpu-other-version" "$MODULE" $other
    expect_output 'the module loaded' not "$BIN/test-wgpu-other-version" "$MODULE" "$built"
}

not() { ! "$@"; }

# ggml scans the program's folder for modules, so the program moves to one without ours.
backend_path_loads_module() {
    local folder=$BUILD/backend-path
    mkdir -p "$folder"
    cp "$BIN"/{test-backend-ops,libggml-cpu.so} "$folder"
    export LD_LIBRARY_PATH=$BIN:$LD_LIBRARY_PATH
    local run=("$folder/test-backend-ops" test -b WGPU0 -o SQR -p 'type=f32')
    expect_output "no device named 'WGPU0'" not "${run[@]}"
    GGML_BACKEND_PATH=$MODULE "${run[@]}"
}

# configure_example FOLDER module|shared|static GGML [CMAKE OPTION]...
configure_example() { configure_host tests/host/shim "$1" "$2" -DGGML_DIR="$3" "${@:4}"; }

# example_finds_backend NAME module|shared|static CMAKE OPTION
example_finds_backend() {
    local folder=$BUILD/shim/$1
    configure_example "$folder" "$2" "$(configured ggml_SOURCE_DIR)" -DGGML_CPU=OFF "$3"
    cmake --build "$folder" --target host api
    "$folder/bin/host"
    "$folder/bin/api"
}

# ggml_version_works VERSION TREE
ggml_version_works() {
    local folder=$BUILD/shim/ggml-$1
    configure_example "$folder" shared "$2" "$SHIM"
    cmake --build "$folder" --target host api drift ggml-wgpu-check
    "$folder/bin/host"
    "$folder/bin/api"
    "$folder/bin/drift"
    expect_output "ggml $1 " "$folder/bin/ggml-wgpu-check"
}

# The pinned tree stands in for the others, with only its version changed.
unsupported_trees_are_refused() {
    local folder=$BUILD/shim/unsupported pinned version output
    pinned=$(configured ggml_SOURCE_DIR)
    rm -rf "$folder"
    mkdir -p "$folder/tree"
    ln -s "$pinned"/{cmake,include,src} "$folder/tree"
    for version in 0.13.0 1.1.0 2.0.0; do
        sed "s/^set(GGML_VERSION_BASE .*/set(GGML_VERSION_BASE $version)/" "$pinned/CMakeLists.txt" >"$folder/tree/CMakeLists.txt"
        output=$(not configure_example "$folder/build" shared "$folder/tree" "$SHIM" -DGGML_CPU=OFF 2>&1)
        expect_output "supports ggml 0.13.1 to 1.0.x, but this tree has ggml $version" tr -s ' \n' ' ' <<<"$output"
    done
}

self_check_reports() {
    local check=$BIN/ggml-wgpu-check report pattern
    report=$(expect_output '^1 of 1 devices passed' "$check")
    echo "$report"
    for pattern in 'tier best' 'features: .*matrices' 'limits: buffers of' 'q4_K.*: ok' 'bandwidth: [0-9.]+ GB/s'; do
        grep -qE "$pattern" <<<"$report" || die "the report lacks: $pattern"
    done
    GGML_WGPU_ALLOW_SOFTWARE=0 expect_output 'skipped: it is a software adapter' not "$check"
    GGML_WGPU_TIER=fast expect_output "FAILED: GGML_WGPU_TIER is 'fast'" not "$check"
    VK_DRIVER_FILES=$BUILD/no-such-driver.json expect_output 'FAILED: no device' not "$check"
}

# crate_builds_for RUST_TARGET
# With no SDK for the target nothing can be linked, but the archive says what it needs, and CMake must name all that.
crate_builds_for() {
    local folder=$BUILD/cross/$1 library libraries options
    options=(--locked --lib --features glue --target "$1" --target-dir "$folder")
    cargo clippy "${options[@]}" -- -D warnings
    libraries=$(cargo rustc "${options[@]}" --crate-type staticlib -- --print native-static-libs 2>&1 |
        sed -n 's/^note: native-static-libs://p' | sed -E 's/ -framework| -l(System|c|m)\b| \/defaultlib:\w+|\.lib//g; s/ -l/ /g')
    [[ $libraries ]] || die "rustc lists no libraries"
    for library in $libraries; do
        grep -qw "$library" cmake/engine.cmake || die "cmake/engine.cmake does not link $library"
    done
}

loading_checks() {
    local mode
    conda_packages libpng libpng zlib pkgconf
    fetch_whisper
    fetch_ggml_0_26
    check "package" package_builds_examples
    check "no adapter" no_adapter_is_explained
    check "software adapter is hidden" software_adapter_is_hidden
    check "other ggml version is refused" other_version_is_refused
    check "unsupported ggml trees are refused" unsupported_trees_are_refused
    check "GGML_BACKEND_PATH" backend_path_loads_module
    check "self-check" self_check_reports
    for mode in module shared static; do
        check "shim, $mode" example_finds_backend $mode $mode "$SHIM"
    done
    check "added after ggml" example_finds_backend added shared -DBACKEND_DIR="$ROOT"
    check "ggml $(ggml_version)" ggml_version_works "$(ggml_version)" "$(configured ggml_SOURCE_DIR)"
    check "ggml 0.26.0" ggml_version_works 0.26.0 "$GGML_0_26"
    check "ggml 0.13.1" ggml_version_works 0.13.1 "$WHISPER/ggml"
}

full_loading_checks() {
    local mode target
    prepare_whisper_model
    for target in aarch64-apple-darwin x86_64-pc-windows-msvc; do
        rust_target $target
        check "cross-compilation, $target" crate_builds_for $target
    done
    check "llama-cli and llama-server" llama_tools_answer
    check "llama-cpp-python" python_binding_answers
    check "whisper.cpp" whisper_transcribes
    check "FetchContent" fetched_project_builds_examples
    for mode in module static; do
        check "installation, $mode" installation_builds_examples $mode
    done
}
