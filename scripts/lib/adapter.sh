# shellcheck shell=bash
# Finds a GPU, or provides a software adapter.

# Prints the description of WGPU0, or nothing. Needs llama-bench to be built.
describe_device() { "$BIN/llama-bench" --list-devices 2>/dev/null | sed -n 's/^ *WGPU0: //p'; }

# Makes lavapipe the only Vulkan driver. Mesa 26 has the cooperative matrices of the best tier.
use_lavapipe() {
    local prefix=$CACHE/tools/lavapipe
    conda_packages lavapipe 'mesa-lavapipe=26.2' libvulkan-loader
    # The driver needs a newer C++ runtime than a host may load first. The prefix's other libraries
    # stay off the search path, where they would shadow the system's.
    mkdir -p "$prefix/runtime"
    ln -sf "$prefix"/lib/{libvulkan.so.1,libstdc++.so.6,libgcc_s.so.1} "$prefix/runtime"
    export LD_LIBRARY_PATH=$prefix/runtime${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
    VK_DRIVER_FILES=$(echo "$prefix"/share/vulkan/icd.d/lvp_icd*.json)
    export VK_DRIVER_FILES MESA_SHADER_CACHE_DIR=$CACHE/lavapipe-shaders GGML_WGPU_ALLOW_SOFTWARE=1
}
