"""Run llama.cpp's programs with one GPU backend at a time."""

import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from bench_report import OURS, PEER

MODULES = {OURS: "libggml-wgpu.so", PEER: "vulkan-peer.so"}
THREADS = min(8, os.cpu_count() or 1)


def say(message: str) -> None:
    print(f"==> {message}", file=sys.stderr, flush=True)


@dataclass(frozen=True)
class Programs:
    folder: Path
    log: Path

    def start(self, backend: str, program: str, arguments: list[object], **variables: str) -> subprocess.Popen[str]:
        """Start with `backend` as the only GPU backend, and append the messages to the log."""
        library_path = os.pathsep.join(filter(None, [str(self.folder), os.environ.get("LD_LIBRARY_PATH")]))
        variables |= {"GGML_BACKEND_PATH": str(self.folder / MODULES[backend]), "LD_LIBRARY_PATH": library_path}
        command = [str(word) for word in (self.folder / program, *arguments)]
        with self.log.open("a") as log:
            print("$", *command, file=log, flush=True)
            return subprocess.Popen(command, env=os.environ | variables, stdout=subprocess.PIPE, stderr=log, text=True)

    def run(self, backend: str, program: str, arguments: list[object], **variables: str) -> tuple[str, int]:
        """Return the output and the exit status."""
        process = self.start(backend, program, arguments, **variables)
        return process.communicate()[0], process.returncode
