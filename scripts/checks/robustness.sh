# shellcheck shell=bash
# Checks under low limits, faults and watchful tools, and on several devices. They run on any adapter.

LARGE_MODEL=$SYNTHETIC_MODELS/special/large-output.gguf
TALKING_MODEL=$SYNTHETIC_MODELS/special/talking.gguf

# limited LIMITS COMMAND...
limited() { GGML_WGPU_LIMITS=$1 "${@:2}"; }

# exits_cleanly RUNS
exits_cleanly() {
    local run ways=(freed in-use from-a-thread unloaded)
    for ((run = 0; run < $1; run++)); do
        "$BIN/test-wgpu-exit" "${ways[run % 4]}"
    done
}

free_port() { "$PYTHON" -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])'; }

several_devices() {
    local addresses=() port
    trap 'kill $(jobs -p)' EXIT
    for _ in 1 2; do
        port=$(free_port)
        "$BIN/ggml-rpc-server" --device WGPU0 --host 127.0.0.1 --port "$port" &
        until (: <>"/dev/tcp/127.0.0.1/$port") 2>/dev/null; do
            kill -0 $! && sleep 0.1 || return
        done
        addresses+=("127.0.0.1:$port")
    done
    expect_output '^6 cases passed' "$BIN/test-wgpu-several-devices" "$SYNTHETIC_MODELS"/{llama,qwen3moe}-f16.gguf "${addresses[@]}"
}

# With 64 MiB beyond the margin that --fit keeps, the output matrix has to stay on the host.
fit_follows_free_memory() {
    GGML_WGPU_LIMITS=memory=1088M expect_output 'offloaded 0/2 layers' "$BIN/llama-bench" --verbose --fit-target 1024 \
        -m "$LARGE_MODEL" -p 0 -n 1 -r 1
    GGML_WGPU_LIMITS=memory=2G expect_output 'offloaded 2/2 layers' "$BIN/llama-bench" --verbose --fit-target 1024 \
        -m "$LARGE_MODEL" -p 0 -n 1 -r 1
}

# in_scratch_folder COMMAND...
# For programs that leave files where they run.
in_scratch_folder() {
    local folder
    folder=$(mktemp -d -p "$BUILD")
    (cd "$folder" && TMPDIR=$folder "$@")
    rm -r "$folder"
}

robustness_checks() {
    local tier model=$SYNTHETIC_MODELS/llama-f16.gguf paged=binding=1M,buffer=1536K
    check "large tensors" "$BIN/test-wgpu-large-tensors"
    check "large tensors, in pages" limited binding=128M,buffer=128M in_tier baseline \
        "$BIN/test-wgpu-large-tensors" "$LARGE_MODEL"
    check "transfers, in pages" limited $paged "$BIN/test-wgpu-transfers"
    check "random graphs, best tier" "$BIN/test-wgpu-random-graphs" 0 16
    check "random graphs, in pages" limited $paged in_tier baseline "$BIN/test-wgpu-random-graphs" 16 16
    check "buffer lifetimes" limited buffer=1M "$BIN/test-wgpu-buffer-lifetimes"
    for tier in best baseline; do
        check "subgroups, $tier tier" in_tier $tier "$BIN/test-wgpu-subgroups"
    done
    check "faults" "$BIN/test-wgpu-faults" "$model"
    check "leaks" "$BIN/test-wgpu-leaks" "$model"
    check "exits" exits_cleanly 8
    check "pipeline cache" "$PYTHON" "$ROOT/tests/host/pipeline_cache.py" "$BIN/test-wgpu-exit" freed
    check "several devices and machines" several_devices
    check "--fit" fit_follows_free_memory
    check "test-thread-safety" expect_output 'WGPU0 compute buffer' "$BIN/test-thread-safety" --verbose \
        -m "$TALKING_MODEL" -ngl 99 -p 'The meaning of life is' -n 32 -c 256 -ub 32 -np 4 -t 1
    check "test-llama-context" in_scratch_folder "$BIN/test-llama-context" -m "$TALKING_MODEL" --device WGPU0 -t 1
}

full_robustness_checks() {
    check "huge tensors" "$BIN/test-wgpu-large-tensors" huge
    check "many random graphs" limited binding=1M,buffer=1536K "$BIN/test-wgpu-random-graphs" 32 200
    check "200 exits" exits_cleanly 200
    check "test-backend-sampler" runs_on_device "$BIN/test-backend-sampler" --model "$TALKING_MODEL" --device gpu
    # Alone, since it watches all of the device's memory.
    finish_checks
    check "soak" "$PYTHON" "$ROOT/tests/host/soak.py" "$BIN/llama-server" "$TALKING_MODEL"
    finish_checks
}
