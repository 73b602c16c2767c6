# What the families' compiled modules share, to give a kernel its operands as it reads them.

from libc.limits cimport INT_MAX

from pyth._core cimport engine as th
from pyth._core.arguments cimport require_floating
from pyth._core.dtypes cimport dtype_object
from pyth._core.engine cimport th_dtype, th_view
from pyth._core.operands cimport converted
from pyth._core.runtime cimport check
from pyth._core.shapes cimport apply_format, as_long, has_format, sizes_of
from pyth._core.tensor cimport Tensor, allocate, read, wrap
from pyth._core.writing cimport copy_view


cdef inline int read_ints(long *found, value, int dims, long least, str op, str name) except -1:
    """One int for each dimension, from as many or from one."""
    cdef tuple given = tuple(value) if isinstance(value, (tuple, list)) else (value,)
    cdef int d
    if len(given) != 1 and len(given) != dims:
        raise ValueError(f"{name} must be one int or {dims} of them, got {value!r:.80}")
    for d in range(dims):
        found[d] = as_long(given[d], op, name) if d < len(given) else found[0]
        if not least <= found[d] <= INT_MAX:
            raise ValueError(f"{name} must be from {least} to {INT_MAX}, got {value!r:.80}")
    return 0


cdef inline tuple as_ints(value, int dims, long least, str op, str name):
    """The same as a tuple, for at most three dimensions."""
    cdef long found[3]
    cdef int d
    dims = min(dims, 3)
    read_ints(found, value, dims, least, op, name)
    return tuple([found[d] for d in range(dims)])


cdef inline Tensor as_tensor(value, str op, str name):
    if not isinstance(value, Tensor):
        raise TypeError(f"{op}: {name} must be a tensor, got {type(value).__name__}")
    return <Tensor>value


cdef inline th_dtype compute_type(th_dtype dtype, str op) except *:
    """The 16-bit floats compute in float32."""
    if dtype == th.TH_Float or dtype == th.TH_Double:
        return dtype
    require_floating(dtype, op)
    return th.TH_Float


cdef inline int require_compute_type(th_dtype dtype, str op) except -1:
    if dtype != th.TH_Float and dtype != th.TH_Double:
        raise TypeError(f"{op}: needs pyth.float32 or pyth.float64, got {dtype_object(dtype)}")
    return 0


cdef inline Tensor as_type(Tensor tensor, th_dtype dtype, str op):
    return tensor if tensor.ref.dtype == dtype else converted(tensor, dtype, None, op)


cdef inline Tensor as_dense(Tensor tensor, th_dtype dtype, memory_format, str op):
    """The tensor itself if it is aligned and has this type and format, otherwise such a copy."""
    cdef th_view view
    read(tensor, &view)
    check(th.th_view_check_on_host(&view), op)
    if view.dtype == dtype and has_format(&view, memory_format, op):
        if th.th_view_count(&view) == 0 or th.th_view_is_aligned(&view):
            return tensor
    return converted(tensor, dtype, memory_format, op)


cdef inline Tensor new_dense(th_view *view, th_dtype dtype, memory_format, str op):
    """Memory for the view's sizes, which it then describes."""
    view.dtype = dtype
    apply_format(view, memory_format, op)
    return allocate(view, op)


cdef inline Tensor read_as(Tensor tensor, th_view *view, Tensor spare, str op, str name):
    """Point `view` at the tensor's elements, aligned and in the type and strides that it has.

    A copy goes to `spare`, which the view must describe, or else to new memory. The result only
    keeps the view valid.
    """
    cdef th_view given
    cdef int d
    read(tensor, &given)
    check(th.th_view_check_on_host(&given), op)
    if not th.th_view_same_shape(&given, view):
        raise ValueError(f"{op}: {name} must have shape {sizes_of(view)}, got {sizes_of(&given)}")
    cdef bint fits = given.dtype == view.dtype and th.th_view_count(view) > 0
    for d in range(view.rank):
        fits &= view.dim[d].size == 1 or view.dim[d].stride == given.dim[d].stride
    if fits and th.th_view_is_aligned(&given):
        view.storage, view.offset = given.storage, given.offset
        return wrap(view, op)
    owner = allocate(view, op) if spare is None else spare
    copy_view(view, &given, op)
    return owner
