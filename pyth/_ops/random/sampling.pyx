"""What all sampling shares, and the distributions whose parameters are scalars: floats and ints."""

from libc.limits cimport ULONG_MAX
from libc.math cimport M_SQRT2, isfinite, isnan
from libc.string cimport memset

from pyth._core cimport engine as th
from pyth._core.arguments cimport (
    fill_from_right, require_floating, require_inexact, require_numeric
)
from pyth._core.dtypes cimport default_dtype, dtype_object
from pyth._core.elements cimport load_element, plain_number, store_element
from pyth._core.generator cimport acquire, chosen_generator, release
from pyth._core.runtime cimport run
from pyth._core.shapes cimport as_count, as_long, sizes_of
from pyth._core.tensor cimport device_of, read
from pyth._core.tensor_options cimport parse_options

import pyth
from pyth._core.declare import method
from pyth._core.tensor_options import factory

cdef object LONG_MIN = -(1 << 63)


cdef int require_real(th_dtype dtype, str op) except -1:
    if th.th_is_complex(dtype):
        raise TypeError(f"{op}: needs a real type, got {dtype_object(dtype)}")
    return 0


cdef th_random_source make_source(th_distribution distribution, double a, double b) noexcept:
    cdef th_random_source source
    memset(&source, 0, sizeof(source))
    source.distribution, source.a, source.b = distribution, a, b
    return source


cdef Tensor sample_with(
    Planner planner, Tensor tensor, Generator rng, th_random_source *source, long count, str op
):
    """Run a plan under the generator's lock. Unless it is -1, `count` is the expected numel."""
    cdef th_view view
    cdef th_plan plan
    acquire(rng)
    try:
        source.rng, source.stream = rng.state, rng.stream_kind
        read(tensor, &view)
        if count >= 0 and th.th_view_count(&view) != count:
            raise ValueError(f"{op}: {count} elements became shape {sizes_of(&view)} in the call")
        source.seed, source.turn = rng.state.the_initial_seed, rng.turn
        run(planner(&plan, &view, source), &plan, op)
        rng.turn += 1
    finally:
        release(rng)
    return tensor


cdef Tensor sample_parts(Tensor tensor, Generator rng, th_random_source *source, str op):
    """Each part of a complex number is a sample, and the two share a normal one's variance."""
    if not th.th_is_complex(tensor.ref.dtype):
        return sample_with(th_plan_random, tensor, rng, source, -1, op)
    if source.distribution == TH_NORMAL:
        source.b /= M_SQRT2
    elif source.distribution != TH_UNIFORM:
        require_real(tensor.ref.dtype, op)
    sample_with(th_plan_random, pyth.view_as_real(tensor.detach()), rng, source, -1, op)
    return tensor


cdef Tensor sample(Tensor tensor, generator, th_random_source source, str op):
    return sample_parts(tensor, chosen_generator(generator, device_of(tensor), op), &source, op)


cdef Tensor create_output(TensorOptions opts, th_view *view):
    """`create`, but an `out` with internal overlap raises before anything changes it."""
    opts.check_no_internal_overlap(view)
    return opts.create(view)


cdef Tensor sample_new(TensorOptions opts, th_view *view, th_random_source source):
    generator = chosen_generator(opts.generator, opts.device, opts.op)
    return sample_parts(create_output(opts, view), generator, &source, opts.op)


cdef object lower_bound(given, dict reserved, str op):
    """`from_`, or else PyTorch's `from`, which Python allows only through `**`."""
    if not reserved:
        return given
    if list(reserved) != ["from"] or given is not None:
        raise TypeError(f"{op}: got unexpected or repeated arguments {reserved}")
    return reserved["from"]


cdef th_random_source normal_source(mean, std, str op) except *:
    cdef double loc = plain_number(mean, op), scale = plain_number(std, op)
    if isnan(loc) or not scale >= 0:
        raise ValueError(f"{op}: expected a mean, and a std of 0 or more, got {mean} and {std}")
    return make_source(TH_NORMAL, loc, scale)


