"""The storage classes."""

cimport cython
from cpython.number cimport PyIndex_Check
from cpython.object cimport PyObject, PyTypeObject

from pyth._core cimport engine as th
from pyth._core.basic_indexing cimport apply_key, basic_key
from pyth._core.buffer_protocol cimport export_buffer, release_buffer
from pyth._core.dtypes cimport (
    as_dtype, become, default_dtype, dtype_object, dtype_of_class, make_typed_classes
)
from pyth._core.elements cimport check_cast, nested_lists, only_element, store_element
from pyth._core.runtime cimport (
    as_device, check, check_self, chosen_gpu, device_object, export_class
)
from pyth._core.shapes cimport as_long
from pyth._core.version_counter cimport bump_storage_version, bump_view_version
from pyth._core.writing cimport copy_paired, fill_view

import pyth


cdef extern from "Python.h":
    Py_ssize_t Py_REFCNT(PyObject *instance)


# A struct has one Python object at a time, so that pickle and deepcopy can see what is shared. This
# maps the struct's address to the object's, and holds no reference.
cdef dict WRAPPERS = {}
cdef dict UNTYPED = {}  # the same, for its `UntypedStorage`


cdef inline PyObject *wrapper_of(th_storage *storage) except? NULL:
    return <PyObject *><size_t>WRAPPERS.get(<size_t>storage, 0)


# Makes a storage from (data, dtype). It belongs to a higher module, which registers it.
cdef object storage_builder


cdef void set_storage_builder(builder) noexcept:
    global storage_builder
    storage_builder = builder


