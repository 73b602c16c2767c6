"""What all sampling shares, and the distributions whose parameters are scalars."""

from libc.math cimport isfinite, isnan
from libc.string cimport memset

from pyth._core cimport engine as th
from pyth._core.arguments cimport require_floating, require_numeric
from pyth._core.dtypes cimport default_dtype
from pyth._core.elements cimport plain_number, store_element
from pyth._core.generator cimport acquire, chosen_generator, release
from pyth._core.runtime cimport run
from pyth._core.shapes cimport sizes_of
from pyth._core.tensor cimport device_of, read
from pyth._core.tensor_options cimport parse_options

from pyth._core.declare import method
from pyth._core.tensor_options import factory


cdef th_random_source make_source(th_distribution distribution, double a, double b) noexcept:
    cdef th_random_source source
    memset(&source, 0, sizeof(source))
    source.distribution, source.a, source.b = distribution, a, b
    return source


cdef Tensor sample_with(
    Planner planner, Tensor tensor, Generator generator, th_random_source *source, long count, str op
):
    """Run a plan under the generator's lock. Unless it is -1, `count` is the expected numel."""
    cdef th_view view
    cdef th_plan plan
    acquire(generator)
    try:
        source.rng, source.stream = generator.state, generator.stream_kind
        read(tensor, &view)
        if count >= 0 and th.th_view_count(&view) != count:
            raise ValueError(f"{op}: {count} elements became shape {sizes_of(&view)} in the call")
        source.seed, source.turn = generator.state.the_initial_seed, generator.turn
        run(planner(&plan, &view, source), &plan, op)
        generator.turn += 1
    finally:
        release(generator)
    return tensor


cdef Tensor sample(Tensor tensor, generator, th_random_source source, str op):
    generator = chosen_generator(generator, device_of(tensor), op)
    return sample_with(th_plan_random, tensor, generator, &source, -1, op)


cdef Tensor create_output(TensorOptions opts, th_view *view):
    """`create`, but an `out` with internal overlap raises before anything changes it."""
    opts.check_no_internal_overlap(view)
    return opts.create(view)


cdef Tensor sample_new(TensorOptions opts, th_view *view, th_random_source source):
    generator = chosen_generator(opts.generator, opts.device, opts.op)
    return sample_with(th_plan_random, create_output(opts, view), generator, &source, -1, opts.op)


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
    require_floating(self.ref.dtype, "uniform_")
    if not (low <= high and isfinite(high - low)):
        raise ValueError(f"uniform_: expected a finite range, lowest first, got {from_} to {to}")
    for number in (low, high, high - low):
        store_element(self.ref.dtype, &unused, number, "uniform_")
    return sample(self, generator, make_source(TH_UNIFORM, low, high), "uniform_")


@method(mutates="self")
def normal_(
    Tensor self not None, mean: float = 0, std: float = 1, *, generator: Generator | None = None
) -> Self:
    """Fill with numbers drawn from the normal distribution. `std` may be 0."""
    return sample_floats(self, generator, normal_source(mean, std, "normal_"), "normal_")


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


cdef Tensor sample_standard(str op, dict options, tuple size, Tensor like, th_distribution distribution):
    cdef th_view view
    opts = parse_options(op, options)
    if like is None:
        opts.describe(&view, size, default_dtype())
    else:
        opts.describe_like(&view, like)
    require_floating(view.dtype, op)
    return sample_new(opts, &view, make_source(distribution, 0, 1))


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