cdef double not_nan(value, str op, str name) except? -1:
    cdef double number = plain_number(value, op)
    if isnan(number):
        raise ValueError(f"{op}: {name} must be a number, got {value}")
    return number


cdef double positive(value, str op, str name) except -1:
    cdef double number = plain_number(value, op)
    if not number > 0:
        raise ValueError(f"{op}: {name} must be above 0, got {value}")
    return number


cdef Tensor sample_floats(Tensor tensor, generator, th_random_source source, str op):
    require_floating(tensor.ref.dtype, op)
    return sample(tensor, generator, source, op)


@method(mutates="self")
def uniform_(
    Tensor self not None,
    from_: float = 0,
    to: float = 1,
    *,
    generator: Generator | None = None,
    **reserved: float,
) -> Self:
    """Fill with numbers drawn from the uniform distribution on [`from_`, `to`).

    PyTorch's name for the lower bound, `from`, works through `**`. On the "torch7" stream a
    float64 can round up to `to`, as in Torch7, if the range is narrow relative to its bounds.
    """
    if reserved:
        from_ = lower_bound(None if from_ == 0 else from_, reserved, "uniform_")
    cdef double low = plain_number(from_, "uniform_"), high = plain_number(to, "uniform_")
    cdef th.th_element unused
    require_inexact(self.ref.dtype, "uniform_")
    if not (low <= high and isfinite(high - low)):
        raise ValueError(f"uniform_: expected a finite range, lowest first, got {from_} to {to}")
    for number in (low, high, high - low):
        store_element(self.ref.dtype, &unused, number, "uniform_")
    return sample(self, generator, make_source(TH_UNIFORM, low, high), "uniform_")


@method(mutates="self")
def normal_(
    Tensor self not None, mean: float = 0, std: float = 1, *, generator: Generator | None = None
) -> Self:
    """Fill with numbers drawn from the normal distribution. `std` may be 0.

    Both parts of a complex number have this `mean`, and half the variance.
    """
    require_inexact(self.ref.dtype, "normal_")
    return sample(self, generator, normal_source(mean, std, "normal_"), "normal_")


@method(mutates="self")
def log_normal_(
    Tensor self not None, mean: float = 1, std: float = 2, *, generator: Generator | None = None
) -> Self:
    """Fill with numbers whose logarithms are normal, with the given `mean` and `std`."""
    op = "log_normal_"
    source = make_source(TH_LOG_NORMAL, not_nan(mean, op, "mean"), positive(std, op, "std"))
    return sample_floats(self, generator, source, op)


@method(mutates="self")
def exponential_(
    Tensor self not None, lambd: float = 1, *, generator: Generator | None = None
) -> Self:
    """Fill with numbers drawn from the exponential distribution whose rate is `lambd`."""
    source = make_source(TH_EXPONENTIAL, positive(lambd, "exponential_", "lambd"), 0)
    return sample_floats(self, generator, source, "exponential_")


@method(mutates="self")
def cauchy_(
    Tensor self not None, median: float = 0, sigma: float = 1, *, generator: Generator | None = None
) -> Self:
    """Fill with numbers drawn from the Cauchy distribution. Half lie within `sigma` of `median`."""
    op = "cauchy_"
    source = make_source(TH_CAUCHY, not_nan(median, op, "median"), positive(sigma, op, "sigma"))
    return sample_floats(self, generator, source, op)


@method(mutates="self")
def geometric_(Tensor self not None, p: float, *, generator: Generator | None = None) -> Self:
    """Fill with the number of trials up to and including the first success, of probability `p`.

    A count that the dtype cannot hold converts as in `copy_`.
    """
    cdef double probability = plain_number(p, "geometric_")
    require_numeric(self.ref.dtype, "geometric_")
    if not 0 < probability < 1:
        raise ValueError(f"geometric_: p must be above 0 and below 1, got {p}")
    generator = chosen_generator(generator, device_of(self), "geometric_")
    if generator.stream == "torch7":
        probability = 1 - probability
        if probability == 1:
            raise ValueError(f"geometric_: the torch7 stream needs 1 - p below 1, got p = {p}")
    return sample(self, generator, make_source(TH_GEOMETRIC, probability, 0), "geometric_")


