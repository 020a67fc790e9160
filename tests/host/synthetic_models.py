"""Write the small models of the tests: each architecture's graph, with a mix of weight formats."""

import argparse
from dataclasses import replace
from pathlib import Path

import synth_gguf
from synth_gguf import Shape

# A deviation of 1 / sqrt(embedding) keeps every product's output as large as its input.
LLAMA = Shape(
    architecture="llama",
    format="q4_K",
    layers=2,
    embedding=256,
    feed_forward=512,
    heads=4,
    kv_heads=2,
    head_size=64,
    vocabulary=384,
    sigma=1 / 16,
)
EXPERTS = replace(LLAMA, architecture="qwen3moe", feed_forward=256)

SHAPES = {
    "gemma3-q4km": replace(LLAMA, architecture="gemma3"),
    "llama-f16": replace(LLAMA, format="f16"),
    "llama-q4km": LLAMA,
    "llama-q4_0": replace(LLAMA, format="q4_0", heads=2, head_size=128),
    "qwen2-f16": replace(LLAMA, architecture="qwen2", format="f16"),
    "qwen2-q5_0": replace(LLAMA, architecture="qwen2", format="q5_0", kv_heads=1),
    "qwen2-merged-qkv-q5km": replace(LLAMA, architecture="qwen2", format="q5_K", merged_qkv=True),
    "qwen3-f16": replace(LLAMA, architecture="qwen3", format="f16"),
    "qwen3-q8_0": replace(LLAMA, architecture="qwen3", format="q8_0", head_size=128),
    "qwen35-f16": replace(LLAMA, architecture="qwen35", format="f16", state_size=64, attention_interval=2),
    # test-llama-archs leaves this architecture out.
    "rwkv6qwen2-f16": replace(LLAMA, architecture="rwkv6qwen2", format="f16", heads=0),
    # Rounding can swap the last of the 8 experts chosen for the next. So one model has a decisive router,
    # which gives both little weight, and the one with coarser rounding has only 8 experts.
    "qwen3moe-f16": replace(EXPERTS, format="f16", experts=16, router_sigma=1 / 4),
    "qwen3moe-q4km": replace(EXPERTS, experts=8, router_sigma=1 / 16),
}
# The checks that run every model leave these out.
SPECIAL_SHAPES = {
    # test-backend-sampler names token 3834.
    "special/talking": replace(LLAMA, format="f16", has_tokenizer=True, vocabulary=4096),
    # 400 MB, with an output matrix of 200.
    "special/large-output": replace(LLAMA, format="f16", layers=1, embedding=1024, vocabulary=98000, sigma=1 / 32),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    for name, shape in (SHAPES | SPECIAL_SHAPES).items():
        synth_gguf.write(folder / f"{name}.gguf", shape)
