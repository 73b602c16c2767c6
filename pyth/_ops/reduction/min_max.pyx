"""`max`, `min`, `amax`, `amin`, `argmax`, `argmin`, `any` and `all`."""

from pyth._core cimport engine as th
from pyth._core.arguments cimport dim_or_axis
from pyth._core.engine cimport th_dtype, th_view
from pyth._core.operands cimport (
    ANY_DEVICE, Released, acquire_gil, check_output, destination_on, destination_pair, output_pair,
    release_gil, write_out, write_out_pair
)
from pyth._core.runtime cimport check
from pyth._core.shapes cimport as_long
from pyth._core.tensor cimport Tensor, device_of, read
from pyth._ops.reduction.reduce cimport (
    TH_REDUCE_ALL, TH_REDUCE_ANY, TH_REDUCE_MAX, TH_REDUCE_MIN, Dims, dim_mask, flag, read_dims,
    reduce, th_reduce, th_reduced_shape, th_reduction
)

import pyth
from pyth import return_types
from pyth._core.arguments import require_tensor
from pyth._core.declare import operation


cdef int read_one_dim(Dims *dims, dim, axis, keepdim, keepdims, str op) except -1:
    dim = dim if axis is None else dim_or_axis(dim, axis, op)
    if dim is not None and type(dim) is not int:
        dim = as_long(dim, op, "dim")
    return read_dims(dims, dim, None, keepdim, keepdims, op)


cdef object reduce_with_indices(
    th_reduction kind, Tensor input, const Dims *dims, bint with_values, out, str op
):
    """The indices of the maxima or minima, or the pair of their values and indices."""
    cdef th_view src, values, indices
    cdef th_view *values_or_null = &values if with_values else NULL
    cdef flag mask[th.TH_MAX_RANK]
    cdef Released gil
    cdef tuple outputs = output_pair(out, op) if with_values else (None, out)
    check_output(outputs[0], input.ref.dtype, op)
    check_output(outputs[1], th.TH_Long, op)
    read(input, &src)
    cdef const flag *reduced = dim_mask(mask, dims, src.rank, op)
    th.th_view_init(&indices, th.TH_Long, NULL)
    check(th_reduced_shape(&indices, &src, reduced, dims.keep), op)
    if with_values:
        th.th_view_copy(&values, &indices)
        values.dtype = src.dtype
        result = destination_pair(&values, &indices, outputs, input, op)
    else:
        inputs = None if out is None else (input,)
        result = destination_on(device_of(input), &indices, out, inputs, op)
    release_gil(&gil, th.th_view_count(&src), op, ANY_DEVICE, &indices, &src, values_or_null)
    acquire_gil(&gil, th_reduce(kind, 0, values_or_null, &indices, &src, reduced), op)
    return write_out_pair(result, outputs, op) if with_values else write_out(result, out, op)


cdef object max_or_min(
    th_reduction kind, Tensor input, dim, keepdim, other, out, axis, keepdims, str op
):
    cdef Dims dims
    if other is None and isinstance(dim, Tensor):
        dim, other = None, dim
    if other is not None:
        require_tensor(other, op, "other")
        if dim is not None or axis is not None or keepdim is not False or keepdims is not False:
            raise TypeError(f"{op}: takes either a second tensor, or dim and keepdim")
        return (pyth.maximum if kind == TH_REDUCE_MAX else pyth.minimum)(input, other, out=out)
    read_one_dim(&dims, dim, axis, keepdim, keepdims, op)
    if dims.count < 0:
        return reduce(kind, 0, input, &dims, input.ref.dtype, out, op)
    results = reduce_with_indices(kind, input, &dims, True, out, op)
    return (return_types.max if kind == TH_REDUCE_MAX else return_types.min)(results)


@operation(method=True)
def max(
    Tensor input not None,
    dim: int | Tensor | None = None,
    keepdim: bool = False,
    *,
    other: Tensor | None = None,
    out: Tensor | Sequence[Tensor] | None = None,
    axis: int | None = None,
    keepdims: bool = False,
) -> Any:
    """Return the largest element, or with `dim` the `values` and `indices` of those along it.

    NaN propagates, and a tie gives the first index. With a second tensor, this is `maximum`.
    """
    return max_or_min(TH_REDUCE_MAX, input, dim, keepdim, other, out, axis, keepdims, "max")


