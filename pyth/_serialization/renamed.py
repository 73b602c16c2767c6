"""Aliases for the private modules of pyth 0.1, which pickles of its functions and classes name."""

import sys

from pyth._autograd.graph import Node
from pyth._interop.shared_memory import share_storage, storage_is_shared
from pyth._ops.creation import composites as creation
from pyth._ops.creation import windows
from pyth._ops.shape import composites as shape


def _alias_module(name: str, **members: object) -> None:
    module = sys.modules[f"pyth.{name}"] = type(sys)(f"pyth.{name}")
    vars(module).update(members)


_METHODS = {name: value for name, value in vars(creation).items() if name.startswith("new_")}
_alias_module("_composites")
_alias_module(
    "_composites.shapes", ndimension=shape.ndimension, nelement=shape.nelement, **_METHODS
)
_alias_module("_core.graph", Node=Node)
_alias_module("_core.signal", fftfreq=windows.fftfreq, rfftfreq=windows.rfftfreq)
_alias_module("_core.sharing", share_storage=share_storage, storage_is_shared=storage_is_shared)
