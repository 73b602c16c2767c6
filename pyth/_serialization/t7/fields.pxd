cimport cython

from pyth._core.engine cimport th_dtype
from pyth._core.storage cimport Storage


@cython.final
cdef class Fields:
    cdef object source
    cdef bytes buffer
    cdef list recent
    cdef const char *at
    cdef const char *end
    cdef long end_position
    cdef long size
    cdef bint mapped
    cdef readonly bint text
    cdef bint swapped
    cdef int long_size
    cdef readonly bint met_long

    cpdef long position(self) noexcept
    cdef int require(self, long count, long each, str what) except -1
    cdef int refill(self, long wanted) except -1
    cdef const char *take(self, long count) except NULL
    cdef const char *word(self, long *length) except NULL
    cdef int end_line(self) except -1
    cdef long whole(self, int size) except? -1
    cdef double fraction(self) except? -1
    cdef long read_int(self) except? -1
    cdef long read_long(self) except? -1
    cdef double read_double(self) except? -1
    cdef bytes read_string(self)
    cdef Storage parse_run(self, th_dtype dtype, long count)
    cdef Storage read_run(self, th_dtype dtype, long count)
    cpdef bint at_end(self) except -1
