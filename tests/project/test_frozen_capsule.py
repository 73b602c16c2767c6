"""What extensions that are already built have compiled in from th/cython/capi.h.

It is spelled out here with ctypes, since a test that includes the header would change with it.
"""

import ctypes
from ctypes import PYFUNCTYPE, c_char_p, c_int, c_long, c_void_p, py_object

import pytest
from support import LEGACY_NAMES, counting, storage_class, tensor_class

import pyth
from pyth._core import capi

TENSOR, STORAGE, GENERATOR = 0, 1, 2
TYPES = [name for name in LEGACY_NAMES if name != "bool"]


class Api(ctypes.Structure):
    _fields_ = (
        ("find", PYFUNCTYPE(c_void_p, c_char_p)),
        ("call_catching", PYFUNCTYPE(c_int, c_void_p, c_void_p)),
        ("raise_caught", PYFUNCTYPE(None, c_char_p)),
        ("native", PYFUNCTYPE(c_void_p, py_object, c_int, c_char_p)),
        ("adopt", PYFUNCTYPE(py_object, c_void_p, c_int, c_char_p)),
        ("declare_write", PYFUNCTYPE(c_int, py_object)),
    )


@pytest.fixture(scope="module")
def api():
    find = PYFUNCTYPE(c_void_p, c_char_p, c_int)(("PyCapsule_Import", ctypes.pythonapi))
    return Api.from_address(find(b"pyth._core.capi.api_1", 0))


def test_what_cython_fetches_as_an_extension_loads_is_there():
    assert isinstance(capi.abi_1_with_2348_symbols, type)
    for cls in pyth.Generator, *map(tensor_class, TYPES), *map(storage_class, TYPES):
        assert type(vars(cls)["__pyx_vtable__"]).__name__ == "PyCapsule"


@pytest.mark.parametrize("name", TYPES)
def test_tensors_and_storages_cross_both_ways(api, name):
    element, tensor = LEGACY_NAMES[name].encode(), counting(2, 3, name=name)
    transpose = PYFUNCTYPE(c_void_p, c_void_p, c_int, c_int)(
        api.find(b"TH%sTensor_newTranspose" % element)
    )
    made = api.adopt(transpose(api.native(tensor, TENSOR, element), 0, 1), TENSOR, element)
    assert (made.dtype, made.tolist()) == (tensor.dtype, [[0, 3], [1, 4], [2, 5]])

    storage = tensor.storage()
    struct = api.native(storage, STORAGE, element)
    assert api.call_catching(api.find(b"TH%sStorage_retain" % element), struct) == 0
    assert api.adopt(struct, STORAGE, element) is storage


def test_generators_cross_both_ways(api):
    made = api.adopt(PYFUNCTYPE(c_void_p)(api.find(b"THGenerator_new"))(), GENERATOR, b"")
    seed = PYFUNCTYPE(None, c_void_p, c_long)(api.find(b"THRandom_manualSeed"))
    seed(api.native(made, GENERATOR, b""), 42)
    assert made.initial_seed() == 42


def test_a_write_can_be_declared(api):
    saved = pyth.ones(2)
    loss = (pyth.ones(2, requires_grad=True) * saved).sum()
    assert api.declare_write(saved) == 0
    with pytest.raises(RuntimeError, match="saved"):
        loss.backward()


def test_each_failure_sets_an_exception(api):
    empty = pyth.FloatTensor()
    assert api.call_catching(api.find(b"THFloatTensor_maxall"), empty.cptr) != 0
    with pytest.raises(ValueError, match=r"the caller: .*empty"):
        api.raise_caught(b"the caller")
    with pytest.raises(ImportError, match="THFuture"):
        api.find(b"THFuture")
    with pytest.raises(TypeError, match="expected a LongTensor"):
        api.native(empty, TENSOR, b"Long")
