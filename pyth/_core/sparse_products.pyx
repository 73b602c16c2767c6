"""The two kernels behind sparse matrix products. `pyth._sparse.products` gives them derivatives."""

from pyth._core cimport engine as th
from pyth._core.engine cimport th_view
from pyth._core.operands cimport Hold, finish, hold
from pyth._core.runtime cimport check
from pyth._core.tensor cimport Tensor, read


cdef extern from "ops/sparse.h" nogil:
    ctypedef struct th_sparse_operands:
        const th_view *rows
        const th_view *columns
        const th_view *values
        const th_view *left
        const th_view *right

    void th_sparse_product(const th_sparse_operands *operands)
    void th_sampled_product(const th_sparse_operands *operands)


cdef int read_packed(Tensor tensor, th_view *view, int rank, th.th_dtype tag) except -1:
    read(tensor, view)
    if view.rank != rank or view.dtype != tag or not th.th_view_is_contiguous(view):
        raise ValueError("mm: an operand has the wrong rank, type or strides for the kernel")
    return check(th.th_view_check_addressable(view), "mm")


def join_rows(
    Tensor rows not None, Tensor columns not None, Tensor values not None,
    Tensor left not None, Tensor right not None, *, bint sample,
):
    """Add `values[i] * right[columns[i]]` to `left[rows[i]]`, for each i.

    With `sample`, set `values[i]` to the inner product of those two rows instead.
    """
    cdef th_view row, column, value, a, b
    cdef Hold held
    cdef th.th_dtype tag = values.ref.dtype
    if tag != th.TH_Float and tag != th.TH_Double and (sample or not th.th_is_integer(tag)):
        raise TypeError(f"mm: there is no kernel for {values.dtype}")
    read_packed(rows, &row, 1, th.TH_Long)
    read_packed(columns, &column, 1, th.TH_Long)
    read_packed(values, &value, 1, tag)
    read_packed(left, &a, 2, tag)
    read_packed(right, &b, 2, tag)
    cdef long count = value.dim[0].size, width = a.dim[1].size
    if row.dim[0].size != count or column.dim[0].size != count or b.dim[1].size != width:
        raise ValueError("mm: the sizes of the kernel's operands disagree")
    if count == 0 or th.th_view_count(&a) == 0 or th.th_view_count(&b) == 0:
        return

    cdef th_sparse_operands operands = th_sparse_operands(&row, &column, &value, &a, &b)
    hold(&held, min(count, 1 << 30) * min(width, 1 << 30), "mm", &row, &column, &value, &a, &b)
    if sample:
        th_sampled_product(&operands)
    else:
        th_sparse_product(&operands)
    finish(&held, th.TH_OK, "mm")
