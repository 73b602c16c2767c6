"""The `out=` and in-place forms of composite operations."""

from __future__ import annotations

import pyth
from pyth._core.arguments import require_tensor
from pyth._core.declare import method, operation
from pyth._core.operands import copy_to_out, copy_to_outs

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any, TypeVar

    from pyth import Tensor

    Results = TypeVar("Results", bound=tuple[Tensor, ...])

# Through the dispatcher, which refuses what requires gradients, and bumps the version.
_copy_to_out = operation(copy_to_out, module=None, name="out")
_copy_to_outs = operation(copy_to_outs, module=None, name="out", tensor_lists="results")


def write_out(result: Tensor, out: Tensor | None, casts: bool = True) -> Tensor:
    """The result, or else `out`, resized and holding its values.

    Casts are as in arithmetic. Unless `casts`, the dtypes must match.
    """
    if out is None:
        return result
    return _copy_to_out(result, out=out) if casts else write_outs((result,), (out,), False)[0]


def write_outs(results: Results, out: Sequence[Tensor] | None, casts: bool = True) -> Results:
    """The same for several: all are written, or none."""
    return results if out is None else type(results)(_copy_to_outs(tuple(results), casts, out=out))


def declare_inplace(op: Any) -> None:
    """Declare `Tensor.<name>_`, which copies the result of a composite over its first argument."""

    def function(self: Tensor, *args: Any, **kwargs: Any) -> Tensor:
        source = require_tensor(self, op.__name__, "self")
        values = (self, *args, *kwargs.values())
        if pyth.is_grad_enabled() and any(getattr(v, "requires_grad", False) for v in values):
            source = self.clone()  # since the derivative may need the old values
            args = tuple(source if value is self else value for value in args)
            kwargs = {name: source if value is self else value for name, value in kwargs.items()}
        result = op(source, *args, **kwargs)
        if result.shape != self.shape:
            raise ValueError(
                f"the result's shape {tuple(result.shape)} does not match "
                f"the in-place operand's shape {tuple(self.shape)}"
            )
        if not pyth.can_cast(result.dtype, self.dtype):
            raise TypeError(f"the result is {result.dtype}, which cannot be cast to {self.dtype}")
        return self.copy_(result)

    function.__doc__ = f"In-place version of `{op.__name__}`."
    method(function, name=f"{op.__name__}_", composite=True)
