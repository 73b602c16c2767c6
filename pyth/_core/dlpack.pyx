"""DLPack, both ways. Each side frees by a deleter that runs once, on any thread, with no GIL."""

cimport cython
from cpython.pycapsule cimport (
    PyCapsule_CheckExact,
    PyCapsule_GetName,
    PyCapsule_GetPointer,
    PyCapsule_IsValid,
    PyCapsule_New,
    PyCapsule_SetName,
)
from libc.stdlib cimport free, malloc

from pyth._core cimport engine as th
from pyth._core.buffers cimport is_ndarray, read_buffer
from pyth._core.copying cimport converted
from pyth._core.engine cimport th_view
from pyth._core.loans cimport borrow
from pyth._core.runtime cimport check, run
from pyth._core.shapes cimport sizes_of
from pyth._core.tensor cimport Tensor, allocate, check_exportable, read

from pyth._core.namespace import public
from pyth._core.options import preserve_format, require_cpu
from pyth._core.tensor import method

cdef const char *UNVERSIONED = b"dltensor"
cdef const char *VERSIONED = b"dltensor_versioned"

# One block serves either form of capsule. The sizes and then the strides follow it.
ctypedef struct Export:
    Unversioned unversioned
    Versioned versioned
    th.th_storage *storage


cdef DataType data_type(th.th_dtype tag) noexcept:
    cdef int[4] codes = [CODE_BOOL, CODE_UNSIGNED, CODE_SIGNED, CODE_FLOAT]
    code = CODE_BFLOAT if tag == th.TH_BFloat16 else codes[<int>th.th_dtypes[<int>tag].kind]
    return DataType(code, 8 * th.th_item_size(tag), 1)


cdef void end_export(void *context) noexcept nogil:
    th.th_unpin((<Export *>context).storage)
    free(context)


cdef void delete_unversioned(Unversioned *managed) noexcept nogil:
    end_export(managed.context)


cdef void delete_versioned(Versioned *managed) noexcept nogil:
    end_export(managed.context)


cdef void delete_if_unused(capsule) noexcept:
    """A consumer renames the capsule, and from then on the deleter is its to call."""
    if PyCapsule_IsValid(capsule, VERSIONED):
        delete_versioned(<Versioned *>PyCapsule_GetPointer(capsule, VERSIONED))
    elif PyCapsule_IsValid(capsule, UNVERSIONED):
        delete_unversioned(<Unversioned *>PyCapsule_GetPointer(capsule, UNVERSIONED))


cdef Export *new_export(const th_view *view, uint64_t flags) except NULL:
    check(th.th_pin(view.storage), "__dlpack__")
    cdef Export *export = <Export *>malloc(sizeof(Export) + view.rank * sizeof(th.th_dim))
    if export == NULL:
        th.th_unpin(view.storage)
        raise MemoryError("__dlpack__: not enough memory")
    cdef int64_t *sizes = <int64_t *>(export + 1)
    cdef int d
    for d in range(view.rank):
        sizes[d], sizes[view.rank + d] = view.dim[d].size, view.dim[d].stride
    cdef void *data = th.th_view_data(view) if th.th_view_count(view) else NULL
    cdef Description tensor = Description(
        data, DEVICE_CPU, 0, view.rank, data_type(view.dtype), sizes, sizes + view.rank, 0
    )
    export.unversioned = Unversioned(tensor, export, delete_unversioned)
    export.versioned = Versioned(
        MAJOR_VERSION, MINOR_VERSION, export, delete_versioned, flags, tensor
    )
    export.storage = view.storage
    return export


