"""Window functions, and the sample frequencies of a Fourier transform."""

from pyth._core cimport engine as th
from pyth._core.arguments cimport as_bool, require_floating
from pyth._core.dtypes cimport default_dtype
from pyth._core.elements cimport plain_number
from pyth._core.shapes cimport as_count
from pyth._core.tensor cimport Tensor
from pyth._core.tensor_options cimport parse_options
from pyth._ops.creation cimport ranges as seq
from pyth._ops.creation.ranges cimport generate, sequence_of, th_sequence

from pyth._core.tensor_options import factory


cdef Tensor create(str op, dict options, th_sequence sequence):
    opts = parse_options(op, options)
    cdef th.th_dtype dtype = opts.dtype_or(default_dtype())
    require_floating(dtype, op)
    return generate(opts, dtype, sequence)


cdef Tensor window(str op, dict options, length, periodic, seq.th_formula formula, a=0, b=0, c=0):
    cdef long count = as_count(length, op, "window_length")
    cdef th_sequence sequence = sequence_of(formula, count, a, b, c)
    sequence.period = count if as_bool(periodic, op, "periodic") else count - 1
    return create(op, options, sequence_of(seq.TH_ARANGE, 1, 1, 0, 0) if count == 1 else sequence)


@factory()
def bartlett_window(window_length: int, periodic: bool = True, **options: Any) -> Tensor:
    """Return 1 - |2k/D - 1|, where D is `window_length`, or one less if not `periodic`."""
    return window("bartlett_window", options, window_length, periodic, seq.TH_BARTLETT)


@factory()
def hann_window(window_length: int, periodic: bool = True, **options: Any) -> Tensor:
    """Return 0.5 - 0.5 cos(2πk/D), where D is `window_length`, or one less if not `periodic`."""
    return window("hann_window", options, window_length, periodic, seq.TH_COSINE_SUM, 0.5, -0.5)


@factory()
def hamming_window(
    window_length: int,
    periodic: bool = True,
    alpha: float = 0.54,
    beta: float = 0.46,
    **options: Any,
) -> Tensor:
    """Return alpha - beta cos(2πk/D), where D is `window_length`, or one less if not `periodic`."""
    op = "hamming_window"
    alpha, beta = plain_number(alpha, op), plain_number(beta, op)
    return window(op, options, window_length, periodic, seq.TH_COSINE_SUM, alpha, -beta)


@factory()
def blackman_window(window_length: int, periodic: bool = True, **options: Any) -> Tensor:
    """Return 0.42 - 0.5 cos(2πk/D) + 0.08 cos(4πk/D), with D as for `hann_window`."""
    op = "blackman_window"
    return window(op, options, window_length, periodic, seq.TH_COSINE_SUM, 0.42, -0.5, 0.08)


@factory()
def kaiser_window(
    window_length: int, periodic: bool = True, beta: float = 12.0, **options: Any
) -> Tensor:
    """Return I0(beta sqrt(1 - (2k/D - 1)²)) / I0(beta), with D as for `hann_window`."""
    beta = plain_number(beta, "kaiser_window")
    if not abs(beta) <= 700:
        raise ValueError(f"kaiser_window: abs(beta) must be at most 700, got {beta}")
    return window("kaiser_window", options, window_length, periodic, seq.TH_KAISER, beta)


cdef Tensor frequencies(str op, dict options, n, d, bint real):
    cdef long length = as_count(n, op, "n"), count = length // 2 + 1 if real else length
    cdef double spacing = plain_number(d, op)
    cdef double first_negative = count if real else count - count // 2
    cdef double unit = 1 / (length * spacing)
    return create(op, options, sequence_of(seq.TH_FFTFREQ, count, unit, first_negative, 0))


@factory("out", module="pyth.fft")
def fftfreq(n: int, d: float = 1.0, **options: Any) -> Tensor:
    """Return the frequencies of a transform of `n` samples `d` apart, the negative ones last."""
    return frequencies("fftfreq", options, n, d, False)


@factory("out", module="pyth.fft")
def rfftfreq(n: int, d: float = 1.0, **options: Any) -> Tensor:
    """Return the frequencies of a transform of `n` real samples `d` apart, none negative."""
    return frequencies("rfftfreq", options, n, d, True)
