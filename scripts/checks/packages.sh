# shellcheck shell=bash
# Checks of what is installed, from a project outside the checkout.

LIBPNG=$CACHE/tools/libpng

# expect_on_device PATTERN COMMAND...
# COMMAND must also log that all the real model's layers are on WGPU0.
expect_on_device() {
    local output
    output=$(expect_output "$@")
    echo "$output"
    grep -q 'offloaded 31/31 layers' <<<"$output" || die "some layers stayed on the CPU"
    grep -q 'WGPU0 model buffer size' <<<"$output" || die "the model is not on WGPU0"
}

# Makes the folder OUTSIDE, which lasts as long as the check.
leave_checkout() {
    OUTSIDE=$(mktemp -d)
    trap 'rm -rf "$OUTSIDE"' EXIT
}

# examples_run CMAKE OPTION...
examples_run() {
    local bin=$OUTSIDE/build/bin
    cp -R "$ROOT/examples" "$OUTSIDE"
    cmake -S "$OUTSIDE/examples" -B "$OUTSIDE/build" -G Ninja -DPNG_ROOT="$LIBPNG" -DZLIB_ROOT="$LIBPNG" "$@"
    cmake --build "$OUTSIDE/build" --target graph generate filter
    expect_output '^result: 12.5 30 0$' "$bin/graph"
    "$PYTHON" tests/host/embedding/image_filter.py "$bin/filter" "$OUTSIDE"
    expect_on_device Paris "$bin/generate" "$REAL_MODEL" 'The capital of France is' 2
}

# exports_only_the_api LIBRARY [FURTHER SYMBOL]...
exports_only_the_api() {
    local table=--extern-only
    [[ $1 == *.so ]] && table=--dynamic
    diff <(nm $table --defined-only "$1" | awk 'NF == 3 { print $3 }' | sort) \
        <({ grep -oE '^\| `ggml_backend_\w+' docs/api.md | cut -c 4-; (($# == 1)) || printf '%s\n' "${@:2}"; } | sort)
}

# pkg_config_builds_example PREFIX [PKG-CONFIG OPTION]
pkg_config_builds_example() {
    local flags
    read -ra flags < <(PKG_CONFIG_PATH=$1/lib/pkgconfig "$LIBPNG/bin/pkgconf" --cflags --libs "${@:2}" ggml-wgpu)
    cc examples/graph.c -o "$OUTSIDE/graph" "${flags[@]}" -Wl,-rpath,"$1/lib"
    expect_output '^result: 12.5 30 0$' "$OUTSIDE/graph"
}

# build_libraries FOLDER module|shared|static
build_libraries() {
    configure_host "$ROOT" "$1" "$2" -DLLAMA_BUILD_COMMON=OFF -DCMAKE_INSTALL_LIBDIR=lib
    cmake --build "$1"
}

package_builds_examples() {
    local folder=$BUILD/package prefix file
    leave_checkout
    build_libraries "$folder" shared
    "$CACHE/tools/build/bin/cpack" --config "$folder/CPackConfig.cmake" -B "$OUTSIDE"
    prefix=$OUTSIDE/unpacked
    mkdir "$prefix"
    tar -xf "$OUTSIDE"/ggml-wgpu-*.tar.gz --strip-components 1 -C "$prefix"
    for file in LICENSE CHANGELOG.md; do
        cmp "$file" "$prefix/share/doc/ggml-wgpu/$file"
    done
    expect_output 'FAILED: no device' not env GGML_WGPU_ALLOW_SOFTWARE=0 "$prefix/bin/ggml-wgpu-check"

    exports_only_the_api "$prefix/lib/libggml-wgpu.so" ggml_backend_init ggml_backend_score
    exports_only_the_api "$prefix/lib/libggml-wgpu.a"
    not grep -i vulkan <(readelf --dynamic "$prefix/lib/libggml-wgpu.so")

    examples_run -DCMAKE_PREFIX_PATH="$prefix"
    pkg_config_builds_example "$prefix"
    # The linker now has to take the static library.
    rm "$prefix/lib/libggml-wgpu.so"
    pkg_config_builds_example "$prefix" --static
}

# installation_builds_examples module|static
installation_builds_examples() {
    local folder=$BUILD/installation-$1 prefix
    leave_checkout
    prefix=$OUTSIDE/prefix
    build_libraries "$folder" "$1"
    cmake --install "$folder" --prefix "$prefix"
    expect_output '^1 of 1 devices passed' "$prefix/bin/ggml-wgpu-check"
    pkg_config_builds_example "$prefix" --static
    # ggml looks for modules beside the program.
    if [[ $1 == module ]]; then
        mkdir -p "$OUTSIDE/build/bin"
        ln -s "$prefix"/bin/libggml-*.so "$OUTSIDE/build/bin"
    fi
    examples_run -DCMAKE_PREFIX_PATH="$prefix"
}

# It fetches the checkout's last commit.
fetched_project_builds_examples() {
    leave_checkout
    cp -a "$CARGO_DIR" "$OUTSIDE/cargo"
    examples_run "${HOST_OPTIONS[@]}" -DGGML_WGPU_CARGO_TARGET_DIR="$OUTSIDE/cargo" \
        -DGGML_WGPU_GIT_URL="file://$ROOT" -DGGML_WGPU_GIT_TAG="$(git rev-parse HEAD)"
}
