"""How every draw is run, and the distributions whose parameters are plain real numbers."""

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


cdef th_random_source source_of(th_distribution distribution, double a, double b) noexcept:
    cdef th_random_source source
    memset(&source, 0, sizeof(source))
    source.distribution, source.a, source.b = distribution, a, b
    return source


cdef Tensor draw_with(
    Planner planner, Tensor tensor, Generator generator, th_random_source *source, long count, str op
):
    """Run a plan under the generator's lock. Unless it is -1, `count` is the size prepared for."""
    cdef th_view view
    cdef th_plan plan
    acquire(generator)
    try:
        source.rng, source.stream = generator.state, generator.stream_kind
        read(tensor, &view)
        if count >= 0 and th.th_view_count(&view) != count:
            raise ValueError(f"{op}: {count} elements became {sizes_of(&view)} during the call")
        source.seed, source.turn = generator.state.the_initial_seed, generator.turn
        run(planner(&plan, &view, source), &plan, op)
        generator.turn += 1
    finally:
        release(generator)
    return tensor


cdef Tensor draw(Tensor tensor, generator, th_random_source source, str op):
    generator = chosen_generator(generator, device_of(tensor), op)
    return draw_with(th_plan_random, tensor, generator, &source, -1, op)


cdef Tensor create_distinct(TensorOptions how, th_view *view):
    """`create`, but an `out` that no draw can fill is refused before it is labelled."""
    how.check_no_internal_overlap(view)
    return how.create(view)


cdef Tensor draw_new(TensorOptions how, th_view *view, th_random_source source):
    generator = chosen_generator(how.generator, how.device, how.op)
    return draw_with(th_plan_random, create_distinct(how, view), generator, &source, -1, how.op)


cdef object lower_bound(given, dict reserved, str op):
    """`from_`, or else PyTorch's `from`, which Python allows only through `**`."""
    if not reserved:
        return given
    if list(reserved) != ["from"] or given is not None:
        raise TypeError(f"{op}: got unexpected or repeated arguments {reserved}")
    return reserved["from"]


cdef th_random_source normal_source(mean, std, str op) except *:
    cdef double centre = plain_number(mean, op), spread = plain_number(std, op)
    if isnan(centre) or not spread >= 0:
        raise ValueError(f"{op}: expected a mean, and a std of 0 or more, got {mean} and {std}")
    return source_of(TH_NORMAL, centre, spread)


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


cdef Tensor draw_reals(Tensor tensor, generator, th_random_source source, str op):
    require_floating(tensor.ref.dtype, op)
    return draw(tensor, generator, source, op)


@method(mutates="self")
def uniform_(
    Tensor self not None,
    from_: float = 0,
    to: float = 1,
    *,
    generator: Generator | None = None,
    **reserved: float,
) -> Self:
    """Fill with numbers drawn evenly from `from_` up to, but not including, `to`.

    PyTorch's name for the lower bound, `from`, works through `**`. On the "torch7" stream a
    float64 can round up to `to`, as in Torch7, if the range is narrow beside its bounds.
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
    return draw(self, generator, source_of(TH_UNIFORM, low, high), "uniform_")


@method(mutates="self")
def normal_(
    Tensor self not None, mean: float = 0, std: float = 1, *, generator: Generator | None = None
) -> Self:
    """Fill with numbers drawn from the normal distribution. A deviation of 0 is allowed."""
    return draw_reals(self, generator, normal_source(mean, std, "normal_"), "normal_")


@method(mutates="self")
def log_normal_(
    Tensor self not None, mean: float = 1, std: float = 2, *, generator: Generator | None = None
) -> Self:
    """Fill with numbers whose logarithms are normal, with the given mean and deviation."""
    op = "log_normal_"
    source = source_of(TH_LOG_NORMAL, not_nan(mean, op, "mean"), positive(std, op, "std"))
    return draw_reals(self, generator, source, op)


@method(mutates="self")
def exponential_(
    Tensor self not None, lambd: float = 1, *, generator: Generator | None = None
) -> Self:
    """Fill with numbers drawn from the exponential distribution whose rate is `lambd`."""
    source = source_of(TH_EXPONENTIAL, positive(lambd, "exponential_", "lambd"), 0)
    return draw_reals(self, generator, source, "exponential_")


@method(mutates="self")
def cauchy_(
    Tensor self not None, median: float = 0, sigma: float = 1, *, generator: Generator | None = None
) -> Self:
    """Fill with numbers drawn from the Cauchy distribution. Half lie within `sigma` of `median`."""
    op = "cauchy_"
    source = source_of(TH_CAUCHY, not_nan(median, op, "median"), positive(sigma, op, "sigma"))
    return draw_reals(self, generator, source, op)


@method(mutates="self")
def geometric_(Tensor self not None, p: float, *, generator: Generator | None = None) -> Self:
    """Fill with counts of trials up to and including the first success, whose chance is `p`.

    A count that the type cannot hold converts as in `copy_`.
    """
    cdef double chance = plain_number(p, "geometric_")
    require_numeric(self.ref.dtype, "geometric_")
    if not 0 < chance < 1:
        raise ValueError(f"geometric_: p must be above 0 and below 1, got {p}")
    generator = chosen_generator(generator, device_of(self), "geometric_")
    if generator.stream == "torch7":
        chance = 1 - chance
        if chance == 1:
            raise ValueError(f"geometric_: the torch7 stream needs 1 - p below 1, got p = {p}")
    return draw(self, generator, source_of(TH_GEOMETRIC, chance, 0), "geometric_")


cdef Tensor standard(str op, dict options, tuple size, Tensor model, th_distribution distribution):
    cdef th_view view
    how = parse_options(op, options)
    if model is None:
        how.describe(&view, size, default_dtype())
    else:
        how.describe_like(&view, model)
    require_floating(view.dtype, op)
    return draw_new(how, &view, source_of(distribution, 0, 1))


@factory("size", "generator", "out", "names")
def rand(*shape: Shape, **options: Any) -> Tensor:
    """Return numbers drawn evenly from 0 up to, but not including, 1."""
    return standard("rand", options, shape, None, TH_UNIFORM)


@factory("size", "generator", "out", "names")
def randn(*shape: Shape, **options: Any) -> Tensor:
    """Return normal numbers of mean 0 and deviation 1."""
    return standard("randn", options, shape, None, TH_NORMAL)


@factory("generator", "memory_format")
def rand_like(Tensor input not None, **options: Any) -> Tensor:
    """Return `rand` with the shape, type and order in memory of `input`."""
    return standard("rand_like", options, None, input, TH_UNIFORM)


@factory("generator", "memory_format")
def randn_like(Tensor input not None, **options: Any) -> Tensor:
    """Return `randn` with the shape, type and order in memory of `input`."""
    return standard("randn_like", options, None, input, TH_NORMAL)
