"""Measure how much device memory a process takes, on NVIDIA GPUs."""

import shutil
import subprocess
from collections import defaultdict

# Polling faster would disturb the timings that run meanwhile.
POLL_MS = 200
QUERY = ["nvidia-smi", "--query-gpu=index,memory.used", "--format=csv,noheader,nounits"]


class MemoryWatch:
    """Watches from entry to exit. `peak_mib` is then the largest rise, or None where nothing tells."""

    def __init__(self) -> None:
        self.peak_mib: int | None = None
        self._idle = ""
        self._poller: subprocess.Popen[str] | None = None

    def __enter__(self) -> "MemoryWatch":
        if shutil.which(QUERY[0]):
            self._idle = subprocess.run(QUERY, capture_output=True, text=True, check=False).stdout
            self._poller = subprocess.Popen([*QUERY, f"--loop-ms={POLL_MS}"], stdout=subprocess.PIPE, text=True)
        return self

    def __exit__(self, *_: object) -> None:
        if self._poller is None:
            return
        self._poller.terminate()
        readings = defaultdict(list)
        for line in (self._idle + self._poller.communicate()[0]).splitlines():
            gpu, _comma, used = line.partition(", ")
            if used.isdigit():
                readings[gpu].append(int(used))
        self.peak_mib = max((max(used) - used[0] for used in readings.values()), default=0) or None
