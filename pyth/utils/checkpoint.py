"""Activation checkpointing, which trades a second forward pass for the memory of saved tensors."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import pyth
from pyth import Tensor
from pyth._autograd.saved_tensors import set_packer, watch_for_writes

__all__ = ["checkpoint", "checkpoint_sequential"]


class _Region:
    """One call. Its graph is an ordinary one, but asks here for each tensor that it would save."""

    def __init__(self, call: Callable[[], Any], arguments: list[Any], replays_rng: bool) -> None:
        self.call = call
        self.rng_state = pyth.get_rng_state() if replays_rng else None
        tensors = [x for x in arguments if isinstance(x, Tensor) and not x.is_sparse]
        self.watchers = list(map(watch_for_writes, tensors))
        self.expected: list[tuple[pyth.Size, pyth.dtype]] = []
        self.recomputed: dict[int, Tensor] = {}

    def run(self, packer: Callable[[Tensor], Callable[[], Tensor]]) -> Any:
        previous = set_packer(packer)
        try:
            return self.call()
        finally:
            set_packer(previous)

    def forget(self, tensor: Tensor) -> Callable[[], Tensor]:
        self.expected.append((tensor.shape, tensor.dtype))
        return partial(self.fetch, len(self.expected) - 1)

    def fetch(self, position: int) -> Tensor:
        if position not in self.recomputed:
            self.recompute()
        return self.recomputed.pop(position)

    def recompute(self) -> None:
        if any(was_written() for was_written in self.watchers):
            raise RuntimeError(
                "checkpoint: an argument was modified in place; pass a clone() of it"
            )
        found: list[tuple[Tensor, Callable[[], bool]]] = []

        def keep(tensor: Tensor) -> Callable[[], Tensor]:
            found.append((tensor, watch_for_writes(tensor)))
            return lambda: tensor

        rng_state = pyth.get_rng_state()
        try:
            if self.rng_state is not None:
                pyth.set_rng_state(self.rng_state)
            with pyth.enable_grad():
                self.run(keep)
        finally:
            if self.rng_state is not None:
                pyth.set_rng_state(rng_state)
        if [(x.shape, x.dtype) for x, _ in found[: len(self.expected)]] != self.expected:
            raise RuntimeError("checkpoint: the function did other operations the second time")
        if any(was_written() for _, was_written in found):
            raise RuntimeError("checkpoint: the function modifies in place a tensor that it saves")
        self.recomputed = {position: tensor for position, (tensor, _) in enumerate(found)}


def checkpoint(
    function: Callable[..., Any],
    *args: Any,
    use_reentrant: bool | None = None,
    preserve_rng_state: bool = True,
    determinism_check: str = "default",
    debug: bool = False,
    early_stop: bool = True,
    **kwargs: Any,
) -> Any:
    """Return `function(*args, **kwargs)`, saving only its arguments for the backward pass.

    That pass calls it again, with the same random numbers from the CPU's generator if
    `preserve_rng_state`. It always behaves as PyTorch's does with `use_reentrant=False`, and
    the last three options have no effect.
    """
    if not pyth.is_grad_enabled():
        return function(*args, **kwargs)
    call = partial(function, *args, **kwargs)
    region = _Region(call, [*args, *kwargs.values()], preserve_rng_state)
    return region.run(region.forget)


def _run_in_order(functions: list[Callable[[Any], Any]], input: Any) -> Any:
    for function in functions:
        input = function(input)
    return input


def checkpoint_sequential(
    functions: Iterable[Callable[[Any], Any]],
    segments: int,
    input: Any,
    use_reentrant: bool | None = None,
    **kwargs: Any,
) -> Any:
    """Run a `Sequential` or a list in `segments` parts, and checkpoint all but the last."""
    steps = list(functions)
    if not 1 <= segments <= len(steps):
        raise ValueError(f"checkpoint_sequential: {len(steps)} steps make no {segments} segments")
    size = len(steps) // segments
    for start in range(0, size * (segments - 1), size):
        input = checkpoint(_run_in_order, steps[start : start + size], input, **kwargs)
    return _run_in_order(steps[size * (segments - 1) :], input)
