"""What the losses share: their dtypes, their shapes and the reduction at the end."""

from __future__ import annotations

import math
import warnings

import pyth
from pyth import Tensor
from pyth._core.arguments import broadcast_shapes, require_tensor

REDUCTIONS = ("none", "mean", "sum")
KERNEL_DTYPES = (pyth.float32, pyth.float64)


def legacy_reduction(size_average: bool | None, reduce: bool | None, stacklevel: int) -> str:
    """What the two flags of old programs ask for. One that is left out counts as true."""
    reduction = "mean" if size_average is None or size_average else "sum"
    reduction = reduction if reduce is None or reduce else "none"
    message = f"size_average and reduce are deprecated; pass reduction={reduction!r}"
    warnings.warn(message, stacklevel=stacklevel + 1)
    return reduction


def read_reduction(
    reduction: str,
    size_average: bool | None = None,
    reduce: bool | None = None,
    choices: tuple[str, ...] = REDUCTIONS,
) -> str:
    if size_average is not None or reduce is not None:
        return legacy_reduction(size_average, reduce, 3)
    if reduction in choices:
        return reduction
    if reduction != "elementwise_mean":
        raise ValueError(f"reduction must be one of {choices}, got {reduction!r:.80}")
    warnings.warn("reduction='elementwise_mean' is deprecated; pass 'mean'", stacklevel=3)
    return "mean"


def reduced(losses: Tensor, reduction: str, dtype: pyth.dtype) -> Tensor:
    """Reduced in their own dtype, and then rounded once."""
    if reduction != "none":
        losses = losses.mean() if reduction == "mean" else losses.sum()
    return losses if losses.dtype is dtype else losses.to(dtype)


def promoted(op: str, **tensors: Tensor) -> pyth.dtype:
    """The dtype of arithmetic on real tensors. Those with no dimensions count as numbers do."""
    given = [require_tensor(tensor, op, name) for name, tensor in tensors.items()]
    leader = given[0]
    for tensor in given[1:]:
        if tensor.dtype is not leader.dtype or not leader.ndim:
            shape = (0,) if leader.ndim or tensor.ndim else ()
            leader = pyth.empty(shape, dtype=pyth.result_type(leader, tensor))
    if leader.is_complex():
        raise TypeError(f"not defined for {leader.dtype}")
    return leader.dtype


def floating(dtype: pyth.dtype) -> pyth.dtype:
    return dtype if dtype.is_floating_point else pyth.get_default_dtype()


def computed_as(dtype: pyth.dtype, *tensors: Tensor) -> list[Tensor]:
    """The operands of a result of `dtype`. Those of 16-bit floats are float32."""
    if dtype.is_floating_point and dtype is not pyth.float64:
        dtype = pyth.float32
    return [tensor if tensor.dtype is dtype else tensor.to(dtype) for tensor in tensors]


def float_pair(op: str, input: Tensor, target: Tensor) -> tuple[Tensor, Tensor, pyth.dtype]:
    """Both in the dtype that a kernel computes in, and the dtype of the result."""
    dtype = require_tensor(input, op, "input").dtype
    if require_tensor(target, op, "target").dtype is dtype and dtype in KERNEL_DTYPES:
        return input, target, dtype
    dtype = promoted(op, input=input, target=target)
    if not dtype.is_floating_point:
        raise TypeError(f"input or target must hold floats, got {input.dtype} and {target.dtype}")
    input, target = computed_as(dtype, input, target)
    return input, target, dtype


def check_broadcasts_to(shape: tuple[int, ...], tensor: Tensor, op: str, name: str) -> Tensor:
    own = tuple(require_tensor(tensor, op, name).shape)
    if broadcast_shapes(tuple(shape), own) != shape:
        raise ValueError(f"{name} of shape {own} does not broadcast to {tuple(shape)}")
    return tensor


def class_indices(target: Tensor, op: str) -> Tensor:
    if require_tensor(target, op, "target").dtype is pyth.int64:
        return target
    if target.dtype not in (pyth.int32, pyth.uint8):
        raise TypeError(f"target must hold class indices as pyth.int64, got {target.dtype}")
    return target.long()


def check_classes(indices: Tensor, classes: int, least: int = 0) -> None:
    outside = (indices < least) | (indices >= classes)
    if outside.any():
        first = indices.cpu()[outside.cpu()][0].item()
        raise IndexError(f"target {first} is out of range for {classes} classes")


def class_weights(weight: Tensor, classes: int, dtype: pyth.dtype, op: str) -> Tensor:
    if require_tensor(weight, op, "weight").shape != (classes,) or weight.is_complex():
        raise ValueError(
            f"weight must have a real number for each of {classes} classes, got {weight.dtype} "
            f"of shape {tuple(weight.shape)}"
        )
    return weight if weight.dtype is dtype else weight.to(dtype)


def times_log(probabilities: Tensor, logs: Tensor) -> Tensor:
    """The product, in which a probability of 0 gives 0 even with an infinite logarithm."""
    product = probabilities * logs
    if not product.is_cuda and not math.isnan(product.detach().sum().item()):
        return product
    return probabilities * logs.masked_fill((probabilities == 0) & logs.isinf(), 0)
