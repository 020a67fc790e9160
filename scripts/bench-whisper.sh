#!/usr/bin/env bash
# Times whisper.cpp on this backend and on its Vulkan backend, with whisper-tiny in Q5_1 and 11 seconds of speech.
#
# usage: scripts/bench-whisper.sh [--pack DIR | --prebuilt DIR] [--software] [--model FILE]
#
#   --pack DIR       build a folder of binaries and scripts for another machine, and stop
#   --prebuilt DIR   run from such a folder; needs no network
#   --software       run on lavapipe, to try the script where there is no GPU; leaves out whisper-bench
#   --model FILE     another whisper.cpp model

# shellcheck source-path=SCRIPTDIR source-path=SCRIPTDIR/lib
source "$(dirname "$0")/lib/common.sh"
source "$LIB/tools.sh"
source "$LIB/build.sh"
source "$LIB/adapter.sh"
source "$LIB/bundle.sh"
source "$LIB/hosts.sh"

# pack_whisper DIR
# Neither backend has a name that ggml scans for, so GGML_BACKEND_PATH picks one for each run.
pack_whisper() {
    local folder=$BUILD/whisper file
    use_build_tools
    use_vulkan_sdk
    fetch_whisper
    prepare_whisper_model
    # Its Vulkan backend looks for these headers and then does not use the path that it found.
    local -x CPLUS_INCLUDE_PATH=$CACHE/tools/spirv-headers/include
    step "Configuring whisper.cpp" configure_whisper "$folder" module "${VULKAN_OPTIONS[@]}" \
        -DCMAKE_LIBRARY_OUTPUT_DIRECTORY="$folder/bin" -DCMAKE_BUILD_RPATH_USE_ORIGIN=ON
    step "Building whisper.cpp and both backends" cmake --build "$folder" --target whisper-{cli,bench,quantize}
    mkdir -p "$1/bin"
    for file in whisper-{cli,bench} libwhisper.so.1 libggml{,-base}.so.0 libggml-{cpu,wgpu}.so; do
        strip -o "$1/bin/$file" "$folder/bin/$file"
    done
    strip -o "$1/bin/vulkan-peer.so" "$folder/bin/libggml-vulkan.so"
    cp -fL "$CACHE/tools/vulkan/lib/libvulkan.so.1" "$1/bin"
    cp -R "$ROOT/scripts" "$WHISPER/samples/jfk.wav" "$1"
    step "Quantising whisper-tiny" "$folder/bin/whisper-quantize" "$WHISPER_MODEL" "$1/model.bin" q5_1
}

# time_backend DEVICE MODULE
time_backend() {
    local log timings='s/^whisper_print_timings: *\(.*\(code\|batchd\|prompt\|total\) time\)/  \1/p'
    local -x GGML_BACKEND_PATH=$bundle/bin/$2
    local transcribe=("$bundle/bin/whisper-cli" --model "$model" --file "$bundle/jfk.wav" --no-timestamps)
    step "Filling the caches of $1" "${transcribe[@]}"
    step "Transcribing on $1" "${transcribe[@]}" --output-txt --output-file "$BUILD/logs/$1"
    log=$(log_path "Transcribing on $1")
    grep -q "using $1 backend" "$log" || die "whisper.cpp did not use $1; see $log"
    printf '%s, a whole transcription:%s\n' "$1" "$(<"$BUILD/logs/$1.txt")"
    sed -n "$timings" "$log"
    [[ $software ]] && return
    step "Running whisper-bench on $1" "$bundle/bin/whisper-bench" --model "$model"
    echo "$1, whisper-bench after its warm-up:"
    sed -n "$timings" "$(log_path "Running whisper-bench on $1")"
}

pack='' prebuilt='' software='' model=''
while (($#)); do
    case $1 in
    -h | --help) usage && exit ;;
    --pack) pack=${2:?--pack needs a folder} && shift ;;
    --prebuilt) prebuilt=${2:?--prebuilt needs a folder} && shift ;;
    --model) model=${2:?--model needs a file} && shift ;;
    --software) software=yes ;;
    *) die "unknown option $1; see --help" ;;
    esac
    shift
done
[[ -z $model || -f $model ]] || die "no such model file: $model"

bundle=${pack:-${prebuilt:-$BUILD/bench-whisper}}
[[ $prebuilt ]] || pack_whisper "$bundle"
if [[ $pack ]]; then
    gzip -f "$pack/bin/vulkan-peer.so"
    say "On the other machine, run: DIR/scripts/bench-whisper.sh --prebuilt DIR"
    exit
fi
[[ -x $bundle/bin/whisper-cli ]] || die "$bundle was not made by scripts/bench-whisper.sh --pack"
[[ ! -e $bundle/bin/vulkan-peer.so.gz ]] || gunzip -f "$bundle/bin/vulkan-peer.so.gz"
bundle=$(realpath "$bundle")
model=${model:-$bundle/model.bin}

export LD_LIBRARY_PATH=$bundle/bin${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
if [[ $software ]]; then
    use_lavapipe
    export GGML_VK_VISIBLE_DEVICES=0
fi
time_backend WGPU0 libggml-wgpu.so
time_backend Vulkan0 vulkan-peer.so
