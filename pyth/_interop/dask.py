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
from pyth._interop.compact import Reduced, as_tensor, compact, data_bytes, with_storage
from pyth._interop.high_rank import HighRankTensor

_PROTOCOL = "distributed.protocol"

Header = dict[str, Any]


def token(value: pyth.Tensor | pyth.Storage) -> tuple[object, ...]:
    """The same in any process. Strides count only where they repeat elements."""
    from dask.base import tokenize

    if isinstance(value, pyth.Storage):
        return "storage", token(as_tensor(value))
    repeats = data_bytes(value) < value.nbytes
    elements, stride = compact(value if repeats else value.contiguous())
    _, (*_, extras), state = cast(Any, value.__reduce__())
    digest = hashlib.sha256(elements.cpu()).hexdigest()
    if value.is_cuda:
        extras["device"] = str(value.device)
    parts = str(value.dtype), tuple(value.shape), repeats and stride, digest, extras, state
    return (tokenize(*parts),)


def _serialize(tensor: pyth.Tensor) -> tuple[Header, list[Any]]:
    """Pickles the tensor's own elements, where plain pickle would take its whole storage."""
    if isinstance(tensor, HighRankTensor):
        raise NotImplementedError  # so Dask falls back on pickle
    reduced: Any = tensor.__reduce__()
    elements, stride = compact(tensor)
    storage: object = pyth.frombuffer(elements.cpu().view(pyth.uint8), dtype=tensor.dtype).storage()
    if tensor.is_cuda:
        version, index = reduced[1][0], tensor.device.index
        storage = Reduced(vars(pyth)["_rebuild_gpu_storage"], (version, index, storage))
    message = Reduced(*with_storage(reduced, storage, stride))
    buffers: list[pickle.PickleBuffer] = []
    pickled = pickle.dumps(message, protocol=5, buffer_callback=buffers.append)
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
