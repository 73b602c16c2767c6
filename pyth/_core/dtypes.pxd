cimport cython

from pyth._core.engine cimport th_dtype


@cython.final
cdef class dtype:
    cdef th_dtype tag


cdef dtype dtype_of(th_dtype tag)
cdef th_dtype as_tag(value, str op) except *
cdef th_dtype default_tag() noexcept
cdef tuple make_typed_classes(type base, str doc)
cdef void become(instance, type typed_class) noexcept
cdef int tag_of_class(type cls, tuple typed_classes) noexcept
