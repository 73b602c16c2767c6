from cpython.pythread cimport PyThread_type_lock

from pyth._core.engine cimport THGenerator, th_device, th_stream


cdef class Generator:
    cdef THGenerator *state
    cdef th_stream stream_kind
    cdef int gpu  # or -1. A GPU uses only the state's seed, and `turn`
    cdef unsigned long turn  # the fills since it was seeded
    cdef PyThread_type_lock lock
    cdef long lock_fork_count
    cdef object __weakref__


cdef Generator chosen_generator(generator, const th_device *device, str op)
cdef Generator default_of(int gpu)
cdef int seed_gpus(unsigned long seed) except -1
cdef unsigned long as_seed(seed) except? 0
cdef int acquire(Generator generator) except -1
cdef void release(Generator generator) noexcept
