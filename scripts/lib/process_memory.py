"""Measure how much memory a process takes: the host's on Linux, and the device's on NVIDIA GPUs."""

import re
import shutil
import subprocess
from collections import defaultdict
from pathlib import Path

# Quick enough for the peak of a short run. It disturbs timings.
POLL_MS = 10
QUERY = ["nvidia-smi", "--query-gpu=index,memory.used", "--format=csv,noheader,nounits"]


def host_mib(pid: int) -> int | None:
    """Return what is resident, mapped files aside. None once the process has ended."""
    found = re.search(r"RssAnon:\s*(\d+) kB", Path(f"/proc/{pid}/status").read_text())
    return int(found[1]) >> 10 if found else None


def query() -> str:
    return subprocess.run(QUERY, capture_output=True, text=True, check=False).stdout if shutil.which(QUERY[0]) else ""


def readings(output: str) -> list[list[int]]:
    """Return the MiB in use, for each GPU."""
    by_gpu = defaultdict(list)
    for line in output.splitlines():
        gpu, _comma, used = line.partition(", ")
        if used.isdigit():
            by_gpu[gpu].append(int(used))
    return list(by_gpu.values())


def device_mib() -> int | None:
    """Return what all processes use."""
    return sum(used for [used] in readings(query())) or None


class MemoryWatch:
    """Watches the device from entry to exit. `peak_mib` is then the largest rise, or None where nothing tells."""

    def __init__(self) -> None:
        self.peak_mib: int | None = None
        self._idle = ""
        self._poller: subprocess.Popen[str] | None = None

    def __enter__(self) -> "MemoryWatch":
        self._idle = query()
        if self._idle:
            self._poller = subprocess.Popen([*QUERY, f"--loop-ms={POLL_MS}"], stdout=subprocess.PIPE, text=True)
        return self

    def __exit__(self, *_: object) -> None:
        if self._poller is None:
            return
        self._poller.terminate()
        by_gpu = readings(self._idle + self._poller.communicate()[0])
        self.peak_mib = max((max(used) - used[0] for used in by_gpu), default=0) or None
