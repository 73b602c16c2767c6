"""Pickling. The `_rebuild_*` names and their arguments are a stored format: see docs/exchange.md.

A tensor refers to its storage's one Python object, so pickle's memo keeps shared storages shared.
"""

from pyth._core cimport engine as th
from pyth._core.buffers cimport storage_of_bytes
from pyth._core.dtypes cimport dtype, dtype_of
from pyth._core.engine cimport th_view
from pyth._core.generator cimport Generator
from pyth._core.runtime cimport check, install
from pyth._core.shapes cimport as_long, read_shape, read_strides, sizes_of, strides_of
from pyth._core.storage cimport Storage, read_storage, window, window_parent
from pyth._core.tensor cimport Tensor, read, wrap

from pyth._core.namespace import NAMES, public
from pyth._core.storage import checked_window


cdef extern from "Python.h":
    object pickle_buffer "PyPickleBuffer_FromObject"(object exporter)


cdef int FORMAT = 1


cpdef int check_format(version, int known=FORMAT, str kind="format") except -1:
    if version != known:
        raise ValueError(
            f"this pickle has {kind} {version!r}, and this pyth reads format {known}; "
            "upgrade pyth-tensor"
        )
    return 0


cdef dtype dtype_named(name):
    if type(NAMES.get(name)) is not dtype:
        raise ValueError(f"this pyth has no element type {name!r}; upgrade pyth-tensor")
    return NAMES[name]


@public
def _rebuild_dtype(version, *parts):
    check_format(version)
    (name,) = parts
    return dtype_named(name)


@public
def _rebuild_storage(version, *parts):
    check_format(version)
    name, data = parts
    return storage_of_bytes(data, dtype_named(name).tag)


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
    check(th.th_view_check_extent(&view), "pickle")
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
    return Generator().set_state(NAMES["ByteTensor"](storage_of_bytes(state, th.TH_Byte)))


@public
def _rebuild_gpu_generator(version, *parts):
    check_format(version)
    index, state = parts
    return Generator(index).set_state(NAMES["ByteTensor"](storage_of_bytes(state, th.TH_Byte)))


def reduce_dtype(dtype self not None):
    return _rebuild_dtype, (FORMAT, self._name)


def reduce_storage(Storage self not None, protocol):
    cdef Storage parent = window_parent(self)
    name = dtype_of(self.tag)._name
    if parent is not None:
        offset = self.data_ptr() - parent.data_ptr()
        return _rebuild_window, (FORMAT, name, parent, offset, len(self))
    if self.is_cuda:
        return _rebuild_gpu_storage, (FORMAT, self.device.index, self.cpu())
    raw = window(self, 0, self.nbytes(), th.TH_Byte, "pickle")
    data = memoryview(raw).tobytes() if protocol < 5 else pickle_buffer(raw)
    return _rebuild_storage, (FORMAT, name, data)


def copy_storage(Storage self not None):
    return self.clone()


def deepcopy_storage(Storage self not None, memo):
    if window_parent(self) is None:
        return self.clone()
    from copy import deepcopy

    rebuild, parts = reduce_storage(self, 5)
    return rebuild(*deepcopy(parts, memo))


cdef object state_of(instance):
    """What a subclass adds. Before Python 3.11, `object` has no `__getstate__`."""
    if hasattr(instance, "__getstate__"):
        return instance.__getstate__()
    return getattr(instance, "__dict__", None) or None


def reduce_tensor(Tensor self not None):
    cdef th_view view
    storage = self.storage()
    read(self, &view)
    check(th.th_view_check_extent(&view), "pickle")
    extras = {}
    parts = FORMAT, storage, view.offset, sizes_of(&view), strides_of(&view), extras
    if self.dim_names is not None:
        extras["names"] = self.names
    if self.requires_grad:
        extras["requires_grad"] = True
    if NAMES.get(type(self).__name__) is type(self):
        return _rebuild_tensor, parts, None
    extras["class"] = type(self)
    return _rebuild_tensor, parts, state_of(self)


def reduce_generator(Generator self not None):
    state = bytes(memoryview(self.get_state()))
    if self.gpu >= 0:
        return _rebuild_gpu_generator, (FORMAT, self.gpu, state)
    return _rebuild_generator, (FORMAT, state)


def size_in_bytes(self) -> int:
    from pyth._dask import bytes_held

    return object.__sizeof__(self) + bytes_held(self)


def dask_token(self) -> tuple[object, ...]:
    from pyth._dask import token

    return token(self)


for holder in (Storage, Tensor):
    install(holder, "__sizeof__", size_in_bytes)
    install(holder, "__dask_tokenize__", dask_token)
install(dtype, "__reduce__", reduce_dtype)
install(Storage, "__reduce_ex__", reduce_storage)
install(Storage, "__copy__", copy_storage)
install(Storage, "__deepcopy__", deepcopy_storage)
install(Tensor, "__reduce__", reduce_tensor)
install(Generator, "__reduce__", reduce_generator)
