"""The operator registry, through which sparse and quantized tensors implement operations."""

from __future__ import annotations

from collections.abc import Callable
from operator import attrgetter
from typing import Any, ClassVar, NamedTuple, NoReturn, TypeVar

from pyth import Tensor

Function = TypeVar("Function", bound=Callable[..., Any])

_FIRST_PARAMETERS = ("input", "self", "tensor", "tensors")


class Implementation(NamedTuple):
    """`function` gets the operation's name, and then its arguments."""

    function: Callable[..., Any]
    mixed: bool = False  # the first argument may be dense, or no tensor at all
    redispatch: bool = False  # the dense operation is passed too, after the name
    convert: Callable[[Any, str], Any] | None = None  # is applied to each positional argument


class Registry:
    """The implementations for one kind of tensor. Any other operation is unsupported."""

    def __init__(self, kind: str, conversion: str, dense_input_error: type[Exception]) -> None:
        self.kind, self.dense_input_error = kind, dense_input_error
        self.advice = f"convert with {conversion}() first"
        self.implementations: dict[str, Implementation] = {}

    def implements(self, *names: str, **options: Any) -> Callable[[Function], Function]:
        """Register a function for the named operations. `Implementation` lists the options."""

        def register(function: Function) -> Function:
            self.implementations.update(dict.fromkeys(names, Implementation(function, **options)))
            return function

        return register

    def unsupported(self, op: str, what: str | None = None) -> NotImplementedError:
        what = what or f"{self.kind} tensors"
        return NotImplementedError(f"{op}: not supported for {what}; {self.advice}")


def forwarded(path: str) -> Any:
    """A read-only property that is one of a component's, such as "_data.dtype"."""
    return property(attrgetter(path))


class WrapperTensor(Tensor):
    """A tensor made of dense ones. It has no TH struct, so no dense kernel can misread it."""

    __slots__ = ()
    _registry: ClassVar[Registry]
    # A function of (result, out, op). Without it, implementations get `out` as an argument.
    _write_out: ClassVar[Any] = None

    itemsize = forwarded("dtype.itemsize")

    @classmethod
    def _dispatch(cls, op: str, dense: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        registry = cls._registry
        if op not in registry.implementations:
            raise registry.unsupported(op)
        function, mixed, redispatch, convert = registry.implementations[op]
        if not args:
            args = tuple(kwargs.pop(name) for name in _FIRST_PARAMETERS if name in kwargs)
        if not mixed and not (args and isinstance(args[0], cls)):
            raise registry.dense_input_error(
                f"{op}: the input is dense, so no other argument can be {registry.kind}; "
                + registry.advice
            )
        if convert is not None:
            args = tuple([convert(value, op) for value in args])
        write_out = out = None
        if "out" in kwargs and cls._write_out and "out" in dense.__code__.co_varnames:
            write_out, out = cls._write_out, kwargs.pop("out")
        try:
            if redispatch:
                result = function(op, dense, *args, **kwargs)
            else:
                result = function(op, *args, **kwargs)
        except TypeError as error:
            # With no deeper frame the arguments did not fit, and Python's message counts ours too.
            if error.__traceback__ and error.__traceback__.tb_next:
                raise
            given = f"{len(args)} positional arguments and the keywords {sorted(kwargs)}"
            raise TypeError(f"{op}: with a {registry.kind} tensor, cannot take {given}") from None
        return write_out(result, out, op) if write_out and out is not None else result

    def _dense_for_item(self) -> Tensor:
        """The dense equivalent of a tensor that is expected to have one element."""
        raise NotImplementedError

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def T(self) -> Tensor:
        return self.permute(tuple(reversed(range(self.ndim))))

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("a 0-dim tensor has no length and cannot be iterated; use item()")
        return int(self.shape[0])

    def __bool__(self) -> bool:
        return bool(self._dense_for_item())

    def __float__(self) -> float:
        return float(self._dense_for_item())

    def __complex__(self) -> complex:
        return complex(self._dense_for_item())

    def __int__(self) -> int:
        return int(self._dense_for_item())

    def __index__(self) -> NoReturn:
        kind, advice = self._registry.kind, self._registry.advice
        raise TypeError(f"a {kind} tensor cannot be used as an int; {advice}")
