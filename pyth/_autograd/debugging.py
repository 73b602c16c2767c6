"""Tools that find wrong gradients."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import ContextDecorator
from typing import Any

import pyth
from pyth import Tensor
from pyth._autograd.engine import check_for_nan
from pyth._autograd.passes import grad


class set_detect_anomaly:
    """With `mode`, have backward passes raise at the first operation whose gradient has a NaN.

    It takes effect at once, in every thread. A `with` block confines the change.
    """

    def __init__(self, mode: bool, check_nan: bool = True) -> None:
        self._previous = check_for_nan(mode and check_nan)

    def __enter__(self) -> None:
        pass

    def __exit__(self, *error: object) -> None:
        check_for_nan(self._previous)


class detect_anomaly(ContextDecorator):
    """`set_detect_anomaly(True)`, within a `with` block or a decorated function."""

    def __init__(self, check_nan: bool = True) -> None:
        self._check_nan = check_nan
        self._previous: list[bool] = []

    def __enter__(self) -> None:
        self._previous.append(check_for_nan(self._check_nan))

    def __exit__(self, *error: object) -> None:
        check_for_nan(self._previous.pop())


class GradcheckError(RuntimeError):
    """A gradient disagrees with finite differences."""


def real_parts(tensor: Tensor) -> Tensor:
    return pyth.view_as_real(tensor) if tensor.is_complex() else tensor


def analytic_jacobian(values: Tensor, input: Tensor) -> Tensor:
    """A row for each of the `values`."""
    jacobian = values.new_zeros(len(values), real_parts(input).numel())
    for row, value in zip(jacobian, values if values.requires_grad else (), strict=False):
        (found,) = grad(value, input, retain_graph=True, materialize_grads=True)
        row.copy_(real_parts(found).flatten())
    return jacobian


def numerical_jacobian(evaluate: Callable[[], Tensor], input: Tensor, eps: float) -> Tensor:
    """The input is changed in place and restored, since the function may hold it too."""
    elements, columns = real_parts(input.detach()), []
    for index in map(tuple, pyth.ones_like(elements).nonzero().tolist()):
        original = elements[index].item()
        try:
            elements[index] = original + eps
            above = evaluate().detach()
            elements[index] = original - eps
            columns.append((above - evaluate().detach()) / (2 * eps))
        finally:
            elements[index] = original
    return pyth.stack(columns, 1)


def gradcheck(
    func: Callable[..., Any],
    inputs: Tensor | Sequence[Any],
    *,
    eps: float = 1e-6,
    atol: float = 1e-5,
    rtol: float = 1e-3,
    raise_exception: bool = True,
    nondet_tol: float = 0.0,
    check_undefined_grad: bool = True,
    check_grad_dtypes: bool = False,
    fast_mode: bool = False,
) -> bool:
    """Compare the Jacobian of `func(*inputs)` with central differences, which need float64.

    Each input that requires gradients is checked in full, so the last four options have no effect.
    """
    arguments = [inputs] if isinstance(inputs, Tensor) else list(inputs)
    checked = {i: x for i, x in enumerate(arguments) if isinstance(x, Tensor) and x.requires_grad}
    if not checked:
        raise ValueError("gradcheck: no input requires gradients")

    def evaluate() -> Tensor:
        result = func(*arguments)
        outputs = result if isinstance(result, (tuple, list)) else [result]
        parts = [real_parts(x).flatten() for x in outputs if isinstance(x, Tensor)]
        # Integers and the like count for nothing, as in a backward pass.
        kept = [x.double() for x in parts if x.requires_grad] or [x.double() for x in parts]
        return pyth.cat(kept)

    for position, input in checked.items():
        if not input.numel():
            continue
        numerical = numerical_jacobian(evaluate, input, eps)
        analytic = analytic_jacobian(evaluate(), input)
        if not pyth.allclose(analytic, numerical, rtol, atol):
            if not raise_exception:
                return False
            raise GradcheckError(
                f"gradcheck: the Jacobian for input {position} is\n{analytic}\n"
                f"but finite differences give\n{numerical}"
            )
    return True
