"""Initial values. Each function fills a tensor in place, unrecorded, and returns it."""

from __future__ import annotations

import math

import pyth
from pyth import Generator, Tensor

__all__ = [
    "calculate_gain",
    "constant_",
    "dirac_",
    "eye_",
    "kaiming_normal_",
    "kaiming_uniform_",
    "normal_",
    "ones_",
    "orthogonal_",
    "sparse_",
    "trunc_normal_",
    "uniform_",
    "xavier_normal_",
    "xavier_uniform_",
    "zeros_",
]

_LINEAR = ["linear", *(f"{kind}{n}d" for kind in ("conv", "conv_transpose") for n in (1, 2, 3))]
_GAINS = dict.fromkeys(_LINEAR, 1) | {
    "sigmoid": 1,
    "tanh": 5 / 3,
    "relu": math.sqrt(2),
    "selu": 3 / 4,
}


def calculate_gain(nonlinearity: str, param: float | None = None) -> float:
    """Return the factor that keeps the variance through a nonlinearity. `param` is its slope."""
    if nonlinearity == "leaky_relu":
        slope = 0.01 if param is None else param
        if isinstance(slope, bool) or not isinstance(slope, (int, float)):
            raise ValueError(f"calculate_gain: the slope must be a number, got {param!r}")
        return math.sqrt(2 / (1 + slope**2))
    if nonlinearity not in _GAINS:
        known = ", ".join([*_GAINS, "leaky_relu"])
        raise ValueError(f"calculate_gain: expected one of {known}, got {nonlinearity!r}")
    return _GAINS[nonlinearity]


def _check_rank(op: str, tensor: Tensor, least: int, most: int | None = None) -> None:
    if tensor.ndim < least or (most is not None and tensor.ndim > most):
        wanted = {None: f"at least {least}", least: f"{least}"}.get(most, f"{least} to {most}")
        raise ValueError(f"{op}: expected {wanted} dimensions, got shape {tuple(tensor.shape)}")


def _calculate_fan_in_and_fan_out(tensor: Tensor) -> tuple[int, int]:
    _check_rank("fan in and fan out", tensor, 2)
    outputs, inputs, *kernel = tensor.shape
    return inputs * math.prod(kernel), outputs * math.prod(kernel)


def _calculate_correct_fan(tensor: Tensor, mode: str) -> int:
    if mode.lower() not in ("fan_in", "fan_out"):
        raise ValueError(f"mode must be 'fan_in' or 'fan_out', got {mode!r}")
    return _calculate_fan_in_and_fan_out(tensor)[mode.lower() == "fan_out"]


def uniform_(
    tensor: Tensor, a: float = 0.0, b: float = 1.0, generator: Generator | None = None
) -> Tensor:
    """Draw uniformly from `a` to `b`."""
    tensor.detach().uniform_(a, b, generator=generator)
    return tensor


def normal_(
    tensor: Tensor, mean: float = 0.0, std: float = 1.0, generator: Generator | None = None
) -> Tensor:
    """Draw from a normal distribution."""
    tensor.detach().normal_(mean, std, generator=generator)
    return tensor


def trunc_normal_(
    tensor: Tensor,
    mean: float = 0.0,
    std: float = 1.0,
    a: float = -2.0,
    b: float = 2.0,
    generator: Generator | None = None,
) -> Tensor:
    """Draw from the part of a normal distribution that lies between the values `a` and `b`."""
    if not (std > 0 and a <= b):
        raise ValueError(f"trunc_normal_: expected std > 0 and a <= b, got {std=}, {a=} and {b=}")
    low, high = (math.erf((bound - mean) / std / math.sqrt(2)) for bound in (a, b))
    # Where the interval holds little of the mass, uniform candidates are rejected less often.
    propose = _normal_candidates if (high - low) / 2 > 0.3 else _uniform_candidates
    values = tensor.detach()
    rejected = propose(values, mean, std, a, b, generator)
    while rejected.any():
        candidates = pyth.empty_like(values)
        rejected_again = propose(candidates, mean, std, a, b, generator)
        pyth.where(rejected, candidates, values, out=values)
        rejected &= rejected_again
    return tensor


def _normal_candidates(
    out: Tensor, mean: float, std: float, a: float, b: float, generator: Generator | None
) -> Tensor:
    """Fill `out`, and return which of its elements to reject."""
    out.normal_(mean, std, generator=generator)
    return (out < a) | (out > b)


def _uniform_candidates(
    out: Tensor, mean: float, std: float, a: float, b: float, generator: Generator | None
) -> Tensor:
    mode = min(max(mean, a), b)
    reach = math.hypot(mode - mean, 9 * std)  # beyond which the density is negligible
    low, high = max(a, mean - reach), min(b, mean + reach)
    if b - a > 100 * (high - low):  # hardly any candidate would be accepted
        a, b = low, high
    log_density = ((out.uniform_(a, b, generator=generator) - mean) / std).square() * -0.5
    log_density += 0.5 * ((mode - mean) / std) ** 2
    return pyth.empty_like(out).uniform_(generator=generator).log_() > log_density


