"""How an operation declares itself. It is published and dispatched from that moment."""

from __future__ import annotations

import os
import sys

import pyth
from pyth._core.dispatch import Operation, define, define_alias
from pyth._core.runtime import install

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, Protocol, TypeVar, overload

    Function = TypeVar("Function", bound=Callable[..., Any])

    class Decorator(Protocol):
        @overload
        def __call__(self, function: Function, /, **declared: Any) -> Function: ...
        @overload
        def __call__(self, **declared: Any) -> Callable[[Function], Function]: ...


OPERATIONS: list[Any] = []
DERIVATIVES: dict[str, dict[str, Callable[..., Any] | None]] = {}
HALF_PRECISION_DERIVATIVES: set[str] = set()
NONHOLOMORPHIC: set[str] = set()
# What `declare_lazily` published. A method that is no function has "Tensor." before its name.
# They stay here, since an import that is interrupted declares them again when it is retried.
LAZY_OPERATIONS: dict[str, Any] = {}


def publish(op: Any, name: str, is_function: bool, is_method: bool) -> None:
    if is_function:
        vars(pyth)[name] = op
    if is_method:
        install(pyth.Tensor, name, op)


def declare_lazily(module: str, both: str = "", *, functions: str = "", methods: str = "") -> None:
    """Publish what a module declares, aliases too, and import it when the first is used.

    Each list has names between spaces: those that are both a function and a method, or only one.
    """
    for names, is_function, is_method in (both, 1, 1), (functions, 1, 0), (methods, 0, 1):
        for name in names.split():
            op = LAZY_OPERATIONS[name if is_function else f"Tensor.{name}"] = Operation(module)
            publish(op, name, bool(is_function), bool(is_method))


def finish_imports() -> None:
    """Wait for the modules that other threads are loading, or a forked child would wait for ever.

    Only the import system's own table also has those that are still being looked for.
    """
    locks = getattr(sys.modules.get("_frozen_importlib"), "_module_locks", {})
    awaited: set[str] = set()
    while loading := {name for name in list(locks) if name.startswith("pyth.")} - awaited:
        awaited |= loading
        for name in loading:
            try:
                __import__(name)
            except ImportError:  # which the other thread reports
                continue


os.register_at_fork(before=finish_imports)


def published(name: str, is_function: bool, is_method: bool, definer: Callable[[Any], None]) -> Any:
    """Define the operation that `declare_lazily` published, or else publish a new one."""
    key = name if is_function else f"Tensor.{name}" if is_method else ""
    op = LAZY_OPERATIONS.get(key) or Operation()
    definer(op)
    if key not in LAZY_OPERATIONS:
        publish(op, name, is_function, is_method)
    return op


def declare(
    function: Any,
    method: bool = False,
    module: str | None = "pyth",
    name: str | None = None,
    **semantics: Any,
) -> Any:
    """Declare `pyth.<name>`. `@operation` and `@method` take these keywords.

    method: it is `Tensor.<name>` too.
    module: the public module that has it in place of "pyth", or None if none does.
    name: its name, if that is not the function's.
    mutates: the parameter, or several, whose elements it writes. `out` need not be listed.
    tensor_lists: the parameter, or several, that take a list of tensors.
    variant_of: the operation whose parameters and derivative it shares.
    reflected: it has that one's first two parameters swapped, as `__radd__` does.
    detaches: its result shares memory with its input, but no history.
    composite: it only calls other operations, which see to gradients and to sparse tensors.
    factor: the keyword that may also come second by position, as in the older `a.add_(2, b)`.
    fast_path: a C function that is called in its place; see fast_paths.pxd.
    """
    if name is not None:
        function.__name__ = function.__qualname__ = name
    name = function.__name__
    prefix = f"{module}.".removeprefix("pyth.") if module else ""
    is_public = bool(module or method)
    op = published(
        name,
        module == "pyth",
        method,
        lambda op: define(op, function, prefix + name, is_public, **semantics),
    )
    function.__module__ = module or "pyth"
    OPERATIONS.append(op)
    return op


def decorator(**defaults: Any) -> Decorator:
    def decorate(function: Any = None, /, **declared: Any) -> Any:
        if function is None:
            return lambda function: declare(function, **defaults | declared)
        return declare(function, **defaults | declared)

    return decorate


operation = decorator()
method = decorator(method=True, module=None)  # `Tensor.<name>` alone
functional = decorator(composite=True, module="pyth.nn.functional")


def inplace(op: Any, **declared: Any) -> Callable[[Function], Function]:
    """Declare the method that does `op` in place, such as `add_`."""
    return method(mutates="self", variant_of=op, **declared)


def alias(name: str, op: Any) -> None:
    """Give an operation a second name, as a function and as a method if it is one."""
    is_function = vars(pyth).get(op.__name__) is op
    is_method = vars(pyth.Tensor).get(op.__name__) is op
    if name in LAZY_OPERATIONS or f"Tensor.{name}" in LAZY_OPERATIONS:
        is_function, is_method = name in LAZY_OPERATIONS, True
    published(name, is_function, is_method, lambda other: define_alias(other, op, name))


def derivative(*names: str, **formulas: Callable[..., Any] | None) -> None:
    """Give operations a formula for each parameter. `pyth._autograd.derivatives` has the rules."""
    DERIVATIVES.update(dict.fromkeys(names, formulas))


def keep_half_precision(*names: str) -> None:
    """No step of these derivatives leaves its result's range, so float32 would only cost memory."""
    HALF_PRECISION_DERIVATIVES.update(names)


def nonholomorphic(*names: str) -> None:
    """These derivatives conjugate for themselves, so they get complex values as they were saved."""
    NONHOLOMORPHIC.update(names)
