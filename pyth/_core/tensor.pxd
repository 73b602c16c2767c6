from pyth._core.engine cimport TH_OK, th_dtype, th_ref, th_tensor_read, th_view
from pyth._core.runtime cimport raise_last_error


cdef class Tensor:
    cdef th_ref ref
    cdef object __weakref__
    cdef tuple dim_names  # or None
    cdef bint needs_grad


cdef inline int read(Tensor tensor, th_view *view) except -1:
    """Describe a tensor. The view borrows its storage, so it is good only until Python runs."""
    if tensor.ref.tensor == NULL:
        raise ValueError("this tensor is undefined: it was released, or never constructed")
    if th_tensor_read(view, tensor.ref) != TH_OK:
        raise_last_error("tensor")
    return 0


cdef int check_gradient_type(th_dtype tag, str op) except -1
cdef int check_exportable(Tensor tensor, str op) except -1
cdef Tensor share_struct(th_ref ref)
cdef Tensor wrap(const th_view *view, str op)
cdef Tensor allocate(th_view *view, str op)
cdef int assign(Tensor tensor, key, value, str op) except -1
cdef void set_tensor_builder(builder) noexcept
cdef void set_key_handlers(reader, writer) noexcept
