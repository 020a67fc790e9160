"""Run test-llama-archs on WGPU0 in many processes, count its tests, and fail if an op is declined.

The program itself would pass then, with that op on the CPU.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor

from op_shards import shard_patterns

# The backend explains a refusal at this verbosity.
DEBUG = "5"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program")
    parser.add_argument("least", type=int, help="how many tests must pass")
    parser.add_argument("architectures", nargs="?", default=".*", help="a pattern for their whole names")
    args = parser.parse_args()
    # Each process runs four threads on the CPU.
    shards = max(1, (os.cpu_count() or 1) // 2)

    def count_passes(shard: str) -> int | None:
        pattern = f"^(?=({args.architectures})$){shard}"
        command = [args.program, "-b", "WGPU0", "-s", "1", "-v", DEBUG, "-a", pattern]
        # Processes would otherwise save their models under the same name.
        with tempfile.TemporaryDirectory() as folder:
            environment = os.environ | {"TMPDIR": folder}
            finished = subprocess.run(command, env=environment, capture_output=True, check=False)
        output = (finished.stdout + finished.stderr).decode(errors="replace")
        summary = re.search(r"Summary: (?:all (\d+) test|no tests)", output)
        faults = re.findall(r"ggml-wgpu: declines .*|.*FAIL.*", output)
        if faults or not summary:
            print(shard, *(faults or [output[-2000:]]), sep="\n", flush=True)
            return None
        return int(summary[1] or 0)

    with ThreadPoolExecutor(shards) as pool:
        counts = list(pool.map(count_passes, shard_patterns(shards)))
    passed = sum(filter(None, counts))
    print(f"{passed} tests passed; {counts.count(None)} of {shards} processes failed or declined an op")
    sys.exit(None in counts or passed < args.least)


if __name__ == "__main__":
    main()
