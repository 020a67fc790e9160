"""Run the whole of test-backend-ops on WGPU0 in many processes, and count the cases.

Its own -j makes every thread wait while one fills the tables of an IQ format.
"""

import argparse
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

from op_shards import NO_CASES, shard_patterns


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program")
    parser.add_argument("least", type=int, help="how many cases must pass")
    parser.add_argument("options", nargs=argparse.REMAINDER, help="for the program, such as -o MUL_MAT")
    args = parser.parse_args()
    cores = os.cpu_count() or 1
    # Some shards take several times as long as others, and would leave most cores idle at the end.
    shards = 4 * cores - 1
    # Each process would otherwise start threads for half of the cores, and they spin while they wait.
    os.environ["TEST_ARG_HARDWARE_CONCURRENCY"] = "1"

    def count_passes(pattern: str) -> int | None:
        command = [args.program, "test", "-b", "WGPU0", "-p", pattern, *args.options]
        finished = subprocess.run(command, capture_output=True, text=True, check=False)
        if NO_CASES in finished.stderr:
            return 0
        summary = re.search(r" (\d+)/\1 tests passed", finished.stdout)
        failures = [line for line in finished.stdout.splitlines() if "FAIL" in line]
        print(pattern, summary[0] if summary else "\n".join([*failures, finished.stderr[-2000:]]), flush=True)
        return int(summary[1]) if summary else None

    with ThreadPoolExecutor(cores) as pool:
        counts = list(pool.map(count_passes, shard_patterns(shards)))
    passed = sum(filter(None, counts))
    print(f"{passed} cases passed; {counts.count(None)} of {shards} processes failed")
    sys.exit(None in counts or passed < args.least)


if __name__ == "__main__":
    main()
