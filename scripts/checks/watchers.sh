# shellcheck shell=bash
# Checks that need lavapipe, or tools that watch a run.

LAYERS=$CACHE/tools/validation

# validated COMMAND...
# Under Vulkan's validation layers, which stop the program at their first error.
validated() {
    export VK_LAYER_PATH=$LAYERS/share/vulkan/explicit_layer.d VK_INSTANCE_LAYERS=VK_LAYER_KHRONOS_validation
    export VK_LAYER_DEBUG_ACTION=VK_DBG_LAYER_ACTION_LOG_MSG,VK_DBG_LAYER_ACTION_BREAK VK_LAYER_VALIDATE_SYNC=1
    # naga gives every array a stride, in workgroup memory too: https://github.com/gfx-rs/wgpu/issues/7696
    export VK_LAYER_MESSAGE_ID_FILTER=VUID-StandaloneSpirv-None-10684
    mkdir -p "$LAYERS/runtime"
    ln -sf "$LAYERS/lib/libVkLayer_khronos_validation.so" "$LAYERS/runtime"
    export LD_LIBRARY_PATH=$LAYERS/runtime:$LD_LIBRARY_PATH
    VK_LOADER_DEBUG=layer expect_output 'Inserted device layer "VK_LAYER_KHRONOS_validation"' \
        "$BIN/test-wgpu-exit" freed >/dev/null
    "$@"
}

# The glue is compiled with AddressSanitizer, whose allocator and memcpy then watch the engine too.
sanitised() {
    local folder=$BUILD/tests/host/sanitised
    cp "$BIN"/{libggml-cpu.so,test-wgpu-{transfers,buffer-lifetimes,random-graphs,several-devices}} "$folder"
    export LD_LIBRARY_PATH=$BIN:$LD_LIBRARY_PATH GGML_BACKEND_PATH=$folder/libggml-wgpu-sanitised.so
    LD_PRELOAD="$(cc -print-file-name=libasan.so) libstdc++.so.6"
    export LD_PRELOAD LSAN_OPTIONS=suppressions=$DATA/foreign-leaks.txt
    "$folder/test-wgpu-transfers"
    "$folder/test-wgpu-buffer-lifetimes" --only four
    "$folder/test-wgpu-random-graphs" 0 3
    "$folder/test-wgpu-several-devices" "$SYNTHETIC_MODELS"/{llama,qwen3moe}-f16.gguf --only split
}

# At this width lavapipe has subgroups but no matrices, as most integrated cards do.
narrow_subgroups() {
    export LP_NATIVE_VECTOR_WIDTH=128
    expect_output 'subgroups of 4$' "$BIN/llama-bench" --verbose --list-devices
    "$BIN/test-wgpu-subgroups"
}

watched_checks() {
    check "AddressSanitizer" sanitised
    check "subgroups of 4" narrow_subgroups
}
