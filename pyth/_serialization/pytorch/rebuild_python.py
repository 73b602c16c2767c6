"""Rebuild functions for Python's containers and NumPy's arrays. None of theirs is called."""

from __future__ import annotations

import re
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Callable
from typing import Any

from pyth._serialization.limits import as_size
from pyth._serialization.numpy_arrays import array_from_buffer, dtype_from_descr, is_numpy
from pyth._serialization.objects import Record
from pyth._serialization.pytorch.unpickler import Unpickler, as_text, equals_text, global_name

_REBUILD_FUNCTIONS: dict[str, Callable[..., Any]] = {}
_PICKLED_DTYPE = re.compile(r"b1|[iu][1248]|f[248]|c8|c16|[SU][1-9][0-9]{0,6}")
FACTORIES = (bool, int, float, complex, str, bytes, tuple, list, dict, set, frozenset)
# A pickle of `save` calls one of these on a 0-dim array. Each name is in every NumPy.
SCALAR_TYPES = {
    *(f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)),
    *("float16", "float32", "float64", "longdouble", "complex64", "complex128", "clongdouble"),
    *("bool_", "str_", "bytes_", "void", "datetime64", "timedelta64"),
}


def rebuilds(*names: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Register a method for calls of these globals. NotImplemented from it gives a record."""

    def register(function: Callable[..., Any]) -> Callable[..., Any]:
        _REBUILD_FUNCTIONS.update(dict.fromkeys(names, function))
        return function

    return register


def _builtin(name: str) -> tuple[str, str]:
    return f"builtins.{name}", f"__builtin__.{name}"


def _numpy(name: str) -> tuple[str, str]:
    return f"numpy.core.{name}", f"numpy._core.{name}"


_FACTORY_BY_NAME: dict[str, Any] = {"__builtin__.long": int, "__builtin__.unicode": str}
_FACTORY_BY_NAME |= {name: cls for cls in FACTORIES for name in _builtin(cls.__name__)}


def _pickled_dtype(dtype: Any) -> Any:
    """The dtype that NumPy pickled, or None if it holds objects, dates or structures."""
    code = as_text(dtype.args[0]) if isinstance(dtype, Record) and dtype.args else None
    if not (isinstance(code, str) and _PICKLED_DTYPE.fullmatch(code)):
        return None
    import numpy

    is_big_endian = equals_text(dtype.fields["state"][1], ">")
    return numpy.dtype(code).newbyteorder(">" if is_big_endian else "<")


class PythonUnpickler(Unpickler):
    def call(self, name: str, args: tuple[Any, ...]) -> Any:
        self.budget.charge(len(args))
        rebuild = _REBUILD_FUNCTIONS.get(name)
        result = rebuild(self, *args) if rebuild else NotImplemented
        return super().call(name, args) if result is NotImplemented else result

    def set_state(self, target: Any, state: Any) -> Any:
        """NumPy's arrays start empty, and then get their data."""
        array = NotImplemented
        if isinstance(target, Record) and type(state) is tuple:
            if target.name in _numpy("multiarray._reconstruct") and len(state) == 5:
                array = self._array_of_state(state)
            elif target.name == "numpy.ma.core._mareconstruct" and len(state) == 7:
                array = self._masked_array_of_state(state)
        return super().set_state(target, state) if array is NotImplemented else array

    @rebuilds("collections.OrderedDict")
    def ordered_dict(self, items: Any = None) -> Any:
        return OrderedDict() if items is None else OrderedDict(self.budget.pairs(items))

    @rebuilds("collections.Counter")
    def counter(self, counts: Any = ()) -> Any:
        return Counter(dict(self.budget.pairs(counts)))

    @rebuilds("collections.defaultdict")
    def default_dict(self, factory: Any = None) -> Any:
        known = _FACTORY_BY_NAME.get(global_name(factory) or "")
        return defaultdict(known) if known or factory is None else NotImplemented

    @rebuilds("collections.deque")
    def deque(self, items: Any = (), maxlen: Any = None) -> Any:
        return deque(self.budget.charge_len(items), maxlen)

    @rebuilds(*_builtin("set"))
    def set(self, items: Any = ()) -> Any:
        return set(map(self.budget.check_key, self.budget.charge_len(items)))

    @rebuilds(*_builtin("frozenset"))
    def frozenset(self, items: Any = ()) -> Any:
        return frozenset(self.set(items))

    @rebuilds("builtins.range", "__builtin__.xrange")
    def range(self, *bounds: Any) -> Any:
        fits = all(type(bound) is int and bound.bit_length() <= 64 for bound in bounds)
        return range(*bounds) if fits else NotImplemented

    @rebuilds(*_builtin("complex"))
    def complex(self, real: Any, imaginary: Any) -> Any:
        return complex(real, imaginary)

    @rebuilds("_codecs.encode", *_builtin("bytes"))
    def bytes(self, data: Any = b"", encoding: Any = None) -> Any:
        if isinstance(data, str) and equals_text(encoding, "latin1", "latin-1"):
            return self.budget.charge_len(data).encode("latin-1")
        return data if type(data) is bytes else NotImplemented

    @rebuilds(*_builtin("bytearray"))
    def bytearray(self, *args: Any) -> Any:
        data = self.bytes(*args)
        return data if data is NotImplemented else bytearray(self.budget.charge_len(data))

    @rebuilds("copyreg._reconstructor", "copy_reg._reconstructor")
    def instance(self, cls: Any, base: Any, value: Any) -> Any:
        name = global_name(cls)
        if name is None:
            return NotImplemented
        if isinstance(value, dict):
            return Record(name, dict(self.budget.pairs(value)))
        return Record(name, args=() if value is None else (value,))

    def _sizes(self, shape: Any) -> list[int]:
        return list(map(as_size, self.budget.charge_len(shape)))

    def _copied_array(self, data: Any, dtype: Any, shape: Any, fortran_order: bool) -> Any:
        """As NumPy's own pickles give it: writable, and in the machine's byte order."""
        if dtype is None or type(data) is list:
            return NotImplemented
        memory = bytearray(self.as_bytes(data))
        array = array_from_buffer(memory, dtype, self._sizes(shape), fortran_order)
        return array if dtype.isnative else array.byteswap(True).view(dtype.newbyteorder("="))

    def _array_of_state(self, state: tuple[Any, ...]) -> Any:
        _, shape, dtype, fortran_order, data = state[:5]
        return self._copied_array(data, _pickled_dtype(dtype), shape, bool(fortran_order))

    def _masked_array_of_state(self, state: tuple[Any, ...]) -> Any:
        array = self._array_of_state(state)
        if array is NotImplemented:
            return array
        import numpy

        mask = self._copied_array(state[5], numpy.dtype(bool), state[1], bool(state[3]))
        return self.masked_array(array, mask, None, False, True, 0, state[6], True, False)

    @rebuilds(*_numpy("numeric._frombuffer"))
    def buffer_array(self, data: Any, dtype: Any, shape: Any, order: Any, axes: Any = None) -> Any:
        stored = _pickled_dtype(dtype)
        array = self._copied_array(data, stored, shape, equals_text(order, "F"))
        if axes is None or array is NotImplemented:
            return array
        return array.transpose(self._sizes(axes))

    @rebuilds(*_numpy("multiarray.scalar"))
    def pickled_scalar(self, dtype: Any, data: Any = None) -> Any:
        has_bytes = isinstance(data, (str, bytes))
        array = self.buffer_array(data, dtype, (), "C") if has_bytes else NotImplemented
        return array if array is NotImplemented else array.item()

    @rebuilds("numpy.ndarray")
    def array(self, shape: Any, dtype: Any = None, memory: Any = None, *layout: Any) -> Any:
        """The form that `save` writes, which needs no copy and no private name of NumPy's."""
        if type(memory) is not bytearray or len(layout) != 3:
            return NotImplemented
        stored = dtype_from_descr(dtype, self.budget)
        self.budget.charge(len(memory))
        return array_from_buffer(memory, stored, self._sizes(shape), equals_text(layout[2], "F"))

    @rebuilds(*(f"numpy.{name}" for name in SCALAR_TYPES))
    def scalar(self, array: Any = None, *rest: Any) -> Any:
        if not (is_numpy(array) and array.ndim == 0):
            return NotImplemented
        self.budget.charge(array.nbytes)
        return array[()]

    @rebuilds("numpy.ma.MaskedArray")
    def masked_array(self, data: Any = None, mask: Any = None, *options: Any) -> Any:
        if not is_numpy(data) or len(options) != 7:
            return NotImplemented
        import numpy.ma

        fill, is_hard = options[4], options[6] is True
        for part in (mask, fill):
            if part is not None and not is_numpy(part, "generic"):
                if not is_numpy(part):
                    raise TypeError(f"a masked array holds a {type(part).__name__}")
                self.budget.charge(part.nbytes)
        self.budget.charge(data.nbytes)
        try:
            return numpy.ma.MaskedArray(data, mask, fill_value=fill, hard_mask=is_hard)
        except numpy.ma.MAError as error:
            raise ValueError(str(error)) from None
