"""Check that the table of ops in the documentation is what test-backend-ops' support probe finds."""

import argparse
import csv
import difflib
import re
import subprocess
import sys
from collections import Counter, defaultdict
from pathlib import Path

INTRODUCTION = """\
# Ops

<!-- Written by scripts/test.sh --record "table of ops". -->

The backend accepts {accepted:,} of the {listed:,} cases that `test-backend-ops support` lists, on lavapipe.
A device also declines tensors larger than its largest buffer, and ops that call a function of the host's.

A declined op runs on the CPU, which can slow a model greatly. Each reason is logged once at ggml's debug level;
llama.cpp's tools show it with `-v`.

| Op | Accepted | Cases | Why the rest are declined |
|---|--:|--:|---|
"""


def page(program: Path) -> str:
    probe = subprocess.run(
        [program, "support", "-b", "WGPU0", "--output", "csv"], capture_output=True, text=True, check=True
    )
    cases = list(csv.DictReader(probe.stdout.splitlines()))
    listed = Counter(case["op_name"] for case in cases)
    accepted = Counter(case["op_name"] for case in cases if case["supported"] == "1")
    reasons = defaultdict(set)
    for op, reason in re.findall(r"ggml-wgpu: declines (\w+): (.*)", probe.stderr):
        reasons[op].add(reason)
    unexplained = [op for op in listed if accepted[op] < listed[op] and not reasons[op]]
    if unexplained:
        sys.exit(f"cases were declined with no reason given: {', '.join(unexplained)}")
    rows = (f"| {op} | {accepted[op]} | {listed[op]} | {'; '.join(sorted(reasons[op]))} |\n" for op in sorted(listed))
    return INTRODUCTION.format(accepted=accepted.total(), listed=listed.total()) + "".join(rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--record", action="store_true", help="write the page")
    parser.add_argument("program", type=Path)
    parser.add_argument("page", type=Path)
    args = parser.parse_args()
    current = page(args.program)
    if args.record:
        args.page.write_text(current)
    changes = list(difflib.unified_diff(args.page.read_text().splitlines(), current.splitlines(), lineterm="", n=0))
    if changes:
        sys.exit("\n".join([*changes, f"{args.page} is out of date"]))


if __name__ == "__main__":
    main()
