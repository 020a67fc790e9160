# shellcheck shell=bash
# Checks of what the backend computes.

DATA=$ROOT/tests/host/data
SYNTHETIC_MODELS=$BUILD/test-models
RECORD=()

# in_tier best|baseline COMMAND...
in_tier() {
    # Narrow vectors are quicker for lavapipe to compile, and the baseline tier cannot tell.
    [[ $1 == best ]] || export GGML_WGPU_TIER=$1 LP_NATIVE_VECTOR_WIDTH=128
    "${@:2}"
}

# The profile names the kernels that COMMAND ran, for every_kernel_ran.
profiled() { GGML_WGPU_PROFILE=1 "$@"; }

# These programs also pass when they find no device.
runs_on_device() { expect_output WGPU0 "$@"; }

write_synthetic_models() {
    rm -rf "$SYNTHETIC_MODELS"
    "$PYTHON" "$ROOT/tests/host/synthetic_models.py" "$SYNTHETIC_MODELS"
}

op_sample() { "$PYTHON" tests/host/op_sample.py "${RECORD[@]}" "$BIN/test-backend-ops" "$DATA/op-sample.txt"; }

ops_table() { "$PYTHON" tests/host/ops_table.py "${RECORD[@]}" "$BIN/test-backend-ops" docs/ops.md; }

dispatch_counts() {
    "$PYTHON" tests/host/dispatch_counts.py "${RECORD[@]}" "$BIN/llama-bench" "$DATA/dispatches-per-layer.json"
}

# llama_archs LEAST [PATTERN]
llama_archs() { "$PYTHON" "$ROOT/tests/host/arch_suite.py" "$BIN/test-llama-archs" "$@"; }

# test-fusion's baseline has one entry for each architecture, so it gets one model of each.
fusion_counts() {
    local models=$BUILD/fusion-models baseline=$DATA/fusions.csv name
    mkdir -p "$models"
    for name in llama-f16 qwen2-f16 qwen3-f16 qwen3moe-f16; do
        ln -sf "$SYNTHETIC_MODELS/$name.gguf" "$models"
    done
    local run=("$BIN/test-fusion" --models "$models" --device WGPU0)
    ((${#RECORD[@]} == 0)) || "${run[@]}" --record "$baseline"
    # It passes over a missing device, and over a model that it cannot load.
    expect_output "summary: $(grep -vc '^#' "$baseline") ok, 0 failed" "${run[@]}" --check "$baseline"
}

every_kernel_ran() {
    local ran missing
    ran=$(xargs -d '\n' sed -n 's|.*ggml-wgpu: profile: .* GB/s  *\([^ ]*\).*|\1|p' <"$PASSED_LOGS" | sort -u)
    missing=$(comm -23 <(basename -s .wgsl shaders/kernels/*.wgsl | sort) <(echo "$ran"))
    [[ -z $missing ]] || die "no passing test ran these kernels: ${missing//$'\n'/ }"
}

# synthetic_models TIER
# Without --full the tiers share the models out, as lavapipe takes up to two minutes to compile one's kernels.
synthetic_models() {
    local models=("$SYNTHETIC_MODELS"/*.gguf)
    if [[ -z $FULL && $1 == best ]]; then
        models=("$SYNTHETIC_MODELS"/{llama-f16,llama-q4km,qwen3moe-f16,rwkv6qwen2-f16}.gguf)
    elif [[ -z $FULL ]]; then
        models=("$SYNTHETIC_MODELS"/{gemma3-q4km,qwen2-merged-qkv-q5km,qwen3moe-q4km}.gguf)
    fi
    in_tier "$1" "$BIN/test-wgpu-synthetic-models" "${models[@]}"
}

# Those that suit any adapter. The longest start first.
device_checks() {
    local tier name
    for tier in best baseline; do
        check "synthetic models, $tier tier" synthetic_models $tier
        check "transfers, $tier tier" in_tier $tier "$BIN/test-wgpu-transfers"
        check "repacked weights, $tier tier" in_tier $tier "$BIN/test-wgpu-repacked-weights" $FULL
        check "f16 overflow, $tier tier" in_tier $tier profiled "$BIN/test-wgpu-overflow"
        check "attention, $tier tier" in_tier $tier "$BIN/test-wgpu-attention"
        check "rare ops, $tier tier" in_tier $tier profiled "$BIN/test-wgpu-rare-ops"
        for name in formats recurrent-edges; do
            check "${name/-/ }, $tier tier" in_tier $tier "$BIN/test-wgpu-$name"
        done
    done
    check "test-backend-tensor" runs_on_device "$BIN/test-backend-tensor"
    # Its summary ends in another way if it skips a test.
    check "test-backend-sched" runs_on_device expect_output 'tests passed$' "$BIN/test-backend-sched" -v
    check "test-sleep" expect_output 'WGPU0 .* time: OK' "$BIN/test-sleep"
    check "test-llama-archs" llama_archs 5 'llama|qwen2|qwen3|qwen3moe'
}

full_device_checks() {
    local tier
    for tier in best baseline; do
        check "all of test-backend-ops, $tier tier" in_tier $tier "$PYTHON" "$ROOT/tests/host/op_suite.py" \
            "$BIN/test-backend-ops" 24600
    done
    check "gradients" "$PYTHON" "$ROOT/tests/host/grad_suite.py" "$BIN/test-backend-ops" 897
    check "all of test-llama-archs" llama_archs 159
    check "test-opt" runs_on_device "$BIN/test-opt"
}
