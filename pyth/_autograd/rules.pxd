from cpython.object cimport PyObject

from pyth._autograd.graph cimport BackwardFunction, Node
from pyth._core.dispatch cimport Call
from pyth._core.tensor cimport Tensor

cdef enum:
    MAX_PARAMETERS = 24


cdef struct BoundArguments:
    const Call *call
    PyObject *values[MAX_PARAMETERS]  # borrowed, in the order of the rule's parameters


cdef class Rule:
    cdef str name
    cdef tuple parameters
    cdef Py_ssize_t positional
    cdef tuple defaults
    cdef dict positions
    cdef dict formulas
    cdef dict backwards
    cdef Rule for_named_results
    cdef long lists  # a bit for each parameter that takes a list of tensors
    cdef bint widens, holomorphic

    cdef int bind(self, const Call *call, BoundArguments *bound) except -1
    cdef Node begin(self, const BoundArguments *bound, Tensor overwritten)
    cdef int finish(self, Node node, result) except -1
    cdef object backward_for(self, long tracked)


cdef BackwardFunction missing(str name)
