"""Factories of evenly spaced numbers."""

from libc.math cimport ceil, floor, isfinite

from pyth._core cimport engine as th
from pyth._core.dtypes cimport default_tag
from pyth._core.elements cimport plain_number, store_element
from pyth._core.requests cimport request
from pyth._core.runtime cimport number_text, run
from pyth._core.shapes cimport as_count, as_long

from pyth._core.requests import factory


cdef Tensor generate(Request how, th_dtype tag, th_sequence sequence):
    cdef th_view view
    cdef th_plan plan
    th.th_view_of_storage(&view, tag, NULL)
    view.dim[0].size = sequence.count
    how.check_distinct_cells(&view)
    result = how.create(&view)
    run(th_plan_sequence(&plan, &view, &sequence), &plan, how.op)
    return result


cdef th_dtype numeric_tag(Request how, th_dtype fallback) except *:
    if how.tag(fallback) == th.TH_Bool:
        raise TypeError(f"{how.op}: needs a numeric type, got pyth.bool")
    return how.tag(fallback)


cdef int check_fits(th_dtype tag, number, str op) except -1:
    """An integer type must hold each element. Wrapping around would be a wrong number."""
    cdef th.th_element unused
    return store_element(tag, &unused, int(number), op) if th.th_is_integer(tag) else 0


cdef Tensor stepped(Request how, start, end, step, bint closed):
    op = how.op
    start, end, step = [plain_number(number, op) for number in (start, end, step)]
    cdef bint whole = type(start) is type(end) is type(step) is int
    cdef th_dtype tag = numeric_tag(how, th.TH_Long if whole and not closed else default_tag())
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
    cdef th_sequence sequence = sequence_of(TH_STEPS, int(count), start, step, 0)
    if count:
        check_fits(tag, start, op)
        check_fits(tag, start + (count - 1) * step, op)
    # Doubles convert to floats faster, and are exact this far.
    if whole and (th.th_is_integer(tag) or max(abs(start), abs(end)) > 2**52):
        sequence.formula, sequence.whole_start, sequence.whole_step = TH_WHOLE_STEPS, start, step
    return generate(how, tag, sequence)


@factory("out")
def arange(
    start: Number | None = None, end: Number | None = None, step: Number = 1, **options: Any
) -> Tensor:
    """Return `start`, `start + step` and so on, up to but not including `end`.

    One argument is `end`, from 0. The type is int64 if all three are ints, and then it is exact.
    """
    if end is None:
        start, end = None, start
    return stepped(request("arange", options), 0 if start is None else start, end, step, False)


def closed_range(start: Number, end: Number, step: Number = 1, **options: Any) -> Tensor:
    """Return `start`, `start + step` and so on, up to and including `end`. Prefer `arange`."""
    return stepped(request("range", options), start, end, step, True)


# Defined under another name, so that it does not hide the built-in.
closed_range.__name__ = closed_range.__qualname__ = "range"
factory("out")(closed_range)


cdef th_sequence spaced(Request how, th_formula formula, start, end, steps) except *:
    cdef double first = plain_number(start, how.op), last = plain_number(end, how.op)
    return sequence_of(formula, as_count(steps, how.op, "steps"), first, last, 0)


@factory("out")
def linspace(start: Number, end: Number, steps: int, **options: Any) -> Tensor:
    """Return `steps` evenly spaced numbers from `start` to `end`, both exactly.

    An integer type truncates the bounds, and then each element.
    """
    how = request("linspace", options)
    cdef th_dtype tag = numeric_tag(how, default_tag())
    cdef th_sequence sequence = spaced(how, TH_SPACED, start, end, steps)
    cdef th.th_element bound
    if not th.th_is_integer(tag):
        return generate(how, tag, sequence)
    store_element(tag, &bound, start, "linspace")
    sequence.a = first = int(plain_number(start, "linspace"))
    store_element(tag, &bound, end, "linspace")
    sequence.b = last = int(plain_number(end, "linspace"))
    result = generate(how, tag, sequence)
    # A double cannot hold every int64.
    if sequence.count and max(abs(first), abs(last)) > 2**53:
        result[-1], result[0] = last, first
    return result


@factory("out")
def logspace(start: Number, end: Number, steps: int, base: float = 10.0, **options: Any) -> Tensor:
    """Return `base` to the power of each element of `linspace(start, end, steps)`."""
    how = request("logspace", options)
    cdef th_sequence sequence = spaced(how, TH_POWERS, start, end, steps)
    sequence.c = plain_number(base, "logspace")
    return generate(how, numeric_tag(how, default_tag()), sequence)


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
    how = request(op, options)
    cdef th_dtype tag = how.tag(th.TH_Long)
    if tag not in (th.TH_Int, th.TH_Long):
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
        check_fits(tag, min(rows, columns - above) - 1 if upper else rows - 1, op)
        check_fits(tag, columns - 1 if upper else min(columns, rows + above) - 1, op)
    how.describe(&view, (2, count), tag)
    result = how.create(&view)
    cdef th_triangle triangle = th_triangle(rows, columns, above, upper)
    run(th_plan_triangle(&plan, &view, &triangle), &plan, op)
    return result


@factory()
def tril_indices(row: int, col: int, offset: int = 0, **options: Any) -> Tensor:
    """Return the rows and the columns, as 2 x K, of the cells with column - row <= `offset`."""
    return triangle_indices("tril_indices", options, row, col, offset, False)


@factory()
def triu_indices(row: int, col: int, offset: int = 0, **options: Any) -> Tensor:
    """Return the rows and the columns, as 2 x K, of the cells with column - row >= `offset`."""
    return triangle_indices("triu_indices", options, row, col, offset, True)
