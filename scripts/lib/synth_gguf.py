"""Write a GGUF model with a real architecture's shapes and random weights.

Speed depends on shapes and types, not on what the weights mean, so these files stand in for real
models in llama-bench. They have no tokenizer, unless a shape asks for a made-up one.
"""

import argparse
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import gguf_file
from gguf_file import FORMATS, Tensor, Value
from random_weights import random_blocks

# Tensors are cut from a pool of random blocks, which is much faster than drawing every weight.
POOL_BYTES = 32 << 20

RWKV_MIX_RANK = 128
RWKV_DECAY_RANK = 128
FILTER_TAPS = 4
LATER_NORMS = {"qwen35": ("post_attention",), "gemma3": ("post_attention", "ffn", "post_ffw")}


@dataclass(frozen=True)
class Shape:
    architecture: str
    format: str
    layers: int
    embedding: int
    feed_forward: int
    heads: int
    kv_heads: int
    head_size: int
    vocabulary: int
    experts: int = 0
    # For Qwen3.5: the values of a recurrent layer fill the embedding, and each head of keys serves two.
    state_size: int = 0
    attention_interval: int = 4
    merged_qkv: bool = False
    has_tokenizer: bool = False
    sigma: float = 0.02
    router_sigma: float = 0.02


MODELS = {
    "gemma3-4b-q4km": Shape("gemma3", "q4_K", 34, 2560, 10240, 8, 4, 256, 262208),
    "llama-1b-q4km": Shape("llama", "q4_K", 16, 2048, 8192, 32, 8, 64, 128256),
    "llama-1b-f16": Shape("llama", "f16", 16, 2048, 8192, 32, 8, 64, 128256),
    "llama-3b-q5km": Shape("llama", "q5_K", 28, 3072, 8192, 24, 8, 128, 128256),
    "llama-7b-q4_0": Shape("llama", "q4_0", 32, 4096, 11008, 32, 32, 128, 32000),
    "llama-8b-q4km": Shape("llama", "q4_K", 32, 4096, 14336, 32, 8, 128, 128256),
    "llama-8b-q8_0": Shape("llama", "q8_0", 32, 4096, 14336, 32, 8, 128, 128256),
    "qwen2-7b-q4km": Shape("qwen2", "q4_K", 28, 3584, 18944, 28, 4, 128, 152064),
    "qwen3-4b-q4km": Shape("qwen3", "q4_K", 36, 2560, 9728, 32, 8, 128, 151936),
    "qwen35-9b-q4km": Shape("qwen35", "q4_K", 32, 4096, 12288, 16, 4, 256, 248320, state_size=128),
    "qwen3moe-30b-q4km": Shape("qwen3moe", "q4_K", 48, 2048, 768, 32, 4, 128, 151936, experts=128),
    "rwkv6qwen2-32b-q4km": Shape("rwkv6qwen2", "q4_K", 64, 5120, 27648, 0, 8, 128, 152064),
}


