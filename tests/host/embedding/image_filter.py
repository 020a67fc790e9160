"""Run the image filter example, and compare its PNG with the same filter in numpy."""

import subprocess
import sys
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from PIL import Image


def correlate(image: NDArray[np.float64], kernel: NDArray[np.float64]) -> NDArray[np.float64]:
    windows = sliding_window_view(np.pad(image, len(kernel) // 2), kernel.shape)
    return np.asarray(np.einsum("yxij,ij->yx", windows, kernel))


def main(program: str, folder: Path) -> None:
    y, x = np.mgrid[:131, :203]
    noise = np.random.default_rng(1).integers(0, 40, x.shape)
    image = np.where(np.hypot(x - 120, y - 60) < 45, 215, x // 2) + noise
    Image.fromarray(image.astype(np.uint8)).save(folder / "input.png")
    subprocess.run([program, folder / "input.png", folder / "output.png"], check=True)

    taps = np.exp(-(np.arange(-4, 5) ** 2) / (2 * 1.5**2))
    blurred = correlate(image.astype(np.float64), np.outer(taps, taps) / taps.sum() ** 2)
    sobel = np.outer([1, 2, 1], [-1, 0, 1]) / 4
    expected = np.vstack([blurred, np.hypot(correlate(blurred, sobel), correlate(blurred, sobel.T))])
    error = np.abs(np.asarray(Image.open(folder / "output.png")) - expected).max()
    print(f"the largest error is {error:.4f} grey levels")
    # Rounding to a byte accounts for a half.
    if not error <= 0.501:
        sys.exit("the output is not the filtered image")


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
