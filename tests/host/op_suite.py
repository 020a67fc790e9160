"""Run the whole of test-backend-ops on WGPU0 in many processes, and count the cases.

Its own -j makes every thread wait while one fills the tables of an IQ format.
"""

import argparse
import csv
import os
import re
import subprocess
import sys
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor

# A group with this many cases gets a process of its own.
LARGE = 120


def run(program: str, *arguments: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run([program, *arguments, "-b", "WGPU0"], capture_output=True, text=True, check=False)


def shards(program: str) -> list[tuple[str, str]]:
    """Return patterns of ops and parameters that together match every case once, even those that are not listed."""
    firsts: dict[str, Counter[str]] = defaultdict(Counter)
    for case in csv.DictReader(run(program, "support", "--output", "csv").stdout.splitlines()):
        firsts[case["op_name"]][case["op_params"].split(",")[0]] += 1
    large_ops = [op for op, counts in firsts.items() if counts.total() >= LARGE]
    result = [(f"^(?!({'|'.join(large_ops)})$).*", "")]
    for op in large_ops:
        large = [re.escape(first) + "," for first, count in firsts[op].most_common() if count >= LARGE]
        result += [(f"^{op}$", f"^{first}") for first in large]
        result.append((f"^{op}$", f"^(?!{'|'.join(large)})" if large else ""))
    return result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program")
    parser.add_argument("least", type=int, help="how many cases must pass")
    args = parser.parse_args()

    def count_passes(shard: tuple[str, str]) -> int | None:
        finished = run(args.program, "test", "-o", shard[0], "-p", shard[1] or ".*")
        summary = re.search(r"(\d+)/\1 tests passed", finished.stdout)
        failures = [line for line in finished.stdout.splitlines() if "FAIL" in line]
        print(*shard, summary[0] if summary else "\n".join([*failures, finished.stderr[-2000:]]), flush=True)
        return int(summary[1]) if summary else None

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        counts = list(pool.map(count_passes, shards(args.program)))
    passed = sum(filter(None, counts))
    print(f"{passed} cases passed; {counts.count(None)} of {len(counts)} processes failed")
    sys.exit(None in counts or passed < args.least)


if __name__ == "__main__":
    main()
