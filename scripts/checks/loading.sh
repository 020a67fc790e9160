# shellcheck shell=bash
# Checks of how the backend gets into a host, and of what it says when it cannot.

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

# build_with_shim SOURCE FOLDER module|shared|static TARGET [CMAKE OPTION]...
build_with_shim() {
    local source=$1 folder=$2 mode=$3 target=$4 shared=ON modules=OFF
    [[ $mode == static ]] && shared=OFF
    [[ $mode == module ]] && modules=ON
    cmake -S "$source" -B "$folder" "${HOST_OPTIONS[@]}" -DBUILD_SHARED_LIBS=$shared -DGGML_BACKEND_DL=$modules \
        -DCMAKE_PROJECT_ggml_INCLUDE="$ROOT/cmake/ggml-wgpu.cmake" -DGGML_WGPU_CARGO_TARGET_DIR="$CARGO_DIR" "${@:5}"
    cmake --build "$folder" --target "$target"
}

# shim_builds_example module|shared|static
shim_builds_example() {
    local folder=$BUILD/shim/$1
    build_with_shim tests/host/shim "$folder" "$1" host -DGGML_DIR="$(configured ggml_SOURCE_DIR)" -DGGML_CPU=OFF
    "$folder/bin/host"
}

# shim_builds_llama shared|static
shim_builds_llama() {
    local folder=$BUILD/shim/llama-$1
    build_with_shim "$(configured llama.cpp_SOURCE_DIR)" "$folder" "$1" llama-bench \
        -DLLAMA_OPENSSL=OFF -DLLAMA_USE_PREBUILT_UI=OFF
    expect_output 'layer +0 assigned to device WGPU0' \
        "$folder/bin/llama-bench" --verbose -m "$SYNTHETIC_MODELS/llama-q4km.gguf" -p 0 -n 1 -r 1
}

loading_checks() {
    local mode
    check "no adapter" no_adapter_is_explained
    check "software adapter is hidden" software_adapter_is_hidden
    check "other ggml version is refused" other_version_is_refused
    check "GGML_BACKEND_PATH" backend_path_loads_module
    for mode in module shared static; do
        check "shim, $mode" shim_builds_example $mode
    done
}

full_loading_checks() {
    local mode
    for mode in shared static; do
        check "shim in llama.cpp, $mode" shim_builds_llama $mode
    done
}
