cimport cython

from pyth._core.engine cimport th_dtype


@cython.final
cdef class dtype:
    cdef th_dtype type_num


cdef dtype dtype_object(th_dtype type_num)
cdef th_dtype as_dtype(value, str op) except *
cdef th_dtype default_dtype() noexcept
cdef tuple make_typed_classes(type base, str doc)
cdef void become(instance, type typed_class) noexcept
cdef int dtype_of_class(type cls, tuple typed_classes) noexcept
