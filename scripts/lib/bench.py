"""Run the benchmarks on both backends. scripts/bench.sh documents the options."""

import argparse
import json
import re
import sys
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import bench_ops
import bench_report
import bench_server
import bench_start
import synth_gguf
from bench_programs import MODULES, THREADS, Programs, say
from bench_report import Result, Results
from process_memory import MemoryWatch
from synth_gguf import MODELS

DEFAULT_TESTS = "tg128,pp512"
# What each of several users generates, and reads first unless the test has a depth.
USER_TOKENS = 64

OTHER_REFERENCE_MODELS = ["llama-7b-q4_0", "llama-8b-q8_0", "llama-1b-q4km", "llama-1b-f16", "qwen3moe-30b-q4km"]
SUITES = {
    "headline": ["llama-8b-q4km"],
    "decode": ["llama-8b-q4km:tg128,tg64@16384,pp4,pp16", *(f"{m}:tg128" for m in OTHER_REFERENCE_MODELS)],
    "prompt": ["llama-8b-q4km:pp64,pp512,pp512@16384", *(f"{m}:pp512" for m in OTHER_REFERENCE_MODELS)],
    "shapes": ["gemma3-4b-q4km", "qwen2-7b-q4km", "qwen3-4b-q4km", "llama-3b-q5km"],
    "recurrent": ["qwen35-9b-q4km", "rwkv6qwen2-32b-q4km"],
    "users": ["llama-8b-q4km:users1,users8,users32"],
    "context": [f"llama-8b-q4km:tg64@{depth},pp512@{depth}" for depth in (4096, 20480, 40960)],
}


class Test(NamedTuple):
    kind: str  # "pp" processes a prompt, "tg" generates, and "users" generates for several.
    size: int  # Tokens, or users.
    depth: int

    def __str__(self) -> str:
        return f"{self.kind}{self.size}" + (f"@{self.depth}" if self.depth else "")


class Run(NamedTuple):
    """One process. It crosses every test with every depth, so it gets one depth."""

    model: str
    depth: int
    has_users: bool


# Tokens per second for each test, and the exit status.
Outcome = tuple[dict[Test, list[float]], int]


def check_model(model: str) -> None:
    if model not in MODELS and not Path(model).is_file():
        sys.exit(f"error: {model} is neither a file nor one of: {', '.join(MODELS)}")


def plan_runs(rows: list[str]) -> dict[Run, list[Test]]:
    runs: dict[Run, list[Test]] = defaultdict(list)
    for row in rows:
        model, _, tests = row.partition(":")
        check_model(model)
        for name in (tests or DEFAULT_TESTS).split(","):
            match = re.fullmatch(r"(pp|tg|users)([1-9]\d*)(?:@(\d+))?", name.strip().lower())
            if not match:
                sys.exit(f"error: '{name}' is not a test such as pp512, tg128, users8 or tg64@16384")
            test = Test(match[1], int(match[2]), int(match[3] or 0))
            planned = runs[Run(model, test.depth, test.kind == "users")]
            if test not in planned:
                planned.append(test)
    return runs


def model_path(model: str, args: argparse.Namespace, has_tokenizer: bool = False) -> Path:
    if model not in MODELS:
        return Path(model)
    layers = f"-{args.layers}-layers" if args.layers else ""
    return Path(args.model_dir, f"{model}{layers}{'-talking' if has_tokenizer else ''}.gguf")


def make_models(models: set[str], args: argparse.Namespace, has_tokenizer: bool = False) -> None:
    missing = {
        path: replace(MODELS[model], layers=args.layers or MODELS[model].layers, has_tokenizer=has_tokenizer)
        for model in sorted(models)
        if not (path := model_path(model, args, has_tokenizer)).exists()
    }
    if not missing:
        return
    say(f"Writing {', '.join(path.stem for path in missing)} to {args.model_dir}")
    with ProcessPoolExecutor() as pool:
        list(pool.map(synth_gguf.write, missing, missing.values()))


def run_alone(backend: str, run: Run, tests: list[Test], repetitions: int, args: argparse.Namespace) -> Outcome:
    def sizes(kind: str) -> str:
        return ",".join(str(test.size) for test in tests if test.kind == kind) or "0"

    options = f"-r {repetitions} -p {sizes('pp')} -n {sizes('tg')} -d {run.depth} -o jsonl"
    output, status = run_model("llama-bench", backend, run, options, args)
    samples = {}
    for record in map(json.loads, output.splitlines()):
        test = Test("pp" if record["n_prompt"] else "tg", record["n_prompt"] or record["n_gen"], run.depth)
        samples[test] = record["samples_ts"]
    return samples, status


