"""Run `test-backend-ops grad` on WGPU0, and count the cases.

The program cannot pass whole on any backend. ggml aborts on what it cannot differentiate, so that is left out. Finite
differences in f32 are too coarse for some cases, so one that fails is tried on the CPU backend and reported with it.
"""

import argparse
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

DIFFERENTIABLE = (
    "ABS,ACC,ADD,CONT,COS,CPY,CROSS_ENTROPY_LOSS,DIV,DUP,EXP,EXPM1,GET_ROWS,IM2COL,LOG,MEAN,MUL,MUL_MAT,NEG,POOL_2D,RELU,"
    "REPEAT,REPEAT_BACK,RMS_NORM,ROPE,SCALE,SET,SGN,SIGMOID,SILU,SIN,SOFT_MAX,SOFTPLUS,SQR,SQRT,STEP,SUB,SUM,SUM_ROWS,"
    "SWIGLU,TRI"
)
NOT_IN_PLACE = "^(?!.*inplace=1)"
# Each run draws new values, and a case near the limit fails only on some.
CPU_TRIES = 10
# A case has a line under its own op. If it is computed, its verdict follows under the name of the loss.
COMPUTED = re.compile(r"^  (\w+(\(.*\))): \S*OK\S*\n  \w+\2: \S*?(OK|\[.*FAIL)", re.MULTILINE)


def verdicts(program: str, backend: str, *filters: str) -> list[tuple[str, bool]]:
    """Return each case that was computed, and whether it passed."""
    finished = subprocess.run([program, "grad", "-b", backend, *filters], capture_output=True, text=True, check=False)
    if "tests passed" not in finished.stdout:
        sys.exit(f"{finished.stdout[-500:]}{finished.stderr[-2000:]}error: the program stopped on {backend}")
    return [(case, verdict == "OK") for case, _, verdict in COMPUTED.findall(finished.stdout)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program")
    parser.add_argument("least", type=int, help="how many cases must be computed")
    parser.add_argument("ops", nargs="?", default=DIFFERENTIABLE)
    args = parser.parse_args()

    def fails_on_cpu(case: str) -> bool:
        return any(not passed for _ in range(CPU_TRIES) for _, passed in verdicts(args.program, "CPU", "-o", case))

    # It waits for the GPU six million times, which takes far longer when processes take turns on it.
    results = verdicts(args.program, "WGPU0", "-o", args.ops, "-p", NOT_IN_PLACE)
    failed = [case for case, passed in results if not passed]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        shared = list(pool.map(fails_on_cpu, failed))
    for case, on_cpu in zip(failed, shared, strict=True):
        print(case, "fails on the CPU backend too" if on_cpu else "FAILS on WGPU0 alone")
    print(f"Of {len(results)} cases, {sum(shared)} fail on both backends, and {shared.count(False)} on WGPU0 alone")
    sys.exit(not all(shared) or len(results) < args.least)


if __name__ == "__main__":
    main()
