from pyth._core.engine cimport TH_OK, th_plan, th_status


# Smaller work is over sooner than the GIL could change hands.
cdef enum:
    FEWEST_ELEMENTS_WITHOUT_GIL = 1 << 15

cdef int raise_last_error(str op) except -1
cdef str number_text(number)


cdef inline int check(th_status status, str op) except -1:
    """Raise the engine's error, if there is one, in the name of `op`."""
    if status != TH_OK:
        raise_last_error(op)
    return 0


cdef int run(th_status planned, th_plan *plan, str op) except -1
cdef int install(type owner, str name, member) except -1
