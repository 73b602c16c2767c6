"""TorchScript's decorators. pyth runs everything eagerly, so each returns what it is given."""

from collections.abc import Callable
from typing import Any, Final, TypeVar

__all__ = [
    "Final",
    "annotate",
    "export",
    "ignore",
    "is_scripting",
    "is_tracing",
    "script",
    "trace",
    "unused",
]

Code = TypeVar("Code", bound=Callable[..., Any])


def script(obj: Code) -> Code:
    """Return the function or module itself."""
    return obj


def trace(func: Code, example_inputs: object = None, **options: object) -> Code:
    """Return the function or module itself, without calling it."""
    return func


def annotate(the_type: object, the_value: Any) -> Any:
    """Return `the_value`."""
    return the_value


def is_scripting() -> bool:
    """Return False: nothing is compiled or traced."""
    return False


def ignore(drop: Any = False, **options: Any) -> Any:
    """Return the function itself. With options instead, return a decorator that does."""
    return drop if callable(drop) else script


export = unused = script
is_tracing = is_scripting
