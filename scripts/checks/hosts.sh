# shellcheck shell=bash
# Checks of unmodified programs, built with the one flag.

llama_tools_answer() {
    local folder=$BUILD/shim/llama options=(--model "$REAL_MODEL" --ctx-size 512 --verbose)
    configure_host "$(configured llama.cpp_SOURCE_DIR)" "$folder" shared "$SHIM" -DLLAMA_OPENSSL=OFF -DLLAMA_USE_PREBUILT_UI=OFF
    cmake --build "$folder" --target llama-cli llama-server
    expect_on_device 'capital of France is Paris' "$folder/bin/llama-cli" "${options[@]}" \
        --prompt 'What is the capital of France?' --single-turn --temp 0 --n-predict 10
    expect_on_device '^answer: .*Paris' "$PYTHON" tests/host/embedding/chat_server.py "$folder/bin/llama-server" "${options[@]}"
}

python_binding_answers() {
    leave_checkout
    python3 -m venv "$OUTSIDE"
    "$OUTSIDE/bin/pip" install diskcache jinja2 numpy typing-extensions
    # All but the first option only shorten the build.
    CMAKE_ARGS="$SHIM -DGGML_WGPU_CARGO_TARGET_DIR=$CARGO_DIR -DLLAVA_BUILD=OFF -DCMAKE_CXX_FLAGS_RELEASE=-O0" \
        "$OUTSIDE/bin/pip" install --no-cache-dir --no-deps --requirement cmake/pinned-llama.txt
    expect_on_device '^answer: .*Paris' "$OUTSIDE/bin/python" -c '
import sys, llama_cpp
model = llama_cpp.Llama(sys.argv[1], n_gpu_layers=-1)
print("answer:", model("The capital of France is", max_tokens=2, temperature=0)["choices"][0]["text"])' "$REAL_MODEL"
}

whisper_transcribes() {
    local folder=$BUILD/shim/whisper
    # Without that macro whisper.cpp drops the log of where ops run.
    configure_whisper "$folder" shared -DCMAKE_CXX_FLAGS=-DWHISPER_DEBUG
    cmake --build "$folder" --target whisper-cli
    local run=("$folder/bin/whisper-cli" --model "$WHISPER_MODEL" --file "$WHISPER/samples/jfk.wav" --no-timestamps)
    "${run[@]}" --no-gpu >"$folder/cpu.txt"
    GGML_SCHED_DEBUG=1 "${run[@]}" >"$folder/gpu.txt" 2>"$folder/gpu.log"
    expect_output 'ask not what your country can do for you' cat "$folder/gpu.txt"
    diff "$folder/cpu.txt" "$folder/gpu.txt"
    grep -m 1 'SPLIT #0: WGPU0' "$folder/gpu.log"
    not grep -m 1 'SPLIT #[0-9]*: CPU' "$folder/gpu.log"
}
