"""The layers of the rnn package that compute one step a call, and those that drive them."""

from __future__ import annotations

from typing import Any

from pyth.torch7._nested import first_tensor, mapped
from pyth.torch7._saved_layer import Source, as_sizes
from pyth.torch7._state import SEQUENCE, Stateful, detached

from .base import Container, Tensor, builds, entries, slices, torch

_MAX_STATE_TENSORS = 1000


def read_remember(layer: Stateful, saved: Source) -> None:
    mode, always = saved.fields.get("_remember"), saved.flag("remember_states")
    mode = mode if isinstance(mode, str) else "neither"
    layer.carries_in_training = always or mode in ("train", "both")
    layer.carries_in_evaluation = always or mode in ("eval", "both")


def check_batch(layer: Any, carried: tuple[int, ...], given: tuple[int, ...]) -> None:
    if carried != given:
        raise ValueError(
            f"{type(layer).__name__}: its state is for a batch of shape {tuple(carried)}, but got "
            f"{tuple(given)}; pyth.torch7.reset_state starts a new sequence"
        )


class Cell(Stateful, Container):
    """It runs the saved network for one step, which covers all its variants."""

    carries_in_training = carries_in_evaluation = True

    def step(self, x: Any, state: Any) -> tuple[Any, Any]:
        """The result and the next state. The first state is None."""
        raise NotImplementedError

    def forward(self, input: Any) -> Any:
        if (states := SEQUENCE.get()) is not None:
            result, states[self] = self.step(input, states.get(self))
            return result
        result, state = self.step(input, self.state if self.carries else None)
        if self.carries:
            # In evaluation, a graph of all steps so far would only grow.
            self.state = state if self.training else detached(state)
        return result


def _state_sizes(value: Any) -> Any:
    """The shape of a sample's state, or a list of several."""
    if not (isinstance(value, list) and value and type(value[0]) not in (int, float)):
        return as_sizes(value, "outputSize")
    if len(value) > _MAX_STATE_TENSORS:
        raise ValueError(f"its `outputSize` lists over {_MAX_STATE_TENSORS:,} tensors")
    return [as_sizes(item, "outputSize") for item in value]


@builds("GRU Recurrence")
class Recurrence(Cell):
    def read(self, saved: Source) -> None:
        saved.required("recurrentModule")
        self.state_size = _state_sizes(saved.required("outputSize"))
        self.sample_dims = saved.integer("nInputDim") if saved.name == "nn.Recurrence" else 1

    def checked(self, input: Any, state: Any) -> Any:
        """The state, or zeros for the first."""
        x, sizes = first_tensor(input), self.state_size
        batch = x.shape[:1] if x.dim() > self.sample_dims else ()
        if state is not None:
            rank = len(sizes[0] if isinstance(sizes, list) else sizes)
            carried = first_tensor(state).shape[:-rank]
            if batch and carried:  # a single sample may gain a dimension inside
                check_batch(self, carried[:1], batch)
            return state
        like = x if x.is_floating_point() and x.dim() else next(self.parameters(), x)
        if isinstance(sizes, list):
            return [like.new_zeros(*batch, *size) for size in sizes]
        return like.new_zeros(*batch, *sizes)

    def step(self, x: Any, state: Any) -> tuple[Any, Any]:
        result = self[0]([x, self.checked(x, state)])
        return result, result


@builds("FastLSTM")
class LSTMCell(Recurrence):
    def read(self, saved: Source) -> None:
        super().read(saved)
        self.state_size = [self.state_size] * 2

    def step(self, x: Any, state: Any) -> tuple[Any, Any]:
        state = entries(self, self[0]([x, *self.checked(x, state)]), 2)
        return state[0], state


@builds("Recurrent")
class Recurrent(Cell):
    initialModule: Any
    recurrentModule: Any

    def read(self, saved: Source) -> None:
        saved.required("initialModule")
        saved.required("recurrentModule")

    def step(self, x: Any, state: Any) -> tuple[Any, Any]:
        result = self.initialModule(x) if state is None else self.recurrentModule([x, state])
        return result, result


@builds("Sequencer")
class Sequencer(Stateful, Container):
    def read(self, saved: Source) -> None:
        read_remember(self, saved)
        self._writable = saved.needs_exact_aliasing

    def forward(self, input: Any) -> Any:
        is_tensor = isinstance(input, Tensor)
        steps = slices(input, 0, self._writable) if is_tensor else entries(self, input)
        # Inside another Sequencer, what this one carries lasts as long as that one's sequence.
        outer, states = SEQUENCE.get(), dict[Any, Any]()
        if self.carries:
            cells = [layer for layer in self.modules() if isinstance(layer, Cell)]
            states = {cell: cell.state for cell in cells} if outer is None else outer
        token = SEQUENCE.set(states)
        try:
            results = [self[0](step) for step in steps]
        finally:
            SEQUENCE.reset(token)
        if self.carries and outer is None:
            for cell, state in states.items():
                cell.state = detached(state)
        return torch.stack(results) if is_tensor else results


@builds("MaskZero TrimZero")
class MaskZero(Container):
    def read(self, saved: Source) -> None:
        self.sample_dims = saved.integer("nInputDim")

    def forward(self, input: Any) -> Any:
        x = first_tensor(input)
        samples = x.reshape(x.shape[0] if x.dim() > self.sample_dims else 1, -1)
        is_padding = (samples == 0).all(1)
        return mapped(
            lambda y: y.masked_fill(is_padding.reshape(-1, *[1] * (y.dim() - 1)), 0), self[0](input)
        )
