# shellcheck shell=bash
# Paths, messages and progress, shared by every script.

set -euo pipefail

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
export ROOT
export LIB=$ROOT/scripts/lib
export BUILD=$ROOT/build
export BIN=$BUILD/bin
export CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/ggml-wgpu

say() { printf '==> %s\n' "$*" >&2; }

die() {
    printf 'error: %s\n' "$*" >&2
    exit 1
}

# require PROGRAM ADVICE
require() { command -v "$1" >/dev/null || die "$1 is missing: $2"; }

checksum() { cksum | cut -d ' ' -f 1; }

# Prints the comment that opens the running script.
usage() { sed -n '2,/^$/s/^# \{0,1\}//p' "$0"; }

# logged LOG COMMAND...
# Runs COMMAND with its output in LOG, and repeats the newest line every 20 seconds as progress.
# The exit status goes to STATUS: testing it directly would switch off `set -e` inside COMMAND.
logged() {
    local log=$1 job tenths=0
    shift
    mkdir -p "$(dirname "$log")"
    # Bash would otherwise make a background job deaf to Ctrl-C.
    (trap - INT; "$@") </dev/null >"$log" 2>&1 &
    job=$!
    while kill -0 "$job" 2>/dev/null; do
        sleep 0.1
        ((++tenths % 200)) || printf '    %4d s  %.100s\n' $((tenths / 10)) "$(tail -n 1 "$log")" >&2
    done
    STATUS=0
    wait "$job" || STATUS=$?
}

# show_log_tail LOG
show_log_tail() {
    tail -n 40 "$1" | sed 's/^/    | /' >&2
    printf '    whole log: %s\n' "$1" >&2
}

# log_path TITLE
log_path() { printf '%s/logs/%s.log' "$BUILD" "${1//[^[:alnum:]]/-}"; }

# step TITLE COMMAND...
# Runs a long command quietly, and ends the script with its output if it fails.
step() {
    local title=$1 log
    shift
    log=$(log_path "$title")
    say "$title"
    logged "$log" "$@"
    ((STATUS == 0)) && return
    show_log_tail "$log"
    die "this step failed: $title"
}
