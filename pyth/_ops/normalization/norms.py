"""Normalization over a batch, an instance, a group of channels or a layer."""

from __future__ import annotations

from collections.abc import Sequence

import pyth
from pyth import Tensor
from pyth._core.arguments import as_int, require_tensor
from pyth._core.declare import functional, operation
from pyth._core.forms import write_out
from pyth._core.numerics import exponents, largest_magnitude, widened
from pyth._ops.normalization.kernels import Normalization, update_running

__all__ = [
    "batch_norm", "group_norm", "instance_norm", "layer_norm", "local_response_norm", "normalize",
    "rms_norm",
]  # fmt: skip


def standardize(
    call: Normalization, input: Tensor, weight: Tensor | None, bias: Tensor | None
) -> Tensor:
    result: Tensor = call.apply(input, weight, bias)
    if not call.overflowed:
        return result
    # Beside so large a variance `eps` is nothing, and so the scale of such a set does not matter.
    shape, dims, _ = call.sets_of(input)
    sets = input.reshape(shape)
    safe_exponent = 400 if input.dtype is pyth.float64 else 90
    excess = (exponents(largest_magnitude(sets, dims)) - safe_exponent).clamp_min(0)
    if not excess.any():  # so an element is not finite
        return result
    again = Normalization(call.name, call.normalized_shape or shape[1], call.eps)
    return standardize(again, (sets * (-excess).exp2()).reshape(input.shape), weight, bias)


def standardize_channels(
    name: str,
    input: Tensor,
    running: tuple[Tensor | None, Tensor | None],
    weight: Tensor | None,
    bias: Tensor | None,
    momentum: float,
    eps: float,
) -> Tensor:
    """By the input's own statistics, which the running ones then follow."""
    running_mean, running_var = running
    if (running_mean is None) != (running_var is None):
        raise ValueError("running_mean and running_var must both be given, or neither")
    call = Normalization(name, None, eps)
    result = standardize(call, input, weight, bias)
    if call.set_size == 1:
        raise ValueError(f"expected more than 1 value per channel, got shape {tuple(input.shape)}")
    if running_mean is not None:
        update_running(call, running_mean, running_var, input, momentum)
    return result


