# shellcheck shell=bash
# Lints, and the crate's own tests.

LINTERS=$(dirname "$PYTHON")

lint_crate() { cargo clippy --locked --all-targets --features glue --target-dir "$CARGO_DIR" -- -D warnings; }

# lavapipe's packages bring spirv-val.
test_crate() { PATH=$PATH:$CACHE/tools/lavapipe/bin cargo test --locked --target-dir "$CARGO_DIR"; }

# Each library is checked with the scripts that source it.
lint_shell() { "$LINTERS/shellcheck" --external-sources --check-sourced .ci/run scripts/*.sh; }

lint_python() {
    "$LINTERS/ruff" check scripts tests
    "$LINTERS/ruff" format --check scripts tests
    PYTHONPATH='' "$LINTERS/mypy" --cache-dir "$BUILD/mypy"
}
