"""How tensors and storages print. The formatting loads on first use."""

from __future__ import annotations

import pyth
from pyth._core.arguments import as_int
from pyth._core.declare import method
from pyth._core.namespace import public
from pyth._core.runtime import install

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pyth import Storage, Tensor, UntypedStorage


@public
def set_printoptions(
    precision: int | None = None,
    threshold: float | None = None,
    edgeitems: int | None = None,
    linewidth: int | None = None,
    profile: str | None = None,
    sci_mode: bool | None = None,
) -> None:
    """Set how tensors print, in every thread. The other arguments override `profile`.

    Past `threshold` elements, only `edgeitems` at each end of a dimension are shown. The profiles
    are "default", "short" and "full". `sci_mode` turns exponents on or off; a call without it
    leaves the choice to the values again.
    """
    from pyth._printing.formatting import configure

    configure(
        profile,
        sci_mode,
        threshold,
        precision=precision,
        edgeitems=edgeitems,
        linewidth=linewidth,
    )


def repr_tensor(self: Tensor) -> str:
    from pyth._printing.formatting import tensor_repr

    return tensor_repr(self) if pyth.Tensor.defined(self) else "tensor(undefined)"


def repr_storage(self: Storage) -> str:
    from pyth._printing.formatting import storage_repr

    pyth.Storage.size(self)  # which refuses anything else
    return storage_repr(self, type(self).__name__)


def repr_untyped_storage(self: UntypedStorage) -> str:
    from pyth._printing.formatting import storage_repr

    return storage_repr(pyth.UntypedStorage._as_typed(self, pyth.uint8), "UntypedStorage")


install(pyth.Tensor, "__repr__", repr_tensor)
install(pyth.Storage, "__repr__", repr_storage)
install(pyth.UntypedStorage, "__repr__", repr_untyped_storage)


@method
def to_string(self: Tensor, line_size: int = 80) -> str:
    """Return every value in a table as Torch7 prints it, over a footer of the type and size.

    A matrix wider than `line_size` characters is split into blocks of columns.
    """
    from pyth._printing.torch7 import table

    is_defined, width = pyth.Tensor.defined(self), as_int(line_size, "to_string", "line_size")
    if width < 1:
        raise ValueError(f"to_string: line_size must be at least 1, got {width}")
    return table(self, width) if is_defined else "[pyth.Tensor, undefined]"


@method(name="print")
def print_table(self: Tensor) -> None:
    """Print `to_string()`."""
    print(to_string(self))
