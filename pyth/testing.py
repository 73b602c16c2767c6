"""Comparisons for tests."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import pyth
from pyth import Tensor

__all__ = ["assert_close"]

# The default `rtol` and `atol`. Other dtypes must be equal.
_TOLERANCES = {
    pyth.float16: (1e-3, 1e-5),
    pyth.bfloat16: (1.6e-2, 1e-5),
    **dict.fromkeys([pyth.float32, pyth.complex64], (1.3e-6, 1e-5)),
    **dict.fromkeys([pyth.float64, pyth.complex128], (1e-7, 1e-7)),
}


def _as_tensor(value: Any) -> Tensor:
    exact = {float: pyth.float64, complex: pyth.complex128}.get(type(value))
    return pyth.as_tensor(value, dtype=exact).detach().to_dense()


def assert_close(
    actual: Any,
    expected: Any,
    *,
    rtol: float | None = None,
    atol: float | None = None,
    equal_nan: bool = False,
    check_device: bool = True,
    check_dtype: bool = True,
    msg: str | Callable[[str], str] | None = None,
) -> None:
    """Raise `AssertionError` unless `abs(actual - expected) <= atol + rtol * abs(expected)`.

    They are tensors, arrays or numbers, or lists, tuples or mappings of those.
    """
    if (rtol is None) != (atol is None):
        raise ValueError(f"assert_close: give both tolerances or neither, got {rtol} and {atol}")

    def require(holds: bool, problem: str) -> None:
        if not holds:
            raise AssertionError(msg(problem) if callable(msg) else msg or problem)

    def compare(a: Any, b: Any, at: str) -> None:
        if isinstance(a, (Mapping, list, tuple)) and isinstance(b, (Mapping, list, tuple)):
            a, b = (x if isinstance(x, Mapping) else dict(enumerate(x)) for x in (a, b))
            require(a.keys() == b.keys(), f"{at} has the keys {list(a)}, not {list(b)}")
            for key in a:
                compare(a[key], b[key], f"{at}[{key!r}]")
        elif a is None or b is None:
            require(a is b, f"{at} is {a!r:.80}, not {b!r:.80}")
        else:
            a, b = _as_tensor(a), _as_tensor(b)
            for name in ["shape"] + ["device"] * check_device + ["dtype"] * check_dtype:
                ours, theirs = getattr(a, name), getattr(b, name)
                require(ours == theirs, f"{at} has the {name} {ours}, not {theirs}")
            loosest = max(_TOLERANCES.get(x.dtype, (0, 0)) for x in (a, b))
            limits = loosest if rtol is None or atol is None else (rtol, atol)
            a, b = (x.to("cpu", pyth.promote_types(a.dtype, b.dtype)) for x in (a, b))
            far = ~a.isclose(b, *limits, equal_nan) if any(limits) or equal_nan else a != b
            if far.any():
                first = f"{a[far][0].item()} in place of {b[far][0].item()}"
                require(False, f"{at} differs in {far.sum()} of {far.numel()} elements: {first}")

    compare(actual, expected, "actual")
