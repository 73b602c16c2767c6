"""Factories of evenly spaced numbers."""

from libc.math cimport ceil, floor, isfinite

from pyth._core cimport engine as th
from pyth._core.arguments cimport fill_from_right, require_numeric
from pyth._core.dtypes cimport default_dtype
from pyth._core.elements cimport plain_number, store_element
from pyth._core.runtime cimport check, number_text, run
from pyth._core.shapes cimport as_count, as_long
from pyth._core.tensor cimport allocate, device_of, read
from pyth._core.tensor_options cimport parse_options
from pyth._core.writing cimport move_view

import builtins

import pyth
from pyth._core.tensor_options import factory


cdef Tensor draft_of(Tensor result, th_view *view, str op):
    """Where the host computes a result. The view then describes that."""
    if device_of(result) == NULL:
        return result
    check(th.th_view_pack(view), op)
    return allocate(view, op)


cdef Tensor upload(Tensor result, Tensor draft, str op):
    cdef th_view dst, src
    if draft is not result:
        read(result, &dst)
        read(draft, &src)
        move_view(&dst, &src, False, op)
    return result


cdef Tensor generate(TensorOptions how, th_dtype dtype, th_sequence sequence):
    cdef th_view view
    cdef th_plan plan
    cdef Tensor out = how.out
    if out is not None and out.ndim != 1 and out.numel() == sequence.count:
        # As in PyTorch, an output of the right count keeps its shape.
        how.out = None
        return how.label(out.copy(generate(how, dtype, sequence)), None)
    th.th_view_of_storage(&view, dtype, NULL)
    view.dim[0].size = sequence.count
    how.check_no_internal_overlap(&view)
    result = how.create(&view)
    draft = draft_of(result, &view, how.op)
    run(th_plan_sequence(&plan, &view, &sequence), &plan, how.op)
    return upload(result, draft, how.op)


cdef th_dtype numeric_tag(TensorOptions how, th_dtype fallback) except *:
    require_numeric(how.dtype_or(fallback), how.op)
    return how.dtype_or(fallback)


cdef int check_fits(th_dtype dtype, number, str op) except -1:
    """Wrapping around, or giving infinity, would be a wrong number."""
    cdef th.th_element unused
    return store_element(dtype, &unused, int(number) if th.th_is_integer(dtype) else number, op)


cdef Tensor stepped(TensorOptions how, start, end, step, bint closed):
    op = how.op
    start, end, step = [plain_number(number, op) for number in (start, end, step)]
    cdef bint whole = type(start) is type(end) is type(step) is int
    cdef th_dtype dtype = numeric_tag(how, th.TH_Long if whole and not closed else default_dtype())
    if th.th_is_integer(dtype) and all([number % 1 == 0 for number in (start, end, step)]):
        start, end, step, whole = int(start), int(end), int(step), True
    if whole:
        start, end, step = [as_long(number, op, "a bound or step") for number in (start, end, step)]
    if not (isfinite(start) and isfinite(end)) or step != step or step == 0:
        raise ValueError(f"{op}: expected finite bounds and a step, got {start} to {end} by {step}")
    if start != end and (end > start) != (step > 0):
        raise ValueError(f"{op}: steps of {step} lead away from {end}, starting at {start}")

    cdef double steps = (<double>end - <double>start) / <double>step
    if whole:
        count = (end - start) // step + 1 if closed else -((start - end) // step)
    else:
        count = floor(steps) + 1 if closed else ceil(steps)
    if count >= 2.0**63:
        raise OverflowError(f"{op}: {number_text(count)} elements are too many")
    if count <= 1:
        step = 0  # it may be infinite
    cdef th_sequence sequence = sequence_of(TH_ARANGE, int(count), start, step, 0)
    if count:
        check_fits(dtype, start, op)
        check_fits(dtype, start + (count - 1) * step, op)
    # Doubles convert to floats faster, and are exact this far.
    if whole and (th.th_is_integer(dtype) or max(abs(start), abs(end)) > 2**52):
        sequence.formula, sequence.integer_start, sequence.integer_step = TH_ARANGE_INTEGERS, start, step
    return generate(how, dtype, sequence)


@factory("out")
def arange(
    *bounds: Number,
    start: Number | None = None,
    end: Number | None = None,
    step: Number | None = None,
    **options: Any,
) -> Tensor:
    """Return `start`, `start + step` and so on, up to but not including `end`.

    Call it as `arange(end)`, from 0, or as `arange(start, end, step=1)`. The type is int64 if all
    are ints, and then it is exact.
    """
    if len(bounds) == 3 and step is None:
        bounds, step = bounds[:2], bounds[2]
    start, end = fill_from_right("arange", bounds, {"start": start, "end": end})
    how = parse_options("arange", options)
    return stepped(how, 0 if start is None else start, end, 1 if step is None else step, False)


