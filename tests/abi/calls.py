"""Calls Torch7's typed functions with NumPy arrays, in every layout that a caller might use."""

import ctypes
import zlib
from dataclasses import dataclass
from functools import cache

import numpy as np
from abi import operands, reference
from abi.library import C_TYPES

DTYPES = {
    "Byte": "uint8",
    "Char": "int8",
    "Short": "int16",
    "Int": "int32",
    "Long": "int64",
    "Float": "float32",
    "Double": "float64",
}
NAMES = {dtype: name for name, dtype in DTYPES.items()}
INTEGERS, FLOATS = list(DTYPES)[:5], list(DTYPES)[5:]
LAYOUTS = ["dense", "transposed", "gapped"]
UNTOUCHED = 77


@cache
def signatures():
    found = {}
    for group in reference.GROUPS:
        for each in reference.declarations(group):
            returns, _, parameters = each.type.removesuffix(")").partition("(")
            found[each.symbol] = returns, [] if parameters == "void" else parameters.split(", ")
    return found


@dataclass
class Out:
    """Stands for an output among the arguments."""

    expected: np.ndarray


class Tensor(operands.Tensor):
    @classmethod
    def of(cls, library, values, layout="dense"):
        shape = values.shape
        order = range(len(shape)) if layout == "transposed" else reversed(range(len(shape)))
        strides, step = [0] * len(shape), 2 if layout == "gapped" else 1
        for dim in order:
            strides[dim], step = step, step * (shape[dim] + (layout == "gapped"))
        spec = {"size": shape, "stride": strides, "offset": 3, "data": [UNTOUCHED] * (step + 4)}
        tensor = cls.described(library, {"tensor": NAMES[values.dtype.name], **spec})
        tensor.array[...] = values
        return tensor

    @property
    def storage_elements(self):
        storage, dtype = operands.borrow_storage(self).fields, np.dtype(DTYPES[self.element])
        memory = (ctypes.c_char * (storage.size * dtype.itemsize)).from_address(storage.data)
        return np.frombuffer(memory, dtype)

    @property
    def strides(self):
        return self._longs(self.fields.stride)

    @property
    def array(self):
        if self.fields.nDimension == 0:
            return np.empty(0, DTYPES[self.element])
        elements = self.storage_elements[self.fields.storageOffset :]
        steps = [stride * elements.itemsize for stride in self.strides]
        return np.lib.stride_tricks.as_strided(elements, self._longs(self.fields.size), steps)


class Caller:
    def __init__(self, library, element, seed):
        self.library, self.element, self.dtype = library, element, np.dtype(DTYPES[element])
        self.rng = np.random.default_rng(zlib.crc32(seed.encode()))
        self.held = []

    def close(self):
        for each in self.held:
            each.free()

    def values(self, *shape, low=-40, high=40):
        """Floats are multiples of 1/8, so that short sums and products are exact."""
        low = max(low, 0) if self.element == "Byte" else low
        if self.element in FLOATS:
            return (self.rng.integers(8 * low, 8 * high, shape) / 8).astype(self.dtype)
        return self.rng.integers(low, high, shape).astype(self.dtype)

    def tensor(self, values=None, layout="dense", element=None):
        if values is None or values.size == 0:
            element = element or (self.element if values is None else NAMES[values.dtype.name])
            made = Tensor.described(self.library, {"tensor": element})
        else:
            made = Tensor.of(self.library, values, layout)
        self.held.append(made)
        return made

    def sizes(self, *sizes):
        self.held.append(operands.Storage.holding(self.library, "Long", sizes))
        return self.held[-1]

    def convert(self, value, c_type):
        if c_type == "char" and isinstance(value, str):
            return ctypes.c_char(value.encode())
        if (c_type := c_type.removeprefix("const ")) in C_TYPES:
            return C_TYPES[c_type](value)
        if isinstance(value, np.ndarray):
            is_tensor = "Tensor" in c_type
            return self.tensor(value).argument if is_tensor else ctypes.c_void_p(value.ctypes.data)
        if isinstance(value, list):
            return (ctypes.c_void_p * len(value))(*(each.argument for each in value))
        return value.encode() if isinstance(value, str) else getattr(value, "argument", value)

    def call(self, name, *arguments, family="Tensor", error=None):
        symbol = f"TH{self.element}{family}_{name}"
        returns, types = signatures()[symbol]
        converted = [self.convert(*pair) for pair in zip(arguments, types, strict=True)]
        self.library.errors.clear()
        result = self.library.call(symbol, *converted, returns=C_TYPES[returns])
        assert [which for which, _ in self.library.errors] == ([] if error is None else [error]), (
            self.library.errors
        )
        return result

    def laid_out(self, arguments):
        def place(each):
            if isinstance(each, list):
                return [place(part) for part in each]
            is_array = isinstance(each, np.ndarray)
            return self.tensor(each, self.rng.choice(LAYOUTS)) if is_array else each

        return place(list(arguments))

    def assert_equal(self, actual, expected, tolerance):
        expected = np.atleast_1d(expected)
        assert actual.shape == (expected.shape if expected.size else (0,))
        if expected.size and tolerance and actual.dtype.kind == "f":
            limit = tolerance * np.finfo(actual.dtype).eps
            np.testing.assert_allclose(actual, expected, rtol=limit, atol=limit)
        elif expected.size:
            np.testing.assert_array_equal(actual, expected.astype(actual.dtype))

    def check(self, name, *arguments, tolerance=0):
        """Try outputs that are new, of a wrong size, of the right one, and each input in turn.

        `tolerance` is in units of the type's epsilon.
        """
        outputs = {at: each for at, each in enumerate(arguments) if isinstance(each, Out)}
        inputs = [at for at, each in enumerate(arguments) if isinstance(each, np.ndarray)]
        types = signatures()[f"TH{self.element}Tensor_{name}"][1]
        for mode in ["new", "wrong size", *LAYOUTS, *inputs]:
            given = self.laid_out(arguments)
            for at, out in outputs.items():
                dtype = DTYPES[types[at].removeprefix("TH").removesuffix("Tensor*")]
                if mode in inputs and types[at] == types[mode] and given[mode] not in given[:at]:
                    given[at] = given[mode]
                elif mode in LAYOUTS:
                    given[at] = self.tensor(np.ones(np.shape(out.expected) or 1, dtype), mode)
                else:
                    given[at] = self.tensor(
                        np.ones((1, 11, 1, 1, 1, 1) * (mode != "new") or 0, dtype)
                    )
            self.call(name, *given)
            for at, out in outputs.items():
                self.assert_equal(given[at].array, out.expected, tolerance)
                if mode == "gapped" and given[at].array.size:
                    given[at].array[...] = UNTOUCHED
                    assert (given[at].storage_elements == UNTOUCHED).all(), "a gap was written"
            for at in inputs:
                if all(given[at] is not given[output] for output in outputs):
                    self.assert_equal(given[at].array, arguments[at], 0)

    def check_update(self, name, expected, *arguments, tolerance=0):
        """For a function that changes its first argument in place."""
        for _ in range(4):
            given = self.laid_out(arguments)
            self.call(name, *given)
            self.assert_equal(given[0].array, expected, tolerance)

    def check_result(self, name, expected, *arguments, tolerance=0):
        for _ in range(4):
            result = self.call(name, *self.laid_out(arguments))
            limit = tolerance * np.finfo(self.dtype).eps if self.element in FLOATS else 0
            if limit or expected != expected:
                np.testing.assert_allclose(result, expected, rtol=limit)
            else:
                assert result == expected
