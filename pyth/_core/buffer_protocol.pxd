from pyth._core.engine cimport th_view


cdef int export_buffer(Py_buffer *buffer, owner, const th_view *view, int flags) except -1
cdef void release_buffer(Py_buffer *buffer) noexcept
