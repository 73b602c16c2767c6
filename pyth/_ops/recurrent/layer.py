"""One recurrent layer in one direction, with its gradients. The caller has checked the shapes."""

from __future__ import annotations

from typing import Any

import pyth
from pyth import Tensor
from pyth._autograd.function import Function
from pyth._ops.recurrent import recurrence  # type: ignore[attr-defined]
from pyth._ops.recurrent.stepwise import Schedule, State, Weights, run_stepwise


def _run_kernel(
    schedule: Schedule, input: Tensor, state: State, weights: Weights, keeps_history: bool
) -> tuple[list[Tensor], list[Tensor]]:
    """Return the results, and the history that the backward kernel needs."""
    gates = pyth.nn.functional.linear(input, weights.weight_ih, weights.bias_ih).contiguous()
    bias = gates.new_zeros(gates.shape[1]) if weights.bias_hh is None else weights.bias_hh
    output, final, *history = recurrence.forward(
        *schedule, weights.weight_hh, state, gates, bias[None], keeps_history
    )
    return [output, *final], [gates, *history]


def _differentiable_gradients(
    schedule: Schedule, operands: list[Any], grads: tuple[Tensor, ...], needed: list[bool]
) -> list[Tensor | None]:
    # Each gets a node of its own, since one may be another, or have been computed from it.
    operands = [x.view_as(x) if need else x for x, need in zip(operands, needed, strict=True)]
    results = run_stepwise(schedule, operands[0], operands[5:], Weights(*operands[1:5]))
    pairs = [pair for pair in zip(results, grads, strict=True) if pair[0].requires_grad]
    roots, seeds = zip(*pairs, strict=True)
    wanted = [x for x, need in zip(operands, needed, strict=True) if need]
    found = iter(pyth.autograd.grad(roots, wanted, seeds, create_graph=True))
    return [next(found) if need else None for need in needed]


class RecurrentLayer(Function):
    """Takes the schedule, the input, two weights, two biases and the state.

    It is a `Function` because one pass gives all the gradients, where a formula gives one.
    """

    @staticmethod
    def forward(ctx: Any, schedule: Schedule, *operands: Any) -> tuple[Tensor, ...]:
        weights = Weights(*operands[1:5])
        results, history = _run_kernel(schedule, operands[0], operands[5:], weights, True)
        ctx.schedule = schedule
        ctx.save_for_backward(*operands, *history)
        return tuple(results)

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor | None, ...]:
        *operands, gates, previous, extra = ctx.saved_tensors
        needed = ctx.needs_input_grad[1:]
        if pyth.is_grad_enabled():
            return None, *_differentiable_gradients(ctx.schedule, operands, grads, needed)
        input, weight_ih, weight_hh = operands[:3]
        grad_state, input_term, hidden_term = recurrence.backward(
            *ctx.schedule, weight_hh, grads[1:], grads[0], gates, previous, extra
        )
        bias_ih = input_term.sum(0) if needed[3] else None
        if bias_ih is not None and hidden_term is input_term:
            bias_hh = bias_ih.clone() if needed[4] else None
        else:
            bias_hh = hidden_term.sum(0) if needed[4] else None
        return (
            None,
            input_term.mm(weight_ih) if needed[0] else None,
            input_term.t().mm(input) if needed[1] else None,
            hidden_term.t().mm(previous) if needed[2] else None,
            bias_ih,
            bias_hh,
            *grad_state,
        )


def run_layer(schedule: Schedule, input: Tensor, state: State, weights: Weights) -> list[Tensor]:
    """Return the output, which like the input has a row for each step, and then the final state."""
    dtype = input.dtype
    if dtype is pyth.float16 or dtype is pyth.bfloat16:
        wide: list[Any] = [None if x is None else x.float() for x in weights]
        results = run_layer(schedule, input.float(), [x.float() for x in state], Weights(*wide))
        return [result.to(dtype) for result in results]
    has_kernel = (dtype is pyth.float32 or dtype is pyth.float64) and not input.is_cuda
    if not has_kernel or weights.weight_hr is not None or state[0].numel() == 0:
        return run_stepwise(schedule, input, state, weights)
    operands = input, *weights[:4], *state
    if pyth.is_grad_enabled() and any(x is not None and x.requires_grad for x in operands):
        return list(RecurrentLayer.apply(schedule, *operands))
    return _run_kernel(schedule, input, state, weights, False)[0]
