# shellcheck shell=bash
# Provides the real model that the demo and the tests run.

REAL_MODEL_NAME=SmolLM2-135M-Instruct
export REAL_MODEL=$CACHE/models/$REAL_MODEL_NAME-Q4_K_M.gguf

convert_real_model() {
    local unquantised=$CACHE/models/$REAL_MODEL_NAME-F16.gguf
    "$PYTHON" "$LIB/convert_model.py" --downloads "$CACHE/huggingface" \
        "HuggingFaceTB/$REAL_MODEL_NAME" "$unquantised"
    "$BIN/llama-quantize" "$unquantised" "$REAL_MODEL.partial" Q4_K_M
    mv "$REAL_MODEL.partial" "$REAL_MODEL"
    rm "$unquantised"
}

# Needs llama-quantize to be built.
prepare_real_model() {
    [[ -e $REAL_MODEL ]] && return
    python_packages numpy huggingface_hub
    step "Downloading $REAL_MODEL_NAME (270 MB), converting and quantising it" convert_real_model
}
