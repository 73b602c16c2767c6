"""The part of `Module` that calls `forward`, with the hooks around it."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import pyth
from pyth import Tensor
from pyth._autograd.graph import hooks_of
from pyth._autograd.hooks import RemovableHandle, add_hook

Hook = Callable[..., Any]
Hooks = OrderedDict[int, Any]

# For every module.
_global_hooks: dict[int, Any] = {}
_global_pre_hooks: dict[int, Any] = {}
_global_with_kwargs: dict[int, bool] = {}
_global_always_called: dict[int, bool] = {}


def register_module_forward_pre_hook(hook: Hook) -> RemovableHandle:
    """Give every module a forward pre-hook, which runs before its own."""
    return add_hook(_global_pre_hooks, hook)


def register_module_forward_hook(
    hook: Hook, *, with_kwargs: bool = False, always_call: bool = False
) -> RemovableHandle:
    """Give every module a forward hook, which runs before its own."""
    options = [_global_with_kwargs] * with_kwargs + [_global_always_called] * always_call
    return add_hook(_global_hooks, hook, False, *options)


def _as_tuple(value: Any) -> tuple[Any, ...]:
    return value if isinstance(value, tuple) else (value,)


def _replaced(gradients: tuple[Any, ...], result: Any) -> tuple[Any, ...]:
    if result is not None and (isinstance(result, Tensor) or len(result) != len(gradients)):
        raise RuntimeError(f"a backward hook must return None or {len(gradients)} gradients")
    return gradients if result is None else tuple(result)


class _Tap(pyth.autograd.Function):
    """Passes tensors through, and hands all their gradients at once to a function."""

    @staticmethod
    def forward(ctx: Any, on_gradients: Hook, *tensors: Tensor) -> Any:
        ctx.on_gradients = on_gradients
        return tensors

    @staticmethod
    def backward(ctx: Any, *gradients: Any) -> Any:
        return None, *ctx.on_gradients(gradients)


def _tapped(values: tuple[Any, ...], on_gradients: Hook) -> tuple[Any, ...]:
    """`on_gradients` maps the values' gradients, with None for what is no tensor, to new ones."""
    places = [i for i, value in enumerate(values) if isinstance(value, Tensor)]
    if not any(values[i].requires_grad for i in places):
        return values
    count = len(values)

    def on_tensors(gradients: tuple[Any, ...]) -> list[Any]:
        given = dict(zip(places, gradients, strict=True))
        found = on_gradients(tuple(map(given.get, range(count))))
        return [found[i] for i in places]

    taps = zip(places, _Tap.apply(on_tensors, *(values[i] for i in places)), strict=True)
    made = {i: tap for i, tap in taps if values[i].requires_grad}
    rebuild = getattr(values, "_make", tuple)
    return rebuild([made.get(i, value) for i, value in enumerate(values)])


class _FullBackwardHooks:
    """Those of one call, which meets its outputs' gradients first and its inputs' later."""

    def __init__(self, module: CalledModule) -> None:
        self.module = module
        self.pre_hooks = list(module._backward_pre_hooks.values())
        self.hooks = list(module._backward_hooks.values()) if module._is_full_backward_hook else []
        self.grad_output: tuple[Any, ...] | None = None

    def tap_inputs(self, args: tuple[Any, ...]) -> tuple[Any, ...]:
        tapped = _tapped(args, self.on_inputs) if self.hooks else args
        for before, after in zip(args, tapped, strict=True):
            if after is not before:  # any hook on a tensor brings the weights' `grad`s up to date
                after.register_hook(lambda gradient: None)
        self.unreached = (None,) * len(args) if tapped is args else None
        return tapped

    def tap_outputs(self, result: Any) -> Any:
        tapped = _tapped(_as_tuple(result), self.on_outputs)
        return tapped if isinstance(result, tuple) else tapped[0]

    def on_outputs(self, gradients: tuple[Any, ...]) -> tuple[Any, ...]:
        for hook in self.pre_hooks:
            gradients = _replaced(gradients, hook(self.module, gradients))
        self.grad_output = gradients
        if self.unreached is not None:  # no gradient will come to the inputs
            self.on_inputs(self.unreached)
        return gradients

    def on_inputs(self, gradients: tuple[Any, ...]) -> tuple[Any, ...]:
        grad_output, self.grad_output = self.grad_output, None
        for hook in self.hooks if grad_output is not None else ():
            gradients = _replaced(gradients, hook(self.module, gradients, grad_output))
        return gradients


