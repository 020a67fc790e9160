"""Random but valid blocks in ggml's weight formats."""

import numpy as np
from numpy.typing import NDArray

from gguf_file import FORMATS

# The deviation of a uniformly random quant, which a block's scale divides out.
SYMMETRIC_SPREAD = {"q4_0": 4.6, "q5_0": 9.2, "q8_0": 74.0}
# (mean, deviation) for the formats that subtract a minimum.
OFFSET_SPREAD = {"q4_K": (7.5, 4.6), "q5_K": (15.5, 9.2)}


def half_bytes(value: float) -> NDArray[np.uint8]:
    return np.array([value], np.float16).view(np.uint8)


def random_blocks(format_name: str, count: int, sigma: float, rng: np.random.Generator) -> NDArray[np.uint8]:
    """Return one block a row, whose weights have a mean near 0 and a deviation near `sigma`."""
    size = FORMATS[format_name].block_bytes
    if format_name in ("f32", "f16"):
        values = rng.standard_normal(count, np.float32) * sigma
        return values.astype(f"f{size}").view(np.uint8).reshape(count, size)
    blocks = rng.integers(0, 256, (count, size), np.uint8)
    if format_name in SYMMETRIC_SPREAD:
        blocks[:, 0:2] = half_bytes(sigma / SYMMETRIC_SPREAD[format_name])
        blocks[:, 1] |= rng.integers(0, 2, count, np.uint8) << 7
    elif format_name in OFFSET_SPREAD:
        mean, spread = OFFSET_SPREAD[format_name]
        blocks[:, 4:16] = 0x55  # Every 6-bit scale and minimum is 21.
        scale = sigma / (21 * spread)
        blocks[:, 0:2], blocks[:, 2:4] = half_bytes(scale), half_bytes(mean * scale)
    else:
        assert format_name == "q6_K"
        blocks[:, 192:208] = rng.integers(-16, 17, (count, 16), np.int8).view(np.uint8)
        blocks[:, 208:210] = half_bytes(sigma / (18.5 * 9.5))
    return blocks
