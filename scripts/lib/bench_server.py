"""Time single requests to llama-server, by its own figures. They include sampling on the CPU."""

import random
import statistics
from collections import defaultdict
from pathlib import Path

from bench_programs import THREADS, Programs, say
from bench_report import OURS, PEER, comparison, markdown
from local_server import Server, serving

PROMPTS = (37, 1500)
GENERATED = 100
PHASES = {"prompt": "prompt_per_second", "generation": "predicted_per_second"}


def request(server: Server, tokens: int, rng: random.Random) -> dict[str, float]:
    """Return the tokens per second of each phase."""
    prompt = [rng.randrange(3, 300) for _ in range(tokens)]
    body = {"prompt": prompt, "n_predict": GENERATED, "ignore_eos": True, "seed": 1, "cache_prompt": False}
    timings = server.ask("/completion", body)["timings"]
    return {phase: timings[key] for phase, key in PHASES.items()}


def measure(programs: Programs, backend: str, model: Path, repetitions: int) -> dict[tuple[int, str], float]:
    options = f"-dev {backend} -fa 1 -t {THREADS} -c 4096 --cache-ram 0".split()
    rng = random.Random(1)
    with serving(lambda address: programs.start(backend, "llama-server", ["-m", model, *options, *address])) as server:
        # The first round loads the kernels.
        _, *rounds = [{tokens: request(server, tokens, rng) for tokens in PROMPTS} for _ in range(1 + repetitions)]
    return {
        (tokens, phase): statistics.median(speeds[tokens][phase] for speeds in rounds)
        for tokens in PROMPTS
        for phase in PHASES
    }


def compare(programs: Programs, backends: list[str], model: Path, repetitions: int) -> bool:
    """Return whether every run finished."""
    speeds: dict[tuple[int, str], dict[str, float]] = defaultdict(dict)
    finished = True
    for backend in backends:
        try:
            for row, speed in measure(programs, backend, model, repetitions).items():
                speeds[row][backend] = speed
        except OSError as error:
            say(f"llama-server on {backend}: {error}")
            finished = False
    rows = [[model.stem, phase, str(tokens), *comparison(values, 1)] for (tokens, phase), values in speeds.items()]
    print(markdown([["Model", "Phase", "Prompt", f"{OURS} t/s", f"{PEER} t/s", "Ratio"], *rows], names=2))
    return finished
