"""Pickling. The `_rebuild_*` names and their arguments are a stored format: see docs/exchange.md.

A tensor refers to its storage's one Python object, so pickle's memo keeps shared storages shared.
"""

from cpython.object cimport PyObject

from pyth._core cimport engine as th
from pyth._core.dtypes cimport dtype, dtype_object
from pyth._core.engine cimport th_view
from pyth._core.generator cimport Generator
from pyth._core.runtime cimport check, install
from pyth._core.shapes cimport as_long, read_shape, read_strides, sizes_of, strides_of
from pyth._core.storage cimport Storage, read_storage, storage_view_base, window
from pyth._core.tensor cimport Tensor, read, wrap
from pyth._interop.buffers cimport storage_from_bytes

import sys

import pyth
from pyth._core.namespace import public
from pyth._core.storage import UntypedStorage, checked_storage_view, storage_as


cdef extern from "Python.h":
    object pickle_buffer "PyPickleBuffer_FromObject"(object exporter)
    PyObject *PyEval_GetGlobals()


cdef int FORMAT = 1
cdef set BUILT_IN_CLASSES = {member for member in vars(pyth).values() if isinstance(member, type)}


cpdef int check_format(version, int known=FORMAT, str kind="format") except -1:
    if version != known:
        raise ValueError(
            f"this pickle has {kind} {version!r}, and this pyth reads format {known}; "
            "upgrade pyth"
        )
    return 0


cdef dtype dtype_by_name(name):
    if type(vars(pyth).get(name)) is not dtype:
        raise ValueError(f"this pyth has no dtype {name!r}; upgrade pyth")
    return getattr(pyth, name)


@public
def _rebuild_dtype(version, *parts):
    check_format(version)
    (name,) = parts
    return dtype_by_name(name)


@public
def _rebuild_storage(version, *parts):
    check_format(version)
    name, data = parts
    return storage_from_bytes(data, dtype_by_name(name).type_num)


@public
def _rebuild_gpu_storage(version, *parts):
    check_format(version)
    index, storage = parts
    return Storage.cuda(storage, index)


@public
def _rebuild_window(version, *parts):
    check_format(version)
    name, parent, offset, size = parts
    start, count = as_long(offset, "pickle", "offset"), as_long(size, "pickle", "size")
    return checked_storage_view(parent, start, count, dtype_by_name(name))


@public
def _rebuild_untyped_storage(version, *parts):
    check_format(version)
    (storage,) = parts
    return Storage.untyped(storage)


@public
def _rebuild_tensor(version, *parts):
    check_format(version)
    storage, offset, size, stride, extras = parts
    cdef Tensor tensor
    if len(size) > th.TH_MAX_RANK:
        from pyth._interop.high_rank import strided_view

        tensor = strided_view(<Storage?>storage, offset, size, stride, extras.get("class"))
    else:
        tensor = view_of(storage, offset, size, stride)
        if "class" in extras:
            plain, tensor = tensor, Tensor.__new__(extras["class"])
            Tensor.__init__(tensor, plain)
    tensor.dim_names = extras.get("names")
    tensor.requires_grad = extras.get("requires_grad", False)
    return tensor


cdef Tensor view_of(storage, offset, size, stride):
    cdef th_view view, source
    read_shape(&view, size, "pickle")
    read_strides(&view, stride, "pickle")
    view.offset = as_long(offset, "pickle", "offset")
    read_storage(storage, &source)
    view.storage, view.dtype = source.storage, source.dtype
    check(th.th_view_check_bounds(&view), "pickle")
    return wrap(&view, "pickle")


@public
def _rebuild_generator(version, *parts):
    check_format(version)
    (state,) = parts
    return Generator().set_state(pyth.ByteTensor(storage_from_bytes(state, th.TH_Byte)))


@public
def _rebuild_gpu_generator(version, *parts):
    check_format(version)
    index, state = parts
    return Generator(index).set_state(pyth.ByteTensor(storage_from_bytes(state, th.TH_Byte)))


