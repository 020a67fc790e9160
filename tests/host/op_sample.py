"""Run a fixed sample of test-backend-ops on WGPU0, and check how many of its cases passed.

test-backend-ops counts a refused case as no failure, so only the counts show lost support.
"""

import argparse
import csv
import os
import re
import subprocess
import sys
import time
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple


class Row(NamedTuple):
    """A line of the sample file, which documents the columns."""

    passed: int
    one_in: int
    ops: str
    parameters: str

    @staticmethod
    def parse(line: str) -> "Row":
        passed, one_in, ops, parameters = line.split()
        return Row(int(passed), int(one_in), ops, parameters)

    def __str__(self) -> str:
        return f"{self.passed:4} {self.one_in:4}  {self.ops}  {self.parameters}"


def run(program: Path, mode: str, ops: str, parameters: str, *options: str) -> subprocess.CompletedProcess[str]:
    command = [str(program), mode, "-b", "WGPU0", "-o", ops, "-p", parameters, *options]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def select(program: Path, row: Row) -> str:
    """Choose cases by a hash of their name, so that the choice outlives changes to the others."""
    # One expression, because test-backend-ops compiles each anew for every case.
    ops = "|".join(f"^{op}$" for op in row.ops.split(","))
    if row.one_in == 1:
        return ops
    listed = csv.DictReader(run(program, "support", ops, row.parameters, "--output", "csv").stdout.splitlines())
    cases = (f"{case['op_name']}({case['op_params']})" for case in listed)
    return ",".join(case for case in cases if zlib.crc32(case.encode()) % row.one_in == 0)


def count_passes(program: Path, row: Row) -> int | str:
    """Return how many cases passed, or a report if one failed or none ran."""
    started = time.monotonic()
    finished = run(program, "test", select(program, row), row.parameters)
    # test.sh reads the profile in here.
    print(f"{finished.stderr}{row.ops} took {time.monotonic() - started:.0f} s", flush=True)
    summary = re.search(r"(\d+)/\1 tests passed", finished.stdout)
    if summary and not finished.returncode:
        return int(summary[1])
    failures = [line for line in finished.stdout.splitlines() if "FAIL" in line or "VUID" in line]
    return "\n".join([f"ended with status {finished.returncode}", *(failures or finished.stderr.splitlines()[-5:])])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--record", action="store_true", help="write the counts of this run to the sample file")
    parser.add_argument("program", type=Path)
    parser.add_argument("sample", type=Path)
    args = parser.parse_args()

    lines = args.sample.read_text().splitlines()
    rows = {place: Row.parse(line) for place, line in enumerate(lines) if line and not line.startswith("#")}
    # Compiling shaders takes most of the time, and one thread.
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        counts = list(pool.map(lambda row: count_passes(args.program, row), rows.values()))

    problems = []
    for (place, row), count in zip(rows.items(), counts, strict=True):
        if isinstance(count, str):
            problems.append(f"line {place + 1}: {row.ops} {count}")
        elif args.record:
            lines[place] = str(row._replace(passed=count))
        elif count != row.passed:
            problems.append(f"line {place + 1}: {row.ops} passed {count} cases instead of {row.passed}")
    if args.record:
        args.sample.write_text("\n".join(lines) + "\n")
    if problems:
        sys.exit("\n".join(problems))
    print(f"{sum(map(int, counts))} cases passed")


if __name__ == "__main__":
    main()
