"""Dropout. A mask takes a byte an element, and is drawn as PyTorch draws its own."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from functools import lru_cache

import pyth
from pyth import Tensor
from pyth._core.arguments import as_bool, require_float_tensor, require_tensor, require_writable
from pyth._core.declare import derivative, functional, keep_half_precision, operation
from pyth._core.numerics import widened

__all__ = [
    "alpha_dropout", "dropout", "dropout1d", "dropout2d", "dropout3d", "feature_alpha_dropout",
]  # fmt: skip

SELU_FLOOR = -1.7580993408473766
# Adding this changes no number, not even the sign of a zero.
NEGATIVE_ZERO = pyth.FloatTensor([-0.0]).squeeze()


@operation(module=None)
def apply_mask(input: Tensor, mask: Tensor, scale: float) -> Tensor:
    """`input * (mask * scale)`, in one pass."""
    # The input must decide the layout and the dtype, rather than a mask of channels or the zero.
    out = None if input.ndim and mask.numel() == input.numel() else pyth.empty_like(input)
    return pyth.addcmul(NEGATIVE_ZERO, mask, input, value=scale, out=out)


@operation(module=None, mutates="input", variant_of=apply_mask)
def apply_mask_(input: Tensor, mask: Tensor, scale: float) -> Tensor:
    return pyth.addcmul(NEGATIVE_ZERO, mask, input, value=scale, out=input)


derivative("apply_mask", input=lambda grad, mask, scale: apply_mask(grad, mask, scale))
keep_half_precision("apply_mask")


@lru_cache(maxsize=64)
def scale_for(p: float, dtype: pyth.dtype) -> float:
    """`1 / (1 - p)`, rounded as PyTorch rounds it, but finite so that what is dropped is 0."""
    return min(float(pyth.ones((), dtype=dtype, device="cpu").div_(1 - p)), pyth.finfo(dtype).max)


def draw_mask(input: Tensor, p: float, dims: int | None) -> Tensor:
    """What to keep: a choice for each element, or else for each index of the first `dims`."""
    require_float_tensor(input, "dropout", "input")
    if dims is None:
        mask = pyth.empty_like(input, dtype=pyth.bool)
    elif input.ndim < dims:
        raise ValueError(f"expected a batch of channels, got shape {tuple(input.shape)}")
    else:
        mask = input.new_empty((*input.shape[:dims], *[1] * (input.ndim - dims)), dtype=pyth.bool)
    return mask.bernoulli_(1 - p)


def drop(
    input: Tensor, p: float, training: bool, inplace: bool, dims: int | None, alpha: bool = False
) -> Tensor:
    require_tensor(input, "dropout", "input")
    if not 0 <= p <= 1:
        raise ValueError(f"p must be from 0 to 1, got {p}")
    if not training or p == 0 or input.numel() == 0:
        return input
    if p == 1:
        return input.mul_(0) if inplace else input * 0
    p = float(p)
    mask = draw_mask(input, p, dims)
    if not alpha:
        return (apply_mask_ if inplace else apply_mask)(input, mask, scale_for(p, input.dtype))
    scale = ((1 - p) * (1 + p * SELU_FLOOR**2)) ** -0.5
    kept = apply_mask(widened(input), mask, scale)
    result = kept.add_(mask, alpha=-scale * SELU_FLOOR).add_(scale * SELU_FLOOR * (1 - p))
    return input.copy_(result) if inplace else result.to(input.dtype)


def warn_of_rank(name: str, expected: str, input: Tensor) -> None:
    message = f"{name}: expected {expected}, got shape {tuple(input.shape)}"
    warnings.warn(message, stacklevel=3)


@functional
def dropout(input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    """If `training`, zero each element with probability `p`, and divide the rest by `1 - p`."""
    return drop(input, p, training, inplace, None)


@functional
def dropout1d(
    input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False
) -> Tensor:
    """`dropout` of whole channels, for an input of shape (N, C, L) or (C, L)."""
    if require_tensor(input, "dropout1d", "input").ndim not in (2, 3):
        raise ValueError(f"expected (N, C, L) or (C, L), got shape {tuple(input.shape)}")
    return drop(input, p, training, inplace, input.ndim - 1)


@functional
def dropout2d(
    input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False
) -> Tensor:
    """`dropout` of whole channels, for an input of shape (N, C, H, W).

    As in PyTorch, any other rank gets a warning, and still counts as a batch.
    """
    if require_tensor(input, "dropout2d", "input").ndim != 4:
        warn_of_rank("dropout2d", "(N, C, H, W)", input)
    return drop(input, p, training, inplace, 2)


@functional
def dropout3d(
    input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False
) -> Tensor:
    """`dropout` of whole channels, for an input of shape (N, C, D, H, W) or (C, D, H, W)."""
    if require_tensor(input, "dropout3d", "input").ndim not in (4, 5):
        warn_of_rank("dropout3d", "(N, C, D, H, W) or (C, D, H, W)", input)
    return drop(input, p, training, inplace, 2 if input.ndim == 5 else 1)


@functional
def alpha_dropout(
    input: Tensor, p: float = 0.5, training: bool = False, inplace: bool = False
) -> Tensor:
    """The dropout for `selu`, which keeps a mean of 0 and a variance of 1."""
    return drop(input, p, training, inplace, None, alpha=True)


@functional
def feature_alpha_dropout(
    input: Tensor, p: float = 0.5, training: bool = False, inplace: bool = False
) -> Tensor:
    """`alpha_dropout` of whole channels, for an input of shape (N, C, ...)."""
    return drop(input, p, training, inplace, 2, alpha=True)


def declare_in_pyth(name: str, doc: str, dims: int | None, alpha: bool) -> None:
    """`pyth.<name>` and `pyth.<name>_`, whose parameters are not those of `nn.functional`."""

    def form(inplace: bool) -> Callable[..., Tensor]:
        def function(input: Tensor, p: float, train: bool) -> Tensor:
            if inplace:
                require_writable(input, name, "input")
            return drop(input, p, as_bool(train, name, "train"), inplace, dims, alpha)

        function.__doc__ = f"In-place version of `{name}`." if inplace else doc
        return function

    operation(form(False), name=name, composite=True)
    operation(form(True), name=f"{name}_", composite=True)


declare_in_pyth("dropout", "As `nn.functional.dropout`.", None, False)
declare_in_pyth("feature_dropout", "As `nn.functional.dropout2d`, for any rank from 2.", 2, False)
declare_in_pyth("alpha_dropout", "As `nn.functional.alpha_dropout`.", None, True)
declare_in_pyth("feature_alpha_dropout", "As `nn.functional.feature_alpha_dropout`.", 2, True)
