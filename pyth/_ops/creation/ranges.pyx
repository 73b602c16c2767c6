"""`arange`, `linspace`, `logspace`, `tril_indices` and `triu_indices`."""

from libc.limits cimport ULONG_MAX
from libc.math cimport ceil, floor, isfinite

from pyth._core cimport engine as th
from pyth._core.arguments cimport fill_from_right, require_numeric
from pyth._core.dtypes cimport default_dtype, dtype_object
from pyth._core.elements cimport plain_number, plain_scalar, store_element
from pyth._core.runtime cimport check, number_text, run
from pyth._core.shapes cimport as_count, as_long
from pyth._core.tensor cimport allocate, device_of, read
from pyth._core.tensor_options cimport parse_options
from pyth._core.writing cimport move_view

import builtins

import pyth
from pyth._core.tensor_options import factory


cdef Tensor host_buffer_for(Tensor result, th_view *view, str op):
    """The result if it is on the CPU, or else a staging buffer, which the view then describes."""
    if device_of(result) == NULL:
        return result
    check(th.th_view_pack(view), op)
    return allocate(view, op)


cdef Tensor upload(Tensor result, Tensor host, str op):
    cdef th_view dst, src
    if host is not result:
        read(result, &dst)
        read(host, &src)
        move_view(&dst, &src, False, op)
    return result


cdef Tensor generate(TensorOptions opts, th_dtype dtype, th_sequence sequence):
    cdef th_view view
    cdef th_plan plan
    cdef Tensor out = opts.out
    if out is not None and out.ndim != 1 and out.numel() == sequence.count:
        # As in PyTorch, an output of the right count keeps its shape.
        opts.out = None
        return opts.label(out.copy(generate(opts, dtype, sequence)), None)
    th.th_view_of_storage(&view, dtype, NULL)
    view.dim[0].size = sequence.count
    opts.check_no_internal_overlap(&view)
    result = opts.create(&view)
    host = host_buffer_for(result, &view, opts.op)
    run(th_plan_sequence(&plan, &view, &sequence), &plan, opts.op)
    return upload(result, host, opts.op)


cdef th_dtype numeric_dtype(TensorOptions opts, th_dtype fallback) except *:
    require_numeric(opts.dtype_or(fallback), opts.op)
    return opts.dtype_or(fallback)


cdef int check_fits(th_dtype dtype, number, str op) except -1:
    """Wrapping around, or giving infinity, would be a wrong number."""
    cdef th.th_element unused
    return store_element(dtype, &unused, int(number) if th.th_is_integer(dtype) else number, op)


cdef Tensor create_range(TensorOptions opts, start, end, step, bint inclusive):
    op = opts.op
    start, end, step = [plain_number(number, op) for number in (start, end, step)]
    cdef bint integral = type(start) is type(end) is type(step) is int
    cdef th_dtype fallback = th.TH_Long if integral and not inclusive else default_dtype()
    cdef th_dtype dtype = numeric_dtype(opts, fallback)
    if th.th_is_integer(dtype) and all([number % 1 == 0 for number in (start, end, step)]):
        start, end, step, integral = int(start), int(end), int(step), True
    if integral and not th.th_exceeds_int64(dtype):
        start, end, step = [as_long(number, op, "a bound or step") for number in (start, end, step)]
    if not (isfinite(start) and isfinite(end)) or step != step or step == 0:
        raise ValueError(f"{op}: expected finite bounds and a step, got {start} to {end} by {step}")
    if start != end and (end > start) != (step > 0):
        raise ValueError(f"{op}: the sign of step {step} is inconsistent with {start} to {end}")

    cdef double steps = (<double>end - <double>start) / <double>step
    if integral:
        count = (end - start) // step + 1 if inclusive else -((start - end) // step)
    else:
        count = floor(steps) + 1 if inclusive else ceil(steps)
    if count >= 2.0**63:
        raise OverflowError(f"{op}: {number_text(count)} elements are too many")
    if count <= 1:
        step = 0  # it may be infinite
    cdef th_sequence sequence = sequence_of(TH_ARANGE, int(count), start, step, 0)
    if count:
        check_fits(dtype, start, op)
        check_fits(dtype, start + (count - 1) * step, op)
    # Doubles convert to floats faster, and are exact up to 2**52.
    if integral and (th.th_is_integer(dtype) or max(abs(start), abs(end)) > 2**52):
        sequence.formula = TH_ARANGE_INTEGERS
        sequence.integer_start = <unsigned long>(start & ULONG_MAX)
        sequence.integer_step = <unsigned long>(step & ULONG_MAX)
    return generate(opts, dtype, sequence)


@factory("out")
def arange(
    *bounds: Number,
    start: Number | None = None,
    end: Number | None = None,
    step: Number | None = None,
    **options: Any,
) -> Tensor:
    """Return `start`, `start + step` and so on, up to but not including `end`.

    Call it as `arange(end)`, from 0, or as `arange(start, end, step=1)`. The dtype is int64 if all
    are ints, and then it is exact.
    """
    if len(bounds) == 3 and step is None:
        bounds, step = bounds[:2], bounds[2]
    start, end = fill_from_right("arange", bounds, {"start": start, "end": end})
    start, step = 0 if start is None else start, 1 if step is None else step
    return create_range(parse_options("arange", options), start, end, step, False)