def run_with_users(backend: str, run: Run, tests: list[Test], repetitions: int, args: argparse.Namespace) -> Outcome:
    """Each user has a prompt of its own, and then all generate together. Only that counts."""
    prompt = run.depth or USER_TOKENS
    users = ",".join(str(test.size) for test in tests for _ in range(1 + repetitions))
    context = max(test.size for test in tests) * (prompt + USER_TOKENS + 256)
    options = f"-c {context} -npp {prompt} -ntg {USER_TOKENS} -npl {users} --output-format jsonl"
    output, status = run_model("llama-batched-bench", backend, run, options, args)
    samples = defaultdict(list)
    for record in (json.loads(line) for line in output.splitlines() if line.startswith("{")):
        samples[Test("users", record["pl"], run.depth)].append(record["speed_tg"])
    # The first of each loads its kernels.
    return {test: speeds[1:] for test, speeds in samples.items() if speeds[1:]}, status


def run_model(program: str, backend: str, run: Run, options: str, args: argparse.Namespace) -> tuple[str, int]:
    arguments = ["-m", model_path(run.model, args), *f"-dev {backend} -fa 1 -t {THREADS} {options}".split()]
    programs: Programs = args.programs
    return programs.run(backend, program, arguments + args.extra)


def compare_models(runs: dict[Run, list[Test]], devices: dict[str, str], args: argparse.Namespace) -> bool:
    """Return whether every run finished."""
    results: Results = {}
    finished = True
    for run, tests in runs.items():
        name = Path(run.model).name
        results |= {(name, str(test)): {} for test in tests}
        for backend, device in devices.items():
            measure = run_with_users if run.has_users else run_alone
            # A rehearsal fills the kernel caches: a card slows down while it waits for a compiler, and recovers late.
            with MemoryWatch() as memory:
                measure(backend, run, tests, 1, args)
            samples, status = measure(backend, run, tests, args.repetitions, args)
            for test, speeds in samples.items():
                results[name, str(test)][backend] = Result(device, speeds, memory.peak_mib)
            outcome = [f"{test} {results[name, str(test)][backend].median:,.1f}" for test in samples]
            finished &= not status
            say(f"{name} on {backend}: {', '.join(outcome + [f'failed with status {status}'] * bool(status))}")
            # An interrupted benchmark keeps what it has measured.
            bench_report.save(results, args.out)
    print(bench_report.table(results))
    return finished


def count(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/bench.sh", usage="see scripts/bench.sh --help", add_help=False)
    parser.add_argument("rows", nargs="*")
    parser.add_argument("--suite", action="append", choices=SUITES, default=[])
    parser.add_argument("--ops", nargs="?", const="")
    for whole_program in ("--start", "--server"):
        parser.add_argument(whole_program, action="append", default=[])
    parser.add_argument("--backend", choices=MODULES)
    parser.add_argument("--repetitions", type=count, default=5)
    parser.add_argument("--jobs", type=count, default=1)
    parser.add_argument("--layers", type=count)
    for flag in ("--list", "--check-options"):
        parser.add_argument(flag, action="store_true")
    for folder in ("--bin", "--model-dir", "--out"):
        parser.add_argument(folder, type=Path, required=True)
    words = sys.argv[1:]
    end = words.index("--") if "--" in words else len(words)
    return parser.parse_intermixed_args(words[:end], argparse.Namespace(extra=words[end + 1 :]))


def main() -> None:
    args = parse_arguments()
    rows = [row for suite in args.suite for row in SUITES[suite]] + args.rows
    runs = plan_runs(rows or ([] if args.start or args.server or args.ops is not None else SUITES["headline"]))
    for model in args.start + args.server:
        check_model(model)
    if args.list:
        print("models:", *MODELS)
        for suite, rows in SUITES.items():
            print(f"suite {suite}:", *rows)
    if args.check_options:
        return

    args.out.mkdir(parents=True, exist_ok=True)
    programs = args.programs = Programs(args.bin.resolve(), args.out / "bench.log")
    programs.log.write_text("")
    devices = {}
    for backend in [args.backend] if args.backend else MODULES:
        listed = re.search(rf"{backend}: (.*) \(", programs.run(backend, "llama-bench", ["--list-devices"])[0])
        if not listed:
            sys.exit(f"{programs.log.read_text()}error: there is no device {backend}; with no GPU, try --software")
        devices[backend] = listed[1]
    make_models({run.model for run in runs} | set(args.start), args)
    make_models(set(args.server), args, has_tokenizer=True)

    finished = not runs or compare_models(runs, devices, args)
    for model in args.start:
        finished &= bench_start.compare(programs, list(devices), model_path(model, args), args.repetitions)
    for model in args.server:
        path = model_path(model, args, has_tokenizer=True)
        finished &= bench_server.compare(programs, list(devices), path, args.repetitions)
    if args.ops is not None:
        finished &= bench_ops.compare(programs, list(devices), args.ops, args.jobs, args.out)
    say(f"The results and the log are in {args.out}")
    if not finished:
        sys.exit(f"error: some runs failed; see {programs.log}")


if __name__ == "__main__":
    main()
