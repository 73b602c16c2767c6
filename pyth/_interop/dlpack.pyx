"""DLPack export and import. A deleter runs once, on any thread, and maybe without the GIL."""

cimport cython
from cpython.object cimport Py_TPFLAGS_HEAPTYPE, Py_TYPE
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
from pyth._core.elements cimport refuse_masked
from pyth._core.engine cimport th_view
from pyth._core.operands cimport moved
from pyth._core.runtime cimport as_device, check, device_at, run, wait_for
from pyth._core.shapes cimport as_long, sizes_of
from pyth._core.tensor cimport (
    Tensor, allocate_on, check_exportable, device_of, is_tracked, read, storage_of
)
from pyth._interop.borrowed_memory cimport borrow
from pyth._interop.buffers cimport is_misaligned, is_ndarray, read_buffer, share_if_possible

from pyth._core.arguments import require_tensor
from pyth._core.buffer_protocol import ReadOnlyError
from pyth._core.declare import method, operation
from pyth._core.options import preserve_format

cdef const char *UNVERSIONED = b"dltensor"
cdef const char *VERSIONED = b"dltensor_versioned"
cdef dict TYPESTR_KINDS = {CODE_BOOL: "b", CODE_UNSIGNED: "u", CODE_SIGNED: "i", CODE_FLOAT: "f"}

# One block serves either form of capsule. The sizes and then the strides follow it.
ctypedef struct Export:
    DLManagedTensor unversioned
    DLManagedTensorVersioned versioned
    th.th_storage *storage


cdef int type_code(th.th_dtype dtype) noexcept:
    """DLPack's code for a dtype, or -1 if it has none."""
    cdef const th.th_dtype_traits *traits = &th.th_dtypes[<int>dtype]
    if th.th_is_integer(dtype):
        return CODE_SIGNED if traits.kind == th.TH_SIGNED else CODE_UNSIGNED
    if traits.kind == th.TH_BOOLEAN:
        return CODE_BOOL
    if traits.kind == th.TH_COMPLEX:
        return CODE_COMPLEX
    if traits.format != NULL and traits.format[0] in b"efd":  # IEEE 754
        return CODE_FLOAT
    return CODE_BFLOAT if dtype == th.TH_BFloat16 else -1


cdef (int, int) dl_device_of(const th.th_device *device) noexcept:
    if device == NULL:
        return DEVICE_CPU, 0
    return DEVICE_CUDA, device.index


cdef int prepare_stream(th.th_device *device, stream) except -1:
    """Have the consumer's stream wait for our work."""
    if stream is None or stream == NO_STREAM:
        return 0
    if device == NULL:
        raise ValueError(f"__dlpack__: a CPU tensor takes no stream, got {stream!r}")
    cdef long handle = as_long(stream, "__dlpack__", "stream")
    # A stream is a pointer, except for 1 and 2, which name the default streams.
    if handle < 1 or 2 < handle < 4096:
        raise ValueError(f"__dlpack__: {stream} is not a CUDA stream; the default one is 1")
    if handle != DEFAULT_STREAM:
        check(th.th_cuda_order_streams(device, <void *>handle, NULL), "__dlpack__")
    return 0


cdef void end_export(void *context) noexcept nogil:
    th.th_unpin((<Export *>context).storage)
    free(context)


cdef void delete_unversioned(DLManagedTensor *managed) noexcept nogil:
    end_export(managed.context)


cdef void delete_versioned(DLManagedTensorVersioned *managed) noexcept nogil:
    end_export(managed.context)


cdef void delete_if_unused(capsule) noexcept:
    """A consumer renames the capsule, and from then on the deleter is its to call."""
    if PyCapsule_IsValid(capsule, VERSIONED):
        delete_versioned(<DLManagedTensorVersioned *>PyCapsule_GetPointer(capsule, VERSIONED))
    elif PyCapsule_IsValid(capsule, UNVERSIONED):
        delete_unversioned(<DLManagedTensor *>PyCapsule_GetPointer(capsule, UNVERSIONED))


