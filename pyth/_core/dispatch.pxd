from cpython.object cimport PyObject

from pyth._core.fast_paths cimport VectorCall
from pyth._core.tensor cimport Tensor


cdef struct Call:
    PyObject **arguments
    Py_ssize_t positional
    Py_ssize_t count
    PyObject *keywords  # a tuple of names, or NULL


cdef class Operation:
    cdef VectorCall entry
    cdef VectorCall function_entry
    cdef object function
    cdef str name
    cdef bint writes  # to its first argument
    cdef bint fills_buffer  # its second argument, which may be a tensor
    cdef bint detaches  # its result shares memory, but never history
    cdef bint takes_sequence  # of tensors
    cdef object rule  # for gradients; looked up on first use

    cdef object run(self, const Call *call)


ctypedef object (*Recorder)(Operation, const Call *)

cdef void set_recorder(Recorder recorder) noexcept
cdef object out_argument(Operation operation, const Call *call)
cdef object first_argument(Operation operation, const Call *call)
cdef int link_views(result, Tensor source, bint no_grad_view) except -1
