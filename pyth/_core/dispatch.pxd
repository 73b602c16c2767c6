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
    cdef str name  # which derivatives and sparse tensors know it by
    cdef str called  # which its errors start with, or None to leave them
    cdef str module  # which is still to be imported, or None
    cdef str family  # the package that defines it
    cdef dict declared
    cdef tuple mutated, lists  # the position and the name of each such parameter
    cdef tuple out  # likewise, for `out`
    cdef unsigned long list_positions  # a bit for each
    cdef bint mutates  # anything but a keyword `out`
    cdef bint in_place  # it mutates its first argument
    cdef bint detaches
    cdef object rule  # for gradients; looked up on first use

    cdef int load(self) except -1
    cdef int define(
        self, function, str name, bint is_public, mutates, tensor_lists, bint detaches, fast_path
    ) except -1
    cdef object run(self, const Call *call)


ctypedef object (*Recorder)(Operation, const Call *)

cdef bint grad_enabled() noexcept
cdef bint enable_grad(bint enabled) noexcept
cdef void set_recorder(Recorder recorder) noexcept
cdef object record(Operation operation, const Call *call)
cdef object argument(const Call *call, tuple parameter)
cdef object out_argument(Operation operation, const Call *call)
cdef list tensors_in(value)
cdef int link_views(result, Tensor source, bint no_grad_view) except -1
