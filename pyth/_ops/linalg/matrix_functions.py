"""Powers and exponentials of matrices."""

from __future__ import annotations

import pyth
import pyth._ops.linalg.lapack as lapack
from pyth import Tensor
from pyth._core.arguments import as_int, require_tensor
from pyth._core.declare import operation
from pyth._ops.linalg.lapack_operands import (
    OP,
    batched_eye,
    contiguous_copy,
    transposed_view,
    write_out,
)
from pyth._ops.linalg.solve import inv, invert


@operation(module="pyth.linalg")
def matrix_power(input: Tensor, n: int, *, out: Tensor | None = None) -> Tensor:
    """Return each matrix to the power `n`. Integer matrices take any `n` but a negative one."""
    n = as_int(n, OP, "n")
    a_t = transposed_view(input, square=True, any_dtype=n >= 0)
    if n == 0:
        identity = batched_eye(a_t.shape[:-2], a_t.size(-1), a_t.dtype).to(a_t.device)
        if input.requires_grad:  # a constant, but one that stays in the graph
            identity = input.clone().copy_(identity)
        return write_out(identity, out)
    if n > 1 and a_t.dtype is pyth.bool:
        raise TypeError(f"cannot multiply tensors of {a_t.dtype}")
    base = a_t.transpose(-2, -1)
    if n < 0:
        base = inv(input) if input.requires_grad else invert(a_t)
    power = base.clone(memory_format=pyth.contiguous_format) if n == 1 else base
    for bit in f"{abs(n):b}"[1:]:
        power = power.matmul(power)
        if bit == "1":
            power = power.matmul(base)
    return write_out(power, out)


@operation(module="pyth.linalg")
def matrix_exp(input: Tensor) -> Tensor:
    """Return the exponential of each matrix. One that holds NaN or infinity gives NaN."""
    dtype = require_tensor(input, OP, "input").dtype
    if dtype is pyth.float16 or dtype is pyth.bfloat16:
        return matrix_exp(input.float()).to(dtype)
    # The exponential of the transpose is the transpose of the exponential.
    copy = contiguous_copy(transposed_view(input, square=True).transpose(-2, -1))
    result = pyth.empty_like(copy)
    if copy.size(-1) == 1:
        return pyth.exp(copy, out=result)
    lapack.run(lapack.MATRIX_EXP, (copy, result))
    return result
