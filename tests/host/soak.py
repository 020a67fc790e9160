"""Keep llama-server busy with parallel clients on loopback, and check that nothing fails and memory levels off."""

import argparse
import http.client
import json
import random
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from local_server import HOST, Server, serving
from process_memory import device_mib, host_mib

CLIENTS = 8
SLOT_TOKENS = 1024
# New batch sizes compile new kernels at first, so the first third of the run does not count.
GROWTH_ALLOWED = 1.05


def ask(port: int, rng: random.Random) -> str:
    """Return what became of one request: a third are dropped midway."""
    wanted = rng.randint(1, 96)
    prompt = [rng.randrange(3, 300) for _ in range(int(2 ** rng.uniform(0, 9.8)))]
    request = {"prompt": prompt, "n_predict": wanted, "stream": True, "ignore_eos": True, "seed": 1}
    patience = rng.randrange(wanted) if rng.random() < 1 / 3 else None
    connection = http.client.HTTPConnection(HOST, port, timeout=300)
    try:
        connection.request("POST", "/completion", json.dumps(request))
        response = connection.getresponse()
        assert response.status == 200, response.read()
        for count, line in enumerate(line for line in response if line.startswith(b"data: ")):
            event = json.loads(line.removeprefix(b"data: "))
            assert "error" not in event, event
            if count == patience:
                return "cancelled"
            if event["stop"]:
                assert event["tokens_predicted"] == wanted, event
                return "answered"
        raise AssertionError("the answer broke off")
    finally:
        connection.close()


def client(port: int, seed: int, deadline: float) -> Counter[str]:
    rng, outcomes = random.Random(seed), Counter[str]()
    while time.monotonic() < deadline:
        outcomes[ask(port, rng)] += 1
    return outcomes


def expect_level(name: str, samples: list[int | None]) -> None:
    known = [sample for sample in samples if sample is not None]
    if not known:
        print(f"{name} memory: unknown")
        return
    third = len(known) // 3
    middle, last = max(known[third : 2 * third]), max(known[2 * third :])
    print(f"{name} memory: at most {middle} MiB in the second third, and {last} MiB in the last")
    assert last <= GROWTH_ALLOWED * middle, f"{name} memory grows"


def soak(server: Server, log: Path, seconds: float) -> None:
    deadline = time.monotonic() + seconds
    with ThreadPoolExecutor(CLIENTS) as pool:
        clients = [pool.submit(client, server.port, seed, deadline) for seed in range(CLIENTS)]
        host, device = [], []
        while time.monotonic() < deadline and not any(client.done() for client in clients):
            host.append(host_mib(server.process.pid))
            device.append(device_mib())
            time.sleep(1)
    outcomes = sum((client.result() for client in clients), Counter[str]())
    print(dict(outcomes))
    assert outcomes.keys() == {"answered", "cancelled"}
    messages = log.read_text(errors="replace")
    assert re.search(r"offloaded (\d+)/\1 layers", messages), "the model is not wholly on the device"
    assert not re.search(r" E .*(ggml-wgpu|decode|compute)", messages), "an error was logged"
    expect_level("host", host)
    expect_level("device", device)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=300)
    parser.add_argument("server")
    parser.add_argument("model")
    args = parser.parse_args()
    # The server's own store of prompts would grow to 8 GiB.
    options = f"-dev WGPU0 -np {CLIENTS} -c {CLIENTS * SLOT_TOKENS} --cache-ram 0 -lv 4"
    command = [args.server, "-m", args.model, *options.split()]
    with tempfile.NamedTemporaryFile() as file:
        log = Path(file.name)
        try:
            with serving(lambda address: subprocess.Popen([*command, *address], stdout=file, stderr=file)) as server:
                soak(server, log, args.seconds)
        except BaseException:
            print(log.read_text(errors="replace")[-4000:], file=sys.stderr)
            raise
    status = server.process.returncode
    assert status == 0, f"the server ended with status {status}"


if __name__ == "__main__":
    main()
