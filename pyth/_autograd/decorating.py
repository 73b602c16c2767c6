"""Runs a function, or each step of a generator, inside a context."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Generator
from contextlib import AbstractContextManager
from typing import Any, TypeVar, cast

Decorated = TypeVar("Decorated", bound=Callable[..., Any])


def within(context: AbstractContextManager[None], function: Decorated) -> Decorated:
    if not callable(function):
        raise TypeError(f"{type(context).__name__}: expected a function, got {function!r:.80}")

    def call(*args: Any, **kwargs: Any) -> Any:
        with context:
            return function(*args, **kwargs)

    def generate(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
        steps = function(*args, **kwargs)
        resume, message = steps.send, None
        while True:
            try:
                with context:
                    item = resume(message)
            except StopIteration as end:
                return end.value
            try:
                resume, message = steps.send, (yield item)
            except BaseException as error:
                resume, message = steps.throw, error

    wrapper = generate if inspect.isgeneratorfunction(function) else call
    return cast("Decorated", functools.wraps(function)(wrapper))
