"""The engine's errors, plans and settings, in Python's terms."""

from cpython.number cimport PyNumber_Index
from cpython.object cimport PyTypeObject
from cpython.type cimport PyType_Modified

from pyth._core cimport engine as th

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
}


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
    if plan.loop.count < FEWEST_ELEMENTS_WITHOUT_GIL:
        th.th_plan_run(plan)
        return 0
    check(th.th_plan_pin(plan), op)
    with nogil:
        th.th_plan_run(plan)
    return 0


cdef int install(type owner, str name, member) except -1:
    """Add a member to an extension type, which setattr would refuse."""
    (<dict>(<PyTypeObject *>owner).tp_dict)[name] = member
    PyType_Modified(owner)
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
