from cpython.object cimport PyObject, PyObject_TypeCheck, PyTypeObject

from pyth._core.engine cimport (
    TH_OK, th_device, th_dtype, th_is_inexact, th_ref, th_storage, th_storage_device,
    th_storage_is_read_only, th_tensor_read, th_to_real, th_view
)
from pyth._core.runtime cimport raise_last_error


cdef extern from *:
    """
    #define pyth_has_buffer(value) (Py_TYPE(value)->tp_as_buffer != NULL)
    """
    bint has_buffer "pyth_has_buffer"(PyObject *value)


cdef class Tensor:
    cdef th_ref ref
    cdef object __weakref__
    cdef dict __dict__
    cdef tuple dim_names  # or None
    cdef Tensor base  # whose memory this views and whose autograd history it follows, or None
    cdef object autograd_meta  # or None
    cdef bint needs_grad
    cdef bint no_grad_view  # a view made under no_grad, which follows no history


cdef bint share_root(Tensor a, Tensor b) noexcept


cdef inline bint is_tensor(PyObject *value) noexcept:
    return value.ob_type.tp_base == <PyTypeObject *>Tensor or (
        has_buffer(value) and PyObject_TypeCheck(<object>value, <PyTypeObject *>Tensor)
    )


cdef inline bint is_float_tensor(value) noexcept:
    """A dense one, real or complex: sparse and quantized tensors look after their own history."""
    return (
        is_tensor(<PyObject *>value)
        and (<Tensor>value).ref.tensor != NULL
        and th_is_inexact((<Tensor>value).ref.dtype)
    )


cdef inline bint views_base(Tensor tensor) noexcept:
    """The base may have been set to another storage since the view was made."""
    return tensor.base is not None and (
        storage_of(tensor.base) == storage_of(tensor) or share_root(tensor.base, tensor)
    )


cdef inline bint is_tracked(Tensor tensor) noexcept:
    """Whether it requires gradients, as a view does from the moment its base does."""
    return tensor.needs_grad or (
        views_base(tensor) and tensor.base.needs_grad and not tensor.no_grad_view
    )


cdef inline bint needs_dispatch(Tensor tensor) noexcept:
    """Whether an operation on it takes more than the plain function."""
    return tensor.needs_grad or tensor.ref.tensor == NULL or (
        tensor.base is not None and tensor.base.needs_grad
    )


cdef inline th_storage *storage_of(Tensor tensor) noexcept:
    return NULL if tensor.ref.tensor == NULL else tensor.ref.tensor.storage


cdef inline th_device *device_of(Tensor tensor) noexcept:
    return th_storage_device(storage_of(tensor))


cdef inline void link_view(Tensor made, Tensor source, bint no_grad_view) noexcept:
    """Give a new tensor its base, if it views the source. Only floats can ever need one.

    A complex tensor and the real view of its parts have storages of their own, on one root.
    """
    if made.ref.dtype == source.ref.dtype:
        if storage_of(made) != storage_of(source) or storage_of(made) == NULL:
            return
    elif th_to_real(made.ref.dtype) != th_to_real(source.ref.dtype) or not share_root(made, source):
        return
    if th_is_inexact(made.ref.dtype):
        made.base = source if source.base is None else source.base
        made.no_grad_view = no_grad_view or source.no_grad_view


cdef inline int read(Tensor tensor, th_view *view) except -1:
    """Describe a tensor. The view borrows its storage, so it is good only until Python runs."""
    if tensor.ref.tensor == NULL:
        refuse_without_struct(tensor)
    if th_tensor_read(view, tensor.ref) != TH_OK:
        raise_last_error("tensor")
    return 0


cdef int refuse_without_struct(Tensor tensor) except -1
cdef int refuse_device(Tensor tensor, const th_device *device, str op) except -1
cdef int refuse_read_only(Tensor tensor, str op) except -1
cdef int check_gradient_type(th_dtype dtype, str op) except -1
cdef int check_exportable(Tensor tensor, str op) except -1
cdef Tensor share_struct(th_ref ref)
cdef Tensor wrap(const th_view *view, str op)
cdef Tensor allocate(th_view *view, str op)
cdef Tensor allocate_on_gpu(th_view *view, th_device *device, str op)
cdef int assign(Tensor tensor, key, value, str op) except -1
cdef void set_tensor_builder(builder) noexcept
cdef void set_indexers(reader, writer, getitem, setitem) noexcept
cdef Tensor read_item(Tensor tensor, key)
cdef int write_item(Tensor tensor, key, value) except -1


cdef inline Tensor allocate_on(th_view *view, th_device *device, str op):
    return allocate(view, op) if device == NULL else allocate_on_gpu(view, device, op)


cdef inline int check_on(Tensor tensor, const th_device *device, str op) except -1:
    return 0 if device_of(tensor) == device else refuse_device(tensor, device, op)


cdef inline int check_not_read_only(Tensor tensor, str op) except -1:
    return refuse_read_only(tensor, op) if th_storage_is_read_only(storage_of(tensor)) else 0