@public
def _rebuild_subclass(version, *parts):
    check_format(version)
    cls, plain = parts
    if isinstance(plain, Storage):
        return storage_as(cls, plain)
    cdef int gpu = (<Generator?>plain).gpu
    cdef Generator made = (<object>Generator).__new__(cls)
    made.gpu = gpu
    return Generator.set_state(made, plain.get_state())


cdef inline bint is_user_subclass(instance) except -1:
    return type(instance) not in BUILT_IN_CLASSES


cdef object state_of(instance):
    """Its attributes. Before Python 3.11, `object` has no `__getstate__`."""
    if hasattr(instance, "__getstate__"):
        return instance.__getstate__()
    attributes = getattr(instance, "__dict__", None) or None
    from copyreg import _slotnames

    names = [name for name in _slotnames(type(instance)) if hasattr(instance, name)]
    return (attributes, {name: getattr(instance, name) for name in names}) if names else attributes


def with_class(instance, tuple reduced, rebuild=_rebuild_subclass):
    """How to pickle a storage, given how to pickle one of pyth's own class."""
    if not is_user_subclass(instance):
        return reduced
    from pyth._interop.compact import Reduced

    return rebuild, (FORMAT, type(instance), Reduced(*reduced)), state_of(instance)


def reduce_dtype(dtype self not None):
    return _rebuild_dtype, (FORMAT, self._name)


cdef tuple reduce_plain_storage(Storage self, protocol):
    cdef Storage parent = storage_view_base(self)
    name = dtype_object(self.type_num)._name
    if parent is not None:
        offset = self.data_ptr() - parent.data_ptr()
        return _rebuild_window, (FORMAT, name, parent, offset, len(self))
    if self.is_cuda:
        return _rebuild_gpu_storage, (FORMAT, self.device.index, self.cpu())
    raw = window(self, 0, self.nbytes(), th.TH_Byte, "pickle")
    data = memoryview(raw).tobytes() if protocol < 5 else pickle_buffer(raw)
    return _rebuild_storage, (FORMAT, name, data)


def reduce_storage(Storage self not None, protocol):
    reduced = reduce_plain_storage(self, protocol)
    return with_class(self, reduced) if is_user_subclass(self) else reduced


def reduce_untyped_storage(self):
    UntypedStorage.data_ptr(self)  # which refuses anything else
    return _rebuild_untyped_storage, (FORMAT, self._typed)


cdef object copy_like(Storage model, Storage plain, memo):
    """Give a plain copy the model's class and state, which is copied deeply if there is a memo."""
    if not is_user_subclass(model):
        return plain
    from copy import _reconstruct

    return _reconstruct(model, memo, lambda: storage_as(type(model), plain), (), state_of(model))


def copy_storage(Storage self not None):
    return copy_like(self, Storage.clone(self), None)


def deepcopy_storage(Storage self not None, memo):
    if storage_view_base(self) is None:
        return copy_like(self, Storage.clone(self), memo)
    from copy import deepcopy

    rebuild, parts = reduce_plain_storage(self, 5)
    return copy_like(self, rebuild(*deepcopy(parts, memo)), memo)


cdef tuple reduce_strided(Tensor self):
    cdef th_view view
    storage = self.storage()
    cls, extras = type(self), {}
    if self.ref.tensor == NULL and hasattr(self, "_squeezed"):  # see high_rank.py
        read(self._squeezed, &view)
        cls, size, stride = self._stored_class, tuple(self.shape), self.stride()
    else:
        read(self, &view)
        size, stride = sizes_of(&view), strides_of(&view)
    check(th.th_view_check_bounds(&view), "pickle")
    parts = FORMAT, storage, view.offset, size, stride, extras
    if self.dim_names is not None:
        extras["names"] = self.names
    if self.requires_grad:
        extras["requires_grad"] = True
    if cls in BUILT_IN_CLASSES:
        return _rebuild_tensor, parts, (<object>self).__dict__ or None
    extras["class"] = cls
    return _rebuild_tensor, parts, state_of(self)


