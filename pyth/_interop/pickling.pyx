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
from pyth._core.storage cimport Storage, read_storage, window, window_parent
from pyth._core.tensor cimport Tensor, read, wrap
from pyth._interop.buffers cimport storage_of_bytes

import sys

import pyth
from pyth._core.namespace import public
from pyth._core.storage import checked_window, storage_as


cdef extern from "Python.h":
    object pickle_buffer "PyPickleBuffer_FromObject"(object exporter)
    PyObject *PyEval_GetGlobals()


cdef int FORMAT = 1
cdef set OWN_CLASSES = {member for member in vars(pyth).values() if isinstance(member, type)}


cpdef int check_format(version, int known=FORMAT, str kind="format") except -1:
    if version != known:
        raise ValueError(
            f"this pickle has {kind} {version!r}, and this pyth reads format {known}; "
            "upgrade pyth"
        )
    return 0


cdef dtype dtype_named(name):
    if type(vars(pyth).get(name)) is not dtype:
        raise ValueError(f"this pyth has no element type {name!r}; upgrade pyth")
    return getattr(pyth, name)


@public
def _rebuild_dtype(version, *parts):
    check_format(version)
    (name,) = parts
    return dtype_named(name)


@public
def _rebuild_storage(version, *parts):
    check_format(version)
    name, data = parts
    return storage_of_bytes(data, dtype_named(name).type_num)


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
    return checked_window(parent, start, count, dtype_named(name))


@public
def _rebuild_tensor(version, *parts):
    cdef th_view view, whole
    check_format(version)
    storage, offset, size, stride, extras = parts
    read_shape(&view, size, "pickle")
    read_strides(&view, stride, "pickle")
    view.offset = as_long(offset, "pickle", "offset")
    read_storage(storage, &whole)
    view.storage, view.dtype = whole.storage, whole.dtype
    check(th.th_view_check_bounds(&view), "pickle")
    cdef Tensor tensor = wrap(&view, "pickle")
    if "class" in extras:
        plain, tensor = tensor, Tensor.__new__(extras["class"])
        Tensor.__init__(tensor, plain)
    tensor.dim_names = extras.get("names")
    tensor.requires_grad = extras.get("requires_grad", False)
    return tensor


@public
def _rebuild_generator(version, *parts):
    check_format(version)
    (state,) = parts
    return Generator().set_state(pyth.ByteTensor(storage_of_bytes(state, th.TH_Byte)))


@public
def _rebuild_gpu_generator(version, *parts):
    check_format(version)
    index, state = parts
    return Generator(index).set_state(pyth.ByteTensor(storage_of_bytes(state, th.TH_Byte)))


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


class Reduced:
    """Pickles as whatever the given `__reduce__` result makes."""

    def __init__(self, *reduced):
        self.reduced = reduced

    def __reduce__(self):
        return self.reduced


cdef inline bint is_subclass(instance) except -1:
    return type(instance) not in OWN_CLASSES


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
    if not is_subclass(instance):
        return reduced
    return rebuild, (FORMAT, type(instance), Reduced(*reduced)), state_of(instance)


def reduce_dtype(dtype self not None):
    return _rebuild_dtype, (FORMAT, self._name)


def on_gpu(storage, device):
    """How to pickle a GPU's storage, given its copy on the CPU."""
    return _rebuild_gpu_storage, (FORMAT, device.index, storage)


cdef tuple plain_storage(Storage self, protocol):
    cdef Storage parent = window_parent(self)
    name = dtype_object(self.type_num)._name
    if parent is not None:
        offset = self.data_ptr() - parent.data_ptr()
        return _rebuild_window, (FORMAT, name, parent, offset, len(self))
    if self.is_cuda:
        return on_gpu(self.cpu(), self.device)
    raw = window(self, 0, self.nbytes(), th.TH_Byte, "pickle")
    data = memoryview(raw).tobytes() if protocol < 5 else pickle_buffer(raw)
    return _rebuild_storage, (FORMAT, name, data)


def reduce_storage(Storage self not None, protocol):
    reduced = plain_storage(self, protocol)
    return with_class(self, reduced) if is_subclass(self) else reduced


