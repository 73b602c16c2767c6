"""Finds the derivatives of a public function.

`derivative("mul", input=..., other=...)` gives a formula for each parameter that has a gradient, or
None for one whose values do not matter. A parameter with neither raises during a backward pass.
The in-place form and the operators share the row. "max.named" is for when a tuple is returned.

A formula takes `grad`, and its other parameters say by their names what to save:

- a parameter of the function, or that with `_shape` or `_geometry` (sizes, strides and offset);
- `shape`, which is that of the first parameter;
- `result`, `result_geometry`, or `result_` and a field of a named tuple;
- `args` and `kwargs`, which are the arguments after the first.

Saved operands and results that are narrower than `grad` are converted to its type. A formula that
takes any of them gets float32 in place of 16-bit floats, unless it is in `STAYS_NARROW`. So does
any formula of a call that has a wider input.

With several float results, `grad` is a list that has None for those that were not used. What a
formula returns is summed over broadcast dimensions and cast for it. Since it is written with public
operations, it has derivatives itself.
"""

from __future__ import annotations

from typing import Any

import pyth._ops.pointwise.derivatives
import pyth._ops.reduction.distance_derivatives
import pyth._ops.indexing.derivatives
import pyth._ops.linalg.matmul_derivatives
import pyth._ops.reduction.derivatives
import pyth._ops.reduction.scan_derivatives
import pyth._ops.shape.derivatives  # noqa: F401
from pyth._core.namespace import DERIVATIVES, NAMES
from pyth._autograd.rules import Rule

OPERATORS = {
    "abs": "abs",
    "add": "add",
    "floordiv": "floor_divide",
    "matmul": "matmul",
    "mod": "remainder",
    "mul": "mul",
    "neg": "neg",
    "pow": "pow",
    "sub": "sub",
    "truediv": "div",
}
SYNONYMS = {"axis": "dim", "keepdims": "keepdim", "self": "input"}
# No step of these formulas leaves the range of its result, so float32 would only cost memory.
STAYS_NARROW = {
    *("abs", "clamp", "clamp_max", "clamp_min", "maximum", "minimum", "mul", "relu", "square"),
    *("cos", "exp", "expm1", "log", "log1p", "sigmoid", "sin", "sqrt", "tanh"),
    *("addbmm", "addmm", "addmv", "addr", "baddbmm", "bmm", "dot", "matmul", "mm", "mv", "outer"),
    *("div", "log_softmax", "pow", "softmax"),  # these widen for themselves, a block at a time
}


def signature(function: Any) -> tuple[dict[str, Any], int]:
    """Each parameter's default or None, and how many may be given by position."""
    code, defaults = function.__code__, function.__defaults__ or ()
    names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    given = dict(zip(names[code.co_argcount - len(defaults) :], defaults, strict=False))
    given.update(function.__kwdefaults__ or {})
    parameters = {"input" if name == "self" else name: given.get(name) for name in names}
    return {name: parameters[name] for name in parameters if name not in SYNONYMS}, code.co_argcount


def row_of(name: str) -> str:
    if name in DERIVATIVES:
        return name
    if not name.endswith("__"):
        return name.removesuffix("_")
    word = name.strip("_")
    return OPERATORS.get(word) or OPERATORS.get(word[1:] if word[0] in "ir" else word, name)


def rule_for(name: str, function: Any) -> Any:
    row = row_of(name)
    if row not in DERIVATIVES:
        return None
    is_operator = name.endswith("__") and row != name
    parameters, positional = signature(NAMES[row] if is_operator else function)
    if is_operator and name.startswith("__r"):
        first, second, *others = parameters
        parameters = {key: parameters[key] for key in (second, first, *others)}
    common = row.strip("_"), parameters, positional, SYNONYMS, row not in STAYS_NARROW
    named = DERIVATIVES.get(f"{row}.named")
    return Rule(*common, DERIVATIVES[row], named and Rule(*common, named))
