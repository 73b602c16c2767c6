"""Householder reflectors, in which LAPACK holds the Q of a QR decomposition."""

from __future__ import annotations

import pyth
import pyth._ops.linalg.lapack as lapack
from pyth import Tensor, return_types
from pyth._core.arguments import as_bool, require_tensor
from pyth._core.declare import operation
from pyth._ops.linalg.lapack_operands import (
    OP,
    check_same_dtype,
    contiguous_copy,
    readable,
    right_hand_sides,
    scaled_columns,
    transposed_view,
    unscaled_upper,
    write_out,
    write_out_all,
)
from pyth._ops.linalg.solve import solve_triangular


def find_reflectors(view_t: Tensor, checks_scale: bool = True) -> tuple[Tensor, Tensor]:
    a_t = contiguous_copy(view_t)
    *batch, n, m = a_t.shape
    tau = pyth.empty((*batch, min(m, n)), dtype=a_t.dtype)
    if not lapack.run(lapack.REFLECTORS, (a_t, tau), b"", checks_scale):
        return a_t.transpose(-2, -1), tau
    scaled, columns = scaled_columns(view_t)
    packed, tau = find_reflectors(scaled, False)
    return unscaled_upper(packed, columns).to(a_t.dtype), tau.to(a_t.dtype)


@operation(method=True)
def geqrf(input: Tensor, *, out: tuple[Tensor, Tensor] | None = None) -> return_types._Results:
    """Return LAPACK's compact QR: `a` has R and, below it, reflectors with scales `tau`."""
    return return_types.geqrf(
        write_out_all(find_reflectors(transposed_view(input)), out, casts=True)
    )


def view_of_scales(tau: Tensor, a_t: Tensor) -> Tensor:
    check_same_dtype(a_t, require_tensor(tau, OP, "tau"))
    view = tau[...]
    *batch, n, m = a_t.shape
    if view.ndim == 0 or list(view.shape[:-1]) != batch or view.size(-1) > min(m, n):
        raise ValueError(
            f"tau of shape {tuple(view.shape)} does not suit reflectors of shape {(*batch, m, n)}"
        )
    return view


def low_rank_form(a_t: Tensor, tau: Tensor) -> tuple[Tensor, Tensor]:
    """V and W for which the product of the reflectors is I - VW. This form has gradients."""
    k, m = tau.size(-1), a_t.size(-1)
    v = a_t.mT[..., :k].tril(-1) + pyth.eye(m, k, dtype=a_t.dtype)
    rows = tau.unsqueeze(-1) * v.mH
    return v, solve_triangular(rows @ v, rows, upper=True, unitriangular=True)


@operation(module="pyth.linalg")
def householder_product(input: Tensor, tau: Tensor, *, out: Tensor | None = None) -> Tensor:
    """Return the first columns of the product of the reflectors that `geqrf` gives."""
    a_t = transposed_view(input)
    tau, (n, m) = view_of_scales(tau, a_t), a_t.shape[-2:]
    if m < n:
        raise ValueError(f"expected no more columns than rows, got shape {tuple(input.shape)}")
    if a_t.requires_grad or tau.requires_grad or tau.size(-1) == 0:
        v, w = low_rank_form(a_t, tau)
        return write_out(pyth.eye(m, n, dtype=a_t.dtype) - v @ w[..., :n], out, casts=True)
    q_t = contiguous_copy(a_t)
    lapack.run(lapack.FORM_Q, (q_t, readable(tau)))
    return write_out(q_t.transpose(-2, -1), out, casts=True)


@operation(method=True)
def ormqr(
    input: Tensor,
    input2: Tensor,
    input3: Tensor,
    left: bool = True,
    transpose: bool = False,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """Return Q times `input3`, or with `left` false the reverse, from the results of `geqrf`.

    With `transpose`, Qᴴ takes the place of Q.
    """
    as_bool(transpose, OP, "transpose")
    a_t = transposed_view(input)
    tau, (b_t, _) = view_of_scales(input2, a_t), right_hand_sides(a_t, input3, vectors=False)
    side = b_t.size(-1 if as_bool(left, OP, "left") else -2)
    if side != a_t.size(-1) or a_t.shape[:-2] != b_t.shape[:-2]:
        raise ValueError(
            f"reflectors of shape {tuple(input.shape)} cannot multiply shape "
            f"{tuple(input3.shape)} from the {'left' if left else 'right'}"
        )
    if a_t.requires_grad or tau.requires_grad or b_t.requires_grad or tau.size(-1) == 0:
        v, w = low_rank_form(a_t, tau)
        v, w = (w.mH, v.mH) if transpose else (v, w)
        return write_out(input3 - (v @ (w @ input3) if left else input3 @ v @ w), out, casts=True)
    x_t = contiguous_copy(b_t)
    letters = "RL"[left] + ("NC" if a_t.is_complex() else "NT")[transpose]
    # Some versions of LAPACK write to the reflectors, and then restore them.
    lapack.run(lapack.APPLY_Q, (x_t, contiguous_copy(a_t), readable(tau)), letters.encode())
    return write_out(x_t.transpose(-2, -1), out, casts=True)
