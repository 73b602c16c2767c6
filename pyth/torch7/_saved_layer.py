"""What the code for one class sees of a saved layer."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable
from typing import TYPE_CHECKING, Any

import pyth
from pyth._serialization.objects import FormatError, Record
from pyth._serialization.t7.settings import axes, is_set, settings
from pyth.torch7._dtypes import output_dtype
from pyth.torch7._weights import Entry

if TYPE_CHECKING:
    from pyth.torch7._conversion import Conversion

_MAX_SIZES = 128


def _as_integer(value: Any, name: str) -> int:
    """A fraction, such as a padding of (4 - 1) / 2, was truncated on its way from Lua to C."""
    if type(value) not in (int, float) or not abs(value) < 2**62:
        raise FormatError(f"its `{name}` must be an integer, got {value!r:.80}")
    return int(value)


def as_sizes(value: Any, name: str) -> tuple[int, ...]:
    items = value if isinstance(value, (list, pyth.Storage)) else [value]
    if not 0 < len(items) <= _MAX_SIZES:
        raise FormatError(f"its `{name}` must have 1 to {_MAX_SIZES} sizes, got {len(items)}")
    return tuple(_as_integer(item, name) for item in items)


class SavedLayer(Record):
    """The `Record` of a layer, as a function in `to_module`'s `layers` gets it.

    Its methods give copies for the target library, in which what the file shares stays shared.
    """

    def __init__(self, record: Record, conversion: Conversion) -> None:
        super().__init__(record.name, settings(record), record.version, record.args)
        self._record, self._conversion = record, conversion

    @property
    def library(self) -> Any:
        """The `library` that `to_module` was given."""
        return self._conversion.library

    def parameter(self, name: str) -> Any:
        """Return the tensor in a field as a `Parameter`, or None if it is missing or empty."""
        return self._copy(name, True)

    def tensor(self, name: str) -> Any:
        """Return the tensor in a field as a plain tensor, or None if it is missing or empty."""
        return self._copy(name, False)

    def convert(self, record: Record) -> Any:
        """Return the module for a layer inside this one, such as each of its `modules`."""
        return self._conversion.convert(record, self._record)

    def _copy(self, name: str, as_parameter: bool) -> Any:
        entry, value = self._entries().get(name), self.fields.get(name)
        if entry is None and isinstance(value, pyth.Tensor) and value.numel():
            entry = Entry(value, value, as_parameter)
        weights = self._conversion.weights
        return entry and weights.copy(self.library, self._record, entry, as_parameter)

    def _entries(self) -> dict[str, Entry]:
        return self._conversion.weights.entries(self._record)


class Source(SavedLayer):
    """With checked reads of the fields, and what the built-in classes need beside them."""

    def required(self, name: str) -> Any:
        if self.fields.get(name) is None:
            raise FormatError(f"it has no field `{name}`")
        return self.fields[name]

    def flag(self, name: str) -> bool:
        return is_set(self.fields.get(name))

    def number(self, name: str) -> float:
        if type(value := self.required(name)) not in (int, float):
            raise FormatError(f"its `{name}` must be a number, got {value!r:.80}")
        return float(value)

    def integer(self, name: str) -> int:
        return _as_integer(self.required(name), name)

    def optional(self, name: str) -> int | None:
        """Lua programs also said "no limit" with `math.huge`."""
        value = self.fields.get(name)
        is_huge = isinstance(value, float) and value == math.inf
        return self.integer(name) if is_set(value) and not is_huge else None

    def position(self, name: str) -> int:
        """A dimension or an index, counted from 0. A negative one stays as it is."""
        if (value := self.integer(name)) == 0:
            raise FormatError(f"its `{name}` is 0, but counts from 1")
        return value - (value > 0)

    def sizes(self, name: str) -> tuple[int, ...]:
        return as_sizes(self.required(name), name)

    def window(self, prefix: str) -> tuple[int, ...]:
        """Such as the strides for "d", or the kernel size for "k"."""
        return tuple(self.integer(prefix + axis) for axis in axes(self))

    def has_tensor(self, name: str) -> bool:
        return name in self._entries()

    def shape(self, name: str, rank: int | None = None) -> tuple[int, ...]:
        if not self.has_tensor(name):
            raise FormatError(f"it has no tensor `{name}`")
        shape = tuple(self._entries()[name].checked().shape)
        if rank not in (None, len(shape)):
            raise FormatError(f"its `{name}` must have {rank} dimensions, got shape {shape}")
        return shape

    def register(self, module: Any, name: str, shape: tuple[int, ...] | None = None) -> None:
        """Give a module one of this layer's tensors, as a parameter if Torch7 trained it."""
        found, entry = self.shape(name), self._entries()[name]
        if shape is not None and tuple(shape) != found:
            if math.prod(shape) != math.prod(found):
                raise FormatError(f"its `{name}` must have shape {tuple(shape)}, got {found}")
            entry = self._entries()[name] = entry.reshaped(shape)
        if entry.is_parameter:
            module.register_parameter(name, self.parameter(name))
        else:
            if name in module._parameters:
                delattr(module, name)
            module.register_buffer(name, self.tensor(name))

    def parts(self) -> dict[str, Any]:
        """The modules for the layers that it runs, by name."""
        modules = {}
        for name, part in self._conversion.structure.parts[id(self._record)]:
            modules[name] = self.convert(part)
        return modules

    def empty(self, record: Record, saved: pyth.dtype) -> Any:
        """An empty tensor of a layer's dtype. As a buffer, it follows the module's casts."""
        dtype = self._conversion.weights.dtypes.of(record, saved)
        return self.library.empty(0, dtype=getattr(self.library, dtype._name))

    def empty_output(self) -> Any:
        return self.empty(self._record, output_dtype(self._record))

    def shared(self, key: Hashable, make: Callable[[], Any]) -> Any:
        """What is made from a shared tensor is shared too."""
        if key not in self._conversion.derived:
            self._conversion.derived[key] = make()
        return self._conversion.derived[key]

    @property
    def is_in_place(self) -> bool:
        return self._conversion.in_place.is_kept(self._record)

    @property
    def needs_exact_aliasing(self) -> bool:
        """Whether a result must be a view, or a copy, just where it was in Torch7."""
        return self._conversion.in_place.changes_results

    @property
    def conversion(self) -> Conversion:
        return self._conversion

    @property
    def record(self) -> Record:
        return self._record
