cimport cython

from pyth._core.engine cimport th_dtype
from pyth._core.storage cimport Storage


@cython.final
cdef class Scanner:
    cdef object source
    cdef bytes buffer
    cdef list string_cache
    cdef const char *cursor
    cdef const char *end
    cdef long end_position
    cdef long size
    cdef bint mapped
    cdef readonly bint text
    cdef bint byteswap
    cdef int long_size
    cdef readonly bint saw_long

    cpdef long position(self) noexcept
    cdef int require(self, long count, long item_bytes, str what) except -1
    cdef int refill(self, long wanted) except -1
    cdef const char *take(self, long count) except NULL
    cdef const char *next_token(self, long *length) except NULL
    cdef int skip_newline(self) except -1
    cdef long next_integer(self, int size) except? -1
    cdef double next_float(self) except? -1
    cdef long read_int(self) except? -1
    cdef long read_long(self) except? -1
    cdef double read_double(self) except? -1
    cdef bytes read_string(self)
    cdef Storage parse_elements(self, th_dtype dtype, long count)
    cdef Storage read_elements(self, th_dtype dtype, long count)
    cpdef bint at_end(self) except -1
