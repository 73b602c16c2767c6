"""`det`, `inverse` and `einsum`, whose code loads on first use."""

from __future__ import annotations

import pyth
from pyth._core.arguments import require_tensors
from pyth._core.declare import operation

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from pyth import Tensor


@operation(method=True, composite=True)
def det(input: Tensor) -> Tensor:
    """The same as `linalg.det`."""
    return pyth.linalg.det(input)


@operation(method=True, composite=True)
def inverse(input: Tensor) -> Tensor:
    """The same as `linalg.inv`."""
    return pyth.linalg.inv(input)


@operation(composite=True)
def einsum(equation: str, *operands: Tensor | Sequence[Tensor]) -> Tensor:
    """Return the sum of products that `equation` describes, as in `"bij,bjk->bik"`.

    The operands are contracted from left to right.
    """
    from pyth._ops.linalg.einsum import evaluate

    is_list = len(operands) == 1 and isinstance(operands[0], (list, tuple))
    return evaluate(equation, require_tensors(operands[0] if is_list else operands, "einsum"))
