"""Hooks on tensors, and the handles that remove any kind of hook."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from typing import Any

from pyth import Tensor
from pyth._autograd.graph import hooks_of
from pyth._core.declare import method

_ids = itertools.count()


class RemovableHandle:
    """Stands for the entry `id` of a dict of hooks. A `with` block removes it at its end."""

    def __init__(self, hooks_dict: dict[int, Any], *, extra_dict: Any = None) -> None:
        # Hooks that were unpickled have the ids of another process.
        self.id = next(number for number in _ids if number not in hooks_dict)
        extras = [extra_dict] if isinstance(extra_dict, dict) else extra_dict or []
        self._tables = [hooks_dict, *extras]

    def remove(self) -> None:
        """Remove the hook, if it is still there."""
        for table in self._tables:
            table.pop(self.id, None)

    def __enter__(self) -> RemovableHandle:
        return self

    def __exit__(self, *error: object) -> None:
        self.remove()


def add_hook(hooks: Any, hook: Any, prepend: bool = False, *extras: Any) -> RemovableHandle:
    """Each of `extras` is the dict of the hooks that have some option, and gains this one's id."""
    if not callable(hook):
        raise TypeError(f"a hook must be callable, got {type(hook).__name__}")
    handle = RemovableHandle(hooks, extra_dict=extras)
    hooks[handle.id] = hook
    for table in extras:
        table[handle.id] = True
    if prepend:
        hooks.move_to_end(handle.id, last=False)
    return handle


@method(composite=True)
def register_hook(self: Tensor, hook: Callable[[Tensor], Any]) -> Any:
    """Call `hook(grad)` whenever this tensor's gradient is computed, and return a handle.

    A tensor that the hook returns replaces the gradient. The handle's `remove()` removes the hook.
    """
    return add_hook(hooks_of(self, "gradient"), hook)


@method(composite=True)
def register_post_accumulate_grad_hook(self: Tensor, hook: Callable[[Tensor], Any]) -> Any:
    """Call `hook(tensor)` as soon as a backward pass has updated this leaf's `grad`."""
    hooks = hooks_of(self, "grad")
    if not self.is_leaf:
        raise RuntimeError("only a leaf accumulates gradients; use register_hook()")
    return add_hook(hooks, hook)
