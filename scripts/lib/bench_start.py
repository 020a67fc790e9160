"""Time a whole process that loads a model, reads 64 tokens and generates 8."""

import statistics
import tempfile
import time
from pathlib import Path

from bench_programs import THREADS, Programs
from bench_report import markdown
from process_memory import host_mib

# Where this backend and the drivers keep compiled kernels.
CACHES = ["GGML_WGPU_CACHE", "__GL_SHADER_DISK_CACHE_PATH", "MESA_SHADER_CACHE_DIR"]


def start(programs: Programs, backend: str, model: Path, cache: str) -> tuple[float, int, int]:
    """Return the seconds, the peak of host memory in MiB, and the exit status."""
    options = f"-dev {backend} -fa 1 -t {THREADS} -p 0 -n 0 -pg 64,8 -r 1 --no-warmup"
    began, peak = time.monotonic(), 0
    process = programs.start(backend, "llama-bench", ["-m", model, *options.split()], **dict.fromkeys(CACHES, cache))
    while process.poll() is None:
        peak = max(peak, host_mib(process.pid) or 0)
        time.sleep(0.01)
    return time.monotonic() - began, peak, process.returncode


def compare(programs: Programs, backends: list[str], model: Path, repetitions: int) -> bool:
    """Return whether every run finished."""
    # The file comes from memory in the cold run too.
    with model.open("rb") as file:
        while file.read(64 << 20):
            pass
    rows, finished = [["Model", "Backend", "Cold s", "Warm s", "Host MiB"]], True
    for backend in backends:
        with tempfile.TemporaryDirectory() as cache:
            runs = [start(programs, backend, model, cache) for _ in range(1 + repetitions)]
        (cold, *warm), memory, statuses = zip(*runs, strict=True)
        rows.append([model.stem, backend, f"{cold:.2f}", f"{statistics.median(warm):.2f}", f"{memory[-1]:,}"])
        finished &= not any(statuses)
    print(markdown(rows, names=2))
    return finished
