"""`Optimizer`: parameter groups, their state, and the hooks around a step."""

from __future__ import annotations

import copy
import functools
import warnings
from collections import OrderedDict, defaultdict
from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

import pyth
from pyth import Tensor
from pyth._autograd.hooks import RemovableHandle, add_hook

__all__ = ["Optimizer", "register_optimizer_step_post_hook", "register_optimizer_step_pre_hook"]

ParamsT: TypeAlias = Iterable[Tensor] | Iterable[dict[str, Any]] | Iterable[tuple[str, Tensor]]
StateDict: TypeAlias = dict[str, Any]
Group: TypeAlias = dict[str, Any]
Hook: TypeAlias = Callable[..., Any]
Hooks: TypeAlias = defaultdict[str, OrderedDict[int, Hook]]  # by the event that calls them

_global_hooks: Hooks = defaultdict(OrderedDict)


class _Required:
    def __repr__(self) -> str:
        return "<required parameter>"

    def __reduce__(self) -> str:
        return "required"


required = _Required()  # the default of an option that every group must then give


def register_optimizer_step_pre_hook(hook: Hook) -> RemovableHandle:
    """As `Optimizer.register_step_pre_hook`, for every optimizer."""
    return add_hook(_global_hooks["before step"], hook)


def register_optimizer_step_post_hook(hook: Hook) -> RemovableHandle:
    """As `Optimizer.register_step_post_hook`, for every optimizer."""
    return add_hook(_global_hooks["after step"], hook)


def _with_hooks(step: Hook) -> Hook:
    @functools.wraps(step)
    def hooked(self: Optimizer, *args: Any, **kwargs: Any) -> Any:
        self._opt_called = True
        if not (self._optimizer_hooks or _global_hooks) or self._inside_step:
            return step(self, *args, **kwargs)
        self._inside_step = True  # so that `super().step()` does not call them again
        try:
            args = (self, *args)
            for hook in [*_global_hooks["before step"].values(), *self._hooks_of("before step")]:
                replaced = hook(self, args, kwargs)
                if replaced is not None:
                    if not (isinstance(replaced, tuple) and len(replaced) == 2):
                        raise RuntimeError(
                            f"a step pre-hook returns None or (args, kwargs), got {replaced!r:.80}"
                        )
                    args, kwargs = replaced
            result = step(*args, **kwargs)
            for hook in [*self._hooks_of("after step"), *_global_hooks["after step"].values()]:
                hook(self, args, kwargs)
            return result
        finally:
            self._inside_step = False

    vars(hooked)["_calls_hooks"] = True
    return hooked