def reduce_tensor(Tensor self not None):
    return reduce_strided(self)


cdef bint is_multiprocessing_pickling() except -1:
    """Whether the caller is multiprocessing's pickler. Registering with it would import it."""
    cdef PyObject *names = PyEval_GetGlobals()
    return names != NULL and (<dict>names).get("__name__") == "multiprocessing.reduction"


def reduce_tensor_ex(Tensor self not None, int protocol):
    cdef bint is_plain = self.ref.tensor != NULL and not is_user_subclass(self)
    reduced = reduce_strided(self) if is_plain else self.__reduce__()
    if self.ref.tensor == NULL and vars(self) and len(reduced) == 2:
        # A sparse or quantized tensor's class annotates its internal attributes.
        own = type(self).__annotations__
        added = {name: value for name, value in vars(self).items() if name not in own}
        return (*reduced, added or None)
    if is_multiprocessing_pickling() and reduced[0] is _rebuild_tensor and self.ref.tensor != NULL:
        return reduce_for_multiprocessing(self, reduced)
    return reduced


cdef object reduce_for_multiprocessing(Tensor tensor, reduced):
    from pyth._interop.multiprocessing import storage_in_message

    cdef Storage storage = tensor.storage(), parent = storage_view_base(storage)
    owner = storage if parent is None else parent
    if owner.is_shared():
        return reduced
    sent = storage_in_message(owner, sys._getframe())
    (rebuild, parts, *state), moves = sent.add(tensor, reduced)
    return (receive_tensor, (sent, moves, rebuild, parts), *state)


def receive_tensor(sent, moves, rebuild, parts):
    """First move earlier views to new memory: as `set_`, but keeping names and `requires_grad`."""
    cdef th_view view
    cdef Tensor tensor, source
    for moved, target in moves:
        tensor, source = <Tensor?>moved, <Tensor?>target
        read(tensor, &view)
        read(source, &view)
        if view.dtype != tensor.ref.dtype:
            raise TypeError(f"pickle: a tensor of {tensor.dtype} cannot view {source.dtype}")
        check(th.th_tensor_assign(tensor.ref.tensor, &view), "pickle")
    return rebuild(*parts)


def reduce_generator(Generator self not None):
    if is_user_subclass(self):
        return _rebuild_subclass, (FORMAT, type(self), Generator.clone_state(self)), state_of(self)
    state = bytes(memoryview(self.get_state()))
    if self.gpu >= 0:
        return _rebuild_gpu_generator, (FORMAT, self.gpu, state)
    return _rebuild_generator, (FORMAT, state)


cdef object tensor_or_storage(value, str op):
    if not isinstance(value, (Tensor, Storage)):
        raise TypeError(f"{op}: expected a tensor or a storage, got {type(value).__name__}")
    return value


def size_in_bytes(self) -> int:
    from pyth._interop.compact import data_bytes

    return object.__sizeof__(self) + data_bytes(tensor_or_storage(self, "__sizeof__"))


def dask_token(self) -> tuple[object, ...]:
    from pyth._interop.dask import token

    return token(tensor_or_storage(self, "__dask_tokenize__"))


for cls in (Storage, Tensor):
    install(cls, "__sizeof__", size_in_bytes)
    install(cls, "__dask_tokenize__", dask_token)
install(dtype, "__reduce__", reduce_dtype)
install(Storage, "__reduce_ex__", reduce_storage)
install(Storage, "__copy__", copy_storage)
install(Storage, "__deepcopy__", deepcopy_storage)
install(UntypedStorage, "__reduce__", reduce_untyped_storage)
install(Tensor, "__reduce__", reduce_tensor)
install(Tensor, "__reduce_ex__", reduce_tensor_ex)
install(Generator, "__reduce__", reduce_generator)
