#!/usr/bin/env bash
# Runs the checks that suit any adapter on this machine's own GPU, with its own driver.
#
# usage: scripts/test-gpu.sh [--prebuilt DIR] [--full] [TEXT]...
#
#   --prebuilt DIR   run from a folder of scripts/bench.sh --pack: needs python3 with numpy, and no network
#   --full           also run the whole upstream suites, huge tensors and a soak of llama-server
#   TEXT             run only the checks whose name holds this text

# shellcheck source-path=SCRIPTDIR source-path=SCRIPTDIR/lib
source "$(dirname "$0")/lib/common.sh"
source "$LIB/tools.sh"
source "$LIB/build.sh"
source "$LIB/adapter.sh"
source "$LIB/bundle.sh"
source "$LIB/programs.sh"
source "$ROOT/scripts/checks/runner.sh"
source "$ROOT/scripts/checks/backend.sh"
source "$ROOT/scripts/checks/robustness.sh"

prebuilt=''
while (($#)); do
    case $1 in
    -h | --help) usage && exit ;;
    --full) FULL=--full ;;
    --prebuilt) prebuilt=${2:?--prebuilt needs a folder} && shift ;;
    -*) die "unknown option $1; see --help" ;;
    *) SELECTED+=("$1") ;;
    esac
    shift
done

if [[ $prebuilt ]]; then
    require_bundle "$prebuilt"
    PYTHON=python3 BIN=$BUILD/gpu-bin
    # A copy in which the backend has a name that ggml scans for.
    mkdir -p "$BIN"
    cp -a "$prebuilt"/bin/{lib,test,llama,ggml}* "$BIN"
    ln -sf libggml-wgpu.so "$BIN/libggml-virtgpu-wgpu.so"
    export LD_LIBRARY_PATH=$BIN${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
else
    python_packages numpy
    build_targets "${DEVICE_PROGRAMS[@]}" ${FULL:+"${FULL_DEVICE_PROGRAMS[@]}"}
fi
export PYTHONPATH=$LIB GGML_WGPU_CACHE=$BUILD/pipelines
device=$(describe_device)
[[ $device ]] || die "there is no device WGPU0; scripts/test.sh runs without a GPU"
say "Testing $device"
write_synthetic_models

device_checks
robustness_checks
if [[ $FULL ]]; then
    full_device_checks
    full_robustness_checks
fi
summarise