def _copied_for(param: Tensor, value: Any, key: object = None) -> Any:
    """Loaded state, in memory of its own, with the parameter's device, dtype and layout."""
    if isinstance(value, Tensor):
        value = value.detach()
        if key == "step":
            return value.clone()
        if not (value.is_floating_point() and param.is_floating_point()):
            return value.to(param.device, copy=True)
        if value.shape == param.shape and not (value.is_sparse or param.is_sparse):
            return pyth.empty_like(param).copy_(value)
        return value.to(param.device, param.dtype, copy=True)
    if isinstance(value, dict):
        return {name: _copied_for(param, item, name) for name, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(_copied_for(param, item) for item in value)
    return copy.deepcopy(value)


class Optimizer:
    """The base of all optimizers. A subclass passes the `defaults` of its options, and has `step`.

    `params` lists tensors, or pairs of a name and a tensor, or groups: dicts with such a list under
    "params", and any options of their own.
    """

    # These have defaults here because optimizers that wrap another seldom call `__init__`.
    _opt_called = _inside_step = False

    @functools.cached_property
    def _optimizer_hooks(self) -> Hooks:
        return defaultdict(OrderedDict)

    def __init__(self, params: ParamsT, defaults: dict[str, Any]) -> None:
        if isinstance(params, Tensor):
            raise TypeError("an optimizer takes an iterable of tensors or of dicts, got one tensor")
        self.defaults = defaults
        self.state: defaultdict[Tensor, Any] = defaultdict(dict)
        self.param_groups: list[Group] = []
        listed: list[Any] = list(params)
        if not listed:
            raise ValueError("optimizer got an empty parameter list")
        for group in listed if isinstance(listed[0], dict) else [{"params": listed}]:
            self.add_param_group(group)

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        if "step" in vars(cls) or not hasattr(cls.step, "_calls_hooks"):
            cls.step = _with_hooks(cls.step)  # type: ignore[method-assign]

    def __getstate__(self) -> dict[str, Any]:
        return {"defaults": self.defaults, "state": self.state, "param_groups": self.param_groups}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)

    def __repr__(self) -> str:
        blocks = [
            f"\nParameter Group {number}\n"
            + "".join(f"    {key}: {group[key]}\n" for key in sorted(group.keys() - {"params"}))
            for number, group in enumerate(self.param_groups)
        ]
        return f"{type(self).__name__} ({''.join(blocks)})"

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        """Update the parameters. `closure` computes their gradients; its result is returned."""
        raise NotImplementedError(f"{type(self).__name__} does not define step")

    def zero_grad(self, set_to_none: bool = True) -> None:
        """Drop the parameters' gradients, or else fill them with zeros."""
        for group in self.param_groups:
            for param in group["params"]:
                if set_to_none:
                    param.grad = None
                elif (grad := param.grad) is not None:
                    if grad.requires_grad:
                        param.grad = grad = grad.detach()
                    grad.zero_()

    def add_param_group(self, param_group: Group) -> None:
        """Optimize more parameters. The options that the group leaves out take their defaults."""
        if not isinstance(param_group, dict):
            raise TypeError(f"a parameter group must be a dict, got {type(param_group).__name__}")
        given = param_group["params"]
        if isinstance(given, set):
            raise TypeError("parameters must keep their order between runs, which a set does not")
        entries = [given] if isinstance(given, Tensor) else list(given)
        names = [entry[0] for entry in entries if isinstance(entry, tuple)]
        params = [entry[1] if isinstance(entry, tuple) else entry for entry in entries]
        self._check_new_params(params)
        named = [bool(names) or "param_names" in param_group]
        named += ["param_names" in group for group in self.param_groups]
        if 0 < len(names) < len(params) or any(named) != all(named):
            raise ValueError("an optimizer's parameters must all have names, or else none")
        for option, default in self.defaults.items():
            if default is required and option not in param_group:
                raise ValueError(f"a parameter group lacks {option!r}, which has no default")

        param_group["params"] = params
        if names:
            param_group["param_names"] = names
        for option, default in self.defaults.items():
            param_group.setdefault(option, default)
        self.param_groups.append(param_group)

    def _check_new_params(self, params: list[Any]) -> None:
        for param in params:
            if not isinstance(param, Tensor):
                raise TypeError(f"only tensors can be optimized, got {type(param).__name__}")
            if not (param.is_leaf or param.retains_grad or self.defaults.get("differentiable")):
                raise ValueError(
                    f"can't optimize a non-leaf tensor, but one of shape {tuple(param.shape)} "
                    "was computed from others"
                )
        distinct = set(map(id, params))
        if len(distinct) < len(params):
            warnings.warn("a group has duplicate parameters, which step repeats", stacklevel=4)
        if any(id(param) in distinct for group in self.param_groups for param in group["params"]):
            raise ValueError("a parameter cannot be in more than one parameter group")

    def state_dict(self) -> StateDict:
        """Return the state and the groups, with a number in place of each parameter."""
        for hook in self._hooks_of("before state_dict"):
            hook(self)
        numbers: dict[int, int] = {}
        groups, count = [], 0
        for group in self.param_groups:
            own = {id(param): number for number, param in enumerate(group["params"], count)}
            numbers = own | numbers
            count += len(group["params"])
            options = {key: value for key, value in group.items() if key != "params"}
            groups.append(options | {"params": [numbers[id(param)] for param in group["params"]]})
        state = {
            numbers[id(key)] if isinstance(key, Tensor) else key: value
            for key, value in self.state.items()
        }
        saved = {"state": state, "param_groups": groups}
        return self._passed_through("after state_dict", saved)

    def load_state_dict(self, state_dict: StateDict) -> None:
        """Take the options, and a copy of the state, from what `state_dict` gave."""
        state_dict = self._passed_through("before load", dict(state_dict))
        groups = copy.deepcopy(list(state_dict["param_groups"]))
        found = [len(group["params"]) for group in groups]
        expected = [len(group["params"]) for group in self.param_groups]
        if found != expected:
            raise ValueError(
                f"the state dict has parameter groups of sizes {found}, "
                f"but the optimizer has {expected}"
            )
        params: dict[int, Tensor] = {}
        for group, present in zip(groups, self.param_groups, strict=True):
            params.update(zip(group["params"], present["params"], strict=True))
            group["params"] = present["params"]
            if "param_names" in present:
                group.setdefault("param_names", present["param_names"])
        state: defaultdict[Any, Any] = defaultdict(dict)
        for key, value in state_dict["state"].items():
            if key in params:
                state[params[key]] = _copied_for(params[key], value)
            else:
                state[key] = value

        before = {"state": self.state, "param_groups": self.param_groups}
        try:
            self.__setstate__({"state": state, "param_groups": groups})
        except BaseException:
            vars(self).update(before)
            raise
        for hook in self._hooks_of("after load"):
            hook(self)

    def _hooks_of(self, event: str) -> list[Hook]:
        return list(self._optimizer_hooks.get(event, {}).values())

    def _passed_through(self, event: str, state_dict: StateDict) -> StateDict:
        for hook in self._hooks_of(event):
            replaced = hook(self, state_dict)
            state_dict = state_dict if replaced is None else replaced
        return state_dict

    def register_step_pre_hook(self, hook: Hook) -> RemovableHandle:
        """Call `hook(optimizer, args, kwargs)` before a step. It may return new args and kwargs."""
        return add_hook(self._optimizer_hooks["before step"], hook)

    def register_step_post_hook(self, hook: Hook) -> RemovableHandle:
        """Call `hook(optimizer, args, kwargs)` after a step."""
        return add_hook(self._optimizer_hooks["after step"], hook)

    def register_state_dict_pre_hook(self, hook: Hook, prepend: bool = False) -> RemovableHandle:
        """Call `hook(optimizer)` before `state_dict`."""
        return add_hook(self._optimizer_hooks["before state_dict"], hook, prepend)

    def register_state_dict_post_hook(self, hook: Hook, prepend: bool = False) -> RemovableHandle:
        """Call `hook(optimizer, state_dict)` after `state_dict`. It may return another."""
        return add_hook(self._optimizer_hooks["after state_dict"], hook, prepend)

    def register_load_state_dict_pre_hook(
        self, hook: Hook, prepend: bool = False
    ) -> RemovableHandle:
        """Call `hook(optimizer, state_dict)` before `load_state_dict`. It may return another."""
        return add_hook(self._optimizer_hooks["before load"], hook, prepend)

    def register_load_state_dict_post_hook(
        self, hook: Hook, prepend: bool = False
    ) -> RemovableHandle:
        """Call `hook(optimizer)` after `load_state_dict`."""
        return add_hook(self._optimizer_hooks["after load"], hook, prepend)