@factory("out")
def range(start: Number, end: Number, step: Number = 1, **options: Any) -> Tensor:
    """Return `start`, `start + step` and so on, up to and including `end`. Prefer `arange`."""
    return create_range(parse_options("range", options), start, end, step, True)


cdef tuple read_endpoints(TensorOptions opts, start, end):
    """The dtype and both ends. As in PyTorch, an integer dtype truncates them."""
    op = opts.op
    start, end = plain_scalar(start, op), plain_scalar(end, op)
    cdef bint is_complex = type(start) is complex or type(end) is complex
    cdef th_dtype dtype = default_dtype()
    dtype = numeric_dtype(opts, th.th_to_complex(dtype) if is_complex else dtype)
    if is_complex and not th.th_is_complex(dtype):
        raise TypeError(f"{op}: {start} to {end} needs a complex dtype, got {dtype_object(dtype)}")
    if not th.th_is_integer(dtype):
        return dtype, start, end
    if not (isfinite(start) and isfinite(end)):
        raise OverflowError(f"{op}: an integer dtype needs finite bounds, got {start} and {end}")
    return dtype, int(start), int(end)


@factory("out")
def linspace(start: Number, end: Number, steps: int, **options: Any) -> Tensor:
    """Return `steps` evenly spaced numbers from `start` to `end`, both exactly.

    An integer dtype truncates the bounds, and then each element.
    """
    opts = parse_options("linspace", options)
    cdef th_dtype dtype
    cdef object count = as_count(steps, "linspace", "steps")
    dtype, first, last = read_endpoints(opts, start, end)
    check_fits(dtype, first, "linspace")
    check_fits(dtype, last, "linspace")
    result = generate(opts, dtype, sequence_of(TH_LINSPACE, count, first.real, last.real, 0))
    if th.th_is_complex(dtype) and (first.imag or last.imag):
        parts = result.detach().imag
        parts.copy(linspace(first.imag, last.imag, count, dtype=parts.dtype))
    if th.th_is_integer(dtype) and max(abs(first), abs(last)) > 2**53:
        # A double cannot hold every int64.
        intervals = max(count - 1, 1)
        scaled = [first * intervals + (last - first) * k for k in builtins.range(count)]
        exact = [x // intervals if x > 0 else -(-x // intervals) for x in scaled]
        result.copy(pyth.tensor(exact, dtype=result.dtype))
    return result


@factory("out")
def logspace(start: Number, end: Number, steps: int, base: float = 10.0, **options: Any) -> Tensor:
    """Return `base` to the power of each element of `linspace(start, end, steps)`.

    A power that the dtype cannot hold converts as in `copy_`.
    """
    op = "logspace"
    opts = parse_options(op, options)
    cdef th_dtype dtype
    dtype, first, last = read_endpoints(opts, start, end)
    count, base = as_count(steps, op, "steps"), plain_number(base, op)
    if not th.th_is_complex(dtype) or not (first.imag or last.imag or base < 0):
        return generate(opts, dtype, sequence_of(TH_LOGSPACE, count, first.real, last.real, base))
    powers = base ** linspace(first, last, count, dtype=pyth.complex128)
    result = generate(opts, dtype, sequence_of(TH_ARANGE, count, 0, 0, 0))
    result.detach().copy(powers)
    return result


cdef object tril_count(rows, columns, offset):
    """How many elements have column - row <= offset."""
    def area(side):
        return side * (side + 1) // 2 if side > 0 else 0

    # Count an unbounded triangle, less what lies above the top row or past the last column.
    extent = rows + offset
    return area(extent) - area(offset) - area(extent - columns) + area(offset - columns)


cdef Tensor triangle_indices(str op, dict options, row, col, offset, bint upper):
    cdef th_view view
    cdef th_plan plan
    opts = parse_options(op, options)
    cdef th_dtype dtype = opts.dtype_or(th.TH_Long)
    if dtype not in (th.TH_Int, th.TH_Long):
        raise TypeError(f"{op}: expected pyth.int32 or pyth.int64, got {dtype_object(dtype)}")
    cdef object rows = as_count(row, op, "row"), columns = as_count(col, op, "col")
    cdef object diagonal = as_long(offset, op, "offset")
    if max(rows, columns) >= 2**61:
        raise OverflowError(f"{op}: shape {(rows, columns)} is too large")
    diagonal = max(-rows, min(diagonal, columns))
    count = tril_count(rows, columns, diagonal - upper)
    if upper:
        count = rows * columns - count
    if count:
        check_fits(dtype, min(rows, columns - diagonal) - 1 if upper else rows - 1, op)
        check_fits(dtype, columns - 1 if upper else min(columns, rows + diagonal) - 1, op)
    opts.describe(&view, (2, count), dtype)
    result = opts.create(&view)
    cdef th_triangle triangle = th_triangle(rows, columns, diagonal, upper)
    host = host_buffer_for(result, &view, op)
    run(th_plan_triangle_indices(&plan, &view, &triangle), &plan, op)
    return upload(result, host, op)


@factory()
def tril_indices(row: int, col: int, offset: int = 0, **options: Any) -> Tensor:
    """Return the (2, N) row and column indices of the elements with column - row <= `offset`."""
    return triangle_indices("tril_indices", options, row, col, offset, False)


@factory()
def triu_indices(row: int, col: int, offset: int = 0, **options: Any) -> Tensor:
    """Return the (2, N) row and column indices of the elements with column - row >= `offset`."""
    return triangle_indices("triu_indices", options, row, col, offset, True)
