"""The engine's errors, plans, devices and settings, in Python's terms."""

from cpython.number cimport PyNumber_Index
from cpython.object cimport PyTypeObject
from cpython.type cimport PyType_Modified

from pyth._core cimport engine as th

from pyth._core import options
from pyth._core.namespace import public

cdef dict EXCEPTIONS = {
    th.TH_EINDEX: IndexError,
    th.TH_EVALUE: ValueError,
    th.TH_ETYPE: TypeError,
    th.TH_EOVERFLOW: OverflowError,
    th.TH_EZERODIV: ZeroDivisionError,
    th.TH_EPINNED: BufferError,
    th.TH_ENOMEM: MemoryError,
    th.TH_EFOREIGN: RuntimeError,
    th.TH_EDEVICE: RuntimeError,
    th.TH_EDEVICE_FULL: options.OutOfMemoryError,
    th.TH_EHOST_ONLY: NotImplementedError,
}
cdef object CPU = options.CPU
cdef dict GPU_OBJECTS = {}


cdef int raise_last_error(str op) except -1:
    cdef th.th_error error = th.th_last_error()[0]
    message = f"{op}: {error.message.decode('utf-8', 'backslashreplace')}"
    if error.status == th.TH_ESYSTEM:
        raise OSError(error.system_error, message)
    raise EXCEPTIONS[error.status](message)


cdef str number_text(number):
    """A number for a message. Python refuses to spell an int of thousands of digits."""
    if isinstance(number, int) and number.bit_length() > 256:
        return f"an int of {number.bit_length()} bits"
    return str(number)


cdef int run(th_status planned, th_plan *plan, str op) except -1:
    """Run a plan, given the status of the call that made it. No Python may come between the two."""
    check(planned, op)
    if plan.loop.count < MIN_ELEMENTS_WITHOUT_GIL:
        th.th_plan_run(plan)
        return 0
    check(th.th_plan_pin(plan), op)
    with nogil:
        th.th_plan_run(plan)
    return 0


cdef int cross(const th_view *dst, const th_view *src, Crossing how, str op) except -1:
    """Copy from one device to another. However small, it may wait long, so it frees the GIL."""
    check(th.th_pin(dst.storage), op)
    cdef th_status status = th.th_pin(src.storage)
    if status == TH_OK:
        with nogil:
            if how == PAIRED:
                status = th.th_copy_paired(dst, src)
            else:
                status = th.th_copy(dst, src, how == QUEUED)
        th.th_unpin(src.storage)
    th.th_unpin(dst.storage)
    return check(status, op)


cdef int install(type owner, str name, member) except -1:
    """Add a member to an extension type, which setattr would refuse."""
    (<dict>(<PyTypeObject *>owner).tp_dict)[name] = member
    PyType_Modified(owner)
    return 0


cdef int gpu_index(where, str op) except -2:
    """The number of the GPU that an argument names, or -1 for the CPU."""
    if where is CPU or (type(where) is str and where == "cpu"):
        return -1
    if hasattr(type(where), "__index__") and type(where) is not bool:
        index = PyNumber_Index(where)
    else:
        named = where if type(where) is options.device else options.device(where)
        index = -1 if named._type == "cpu" else named._index or 0
    if not -1 <= index < 1 << 16:
        raise ValueError(f"{op}: there is no device {number_text(index)}")
    return index


cdef bint has_searched = False


cdef int search_for_libraries() except -1:
    global has_searched
    if not has_searched:
        __import__("pyth._core.cuda")
        has_searched = True
    return 0


cdef th_device *device_at(long index, str op) except? NULL:
    cdef th_device *device = NULL
    if index >= 0:
        search_for_libraries()
        check(th.th_cuda_device(&device, index), op)
    return device


cdef th_device *chosen_gpu(where, th_device *present, str op) except NULL:
    """The GPU that an argument names. None is the present one, or else the first."""
    if where is None:
        return present if present != NULL else device_at(0, op)
    cdef int index = gpu_index(where, op)
    if index < 0:
        raise ValueError(f"{op}: expected a CUDA device, got {where!r}")
    return device_at(index, op)


cdef object device_object(const th_device *device):
    if device == NULL:
        return CPU
    if device.index not in GPU_OBJECTS:
        GPU_OBJECTS[device.index] = options.device("cuda", device.index)
    return GPU_OBJECTS[device.index]


cdef int wait_for(th_device *device, str op) except -1:
    """Wait until a device has done its queued work. The CPU queues none."""
    cdef th_status status = TH_OK
    if device != NULL:
        with nogil:
            status = th.th_cuda_synchronize(device)
    return check(status, op)


cdef int prepare_pinning() except -1:
    """Start the first GPU, if there is one, so that its driver knows the memory to be pinned."""
    cdef th_device *unused
    if th.th_cuda_count() > 0:
        th.th_cuda_device(&unused, 0)  # after a fork this fails, and the system locks the pages
    return 0


@public
def get_num_threads() -> int:
    """Return the most threads that one operation uses.

    It starts as OMP_NUM_THREADS, or else as the number of cores that the process may run on.
    """
    return th.th_thread_count()


@public
def set_num_threads(count: int, /) -> None:
    """Set the most threads that one operation uses, for the whole process."""
    if isinstance(count, bool) or not hasattr(count, "__index__"):
        raise TypeError(f"set_num_threads: expected an int, got {count!r}")
    count = PyNumber_Index(count)
    if not 1 <= count <= th.TH_MAX_THREADS:
        raise ValueError(
            f"set_num_threads: expected 1 to {th.TH_MAX_THREADS}, got {number_text(count)}"
        )
    th.th_set_thread_count(count)


@public
def get_instruction_set() -> str:
    """Return the kernels in use: "avx512", "avx2" or "baseline". PYTH_ISA chooses, at import."""
    return th.th_isa_name().decode()
