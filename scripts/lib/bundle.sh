# shellcheck shell=bash
# Makes a folder of stripped binaries that runs on another machine with no network.

PEER_BUILD=$CACHE/vulkan-peer

# Installs what ggml's Vulkan backend is built with, and sets the CMake options VULKAN_OPTIONS.
use_vulkan_sdk() {
    local vulkan=$CACHE/tools/vulkan headers=$CACHE/tools/spirv-headers
    # Older spirv-tools fail on the peer's attention shader; this one conflicts with spirv-headers.
    conda_packages vulkan shaderc=2026.3 spirv-tools=2026.4 libvulkan-headers libvulkan-loader
    conda_packages spirv-headers spirv-headers
    VULKAN_OPTIONS=(-DGGML_VULKAN=ON -DCMAKE_PREFIX_PATH="$vulkan;$headers")
}

# Builds llama.cpp's Vulkan backend as a module, from the tree that the project's build uses.
build_vulkan_peer() {
    use_vulkan_sdk
    step "Configuring the Vulkan peer" cmake -S "$(configured llama.cpp_SOURCE_DIR)" -B "$PEER_BUILD" \
        "${HOST_OPTIONS[@]}" -DGGML_BACKEND_DL=ON -DLLAMA_BUILD_COMMON=OFF \
        -DLLAMA_BUILD_APP=OFF -DCMAKE_SKIP_RPATH=ON "${VULKAN_OPTIONS[@]}"
    step "Building the Vulkan peer" cmake --build "$PEER_BUILD" --target ggml-vulkan
}

# make_bundle DIR [PROGRAM]...
# Neither backend has a name that ggml scans for, so GGML_BACKEND_PATH picks one for each run.
make_bundle() {
    local bundle=$1 file programs=(llama-bench llama-batched-bench test-backend-ops "${@:2}")
    build_targets "${programs[@]}"
    build_vulkan_peer
    say "Packing $bundle"
    mkdir -p "$bundle/bin"
    {
        printf '%s\n' "${programs[@]}" libggml-{cpu,rpc,wgpu}.so
        (cd "$BIN" && ldd "${programs[@]}") | awk -v bin="$BIN/" 'index($0, " => " bin) { print $1 }'
    } | sort -u | while read -r file; do
        strip -o "$bundle/bin/$file" "$BIN/$file"
    done
    strip -o "$bundle/bin/vulkan-peer.so" "$PEER_BUILD/bin/libggml-vulkan.so"
    # Compute servers often have a driver but no loader.
    cp -fL "$CACHE/tools/vulkan/lib/libvulkan.so.1" "$bundle/bin"
    cc -Wall -Wextra -Werror -O2 -shared -fPIC -isystem "$(configured ggml_SOURCE_DIR)/include" "$LIB/quick_perf.c" \
        -o "$bundle/bin/quick-perf.so"
    (cd "$ROOT" && cp -R --parents scripts tests/host/*.py "$bundle")
}

# require_bundle DIR
require_bundle() {
    [[ -x $1/bin/llama-bench ]] || die "$1 was not made by scripts/bench.sh --pack"
    python3 -c 'import numpy' 2>/dev/null || die "--prebuilt needs python3 with numpy"
}