cdef Export *new_export(const th_view *view, uint64_t flags) except NULL:
    check(th.th_pin(view.storage), "__dlpack__")
    cdef Export *export = <Export *>malloc(sizeof(Export) + view.rank * sizeof(th.th_dim))
    if export == NULL:
        th.th_unpin(view.storage)
        raise MemoryError("__dlpack__: not enough memory")
    cdef int64_t *sizes = <int64_t *>(export + 1)
    cdef int64_t *strides = sizes + view.rank
    cdef int d
    for d in range(view.rank):
        sizes[d], strides[d] = view.dim[d].size, view.dim[d].stride
    cdef void *data = th.th_view_data(view) if th.th_view_count(view) else NULL
    kind, index = dl_device_of(th.th_view_device(view))
    cdef DLDataType dtype = DLDataType(type_code(view.dtype), 8 * th.th_item_size(view.dtype), 1)
    cdef DLTensor tensor = DLTensor(data, kind, index, view.rank, dtype, sizes, strides, 0)
    export.unversioned = DLManagedTensor(tensor, export, delete_unversioned)
    export.versioned = DLManagedTensorVersioned(
        MAJOR_VERSION, MINOR_VERSION, export, delete_versioned, flags, tensor
    )
    export.storage = view.storage
    return export


class RequiresGradError(BufferError, RuntimeError):
    """A BufferError, as the array API asks, and a RuntimeError, as from the other exports."""


cdef int check_can_export(Tensor tensor) except -1:
    if tensor.ref.tensor == NULL and (tensor.is_sparse or tensor.is_quantized):
        kind, remedy = ("sparse", "to_dense") if tensor.is_sparse else ("quantized", "dequantize")
        raise BufferError(f"__dlpack__: cannot export a {kind} tensor; call {remedy}() first")
    if type_code(tensor.ref.dtype) < 0:
        raise TypeError(f"__dlpack__: DLPack has no type code for {tensor.dtype}")
    if is_tracked(tensor):
        raise RequiresGradError(
            "__dlpack__: detach() a tensor that requires gradients before exporting it"
        )
    return 0


@method(composite=True)
def __dlpack__(
    Tensor self not None,
    *,
    stream: Any = None,
    max_version: tuple[int, int] | None = None,
    dl_device: tuple[int, int] | None = None,
    copy: bool | None = None,
) -> Any:
    """Return a DLPack capsule of this tensor's memory, or with `copy=True` of a copy.

    The storage cannot be resized until the capsule, or whatever consumed it, is gone. On a GPU,
    `stream` is made to wait for the work that is queued. `dl_device` may ask for a copy on the CPU.
    A read-only tensor is copied unless `copy` is false, since PyTorch ignores the capsule's flag.
    """
    cdef th_view view
    cdef th.th_device *device = device_of(self)
    cdef bint copied = copy
    if dl_device is not None and tuple(dl_device) != __dlpack_device__(self):
        if tuple(dl_device) != (DEVICE_CPU, 0) or copy is False:
            raise BufferError(
                f"__dlpack__: cannot export to device {dl_device} with copy={copy}; "
                f"the tensor is on {__dlpack_device__(self)}, and the CPU is (1, 0)"
            )
        device, copied = NULL, True
    if max_version is not None and not (isinstance(max_version, tuple) and len(max_version) == 2):
        raise TypeError(f"__dlpack__: max_version must be (major, minor), got {max_version!r}")
    cdef bint versioned = max_version is not None and max_version[0] >= MAJOR_VERSION
    check_can_export(self)
    cdef bint is_read_only = not copied and th.th_storage_is_read_only(storage_of(self))
    if is_read_only and not versioned:
        raise ReadOnlyError(
            "__dlpack__: the tensor is read-only, which DLPack before version 1 cannot signal; "
            "clone() it first"
        )
    copied |= is_read_only and copy is None
    if copied:
        self = moved(self, self.ref.dtype, device, preserve_format, False, "__dlpack__")
    prepare_stream(device, stream)
    read(self, &view)
    check(th.th_view_check_bounds(&view), "__dlpack__")
    if device_of(self) == NULL and th.th_view_check_addressable(&view) != th.TH_OK:
        raise BufferError(f"__dlpack__: {th.th_last_error().message.decode()}")

    cdef uint64_t flags = FLAG_IS_COPIED * copied | FLAG_READ_ONLY * is_read_only
    cdef Export *export = new_export(&view, flags)
    try:
        if versioned:
            return PyCapsule_New(&export.versioned, VERSIONED, delete_if_unused)
        return PyCapsule_New(&export.unversioned, UNVERSIONED, delete_if_unused)
    except BaseException:
        end_export(export)
        raise


