"""Start llama-server, and ask it a question through its OpenAI-style API."""

import json
import socket
import subprocess
import sys
import time
import urllib.error
import urllib.request
from typing import Any

# Proxies from the environment have no business with our own server.
OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))
QUESTION = {"messages": [{"role": "user", "content": "What is the capital of France?"}], "temperature": 0}


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def ask(url: str, server: "subprocess.Popen[bytes]") -> Any:
    while server.poll() is None:
        try:
            OPENER.open(f"{url}/health").close()
        except (urllib.error.URLError, ConnectionError):
            time.sleep(0.2)
            continue
        body = json.dumps(QUESTION | {"max_tokens": 10}).encode()
        request = urllib.request.Request(f"{url}/v1/chat/completions", body, {"Content-Type": "application/json"})
        with OPENER.open(request) as response:
            return json.load(response)
    sys.exit("the server stopped")


def main(command: list[str]) -> None:
    port = free_port()
    with subprocess.Popen([*command, "--host", "127.0.0.1", "--port", str(port)]) as server:
        try:
            reply = ask(f"http://127.0.0.1:{port}", server)
        finally:
            server.terminate()
    print("answer:", reply["choices"][0]["message"]["content"])


if __name__ == "__main__":
    main(sys.argv[1:])
