"""libTH through ctypes, with its structs taken from layout.json rather than from pyth."""

import ctypes
import os
import shutil
from functools import cache
from pathlib import Path
from unittest import mock

from abi.reference import LAYOUT
from build_th import OPENBLAS

import pyth

SCALARS = {
    "void": None,
    "uchar": ctypes.c_ubyte,
    "char": ctypes.c_byte,
    "short": ctypes.c_short,
    "int": ctypes.c_int,
    "long": ctypes.c_long,
    "ulong": ctypes.c_ulong,
    "float": ctypes.c_float,
    "double": ctypes.c_double,
}
C_TYPES = {
    **SCALARS,
    "unsigned char": ctypes.c_ubyte,
    "unsigned long": ctypes.c_ulong,
    "ptrdiff_t": ctypes.c_ssize_t,
    "THHalf": ctypes.c_ushort,
}
ELEMENTS = {name: C_TYPES[each["elem"]] for name, each in LAYOUT["element_types"].items()}

_GeneralHandler = ctypes.CFUNCTYPE(None, ctypes.c_char_p, ctypes.c_void_p)
_ArgumentHandler = ctypes.CFUNCTYPE(None, ctypes.c_int, ctypes.c_char_p, ctypes.c_void_p)


def _field_type(text):
    if text.endswith("*"):
        return ctypes.c_void_p
    element, _, length = text.rstrip("]").partition("[")
    return C_TYPES[element] * int(length) if length else C_TYPES[element]


@cache
def struct(name):
    fields = [
        (each["name"], _field_type(each["type"])) for each in LAYOUT["structs"][name]["fields"]
    ]
    return type(name, (ctypes.Structure,), {"_fields_": fields})


def read_array(c_type, address, count):
    return list((c_type * count).from_address(address)) if count else []


class Library:
    """A private copy of libTH, so that its instruction set and handlers affect no other test."""

    def __init__(self, folder, isa):
        (folder / OPENBLAS).symlink_to(Path(pyth.get_library()).with_name(OPENBLAS))
        with mock.patch.dict(os.environ, PYTH_ISA=isa):
            self._loaded = ctypes.CDLL(shutil.copy(pyth.get_library(), folder))
        self.isa = self.call("th_isa_name", returns=ctypes.c_char_p).decode()

        # Each error is "general" or an argument number, with its message.
        self.errors = []
        self._handlers = (
            _GeneralHandler(lambda message, _: self.errors.append(("general", message))),
            _ArgumentHandler(lambda number, message, _: self.errors.append((number, message))),
        )
        self.call("THSetDefaultErrorHandler", self._handlers[0], None)
        self.call("THSetDefaultArgErrorHandler", self._handlers[1], None)

    def call(self, symbol, *arguments, returns=None):
        function = self._loaded[symbol]
        function.restype = returns
        return function(*arguments)

    def new(self, symbol, *arguments):
        return ctypes.c_void_p(self.call(symbol, *arguments, returns=ctypes.c_void_p))
