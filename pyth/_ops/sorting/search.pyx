"""`searchsorted`, `bucketize` and `isin`."""

from libc.stdint cimport INT32_MAX

from pyth._core cimport engine as th
from pyth._core.arguments cimport as_flag
from pyth._core.elements cimport plain_number, store_element, store_if_fits
from pyth._core.engine cimport th_dtype, th_status, th_view
from pyth._core.operands cimport (
    HOST_ONLY, Released, acquire_gil, check_output, destination, release_gil, write_out
)
from pyth._core.runtime cimport check
from pyth._core.shapes cimport sizes_of
from pyth._core.tensor cimport Tensor, allocate, read
from pyth._ops.sorting.sort cimport require_ordered

from pyth._core.arguments import check_choice, require_tensor
from pyth._core.declare import operation


cdef extern from "ops/sort/search.h" nogil:
    th_status th_search_sorted(
        const th_view *dst, const th_view *values, const th_view *sequence, const th_view *sorter,
        th_dtype dtype, bint right,
    )
    th_status th_is_in(
        const th_view *dst, const th_view *values, const th_view *tests, th_dtype dtype, bint invert
    )


cdef Tensor as_operand(value, str op):
    """A number becomes a 0-dim tensor of a dtype that holds it."""
    cdef th_view view
    cdef th.th_element element
    if isinstance(value, Tensor):
        require_ordered((<Tensor>value).ref.dtype, op)
        return <Tensor>value
    number = plain_number(value, op)
    cdef th_dtype dtype = th.TH_Long
    if type(number) is float or not store_if_fits(dtype, &element, number):
        dtype = th.TH_UInt64 if type(number) is int and number >> 64 == 0 else th.TH_Double
        store_element(dtype, &element, number, op)
    th.th_view_init(&view, dtype, NULL)
    tensor = allocate(&view, op)
    th.th_convert_element(dtype, th.th_view_data(&view), dtype, &element)
    return tensor


cdef inline bint no_integer_holds(th_dtype a, th_dtype b) noexcept:
    """As for uint64 with a signed dtype."""
    return th.th_is_integer(a) and th.th_is_integer(b) and not th.th_is_integer(th.th_promote(a, b))


cdef th_dtype common_dtype(Tensor a, Tensor b) except *:
    """As in a comparison, except that integers are not rounded if that can be avoided."""
    cdef th_dtype first = a.ref.dtype, second = b.ref.dtype, dtype = th.th_promote(first, second)
    if first == second:
        return first
    if th.th_is_floating(first) and th.th_is_floating(second):
        return dtype if (a.ndim == 0) == (b.ndim == 0) else second if a.ndim == 0 else first
    if no_integer_holds(first, second):
        unsigned_operand, signed_operand = (a, b) if first == th.TH_UInt64 else (b, a)
        if (signed_operand >= 0).all():
            return th.TH_UInt64
        return th.TH_Long if (unsigned_operand.long() >= 0).all() else dtype
    if max(th.th_dtypes[<int>first].digits, th.th_dtypes[<int>second].digits) > (
        th.th_dtypes[<int>dtype].digits
    ):
        return th.TH_Double
    return dtype


cdef Tensor destination_like(th_view *dst, const th_view *src, th_dtype dtype, out, inputs, str op):
    th.th_view_copy(dst, src)
    dst.dtype = dtype
    check(th.th_view_pack(dst), op)
    return destination(dst, out, inputs, op)


