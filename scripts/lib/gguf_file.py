"""Write GGUF files."""

import math
import struct
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Value = bool | int | float | str | list[int] | list[str]

ALIGNMENT = 32
ARRAY_TAG = 9
# Python type: (GGUF's tag, struct format)
SCALARS: dict[type, tuple[int, str]] = {int: (4, "<I"), float: (6, "<f"), bool: (7, "<?")}
STRING_TAG = 8
SIGNED_TAG = 5


class Format(NamedTuple):
    type_id: int
    block_values: int
    block_bytes: int


FORMATS = {
    "f32": Format(0, 1, 4),
    "f16": Format(1, 1, 2),
    "q4_0": Format(2, 32, 18),
    "q5_0": Format(6, 32, 22),
    "q8_0": Format(8, 32, 34),
    "q4_K": Format(12, 256, 144),
    "q5_K": Format(13, 256, 176),
    "q6_K": Format(14, 256, 210),
}


class Tensor(NamedTuple):
    name: str
    shape: tuple[int, ...]  # In ggml's order: the row length comes first.
    format: str

    @property
    def blocks(self) -> int:
        return math.prod(self.shape) // FORMATS[self.format].block_values


def encode_string(text: str) -> bytes:
    data = text.encode()
    return struct.pack("<Q", len(data)) + data


def encode_value(value: Value) -> bytes:
    if isinstance(value, str):
        return struct.pack("<I", STRING_TAG) + encode_string(value)
    if isinstance(value, list):
        tag = STRING_TAG if isinstance(value[0], str) else SIGNED_TAG
        items = (encode_string(v) if isinstance(v, str) else struct.pack("<i", v) for v in value)
        return struct.pack("<IIQ", ARRAY_TAG, tag, len(value)) + b"".join(items)
    tag, layout = SCALARS[type(value)]
    return struct.pack("<I", tag) + struct.pack(layout, value)


def encode_header(metadata: Mapping[str, Value], tensors: Sequence[Tensor]) -> bytes:
    parts = [b"GGUF", struct.pack("<IQQ", 3, len(tensors), len(metadata))]
    parts += [encode_string(key) + encode_value(value) for key, value in metadata.items()]
    offset = 0
    for tensor in tensors:
        type_id, _, block_bytes = FORMATS[tensor.format]
        rank = len(tensor.shape)
        parts += [encode_string(tensor.name), struct.pack(f"<I{rank}QIQ", rank, *tensor.shape, type_id, offset)]
        offset += tensor.blocks * block_bytes
        offset += -offset % ALIGNMENT
    return b"".join(parts)


def write(
    path: Path,
    architecture: str,
    hyperparameters: Mapping[str, Value],
    tokenizer: Mapping[str, Value],
    tensors: Sequence[Tensor],
    contents: Callable[[Tensor], Iterable[NDArray[Any]]],
) -> None:
    """Write a model whose tensor data `contents` yields in pieces. `path` appears only when whole."""
    metadata = {
        "general.architecture": architecture,
        **{f"{architecture}.{key}": value for key, value in hyperparameters.items()},
        **{f"tokenizer.{key}": value for key, value in tokenizer.items()},
    }
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(".partial")
    with partial.open("wb") as out:
        out.write(encode_header(metadata, tensors))
        for tensor in tensors:
            out.write(bytes(-out.tell() % ALIGNMENT))
            for piece in contents(tensor):
                out.write(np.ascontiguousarray(piece).data)
        out.write(bytes(-out.tell() % ALIGNMENT))
    partial.rename(path)