cdef class Storage:
    """Storage(source=0, /)\n--\n
    A flat, reference-counted array of one dtype, which tensors view.

    `source` is a number of uninitialized elements, or a sequence or buffer of values to copy.
    Use a typed class such as `FloatStorage`; this one holds the default type.
    """

    def __init__(self, source: Any = 0, /) -> None:
        cdef int typed = dtype_of_class(type(self), TYPED)
        cdef th_dtype dtype = default_dtype() if typed < 0 else <th_dtype>typed
        cdef Storage made
        if PyIndex_Check(source) and getattr(source, "ndim", 0) == 0:
            made = new_storage(dtype, as_long(source, "Storage", "size"), "Storage")
        else:
            made = storage_builder(source, dtype_object(dtype))
        if self.storage != NULL:
            raise TypeError("Storage: this storage has already been constructed")
        self.storage, made.storage = made.storage, NULL
        self.type_num = dtype
        WRAPPERS[<size_t>self.storage] = <size_t><PyObject *>self
        if type(self) is Storage:
            become(self, TYPED[<int>dtype])

    def __dealloc__(self):
        if self.storage != NULL and wrapper_of(self.storage) == <PyObject *>self:
            del WRAPPERS[<size_t>self.storage]
        th.th_storage_release(self.storage)

    @property
    def dtype(self) -> dtype:
        """The dtype."""
        return dtype_object(self.type_num)

    @property
    def device(self) -> device:
        """Where the memory is."""
        return device_object(th.th_storage_device(self.storage))

    @property
    def is_cuda(self) -> bool:
        """Whether the memory is on a GPU."""
        return th.th_storage_device(self.storage) != NULL

    def size(self) -> int:
        """Return the number of elements."""
        return struct_of(self).size

    def element_size(self) -> int:
        """Return the bytes in one element."""
        check_self(self, Storage)
        return th.th_item_size(self.type_num)

    def nbytes(self) -> int:
        """Return the bytes in all the elements."""
        return struct_of(self).size * th.th_item_size(self.type_num)

    def data_ptr(self) -> int:
        """Return the address of the first element. A resize may move it."""
        return <size_t>struct_of(self).data

    def resizable(self) -> bool:
        """Return whether the storage owns memory that it can resize."""
        return th.th_storage_flags(struct_of(self)) & th.TH_STORAGE_RESIZABLE != 0

    def resize_(self, size: int) -> Self:
        """Change the number of elements, keeping the values; new ones are uninitialized.

        Raises BufferError while the memory is exported. A tensor that no longer fits in the
        storage raises whenever its elements are used.
        """
        cdef long count = as_long(size, "resize_", "size")
        check(th.th_storage_resize(struct_of(self), self.type_num, count), "resize_")
        bump_storage_version(self.storage)
        return self

    def fill_(self, value: Number) -> Self:
        """Set every element to `value`."""
        assign_number(self, Ellipsis, value, "fill_")
        return self

    def copy_(self, Storage source not None, non_blocking: bool = False) -> Self:
        """Copy and convert the elements of a storage of the same size."""
        cdef th_view dst, src
        check_cast(source.type_num, self.type_num)
        read_storage(self, &dst)
        read_storage(source, &src)
        if dst.dim[0].size != src.dim[0].size:
            raise ValueError(
                f"copy_: cannot copy a storage of {src.dim[0].size} elements "
                f"into one of {dst.dim[0].size}"
            )
        copy_paired(&dst, &src, "copy_")
        bump_view_version(&dst)
        return self

    def clone(self) -> Storage:
        """Return a copy in new memory."""
        return duplicate(self, self.type_num, th.th_storage_device(struct_of(self)), "clone")

    def cpu(self) -> Storage:
        """Return this storage if it is on the CPU, otherwise a copy that is."""
        if th.th_storage_device(struct_of(self)) == NULL:
            return self
        return duplicate(self, self.type_num, NULL, "cpu")

    def cuda(self, device: DeviceLike | None = None) -> Storage:
        """Return this storage if it is on that GPU, otherwise a copy that is."""
        cdef th.th_device *present = th.th_storage_device(struct_of(self))
        cdef th.th_device *wanted = chosen_gpu(device, present, "cuda")
        return self if wanted == present else duplicate(self, self.type_num, wanted, "cuda")

    def to(self, dtype: DTypeLike) -> Storage:
        """Return the values as `dtype`: this storage if it has that type, otherwise a copy."""
        cdef th_dtype type_num = as_dtype(dtype, "to")
        check_self(self, Storage)
        if type_num == self.type_num:
            return self
        return duplicate(self, type_num, th.th_storage_device(self.storage), "to")

    def untyped(self) -> UntypedStorage:
        """Return the same memory as bytes."""
        cdef Storage root = storage_view_base(self)
        # Offsets count from this storage's start, so only a root that starts there can replace it.
        if root is None or root.storage.data != self.storage.data:
            root = self
        known = UNTYPED.get(<size_t>root.storage)
        if known is not None:
            return <object><PyObject *><size_t>known
        return attach(UntypedStorage.__new__(UntypedStorage), root)

    def tolist(self) -> list[Any]:
        """Return the elements as a list of Python numbers."""
        cdef th_view view
        read_storage(self, &view)
        return nested_lists(&view)

    def __len__(self) -> int:
        return struct_of(self).size

    def __iter__(self) -> Iterator[Any]:
        cdef Py_ssize_t index = 0
        while index < struct_of(self).size:
            yield self[index]
            index += 1

    def __getitem__(self, key: SupportsIndex) -> Any:
        cdef th_view view
        if not PyIndex_Check(key):
            raise TypeError(f"index: a storage is read by int, got {key!r:.80}")
        key = basic_key(key)
        read_storage(self, &view)
        apply_key(&view, key)
        return only_element(&view, "index")

    def __setitem__(self, key: SupportsIndex | slice, value: Number) -> None:
        if not PyIndex_Check(key) and type(key) is not slice:
            raise TypeError(f"index: a storage is written by int or slice, got {key!r:.80}")
        assign_number(self, key, value, "index")

    def __delitem__(self, key: Never) -> None:
        raise TypeError("elements cannot be deleted from a storage")

    def __getbuffer__(self, Py_buffer *buffer, int flags):
        cdef th_view view
        read_storage(self, &view)
        export_buffer(buffer, self, &view, flags)

    def __releasebuffer__(self, Py_buffer *buffer):
        release_buffer(buffer)


cdef tuple TYPED = make_typed_classes(
    Storage, "{name}(source=0, /)\n--\n\nA `Storage` of {dtype}, made from a size or from values."
)


