"""In-place random fills."""

from libc.math cimport isfinite, isnan
from libc.string cimport memset

from pyth._core cimport engine as th
from pyth._core.elements cimport plain_number, store_element
from pyth._core.generator cimport Generator, acquire, chosen_generator, release
from pyth._core.requests cimport require_floating
from pyth._core.runtime cimport run
from pyth._core.tensor cimport Tensor, read

from pyth._core.tensor import method


cdef Tensor draw(Tensor tensor, generator, th.th_law law, double a, double b, str op):
    cdef th.th_view view
    cdef th.th_plan plan
    cdef th.th_source source
    cdef Generator chosen = chosen_generator(generator, op)
    memset(&source, 0, sizeof(source))
    source.law, source.a, source.b = law, a, b
    acquire(chosen)
    try:
        source.rng, source.stream = chosen.state, chosen.stream_tag
        read(tensor, &view)
        run(th.th_plan_random(&plan, &view, &source), &plan, op)
    finally:
        release(chosen)
    return tensor


@method
def uniform_(
    Tensor self not None,
    from_: float = 0,
    to: float = 1,
    *,
    generator: Generator | None = None,
    **reserved: float,
) -> Self:
    """Fill with numbers drawn evenly from `from_` up to, but not including, `to`.

    PyTorch's name for the lower bound, `from`, works through `**`.
    """
    if reserved:
        if list(reserved) != ["from"] or from_ != 0:
            raise TypeError(f"uniform_: got unexpected or repeated arguments {reserved}")
        from_ = reserved["from"]
    cdef double low = plain_number(from_, "uniform_"), high = plain_number(to, "uniform_")
    cdef th.th_element unused
    require_floating(self.ref.dtype, "uniform_")
    if not (low <= high and isfinite(high - low)):
        raise ValueError(f"uniform_: expected a finite range, lowest first, got {from_} to {to}")
    for number in (low, high, high - low):
        store_element(self.ref.dtype, &unused, number, "uniform_")
    return draw(self, generator, th.TH_UNIFORM, low, high, "uniform_")


@method
def normal_(
    Tensor self not None, mean: float = 0, std: float = 1, *, generator: Generator | None = None
) -> Self:
    """Fill with numbers drawn from the normal distribution. A deviation of 0 is allowed."""
    cdef double centre = plain_number(mean, "normal_"), spread = plain_number(std, "normal_")
    require_floating(self.ref.dtype, "normal_")
    if isnan(centre) or not spread >= 0:
        raise ValueError(f"normal_: expected a mean, and a std of 0 or more, got {mean} and {std}")
    return draw(self, generator, th.TH_NORMAL, centre, spread, "normal_")
