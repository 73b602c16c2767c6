from cpython.object cimport PyObject_TypeCheck, PyTypeObject

from pyth._core.engine cimport TH_OK, th_device, th_plan, th_status, th_view


# Smaller work is over sooner than the GIL could change hands.
cdef enum:
    MIN_ELEMENTS_WITHOUT_GIL = 1 << 15

cdef enum CopyMode:
    BLOCKING
    NON_BLOCKING  # if the host's memory is pinned
    PAIRED  # by Torch7's rule

cdef int raise_last_error(str op) except -1
cdef str number_text(number)
cdef int check_recursion() except -1


cdef inline int check(th_status status, str op) except -1:
    """Raise the engine's error, if there is one, in the name of `op`."""
    if status != TH_OK:
        raise_last_error(op)
    return 0


cdef int run(th_status planned, th_plan *plan, str op) except -1
cdef int copy_between(const th_view *dst, const th_view *src, CopyMode mode, str op) except -1
cpdef int install(type owner, str name, member) except -1
cdef int export_class(type cls) except -1

cdef int search_for_libraries() except -1
cdef int gpu_index(where, str op) except -2
cdef th_device *device_at(long index, str op) except? NULL
cdef th_device *chosen_gpu(where, th_device *present, str op) except NULL
cdef object device_object(const th_device *device)
cdef int wait_for(th_device *device, str op) except -1
cdef int prepare_pinning() except -1


cdef inline th_device *as_device(where, str op) except? NULL:
    """The device that an argument names, started if need be. NULL is the CPU."""
    return device_at(gpu_index(where, op), op)


cdef inline int check_self(instance, type cls) except -1:
    """Cython trusts `self`, though a method that is called through its class can get anything."""
    if not PyObject_TypeCheck(instance, <PyTypeObject *>cls):
        raise TypeError(f"expected a pyth.{cls.__name__}, got {type(instance).__name__}")
    return 0
