"""The private modules that stored pickles of pyth's own functions and classes name."""

import sys

from pyth._autograd.graph import Node
from pyth._interop.shared_memory import share_storage, storage_is_shared
from pyth._ops.creation import composites as creation
from pyth._ops.creation import windows
from pyth._ops.shape import composites as shape


def _keep(name: str, **members: object) -> None:
    module = sys.modules[f"pyth.{name}"] = type(sys)(f"pyth.{name}")
    vars(module).update(members)


_METHODS = {name: value for name, value in vars(creation).items() if name.startswith("new_")}
_keep("_composites")
_keep("_composites.shapes", ndimension=shape.ndimension, nelement=shape.nelement, **_METHODS)
_keep("_core.graph", Node=Node)
_keep("_core.signal", fftfreq=windows.fftfreq, rfftfreq=windows.rfftfreq)
_keep("_core.sharing", share_storage=share_storage, storage_is_shared=storage_is_shared)