@method
def __dlpack__(
    Tensor self not None,
    *,
    stream: Any = None,
    max_version: tuple[int, int] | None = None,
    dl_device: tuple[int, int] | None = None,
    copy: bool | None = None,
) -> Any:
    """Return a DLPack capsule of this tensor's memory, or with `copy=True` of a copy.

    The storage cannot be resized until the capsule, or whatever consumed it, is gone.
    """
    cdef th_view view
    if stream is not None and stream != -1:
        raise ValueError(f"__dlpack__: a CPU tensor takes no stream, got {stream!r}")
    if dl_device is not None and tuple(dl_device) != (DEVICE_CPU, 0):
        raise BufferError(f"__dlpack__: cannot export to device {dl_device}; the CPU is (1, 0)")
    if max_version is not None and not (isinstance(max_version, tuple) and len(max_version) == 2):
        raise TypeError(f"__dlpack__: max_version must be (major, minor), got {max_version!r}")
    cdef bint versioned = max_version is not None and max_version[0] >= MAJOR_VERSION
    cdef bint copied = copy
    check_exportable(self, "__dlpack__")
    if copied:
        self = converted(self, self.ref.dtype, preserve_format, "__dlpack__")
    read(self, &view)
    check(th.th_view_check_reach(&view), "__dlpack__")
    if th.th_view_check_addressable(&view) != th.TH_OK:
        raise BufferError(f"__dlpack__: {th.th_last_error().message.decode()}")

    cdef Export *export = new_export(&view, FLAG_IS_COPIED if copied else 0)
    try:
        if versioned:
            return PyCapsule_New(&export.versioned, VERSIONED, delete_if_unused)
        return PyCapsule_New(&export.unversioned, UNVERSIONED, delete_if_unused)
    except BaseException:
        end_export(export)
        raise


@method
def __dlpack_device__(Tensor self not None) -> tuple[int, int]:
    """Return DLPack's device type and index: (1, 0) for the CPU."""
    return DEVICE_CPU, 0


class ReadOnlyError(ValueError, BufferError):
    """A ValueError, as for any read-only source, and a BufferError, as the array API asks."""


@cython.final
@cython.no_gc
@cython.internal
cdef class Import:
    """Another library's tensor. Once taken from its capsule, it is deleted with this object."""

    cdef Unversioned *unversioned
    cdef Versioned *versioned
    cdef Description *tensor
    cdef uint64_t flags
    cdef bint taken

    def __dealloc__(self):
        if self.taken and self.versioned != NULL and self.versioned.deleter != NULL:
            self.versioned.deleter(self.versioned)
        elif self.taken and self.unversioned != NULL and self.unversioned.deleter != NULL:
            self.unversioned.deleter(self.unversioned)


cdef Import look_inside(capsule):
    cdef Import found = Import.__new__(Import)
    if not PyCapsule_CheckExact(capsule):
        raise TypeError(f"from_dlpack: __dlpack__ gave {type(capsule).__name__}, not a capsule")
    if PyCapsule_IsValid(capsule, UNVERSIONED):
        found.unversioned = <Unversioned *>PyCapsule_GetPointer(capsule, UNVERSIONED)
        found.tensor = &found.unversioned.tensor
    elif PyCapsule_IsValid(capsule, VERSIONED):
        found.versioned = <Versioned *>PyCapsule_GetPointer(capsule, VERSIONED)
        if found.versioned.major != MAJOR_VERSION:
            raise BufferError(f"from_dlpack: cannot read DLPack version {found.versioned.major}")
        found.tensor, found.flags = &found.versioned.tensor, found.versioned.flags
    else:
        name = PyCapsule_GetName(capsule) if PyCapsule_GetName(capsule) else <const char *>b""
        fault = "has already been used" if name.startswith(b"used_") else "is not DLPack's"
        raise ValueError(f"from_dlpack: the capsule named {name.decode('latin-1')!r} {fault}")
    return found


cdef th.th_dtype tag_of(DataType wanted) except *:
    cdef int tag
    cdef DataType ours
    for tag in range(th.TH_DTYPE_COUNT):
        ours = data_type(<th.th_dtype>tag)
        if ours.code == wanted.code and ours.bits == wanted.bits and wanted.lanes == 1:
            return <th.th_dtype>tag
    raise BufferError(
        f"from_dlpack: pyth has no element type for DLPack's code {wanted.code} "
        f"with {wanted.bits} bits and {wanted.lanes} lanes"
    )


