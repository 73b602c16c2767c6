"""Aliases for the private modules of pyth 0.1, which pickles of its functions and classes name."""

import sys

import pyth._interop
import pyth._ops
from pyth._autograd.graph import Node


def _transform(name: str) -> object:
    if name.startswith("_"):
        raise AttributeError(name)
    return getattr(pyth.fft, name)


_NEW = ("new_empty", "new_full", "new_ones", "new_tensor", "new_zeros")
_MODULES: dict[str, dict[str, object]] = {
    "_composites": {},
    "_composites.shapes": {
        name: getattr(pyth.Tensor, name) for name in ("ndimension", "nelement", *_NEW)
    },
    "_core.graph": {"Node": Node},
    "_core.signal": {"__getattr__": _transform},
    "_core.sharing": {
        "share_storage": pyth.Storage.share_memory_,
        "storage_is_shared": pyth.Storage.is_shared,
    },
}

for name, members in _MODULES.items():
    module = sys.modules[f"pyth.{name}"] = type(sys)(f"pyth.{name}")
    vars(module).update(members)