cdef object copy_like(Storage model, Storage plain, memo):
    """Give a plain copy the model's class and state, which is copied deeply if there is a memo."""
    if not is_subclass(model):
        return plain
    from copy import _reconstruct

    return _reconstruct(model, memo, lambda: storage_as(type(model), plain), (), state_of(model))


def copy_storage(Storage self not None):
    return copy_like(self, Storage.clone(self), None)


def deepcopy_storage(Storage self not None, memo):
    if window_parent(self) is None:
        return copy_like(self, Storage.clone(self), memo)
    from copy import deepcopy

    rebuild, parts = plain_storage(self, 5)
    return copy_like(self, rebuild(*deepcopy(parts, memo)), memo)


cdef tuple tensor_parts(Tensor self):
    cdef th_view view
    storage = self.storage()
    read(self, &view)
    check(th.th_view_check_bounds(&view), "pickle")
    extras = {}
    parts = FORMAT, storage, view.offset, sizes_of(&view), strides_of(&view), extras
    if self.dim_names is not None:
        extras["names"] = self.names
    if self.requires_grad:
        extras["requires_grad"] = True
    if not is_subclass(self):
        return _rebuild_tensor, parts, (<object>self).__dict__ or None
    extras["class"] = type(self)
    return _rebuild_tensor, parts, state_of(self)


def reduce_tensor(Tensor self not None):
    return tensor_parts(self)


cdef bint is_multiprocessing_pickling() except -1:
    """Whether its pickler is the caller. To register with that, pyth would have to import it."""
    cdef PyObject *names = PyEval_GetGlobals()
    return names != NULL and (<dict>names).get("__name__") == "multiprocessing.reduction"


def reduce_tensor_ex(Tensor self not None, int protocol):
    cdef bint is_plain = self.ref.tensor != NULL and not is_subclass(self)
    reduced = tensor_parts(self) if is_plain else self.__reduce__()
    if self.ref.tensor == NULL and vars(self) and len(reduced) == 2:
        # A sparse or quantized tensor's class declares its own parts.
        own = type(self).__annotations__
        added = {name: value for name, value in vars(self).items() if name not in own}
        return (*reduced, added or None)
    if is_multiprocessing_pickling() and reduced[0] is _rebuild_tensor:
        from pyth._interop.multiprocessing import reduce_for_message

        return reduce_for_message(self, reduced, sys._getframe())
    return reduced


def owner_of(Storage storage not None) -> Storage:
    """The storage whose memory this one shows, which is itself unless it is a window."""
    parent = window_parent(storage)
    return storage if parent is None else parent


def repoint(Tensor tensor not None, Tensor source not None) -> None:
    """As `set_`, but the tensor keeps its names and may require gradients."""
    cdef th_view view
    read(tensor, &view)
    read(source, &view)
    if view.dtype != tensor.ref.dtype:
        raise TypeError(f"pickle: a tensor of {tensor.dtype} cannot view {source.dtype}")
    check(th.th_tensor_assign(tensor.ref.tensor, &view), "pickle")


def reduce_generator(Generator self not None):
    if is_subclass(self):
        return _rebuild_subclass, (FORMAT, type(self), Generator.clone_state(self)), state_of(self)
    state = bytes(memoryview(self.get_state()))
    if self.gpu >= 0:
        return _rebuild_gpu_generator, (FORMAT, self.gpu, state)
    return _rebuild_generator, (FORMAT, state)


def size_in_bytes(self) -> int:
    from pyth._interop.dask import bytes_held

    return object.__sizeof__(self) + bytes_held(self)


def dask_token(self) -> tuple[object, ...]:
    from pyth._interop.dask import token

    return token(self)


for holder in (Storage, Tensor):
    install(holder, "__sizeof__", size_in_bytes)
    install(holder, "__dask_tokenize__", dask_token)
install(dtype, "__reduce__", reduce_dtype)
install(Storage, "__reduce_ex__", reduce_storage)
install(Storage, "__copy__", copy_storage)
install(Storage, "__deepcopy__", deepcopy_storage)
install(Tensor, "__reduce__", reduce_tensor)
install(Tensor, "__reduce_ex__", reduce_tensor_ex)
install(Generator, "__reduce__", reduce_generator)
