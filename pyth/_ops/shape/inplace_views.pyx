"""`squeeze_`, `transpose_` and the like, which turn a tensor into a view of itself."""

from cpython.object cimport PyObject

from pyth._core.engine cimport th_tensor_assign, th_view
from pyth._core.fast_paths cimport PyObject_Vectorcall, PyVectorcall_NARGS, fast_path
from pyth._core.runtime cimport check
from pyth._core.tensor cimport Tensor, is_tensor, is_tracked, read
from pyth._ops.shape.views cimport (
    describe_squeeze, describe_t, describe_transpose, describe_unsqueeze
)

from pyth._autograd.graph import become_view
from pyth._core.declare import alias, method, operation


cdef inline Tensor set_geometry(Tensor tensor, const th_view *view, str op):
    check(th_tensor_assign(tensor.ref.tensor, view), op)
    tensor.dim_names = None
    return tensor


cdef Tensor become(Tensor tensor, Tensor view, str op, bint keeps_elements=True):
    """For a view that autograd has seen being made."""
    cdef th_view geometry
    if is_tracked(tensor):
        become_view(tensor, view, keeps_elements, op)
    read(view, &geometry)
    return set_geometry(tensor, &geometry, op)


cdef inline Tensor squeeze_in_place(Tensor tensor, tuple which, dim, axis):
    cdef th_view view
    describe_squeeze(&view, tensor, which, dim, axis)
    if is_tracked(tensor):
        return become(tensor, tensor.squeeze(*which, dim=dim, axis=axis), "squeeze_")
    return set_geometry(tensor, &view, "squeeze_")


@method(composite=True, fast_path=fast_path(squeeze_fast_path))
def squeeze_(
    Tensor self not None, *which: Shape, dim: Shape | None = None, axis: Shape | None = None
) -> Self:
    """In-place version of `squeeze`."""
    return squeeze_in_place(self, which, dim, axis)


cdef object squeeze_fast_path(function, PyObject **arguments, size_t nargsf, PyObject *keywords):
    cdef Py_ssize_t count = PyVectorcall_NARGS(nargsf)
    if keywords != NULL or not 1 <= count <= 2 or not is_tensor(arguments[0]):
        return PyObject_Vectorcall(function, arguments, nargsf, keywords)
    which = () if count == 1 else (<object>arguments[1],)
    return squeeze_in_place(<Tensor>arguments[0], which, None, None)


@method(composite=True)
def unsqueeze_(Tensor self not None, dim: int | None = None, *, axis: int | None = None) -> Self:
    """In-place version of `unsqueeze`."""
    cdef th_view view
    describe_unsqueeze(&view, self, dim, axis)
    if is_tracked(self):
        return become(self, self.unsqueeze(dim, axis=axis), "unsqueeze_")
    return set_geometry(self, &view, "unsqueeze_")


@method(composite=True)
def t_(Tensor self not None) -> Self:
    """In-place version of `t`. No element moves."""
    cdef th_view view
    describe_t(&view, self)
    return become(self, self.t(), "t_") if is_tracked(self) else set_geometry(self, &view, "t_")


cdef inline Tensor transpose_in_place(Tensor tensor, dim0, dim1):
    cdef th_view view
    describe_transpose(&view, tensor, dim0, dim1)
    if is_tracked(tensor):
        return become(tensor, tensor.transpose(dim0, dim1), "transpose_")
    return set_geometry(tensor, &view, "transpose_")


@method(composite=True)
def transpose_(Tensor self not None, dim0: int, dim1: int) -> Self:
    """In-place version of `transpose`. No element moves."""
    return transpose_in_place(self, dim0, dim1)


alias("swapdims_", transpose_)


@method(composite=True)
def swapaxes_(Tensor self not None, axis0: int, axis1: int) -> Self:
    """`transpose_`, under NumPy's name."""
    return transpose_in_place(self, axis0, axis1)


@operation(method=True, composite=True)
def as_strided_(
    Tensor input not None,
    size: Sequence[int],
    stride: Sequence[int],
    storage_offset: int | None = None,
) -> Tensor:
    """In-place version of `as_strided`."""
    return become(input, input.as_strided(size, stride, storage_offset), "as_strided_", False)