class CalledModule:
    _forward_pre_hooks: Hooks
    _forward_pre_hooks_with_kwargs: Hooks
    _forward_hooks: Hooks
    _forward_hooks_with_kwargs: Hooks
    _forward_hooks_always_called: Hooks
    _backward_pre_hooks: Hooks
    _backward_hooks: Hooks
    _is_full_backward_hook: bool | None

    if TYPE_CHECKING:
        forward: Callable[..., Any]
    else:

        def forward(self, *input: Any, **kwargs: Any) -> Any:
            """Compute the result. Subclasses define this, and users call the module itself."""
            raise NotImplementedError(f"{type(self).__name__} has no forward method")

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        if (
            self._forward_hooks
            or self._forward_pre_hooks
            or self._backward_hooks
            or self._backward_pre_hooks
            or _global_hooks
            or _global_pre_hooks
        ):
            return self.__call_with_hooks(args, kwargs)
        return self.forward(*args, **kwargs)

    def __call_with_hooks(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        def run(key: int, hook: Hook, result: Any) -> Any:
            takes_kwargs = key in self._forward_hooks_with_kwargs or key in _global_with_kwargs
            found = hook(self, args, *[kwargs] * takes_kwargs, result)
            return result if found is None else found

        result, backward, finished = None, None, set()
        try:
            args, kwargs = self.__run_pre_hooks(args, kwargs)
            is_full = self._backward_hooks and self._is_full_backward_hook
            if (is_full or self._backward_pre_hooks) and pyth.is_grad_enabled():
                backward = _FullBackwardHooks(self)
                args = backward.tap_inputs(args)
            result = self.forward(*args, **kwargs)
            for key, hook in [*_global_hooks.items(), *self._forward_hooks.items()]:
                finished.add(key)
                result = run(key, hook, result)
        except Exception:
            always = {*_global_always_called, *self._forward_hooks_always_called} - finished
            for key, hook in [*_global_hooks.items(), *self._forward_hooks.items()]:
                if key in always:
                    with suppress(Exception):  # the first error is the one to report
                        result = run(key, hook, result)
            raise
        if self._backward_hooks and not self._is_full_backward_hook:
            self.__hook_last_operation(result)
        return result if backward is None else backward.tap_outputs(result)

    def __run_pre_hooks(self, args: Any, kwargs: Any) -> tuple[tuple[Any, ...], dict[str, Any]]:
        for key, hook in [*_global_pre_hooks.items(), *self._forward_pre_hooks.items()]:
            if key not in self._forward_pre_hooks_with_kwargs:
                found = hook(self, args)
                args = args if found is None else _as_tuple(found)
            elif (found := hook(self, args, kwargs)) is not None:
                if not (isinstance(found, tuple) and len(found) == 2):
                    raise RuntimeError("a pre-hook with kwargs must return None or (args, kwargs)")
                args, kwargs = found
        return args, kwargs

    def __hook_last_operation(self, result: Any) -> None:
        while isinstance(result, (tuple, list, dict)) and result:
            result = next(iter(result.values() if isinstance(result, dict) else result))
        hooks = list(self._backward_hooks.values())

        def on_gradients(grad_input: tuple[Any, ...], grad_output: tuple[Any, ...]) -> Any:
            for hook in hooks:
                grad_input = _replaced(grad_input, hook(self, grad_input, grad_output))
            return grad_input

        if isinstance(result, Tensor) and result.grad_fn is not None:
            add_hook(hooks_of(result, "inputs"), on_gradients)

    def register_forward_pre_hook(
        self, hook: Hook, *, prepend: bool = False, with_kwargs: bool = False
    ) -> RemovableHandle:
        """Call `hook(module, args)` before `forward`. It may return new arguments.

        `with_kwargs` makes that `hook(module, args, kwargs)`, which may return both.
        """
        options = [self._forward_pre_hooks_with_kwargs] * with_kwargs
        return add_hook(self._forward_pre_hooks, hook, prepend, *options)

    def register_forward_hook(
        self,
        hook: Hook,
        *,
        prepend: bool = False,
        with_kwargs: bool = False,
        always_call: bool = False,
    ) -> RemovableHandle:
        """Call `hook(module, args, output)` after `forward`. It may return a new output.

        `with_kwargs` puts `kwargs` before `output`. With `always_call` it runs after errors too.
        """
        options = [self._forward_hooks_with_kwargs] * with_kwargs
        options += [self._forward_hooks_always_called] * always_call
        return add_hook(self._forward_hooks, hook, prepend, *options)

    def register_full_backward_pre_hook(self, hook: Hook, prepend: bool = False) -> RemovableHandle:
        """Call `hook(module, grad_output)` in backward passes. It may return new gradients."""
        return add_hook(self._backward_pre_hooks, hook, prepend)

    def __add_backward_hook(self, hook: Hook, prepend: bool, is_full: bool) -> RemovableHandle:
        if self._backward_hooks and self._is_full_backward_hook is not is_full:
            raise RuntimeError("a module cannot have both full backward hooks and the older kind")
        self._is_full_backward_hook = is_full
        return add_hook(self._backward_hooks, hook, prepend)

    def register_full_backward_hook(self, hook: Hook, prepend: bool = False) -> RemovableHandle:
        """Call `hook(module, grad_input, grad_output)` in backward passes.

        It may return a new `grad_input`. The inputs and outputs then cannot be modified in place.
        """
        return self.__add_backward_hook(hook, prepend, True)

    def register_backward_hook(self, hook: Hook) -> RemovableHandle:
        """The older kind, whose `grad_input` is that of the module's last operation alone."""
        return self.__add_backward_hook(hook, False, False)