cdef Tensor search(Tensor sequence, input, Tensor sorter, out_int32, bint right, out, str op):
    cdef th_view dst, src, rows, order
    cdef th_view *order_ptr = NULL if sorter is None else &order
    cdef Released gil
    cdef int d
    cdef th_dtype index_dtype = th.TH_Int if as_flag(out_int32, op, "out_int32") else th.TH_Long
    cdef Tensor values = as_operand(input, op)
    require_ordered(sequence.ref.dtype, op)
    check_output(out, index_dtype, op)
    cdef th_dtype dtype = common_dtype(sequence, values)
    read(sequence, &rows)
    if rows.rank > 1:
        sequence = sequence.contiguous()
    if sorter is not None:
        sorter = sorter.contiguous()
    read(sequence, &rows)
    read(values, &src)
    cdef bint matches = rows.rank == 1 or rows.rank == src.rank > 1
    for d in range(rows.rank - 1):
        matches = matches and rows.dim[d].size == src.dim[d].size
    if not matches:
        raise ValueError(
            f"{op}: the sequence must be a vector, or match the input in all but its last "
            f"dimension, got shapes {sizes_of(&rows)} and {sizes_of(&src)}"
        )
    if index_dtype == th.TH_Int and rows.dim[rows.rank - 1].size > INT32_MAX:
        raise OverflowError(f"{op}: pyth.int32 cannot index a sequence of shape {sizes_of(&rows)}")
    if sorter is not None:
        read(sorter, &order)
        if order.dtype != th.TH_Long:
            raise TypeError(f"{op}: sorter must be pyth.int64, got {sorter.dtype}")
        if not th.th_view_same_shape(&order, &rows):
            raise ValueError(
                f"{op}: the sequence has shape {sizes_of(&rows)}, but sorter {sizes_of(&order)}"
            )
    inputs = None if out is None else (sequence, values, sorter)
    result = destination_like(&dst, &src, index_dtype, out, inputs, op)
    release_gil(&gil, th.th_view_count(&src), op, HOST_ONLY, &dst, &src, &rows, order_ptr)
    acquire_gil(&gil, th_search_sorted(&dst, &src, &rows, order_ptr, dtype, right), op)
    return write_out(result, out, op)


@operation
def searchsorted(
    Tensor sorted_sequence not None,
    input: Tensor | Number,
    *,
    out_int32: bool = False,
    right: bool = False,
    side: str | None = None,
    sorter: Tensor | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """Return where to insert each value to keep the last dimension of the sequence in order.

    That is before equal elements, or after them with `right` or `side="right"`. NaN is the largest
    value. An unsorted sequence needs `sorter`, the indices that `argsort` gives.
    """
    cdef bint after = as_flag(right, "searchsorted", "right")
    if side is not None:
        check_choice(side, ("left", "right"), "searchsorted", "side")
        if after and side == "left":
            raise ValueError("searchsorted: got both side='left' and right=True")
        after = side == "right"
    if sorter is not None:
        require_tensor(sorter, "searchsorted", "sorter")
    return search(sorted_sequence, input, sorter, out_int32, after, out, "searchsorted")


@operation
def bucketize(
    input: Tensor | Number,
    Tensor boundaries not None,
    *,
    out_int32: bool = False,
    right: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """Return how many of the sorted `boundaries` are below each value, or with `right` up to it."""
    cdef bint after = as_flag(right, "bucketize", "right")
    if boundaries.ndim != 1:
        raise ValueError(f"bucketize: boundaries must be 1-D, got shape {tuple(boundaries.shape)}")
    return search(boundaries, input, None, out_int32, after, out, "bucketize")


cdef object one_of(plural, singular, str name):
    if (plural is None) == (singular is None):
        raise TypeError(f"isin: expected either {name}s or {name}")
    return singular if plural is None else plural


@operation
def isin(
    elements: Tensor | Number | None = None,
    test_elements: Tensor | Number | None = None,
    *,
    assume_unique: bool = False,
    invert: bool = False,
    out: Tensor | None = None,
    element: Number | None = None,
    test_element: Number | None = None,
) -> Tensor:
    """Return whether each element equals any of `test_elements`, or with `invert` none of them.

    Either may be a number, whose keyword is then also `element` or `test_element`.
    """
    cdef th_view dst, src, others
    cdef Released gil
    cdef bint inverts = as_flag(invert, "isin", "invert")
    as_flag(assume_unique, "isin", "assume_unique")
    elements = one_of(elements, element, "element")
    test_elements = one_of(test_elements, test_element, "test_element")
    if not isinstance(elements, Tensor):
        require_tensor(test_elements, "isin", "elements or test_elements")
    cdef Tensor values = as_operand(elements, "isin"), tests = as_operand(test_elements, "isin")
    check_output(out, th.TH_Bool, "isin")
    if no_integer_holds(values.ref.dtype, tests.ref.dtype):
        tests = tests[tests.long() >= 0]  # the rest are out of the values' range
    cdef th_dtype dtype = common_dtype(values, tests)
    read(values, &src)
    read(tests, &others)
    inputs = None if out is None else (values, tests)
    result = destination_like(&dst, &src, th.TH_Bool, out, inputs, "isin")
    cdef long work = th.th_view_count(&src) | th.th_view_count(&others)
    release_gil(&gil, work, "isin", HOST_ONLY, &dst, &src, &others)
    acquire_gil(&gil, th_is_in(&dst, &src, &others, dtype, inverts), "isin")
    return write_out(result, out, "isin")
