# shellcheck shell=bash
# Packs the WebAssembly benchmark for another machine. The folder in the archive is laid out like the repository.

# pack_web_bench FILE
pack_web_bench() {
    local bundle=$WEB/ggml-wgpu-web node=$CACHE/tools/node dawn library
    build_web_package
    conda_packages vulkan-loader libvulkan-loader
    rm -rf "$bundle"
    mkdir -p "$bundle"/node/{bin,lib}
    dawn=web/node_modules/webgpu/dist/$(node -p 'process.platform + "-" + process.arch')
    (cd "$ROOT" && cp -R --parents scripts web/{node,package.json} web/node_modules/webgpu/{index.js,package.json} \
        "$dawn" "${PACKAGE#"$ROOT/"}" "$bundle")
    strip "$bundle/$dawn/dawn.node"
    cp "$node/bin/node" "$bundle/node/bin"
    ldd "$node/bin/node" | awk -v prefix="$node/" 'index($0, " => " prefix) { print $1 }' | while read -r library; do
        strip -o "$bundle/node/lib/$library" "$node/lib/$library"
    done
    # Locale data would be a quarter of the archive, and the benchmark uses none.
    library=$(echo "$bundle"/node/lib/libicudata.so.*)
    cc -shared -o "$library" -x c - <<<"const char icudt${library##*.}_dat[256] = { 0 };"
    # Compute servers often have a driver but no loader.
    cp -L "$CACHE/tools/vulkan-loader/lib/libvulkan.so.1" "$bundle/node/lib"
    XZ_OPT='--x86 --lzma2' step "Packing $1" tar -cJf "$1" -C "$WEB" ggml-wgpu-web
    say "On the other machine, unpack it and run: ggml-wgpu-web/scripts/web.sh --prebuilt --bench MODEL.gguf"
}

use_packed_node() {
    [[ -x $ROOT/node/bin/node ]] || die "--prebuilt is for the script in an archive from scripts/web.sh --pack"
    PATH=$ROOT/node/bin:$PATH
    export LD_LIBRARY_PATH=$ROOT/node/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
}
