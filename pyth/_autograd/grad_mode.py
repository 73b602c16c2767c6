"""Sets this thread's grad mode for a block or a function."""

from __future__ import annotations

from _thread import _local, get_ident

from pyth._autograd.attributes import grad_set_enabled
from pyth._core.namespace import public

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, TypeVar, overload

    Decorated = TypeVar("Decorated", bound=Callable[..., Any])


class _Mode:
    _enabled: bool
    # By thread, as one switch may be entered by several, and by each more than once.
    _previous: dict[int, list[bool]]

    def __enter__(self) -> None:
        self._previous.setdefault(get_ident(), []).append(grad_set_enabled(self._enabled))

    def __exit__(self, *error: object) -> None:
        settings = self._previous.get(get_ident())
        if settings:
            grad_set_enabled(settings.pop())
        if not settings:
            self._previous.pop(get_ident(), None)

    def __call__(self, function: Decorated) -> Decorated:
        from pyth._autograd.decorating import within

        return within(self, function)


class _FixedMode(_Mode):
    if TYPE_CHECKING:

        @overload
        def __new__(cls) -> _FixedMode: ...
        @overload
        def __new__(cls, function: Decorated) -> Decorated: ...  # type: ignore[misc]

    def __new__(cls, function: Any = None) -> Any:
        mode = super().__new__(cls)
        mode._previous = {}
        return mode if function is None else mode(function)


@public
class no_grad(_FixedMode):
    """Disable autograd in this thread, within a `with` block or a decorated function."""

    _enabled = False


@public
class enable_grad(_FixedMode):
    """Enable autograd again, within a `with` block or a decorated function."""

    _enabled = True


@public
class inference_mode(_FixedMode):
    """`no_grad`, or `enable_grad` if `mode` is false. The tensors made within are ordinary ones."""

    if TYPE_CHECKING:

        @overload
        def __new__(cls, mode: bool = True) -> inference_mode: ...
        @overload
        def __new__(cls, mode: Decorated) -> Decorated: ...  # type: ignore[misc]

    def __new__(cls, mode: Any = True) -> Any:
        switch = super().__new__(cls)
        switch._enabled = not mode
        return switch(mode) if callable(mode) else switch

    def __enter__(self) -> None:
        vars(_inference).setdefault("modes", []).append(not self._enabled)
        super().__enter__()

    def __exit__(self, *error: object) -> None:
        del vars(_inference).get("modes", [])[-1:]
        super().__exit__()


_inference = _local()


@public
def is_inference_mode_enabled() -> bool:
    """Return whether this thread is inside `inference_mode`."""
    return bool(vars(_inference).get("modes", [])[-1:] == [True])


@public
class set_grad_enabled(_Mode):
    """Turn grad mode on or off at once. A `with` block or a decorator confines the change."""

    def __init__(self, mode: bool) -> None:
        self._before: bool | None = grad_set_enabled(mode)
        self._enabled, self._previous = mode, {}

    def _undo(self) -> None:
        if self._before is not None:
            grad_set_enabled(self._before)
            self._before = None

    def __enter__(self) -> None:
        self._undo()
        super().__enter__()

    def __call__(self, function: Decorated) -> Decorated:
        self._undo()
        return super().__call__(function)
