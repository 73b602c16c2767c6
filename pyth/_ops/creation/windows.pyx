"""Window functions, and the sample frequencies of a Fourier transform."""

from libc.math cimport M_PI

from pyth._core cimport engine as th
from pyth._core.arguments cimport as_bool, require_floating
from pyth._core.dtypes cimport default_dtype, dtype_object
from pyth._core.elements cimport plain_number
from pyth._core.shapes cimport as_count, small_int
from pyth._core.tensor cimport Tensor
from pyth._core.tensor_options cimport parse_options
from pyth._ops.creation cimport ranges as seq
from pyth._ops.creation.ranges cimport generate, sequence_of, th_sequence

import pyth
from pyth._core.tensor_options import factory


# The windows of pyth.signal, which name their length M and have no 16-bit dtypes.
cdef set SIGNAL_WINDOWS = set()


cdef Tensor create(str op, dict options, th_sequence sequence):
    opts = parse_options(op, options)
    cdef th.th_dtype dtype = opts.dtype_or(default_dtype())
    require_floating(dtype, op)
    if th.th_item_size(dtype) < 4 and op in SIGNAL_WINDOWS:
        raise TypeError(f"{op}: expected pyth.float32 or pyth.float64, got {dtype_object(dtype)}")
    return generate(opts, dtype, sequence)


cdef long read_length(length, str op) except -1:
    cdef long count
    if small_int(length, &count) and count >= 0:
        return count
    return as_count(length, op, "M" if op in SIGNAL_WINDOWS else "window_length")


cdef Tensor window(
    str op, dict options, length, periodic, seq.th_formula formula, double a=0, double b=0,
    double c=0,
):
    cdef long count = read_length(length, op)
    cdef th_sequence sequence = sequence_of(formula, count, a, b, c)
    sequence.period = count if as_bool(periodic, op, "periodic") else count - 1
    return create(op, options, sequence_of(seq.TH_ARANGE, 1, 1, 0, 0) if count == 1 else sequence)


cdef Tensor tabulate(str op, dict options, length, bint periodic, formula, center=None):
    """`formula` maps the float64 distances from the centre, and the period, to the values."""
    cdef long count = read_length(length, op)
    result = create(op, options, sequence_of(seq.TH_ARANGE, count, 0, 0, 0))
    cdef double period = count if periodic and count > 1 else count - 1
    distances = pyth.arange(count, dtype=pyth.float64)
    distances.sub_(period / 2 if center is None else center).abs_()
    result.detach().copy_(formula(distances, period))
    return result


cdef Tensor cosine_sum(str op, dict options, length, periodic, tuple weights):
    """a0 - a1 cos(2πk/D) + a2 cos(4πk/D) and so on. The engine's formula has three terms."""
    if len(weights) > 3 and read_length(length, op) > 1:
        return long_cosine_sum(op, options, length, periodic, weights)
    cdef double b = weights[1] if len(weights) > 1 else 0, c = weights[2] if len(weights) > 2 else 0
    return window(op, options, length, periodic, seq.TH_COSINE_SUM, weights[0], -b, c)


cdef Tensor long_cosine_sum(str op, dict options, length, periodic, tuple weights):
    def formula(distances, period):
        total = pyth.full_like(distances, weights[0])
        for harmonic in range(1, len(weights)):
            total.add_((distances * (2 * M_PI * harmonic / period)).cos_(), alpha=weights[harmonic])
        return total

    return tabulate(op, options, length, periodic, formula)


cdef Tensor bessel_window(str op, dict options, length, periodic, beta):
    beta = plain_number(beta, op)
    if not abs(beta) <= 700:
        raise ValueError(f"{op}: abs(beta) must be at most 700, got {beta}")
    return window(op, options, length, periodic, seq.TH_KAISER, beta)


cdef tuple HANN = (0.5, 0.5), BLACKMAN = (0.42, 0.5, 0.08)
cdef tuple NUTTALL = (0.3635819, 0.4891775, 0.1365995, 0.0106411)


@factory()
def bartlett_window(window_length: int, periodic: bool = True, **options: Any) -> Tensor:
    """Return 1 - |2k/D - 1|, where D is `window_length`, or one less if not `periodic`."""
    return window("bartlett_window", options, window_length, periodic, seq.TH_BARTLETT)


@factory()
def hann_window(window_length: int, periodic: bool = True, **options: Any) -> Tensor:
    """Return 0.5 - 0.5 cos(2πk/D), where D is `window_length`, or one less if not `periodic`."""
    return cosine_sum("hann_window", options, window_length, periodic, HANN)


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
    weights = plain_number(alpha, op), plain_number(beta, op)
    return cosine_sum(op, options, window_length, periodic, weights)


@factory()
def blackman_window(window_length: int, periodic: bool = True, **options: Any) -> Tensor:
    """Return 0.42 - 0.5 cos(2πk/D) + 0.08 cos(4πk/D), with D as for `hann_window`."""
    return cosine_sum("blackman_window", options, window_length, periodic, BLACKMAN)


