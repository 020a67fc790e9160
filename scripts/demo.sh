#!/usr/bin/env bash
# Builds llama.cpp with this backend and prints a model's answer to a prompt.
#
# usage: scripts/demo.sh [-m MODEL.gguf] [-p PROMPT] [-n TOKENS]
#        scripts/demo.sh [MODEL.gguf] [PROMPT]
#
#   -m, --model FILE    your own model; the default is SmolLM2-135M-Instruct, downloaded once
#   -p, --prompt TEXT   what to ask it
#   -n, --tokens N      the longest answer (96)
#
# With no GPU the model runs on lavapipe, a software adapter.

# shellcheck source-path=SCRIPTDIR source-path=SCRIPTDIR/lib
source "$(dirname "$0")/lib/common.sh"
source "$LIB/tools.sh"
source "$LIB/build.sh"
source "$LIB/adapter.sh"
source "$LIB/model.sh"

model='' prompt='What is the capital of France, and what is it known for?' tokens=96
while (($#)); do
    case $1 in
    -h | --help) usage && exit ;;
    -m | --model) model=${2:?$1 needs a file} && shift ;;
    -p | --prompt) prompt=${2:?$1 needs a text} && shift ;;
    -n | --tokens) tokens=${2:?$1 needs a number} && shift ;;
    -*) die "unknown option $1; see --help" ;;
    *.gguf) model=$1 ;;
    *) prompt=$1 ;;
    esac
    shift
done
[[ -z $model || -f $model ]] || die "no such model file: $model"
[[ $tokens =~ ^[1-9][0-9]*$ ]] || die "--tokens needs a positive number, not '$tokens'"

build_targets llama-completion llama-quantize llama-bench
if [[ -z $model ]]; then
    prepare_real_model
    model=$REAL_MODEL
fi

device=$(describe_device)
if [[ -z $device ]]; then
    say "No GPU found: using lavapipe, a software adapter. It is correct, but far slower than any GPU."
    use_lavapipe
    device=$(describe_device)
    [[ $device ]] || die "lavapipe offers no device either; run $BIN/llama-bench --list-devices to see why"
fi

say "Running $(basename "$model") on WGPU0: $device"
log=$(log_path demo)
printf '\n> %s\n\n' "$prompt"
if ! "$BIN/llama-completion" --device WGPU0 --model "$model" --prompt "$prompt" --n-predict "$tokens" \
    --ctx-size 4096 --temp 0 --single-turn --no-display-prompt --simple-io --perf </dev/null 2>"$log"; then
    show_log_tail "$log"
    die "llama-completion failed"
fi

speed() { sed -n "s/.*$1 time = .* \([0-9.]*\) tokens per second.*/\1/p" "$log"; }
printf 'Device: WGPU0, %s\n' "$device"
printf 'Speed:  %s tokens/s reading the prompt, %s tokens/s generating\n' "$(speed 'prompt eval')" "$(speed '  eval')"
