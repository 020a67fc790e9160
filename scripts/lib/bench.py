"""Run llama-bench on both backends. scripts/bench.sh documents the options."""

import argparse
import json
import os
import re
import subprocess
import sys
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import bench_report
import synth_gguf
from bench_report import OURS, PEER, Result, Results
from gpu_memory import MemoryWatch
from synth_gguf import MODELS

MODULES = {OURS: "libggml-wgpu.so", PEER: "vulkan-peer.so"}
DEFAULT_TESTS = "tg128,pp512"
MAX_THREADS = 8

OTHER_REFERENCE_MODELS = ["llama-7b-q4_0", "llama-8b-q8_0", "llama-1b-q4km", "llama-1b-f16", "qwen3moe-30b-q4km"]
SUITES = {
    "headline": ["llama-8b-q4km"],
    "decode": ["llama-8b-q4km:tg128,tg64@16384,pp4,pp16", *(f"{m}:tg128" for m in OTHER_REFERENCE_MODELS)],
    "prompt": ["llama-8b-q4km:pp64,pp512,pp512@16384", *(f"{m}:pp512" for m in OTHER_REFERENCE_MODELS)],
    "shapes": ["qwen2-7b-q4km", "qwen3-4b-q4km", "llama-3b-q5km"],
}


class Test(NamedTuple):
    kind: str  # "pp" processes a prompt, "tg" generates.
    tokens: int
    depth: int

    def __str__(self) -> str:
        return f"{self.kind}{self.tokens}" + (f"@{self.depth}" if self.depth else "")


class Run(NamedTuple):
    """One llama-bench process. It crosses every test with every depth, so it gets one depth."""

    model: str
    depth: int


def say(message: str) -> None:
    print(f"==> {message}", file=sys.stderr, flush=True)


def plan_runs(rows: list[str]) -> dict[Run, list[Test]]:
    runs: dict[Run, list[Test]] = defaultdict(list)
    for row in rows:
        model, _, tests = row.partition(":")
        if model not in MODELS and not Path(model).is_file():
            sys.exit(f"error: {model} is neither a file nor one of: {', '.join(MODELS)}")
        for name in (tests or DEFAULT_TESTS).split(","):
            match = re.fullmatch(r"(pp|tg)([1-9]\d*)(?:@(\d+))?", name)
            if not match:
                sys.exit(f"error: '{name}' is not a test such as pp512, tg128 or tg64@16384")
            test = Test(match[1], int(match[2]), int(match[3] or 0))
            if test not in runs[Run(model, test.depth)]:
                runs[Run(model, test.depth)].append(test)
    return runs


def model_path(model: str, args: argparse.Namespace) -> Path:
    if model not in MODELS:
        return Path(model)
    return Path(args.model_dir, f"{model}-{args.layers}-layers.gguf" if args.layers else f"{model}.gguf")


def make_models(models: set[str], args: argparse.Namespace) -> None:
    missing = sorted(model for model in models if not model_path(model, args).exists())
    if not missing:
        return
    say(f"Writing {', '.join(missing)} to {args.model_dir}")
    shapes = [replace(MODELS[model], layers=args.layers or MODELS[model].layers) for model in missing]
    with ProcessPoolExecutor() as pool:
        list(pool.map(synth_gguf.write, [model_path(model, args) for model in missing], shapes))


def llama_bench(backend: str, arguments: list[str], args: argparse.Namespace) -> subprocess.CompletedProcess[str]:
    """Run with `backend` as the only GPU backend, and append the messages to the log."""
    binaries = args.bin.resolve()
    library_path = os.pathsep.join(filter(None, [str(binaries), os.environ.get("LD_LIBRARY_PATH")]))
    environment = os.environ | {"GGML_BACKEND_PATH": str(binaries / MODULES[backend]), "LD_LIBRARY_PATH": library_path}
    command = [str(binaries / "llama-bench"), *arguments]
    with (args.out / "bench.log").open("a") as log:
        print("$", *command, file=log, flush=True)
        return subprocess.run(command, env=environment, stdout=subprocess.PIPE, stderr=log, text=True, check=False)


def measure(backend: str, run: Run, tests: list[Test], args: argparse.Namespace) -> tuple[dict[Test, Result], int]:
    """Return the tests that finished, and llama-bench's exit status."""

    def sizes(kind: str) -> str:
        return ",".join(str(test.tokens) for test in tests if test.kind == kind) or "0"

    options = {
        "-m": model_path(run.model, args),
        "-dev": backend,
        "-fa": 1,
        "-t": min(MAX_THREADS, os.cpu_count() or 1),
        "-r": args.repetitions,
        "-p": sizes("pp"),
        "-n": sizes("tg"),
        "-d": run.depth,
        "-o": "jsonl",
    }
    with MemoryWatch() as memory:
        finished = llama_bench(backend, [str(word) for pair in options.items() for word in pair] + args.extra, args)
    results = {}
    for record in map(json.loads, finished.stdout.splitlines()):
        test = Test("pp" if record["n_prompt"] else "tg", record["n_prompt"] or record["n_gen"], run.depth)
        results[test] = Result(record["gpu_info"], record["samples_ts"], memory.peak_mib)
    return results, finished.returncode


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/bench.sh", usage="see scripts/bench.sh --help", add_help=False)
    parser.add_argument("rows", nargs="*")
    parser.add_argument("--suite", action="append", choices=SUITES, default=[])
    parser.add_argument("--backend", choices=MODULES)
    parser.add_argument("--repetitions", type=int, default=5)
    parser.add_argument("--layers", type=int)
    for flag in ("--list", "--check-options"):
        parser.add_argument(flag, action="store_true")
    for folder in ("--bin", "--model-dir", "--out"):
        parser.add_argument(folder, type=Path, required=True)
    words = sys.argv[1:]
    end = words.index("--") if "--" in words else len(words)
    return parser.parse_intermixed_args(words[:end], argparse.Namespace(extra=words[end + 1 :]))


def main() -> None:
    args = parse_arguments()
    runs = plan_runs([row for suite in args.suite for row in SUITES[suite]] + args.rows or SUITES["headline"])
    if args.list:
        print("models:", *MODELS)
        for suite, rows in SUITES.items():
            print(f"suite {suite}:", *rows)
    if args.check_options:
        return

    log = args.out / "bench.log"
    args.out.mkdir(parents=True, exist_ok=True)
    log.write_text("")
    backends = [args.backend] if args.backend else list(MODULES)
    for backend in backends:
        if f"{backend}:" not in llama_bench(backend, ["--list-devices"], args).stdout:
            sys.exit(f"{log.read_text()}error: there is no device {backend}; with no GPU, try --software")
    make_models({run.model for run in runs}, args)

    results: Results = {}
    failed = False
    for run, tests in runs.items():
        name = Path(run.model).name
        results |= {(name, str(test)): {} for test in tests}
        for backend in backends:
            measured, status = measure(backend, run, tests, args)
            for test, result in measured.items():
                results[name, str(test)][backend] = result
            outcome = [f"{test} {result.median:,.1f}" for test, result in measured.items()]
            if status:
                failed = True
                outcome.append(f"llama-bench failed with status {status}")
            say(f"{name} on {backend}: {', '.join(outcome)}")
            # An interrupted benchmark keeps what it has measured.
            bench_report.save(results, args.out)
    print(bench_report.table(results))
    say(f"Wrote results.json, results.svg and bench.log to {args.out}")
    if failed:
        sys.exit(f"error: some runs failed; see {log}")


if __name__ == "__main__":
    main()
