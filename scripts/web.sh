#!/usr/bin/env bash
# Builds llama.cpp and the engine for browsers, and serves the chat page on this machine.
#
# usage: scripts/web.sh [--port N]
#        scripts/web.sh --build | --pack FILE.tar.xz
#        scripts/web.sh [--prebuilt] [--software] --bench MODEL.gguf [TEST]... [BENCHMARK OPTION]...
#
#   --port N      the port on 127.0.0.1 (8080)
#   --build       only build the npm package, in build/web/package
#   --pack FILE   pack the benchmark, with Node, for a machine with no network
#   --bench       time the package under Node; tests are such as tg128 and pp512, the default
#   --prebuilt    build nothing: this is the script of an unpacked FILE
#   --software    run on lavapipe, to try the benchmark where there is no GPU
#
# Benchmark options:
#   --repetitions N   samples behind each median (5)
#   --dawn OPTION     for Dawn, such as enable-dawn-features=NAME,NAME; repeatable
#   --verbose         print llama.cpp's log

# shellcheck source-path=SCRIPTDIR source-path=SCRIPTDIR/lib
source "$(dirname "$0")/lib/common.sh"
source "$LIB/tools.sh"
source "$LIB/build.sh"
source "$LIB/adapter.sh"
source "$LIB/model.sh"
source "$LIB/web_build.sh"
source "$LIB/web_bundle.sh"

port=8080 prebuilt='' software=''

bench() {
    [[ -f ${1-} ]] || die "--bench needs a model file, not '${1-}'"
    if [[ $prebuilt ]]; then use_packed_node; else build_web_package; fi
    [[ -z $software ]] || use_lavapipe
    exec node "$ROOT/web/node/bench.ts" "$PACKAGE" "$@"
}

while (($#)); do
    case $1 in
    -h | --help) usage && exit ;;
    --port) port=${2:?--port needs a number} && shift ;;
    --prebuilt) prebuilt=yes ;;
    --software) software=yes ;;
    --bench) bench "${@:2}" ;;
    --pack)
        pack_web_bench "${2:?--pack needs a file}"
        exit
        ;;
    --build)
        build_web_package
        say "Built. To make a tarball: npm pack $PACKAGE"
        exit
        ;;
    *) die "unknown argument $1; see --help" ;;
    esac
    shift
done
[[ -z $prebuilt$software ]] || die "--prebuilt and --software need --bench after them"
[[ $port =~ ^[1-9][0-9]{0,4}$ && $port -lt 65536 ]] || die "--port needs a number from 1 to 65535, not '$port'"

build_site
say "Open http://127.0.0.1:$port/ in a browser with WebGPU and JSPI. Ctrl-C stops the server."
"$PYTHON" -m http.server "$port" --bind 127.0.0.1 --directory "$SITE" ||
    die "cannot serve on port $port; choose another with --port"
