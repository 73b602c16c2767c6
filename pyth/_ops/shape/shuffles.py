"""Moves elements among the channels, or between the channels and blocks of pixels."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pyth
from pyth._core.arguments import as_int, require_tensor
from pyth._core.declare import operation

if TYPE_CHECKING:
    from collections.abc import Sequence

    from pyth import Tensor

__all__ = ["channel_shuffle", "pixel_shuffle", "pixel_unshuffle"]


def checked_factor(input: Tensor, value: int, name: str) -> int:
    if require_tensor(input, "shuffle", "input").ndim < 3:
        raise ValueError(f"expected 3 or more dimensions, got shape {tuple(input.shape)}")
    if (factor := as_int(value, "shuffle", name)) < 1:
        raise ValueError(f"{name} must be positive, got {factor}")
    return factor


def merged(parts: Tensor, shape: Sequence[int], like: Tensor) -> Tensor:
    """`parts.reshape(shape)` as a copy, which is channels-last if `like` is."""
    last = pyth.channels_last if like.ndim == 4 else pyth.channels_last_3d
    if like.is_contiguous() or not like.is_contiguous(memory_format=last):
        return parts.clone(memory_format=pyth.contiguous_format).view(shape)
    result = pyth.empty(shape, dtype=like.dtype, device=like.device, memory_format=last)
    result.view(parts.shape).copy_(parts)
    return result


@operation(composite=True)
def pixel_shuffle(input: Tensor, upscale_factor: int) -> Tensor:
    """Turn shape `(*, C * r * r, H, W)` into `(*, C, H * r, W * r)`, where `r` is the factor."""
    r = checked_factor(input, upscale_factor, "upscale_factor")
    *batch, channels, height, width = input.shape
    if channels % (r * r):
        raise ValueError(f"the channels of shape {tuple(input.shape)} are no multiple of {r} * {r}")
    parts = input.view(*batch, channels // (r * r), r, r, height, width)
    parts = parts.permute(*range(len(batch)), -5, -2, -4, -1, -3)
    return merged(parts, (*batch, channels // (r * r), height * r, width * r), input)


@operation(composite=True)
def pixel_unshuffle(input: Tensor, downscale_factor: int) -> Tensor:
    """Turn shape `(*, C, H * r, W * r)` into `(*, C * r * r, H, W)`, undoing `pixel_shuffle`."""
    r = checked_factor(input, downscale_factor, "downscale_factor")
    *batch, channels, height, width = input.shape
    if height % r or width % r:
        raise ValueError(f"the last two sizes of {tuple(input.shape)} must be multiples of {r}")
    parts = input.view(*batch, channels, height // r, r, width // r, r)
    parts = parts.permute(*range(len(batch)), -5, -3, -1, -4, -2)
    return merged(parts, (*batch, channels * r * r, height // r, width // r), input)


@operation(composite=True)
def channel_shuffle(input: Tensor, groups: int) -> Tensor:
    """Split the channels, dimension 1, into `groups`, and take one from each group in turn."""
    groups = checked_factor(input, groups, "groups")
    batch, channels, *sizes = input.shape
    if channels % groups:
        raise ValueError(f"cannot split the channels of {tuple(input.shape)} into {groups} groups")
    parts = input.view(batch, groups, channels // groups, *sizes).transpose(1, 2)
    return merged(parts, input.shape, input)
