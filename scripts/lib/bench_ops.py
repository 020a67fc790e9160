"""Compare single ops, with the cases of test-backend-ops perf."""

import json
import sqlite3
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import geometric_mean
from tempfile import TemporaryDirectory

from bench_programs import Programs, say
from bench_report import OURS, PEER, markdown

# See quick_perf.c.
CLOCK_SCALE = 1_000_000
WORST_CASES = 30
# The longest contexts of attention and its indexer, for many tokens, would take longer than all other cases together.
NOT_HUGE = "^(?!.*(kv=(16384|32768|65536),nb=4096|kv=65536,nb=(512|2048),ns=))"

# (op, parameters): microseconds
Times = dict[tuple[str, str], float]


def measure_share(programs: Programs, backend: str, ops: str, folder: str) -> tuple[Times, bool]:
    """Return the cases that finished, and whether all did."""
    arguments: list[object] = ["perf", "-b", backend, "--output", "sql", "-p", NOT_HUGE]
    arguments += ["-o", ops] if ops else []
    hooks = str(programs.folder / "quick-perf.so")
    variables = {"LD_PRELOAD": hooks, "QUICK_PERF_LOCK": hooks, "QUICK_PERF_CLAIMS": folder}
    script, status = programs.run(backend, "test-backend-ops", arguments, **variables)
    if not script:
        return {}, False
    database = sqlite3.connect(":memory:")
    # A crash may cut the last statement short.
    database.executescript(script[: script.rfind(";\n") + 1])
    rows = database.execute("SELECT op_name, op_params, time_us FROM test_backend_ops WHERE time_us > 0")
    return {(op, parameters): time / CLOCK_SCALE for op, parameters, time in rows}, not status


def measure(programs: Programs, backend: str, ops: str, jobs: int) -> tuple[Times, bool]:
    with TemporaryDirectory() as folder, ThreadPoolExecutor(jobs) as pool:
        shares = list(pool.map(lambda _: measure_share(programs, backend, ops, folder), range(jobs)))
    times = {case: time for share, _ in shares for case, time in share.items()}
    return times, bool(times) and all(finished for _, finished in shares)


def report(ours: Times, peer: Times) -> str:
    """A ratio above 1 means that this backend is faster."""
    ratios = {case: peer[case] / ours[case] for case in ours if case in peer}
    if not ratios:
        return "No case ran on both backends."
    by_op = defaultdict(list)
    for (op, _), ratio in ratios.items():
        by_op[op].append(ratio)
    ops = [
        [op, str(len(values)), *(f"{summary(values):.2f}" for summary in (geometric_mean, min, max))]
        for op, values in sorted(by_op.items(), key=lambda item: geometric_mean(item[1]))
    ]
    cases = [
        [f"{case[0]}({case[1]})", f"{ours[case]:,.1f}", f"{peer[case]:,.1f}", f"{ratios[case]:.2f}"]
        for case in sorted(ratios, key=ratios.__getitem__)[:WORST_CASES]
    ]
    return "\n\n".join([
        markdown([["Op", "Cases", "Mean ratio", "Worst", "Best"], *ops], names=1),
        markdown([["Worst cases", f"{OURS} us", f"{PEER} us", "Ratio"], *cases], names=1),
        f"Geometric mean of the {len(ratios)} cases that both ran: {geometric_mean(ratios.values()):.2f}",
    ])  # fmt: skip


def compare(programs: Programs, backends: list[str], ops: str, jobs: int, out: Path) -> bool:
    """Return whether every run finished."""
    times: dict[str, Times] = {OURS: {}, PEER: {}}
    finished = True
    for backend in backends:
        times[backend], complete = measure(programs, backend, ops, jobs)
        say(f"{len(times[backend])} op cases on {backend}" + ("" if complete else ", and a run failed"))
        finished &= complete
    records = [
        {"op": op, "parameters": parameters, "backend": backend, "microseconds": time}
        for backend, cases in times.items()
        for (op, parameters), time in cases.items()
    ]
    (out / "ops.json").write_text(json.dumps(records, indent=1) + "\n")
    print(report(times[OURS], times[PEER]))
    return finished
