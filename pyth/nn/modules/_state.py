"""The part of `Module` that makes and loads state dicts."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

from pyth import Tensor
from pyth._autograd.hooks import RemovableHandle, add_hook
from pyth.nn.modules._calls import Hook, Hooks
from pyth.nn.modules._tree import ModuleTree
from pyth.nn.parameter import Parameter

_EXTRA_STATE = "_extra_state"
_Action = Callable[[], object]


class _IncompatibleKeys(NamedTuple):
    missing_keys: list[str]
    unexpected_keys: list[str]

    def __repr__(self) -> str:
        if not (self.missing_keys or self.unexpected_keys):
            return "<All keys matched successfully>"
        missing_keys, unexpected_keys = self
        return f"_IncompatibleKeys({missing_keys=}, {unexpected_keys=})"


class _Transaction:
    """The writes of one load, which wait until it has succeeded.

    A user's hook or override may read what was loaded. Then they are made early, with backups.
    """

    def __init__(self) -> None:
        self.is_eager = False
        self._waiting: list[tuple[_Action, Callable[[], _Action]]] = []
        self._undo: list[_Action] = []

    def add(self, write: _Action, back_up: Callable[[], _Action]) -> None:
        self._waiting.append((write, back_up))
        if self.is_eager:
            self.flush()

    def flush(self, is_final: bool = False) -> None:
        for write, back_up in self._waiting:
            undo = [] if is_final else [back_up()]
            write()
            self._undo += undo
        self._waiting.clear()

    def roll_back(self) -> None:
        for undo in reversed(self._undo):
            undo()


class _Load:
    """One call of `load_state_dict`."""

    def __init__(self, metadata: dict[str, Any], assign: bool) -> None:
        self.metadata, self.assign = metadata, assign
        self.keys, self.writes = _IncompatibleKeys([], []), _Transaction()
        self.errors: list[str] = []

    def visit(self, module: StatefulModule, entries: dict[str, Any], prefix: str) -> None:
        # pyth's own layers only prepare the entries, and never read what was loaded.
        self.writes.is_eager = not module._load_from_state_dict.__module__.startswith("pyth.")
        if self.writes.is_eager:
            self.writes.flush()
        local = dict(self.metadata.get(prefix[:-1], {}))
        local.update(transaction=self.writes, assign_to_params_buffers=self.assign)
        module._load_from_state_dict(entries, prefix, local, True, *self.keys, self.errors)
        by_child: dict[str, dict[str, Any]] = {}
        for key, value in entries.items():
            if key.startswith(prefix):
                by_child.setdefault(key[len(prefix) :].partition(".")[0], {})[key] = value
        for name, child in module._modules.items():
            if child is not None:
                self.visit(child, by_child.get(name, {}), f"{prefix}{name}.")
        for hook in list(module._load_state_dict_post_hooks.values()):
            self.writes.flush()
            hook(module, self.keys)


def _call_with(hook: Hook, takes_module: bool, module: Any, *args: Any) -> Any:
    return hook(*[module] * takes_module, *args)


class StatefulModule(ModuleTree):
    _version = 1  # of the layout of its state, for `_load_from_state_dict` to tell old files by

    _state_dict_pre_hooks: Hooks
    _state_dict_hooks: Hooks
    _load_state_dict_pre_hooks: Hooks
    _load_state_dict_post_hooks: Hooks

    def get_extra_state(self) -> Any:
        """Override this and `set_extra_state` to keep any other value in the state dict."""
        raise NotImplementedError(f"{self._get_name()} has no extra state")

    def set_extra_state(self, state: Any) -> None:
        """Take back what `get_extra_state` gave."""
        raise NotImplementedError(f"{self._get_name()} has no extra state")

    def __overrides(self, method: str) -> bool:
        return getattr(type(self), method) is not getattr(StatefulModule, method)

    def __saved_tensors(self) -> dict[str, Tensor]:
        return {
            name: tensor
            for name, tensor in (*self._parameters.items(), *self._buffers.items())
            if tensor is not None and name not in self._non_persistent_buffers_set
        }

    def _save_to_state_dict(self, destination: Any, prefix: str, keep_vars: bool) -> None:
        for name, tensor in self.__saved_tensors().items():
            destination[prefix + name] = tensor if keep_vars else tensor.detach()
        if self.__overrides("get_extra_state"):
            destination[prefix + _EXTRA_STATE] = self.get_extra_state()

    def state_dict(
        self, destination: Any = None, prefix: str = "", keep_vars: bool = False
    ) -> dict[str, Any]:
        """Return the parameters and persistent buffers under their dotted paths.

        They share the module's memory, and are detached unless `keep_vars`.
        """
        state: Any = destination
        if state is None:
            state = OrderedDict()
            state._metadata = OrderedDict()
        metadata = {"version": self._version}
        getattr(state, "_metadata", {})[prefix[:-1]] = metadata
        for hook in list(self._state_dict_pre_hooks.values()):
            hook(self, prefix, keep_vars)
        self._save_to_state_dict(state, prefix, keep_vars)
        for name, child in self._modules.items():
            if child is not None:
                child.state_dict(destination=state, prefix=f"{prefix}{name}.", keep_vars=keep_vars)
        for hook in list(self._state_dict_hooks.values()):
            found = hook(self, state, prefix, metadata)
            state = state if found is None else found
        return state  # type: ignore[no-any-return]

    def __load_tensor(
        self, name: str, own: Tensor, value: Tensor, assign: bool, writes: _Transaction
    ) -> None:
        if not assign:
            copy = own.detach().copy_
            writes.add(partial(copy, value.detach()), lambda: partial(copy, own.detach().clone()))
            return
        if isinstance(own, Parameter):
            is_ready = isinstance(value, Parameter) and value.requires_grad == own.requires_grad
            value = value if is_ready else Parameter(value, own.requires_grad)
        writes.add(partial(setattr, self, name, value), lambda: partial(setattr, self, name, own))

    def __load_extra_state(self, state: Any, writes: _Transaction) -> None:
        def back_up() -> _Action:
            if not self.__overrides("get_extra_state"):
                return lambda: None
            return partial(self.set_extra_state, self.get_extra_state())

        writes.add(partial(self.set_extra_state, state), back_up)
        writes.flush()  # now, while an error in it can still be undone

    def _load_from_state_dict(
        self,
        state_dict: dict[str, Any],
        prefix: str,
        local_metadata: dict[str, Any],
        strict: bool,
        missing_keys: list[str],
        unexpected_keys: list[str],
        error_msgs: list[str],
    ) -> None:
        """Load this module's own entries. Subclasses override it to accept older layouts."""
        reports = missing_keys, unexpected_keys, error_msgs
        for hook in list(self._load_state_dict_pre_hooks.values()):
            hook(self, state_dict, prefix, local_metadata, strict, *reports)
        writes = local_metadata.get("transaction") or _Transaction()
        assign = local_metadata.get("assign_to_params_buffers", False)

        tensors = self.__saved_tensors()
        for name, own in tensors.items():
            key = prefix + name
            value = state_dict.get(key)
            if isinstance(value, Tensor) and own.ndim == 0 and value.shape == (1,):
                value = value[0]  # PyTorch had no 0-dim tensors before 0.4
            if isinstance(value, Tensor) and value.shape == own.shape:
                self.__load_tensor(name, own, value, assign, writes)
            elif isinstance(value, Tensor):
                shapes = f"{tuple(value.shape)} was given for {tuple(own.shape)}"
                error_msgs.append(f"size mismatch for {key}: {shapes}")
            elif key in state_dict:
                kind = f"{type(value).__module__}.{type(value).__name__}"
                error_msgs.append(f"{key} must be a pyth tensor, got {kind}")
            elif strict:
                missing_keys.append(key)

        known = set(tensors)
        if self.__overrides("set_extra_state"):
            known.add(_EXTRA_STATE)
            if prefix + _EXTRA_STATE in state_dict:
                self.__load_extra_state(state_dict[prefix + _EXTRA_STATE], writes)
            elif strict:
                missing_keys.append(prefix + _EXTRA_STATE)
        for key in state_dict if strict else ():
            name, dot, _ = key[len(prefix) :].partition(".")
            is_known = self._modules.get(name) is not None if dot else name in known
            if key.startswith(prefix) and not is_known:
                unexpected_keys.append(key)
        if "transaction" not in local_metadata:
            writes.flush(is_final=True)

    def load_state_dict(
        self, state_dict: Mapping[str, Any], strict: bool = True, assign: bool = False
    ) -> _IncompatibleKeys:
        """Copy the entries of a state dict into the module, or with `assign` use them as they are.

        Return the `missing_keys` and `unexpected_keys`, which raise if `strict`. A load that fails
        changes no parameter or buffer.
        """
        if not isinstance(state_dict, Mapping):
            raise TypeError(f"load_state_dict: expected a dict, got {type(state_dict).__name__}")
        for key in state_dict:
            if not isinstance(key, str):
                raise TypeError(f"load_state_dict: a key must be a str, got {key!r:.80}")
        load = _Load(getattr(state_dict, "_metadata", None) or {}, assign)
        keys, errors, writes = load.keys, load.errors, load.writes
        try:
            load.visit(self, dict(state_dict), "")
            for kind, names in zip(("Missing", "Unexpected"), keys, strict=True):
                if strict and names:
                    errors.append(f"{kind} key(s) in state_dict: {', '.join(map(repr, names))}")
            if errors:
                lines = [f"load_state_dict: this does not fit {self._get_name()}", *errors]
                raise RuntimeError("\n  ".join(lines))
            writes.flush(is_final=True)
        except BaseException:
            writes.roll_back()
            raise
        return keys

    def register_state_dict_pre_hook(self, hook: Hook) -> RemovableHandle:
        """Call `hook(module, prefix, keep_vars)` before this module adds to a state dict."""
        return add_hook(self._state_dict_pre_hooks, hook)

    def register_state_dict_post_hook(self, hook: Hook) -> RemovableHandle:
        """Call `hook(module, state_dict, prefix, local_metadata)` afterwards, to edit it."""
        return add_hook(self._state_dict_hooks, hook)

    _register_state_dict_hook = register_state_dict_post_hook

    def _register_load_state_dict_pre_hook(
        self, hook: Hook, with_module: bool = False
    ) -> RemovableHandle:
        return add_hook(self._load_state_dict_pre_hooks, partial(_call_with, hook, with_module))

    def register_load_state_dict_pre_hook(self, hook: Hook) -> RemovableHandle:
        """Call `hook` before this module loads. It may edit the entries, which are a copy.

        It gets `module, state_dict, prefix, local_metadata, strict, missing_keys, unexpected_keys,
        error_msgs`.
        """
        return add_hook(self._load_state_dict_pre_hooks, hook)

    def register_load_state_dict_post_hook(self, hook: Hook) -> RemovableHandle:
        """Call `hook(module, incompatible_keys)` after this module loads. It may edit the lists."""
        return add_hook(self._load_state_dict_post_hooks, hook)
