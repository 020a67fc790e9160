# shellcheck shell=bash
# Builds llama.cpp with this backend into build/bin.

# The binaries must run on other machines too. On x86-64, GGML_NATIVE=OFF selects AVX2.
HOST_OPTIONS=(-G Ninja -DCMAKE_BUILD_TYPE=Release -DGGML_NATIVE=OFF -DGGML_OPENMP=OFF -DGGML_WGPU_WERROR=ON)
CARGO_DIR=$BUILD/cargo

use_build_tools() {
    PATH=$PATH:${CARGO_HOME:-$HOME/.cargo}/bin
    require cargo "install Rust with rustup or your package manager"
    require cc "install a C compiler (Debian and Ubuntu: build-essential)"
    require c++ "install a C++ compiler (Debian and Ubuntu: build-essential)"
    conda_packages build 'cmake>=3.28' ninja ccache
    # Only these three: the prefix also holds its own curl, openssl and more.
    mkdir -p "$CACHE/tools/bin"
    ln -sf "$CACHE"/tools/build/bin/{cmake,ninja,ccache} "$CACHE/tools/bin"
    PATH=$CACHE/tools/bin:$PATH
    # These let a second checkout, and precompiled headers, hit the cache.
    export CCACHE_DIR=$CACHE/ccache CCACHE_BASEDIR=$ROOT
    export CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime
    restore_cargo_dependencies
}

# Checkouts cannot share a target directory, as cargo would take one's sources for another's. A new
# checkout starts from a copy of the compiled dependencies instead.
cargo_snapshot() { echo "$CACHE/cargo/$({ rustc --version; cat "$ROOT"/Cargo.{toml,lock}; } | checksum)"; }

restore_cargo_dependencies() {
    [[ ! -e $CARGO_DIR && -e $(cargo_snapshot) ]] || return 0
    mkdir -p "$BUILD"
    cp -a "$(cargo_snapshot)" "$CARGO_DIR"
}

save_cargo_dependencies() {
    local snapshot profile
    snapshot=$(cargo_snapshot)
    [[ -e $snapshot ]] && return
    rm -rf "$CACHE/cargo"
    mkdir -p "$CACHE/cargo"
    cp -a "$CARGO_DIR" "$snapshot.partial"
    for profile in dev release; do
        cargo clean --quiet --manifest-path "$ROOT/Cargo.toml" --package ggml-wgpu --profile $profile \
            --target-dir "$snapshot.partial"
    done
    mv "$snapshot.partial" "$snapshot"
}

# build_targets TARGET...
# Backends are modules here, so that one set of binaries can also load the Vulkan peer.
build_targets() {
    use_build_tools
    step "Configuring the build" cmake -S "$ROOT" -B "$BUILD" "${HOST_OPTIONS[@]}" \
        -DBUILD_SHARED_LIBS=ON -DGGML_BACKEND_DL=ON -DGGML_RPC=ON -DGGML_WGPU=ON -DGGML_WGPU_BUILD_TESTS=ON \
        -DGGML_WGPU_PYTHON="$PYTHON"
    step "Building llama.cpp and the backend" cmake --build "$BUILD" --target "$@"
}

# configured NAME
# Prints a variable of the configured build.
configured() { sed -n "s/^$1:[A-Z]*=//p" "$BUILD/CMakeCache.txt"; }

ggml_version() { sed -n 's/^set(PACKAGE_VERSION "\(.*\)")$/\1/p' "$(configured ggml_BINARY_DIR)"/*-version.cmake; }
