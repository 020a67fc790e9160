# shellcheck shell=bash
# Runs checks side by side, and counts them.

SELECTED=()
# --full, or empty.
FULL=''
# Most of the time goes to compiling shaders, which takes one thread.
JOBS=$(nproc)
STARTED=0
PASSED_LOGS=$(mktemp)
trap 'rm -f "$PASSED_LOGS"' EXIT

is_selected() {
    local text
    for text in "${SELECTED[@]}"; do
        [[ $1 == *"$text"* ]] && return
    done
    ((${#SELECTED[@]} == 0))
}

# run_check NAME COMMAND...
run_check() {
    local name=$1 log started=$SECONDS
    shift
    log=$(log_path "$name")
    logged "$log" "$@"
    if ((STATUS == 0)); then
        printf 'ok      %s (%d s)\n' "$name" $((SECONDS - started))
        echo "$log" >>"$PASSED_LOGS"
    else
        printf 'FAILED  %s (%d s)\n%s\n' "$name" $((SECONDS - started)) "$(show_log_tail "$log" 2>&1)"
    fi
}

# check NAME COMMAND...
# Starts a check once fewer than JOBS are running.
check() {
    is_selected "$1" || return 0
    while (($(jobs -pr | wc -l) >= JOBS)); do
        sleep 0.2
    done
    STARTED=$((STARTED + 1))
    (trap - INT; run_check "$@") &
}

# Waits for the checks started so far, and counts them.
finish_checks() {
    wait
    PASSED=$(wc -l <"$PASSED_LOGS")
    FAILED=$((STARTED - PASSED))
}

# expect_output PATTERN COMMAND...
# COMMAND must succeed and print a line that matches PATTERN.
expect_output() {
    local pattern=$1 output
    shift
    output=$("$@" 2>&1) || die "$output"$'\n'"$1 failed"
    echo "$output"
    grep -qE -- "$pattern" <<<"$output" || die "$1 printed no line that matches: $pattern"
}

summarise() {
    finish_checks
    echo "$PASSED passed, $FAILED failed"
    ((FAILED == 0 && PASSED > 0))
}