@functional
def batch_norm(
    input: Tensor,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    training: bool = False,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> Tensor:
    """Standardize each channel of an (N, C, ...) input, then apply `weight` and `bias`.

    If `training`, it uses the batch's mean and variance, and moves the running ones towards them by
    `momentum`. Otherwise it uses the running ones.
    """
    if not (eps > 0 if training else eps >= 0):
        raise ValueError(f"eps must be positive, or 0 outside training, got {eps}")
    running = running_mean, running_var
    if training:
        return standardize_channels("batch_norm", input, running, weight, bias, momentum, eps)
    return standardize(Normalization("batch_norm", None, eps, running), input, weight, bias)


@functional
def instance_norm(
    input: Tensor,
    running_mean: Tensor | None = None,
    running_var: Tensor | None = None,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    use_input_stats: bool = True,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> Tensor:
    """As `batch_norm`, but each sample has its own statistics, whose average the running follow."""
    running = running_mean, running_var
    if use_input_stats:
        return standardize_channels("instance_norm", input, running, weight, bias, momentum, eps)
    return batch_norm(input, *running, weight, bias, eps=eps).contiguous()


@functional
def group_norm(
    input: Tensor,
    num_groups: int,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
) -> Tensor:
    """Standardize each sample's `num_groups` groups of channels, then apply `weight` and `bias`.

    The input is (N, C, ...), and the parameters have an element for each channel.
    """
    result = standardize(Normalization("group_norm", num_groups, eps), input, weight, bias)
    if input.numel() == num_groups:
        raise ValueError(f"expected more than 1 value per group, got shape {tuple(input.shape)}")
    return result


@functional
def layer_norm(
    input: Tensor,
    normalized_shape: Sequence[int],
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
) -> Tensor:
    """Standardize over the last dimensions, then apply `weight` and `bias`.

    Those dimensions and both parameters have `normalized_shape`.
    """
    return standardize(Normalization("layer_norm", normalized_shape, eps), input, weight, bias)


@operation(composite=True)
def rms_norm(
    input: Tensor,
    normalized_shape: Sequence[int],
    weight: Tensor | None = None,
    eps: float | None = None,
) -> Tensor:
    """Divide by the root mean square over the last dimensions, and multiply by `weight`.

    By default, `eps` is the epsilon of `float32`, or of `float64` for an input of that precision.
    """
    dtype = require_tensor(input, "rms_norm", "input").dtype
    if eps is None:
        eps = 2.0**-52 if dtype is pyth.float64 or dtype is pyth.complex128 else 2.0**-23
    call = Normalization("rms_norm", normalized_shape, eps)
    if not dtype.is_complex:
        return standardize(call, input, weight, None)
    rows = input.reshape(call.sets_of(input.real)[0])
    result = (rows * (rows.square().mean(1, True) + eps).rsqrt()).view(input.shape)
    if weight is not None and weight.shape != call.normalized_shape:
        raise ValueError(f"weight needs shape {call.normalized_shape}, got {tuple(weight.shape)}")
    return result if weight is None else (result * weight).to(dtype)


@functional
def local_response_norm(
    input: Tensor, size: int, alpha: float = 1e-4, beta: float = 0.75, k: float = 1.0
) -> Tensor:
    """Divide by `(k + alpha * m) ** beta`, where `m` is the mean square of `size` nearby channels.

    The input is (N, C, ...), and channels past either end count as 0.
    """
    if require_tensor(input, "local_response_norm", "input").ndim < 3:
        raise ValueError(f"expected 3 or more dimensions, got shape {tuple(input.shape)}")
    if as_int(size, "local_response_norm", "size") < 1:
        raise ValueError(f"size must be positive, got {size}")
    if input.numel() == 0:
        return input
    if input.is_complex() or input.dtype is pyth.bool:
        raise TypeError(f"not defined for {input.dtype}")
    is_float = input.is_floating_point()
    wide = widened(input) if is_float else input
    samples, channels, *plane = input.shape
    before, after = min(size // 2, channels - 1), min((size - 1) // 2, channels - 1)
    edges = [wide.new_zeros(samples, count, *plane) for count in (before, after)]
    squares = pyth.cat([edges[0], wide.square(), edges[1]], 1)
    sums = squares.unfold(1, before + 1 + after, 1).sum(-1)
    if not is_float:  # whose mean is an integer, as in pooling
        return input * (sums // size * alpha + k).pow(-beta)
    return (wide * sums.mul_(alpha / size).add_(k).pow(-beta)).to(input.dtype)


@functional
def normalize(
    input: Tensor,
    p: float = 2.0,
    dim: int | Sequence[int] = 1,
    eps: float = 1e-12,
    out: Tensor | None = None,
) -> Tensor:
    """Divide by the `p`-norm along `dim`, or by `eps` where that is larger."""
    if require_tensor(input, "normalize", "input").is_floating_point() and input.itemsize < 4:
        return write_out(normalize(input.float(), p, dim, eps).to(input.dtype), out)
    return pyth.div(input, input.norm(p, dim, True).clamp_min(eps), out=out)


# PyTorch's own namespace has these with other parameters. Those that name cuDNN have no effect.


@operation(composite=True, name="batch_norm")
def positional_batch_norm(
    input: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    training: bool,
    momentum: float,
    eps: float,
    cudnn_enabled: bool,
) -> Tensor:
    """As `nn.functional.batch_norm`, with the parameters in another order."""
    return batch_norm(input, running_mean, running_var, weight, bias, training, momentum, eps)


@operation(composite=True, name="instance_norm")
def positional_instance_norm(
    input: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    use_input_stats: bool,
    momentum: float,
    eps: float,
    cudnn_enabled: bool,
) -> Tensor:
    """As `nn.functional.instance_norm`, with the parameters in another order."""
    running = running_mean, running_var
    return instance_norm(input, *running, weight, bias, use_input_stats, momentum, eps)


@operation(composite=True, name="group_norm")
def group_norm_with_flag(
    input: Tensor,
    num_groups: int,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
    cudnn_enabled: bool = True,
) -> Tensor:
    """As `nn.functional.group_norm`."""
    return standardize(Normalization("group_norm", num_groups, eps), input, weight, bias)


@operation(composite=True, name="layer_norm")
def layer_norm_with_flag(
    input: Tensor,
    normalized_shape: Sequence[int],
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
    cudnn_enable: bool = True,
) -> Tensor:
    """As `nn.functional.layer_norm`."""
    return layer_norm(input, normalized_shape, weight, bias, eps)