@operation(method=True)
def min(
    Tensor input not None,
    dim: int | Tensor | None = None,
    keepdim: bool = False,
    *,
    other: Tensor | None = None,
    out: Tensor | Sequence[Tensor] | None = None,
    axis: int | None = None,
    keepdims: bool = False,
) -> Any:
    """Return the smallest element, or with `dim` the `values` and `indices` of those along it.

    NaN propagates, and a tie gives the first index. With a second tensor, this is `minimum`.
    """
    return max_or_min(TH_REDUCE_MIN, input, dim, keepdim, other, out, axis, keepdims, "min")


@operation(method=True)
def amax(
    Tensor input not None,
    dim: Shape | None = None,
    keepdim: bool = False,
    *,
    out: Tensor | None = None,
    axis: Shape | None = None,
    keepdims: bool = False,
) -> Tensor:
    """Return the largest elements along `dim`, which may be a tuple, or of all. NaN propagates."""
    cdef Dims dims
    read_dims(&dims, dim, axis, keepdim, keepdims, "amax")
    check_output(out, input.ref.dtype, "amax")
    return reduce(TH_REDUCE_MAX, 0, input, &dims, input.ref.dtype, out, "amax")


@operation(method=True)
def amin(
    Tensor input not None,
    dim: Shape | None = None,
    keepdim: bool = False,
    *,
    out: Tensor | None = None,
    axis: Shape | None = None,
    keepdims: bool = False,
) -> Tensor:
    """Return the smallest elements along `dim`, which may be a tuple, or of all. NaN propagates."""
    cdef Dims dims
    read_dims(&dims, dim, axis, keepdim, keepdims, "amin")
    check_output(out, input.ref.dtype, "amin")
    return reduce(TH_REDUCE_MIN, 0, input, &dims, input.ref.dtype, out, "amin")


@operation(method=True)
def argmax(
    Tensor input not None,
    dim: int | None = None,
    keepdim: bool = False,
    *,
    out: Tensor | None = None,
    axis: int | None = None,
    keepdims: bool = False,
) -> Tensor:
    """Return the first index of the largest element along `dim`, or in the flattened tensor."""
    cdef Dims dims
    read_one_dim(&dims, dim, axis, keepdim, keepdims, "argmax")
    return reduce_with_indices(TH_REDUCE_MAX, input, &dims, False, out, "argmax")


@operation(method=True)
def argmin(
    Tensor input not None,
    dim: int | None = None,
    keepdim: bool = False,
    *,
    out: Tensor | None = None,
    axis: int | None = None,
    keepdims: bool = False,
) -> Tensor:
    """Return the first index of the smallest element along `dim`, or in the flattened tensor."""
    cdef Dims dims
    read_one_dim(&dims, dim, axis, keepdim, keepdims, "argmin")
    return reduce_with_indices(TH_REDUCE_MIN, input, &dims, False, out, "argmin")


cdef Tensor any_or_all(th_reduction kind, Tensor input, dim, keepdim, out, axis, keepdims, str op):
    cdef Dims dims
    cdef th_dtype dtype = (<Tensor>out if isinstance(out, Tensor) else input).ref.dtype
    dim = dim_or_axis(dim, axis, op)
    read_dims(&dims, dim, None, keepdim, keepdims, op)
    if dims.count < 0 and dim is not None:
        dims.count = 0  # only here does an empty list mean no dimensions
    if dtype != th.TH_Byte:
        dtype = th.TH_Bool
    check_output(out, dtype, op)
    return reduce(kind, 0, input, &dims, dtype, out, op)


@operation(method=True)
def any(
    Tensor input not None,
    dim: Shape | None = None,
    keepdim: bool = False,
    *,
    out: Tensor | None = None,
    axis: Shape | None = None,
    keepdims: bool = False,
) -> Tensor:
    """Return whether any element along `dim`, or of all, is nonzero. uint8 gives uint8."""
    return any_or_all(TH_REDUCE_ANY, input, dim, keepdim, out, axis, keepdims, "any")


@operation(method=True)
def all(
    Tensor input not None,
    dim: Shape | None = None,
    keepdim: bool = False,
    *,
    out: Tensor | None = None,
    axis: Shape | None = None,
    keepdims: bool = False,
) -> Tensor:
    """Return whether every element along `dim`, or of all, is nonzero. uint8 gives uint8."""
    return any_or_all(TH_REDUCE_ALL, input, dim, keepdim, out, axis, keepdims, "all")
