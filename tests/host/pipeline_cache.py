"""Run a program that compiles a kernel, with the cache of compiled kernels in every state."""

import os
import subprocess
import sys
import tempfile
import zlib
from pathlib import Path


def run(cache: Path | str, processes: int = 1, **variables: str) -> None:
    environment = os.environ | {"GGML_WGPU_CACHE": str(cache)} | variables
    running = [subprocess.Popen(sys.argv[1:], env=environment) for _ in range(processes)]
    assert [process.wait() for process in running] == [0] * processes


def with_checksum(data: bytes) -> bytes:
    return zlib.crc32(data).to_bytes(4, "little") + data


def only_file(folder: Path) -> Path:
    [file] = [path for path in folder.rglob("*") if path.is_file()]
    content = file.read_bytes()
    assert len(content) > 4
    assert content == with_checksum(content[4:])
    return file


with tempfile.TemporaryDirectory() as name:
    root = Path(name)
    cache = root / "a folder" / "kernels"
    run(cache, processes=4)
    file = only_file(cache)
    good = file.read_bytes()

    flipped = good[:-1] + bytes([good[-1] ^ 1])
    from_another_driver = with_checksum(good[4:20] + bytes(byte ^ 0xFF for byte in good[20:]))
    for bad in (b"", good[:3], good[: len(good) // 2], flipped, with_checksum(b"\xff" * 999), from_another_driver):
        file.write_bytes(bad)
        run(cache)
        assert only_file(cache).read_bytes() != bad

    # Permissions would not stop root.
    run(file / "beneath a file")
    file.unlink()
    file.mkdir()
    run(cache)
    assert list(cache.iterdir()) == [file]

    default = root / "home" / "ggml-wgpu"
    run(" OFF ", XDG_CACHE_HOME=str(default.parent))
    assert not default.exists()
    run("", XDG_CACHE_HOME=str(default.parent))
    only_file(default / "pipelines")
