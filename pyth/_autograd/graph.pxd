from pyth._core.engine cimport th_device, th_dtype
from pyth._core.tensor cimport Tensor


cdef extern from "Python.h":
    void PyObject_GC_Track(void *instance)
    void PyObject_GC_UnTrack(void *instance)


cdef class Node


cdef class BackwardFunction:
    cdef str name

    cdef int check(self, Node node, list wanted) except -1
    cdef object differentiate(self, Node node, gradient, list wanted)


cdef class Node:
    cdef object __weakref__
    cdef Py_ssize_t sequence  # greater than that of every input
    cdef tuple inputs  # a node or None for each; a leaf has none
    cdef BackwardFunction backward_fn  # None for a leaf, unless it is a sparse one
    cdef list saved  # or None, once freed
    cdef bint may_be_in_cycle  # it leads to a user's objects, so the garbage collector tracks it
    cdef bint holds_values  # as opposed to sizes and options, which are never freed
    cdef tuple shape  # or None for a multi-output node, which stands for several results
    cdef th_dtype dtype
    cdef th_device *device
    cdef list selectors  # of a multi-output node: a weak reference to each result's, or None
    cdef Py_ssize_t output  # of a selector: which result of its one input. Otherwise -1
    cdef object sink  # a weak reference to the AutogradMeta that accumulates this gradient, or None
    cdef dict hooks  # which see its gradient first, and may replace it. Or None
    cdef dict input_hooks  # the same, for the gradients that it gives its inputs


cdef class AutogradMeta:
    cdef object __weakref__
    cdef Node node
    cdef Node base_node  # of a view: its base's node at the time when `node` was made
    cdef Tensor grad
    cdef bint accumulates
    cdef object leaf  # a weak reference to the tensor, if it has been a leaf. Or None
    cdef dict hooks  # which are called with the leaf once `grad` has changed, or None


cdef int describe(Node node, Tensor result) except -1
cdef Node new_node(BackwardFunction backward_fn, tuple inputs, Tensor result)
cdef void allow_cycles(Node node) noexcept
cdef void allow_all_cycles(Node node) noexcept
cdef Node select_output(Node joint, Py_ssize_t output, Tensor result)
cdef AutogradMeta autograd_meta_of(Tensor tensor)
cdef Node node_of(Tensor tensor)
cdef int set_node(Tensor tensor, Node node) except -1
cdef int alias_node(Tensor tensor, Node node) except -1
cdef int check_writable(Tensor target, str op) except -1
cdef int rewrite_history(Tensor target, Node node) except -1
cdef bint is_computed(Tensor tensor) except -1
cdef bint has_shape(Tensor tensor, tuple shape) except -1
cdef tuple geometry_of(Tensor tensor)
