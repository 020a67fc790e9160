# shellcheck shell=bash
# Installs tools into the cache: pip fills a virtual environment, whose rattler installs from
# conda-forge. Neither needs root.

export PYTHON=$CACHE/tools/python/bin/python3

# install_once DIR INSTALLER PACKAGE...
# Runs INSTALLER DIR PACKAGE... unless DIR already got these very packages.
install_once() {
    local dir=$1 installer=$2 stamp
    shift 2
    stamp=$dir/.installed-$(checksum <<<"$*")
    [[ -e $stamp ]] && return
    step "Installing $*" "$installer" "$dir" "$@"
    touch "$stamp"
}

pip_install() {
    python3 -m venv "$1"
    "$PYTHON" -m pip install "${@:2}"
}

conda_install() { "$PYTHON" "$LIB/conda_install.py" --downloads "$CACHE/conda" "$@"; }

# python_packages PACKAGE...
python_packages() {
    require python3 "install Python 3.10 or newer"
    python3 -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 10))' 2>/dev/null ||
        die "Python 3.10 or newer with its venv module is needed (Debian and Ubuntu: python3-venv)"
    install_once "$CACHE/tools/python" pip_install "$@"
}

# conda_packages NAME PACKAGE...
# The packages go to $CACHE/tools/NAME.
conda_packages() {
    python_packages 'py-rattler==0.30.*'
    install_once "$CACHE/tools/$1" conda_install "${@:2}"
}

# rust_target TRIPLE
# This one goes into the user's own toolchain, as only that compiler can read it.
rust_target() {
    [[ -d $(rustc --print target-libdir --target "$1") ]] && return
    require rustup "without it, install Rust's standard library for $1 with your package manager"
    step "Installing Rust's standard library for $1" rustup target add "$1"
}
