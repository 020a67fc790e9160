# shellcheck shell=bash
# Builds the npm package and the chat page into build/web.

WEB=$BUILD/web
PACKAGE=$WEB/package
SITE=$WEB/site
WASM_TARGET=wasm32-unknown-unknown
# The start of the shared memory holds the engine's stack and constants, and llama.cpp's follow.
ENGINE_BYTES=$((4 << 20))

# Puts node, npm and the packages of web/package.json on the path.
use_node() {
    conda_packages node 'nodejs=26'
    PATH=$ROOT/web/node_modules/.bin:$CACHE/tools/node/bin:$PATH
    install_once "$ROOT/web/node_modules" npm_install "npm lock file $(checksum <"$ROOT/web/package-lock.json")"
    ln -sfn ../../web/node_modules "$ROOT/tests/browser/node_modules"
}

npm_install() { npm ci --prefix "$ROOT/web" --ignore-scripts --no-audit --no-fund; }

# wasm_cargo COMMAND ARGUMENT...
wasm_cargo() {
    cargo "$1" --manifest-path "$ROOT/Cargo.toml" --locked --lib --features glue --target $WASM_TARGET \
        --target-dir "$WEB/cargo" "${@:2}"
}

# cargo_install DIR CRATE@VERSION
cargo_install() { cargo install --root "$1" --locked --debug --config profile.dev.debug=false --bin wasm-bindgen "$2"; }

build_web_engine() {
    local version link=(--import-memory --import-table --allow-undefined "--initial-memory=$ENGINE_BYTES")
    rust_target $WASM_TARGET
    # The tool must be of the library's very version.
    version=$(sed -n '/^name = "wasm-bindgen"$/{n;s/^version = "\(.*\)"$/\1/p;}' "$ROOT/Cargo.lock")
    install_once "$CACHE/tools/wasm-bindgen" cargo_install "wasm-bindgen-cli@$version"
    step "Building the engine for WebAssembly" wasm_cargo rustc --release --crate-type cdylib -- \
        "${link[@]/#/-Clink-arg=}"
    step "Binding the engine to WebGPU" "$CACHE/tools/wasm-bindgen/bin/wasm-bindgen" --target bundler --no-typescript \
        --remove-name-section --out-name engine --out-dir "$WEB/engine" \
        "$WEB/cargo/$WASM_TARGET/release/ggml_wgpu.wasm"
}

build_web_host() {
    conda_packages emscripten emscripten=4.0.9
    local -x PATH=$CACHE/tools/emscripten/bin:$PATH EM_COMPILER_WRAPPER=ccache
    # ggml's probe of the linker leaves an a.out in the working directory.
    step "Configuring llama.cpp for WebAssembly" env -C "$WEB" emcmake cmake -S "$ROOT/web" -B "$WEB/host" -G Ninja \
        -DCMAKE_BUILD_TYPE=Release -DCMAKE_{C,CXX}_FLAGS_RELEASE='-O2 -DNDEBUG' -DEMSCRIPTEN_SYSTEM_PROCESSOR=wasm32 \
        -DGGML_WGPU_PYTHON="$PYTHON" -DENGINE_BYTES=$ENGINE_BYTES
    step "Building llama.cpp for WebAssembly" cmake --build "$WEB/host" --target host
}

build_web_package() {
    use_build_tools
    use_node
    build_web_engine
    build_web_host
    rm -rf "$PACKAGE"
    step "Compiling the JavaScript module" tsc --project "$ROOT/web" --outDir "$PACKAGE/dist"
    cp "$WEB"/host/host.{js,wasm} "$WEB"/engine/engine_bg.{js,wasm} "$PACKAGE/dist"
    cp "$ROOT/web/package.json" "$ROOT/LICENSE" "$PACKAGE"
    cp "$ROOT/docs/browser.md" "$PACKAGE/README.md"
    cp "$(BUILD=$WEB/host configured llama.cpp_SOURCE_DIR)/LICENSE" "$PACKAGE/dist/LICENSE.llama.cpp"
}

# The page, the package and the real model, as a folder for any static server.
build_site() {
    build_web_package
    [[ -e $REAL_MODEL ]] || build_targets llama-quantize
    prepare_real_model
    rm -rf "$SITE"
    cp -R "$ROOT/examples/chat" "$SITE"
    cp -R "$PACKAGE/dist" "$SITE/ggml-wgpu"
    ln -s "$REAL_MODEL" "$SITE"
}
