"""The engine's errors, plans, devices and settings, in Python's terms."""

from cpython.mem cimport PyMem_Calloc
from cpython.number cimport PyNumber_Index
from cpython.object cimport PyTypeObject
from cpython.ref cimport Py_INCREF

from pyth._core cimport engine as th

import os
import sys

import pyth
from pyth._core import options
from pyth._core.namespace import public


cdef extern from "Python.h":
    """
    #define pyth_use_generic_getattr(cls) \\
        ((cls)->tp_getattro = PyObject_GenericGetAttr, PyType_Modified(cls))
    """
    unsigned long Py_TPFLAGS_IMMUTABLETYPE
    void use_generic_getattr "pyth_use_generic_getattr"(PyTypeObject *cls)


cdef extern from "base/block_cache.h":
    void th_cache_medium_blocks()


th_cache_medium_blocks()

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


cdef int check_recursion() except -1:
    """Comes before an argument's own code runs, since that may call pyth again, without end.

    Our frames are larger than Python's limit on recursion allows for.
    """
    if 0 < th.th_stack_left() < min(th.th_stack_size() // 4, 256 << 10):
        raise RecursionError("maximum recursion depth exceeded while converting an argument")
    return 0


def stack_size():
    return th.th_stack_size()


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


cdef int copy_between(const th_view *dst, const th_view *src, CopyMode mode, str op) except -1:
    """Copy from one device to another. However small, it may wait long, so it frees the GIL."""
    check(th.th_pin(dst.storage), op)
    cdef th_status status = th.th_pin(src.storage)
    if status == TH_OK:
        with nogil:
            if mode == PAIRED:
                status = th.th_copy_paired(dst, src)
            else:
                status = th.th_copy(dst, src, mode == NON_BLOCKING)
        th.th_unpin(src.storage)
    th.th_unpin(dst.storage)
    return check(status, op)


cpdef int install(type owner, str name, member) except -1:
    """Add a member to an extension type. As on any class, a special method then fills its slot."""
    cdef PyTypeObject *cls = <PyTypeObject *>owner
    cdef unsigned long immutable = cls.tp_flags & Py_TPFLAGS_IMMUTABLETYPE
    cls.tp_flags ^= immutable
    try:
        setattr(owner, name, member)
    finally:
        cls.tp_flags |= immutable
    return 0


def bypass_getattr(cls):
    """Leave a class's `__getattr__` to explicit calls, so that CPython can cache its attributes."""
    if not isinstance(cls, type):
        raise TypeError(f"bypass_getattr: expected a class, got {type(cls).__name__}")
    use_generic_getattr(<PyTypeObject *>cls)


cdef int export_class(type cls) except -1:
    """Make an extension type `pyth.<name>`, in its repr and its pickles too."""
    cdef bytes name = f"pyth.{cls.__name__}".encode()
    Py_INCREF(name)  # the type keeps the pointer
    (<PyTypeObject *>cls).tp_name = name
    setattr(pyth, cls.__name__, cls)
    return 0


cdef int gpu_index(where, str op) except -2:
    """The number of the GPU that an argument names, or -1 for the CPU."""
    if where is CPU or (type(where) is str and where == "cpu"):
        return -1
    if hasattr(type(where), "__index__") and type(where) is not bool:
        index = PyNumber_Index(where)
    else:
        named = where if type(where) is options.device else options.device(where)
        if named._type not in ("cpu", "cuda"):
            raise ValueError(f'{op}: expected a device such as "cpu" or "cuda:0", got {where!r}')
        index = -1 if named._type == "cpu" else named._index or 0
    if not -1 <= index < 1 << 16:
        raise ValueError(f"{op}: there is no device {number_text(index)}")
    return index


cdef list nvidia_folders = None


cdef int search_for_libraries() except -1:
    """Tell the engine where NVIDIA's wheels put them: together for CUDA 13, apart for CUDA 12."""
    global nvidia_folders
    if nvidia_folders is not None:
        return 0
    found = [
        os.fsencode(os.path.join(entry, "nvidia", part, "lib"))
        for entry in sys.path
        if isinstance(entry, str) and os.path.isdir(os.path.join(entry, "nvidia"))
        for part in ("cu13", "cuda_nvrtc", "cublas", "cudnn")
    ]
    if nvidia_folders is not None:  # another thread came between
        return 0
    cdef const char **folders = <const char **>PyMem_Calloc(len(found) + 1, sizeof(char *))
    if folders == NULL:
        raise MemoryError("not enough memory to list NVIDIA's folders")
    for i, folder in enumerate(found):
        folders[i] = <bytes>folder
    nvidia_folders = found
    th.th_cuda_search_in(folders)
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
    """Return the SIMD kernels in use: "avx512", "avx2" or "baseline". PYTH_ISA sets them."""
    return th.th_isa_name().decode()