@factory("out")
def range(start: Number, end: Number, step: Number = 1, **options: Any) -> Tensor:
    """Return `start`, `start + step` and so on, up to and including `end`. Prefer `arange`."""
    return stepped(parse_options("range", options), start, end, step, True)


cdef tuple spaced_ends(th_dtype dtype, start, end, str op):
    """As in PyTorch, an integer type truncates them."""
    start, end = plain_number(start, op), plain_number(end, op)
    if not th.th_is_integer(dtype):
        return start, end
    if not (isfinite(start) and isfinite(end)):
        raise OverflowError(f"{op}: integers cannot run from {start} to {end}")
    return int(start), int(end)


@factory("out")
def linspace(start: Number, end: Number, steps: int, **options: Any) -> Tensor:
    """Return `steps` evenly spaced numbers from `start` to `end`, both exactly.

    An integer type truncates the bounds, and then each element.
    """
    how = parse_options("linspace", options)
    cdef th_dtype dtype = numeric_tag(how, default_dtype())
    cdef object count = as_count(steps, "linspace", "steps")
    first, last = spaced_ends(dtype, start, end, "linspace")
    check_fits(dtype, first, "linspace")
    check_fits(dtype, last, "linspace")
    result = generate(how, dtype, sequence_of(TH_LINSPACE, count, first, last, 0))
    if th.th_is_integer(dtype) and max(abs(first), abs(last)) > 2**53:
        # A double cannot hold every int64.
        gaps = max(count - 1, 1)
        scaled = [first * gaps + (last - first) * k for k in builtins.range(count)]
        result.copy(pyth.LongTensor([x // gaps if x > 0 else -(-x // gaps) for x in scaled]))
    return result


@factory("out")
def logspace(start: Number, end: Number, steps: int, base: float = 10.0, **options: Any) -> Tensor:
    """Return `base` to the power of each element of `linspace(start, end, steps)`.

    A power that the type cannot hold converts as in `copy_`.
    """
    op = "logspace"
    how = parse_options(op, options)
    cdef th_dtype dtype = numeric_tag(how, default_dtype())
    first, last = spaced_ends(dtype, start, end, op)
    count = as_count(steps, op, "steps")
    return generate(how, dtype, sequence_of(TH_LOGSPACE, count, first, last, plain_number(base, op)))


cdef object cells_up_to(rows, columns, offset):
    """How many cells have column - row <= offset."""
    def wedge(side):
        return side * (side + 1) // 2 if side > 0 else 0

    # Count an endless wedge, and take off what lies above the top or right of the last column.
    reach = rows + offset
    return wedge(reach) - wedge(offset) - wedge(reach - columns) + wedge(offset - columns)


cdef Tensor triangle_indices(str op, dict options, row, col, offset, bint upper):
    cdef th_view view
    cdef th_plan plan
    how = parse_options(op, options)
    cdef th_dtype type_num = how.dtype_or(th.TH_Long)
    if type_num not in (th.TH_Int, th.TH_Long):
        raise TypeError(f"{op}: needs int32 or int64, got {options['dtype']}")
    cdef object rows = as_count(row, op, "row"), columns = as_count(col, op, "col")
    cdef object above = as_long(offset, op, "offset")
    if max(rows, columns) >= 2**61:
        raise OverflowError(f"{op}: a matrix of {rows} x {columns} is too large")
    above = max(-rows, min(above, columns))
    count = cells_up_to(rows, columns, above - upper)
    if upper:
        count = rows * columns - count
    if count:
        check_fits(type_num, min(rows, columns - above) - 1 if upper else rows - 1, op)
        check_fits(type_num, columns - 1 if upper else min(columns, rows + above) - 1, op)
    how.describe(&view, (2, count), type_num)
    result = how.create(&view)
    cdef th_triangle triangle = th_triangle(rows, columns, above, upper)
    draft = draft_of(result, &view, op)
    run(th_plan_triangle_indices(&plan, &view, &triangle), &plan, op)
    return upload(result, draft, op)


@factory()
def tril_indices(row: int, col: int, offset: int = 0, **options: Any) -> Tensor:
    """Return the rows and the columns, as 2 x K, of the cells with column - row <= `offset`."""
    return triangle_indices("tril_indices", options, row, col, offset, False)


@factory()
def triu_indices(row: int, col: int, offset: int = 0, **options: Any) -> Tensor:
    """Return the rows and the columns, as 2 x K, of the cells with column - row >= `offset`."""
    return triangle_indices("triu_indices", options, row, col, offset, True)