cdef Tensor sample_standard(str op, dict options, tuple size, Tensor like, th_distribution kind):
    cdef th_view view
    opts = parse_options(op, options)
    if like is None:
        opts.describe(&view, size, default_dtype())
    else:
        opts.describe_like(&view, like)
    require_inexact(view.dtype, op)
    return sample_new(opts, &view, make_source(kind, 0, 1))


@factory("size", "generator", "out", "names")
def rand(*shape: Shape, **options: Any) -> Tensor:
    """Return numbers drawn from the uniform distribution on [0, 1)."""
    return sample_standard("rand", options, shape, None, TH_UNIFORM)


@factory("size", "generator", "out", "names")
def randn(*shape: Shape, **options: Any) -> Tensor:
    """Return numbers drawn from the standard normal distribution."""
    return sample_standard("randn", options, shape, None, TH_NORMAL)


@factory("generator", "memory_format")
def rand_like(Tensor input not None, **options: Any) -> Tensor:
    """Return `rand` with the shape, dtype and memory format of `input`."""
    return sample_standard("rand_like", options, None, input, TH_UNIFORM)


@factory("generator", "memory_format")
def randn_like(Tensor input not None, **options: Any) -> Tensor:
    """Return `randn` with the shape, dtype and memory format of `input`."""
    return sample_standard("randn_like", options, None, input, TH_NORMAL)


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


cdef th_random_source integer_source(th_dtype dtype, low, high, Generator rng, str op) except *:
    """For ints from `low` and below `high`, or to the dtype's limit if that is None."""
    require_real(dtype, op)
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
    if th.th_is_floating(dtype) and rng.stream_kind == th.TH_STREAM_PYTORCH and end - low > 1:
        second = rounded(dtype, low + 1, op)
        requested = low, end
        if second < low:
            low = second + spacing(dtype, low + 1)
        if high is not None and last >= high:
            end = last - spacing(dtype, high - 1)
        if low >= end:
            raise ValueError(f"{op}: {dtype_object(dtype)} is too coarse for the range {requested}")
    cdef th_random_source source = make_source(TH_INTEGER, 0, 0)
    source.low, source.range = <unsigned long>(low & ULONG_MAX), (end - low) % (1 << 64)
    return source


cdef object read_bound(value, th_dtype dtype, str op, str name):
    if th.th_exceeds_int64(dtype) and type(value) is not bool and hasattr(value, "__index__"):
        return int(value.__index__())
    return as_long(value, op, name)


cdef tuple read_bounds(low, high, th_dtype dtype, str op):
    low = 0 if low is None else read_bound(low, dtype, op, "low")
    return low, read_bound(high, dtype, op, "high")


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
    if not bounds and th.th_exceeds_int64(self.ref.dtype):
        bounds = (0, None)  # TH_ANY_INTEGER draws at most 63 bits
    if not bounds:
        return sample(self, generator, make_source(TH_ANY_INTEGER, 0, 0), op)
    if len(bounds) > 2 or bounds == (None,):
        raise TypeError(f"random_: expected no bounds, `to`, or `from_` and `to`, got {bounds}")
    low = read_bound(bounds[0], self.ref.dtype, op, "from_") if len(bounds) == 2 else 0
    high = None if bounds[-1] is None else read_bound(bounds[-1], self.ref.dtype, op, "to")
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
    opts = parse_options("randint", options)
    low, high = read_bounds(low, high, opts.dtype_or(th.TH_Long), "randint")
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
    opts = parse_options("randint_like", options)
    low, high = read_bounds(low, high, opts.dtype_or(input.ref.dtype), "randint_like")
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
    require_real(view.dtype, "randperm")
    if count - 1 > max_exact_integer(view.dtype):
        raise OverflowError(f"randperm: {dtype_object(view.dtype)} cannot count up to {count - 1}")
    result = create_output(opts, &view)
    return sample_with(th_plan_permutation, result, generator, &source, count, "randperm")
