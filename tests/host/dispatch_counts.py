"""Check how many dispatches one more layer adds to one more generated token."""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import synth_gguf
from synth_gguf import Shape
from synthetic_models import SHAPES

# Norm with Q, K, V, RoPE and the cache write; attention; its merge; the output projection with the
# residual; norm with gate, up and GLU; the down projection with the residual.
LLAMA_LIMIT = 6
# Both hold each mix of weight formats equally often.
FEW_LAYERS, MORE_LAYERS = 2, 4


def dispatches(llama_bench: Path, model: Path, tokens: int) -> int:
    options = ["-dev", "WGPU0", "-fa", "1", "-p", "0", "-r", "1", "--no-warmup"]
    command = [str(llama_bench), "-m", str(model), "-n", str(tokens), *options]
    finished = subprocess.run(command, env=os.environ | {"GGML_WGPU_PROFILE": "1"}, capture_output=True, text=True)
    counts = re.findall(r"ggml-wgpu: profile: .* (\d+) dispatches", finished.stderr)
    if finished.returncode or not counts:
        sys.exit(f"{finished.stderr}llama-bench gave no profile of {model.name}")
    return sum(map(int, counts))


def per_layer(llama_bench: Path, shape: Shape, model: Path) -> float:
    """Differences cancel what a run does once, and what a token does outside the layers."""

    def per_token(layers: int) -> int:
        synth_gguf.write(model, replace(shape, layers=layers))
        return dispatches(llama_bench, model, 2) - dispatches(llama_bench, model, 1)

    return (per_token(MORE_LAYERS) - per_token(FEW_LAYERS)) / (MORE_LAYERS - FEW_LAYERS)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--record", action="store_true", help="write the counts of this run to the expected file")
    parser.add_argument("llama_bench", type=Path)
    parser.add_argument("expected", type=Path)
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        counts = {name: per_layer(args.llama_bench, shape, Path(folder, name)) for name, shape in SHAPES.items()}
    print(json.dumps(counts, indent=1))
    for name, count in counts.items():
        if SHAPES[name].architecture == "llama" and count > LLAMA_LIMIT:
            sys.exit(f"a layer of {name} takes {count} dispatches, and the limit is {LLAMA_LIMIT}")
    if args.record:
        args.expected.write_text(json.dumps(counts, indent=1) + "\n")
    if counts != json.loads(args.expected.read_text()):
        sys.exit(f"the counts differ from those in {args.expected}")


if __name__ == "__main__":
    main()
