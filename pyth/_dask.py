"""Dask's plugin. Dask loads this through an entry point, so pyth never has to import Dask."""

from __future__ import annotations

import hashlib
import pickle
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any, cast

import pyth

_PROTOCOL = "distributed.protocol"

Header = dict[str, Any]


def _unstretched(tensor: pyth.Tensor) -> pyth.Tensor:
    """The tensor with each broadcast dimension cut to one slice."""
    return tensor[tuple(slice(None if stride else 1) for stride in tensor.stride())]


def _reach(tensor: pyth.Tensor) -> int:
    """How many elements lie from the tensor's first to its last."""
    spans = ((size - 1) * step for size, step in zip(tensor.shape, tensor.stride(), strict=True))
    return 1 + sum(spans) if tensor.numel() else 0


def _compact(tensor: pyth.Tensor) -> tuple[pyth.Tensor, tuple[int, ...]]:
    """The fewest elements that hold the tensor, and its strides in them. Only gaps force a copy."""
    held = _unstretched(tensor.detach())
    if _reach(held) > held.numel():
        held = held.clone()
    return held.as_strided([_reach(held)], [1]), held.expand(tensor.shape).stride()


def bytes_held(value: pyth.Tensor | pyth.Storage) -> int:
    if isinstance(value, pyth.Storage):
        return value.nbytes()
    return (
        min(_reach(value), _unstretched(value).numel()) * value.itemsize if value.defined() else 0
    )


def token(value: pyth.Tensor | pyth.Storage) -> tuple[object, ...]:
    """The same in any process. Strides count only where they repeat elements."""
    from dask.base import tokenize

    if isinstance(value, pyth.Storage):
        return "storage", token(pyth.empty(0, dtype=value.dtype, device=value.device).set_(value))
    repeats = bytes_held(value) < value.nbytes
    elements, stride = _compact(value if repeats else value.contiguous())
    _, (*_, extras), state = cast(Any, value.__reduce__())
    digest = hashlib.sha256(elements).hexdigest()
    return (
        tokenize(str(value.dtype), tuple(value.shape), repeats and stride, digest, extras, state),
    )


class _Recipe:
    """Pickles as whatever the given `__reduce__` result makes."""

    def __init__(self, *reduced: Any) -> None:
        self.reduced = reduced

    def __reduce__(self) -> tuple[Any, ...]:
        return self.reduced


def _serialize(tensor: pyth.Tensor) -> tuple[Header, list[Any]]:
    """Pickles the tensor's own elements, where plain pickle would take its whole storage."""
    elements, stride = _compact(tensor)
    storage = pyth.frombuffer(elements.view(pyth.uint8), dtype=tensor.dtype).storage()
    # That storage stands in for the tensor's own; its class and attributes go as they are.
    rebuild, (version, *_, extras), state = cast(Any, tensor.__reduce__())
    recipe = _Recipe(rebuild, (version, storage, 0, tuple(tensor.shape), stride, extras), state)
    buffers: list[pickle.PickleBuffer] = []
    pickled = pickle.dumps(recipe, protocol=5, buffer_callback=buffers.append)
    # Dask receives the first frame that is not `bytes` at any address, and later ones aligned.
    return {}, [bytearray(pickled), *(buffer.raw() for buffer in buffers)]


def _deserialize(header: Header, frames: Sequence[Any]) -> Any:
    return pickle.loads(frames[0], buffers=frames[1:])


def _register_with(protocol: ModuleType) -> None:
    protocol.register_serialization(pyth.Tensor, _serialize, _deserialize)


class _WhenProtocolLoads:
    """Registers the serializer once distributed is imported, for it has no entry point for that."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name == _PROTOCOL else None
        if spec and spec.loader:
            load = spec.loader.exec_module

            def load_and_register(module: ModuleType) -> None:
                load(module)
                _register_with(module)

            spec.loader.exec_module = load_and_register  # type: ignore[method-assign]
        return spec


def register(sizeof: Any) -> None:
    """The entry point. Sizes need no registering, since Dask falls back on `__sizeof__`."""
    if _PROTOCOL in sys.modules:
        _register_with(sys.modules[_PROTOCOL])
    else:
        sys.meta_path.insert(0, _WhenProtocolLoads())
