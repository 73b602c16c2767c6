"""The calls in a pickle that make Python's containers and NumPy's arrays. None is ever imported."""

from __future__ import annotations

from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Callable
from typing import Any

from pyth._serialization import numpy_arrays
from pyth._serialization.numpy_arrays import is_numpy
from pyth._serialization.objects import Record
from pyth._serialization.pytorch.torch_tensors import whole
from pyth._serialization.pytorch.unpickling import Unpickler, global_name, is_word

_RULES: dict[str, Callable[..., Any]] = {}
FACTORIES = (bool, int, float, complex, str, bytes, tuple, list, dict, set, frozenset)
# A pickle of `save` calls one of these on a 0-dim array. Each spelling is in every NumPy.
SCALAR_TYPES = {
    *(f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)),
    *("float16", "float32", "float64", "longdouble", "complex64", "complex128", "clongdouble"),
    *("bool_", "str_", "bytes_", "void", "datetime64", "timedelta64"),
}


def rule(*names: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """A rule that returns NotImplemented leaves the call a record."""

    def register(function: Callable[..., Any]) -> Callable[..., Any]:
        _RULES.update(dict.fromkeys(names, function))
        return function

    return register


def _builtin(name: str) -> tuple[str, str]:
    return f"builtins.{name}", f"__builtin__.{name}"


def _numpy(name: str) -> tuple[str, str]:
    return f"numpy.core.{name}", f"numpy._core.{name}"


_FACTORY_NAMED: dict[str, Any] = {"__builtin__.long": int, "__builtin__.unicode": str}
_FACTORY_NAMED |= {name: cls for cls in FACTORIES for name in _builtin(cls.__name__)}


class PythonUnpickler(Unpickler):
    def call(self, name: str, args: tuple[Any, ...]) -> Any:
        self.budget.spend(len(args))
        made = _RULES[name](self, *args) if name in _RULES else NotImplemented
        return super().call(name, args) if made is NotImplemented else made

    def with_state(self, target: Any, state: Any) -> Any:
        """NumPy's arrays start empty, and then get their data."""
        array = NotImplemented
        if isinstance(target, Record) and type(state) is tuple:
            if target.name in _numpy("multiarray._reconstruct") and len(state) == 5:
                array = self._array_of_state(state)
            elif target.name == "numpy.ma.core._mareconstruct" and len(state) == 7:
                array = self._masked_array_of_state(state)
        return super().with_state(target, state) if array is NotImplemented else array

    @rule("collections.OrderedDict")
    def ordered_dict(self, items: Any = None) -> Any:
        return OrderedDict() if items is None else OrderedDict(self.budget.pairs(items))

    @rule("collections.Counter")
    def counter(self, counts: Any = ()) -> Any:
        return Counter(dict(self.budget.pairs(counts)))

    @rule("collections.defaultdict")
    def default_dict(self, factory: Any = None) -> Any:
        known = _FACTORY_NAMED.get(global_name(factory) or "")
        return defaultdict(known) if known or factory is None else NotImplemented

    @rule("collections.deque")
    def deque(self, items: Any = (), longest: Any = None) -> Any:
        return deque(self.budget.copy_of(items), longest)

    @rule(*_builtin("set"))
    def set(self, items: Any = ()) -> Any:
        return set(map(self.budget.key, self.budget.copy_of(items)))

    @rule(*_builtin("frozenset"))
    def frozenset(self, items: Any = ()) -> Any:
        return frozenset(self.set(items))

    @rule("builtins.range", "__builtin__.xrange")
    def range(self, *bounds: Any) -> Any:
        fits = all(type(bound) is int and bound.bit_length() <= 64 for bound in bounds)
        return range(*bounds) if fits else NotImplemented

    @rule(*_builtin("complex"))
    def complex(self, real: Any, imaginary: Any) -> Any:
        return complex(real, imaginary)

    @rule("_codecs.encode", *_builtin("bytes"))
    def bytes(self, data: Any = b"", encoding: Any = None) -> Any:
        if isinstance(data, str) and is_word(encoding, "latin1", "latin-1"):
            return self.budget.copy_of(data).encode("latin-1")
        return data if type(data) is bytes else NotImplemented

    @rule(*_builtin("bytearray"))
    def bytearray(self, *args: Any) -> Any:
        data = self.bytes(*args)
        return data if data is NotImplemented else bytearray(self.budget.copy_of(data))

    @rule("copyreg._reconstructor", "copy_reg._reconstructor")
    def instance(self, cls: Any, base: Any, value: Any) -> Any:
        name = global_name(cls)
        if name is None:
            return NotImplemented
        if isinstance(value, dict):
            return Record(name, dict(self.budget.pairs(value)))
        return Record(name, args=() if value is None else (value,))

    def _sizes(self, shape: Any) -> list[int]:
        return list(map(whole, self.budget.copy_of(shape)))

    def _copied_array(self, data: Any, dtype: Any, shape: Any, by_columns: bool) -> Any:
        """As NumPy's own pickles give it: writable, and in the machine's byte order."""
        if dtype is None or type(data) is list:
            return NotImplemented
        memory = bytearray(self.as_bytes(data))
        array = numpy_arrays.array_on(memory, dtype, self._sizes(shape), by_columns)
        return array if dtype.isnative else array.byteswap(True).view(dtype.newbyteorder("="))

    def _array_of_state(self, state: tuple[Any, ...]) -> Any:
        _, shape, dtype, by_columns, data = state[:5]
        return self._copied_array(data, numpy_arrays.pickled_type(dtype), shape, bool(by_columns))

    def _masked_array_of_state(self, state: tuple[Any, ...]) -> Any:
        array = self._array_of_state(state)
        if array is NotImplemented:
            return array
        import numpy

        mask = self._copied_array(state[5], numpy.dtype(bool), state[1], bool(state[3]))
        return self.masked_array(array, mask, None, False, True, 0, state[6], True, False)

    @rule(*_numpy("numeric._frombuffer"))
    def buffer_array(self, data: Any, dtype: Any, shape: Any, order: Any, axes: Any = None) -> Any:
        stored = numpy_arrays.pickled_type(dtype)
        array = self._copied_array(data, stored, shape, is_word(order, "F"))
        if axes is None or array is NotImplemented:
            return array
        return array.transpose(self._sizes(axes))

    @rule(*_numpy("multiarray.scalar"))
    def pickled_scalar(self, dtype: Any, data: Any = None) -> Any:
        has_bytes = isinstance(data, (str, bytes))
        array = self.buffer_array(data, dtype, (), "C") if has_bytes else NotImplemented
        return array if array is NotImplemented else array.item()

    @rule("numpy.ndarray")
    def array(self, shape: Any, dtype: Any = None, memory: Any = None, *layout: Any) -> Any:
        """The form that `save` writes, which needs no copy and no private name of NumPy's."""
        if type(memory) is not bytearray or len(layout) != 3:
            return NotImplemented
        stored = numpy_arrays.described_type(dtype, self.budget)
        self.budget.spend(len(memory))
        return numpy_arrays.array_on(memory, stored, self._sizes(shape), is_word(layout[2], "F"))

    @rule(*(f"numpy.{name}" for name in SCALAR_TYPES))
    def scalar(self, array: Any = None, *rest: Any) -> Any:
        if not (is_numpy(array) and array.ndim == 0):
            return NotImplemented
        self.budget.spend(array.nbytes)
        return array[()]

    @rule("numpy.ma.MaskedArray")
    def masked_array(self, data: Any = None, mask: Any = None, *options: Any) -> Any:
        if not numpy_arrays.was_saved_as_array(data) or len(options) != 7:
            return NotImplemented
        import numpy.ma

        fill, is_hard = options[4], options[6] is True
        for part in (mask, fill):
            if part is not None and not is_numpy(part, "generic"):
                if not numpy_arrays.was_saved_as_array(part):
                    raise TypeError(f"a masked array holds a {type(part).__name__}")
                self.budget.spend(part.nbytes)
        self.budget.spend(data.nbytes)
        try:
            return numpy.ma.MaskedArray(data, mask, fill_value=fill, hard_mask=is_hard)
        except numpy.ma.MAError as error:
            raise ValueError(str(error)) from None
