"""A recurrent layer from public operations, one step at a time.

It serves whatever the kernel does not: second derivatives, projections, complex numbers and GPUs.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import pyth
from pyth import Tensor

State = Sequence[Tensor]  # the hidden state and an LSTM's cells, with a row for each sequence


class Schedule(NamedTuple):
    """The input has `batch_sizes[t]` rows for step `t`, which belong to the first sequences."""

    mode: str
    batch_sizes: tuple[int, ...]
    reverse: bool = False


class Weights(NamedTuple):
    weight_ih: Tensor
    weight_hh: Tensor
    bias_ih: Tensor | None = None
    bias_hh: Tensor | None = None
    weight_hr: Tensor | None = None


def _step(mode: str, input_term: Tensor, state: State, weights: Weights) -> State:
    linear = pyth.nn.functional.linear
    hidden_term = linear(state[0], weights.weight_hh, weights.bias_hh)
    if mode == "GRU":
        split = 2 * state[0].shape[1]
        reset, update = (input_term[:, :split] + hidden_term[:, :split]).sigmoid().chunk(2, 1)
        candidate = (input_term[:, split:] + reset * hidden_term[:, split:]).tanh()
        return [candidate + update * (state[0] - candidate)]
    total = input_term + hidden_term
    if mode != "LSTM":
        return [total.tanh() if mode == "RNN_TANH" else total.relu()]
    input, forget, candidate, output = total.chunk(4, 1)
    cell = forget.sigmoid() * state[1] + input.sigmoid() * candidate.tanh()
    hidden = output.sigmoid() * cell.tanh()
    return [hidden if weights.weight_hr is None else linear(hidden, weights.weight_hr), cell]


def run_stepwise(schedule: Schedule, input: Tensor, state: State, weights: Weights) -> list[Tensor]:
    """Return the output, and then the final state."""
    projected = pyth.nn.functional.linear(input, weights.weight_ih, weights.bias_ih)
    order = slice(None, None, -1 if schedule.reverse else 1)
    outputs = []
    for input_term in projected.split(schedule.batch_sizes)[order]:
        size = len(input_term)
        is_whole = size == len(state[0])
        active = state if is_whole else [part[:size] for part in state]
        new = _step(schedule.mode, input_term, active, weights)
        outputs.append(new[0])
        if not is_whole:
            new = [pyth.cat([part, old[size:]]) for part, old in zip(new, state, strict=True)]
        state = new
    return [pyth.cat(outputs[order]), *state]