@factory()
def kaiser_window(
    window_length: int, periodic: bool = True, beta: float = 12.0, **options: Any
) -> Tensor:
    """Return I0(beta sqrt(1 - (2k/D - 1)²)) / I0(beta), with D as for `hann_window`."""
    return bessel_window("kaiser_window", options, window_length, periodic, beta)


def signal_window(function):
    SIGNAL_WINDOWS.add(function.__name__)
    return factory(module="pyth.signal.windows")(function)


cdef bint is_periodic(sym) except -1:
    return not as_bool(sym, "window", "sym")


cdef double positive(value, str name) except -1:
    cdef double number = plain_number(value, name)
    if not number > 0:
        raise ValueError(f"{name} must be positive, got {value}")
    return number


@signal_window
def bartlett(M: int, *, sym: bool = True, **options: Any) -> Tensor:
    """Return the triangular window of `M` points: `bartlett_window(M, not sym)`."""
    return window("bartlett", options, M, is_periodic(sym), seq.TH_BARTLETT)


@signal_window
def blackman(M: int, *, sym: bool = True, **options: Any) -> Tensor:
    """Return `blackman_window(M, not sym)`."""
    return cosine_sum("blackman", options, M, is_periodic(sym), BLACKMAN)


@signal_window
def cosine(M: int, *, sym: bool = True, **options: Any) -> Tensor:
    """Return sin(π(k + 0.5)/D), where D is `M`, or one more if not `sym`."""
    return tabulate(
        "cosine", options, M, is_periodic(sym),
        lambda distances, period: distances.div_((period + 1) / M_PI).cos_(),
    )


@signal_window
def exponential(
    M: int, *, center: float | None = None, tau: float = 1.0, sym: bool = True, **options: Any
) -> Tensor:
    """Return exp(-|k - center| / tau). Only a window that is not `sym` takes a `center`."""
    decay, periodic = positive(tau, "tau"), is_periodic(sym)
    if center is not None:
        if not periodic:
            raise ValueError(f"a symmetric window takes no center, got {center}")
        center = plain_number(center, "exponential")
    return tabulate(
        "exponential", options, M, periodic,
        lambda distances, period: distances.div_(-decay).exp_(), center,
    )


@signal_window
def gaussian(M: int, *, std: float = 1.0, sym: bool = True, **options: Any) -> Tensor:
    """Return exp(-(d / std)² / 2), where d is each point's distance from the centre."""
    width = positive(std, "std")
    return tabulate(
        "gaussian", options, M, is_periodic(sym),
        lambda distances, period: distances.div_(width).square_().mul_(-0.5).exp_(),
    )


@signal_window
def general_cosine(M: int, *, a: Iterable[float], sym: bool = True, **options: Any) -> Tensor:
    """Return the sum of (-1)^i a[i] cos(2πik/D), where D is `M`, or one less if `sym`."""
    if not hasattr(a, "__iter__"):
        raise TypeError(f"a must be a sequence of coefficients, got {a!r:.80}")
    weights = tuple([plain_number(weight, "general_cosine") for weight in a])
    if not weights:
        raise ValueError("a must hold at least one coefficient")
    return cosine_sum("general_cosine", options, M, is_periodic(sym), weights)


@signal_window
def general_hamming(M: int, *, alpha: float = 0.54, sym: bool = True, **options: Any) -> Tensor:
    """Return `hamming_window(M, not sym, alpha, 1 - alpha)`."""
    alpha = plain_number(alpha, "general_hamming")
    return cosine_sum("general_hamming", options, M, is_periodic(sym), (alpha, 1 - alpha))


@signal_window
def hamming(M: int, *, sym: bool = True, **options: Any) -> Tensor:
    """Return `hamming_window(M, not sym)`."""
    return cosine_sum("hamming", options, M, is_periodic(sym), (0.54, 0.46))


@signal_window
def hann(M: int, *, sym: bool = True, **options: Any) -> Tensor:
    """Return `hann_window(M, not sym)`."""
    return cosine_sum("hann", options, M, is_periodic(sym), HANN)


@signal_window
def kaiser(M: int, *, beta: float = 12.0, sym: bool = True, **options: Any) -> Tensor:
    """Return `kaiser_window(M, not sym, beta)`."""
    if plain_number(beta, "kaiser") < 0:
        raise ValueError(f"beta cannot be negative, got {beta}")
    return bessel_window("kaiser", options, M, is_periodic(sym), beta)


@signal_window
def nuttall(M: int, *, sym: bool = True, **options: Any) -> Tensor:
    """Return Nuttall's four-term Blackman-Harris window, a `general_cosine`."""
    return cosine_sum("nuttall", options, M, is_periodic(sym), NUTTALL)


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
