"""The transforms are linear, so each derivative is a transform in the other direction."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pyth._autograd.formulas import placed
from pyth._core.declare import derivative
from pyth._ops.fft.transforms import COMPLEX_TO_REAL, REAL_TO_COMPLEX, fourier_transform

if TYPE_CHECKING:
    from pyth import Tensor
    from pyth._autograd.formulas import Sizes


def scale_paired_bins(spectrum: Tensor, dim: int, size: int, factor: float) -> Tensor:
    """Scale the bins of a one-sided spectrum that also stand for a negative frequency."""
    weights = spectrum.real.new_ones(spectrum.size(dim))
    weights[1 : (size + 1) // 2] = factor
    return spectrum * weights.view(-1, *[1] * (spectrum.ndim - dim - 1))


def transform_backward(
    grad: Tensor, shape: Sizes, dims: Sizes, sizes: Sizes, domain: int, inverse: bool, power: float
) -> Tensor:
    if domain == REAL_TO_COMPLEX:
        grad = scale_paired_bins(grad, dims[-1], sizes[-1], 0.5)
        grad = fourier_transform(grad, dims, sizes, COMPLEX_TO_REAL, not inverse, power)
    elif domain == COMPLEX_TO_REAL:
        grad = fourier_transform(grad, dims, sizes, REAL_TO_COMPLEX, not inverse, power)
        grad = scale_paired_bins(grad, dims[-1], sizes[-1], 2)
    else:
        grad = fourier_transform(grad, dims, sizes, domain, not inverse, power)
    if grad.shape == shape:
        return grad
    used = tuple(slice(min(pair)) for pair in zip(shape, grad.shape, strict=True))
    grad = grad[used]
    return grad if grad.shape == shape else placed(grad, shape, lambda whole: whole[used])


derivative("fourier_transform", input=transform_backward)
derivative("overlap_add", frames=lambda grad, shape, hop: grad.unfold(-1, shape[-1], hop))
