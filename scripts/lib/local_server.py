"""Run llama-server on a free loopback port."""

import json
import socket
import subprocess
import time
import urllib.error
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

HOST = "127.0.0.1"
# Proxies from the environment have no business with our own server.
OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


@dataclass(frozen=True)
class Server:
    process: subprocess.Popen[Any]
    port: int

    def ask(self, path: str, body: object = None) -> Any:
        data = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(f"http://{HOST}:{self.port}{path}", data, {"Content-Type": "application/json"})
        with OPENER.open(request) as response:
            return json.load(response)

    def wait_until_ready(self) -> None:
        while self.process.poll() is None:
            try:
                self.ask("/health")
                return
            except (urllib.error.URLError, ConnectionError):
                time.sleep(0.1)
        raise ChildProcessError(f"the server stopped with status {self.process.returncode} before it was ready")


@contextmanager
def serving(start: Callable[[list[str]], subprocess.Popen[Any]]) -> Iterator[Server]:
    """`start` gets the options that name the address. The server is ready on entry, and has ended after exit."""
    with socket.create_server((HOST, 0)) as probe:
        port = probe.getsockname()[1]
    with start(["--host", HOST, "--port", str(port)]) as process:
        try:
            server = Server(process, port)
            server.wait_until_ready()
            yield server
        finally:
            process.terminate()
