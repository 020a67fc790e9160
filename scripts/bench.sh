#!/usr/bin/env bash
# Runs llama.cpp's benchmarks on this backend and on llama.cpp's Vulkan backend, and compares them.
#
# usage: scripts/bench.sh [--pack DIR | --prebuilt DIR] [--software] [BENCHMARK OPTION]...
#
#   --pack DIR       build a folder of binaries and scripts for another machine, and stop
#   --prebuilt DIR   run from such a folder: needs python3 with numpy, and no network
#   --software       run on lavapipe, to try the script where there is no GPU
#
# Benchmark options:
#   MODEL[:TEST,...]   a synthetic model or a GGUF file, with tests such as tg128, pp512,
#                      tg64@16384 (at that depth) or users8; repeatable; the default is tg128,pp512
#   --suite NAME       headline (the default), or another of --list; repeatable
#   --start MODEL      time a whole short run, with cold caches and with warm ones; repeatable
#   --server MODEL     time requests to llama-server, with a short prompt and a long one; repeatable
#   --ops [OP,...]     compare the cases of test-backend-ops perf, worst ratio first
#   --jobs N           processes that prepare those cases, each with up to 4 GiB on the device (1)
#   --list             print the models and the suites
#   --backend NAME     only WGPU0 or only Vulkan0
#   --repetitions N    samples behind each median (5)
#   --layers N         cut the synthetic models short
#   --model-dir DIR    where synthetic models are kept (the cache)
#   --out DIR          where the JSON files, the chart and the log go (build/bench-results)
#   -- ARGUMENT...     passed on to llama-bench and llama-batched-bench

# shellcheck source-path=SCRIPTDIR source-path=SCRIPTDIR/lib
source "$(dirname "$0")/lib/common.sh"
source "$LIB/tools.sh"
source "$LIB/build.sh"
source "$LIB/adapter.sh"
source "$LIB/bundle.sh"
source "$LIB/programs.sh"

pack='' prebuilt='' software='' options=()
while (($#)); do
    case $1 in
    -h | --help) usage && exit ;;
    --pack) pack=${2:?--pack needs a folder} && shift ;;
    --prebuilt) prebuilt=${2:?--prebuilt needs a folder} && shift ;;
    --software) software=yes ;;
    --) options+=("$@") && break ;;
    *) options+=("$1") ;;
    esac
    shift
done

if [[ $pack ]]; then
    make_bundle "$pack" "${DEVICE_PROGRAMS[@]}" "${FULL_DEVICE_PROGRAMS[@]}"
    # The peer's shaders are two thirds of the folder.
    gzip -f "$pack/bin/vulkan-peer.so"
    say "On the other machine, run: DIR/scripts/bench.sh --prebuilt DIR, or DIR/scripts/test-gpu.sh --prebuilt DIR"
    exit
fi

if [[ $prebuilt ]]; then
    require_bundle "$prebuilt"
    [[ ! -e $prebuilt/bin/vulkan-peer.so.gz ]] || gunzip -f "$prebuilt/bin/vulkan-peer.so.gz"
    python=python3
else
    python_packages numpy
    python=$PYTHON
fi
bench=("$python" "$LIB/bench.py" --bin "${prebuilt:-$BUILD/bench}/bin" --model-dir "$CACHE/models"
    --out "$BUILD/bench-results")

# A mistake in the options should not wait for the build.
"${bench[@]}" --check-options "${options[@]}"
[[ " ${options[*]} " == *" --list "* ]] && exit

# The server takes minutes to build.
servers=()
[[ " ${options[*]}" != *" --server"* ]] || servers=(llama-server)
[[ $prebuilt ]] || make_bundle "$BUILD/bench" "${servers[@]}"
if [[ $software ]]; then
    use_lavapipe
    export GGML_VK_VISIBLE_DEVICES=0
fi
"${bench[@]}" "${options[@]}"
