"""The state of recurrent layers, from step to step and from call to call."""

from __future__ import annotations

from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

from pyth.torch7._nested import mapped

# While a Sequencer runs, the state of each layer in it. Other threads and calls have their own.
SEQUENCE: ContextVar[dict[Any, Any] | None] = ContextVar("sequence", default=None)


def detached(state: Any) -> Any:
    """Gradients stop at the start of a call, as in truncated backpropagation through time."""
    return None if state is None else mapped(lambda tensor: tensor.detach(), state)


class Stateful:
    """A module that may start a call where its last one ended."""

    training: bool
    state: Any = None
    carries_in_training = carries_in_evaluation = False

    @property
    def carries(self) -> bool:
        return self.carries_in_training if self.training else self.carries_in_evaluation

    def _apply(self, fn: Callable[[Any], Any], recurse: bool = True) -> Any:
        """The state follows the module to another dtype or device."""
        self.state = None if self.state is None else mapped(fn, self.state)
        return super()._apply(fn, recurse)  # type: ignore[misc]


def _stateful(module: Any, function: str) -> list[Stateful]:
    if not callable(getattr(type(module), "modules", None)):
        raise TypeError(
            f"{function}: expected a module from to_module, got {type(module).__name__}"
        )
    return [layer for layer in module.modules() if isinstance(layer, Stateful)]


def reset_state(module: Any) -> None:
    """Make the next call of a converted network start from a recurrent state of zeros."""
    for layer in _stateful(module, "reset_state"):
        layer.state = None


def carry_state(module: Any, carry: bool = True) -> None:
    """Make each call of a converted network start from the recurrent state that the last left.

    With `carry=False`, each starts from zeros. Until this is called, the file decides.
    """
    for layer in _stateful(module, "carry_state"):
        layer.carries_in_training = layer.carries_in_evaluation = bool(carry)
        layer.state = layer.state if carry else None
