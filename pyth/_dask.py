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


def _flat(dense: pyth.Tensor) -> pyth.Tensor:
    """The elements of a tensor without gaps, in memory order."""
    return dense.as_strided([dense.numel()], [1])


def bytes_held(value: pyth.Tensor | pyth.Storage) -> int:
    return _unstretched(value).nbytes if isinstance(value, pyth.Tensor) else value.nbytes()


def token(value: pyth.Tensor | pyth.Storage) -> tuple[object, ...]:
    """Equal for equal types, shapes and values, whatever the strides and in any process."""
    tensor = (
        value if isinstance(value, pyth.Tensor) else pyth.tensor([], dtype=value.dtype).set_(value)
    )
    digest = hashlib.sha256(_flat(tensor.detach().contiguous())).hexdigest()
    attributes = repr((tensor.names, tensor.requires_grad, getattr(value, "__dict__", {})))
    return type(value).__name__, str(value.dtype), tuple(tensor.shape), digest, attributes


class _Recipe:
    """Pickles as whatever the given `__reduce__` result makes."""

    def __init__(self, *reduced: Any) -> None:
        self.reduced = reduced

    def __reduce__(self) -> tuple[Any, ...]:
        return self.reduced


def _serialize(tensor: pyth.Tensor) -> tuple[Header, list[Any]]:
    """Pickles the tensor's own elements, where plain pickle would take its whole storage."""
    dense = _unstretched(tensor.detach())
    if not dense.permute(sorted(range(dense.ndim), key=dense.stride, reverse=True)).is_contiguous():
        dense = dense.clone()
    own = pyth.frombuffer(_flat(dense), dtype=dense.dtype).as_strided(dense.shape, dense.stride())
    buffers: list[pickle.PickleBuffer] = []
    # The smaller storage stands in for the tensor's own; its class and attributes go as they are.
    rebuild, (version, *_, extras), state = cast(Any, tensor.__reduce__())
    stride = own.expand(tensor.shape).stride()
    recipe = _Recipe(
        rebuild, (version, own.storage(), 0, tuple(tensor.shape), stride, extras), state
    )
    pickled = pickle.dumps(recipe, protocol=5, buffer_callback=buffers.append)
    return {}, [pickled, *(buffer.raw() for buffer in buffers)]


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
