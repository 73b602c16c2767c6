"""Operations whose derivative a user writes."""

from __future__ import annotations

import functools
from collections.abc import Callable
from threading import get_ident
from typing import Any

import pyth
from pyth import Tensor
from pyth._autograd.custom_nodes import note_write, record_function, require_writable
from pyth._autograd.sparse_gradients import to_values_gradient, values_if_sparse


def only_tensors(values: tuple[Any, ...], op: str, or_none: bool = False) -> tuple[Any, ...]:
    for value in values:
        if not isinstance(value, Tensor) and not (or_none and value is None):
            raise TypeError(f"{op}: expected tensors, got {type(value).__name__}")
    return values


class FunctionCtx:
    """What `forward` leaves for `backward`. Keep anything but tensors in attributes of your own."""

    needs_input_grad: tuple[bool, ...]
    """Whether each argument of `forward` requires gradients."""

    def __init__(self, needs_input_grad: tuple[bool, ...]) -> None:
        self.needs_input_grad = needs_input_grad
        self._is_recorded = pyth.is_grad_enabled() and any(needs_input_grad)
        self._to_save: tuple[Any, ...] = ()
        self._dirty: tuple[Tensor, ...] = ()
        self._constants: tuple[Tensor, ...] = ()
        self._restored: dict[int, tuple[Any, ...]] = {}  # by thread
        self._materializes = True

    def save_for_backward(self, *tensors: Tensor | None) -> None:
        """Keep tensors for `backward`, which raises if they change meanwhile."""
        self._to_save = only_tensors(tensors, "save_for_backward", or_none=True)

    @property
    def saved_tensors(self) -> tuple[Any, ...]:
        """What `save_for_backward` was given."""
        if get_ident() not in self._restored:
            raise RuntimeError("saved_tensors can be read only during backward")
        return self._restored[get_ident()]

    def mark_dirty(self, *tensors: Tensor) -> None:
        """Declare the arguments that `forward` is about to change in place, and will return."""
        self._dirty = only_tensors(tensors, "mark_dirty")
        for tensor in tensors if self._is_recorded else ():
            require_writable(tensor, "mark_dirty")

    def mark_non_differentiable(self, *tensors: Tensor) -> None:
        """Declare the results that have no gradient."""
        self._constants = only_tensors(tensors, "mark_non_differentiable")

    def set_materialize_grads(self, value: bool) -> None:
        """With False, `backward` gets None instead of zeros for a result that was not used."""
        self._materializes = value


def metadata_of(value: Any) -> Any:
    """What is needed to make or check a gradient for a tensor, without its history or memory."""
    if not isinstance(value, Tensor) or value.is_quantized:
        return None
    return value.detach() if value.is_sparse else (value.shape, value.options())


class Backward:
    """Calls a user's `backward` for one application of their function."""

    def __init__(self, function: type[Function], ctx: FunctionCtx, args: Any, outputs: Any) -> None:
        self.function, self.ctx = function, ctx
        self.inputs, self.outputs = list(map(metadata_of, args)), list(map(metadata_of, outputs))

    def incoming(self, output: Any, gradient: Tensor | None) -> Tensor | None:
        if gradient is None and output is not None and self.ctx._materializes:
            return pyth.zeros(output[0], **output[1])
        return gradient

    def outgoing(self, position: int, gradient: Any) -> Any:
        name, argument = self.function.__name__, self.inputs[position]
        if gradient is not None and not isinstance(gradient, Tensor):
            raise TypeError(
                f"{name}.backward must return tensors or None, got {type(gradient).__name__}"
            )
        if gradient is not None and argument is None:
            raise RuntimeError(
                f"{name}.backward gave a gradient for argument {position}, no tensor"
            )
        return to_values_gradient(argument, gradient) if isinstance(argument, Tensor) else gradient

    def __call__(self, gradients: list[Tensor | None], saved: list[Any]) -> list[Any]:
        self.ctx._restored[get_ident()] = tuple(saved)
        try:
            found = self.function.backward(self.ctx, *map(self.incoming, self.outputs, gradients))
        finally:
            self.ctx._restored.pop(get_ident(), None)
        found, count = found if isinstance(found, tuple) else (found,), len(self.inputs)
        if len(found) < count or any(extra is not None for extra in found[count:]):
            raise RuntimeError(
                f"{self.function.__name__}.backward returned {len(found)} gradients "
                f"for {count} arguments"
            )
        return [self.outgoing(position, found[position]) for position in range(count)]


