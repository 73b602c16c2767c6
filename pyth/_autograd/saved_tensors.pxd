from pyth._autograd.graph cimport Node
from pyth._core.tensor cimport Tensor


cdef Tensor alias_of(Tensor tensor)
cdef object save(value, Node node, Tensor overwritten)
cdef object save_result(Tensor result, Node node, Py_ssize_t output)
cdef int check_saved(Node node) except -1
cdef list restore_saved(Node node, bint with_history)
