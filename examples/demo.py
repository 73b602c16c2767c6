"""Shows pyth's views and dtype conversions on an image or a .npy array, timed beside NumPy."""

from __future__ import annotations

import argparse
import sys
import timeit
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import pyth

Array = NDArray[Any]


def built_in_image() -> Array:
    rows, columns = np.mgrid[:1080, :1920]
    planes = [np.hypot(rows - 540, columns - 960), rows / 4, columns ^ rows]
    return np.asarray(np.stack(planes, axis=-1) % 256, dtype=np.uint8)


def load(path: Path) -> Array:
    if path.suffix.lower() == ".npy":
        return np.asarray(np.load(path))
    try:
        from PIL import Image
    except ImportError:
        sys.exit("reading an image needs Pillow: pip install pillow")
    with Image.open(path) as image:
        # A palette image holds indices, not colours.
        return np.array(image.convert("RGBA") if image.palette else image)


def describe(tensor: pyth.Tensor) -> str:
    return f"{tensor.dtype} of size {tuple(tensor.shape)}, strides {tensor.stride()}"


def show_views(tensor: pyth.Tensor) -> None:
    views = {
        "dimensions reversed": tensor.T,
        "every second row": tensor[::2],
        "middle rows": tensor.narrow(0, len(tensor) // 4, (len(tensor) + 1) // 2),
        "repeated 8 times": tensor.expand(8, *tensor.shape),
    }
    print("\nViews, which copy nothing:")
    for name, view in views.items():
        print(f"  {name:<22}{describe(view)}")


def fastest(work: Callable[[], object]) -> float:
    return min(timeit.repeat(work, number=1, repeat=9))


def race(name: str, view: pyth.Tensor, dtype: pyth.dtype) -> bool:
    """Time a contiguous copy of a view in pyth and NumPy, and return whether they agree."""
    ours = view.to(dtype, copy=True, memory_format=pyth.contiguous_format)
    source, theirs = view.numpy(), np.empty_like(ours.numpy())
    our_time = fastest(lambda: ours.copy_(view))
    with np.errstate(all="ignore"):
        their_time = fastest(lambda: np.copyto(theirs, source, casting="unsafe"))
    same = np.array_equal(ours.numpy(), theirs, equal_nan=dtype.is_floating_point)
    times = f"{our_time * 1e3:>9.3f}{their_time * 1e3:>10.3f}{their_time / our_time:>9.1f}x"
    print(f"  {name:<34}{times}  {'equal' if same else 'DIFFERENT'}")
    return same


def show_copies(tensor: pyth.Tensor) -> bool:
    last_first = tensor.permute(-1, *range(tensor.ndim - 1))
    floats = last_first.to(pyth.float32, memory_format=pyth.contiguous_format)
    jobs = [
        ("last dimension first, to float32", last_first, pyth.float32),
        ("float32 to float16", floats, pyth.float16),
        ("float16 to float64", floats.half(), pyth.float64),
        ("float32 transposed", floats.transpose(-1, max(-2, -floats.ndim)), pyth.float32),
        ("every second float32", floats[..., ::2], pyth.float32),
    ]
    print(f"\n{'Copies, best of 9:':<36}{'pyth ms':>9}{'NumPy ms':>10}{'speed-up':>10}")
    agreements = [race(*job) for job in jobs]
    return all(agreements)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("input", nargs="?", type=Path, help="default: a built-in 1080p image")
    path = parser.parse_args().input
    try:
        array = np.atleast_1d(load(path) if path else built_in_image())
        # pyth has no unsigned dtypes wider than uint8.
        wide = array.dtype.kind == "u" and array.itemsize > 1
        tensor = pyth.as_tensor(array, dtype=pyth.int64 if wide else None)
    except (OSError, EOFError, TypeError, ValueError) as error:
        sys.exit(f"cannot use {path}: {error}")

    threads = pyth.get_num_threads()
    print(f"pyth {pyth.__version__}: {pyth.get_instruction_set()} kernels, {threads} thread(s)")
    sharing = "shared with" if np.shares_memory(tensor.numpy(), array) else "copied from"
    print(f"{path or 'Built-in image'}: {describe(tensor)}, {sharing} NumPy")
    show_views(tensor)
    if not show_copies(tensor):
        sys.exit("pyth and NumPy disagree")


if __name__ == "__main__":
    main()