class Function:
    """An operation with a derivative of your own. Subclass it, and call `apply`.

    Write the static methods `forward(ctx, *args)` and `backward(ctx, *gradients)`. Or leave `ctx`
    out of `forward`, and fill it in `setup_context(ctx, inputs, output)`.
    """

    @staticmethod
    def forward(*args: Any, **kwargs: Any) -> Any:
        """Compute a tensor or a tuple. Nothing is recorded meanwhile."""
        raise NotImplementedError("a Function needs a static method forward")

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Any) -> Any:
        """Fill the context, for a `forward` that takes none."""
        raise NotImplementedError("this Function has no setup_context")

    @staticmethod
    def backward(*args: Any, **kwargs: Any) -> Any:
        """Turn a gradient for each result into a gradient or None for each argument."""
        raise NotImplementedError("a Function needs a static method backward to give gradients")

    @classmethod
    def apply(cls, *args: Any, **kwargs: Any) -> Any:
        """Run `forward`, and record it if an argument requires gradients."""
        takes_context = cls.setup_context is Function.setup_context
        if kwargs or not takes_context:
            import inspect  # slow to load, and `nn` imports this module

            bound = inspect.signature(cls.forward).bind(*[None] * takes_context, *args, **kwargs)
            bound.apply_defaults()
            args, kwargs = bound.args[takes_context:], bound.kwargs
        needs = tuple(isinstance(value, Tensor) and value.requires_grad for value in args)
        if any(isinstance(value, Tensor) and value.requires_grad for value in kwargs.values()):
            raise TypeError(f"{cls.__name__}: a keyword-only argument cannot require gradients")

        ctx = FunctionCtx(needs)
        recording = pyth.grad_set_enabled(False)
        try:
            result = cls.forward(*[ctx] * takes_context, *args, **kwargs)
            if not takes_context:
                cls.setup_context(ctx, args, result)
        finally:
            pyth.grad_set_enabled(recording)
            for tensor in ctx._dirty:
                note_write(tensor)
        if not ctx._is_recorded:
            return result
        outputs = record(cls, ctx, args, result if isinstance(result, tuple) else (result,))
        if not isinstance(result, tuple):
            return outputs[0]
        return getattr(result, "_make", tuple)(outputs)


class OnceDifferentiable(Function):
    """Runs a `backward` unrecorded, and makes its results raise when they are differentiated."""

    @staticmethod
    def forward(ctx: FunctionCtx, compute: Callable[[], Any], *sources: Any) -> Any:
        return compute()

    @staticmethod
    def backward(ctx: FunctionCtx, *gradients: Any) -> Any:
        raise RuntimeError(
            "backward: a function marked once_differentiable has no second derivative"
        )


def once_differentiable(fn: Callable[..., Any]) -> Callable[..., Any]:
    """Decorate a `Function`'s `backward` that autograd cannot follow, as when it uses NumPy."""

    @functools.wraps(fn)
    def backward(ctx: FunctionCtx, *gradients: Any) -> Any:
        return OnceDifferentiable.apply(lambda: fn(ctx, *gradients), *gradients, *ctx.saved_tensors)

    return backward


def record(function: type[Function], ctx: FunctionCtx, args: Any, outputs: Any) -> list[Any]:
    name, marked = function.__name__, (ctx._to_save, ctx._dirty, ctx._constants)
    # The node holds the context, so any result left in it would close a cycle.
    ctx._to_save = ctx._dirty = ctx._constants = ()
    for tensor in marked[1]:
        if not all(any(tensor is value for value in values) for values in (args, outputs)):
            raise RuntimeError(f"{name}: a dirty tensor must be both an argument and a result")
    if any(isinstance(value, Tensor) and value.is_sparse for value in outputs):
        raise NotImplementedError(f"{name}: return a sparse result's values, and build it outside")
    backward = Backward(function, ctx, args, outputs)
    results: list[Any] = record_function(
        name, backward, list(map(values_if_sparse, args)), list(outputs), *marked
    )
    return results
