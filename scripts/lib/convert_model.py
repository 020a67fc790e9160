"""Download SmolLM2 from Hugging Face and write it as an F16 GGUF file, with numpy alone."""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray

import gguf_file
from gguf_file import Tensor, Value

NORMAL_TOKEN, CONTROL_TOKEN = 1, 3

# Hugging Face's name: ggml's name
MODEL_TENSORS = {"embed_tokens": "token_embd", "norm": "output_norm"}
LAYER_TENSORS = {
    "input_layernorm": "attn_norm",
    "self_attn.q_proj": "attn_q",
    "self_attn.k_proj": "attn_k",
    "self_attn.v_proj": "attn_v",
    "self_attn.o_proj": "attn_output",
    "post_attention_layernorm": "ffn_norm",
    "mlp.gate_proj": "ffn_gate",
    "mlp.up_proj": "ffn_up",
    "mlp.down_proj": "ffn_down",
}


def read_safetensors(path: Path) -> dict[str, NDArray[np.float32]]:
    data = np.memmap(path, np.uint8, "r")
    start = 8 + int.from_bytes(data[:8].tobytes(), "little")
    header = json.loads(data[8:start].tobytes())
    header.pop("__metadata__", None)
    weights = {}
    for name, entry in header.items():
        if entry["dtype"] != "BF16":
            raise SystemExit(f"{name} is {entry['dtype']}, but only BF16 weights can be converted")
        first, last = entry["data_offsets"]
        high_halves = data[start + first : start + last].view(np.uint16)
        weights[name] = (high_halves.astype(np.uint32) << 16).view(np.float32).reshape(entry["shape"])
    return weights


def interleave_rotary_pairs(weight: NDArray[np.float32], head_size: int) -> NDArray[np.float32]:
    """Hugging Face rotates a head's two halves against each other; ggml's Llama rotates neighbours."""
    order = np.arange(len(weight)).reshape(-1, 2, head_size // 2).transpose(0, 2, 1)
    return weight[order.ravel()]


def tokenizer_keys(tokenizer: Any, settings: Any) -> dict[str, Value]:
    ids = tokenizer["model"]["vocab"]
    tokens = sorted(ids, key=ids.get)
    special = {token["content"] for token in tokenizer["added_tokens"] if token["special"]}
    return {
        "ggml.model": "gpt2",
        "ggml.pre": "smollm",
        "ggml.tokens": tokens,
        "ggml.token_type": [CONTROL_TOKEN if token in special else NORMAL_TOKEN for token in tokens],
        "ggml.merges": tokenizer["model"]["merges"],
        "ggml.bos_token_id": ids[settings["bos_token"]],
        "ggml.eos_token_id": ids[settings["eos_token"]],
        "ggml.add_bos_token": False,
        "chat_template": settings["chat_template"],
    }


def convert(repository: str, out: Path, downloads: Path) -> None:
    def download(name: str) -> Path:
        print(f"downloading {name}", flush=True)
        return Path(hf_hub_download(repository, name, cache_dir=downloads))

    config, tokenizer, settings = (
        json.loads(download(f"{name}.json").read_bytes()) for name in ("config", "tokenizer", "tokenizer_config")
    )
    head_size = config["hidden_size"] // config["num_attention_heads"]
    hyperparameters = {
        "block_count": config["num_hidden_layers"],
        "context_length": config["max_position_embeddings"],
        "embedding_length": config["hidden_size"],
        "feed_forward_length": config["intermediate_size"],
        "attention.head_count": config["num_attention_heads"],
        "attention.head_count_kv": config["num_key_value_heads"],
        "attention.layer_norm_rms_epsilon": config["rms_norm_eps"],
        "rope.dimension_count": head_size,
        "rope.freq_base": float(config["rope_theta"]),
    }

    names = dict(MODEL_TENSORS)
    for layer in range(config["num_hidden_layers"]):
        names |= {f"layers.{layer}.{theirs}": f"blk.{layer}.{ours}" for theirs, ours in LAYER_TENSORS.items()}
    stored = read_safetensors(download("model.safetensors"))
    weights = {f"{ours}.weight": stored[f"model.{theirs}.weight"] for theirs, ours in names.items()}
    tensors = [Tensor(name, w.shape[::-1], "f16" if w.ndim == 2 else "f32") for name, w in weights.items()]

    def contents(tensor: Tensor) -> Iterator[NDArray[Any]]:
        weight = weights[tensor.name]
        if tensor.name.endswith(("attn_q.weight", "attn_k.weight")):
            weight = interleave_rotary_pairs(weight, head_size)
        yield weight.astype(np.float16) if tensor.format == "f16" else weight

    gguf_file.write(out, "llama", hyperparameters, tokenizer_keys(tokenizer, settings), tensors, contents)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--downloads", type=Path, required=True)
    parser.add_argument("repository")
    parser.add_argument("out", type=Path)
    args = parser.parse_args()
    convert(args.repository, args.out, args.downloads)