cdef int describe(th_view *view, bint *backwards, const Description *tensor) except -1:
    """Describe the elements from their lowest address, which is `view.offset` before the first."""
    cdef int d
    if tensor.device_type not in (DEVICE_CPU, DEVICE_CUDA_HOST):
        raise BufferError(f"from_dlpack: device type {tensor.device_type} is not host memory")
    check(th.th_check_rank(tensor.ndim), "from_dlpack")
    th.th_view_init(view, tag_of(tensor.dtype), NULL)
    view.rank = tensor.ndim
    cdef bint empty = False
    for d in range(view.rank):
        view.dim[d].size = tensor.shape[d]
        empty |= tensor.shape[d] == 0
    for d in range(view.rank):
        view.dim[d].stride = tensor.strides[d] if tensor.strides else -1
        taken = tensor.shape[d] > 1 and not empty
        backwards[d] = taken and tensor.strides != NULL and tensor.strides[d] < 0
        if backwards[d]:
            view.dim[d].stride = -tensor.strides[d]
    check(th.th_view_complete_strides(view), "from_dlpack")
    cdef Py_ssize_t extent
    check(th.th_view_measure(view, &extent), "from_dlpack")
    if extent and tensor.data == NULL:
        raise BufferError(f"from_dlpack: a tensor of size {sizes_of(view)} has no data")
    for d in range(view.rank):
        if backwards[d]:
            view.offset += (view.dim[d].size - 1) * view.dim[d].stride
    return 0


cdef int check_sharable(const th_view *view, char *data, uint64_t flags) except -1:
    advice = "pass copy=True"
    if flags & FLAG_READ_ONLY:
        raise ReadOnlyError(f"from_dlpack: cannot share memory that is read-only; {advice}")
    if view.offset:
        raise BufferError(f"from_dlpack: cannot share: a stride is negative; {advice}")
    if th.th_view_count(view) and <size_t>data % th.th_item_size(view.dtype):
        raise BufferError(f"from_dlpack: cannot share: the data is misaligned; {advice}")
    return 0


cdef Tensor consume(capsule, bint copy):
    """A refused capsule is left unused, so that its own destructor frees it."""
    cdef th_view view, fresh
    cdef th.th_plan plan
    cdef bint[th.TH_MAX_RANK] backwards
    cdef Import found = look_inside(capsule)
    describe(&view, backwards, found.tensor)
    cdef char *first = <char *>found.tensor.data + found.tensor.byte_offset
    if not copy:
        check_sharable(&view, first, found.flags)

    if found.versioned != NULL:
        PyCapsule_SetName(capsule, b"used_dltensor_versioned")
    else:
        PyCapsule_SetName(capsule, b"used_dltensor")
    found.taken = True
    shared = borrow(&view, first - view.offset * th.th_item_size(view.dtype), found, "from_dlpack")
    if not copy:
        return shared
    th.th_view_copy(&fresh, &view)
    check(th.th_view_pack_in_order(&fresh), "from_dlpack")
    result = allocate(&fresh, "from_dlpack")
    run(th.th_plan_flip(&plan, &fresh, &view, backwards), &plan, "from_dlpack")
    return result


@public
def from_dlpack(
    ext_tensor: Any, *, device: DeviceLike | None = None, copy: bool | None = None
) -> Tensor:
    """Return a tensor that shares the memory of any object with `__dlpack__`, or of a capsule.

    Memory that is read-only or misaligned, or has negative strides, needs `copy=True`. A capsule
    can be used once.
    """
    if device is not None:
        require_cpu(device, "from_dlpack")
    if PyCapsule_CheckExact(ext_tensor):
        return consume(ext_tensor, copy)
    if copy and is_ndarray(ext_tensor):
        # NumPy refuses to export swapped bytes or split elements, even to be copied.
        return read_buffer(ext_tensor, -1, "from_dlpack").clone()
    if not hasattr(ext_tensor, "__dlpack__"):
        raise TypeError(f"from_dlpack: {type(ext_tensor).__name__} has no __dlpack__ method")

    request = {"max_version": (MAJOR_VERSION, MINOR_VERSION)}
    if device is not None and ext_tensor.__dlpack_device__()[0] != DEVICE_CPU:
        request.update(dl_device=(DEVICE_CPU, 0), copy=copy)
    try:
        capsule = ext_tensor.__dlpack__(**request)
    except TypeError:
        capsule = ext_tensor.__dlpack__()  # a producer from before version 1
    return consume(capsule, copy)
