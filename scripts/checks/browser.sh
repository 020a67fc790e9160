# shellcheck shell=bash
# The WebAssembly build, the JavaScript module and the chat page. Needs lavapipe to be in use.

source "$LIB/web_build.sh"

# node_test NAME
# Dawn keeps a process alive while it has a device.
node_test() { node --test --test-force-exit --test-reporter spec "$ROOT/tests/browser/$1.test.ts"; }

# emscripten is a large download, so the system's compiler stands in. It does not know the attributes of imports.
lint_web_host() {
    cc -fsyntax-only -Wall -Wextra -Werror -Wno-attributes -isystem "$(configured llama.cpp_SOURCE_DIR)/include" \
        -isystem "$(configured ggml_SOURCE_DIR)/include" "$ROOT/web/host.c"
}

lint_javascript() {
    tsc --project "$ROOT/tests/browser"
    (cd "$ROOT" && prettier --check --print-width 120 {web/{src,node},tests/browser}/*.ts examples/chat/*.js)
}

tint_accepts_shaders() {
    export SHADER_FOLDER=$WEB/shaders
    rm -rf "$SHADER_FOLDER"
    cargo test --locked --target-dir "$CARGO_DIR" --test engine -- --ignored write_for_tint
    node_test shaders
}

browser_checks() {
    use_node
    rust_target "$WASM_TARGET"
    check "browser: clippy" wasm_cargo clippy -- -D warnings
    check "browser: C warnings" lint_web_host
    check "browser: types and format" lint_javascript
    check "browser: shaders under Tint" tint_accepts_shaders
}

# The prompt is written out, so that the comparison covers the chat template too.
native_answer() {
    "$BIN/llama-completion" --device WGPU0 --model "$REAL_MODEL" --ctx-size 256 --n-predict "$NATIVE_TOKENS" --temp 0 \
        --no-conversation --no-display-prompt --simple-io --no-warmup \
        --prompt "<|im_start|>user\n$QUESTION<|im_end|>\n<|im_start|>assistant\n" </dev/null
}

whole_browser_build_works() {
    export QUESTION='What is the capital of France?' NATIVE_TOKENS=7 SCREENSHOT=$WEB/chat.png
    export CHROMIUM NATIVE_ANSWER PACKAGE SITE
    CHROMIUM=$(command -v "${CHROMIUM:-chromium}") || die "install Chromium, or name such a browser in CHROMIUM"
    build_site
    NATIVE_ANSWER=$(native_answer)
    expect_output 'dist/index\.d\.ts' npm pack "$PACKAGE" --pack-destination "$WEB"
    expect_output '^tg2: ' node "$ROOT/web/node/bench.ts" "$PACKAGE" "$REAL_MODEL" tg2 --repetitions 1
    node_test node
    node_test page
    node_test module
}

full_browser_checks() {
    local name="browser: model in Chromium and Node"
    is_selected "$name" || return 0
    # No check may run while the native build changes.
    finish_checks
    build_targets llama-completion
    check "$name" whole_browser_build_works
}