@operation(composite=True)
def to_dlpack(tensor: Tensor) -> Any:
    """Return a DLPack capsule of a tensor's memory, for a library that takes only capsules."""
    return __dlpack__(require_tensor(tensor, "to_dlpack", "tensor"))


@method(composite=True)
def __dlpack_device__(Tensor self not None) -> tuple[int, int]:
    """Return DLPack's device type and index: (1, 0) for the CPU, and (2, n) for GPU n."""
    return dl_device_of(device_of(self))


@cython.final
@cython.no_gc
@cython.internal
cdef class Import:
    """Another library's tensor. Once taken from its capsule, it is deleted with this object."""

    cdef DLManagedTensor *unversioned
    cdef DLManagedTensorVersioned *versioned
    cdef DLTensor *tensor
    cdef uint64_t flags
    cdef bint taken

    def __dealloc__(self):
        if self.taken and self.versioned != NULL and self.versioned.deleter != NULL:
            self.versioned.deleter(self.versioned)
        elif self.taken and self.unversioned != NULL and self.unversioned.deleter != NULL:
            self.unversioned.deleter(self.unversioned)


cdef Import open_capsule(capsule):
    cdef Import found = Import.__new__(Import)
    if not PyCapsule_CheckExact(capsule):
        raise TypeError(f"from_dlpack: __dlpack__ gave {type(capsule).__name__}, not a capsule")
    if PyCapsule_IsValid(capsule, UNVERSIONED):
        found.unversioned = <DLManagedTensor *>PyCapsule_GetPointer(capsule, UNVERSIONED)
        found.tensor = &found.unversioned.tensor
    elif PyCapsule_IsValid(capsule, VERSIONED):
        found.versioned = <DLManagedTensorVersioned *>PyCapsule_GetPointer(capsule, VERSIONED)
        if found.versioned.major != MAJOR_VERSION:
            raise BufferError(f"from_dlpack: cannot read DLPack version {found.versioned.major}")
        found.tensor, found.flags = &found.versioned.tensor, found.versioned.flags
    else:
        name = PyCapsule_GetName(capsule) if PyCapsule_GetName(capsule) else <const char *>b""
        problem = "has already been used" if name.startswith(b"used_") else "is not DLPack's"
        raise ValueError(f"from_dlpack: the capsule named {name.decode('latin-1')!r} {problem}")
    return found


cdef th.th_dtype dtype_of(DLDataType wanted) except *:
    cdef int i
    for i in range(th.TH_DTYPE_COUNT):
        if type_code(<th.th_dtype>i) == wanted.code and wanted.lanes == 1:
            if 8 * th.th_item_size(<th.th_dtype>i) == wanted.bits:
                return <th.th_dtype>i
    raise BufferError(
        f"from_dlpack: pyth has no dtype for DLPack's code {wanted.code} "
        f"with {wanted.bits} bits and {wanted.lanes} lanes"
    )


cdef inline bint is_gpu(kind) except -1:
    """Kernels access managed memory as they do a GPU's own."""
    return kind == DEVICE_CUDA or kind == DEVICE_CUDA_MANAGED


