"""Finds an operation's derivative, in the derivatives.py of its family.

`derivative("mul", input=..., other=...)` gives a formula for each parameter that has a gradient, or
None for one whose values do not matter. A parameter with neither raises during a backward pass.
Variants, such as operators, share the row. "max.named" is for when a tuple is returned.

A formula takes `grad`, and its other parameters say by their names what to save:

- a parameter of the function, or that with `_shape` or `_geometry` (sizes, strides and offset);
- `shape`, which is that of the first parameter;
- `result`, `result_geometry`, or `result_` and a field of a named tuple;
- `args` and `kwargs`, which are the arguments after the first.

Saved operands and results that are narrower than `grad` are converted to its type. A formula that
takes any of them gets float32 in place of 16-bit floats, unless `keep_half_precision` names it. So
does any formula of a call that has a wider input.

A complex gradient is PyTorch's: `grad` times the conjugate of the derivative. So where the one
result is complex, a formula gets the conjugates of what was saved, and a holomorphic function needs
only its real formula. Those that `nonholomorphic` names get the values as they were. A real input
takes the real part of what its formula returns.

The formula of a list of tensors returns a list. With several float results, `grad` is a list that
has None for those that were not used. What a formula returns is summed over broadcast dimensions
and cast for it. Since it is written with public operations, it has derivatives itself.
"""

from __future__ import annotations

from typing import Any

from pyth._autograd.rules import Rule
from pyth._core.declare import DERIVATIVES, HALF_PRECISION_DERIVATIVES, NONHOLOMORPHIC
from pyth._core.dispatch import declaration_of

ALIASES = {"axis": "dim", "keepdims": "keepdim"}


def signature(function: Any) -> tuple[dict[str, Any], int]:
    """Each parameter's default or None, and how many may be given by position."""
    code, defaults = function.__code__, function.__defaults__ or ()
    names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    given = dict(zip(names[code.co_argcount - len(defaults) :], defaults, strict=False))
    given.update(function.__kwdefaults__ or {})
    return {name: given.get(name) for name in names if name not in ALIASES}, code.co_argcount


def rule_for(operation: Any) -> Any:
    """Its `Rule`, or None if it has no derivative."""
    own = declared = declaration_of(operation)
    if own["family"].startswith("pyth._ops."):
        __import__(f"{own['family']}.derivatives")
    if own["name"] not in DERIVATIVES and own["variant_of"]:
        operation = own["variant_of"]
        declared = declaration_of(operation)
    name, lists = declared["name"], declared["tensor_lists"]
    if name not in DERIVATIVES:
        return None
    parameters, positional = signature(operation)
    # Whatever the first parameter is called, such as `self`, `input` stands for it.
    aliases = {"input": next(iter(parameters)), "self": next(iter(parameters)), **ALIASES}
    if own["reflected"]:
        first, second, *others = parameters
        parameters = {key: parameters[key] for key in (second, first, *others)}
    lists = [lists] if isinstance(lists, str) else lists
    widens, holomorphic = name not in HALF_PRECISION_DERIVATIVES, name not in NONHOLOMORPHIC
    # Operators and in-place forms are named after what they vary, but `double` is no `clone`.
    shown = name if own["name"].endswith("_") else own["name"]
    common = shown.strip("_"), parameters, positional, aliases, lists, widens, holomorphic
    named = DERIVATIVES.get(f"{name}.named")
    return Rule(*common, DERIVATIVES[name], named and Rule(*common, named))