@cython.final
@cython.no_gc
cdef class UntypedStorage:
    """UntypedStorage(source=0, /, *, device=None)\n--\n
    The memory under a tensor, as bytes. Views of every dtype have the same one.

    `source` is a number of uninitialized bytes, or a sequence of them to copy.
    """

    # It holds no byte view between calls, since that would stop the storage from being resized.
    cdef readonly Storage _typed

    def __init__(self, source: Any = 0, /, *, device: DeviceLike | None = None) -> None:
        cdef th.th_device *place = NULL if device is None else as_device(device, "UntypedStorage")
        made = TYPED[<int>th.TH_Byte](source)
        if place != NULL:
            made = duplicate(made, th.TH_Byte, place, "UntypedStorage")
        if self._typed is not None:
            raise TypeError("UntypedStorage: this storage has already been constructed")
        attach(self, made)

    def __dealloc__(self):
        if self._typed is not None:
            UNTYPED.pop(<size_t>self._typed.storage, None)

    @staticmethod
    def from_file(filename: Any, shared: bool = False, nbytes: int = 0) -> UntypedStorage:
        """Memory-map a file's first `nbytes`, as `pyth.from_file` does."""
        return pyth.from_file(filename, shared, nbytes, dtype=pyth.uint8).untyped_storage()

    def _as_typed(self, dtype: DTypeLike) -> Storage:
        cdef th_dtype type_num = as_dtype(dtype, "UntypedStorage")
        cdef Storage typed = typed_of(self)
        if type_num == typed.type_num:
            return typed
        count = Storage.nbytes(typed) // th.th_item_size(type_num)
        return window(typed, 0, count, type_num, "UntypedStorage")

    @property
    def device(self) -> device:
        """Where the memory is."""
        return typed_of(self).device

    @property
    def is_cuda(self) -> bool:
        """Whether the memory is on a GPU."""
        return typed_of(self).is_cuda

    def size(self) -> int:
        """Return the number of bytes."""
        return len(self)

    def nbytes(self) -> int:
        """Return the number of bytes."""
        return len(self)

    def element_size(self) -> int:
        """Return 1."""
        check_self(self, UntypedStorage)
        return 1

    def data_ptr(self) -> int:
        """Return the address of the first byte. A resize may move it."""
        return typed_of(self).data_ptr()

    def resizable(self) -> bool:
        """Return whether the storage owns memory that it can resize."""
        return typed_of(self).resizable()

    def resize_(self, size: int) -> Self:
        """Change the number of bytes, to a whole number of the elements that it was made for."""
        cdef long count = as_long(size, "resize_", "size")
        cdef Storage typed = typed_of(self)
        if count < 0 or count % th.th_item_size(typed.type_num):
            raise ValueError(f"resize_: a storage of {typed.dtype} cannot have {count} bytes")
        typed.resize_(count // th.th_item_size(typed.type_num))
        return self

    def is_shared(self) -> bool:
        """Return whether the memory is shared between processes."""
        return typed_of(self).is_shared()

    def share_memory_(self) -> Self:
        """Move the bytes to memory that `multiprocessing` sends by reference."""
        typed_of(self).share_memory_()
        return self

    def fill_(self, value: int) -> Self:
        """Set every byte to `value`."""
        bytes_of(self).fill_(value)
        return self

    def copy_(self, UntypedStorage source not None, non_blocking: bool = False) -> Self:
        """Copy the bytes of a storage of the same size."""
        bytes_of(self).copy_(bytes_of(source))
        return self

    def clone(self) -> UntypedStorage:
        """Return a copy in new memory."""
        return bytes_of(self).clone().untyped()

    def cpu(self) -> UntypedStorage:
        """Return this storage if it is on the CPU, otherwise a copy that is."""
        return bytes_of(self).cpu().untyped() if typed_of(self).is_cuda else self

    def untyped(self) -> Self:
        """Return this storage."""
        check_self(self, UntypedStorage)
        return self

    def tolist(self) -> list[int]:
        """Return the bytes as a list of ints."""
        return bytes_of(self).tolist()

    def __copy__(self) -> UntypedStorage:
        return UntypedStorage.clone(self)

    def __len__(self) -> int:
        return Storage.nbytes(typed_of(self))

    def __iter__(self) -> Iterator[int]:
        return iter(self.tolist())

    def __getitem__(self, key: SupportsIndex | slice) -> Any:
        cdef th_view view
        if type(key) is not slice:
            return bytes_of(self)[key]
        key = basic_key(key)
        whole = bytes_of(self)
        read_storage(whole, &view)
        apply_key(&view, key)
        if view.dim[0].size > 1 and view.dim[0].stride != 1:
            raise ValueError("index: a storage can be sliced only with a step of 1")
        part = window(whole, view.offset, view.dim[0].size, th.TH_Byte, "index")
        return attach(UntypedStorage.__new__(UntypedStorage), part)

    def __setitem__(self, key: SupportsIndex | slice, value: int) -> None:
        bytes_of(self)[key] = value

    def __delitem__(self, key: Never) -> None:
        raise TypeError("elements cannot be deleted from a storage")


export_class(UntypedStorage)


cdef UntypedStorage attach(UntypedStorage untyped, Storage typed):
    UNTYPED[<size_t>typed.storage] = <size_t><PyObject *>untyped
    untyped._typed = typed
    return untyped


cdef Storage typed_of(UntypedStorage untyped):
    check_self(untyped, UntypedStorage)
    if untyped._typed is None:
        raise ValueError("this storage was never constructed")
    return untyped._typed


cdef Storage bytes_of(UntypedStorage untyped):
    return UntypedStorage._as_typed(untyped, dtype_object(th.TH_Byte))


cdef inline th_storage *struct_of(Storage storage) except NULL:
    check_self(storage, Storage)
    if storage.storage == NULL:
        raise ValueError("this storage was never constructed")
    return storage.storage


cdef int read_storage(Storage storage, th_view *view) except -1:
    th.th_view_of_storage(view, storage.type_num, struct_of(storage))
    return 0


cdef int assign_number(Storage storage, key, number, str op) except -1:
    cdef th.th_element value
    cdef th_view view
    check_self(storage, Storage)
    key = basic_key(key)
    store_element(storage.type_num, &value, number, op)
    read_storage(storage, &view)
    apply_key(&view, key)
    fill_view(&view, &value, op)
    bump_view_version(&view)
    return 0


cdef Storage adopt_storage(th_storage *storage, th_dtype dtype):
    """Wrap a storage, taking over one reference to it even on failure."""
    cdef Storage wrapper
    cdef PyObject *known
    cls = TYPED[<int>dtype]
    try:
        known = wrapper_of(storage)
        # A subclass's finalizer may run while its object, past saving, is still listed.
        if known != NULL and Py_REFCNT(known) > 0 and (<Storage>known).type_num == dtype:
            return <Storage>known
        wrapper = (<PyTypeObject *>cls).tp_new(cls, <PyObject *>(), NULL)
        wrapper.storage, wrapper.type_num, storage = storage, dtype, NULL
    finally:
        th.th_storage_release(storage)
    WRAPPERS[<size_t>wrapper.storage] = <size_t><PyObject *>wrapper
    return wrapper


def storage_as(cls, Storage plain not None) -> Storage:
    """An instance of a subclass, not initialized, which stands for the same struct from now on."""
    cdef Storage made = (<object>Storage).__new__(cls)
    if dtype_of_class(cls, TYPED) not in (-1, <int>plain.type_num):
        raise TypeError(f"pickle: a {cls.__name__} cannot hold {plain.dtype}")
    th.th_storage_retain(struct_of(plain))
    made.storage, made.type_num = plain.storage, plain.type_num
    WRAPPERS[<size_t>made.storage] = <size_t><PyObject *>made
    return made


cdef Storage window(Storage parent, long offset, long size, th_dtype dtype, str op):
    """`size` elements from `offset` bytes into `parent`, which they must lie inside."""
    cdef th_storage *made
    check(th.th_storage_window(&made, dtype, struct_of(parent), parent.type_num, offset, size), op)
    return adopt_storage(made, dtype)


def checked_storage_view(Storage parent not None, offset: int, size: int, dtype: DTypeLike):
    """A storage view whose offset and size come from a file."""
    cdef th_dtype type_num = as_dtype(dtype, "storage view")
    room = parent.nbytes()
    if not (0 <= offset <= room and 0 <= size <= (room - offset) // th.th_item_size(type_num)):
        raise ValueError(f"{size} elements from byte {offset} exceed a storage of {room} bytes")
    return window(parent, offset, size, type_num, "storage view")


def hand_over(Storage raw not None, dtype: DTypeLike):
    """A storage of `dtype` that takes over the memory of `raw`, which becomes a view of it.

    Or None, unless `raw` is a whole number of elements that nothing else uses yet.
    """
    cdef th_dtype type_num = as_dtype(dtype, "load")
    cdef long size = struct_of(raw).size, item_size = th.th_item_size(type_num)
    if raw.type_num != th.TH_Byte or size % item_size or raw.storage.refcount > 1:
        return None
    if storage_view_base(raw) is not None or <size_t>raw.storage in UNTYPED:
        return None
    cdef Storage owner = new_storage(type_num, 0, "load")
    check(th.th_storage_swap(owner.storage, raw.storage), "load")
    owner.storage.size = size // item_size
    cdef Storage view = window(owner, 0, size, th.TH_Byte, "load")
    check(th.th_storage_swap(raw.storage, view.storage), "load")
    return owner


cdef Storage storage_view_base(Storage storage):
    """The storage whose bytes this one views, or None."""
    cdef th_dtype dtype
    cdef th_storage *root = th.th_window_root(struct_of(storage), &dtype)
    if root == NULL:
        return None
    th.th_storage_retain(root)
    return adopt_storage(root, dtype)


cdef Storage new_storage(th_dtype dtype, Py_ssize_t size, str op):
    cdef th_storage *storage
    check(th.th_storage_new(&storage, dtype, size), op)
    return adopt_storage(storage, dtype)


cdef Storage duplicate(Storage source, th_dtype dtype, th.th_device *device, str op):
    cdef th_storage *storage
    check(th.th_storage_new_on(&storage, device, dtype, struct_of(source).size), op)
    return adopt_storage(storage, dtype).copy_(source)