cdef th.th_device *device_from(const DLTensor *tensor) except? NULL:
    if tensor.device_type in (DEVICE_CPU, DEVICE_CUDA_HOST):
        return NULL
    if not is_gpu(tensor.device_type) or not 0 <= tensor.device_id < th.th_cuda_count():
        raise BufferError(
            f"from_dlpack: device type {tensor.device_type} with index {tensor.device_id} is not "
            f"host memory, nor one of the {th.th_cuda_count()} CUDA devices"
        )
    return device_at(tensor.device_id, "from_dlpack")


cdef int describe(th_view *view, bint *flipped, const DLTensor *tensor) except -1:
    """Describe the elements from their lowest address, which is `view.offset` before the first."""
    cdef int d
    check(th.th_check_rank(tensor.ndim), "from_dlpack")
    th.th_view_init(view, dtype_of(tensor.dtype), NULL)
    view.rank = tensor.ndim
    cdef bint empty = False
    for d in range(view.rank):
        view.dim[d].size = tensor.shape[d]
        empty |= tensor.shape[d] == 0
    for d in range(view.rank):
        view.dim[d].stride = tensor.strides[d] if tensor.strides else -1
        matters = tensor.shape[d] > 1 and not empty
        flipped[d] = matters and tensor.strides != NULL and tensor.strides[d] < 0
        if flipped[d]:
            view.dim[d].stride = -tensor.strides[d]
    check(th.th_view_complete_strides(view), "from_dlpack")
    cdef Py_ssize_t extent
    check(th.th_view_measure(view, &extent), "from_dlpack")
    if extent and tensor.data == NULL:
        raise BufferError(f"from_dlpack: a tensor of shape {sizes_of(view)} has no data")
    for d in range(view.rank):
        if flipped[d]:
            view.offset += (view.dim[d].size - 1) * view.dim[d].stride
    return 0


cdef str why_not_shareable(const th_view *view, char *data):
    if view.offset:
        return "a stride is negative"
    if th.th_view_count(view) and is_misaligned(data, view.dtype):
        return "the data is misaligned"
    return None


cdef Tensor consume(capsule, bint copy, bint may_copy):
    """A refused capsule is left unused, so that its own destructor frees it."""
    cdef th_view view, fresh
    cdef th.th_plan plan
    cdef bint[th.TH_MAX_RANK] flipped
    cdef Import found = open_capsule(capsule)
    cdef th.th_device *device = device_from(found.tensor)
    describe(&view, flipped, found.tensor)
    check(th.th_check_device_dtype(device, view.dtype), "from_dlpack")
    cdef char *first = <char *>found.tensor.data + found.tensor.byte_offset
    reason = why_not_shareable(&view, first)
    if reason is not None and not (copy or may_copy):
        raise BufferError(f"from_dlpack: cannot share: {reason}; pass copy=True")
    if reason is not None and device != NULL and is_misaligned(first, view.dtype):
        raise BufferError("from_dlpack: a GPU cannot read data that is misaligned")

    if found.versioned != NULL:
        PyCapsule_SetName(capsule, b"used_dltensor_versioned")
    else:
        PyCapsule_SetName(capsule, b"used_dltensor")
    found.taken = True
    first -= view.offset * th.th_item_size(view.dtype)
    shared = borrow(&view, first, found, "from_dlpack", device)
    if found.flags & FLAG_READ_ONLY:
        th.th_storage_set_flags(view.storage, th.TH_STORAGE_READ_ONLY)
    if reason is None and not copy:
        return shared
    th.th_view_copy(&fresh, &view)
    check(th.th_view_pack_in_order(&fresh), "from_dlpack")
    result = allocate_on(&fresh, device, "from_dlpack")
    run(th.th_plan_flip(&plan, &fresh, &view, flipped), &plan, "from_dlpack")
    wait_for(device, "from_dlpack")  # the producer may reuse its memory from another stream
    return result


