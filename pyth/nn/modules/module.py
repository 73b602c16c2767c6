"""`Module`, the base of every layer and network. Its bases hold its members, calls and state."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Callable
from itertools import chain
from typing import TYPE_CHECKING, Any

import pyth
from pyth import Tensor
from pyth.nn.modules._calls import (
    CalledModule,
    register_module_forward_hook,
    register_module_forward_pre_hook,
)
from pyth.nn.modules._state import StatefulModule
from pyth.nn.modules._tables import TABLES, Members

if TYPE_CHECKING:
    from typing_extensions import Self

__all__ = ["Module", "register_module_forward_hook", "register_module_forward_pre_hook"]

HOOK_TABLES = [
    name
    for base in (CalledModule, StatefulModule)
    for name, kind in base.__annotations__.items()
    if kind == "Hooks"
]
_RANKS = {pyth.channels_last: 4, pyth.channels_last_3d: 5}


def _defaults() -> dict[str, Any]:
    made: dict[str, Any] = {name: OrderedDict() for name in HOOK_TABLES}
    made.update(training=True, _non_persistent_buffers_set=set(), _is_full_backward_hook=None)
    return made


class Module(StatefulModule, CalledModule):
    """A layer or a network. Subclass it, call `super().__init__()`, and define `forward`.

    A `Parameter`, a `Buffer` or a module that is assigned to an attribute is registered.
    """

    training: bool
    call_super_init = False  # whether `__init__` goes on to the next base class

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        if (args or kwargs) and not self.call_super_init:
            raise TypeError(f"{self._get_name()}: Module.__init__() takes no arguments")
        self.__dict__.update(_defaults())
        for table in TABLES:
            Members.install(self, table, ())
        if self.call_super_init:
            super().__init__(*args, **kwargs)

    def __getstate__(self) -> dict[str, Any]:
        """PyTorch's layout: members are only in their tables, which are plain dicts."""
        state = self.__dict__.copy()
        # Another `__setstate__` may do no more than update `__dict__`, and so needs everything.
        if type(self).__setstate__.__module__.startswith("pyth."):
            for table in TABLES:
                state[table] = dict(state[table])
                for name in state[table]:
                    state.pop(name, None)
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(_defaults() | state)
        self.__dict__.update({table: Members(self, state.get(table, ())) for table in TABLES})

    def __sizeof__(self) -> int:
        """With the data of its tensors, by which Dask weighs a network."""
        is_built = "_modules" in self.__dict__
        tensors = chain(self.named_parameters(), self.named_buffers()) if is_built else ()
        return object.__sizeof__(self) + sum(tensor.__sizeof__() for _, tensor in tensors)

    def __dir__(self) -> list[str]:
        return [name for name in super().__dir__() if not name[:1].isdigit()]

    def extra_repr(self) -> str:
        """Override this to show a layer's options between the parentheses of its `repr`."""
        return ""

    def _described_children(self) -> list[str]:
        return [f"({name}): {child!r}" for name, child in self._modules.items()]

    def __repr__(self) -> str:
        extra, children = self.extra_repr(), self._described_children()
        if not children and "\n" not in extra:
            return f"{self._get_name()}({extra})"
        body = "\n".join([extra, *children] if extra else children).replace("\n", "\n  ")
        return f"{self._get_name()}(\n  {body}\n)"

    def apply(self, fn: Callable[[Any], object]) -> Self:
        """Call `fn` on every module below this one, children first, and then on this one."""
        for child in self.children():
            child.apply(fn)
        fn(self)
        return self

    def train(self, mode: bool = True) -> Self:
        """Set `training` here and below, which layers such as dropout and batch norm follow."""
        if not isinstance(mode, bool):
            raise ValueError(f"train: mode must be a bool, got {mode!r:.80}")
        self.training = mode
        for child in self.children():
            child.train(mode)
        return self

    def eval(self) -> Self:
        """The same as `train(False)`."""
        return self.train(False)

    def compile(self, *args: Any, **kwargs: Any) -> None:
        """Do nothing, as `pyth.compile` does: modules always run eagerly."""

    def requires_grad_(self, requires_grad: bool = True) -> Self:
        """Set `requires_grad` of every parameter."""
        for parameter in self.parameters():
            parameter.requires_grad_(requires_grad)
        return self

    def zero_grad(self, set_to_none: bool = True) -> None:
        """Drop the `grad` of every parameter, or fill it with zeros."""
        for parameter in self.parameters():
            if set_to_none:
                parameter.grad = None
            elif parameter.grad is not None:
                parameter.grad.detach_().zero_()

    def _apply(self, fn: Callable[[Tensor], Tensor], recurse: bool = True) -> Self:
        """Convert every tensor. Parameters stay the same objects, since optimizers hold them."""
        for child in self.children() if recurse else ():
            child._apply(fn)
        with pyth.no_grad():
            for _, parameter in self._named_tensors("_parameters", "", False, True):
                if (converted := fn(parameter)) is not parameter:
                    parameter.data = converted
                if parameter.grad is not None:
                    parameter.grad = fn(parameter.grad)
        for name, buffer in self._buffers.items():
            if buffer is not None:
                Members.of(self, "_buffers")[name] = fn(buffer)
        return self

    def to(
        self,
        *args: Any,
        device: Any = None,
        dtype: pyth.dtype | None = None,
        tensor: Tensor | None = None,
        non_blocking: bool = False,
        memory_format: pyth.memory_format = pyth.preserve_format,
    ) -> Self:
        """Convert the parameters and buffers in place, with arguments as for `Tensor.to`.

        Integer ones keep their dtype, and only those of its rank take a channels-last format.
        """
        for target in (*args, tensor):
            if isinstance(target, Tensor):
                device, dtype = target.device, target.dtype
            elif isinstance(target, pyth.dtype):
                dtype = target
            elif isinstance(target, bool):
                non_blocking = target
            elif target is not None:
                device = target
        pyth.empty(0).to(device=device, dtype=dtype)  # raises even if there is nothing to convert
        if dtype is not None and not (dtype.is_floating_point or dtype.is_complex):
            raise TypeError(f"to: a module needs a floating-point or complex dtype, got {dtype}")
        rank = _RANKS.get(memory_format)

        def convert(tensor: Tensor) -> Tensor:
            layout = memory_format if rank in (None, tensor.ndim) else pyth.preserve_format
            return tensor.to(
                device=device,
                dtype=dtype if tensor.is_floating_point() or tensor.is_complex() else None,
                non_blocking=non_blocking,
                memory_format=layout,
            )

        return self._apply(convert)

    def to_empty(self, *, device: Any, recurse: bool = True) -> Self:
        """Give every parameter and buffer new, uninitialized memory on a device."""
        return self._apply(lambda tensor: pyth.empty_like(tensor, device=device), recurse)

    def cpu(self) -> Self:
        """Move the parameters and buffers to the CPU."""
        return self._apply(lambda tensor: tensor.cpu())

    def cuda(self, device: Any = None) -> Self:
        """Move the parameters and buffers to a GPU."""
        return self._apply(lambda tensor: tensor.cuda(device))

    def share_memory(self) -> Self:
        """Move the parameters and buffers to memory that other processes can share."""
        return self._apply(lambda tensor: tensor.share_memory_())

    def __cast_floats(self, dtype: pyth.dtype) -> Self:
        return self._apply(
            lambda tensor: tensor.to(dtype) if tensor.is_floating_point() else tensor
        )

    def float(self) -> Self:
        """Convert the floating-point parameters and buffers to float32."""
        return self.__cast_floats(pyth.float32)

    def double(self) -> Self:
        """Convert the floating-point parameters and buffers to float64."""
        return self.__cast_floats(pyth.float64)

    def half(self) -> Self:
        """Convert the floating-point parameters and buffers to float16."""
        return self.__cast_floats(pyth.float16)

    def bfloat16(self) -> Self:
        """Convert the floating-point parameters and buffers to bfloat16."""
        return self.__cast_floats(pyth.bfloat16)

    def type(self, dst_type: Any) -> Self:
        """Convert all parameters and buffers, integer ones too, as `Tensor.type` does."""
        return self._apply(lambda tensor: tensor.type(dst_type))
