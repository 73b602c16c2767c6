from pyth._core.engine cimport th_dtype, th_storage, th_view


cdef class Storage:
    cdef th_storage *storage
    cdef th_dtype type_num
    cdef object __weakref__


cdef Storage adopt_storage(th_storage *storage, th_dtype dtype)
cdef Storage new_storage(th_dtype dtype, Py_ssize_t size, str op)
cdef Storage window(Storage parent, long offset, long size, th_dtype dtype, str op)
cdef Storage storage_view_base(Storage storage)
cdef int read_storage(Storage storage, th_view *view) except -1
cdef void set_storage_builder(builder) noexcept
