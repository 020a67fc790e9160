"""Start llama-server, and ask it a question through its OpenAI-style API."""

import subprocess
import sys

from local_server import serving

QUESTION = {"messages": [{"role": "user", "content": "What is the capital of France?"}], "temperature": 0}


def main(command: list[str]) -> None:
    with serving(lambda address: subprocess.Popen([*command, *address])) as server:
        reply = server.ask("/v1/chat/completions", QUESTION | {"max_tokens": 10})
    print("answer:", reply["choices"][0]["message"]["content"])


if __name__ == "__main__":
    main(sys.argv[1:])
