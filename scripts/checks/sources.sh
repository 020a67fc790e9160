# shellcheck shell=bash
# Lints.

LINTERS=$(dirname "$PYTHON")

lint_crate() {
    GGML_WGPU_GGML_DIR=$(configured ggml_SOURCE_DIR) GGML_WGPU_GGML_VERSION=$(ggml_version) GGML_WGPU_WERROR=1 \
        cargo clippy --locked --all-targets --features glue --target-dir "$CARGO_DIR" -- -D warnings
}

# Each library is checked with the scripts that source it.
lint_shell() { "$LINTERS/shellcheck" --external-sources --check-sourced .ci/run scripts/*.sh; }

lint_python() {
    "$LINTERS/ruff" check scripts tests
    "$LINTERS/ruff" format --check scripts tests
    PYTHONPATH='' "$LINTERS/mypy" --cache-dir "$BUILD/mypy"
}
