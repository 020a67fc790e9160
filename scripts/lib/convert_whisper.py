"""Download whisper-tiny from Hugging Face and write it in whisper.cpp's format."""

import argparse
import struct
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file

# Parts of Hugging Face's names, and what OpenAI called them. Earlier ones are replaced first.
RENAMES = [
    ("model.", ""),
    ("layers.", "blocks."),
    ("encoder.layer_norm", "encoder.ln_post"),
    ("decoder.layer_norm", "decoder.ln"),
    ("final_layer_norm", "mlp_ln"),
    ("_layer_norm", "_ln"),
    ("self_attn", "attn"),
    ("encoder_attn", "cross_attn"),
    ("q_proj", "query"),
    ("k_proj", "key"),
    ("v_proj", "value"),
    ("out_proj", "out"),
    ("fc1", "mlp.0"),
    ("fc2", "mlp.2"),
    ("embed_positions.weight", "positional_embedding"),
    ("embed_tokens", "token_embedding"),
]


def convert(whisper: Path, out: Path, downloads: Path) -> None:
    weights = load_file(hf_hub_download("openai/whisper-tiny", "model.safetensors", cache_dir=downloads))
    with out.open("wb") as file:
        # This is the model without its tensors: the sizes, the mel filters and the vocabulary.
        file.write((whisper / "models" / "for-tests-ggml-tiny.bin").read_bytes())
        for name, weight in weights.items():
            for theirs, ours in RENAMES:
                name = name.replace(theirs, ours)
            is_half = weight.ndim > 1 and name.endswith("weight")
            shape = (1, len(weight)) if "conv" in name and name.endswith("bias") else weight.shape[::-1]
            file.write(struct.pack(f"<{3 + len(shape)}i", len(shape), len(name), is_half, *shape) + name.encode())
            file.write(weight.astype(np.float16 if is_half else np.float32).tobytes())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--downloads", type=Path, required=True)
    parser.add_argument("whisper", type=Path, help="the whisper.cpp tree")
    parser.add_argument("out", type=Path)
    args = parser.parse_args()
    convert(args.whisper, args.out, args.downloads)