cdef Tensor import_tensor(source, bint wants_host, copy, bint may_copy=False):
    if PyCapsule_CheckExact(source):
        return consume(source, copy, may_copy)
    # DLPack cannot express a mask, nor PyTorch's negative and conjugate bits.
    if Py_TYPE(source).tp_flags & Py_TPFLAGS_HEAPTYPE and not isinstance(source, Tensor):
        refuse_masked(source, "from_dlpack")
        for bit, name in ("neg", "negation"), ("conj", "conjugate"):
            if hasattr(source, f"is_{bit}") and getattr(source, f"is_{bit}")():
                if not (copy or may_copy):
                    raise BufferError(f"from_dlpack: cannot share a lazy {name}; pass copy=True")
                source = getattr(source, f"resolve_{bit}")()
    if copy and is_ndarray(source):
        # NumPy refuses to export byte-swapped data or fractional strides, even to be copied.
        return read_buffer(source, -1, "from_dlpack").clone()
    if is_ndarray(source) and not source.flags.writeable:
        # Before 2.1, NumPy refuses to export these at all.
        shared = share_if_possible(source, "from_dlpack")
        if shared is not None:
            return shared
    if not hasattr(source, "__dlpack__"):
        raise TypeError(f"from_dlpack: {type(source).__name__} has no __dlpack__ method")

    request = {"max_version": (MAJOR_VERSION, MINOR_VERSION)}
    kind = source.__dlpack_device__()[0] if hasattr(source, "__dlpack_device__") else DEVICE_CPU
    if wants_host and kind != DEVICE_CPU:
        request.update(dl_device=(DEVICE_CPU, 0), copy=copy)
    elif is_gpu(kind):
        request.update(stream=DEFAULT_STREAM)
    if isinstance(source, Tensor):
        request.setdefault("copy", False)  # a read-only one would be copied
    try:
        capsule = source.__dlpack__(**request)
    except TypeError:
        # A producer from before version 1.
        capsule = source.__dlpack__(**{key: request[key] for key in request if key == "stream"})
    return consume(capsule, copy, may_copy)


def share_or_copy(source):
    """A tensor that shares the memory of an object with `__dlpack__`, or else a copy."""
    return import_tensor(source, False, None, True)


@operation(composite=True)
def from_dlpack(
    ext_tensor: Any, *, device: DeviceLike | None = None, copy: bool | None = None
) -> Tensor:
    """Return a tensor that shares the memory of any object with `__dlpack__`, or of a capsule.

    Read-only memory gives a read-only tensor. Memory that is misaligned, or has negative strides,
    needs `copy=True`. Memory that is not on `device` is copied, unless `copy` is false. A capsule
    can be used once.
    """
    if device is None:
        return import_tensor(ext_tensor, False, copy)
    cdef th.th_device *wanted = as_device(device, "from_dlpack")
    tensor = import_tensor(ext_tensor, wanted == NULL, copy)
    if device_of(tensor) == wanted:
        return tensor
    if copy is False:
        raise ValueError(f"from_dlpack: cannot go from {tensor.device} to {device} without a copy")
    result = moved(tensor, tensor.ref.dtype, wanted, preserve_format, False, "from_dlpack")
    wait_for(device_of(tensor), "from_dlpack")
    return result


def cuda_array_interface(Tensor self not None):
    check_exportable(self, "__cuda_array_interface__")
    size, kind = self.itemsize, TYPESTR_KINDS.get(type_code(self.ref.dtype))
    if kind is None:
        raise TypeError(f"__cuda_array_interface__: it has no {self.dtype}; use DLPack")
    return {
        "version": 3,
        "shape": tuple(self.shape),
        "strides": None if self.is_contiguous() else tuple([size * n for n in self.stride()]),
        "typestr": f"{'<' if size > 1 else '|'}{kind}{size}",
        "data": (self.data_ptr(), th.th_storage_is_read_only(storage_of(self))),
        "stream": DEFAULT_STREAM,
    }
