"""Random integers and permutations."""

from pyth._core cimport engine as th
from pyth._core.arguments cimport fill_from_right, require_numeric
from pyth._core.dtypes cimport dtype_object
from pyth._core.elements cimport load_element, store_element
from pyth._core.engine cimport th_dtype, th_view
from pyth._core.generator cimport Generator, chosen_generator
from pyth._core.shapes cimport as_count, as_long
from pyth._core.tensor cimport Tensor, device_of
from pyth._core.tensor_options cimport parse_options
from pyth._ops.random.sampling cimport (
    TH_ANY_INTEGER, TH_INTEGER, create_output, lower_bound, make_source, sample, sample_new,
    sample_with, th_plan_permutation, th_random_source
)

from pyth._core.declare import method
from pyth._core.tensor_options import factory

cdef object LONG_MIN = -(1 << 63)


cdef object max_exact_integer(th_dtype dtype):
    """The dtype holds every integer from 0 to this."""
    cdef object digits = th.th_dtypes[<int>dtype].digits
    return (1 << digits) - (not th.th_is_floating(dtype))


cdef object rounded(th_dtype dtype, number, str op):
    """The integer as the dtype holds it. It must be within the dtype's range."""
    cdef th.th_element element
    if dtype == th.TH_Bool and number not in (0, 1) or dtype == th.TH_Half and abs(number) > 65504:
        raise OverflowError(f"{op}: {number} does not fit in {dtype_object(dtype)}")
    store_element(dtype, &element, number, op)
    return int(load_element(dtype, &element))


cdef object spacing(th_dtype dtype, number):
    """The gap between floats near an integer that is too large to be exact."""
    return 1 << (number.bit_length() - th.th_dtypes[<int>dtype].digits)


cdef th_random_source integer_source(th_dtype dtype, low, high, Generator generator, str op) except *:
    """For ints from `low` and below `high`, or to the dtype's limit if that is None."""
    stream = generator.stream_kind
    if high is not None:
        end = high
    elif low == LONG_MIN:
        end = -LONG_MIN
    else:
        end = max_exact_integer(dtype) + 1
    if low >= end:
        raise ValueError(f"{op}: no integer is at least {low} and below {end}")
    rounded(dtype, low, op)
    last = rounded(dtype, end - 1, op)

    # Where floats are over 1 apart, PyTorch narrows a bound that rounding would cross.
    if th.th_is_floating(dtype) and stream == th.TH_STREAM_PYTORCH and end - low > 1:
        second = rounded(dtype, low + 1, op)
        requested = low, end
        if second < low:
            low = second + spacing(dtype, low + 1)
        if high is not None and last >= high:
            end = last - spacing(dtype, high - 1)
        if low >= end:
            raise ValueError(f"{op}: {dtype_object(dtype)} is too coarse for the range {requested}")
    cdef th_random_source source = make_source(TH_INTEGER, 0, 0)
    source.low, source.range = low, (end - low) % (1 << 64)
    return source


cdef tuple read_bounds(low, high, str op):
    return 0 if low is None else as_long(low, op, "low"), as_long(high, op, "high")


@method(mutates="self")
def random_(
    Tensor self not None,
    *bounds: int | None,
    generator: Generator | None = None,
    **named: int | None,
) -> Self:
    """Fill with integers drawn uniformly: `random_(to)` from 0, or `random_(from_, to)`.

    `to` is excluded. If it is omitted or None, the range ends with the last of the consecutive
    integers that the dtype holds. The bounds may be named `from_` (or `from`) and `to`.
    """
    op = "random_"
    if "to" in named:
        bounds += (named.pop("to"),)
    low = lower_bound(named.pop("from_", None), named, op)
    if low is not None:
        bounds = (low, *(bounds or (None,)))
    if not bounds:
        return sample(self, generator, make_source(TH_ANY_INTEGER, 0, 0), op)
    if len(bounds) > 2 or bounds == (None,):
        raise TypeError(f"random_: expected no bounds, `to`, or `from_` and `to`, got {bounds}")
    low = as_long(bounds[0], op, "from_") if len(bounds) == 2 else 0
    high = None if bounds[-1] is None else as_long(bounds[-1], op, "to")
    generator = chosen_generator(generator, device_of(self), op)
    return sample(self, generator, integer_source(self.ref.dtype, low, high, generator, op), op)


@factory("generator", "out")
def randint(
    *given: int | Sequence[int],
    low: int | None = None,
    high: int | None = None,
    size: Sequence[int] | None = None,
    **options: Any,
) -> Tensor:
    """Return integers drawn uniformly from [`low`, `high`); int64 by default.

    Call it as `randint(low, high, size)`, or as `randint(high, size)` to start from 0.
    """
    cdef th_view view
    low, high, size = fill_from_right("randint", given, {"low": low, "high": high, "size": size})
    if type(size) is int:
        raise TypeError(f"randint: the last of (low, high, size) must be a sequence, got {size}")
    low, high = read_bounds(low, high, "randint")
    opts = parse_options("randint", options)
    opts.describe(&view, (size,), th.TH_Long)
    generator = chosen_generator(opts.generator, opts.device, opts.op)
    return sample_new(opts, &view, integer_source(view.dtype, low, high, generator, opts.op))


@factory("generator", "memory_format")
def randint_like(
    Tensor input not None,
    *bounds: int | Tensor,
    low: int | None = None,
    high: int | Tensor | None = None,
    **options: Any,
) -> Tensor:
    """Return `randint` with the shape, dtype and memory format of `input`.

    The bounds are `low` and `high`, or `high` alone to start from 0.
    """
    cdef th_view view
    low, high = fill_from_right("randint_like", bounds, {"low": low, "high": high})
    low, high = read_bounds(low, high, "randint_like")
    opts = parse_options("randint_like", options)
    opts.follow(input)
    generator = chosen_generator(opts.generator, opts.device, opts.op)
    source = integer_source(opts.dtype_or(input.ref.dtype), low, high, generator, opts.op)
    opts.describe_like(&view, input)
    return sample_new(opts, &view, source)


@factory("generator", "out")
def randperm(n: int, **options: Any) -> Tensor:
    """Return a random permutation of the integers from 0 to `n` - 1; int64 by default."""
    cdef th_view view
    cdef th_random_source source = make_source(TH_INTEGER, 0, 0)
    cdef long count = as_count(n, "randperm", "n")
    opts = parse_options("randperm", options)
    generator = chosen_generator(opts.generator, opts.device, "randperm")
    opts.describe(&view, (count,), th.TH_Long)
    require_numeric(view.dtype, "randperm")
    if count - 1 > max_exact_integer(view.dtype):
        raise OverflowError(f"randperm: {dtype_object(view.dtype)} cannot count up to {count - 1}")
    result = create_output(opts, &view)
    return sample_with(th_plan_permutation, result, generator, &source, count, "randperm")
