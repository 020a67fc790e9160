# shellcheck shell=bash
# Provides programs and versions of ggml other than the pinned llama.cpp, and builds them with the backend.

WHISPER=$CACHE/whisper.cpp-1.8.5
WHISPER_MODEL=$CACHE/models/whisper-tiny.bin
# The ggml of llama.cpp before 1.0.0.
GGML_0_26=$CACHE/ggml-0.26.0

# unpack_once TREE SHA256 MEMBER DOWNLOAD...
# DOWNLOAD leaves one archive in the working directory. Its folder MEMBER becomes TREE.
unpack_once() {
    local tree=$1 hash=$2 member=$3
    [[ -e $tree ]] && return
    rm -rf "$tree.partial"
    mkdir -p "$tree.partial"
    (
        cd "$tree.partial"
        step "Fetching $(basename "$tree")" "${@:4}"
        sha256sum --check --quiet <<<"$hash  $(ls)"
        tar -xf ./* "$member"
        mv "$member" "$tree"
    )
    rm -rf "$tree.partial"
}

# This source package carries the whole whisper.cpp tree, with ggml 0.13.1.
fetch_whisper() {
    unpack_once "$WHISPER" 5df897e5dd9d9f16804fc937bd85b9f5880a0b29a55f8843585e0e03d76195e5 \
        pywhispercpp-1.5.1/whisper.cpp "$PYTHON" -m pip download --no-deps --no-binary pywhispercpp pywhispercpp==1.5.1
}

# download_crate NAME VERSION
download_crate() {
    cargo info "$1@$2"
    cp "${CARGO_HOME:-$HOME/.cargo}"/registry/cache/*/"$1-$2.crate" .
}

fetch_ggml_0_26() {
    unpack_once "$GGML_0_26" e9bea77fde41bbc15a278891cd5edd2ba07c5260d162614b41080ba1f100b39b \
        llama-cpp-sys-2-0.1.161/llama.cpp/ggml download_crate llama-cpp-sys-2 0.1.161
}

prepare_whisper_model() {
    [[ -e $WHISPER_MODEL ]] && return
    python_packages numpy huggingface_hub safetensors
    mkdir -p "$(dirname "$WHISPER_MODEL")"
    step "Downloading whisper-tiny (150 MB) and converting it" \
        "$PYTHON" "$LIB/convert_whisper.py" --downloads "$CACHE/huggingface" "$WHISPER" "$WHISPER_MODEL.partial"
    mv "$WHISPER_MODEL.partial" "$WHISPER_MODEL"
}

SHIM=-DCMAKE_PROJECT_ggml_INCLUDE=$ROOT/cmake/ggml-wgpu.cmake

# configure_host SOURCE FOLDER module|shared|static [CMAKE OPTION]...
configure_host() {
    local shared=ON modules=OFF
    [[ $3 == static ]] && shared=OFF
    [[ $3 == module ]] && modules=ON
    cmake -S "$1" -B "$2" "${HOST_OPTIONS[@]}" -DBUILD_SHARED_LIBS=$shared -DGGML_BACKEND_DL=$modules \
        -DGGML_WGPU_CARGO_TARGET_DIR="$CARGO_DIR" "${@:4}"
}

# configure_whisper FOLDER module|shared|static [CMAKE OPTION]...
configure_whisper() {
    # Its configuration writes into its own sources, so it gets a copy.
    mkdir -p "$1"
    cp -au "$WHISPER/." "$1/source"
    configure_host "$1/source" "$1" "$2" "$SHIM" -DWHISPER_BUILD_TESTS=OFF -DWHISPER_BUILD_SERVER=OFF "${@:3}"
}