def constant_(tensor: Tensor, val: float) -> Tensor:
    """Fill with `val`."""
    with pyth.no_grad():
        return tensor.fill_(val)


def ones_(tensor: Tensor) -> Tensor:
    """Fill with ones."""
    return constant_(tensor, 1)


def zeros_(tensor: Tensor) -> Tensor:
    """Fill with zeros."""
    return constant_(tensor, 0)


def eye_(tensor: Tensor) -> Tensor:
    """Make a matrix the identity, so that a linear layer passes its inputs through."""
    _check_rank("eye_", tensor, 2, 2)
    tensor.detach().zero_().diagonal().fill_(1)
    return tensor


def dirac_(tensor: Tensor, groups: int = 1) -> Tensor:
    """Make a convolution's weight pass through as many channels of each group as it can."""
    _check_rank("dirac_", tensor, 3, 5)
    if groups < 1 or len(tensor) % groups:
        raise ValueError(f"dirac_: {len(tensor)} output channels do not make {groups} groups")
    if tensor.numel():
        middle = [size // 2 for size in tensor.shape[2:]]
        centers = tensor.detach().zero_()[(..., *middle)]
        centers.unflatten(0, (groups, -1)).diagonal(0, 1, 2).fill_(1)
    return tensor


def _xavier_std(tensor: Tensor, gain: float) -> float:
    return gain * math.sqrt(2 / max(sum(_calculate_fan_in_and_fan_out(tensor)), 1))


def xavier_uniform_(
    tensor: Tensor, gain: float = 1.0, generator: Generator | None = None
) -> Tensor:
    """Draw uniformly, with a variance of `2 * gain**2 / (fan_in + fan_out)` (Glorot and Bengio)."""
    bound = math.sqrt(3) * _xavier_std(tensor, gain)
    return uniform_(tensor, -bound, bound, generator)


def xavier_normal_(tensor: Tensor, gain: float = 1.0, generator: Generator | None = None) -> Tensor:
    """Draw normally, with a variance of `2 * gain**2 / (fan_in + fan_out)` (Glorot and Bengio)."""
    return normal_(tensor, 0.0, _xavier_std(tensor, gain), generator)


def _kaiming_std(tensor: Tensor, a: float, mode: str, nonlinearity: str) -> float:
    return calculate_gain(nonlinearity, a) / math.sqrt(_calculate_correct_fan(tensor, mode) or 1)


def kaiming_uniform_(
    tensor: Tensor,
    a: float = 0,
    mode: str = "fan_in",
    nonlinearity: str = "leaky_relu",
    generator: Generator | None = None,
) -> Tensor:
    """Draw uniformly, with a variance of `gain**2 / fan` (He et al.). `a` is the leak's slope."""
    bound = math.sqrt(3) * _kaiming_std(tensor, a, mode, nonlinearity)
    return uniform_(tensor, -bound, bound, generator)


def kaiming_normal_(
    tensor: Tensor,
    a: float = 0,
    mode: str = "fan_in",
    nonlinearity: str = "leaky_relu",
    generator: Generator | None = None,
) -> Tensor:
    """Draw normally, with a variance of `gain**2 / fan` (He et al.). `a` is the leak's slope."""
    return normal_(tensor, 0.0, _kaiming_std(tensor, a, mode, nonlinearity), generator)


def orthogonal_(tensor: Tensor, gain: float = 1, generator: Generator | None = None) -> Tensor:
    """Draw `gain` times a matrix of orthonormal rows or columns. Later dimensions count as one."""
    _check_rank("orthogonal_", tensor, 2)
    if tensor.numel():
        noise = tensor.new_empty(tensor.shape).flatten(1).normal_(generator=generator)
        is_wide = noise.shape[0] < noise.shape[1]
        noise = noise.to(pyth.promote_types(noise.dtype, pyth.float32))
        q, r = pyth.linalg.qr(noise.T if is_wide else noise)
        q *= r.diagonal().sgn()  # without which the matrices would not be equally likely
        tensor.detach().copy_((q.T if is_wide else q).reshape(tensor.shape)).mul_(gain)
    return tensor


def sparse_(
    tensor: Tensor, sparsity: float, std: float = 0.01, generator: Generator | None = None
) -> Tensor:
    """Draw a matrix normally, and zero the fraction `sparsity` of each column."""
    _check_rank("sparse_", tensor, 2, 2)
    zeros = math.ceil(sparsity * len(tensor))
    for column in tensor.detach().normal_(0, std, generator=generator).unbind(1):
        column[pyth.randperm(len(column), generator=generator)[:zeros]] = 0
    return tensor


# The spellings of before PyTorch 0.4, which it still accepts.
uniform, normal, constant, eye, dirac = uniform_, normal_, constant_, eye_, dirac_
xavier_uniform, xavier_normal, orthogonal = xavier_uniform_, xavier_normal_, orthogonal_
kaiming_uniform, kaiming_normal, sparse = kaiming_uniform_, kaiming_normal_, sparse_