def hyperparameters(shape: Shape) -> dict[str, Value]:
    keys: dict[str, Value] = {
        "block_count": shape.layers,
        "context_length": 131072,
        "embedding_length": shape.embedding,
        "feed_forward_length": shape.feed_forward,
        "attention.head_count": shape.heads,
        "attention.head_count_kv": shape.kv_heads,
        "attention.layer_norm_rms_epsilon": 1e-5,
        "vocab_size": shape.vocabulary,
    }
    if shape.architecture == "rwkv6qwen2":
        return keys | {
            "wkv.head_size": shape.head_size,
            "time_mix_extra_dim": RWKV_MIX_RANK,
            "time_decay_extra_dim": RWKV_DECAY_RANK,
            "token_shift_count": 1,
        }
    keys |= {
        "attention.key_length": shape.head_size,
        "attention.value_length": shape.head_size,
        "rope.dimension_count": shape.head_size,
        "rope.freq_base": 5e5,
    }
    if shape.state_size:
        heads = shape.embedding // shape.state_size
        keys |= {
            "full_attention_interval": shape.attention_interval,
            "rope.dimension_count": shape.head_size // 4,
            "rope.dimension_sections": [shape.head_size // 16, shape.head_size // 32, shape.head_size // 32, 0],
            "ssm.conv_kernel": FILTER_TAPS,
            "ssm.inner_size": shape.embedding,
            "ssm.state_size": shape.state_size,
            "ssm.time_step_rank": heads,
            "ssm.group_count": heads // 2,
        }
    if shape.experts:
        keys |= {
            "expert_count": shape.experts,
            "expert_used_count": 8,
            "expert_feed_forward_length": shape.feed_forward,
        }
    return keys


def sensitive_format(shape: Shape, layer: int) -> str:
    """The _K_M recipes keep about half of the value and down projections at 6 bits."""
    eighth = shape.layers // 8
    more_bits = layer < eighth or layer >= 7 * shape.layers // 8 or (layer - eighth) % 3 == 2
    return "q6_K" if shape.format.endswith("_K") and more_bits else shape.format


def attention(shape: Shape, layer: int) -> Iterator[Tensor]:
    queries, keys = shape.heads * shape.head_size, shape.kv_heads * shape.head_size
    widths = {"qkv": queries + 2 * keys} if shape.merged_qkv else {"q": queries, "k": keys, "v": keys}
    if shape.architecture == "qwen35":
        # Each head of queries comes with a gate.
        widths["q"] *= 2
    for part, width in widths.items():
        weight_format = sensitive_format(shape, layer) if part == "v" else shape.format
        yield Tensor(f"attn_{part}.weight", (shape.embedding, width), weight_format)
        if shape.architecture == "qwen2":
            yield Tensor(f"attn_{part}.bias", (width,), "f32")
    if shape.architecture.startswith(("qwen3", "gemma3")):
        yield Tensor("attn_q_norm.weight", (shape.head_size,), "f32")
        yield Tensor("attn_k_norm.weight", (shape.head_size,), "f32")
    yield Tensor("attn_output.weight", (queries, shape.embedding), shape.format)


def time_mix(shape: Shape) -> Iterator[Tensor]:
    width, keys = shape.embedding, shape.kv_heads * shape.head_size
    small = {
        "w1": (width, 5 * RWKV_MIX_RANK),
        "w2": (RWKV_MIX_RANK, width, 5),
        "lerp_x": (width, 1, 1),
        "lerp_fused": (width, 1, 1, 5),
        "decay": (width,),
        "decay_w1": (width, RWKV_DECAY_RANK),
        "decay_w2": (RWKV_DECAY_RANK, width),
    }
    for name, size in small.items():
        yield Tensor(f"time_mix_{name}.weight", size, "f32")
    for name, rows in {"key": keys, "value": keys, "receptance": width, "gate": width, "output": width}.items():
        yield Tensor(f"time_mix_{name}.weight", (width, rows), shape.format)


def delta_net(shape: Shape, layer: int) -> Iterator[Tensor]:
    width, heads = shape.embedding, shape.embedding // shape.state_size
    yield Tensor("attn_qkv.weight", (width, 2 * width), sensitive_format(shape, layer))
    for name, rows in {"attn_gate": width, "ssm_alpha": heads, "ssm_beta": heads, "ssm_out": width}.items():
        yield Tensor(f"{name}.weight", (width, rows), shape.format)
    yield Tensor("ssm_conv1d.weight", (FILTER_TAPS, 2 * width), "f32")
    yield Tensor("ssm_dt.bias", (heads,), "f32")
    yield Tensor("ssm_a", (heads,), "f32")
    yield Tensor("ssm_norm.weight", (shape.state_size,), "f32")


def mixer(shape: Shape, layer: int) -> Iterator[Tensor]:
    if shape.architecture == "rwkv6qwen2":
        return time_mix(shape)
    is_recurrent = shape.state_size and (layer + 1) % shape.attention_interval
    return delta_net(shape, layer) if is_recurrent else attention(shape, layer)


def feed_forward(shape: Shape, layer: int) -> Iterator[Tensor]:
    suffix, stack = ("_exps", (shape.experts,)) if shape.experts else ("", ())
    outer, inner = shape.embedding, shape.feed_forward
    yield Tensor(f"ffn_gate{suffix}.weight", (outer, inner, *stack), shape.format)
    yield Tensor(f"ffn_up{suffix}.weight", (outer, inner, *stack), shape.format)
    yield Tensor(f"ffn_down{suffix}.weight", (inner, outer, *stack), sensitive_format(shape, layer))
    if shape.experts:
        yield Tensor("ffn_gate_inp.weight", (outer, shape.experts), "f32")


def tensors(shape: Shape) -> Iterator[Tensor]:
    table = (shape.embedding, shape.vocabulary)
    yield Tensor("token_embd.weight", table, shape.format)
    yield Tensor("output_norm.weight", (shape.embedding,), "f32")
    yield Tensor("output.weight", table, "q6_K" if shape.format.startswith(("q4", "q5")) else shape.format)
    for layer in range(shape.layers):
        parts = ("attn", *LATER_NORMS.get(shape.architecture, ("ffn",)))
        norms = (Tensor(f"{part}_norm.weight", (shape.embedding,), "f32") for part in parts)
        for tensor in (*norms, *mixer(shape, layer), *feed_forward(shape, layer)):
            yield tensor._replace(name=f"blk.{layer}.{tensor.name}")


def tokenizer(shape: Shape) -> dict[str, Value]:
    """Single letters spell any ASCII text, and every token is valid UTF-8."""
    if not shape.has_tokenizer:
        return {"ggml.model": "none"}
    normal, unknown, control, byte = 1, 2, 3, 6
    kinds = {"<unk>": unknown, "<s>": control, "</s>": control, "<0x0A>": byte, "\u2581": normal}
    kinds |= dict.fromkeys(map(chr, range(ord("!"), ord("~") + 1)), normal)
    kinds |= {f"\u2581word{number}": normal for number in range(len(kinds), shape.vocabulary)}
    return {"ggml.model": "llama", "ggml.tokens": list(kinds), "ggml.token_type": list(kinds.values())}


def write(path: Path, shape: Shape) -> None:
    rng = np.random.default_rng(0)
    listed = list(tensors(shape))
    needed = Counter[str]()
    for tensor in listed:
        needed[tensor.format] += tensor.blocks
    pools = {
        name: random_blocks(name, min(2 * blocks, POOL_BYTES // FORMATS[name].block_bytes), shape.sigma, rng)
        for name, blocks in needed.items()
    }

    def contents(tensor: Tensor) -> Iterator[NDArray[Any]]:
        # Gains and biases are large enough for a kernel that drops them to change the logits.
        if tensor.name.endswith(("norm.weight", ".bias")):
            mean = 0 if tensor.name.endswith(".bias") else 1
            yield rng.uniform(mean - 0.5, mean + 0.5, tensor.blocks).astype(np.float32)
            return
        # The logarithm of a decay.
        if tensor.name.endswith("ssm_a"):
            yield rng.uniform(-0.5, 0, tensor.blocks).astype(np.float32)
            return
        if tensor.name.endswith("ffn_gate_inp.weight"):
            yield random_blocks("f32", tensor.blocks, shape.router_sigma, rng)
            return
        pool, left = pools[tensor.format], tensor.blocks
        while left:
            start = int(rng.integers(len(pool) // 2))
            piece = pool[start : start + left]
            yield piece
            left -= len(piece)

    gguf_file.write(path, shape.architecture, hyperparameters(shape), tokenizer(shape), listed, contents)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", choices=MODELS)
    parser.add_argument("out", type=Path)
    parser.add_argument("--layers", type=int, help="fewer layers, for a quick check")
    args = parser.parse_args()
    write(args.out, replace(MODELS[args.model], layers=args.layers or MODELS[args.model].layers))
