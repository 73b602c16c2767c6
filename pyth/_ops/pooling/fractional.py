"""Fractional max pooling (Graham, 2014), whose windows step by a random mix of two strides."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import pyth
from pyth._core.arguments import require_float_tensor, require_tensor
from pyth._core.declare import functional
from pyth._ops.pooling.kernels import per_dim, sliding, window_maxima

if TYPE_CHECKING:
    from collections.abc import Sequence

    from pyth import Tensor
    from pyth._ops.pooling.sizes import Ints

    Ratios = float | Sequence[float]

__all__ = [
    "fractional_max_pool2d",
    "fractional_max_pool2d_with_indices",
    "fractional_max_pool3d",
    "fractional_max_pool3d_with_indices",
]


def output_sizes(sizes: Sequence[int], output_size: Ints | None, ratio: Ratios | None) -> Any:
    if output_size is None:
        if ratio is None:
            raise ValueError("expected output_size or output_ratio")
        ratios = [ratio] * len(sizes) if isinstance(ratio, (int, float)) else ratio
        if len(ratios) != len(sizes):
            raise ValueError(f"output_ratio must be one number or {len(sizes)}, got {ratio}")
        output_size = [int(size * part) for size, part in zip(sizes, ratios, strict=True)]
    return per_dim(output_size, len(sizes), 1, "output_size")


def window_starts(offsets: Tensor, last: int, count: int) -> Tensor:
    """For each plane's random offset, `count` starts from 0 to `last`."""
    step = offsets.new_full((), last) / max(count - 1, 1)
    starts = ((pyth.arange(count) + offsets) * step).long() - (offsets * step).long()
    starts[..., -1] = last
    return starts


def fractional_maxima(
    input: Tensor,
    dims: int,
    kernel_size: Ints,
    output_size: Ints | None,
    output_ratio: Ratios | None,
    samples: Tensor | None,
) -> tuple[Tensor, Tensor]:
    """Each plane has windows of its own, so they are chosen from among those of stride 1."""
    windows = sliding(input, dims, kernel_size, 1, 0, 1, False)
    shape = tuple(require_float_tensor(input, "fractional_max_pool", "input").shape)
    planes, counts = shape[:-dims], output_sizes(shape[-dims:], output_size, output_ratio)
    dense = window_maxima(input.detach(), windows, True).indices
    if any(count > room for count, room in zip(counts, dense.shape[-dims:], strict=True)):
        raise ValueError(f"{counts} windows of {kernel_size} do not fit in shape {shape}")
    wanted = (*(1, *planes)[-2:], dims)
    if samples is None:
        samples = pyth.rand(wanted, dtype=input.dtype)
    given = tuple(require_tensor(samples, "fractional_max_pool", "_random_samples").shape)
    if len(given) != 3 or given[0] < wanted[0] or given[1:] != wanted[1:]:
        raise ValueError(f"_random_samples must have shape {wanted}, got {given}")
    offsets = samples.detach()[: wanted[0]].to(input.dtype).reshape(*planes, dims, 1).unbind(-2)
    if dims == 2:  # PyTorch's order
        offsets = offsets[::-1]
    chosen = pyth.zeros(*planes, 1, dtype=pyth.int64)
    for offset, room, count in zip(offsets, dense.shape[-dims:], counts, strict=True):
        starts = window_starts(offset, room - 1, count)
        chosen = (chosen.unsqueeze(-1) * room + starts.unsqueeze(-2)).flatten(-2)
    indices = dense.flatten(-dims).gather(-1, chosen).long()
    values = input.flatten(-dims).gather(-1, indices)
    return values.view(*planes, *counts), indices.view(*planes, *counts)


@functional
def fractional_max_pool2d(
    input: Tensor,
    kernel_size: Ints,
    output_size: Ints | None = None,
    output_ratio: Ratios | None = None,
    return_indices: bool = False,
    _random_samples: Tensor | None = None,
) -> Any:
    """Return the maxima of randomly spaced windows over the last two dimensions.

    There are `output_size` of them, or `output_ratio` times the input's size.
    """
    found = fractional_maxima(input, 2, kernel_size, output_size, output_ratio, _random_samples)
    return found if return_indices else found[0]


@functional
def fractional_max_pool2d_with_indices(
    input: Tensor,
    kernel_size: Ints,
    output_size: Ints | None = None,
    output_ratio: Ratios | None = None,
    return_indices: bool = False,
    _random_samples: Tensor | None = None,
) -> tuple[Tensor, Tensor]:
    """`fractional_max_pool2d`, which always returns the indices too."""
    return fractional_maxima(input, 2, kernel_size, output_size, output_ratio, _random_samples)


@functional
def fractional_max_pool3d(
    input: Tensor,
    kernel_size: Ints,
    output_size: Ints | None = None,
    output_ratio: Ratios | None = None,
    return_indices: bool = False,
    _random_samples: Tensor | None = None,
) -> Any:
    """Return the maxima of randomly spaced windows over the last three dimensions.

    There are `output_size` of them, or `output_ratio` times the input's size.
    """
    found = fractional_maxima(input, 3, kernel_size, output_size, output_ratio, _random_samples)
    return found if return_indices else found[0]


@functional
def fractional_max_pool3d_with_indices(
    input: Tensor,
    kernel_size: Ints,
    output_size: Ints | None = None,
    output_ratio: Ratios | None = None,
    return_indices: bool = False,
    _random_samples: Tensor | None = None,
) -> tuple[Tensor, Tensor]:
    """`fractional_max_pool3d`, which always returns the indices too."""
    return fractional_maxima(input, 3, kernel_size, output_size, output_ratio, _random_samples)
