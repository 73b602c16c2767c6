"""`unfold` and `fold`, over the patches that a kernel meets in any number of dimensions."""

from __future__ import annotations

import itertools
import math
from typing import TYPE_CHECKING

import pyth
from pyth._core.arguments import require_tensor
from pyth._core.declare import functional, operation
from pyth._ops.convolution.kernels import count_windows, per_dim

if TYPE_CHECKING:
    from collections.abc import Sequence

    from pyth import Tensor

    Sizes = tuple[int, ...]
    Ints = int | Sequence[int]
    Settings = tuple[Sizes, Sizes, Sizes, int]  # as the kernels take them

__all__ = ["fold", "unfold"]


def padded_size(size: Sizes, patches: Sizes, settings: Settings) -> Sizes:
    """The room for both the image and every patch."""
    sizes = zip(size, patches, patches[len(size) :], *settings[:3], strict=False)
    return tuple(
        max(pad + n, (count - 1) * s + (k - 1) * d + 1) for n, k, count, s, pad, d in sizes
    )


def without_padding(padded: Tensor, size: Sizes, settings: Settings) -> Tensor:
    return padded[(..., *(slice(pad, pad + n) for pad, n in zip(settings[1], size, strict=True)))]


def view_patches(padded: Tensor, patches: Sizes, settings: Settings) -> Tensor:
    stride, _, dilation, _ = settings
    steps = padded.stride()
    inner = [step * times for step, times in zip(steps[2:] * 2, dilation + stride, strict=True)]
    return padded.as_strided((*padded.shape[:2], *patches), (*steps[:2], *inner))


@operation(module=None)
def extract_patches(input: Tensor, size: Sizes, settings: Settings) -> Tensor:
    """`size` is that of the kernel, followed by how many patches each dimension has."""
    room = padded_size(input.shape[2:], size, settings)
    if room != input.shape[2:]:
        padded = input.new_zeros((*input.shape[:2], *room))
        without_padding(padded, input.shape[2:], settings).copy_(input)
        input = padded
    return view_patches(input, size, settings).clone(memory_format=pyth.contiguous_format)


def disjoint_parts(taps: int, count: int, stride: int, dilation: int) -> list[tuple[slice, slice]]:
    """Cut the taps or the patches of one dimension, so that nothing overlaps within a part."""
    divisor, whole = math.gcd(stride, dilation), slice(None)
    tap_run, patch_run = stride // divisor, dilation // divisor
    if taps * patch_run <= count * tap_run:
        return [(slice(at, at + tap_run), whole) for at in range(0, taps, tap_run)]
    return [(whole, slice(at, at + patch_run)) for at in range(0, count, patch_run)]


@operation(module=None)
def sum_patches(input: Tensor, size: Sizes, settings: Settings) -> Tensor:
    """The transpose of `extract_patches`, into images of `size`."""
    patches, is_half = input.shape[2:], input.dtype in (pyth.float16, pyth.bfloat16)
    dtype = pyth.float32 if is_half else input.dtype
    padded = input.new_zeros((*input.shape[:2], *padded_size(size, patches, settings)), dtype=dtype)
    if input.numel():
        sums = view_patches(padded, patches, settings)
        parts = map(disjoint_parts, patches, patches[len(size) :], settings[0], settings[2])
        for part in itertools.product(*parts):
            key = (..., *(taps for taps, _ in part), *(places for _, places in part))
            sums[key].add_(input[key])
    return without_padding(padded, size, settings).to(input.dtype).contiguous()


def lay_out_patches(
    size: Sizes, kernel_size: Ints, dilation: Ints, padding: Ints, stride: Ints
) -> tuple[Sizes, Sizes, Settings]:
    kernel = per_dim(kernel_size, 2, 1, "kernel_size")
    steps = (
        per_dim(stride, 2, 1, "stride"),
        per_dim(padding, 2, 0, "padding"),
        per_dim(dilation, 2, 1, "dilation"),
    )
    return kernel, count_windows(size, kernel, *steps), (*steps, 1)


def as_batch(input: Tensor, rank: int) -> Tensor:
    shape = require_tensor(input, "unfold" if rank == 4 else "fold", "input").shape
    if len(shape) not in (rank - 1, rank) or 0 in shape[1 - rank :]:
        raise ValueError(
            f"expected {rank - 1} dimensions that are not empty, or a batch of them, "
            f"got shape {tuple(shape)}"
        )
    return input if len(shape) == rank else input.unsqueeze(0)


@functional
def unfold(
    input: Tensor,
    kernel_size: Ints,
    dilation: Ints = 1,
    padding: Ints = 0,
    stride: Ints = 1,
) -> Tensor:
    """Return each patch of `(N, C, H, W)` images as a column of `(N, C * kH * kW, L)`."""
    batch = as_batch(input, 4)
    size = tuple(batch.shape[2:])
    kernel, counts, settings = lay_out_patches(size, kernel_size, dilation, padding, stride)
    patches = extract_patches(batch, kernel + counts, settings)
    return patches.view(*input.shape[:-3], batch.size(1) * math.prod(kernel), math.prod(counts))


@functional
def fold(
    input: Tensor,
    output_size: Ints,
    kernel_size: Ints,
    dilation: Ints = 1,
    padding: Ints = 0,
    stride: Ints = 1,
) -> Tensor:
    """Add the columns of `(N, C * kH * kW, L)` into images, each where `unfold` would take it."""
    batch, rows, columns = as_batch(input, 3).shape
    size = per_dim(output_size, 2, 0, "output_size")
    kernel, counts, settings = lay_out_patches(size, kernel_size, dilation, padding, stride)
    channels, extra = divmod(rows, math.prod(kernel))
    if extra or columns != math.prod(counts):
        raise ValueError(
            f"expected a multiple of {math.prod(kernel)} rows and {math.prod(counts)} columns, "
            f"for {counts} patches of size {kernel}, got shape {tuple(input.shape)}"
        )
    images = sum_patches(input.reshape(batch, channels, *kernel, *counts), size, settings)
    return images if input.ndim == 3 else images.squeeze(0)
