from cpython.pythread cimport PyThread_type_lock

from pyth._core.engine cimport THGenerator, th_stream


cdef class Generator:
    cdef THGenerator *state
    cdef th_stream stream_tag
    cdef PyThread_type_lock lock
    cdef long lock_era
    cdef object __weakref__


cdef Generator chosen_generator(generator, str op)
cdef int acquire(Generator generator) except -1
cdef void release(Generator generator) noexcept
