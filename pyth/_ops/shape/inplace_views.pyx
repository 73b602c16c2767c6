"""`squeeze_`, `transpose_` and the like, which turn a tensor into a view of itself."""

from pyth._core.engine cimport th_tensor_assign, th_view
from pyth._core.runtime cimport check
from pyth._core.tensor cimport Tensor, is_tracked, read

from pyth._autograd.graph import become_view
from pyth._core.declare import alias, method, operation
from pyth._ops.shape import views

cdef object as_strided = views.as_strided, squeeze = views.squeeze, t = views.t
cdef object transpose = views.transpose, unsqueeze = views.unsqueeze


cdef inline Tensor become(Tensor tensor, Tensor view, str op, bint keeps_elements=True):
    cdef th_view geometry
    read(view, &geometry)  # which refuses a sparse one
    if is_tracked(tensor):
        become_view(tensor, view, keeps_elements, op)
    else:
        check(th_tensor_assign(tensor.ref.tensor, &geometry), op)
    tensor.dim_names = None
    return tensor


@method(composite=True)
def squeeze_(
    Tensor self not None, *which: Shape, dim: Shape | None = None, axis: Shape | None = None
) -> Self:
    """In-place version of `squeeze`."""
    if dim is not None or axis is not None or len(which) > 1:
        return become(self, squeeze(self, *which, dim=dim, axis=axis), "squeeze_")
    return become(self, squeeze(self, which[0]) if which else squeeze(self), "squeeze_")


@method(composite=True)
def unsqueeze_(Tensor self not None, dim: int | None = None, *, axis: int | None = None) -> Self:
    """In-place version of `unsqueeze`."""
    view = unsqueeze(self, dim) if axis is None else unsqueeze(self, dim, axis=axis)
    return become(self, view, "unsqueeze_")


@method(composite=True)
def t_(Tensor self not None) -> Self:
    """In-place version of `t`. No element moves."""
    return become(self, t(self), "t_")


@method(composite=True)
def transpose_(Tensor self not None, dim0: int, dim1: int) -> Self:
    """In-place version of `transpose`. No element moves."""
    return become(self, transpose(self, dim0, dim1), "transpose_")


alias("swapdims_", transpose_)


@method(composite=True)
def swapaxes_(Tensor self not None, axis0: int, axis1: int) -> Self:
    """`transpose_`, under NumPy's name."""
    return become(self, transpose(self, axis0, axis1), "swapaxes_")


@operation(method=True, composite=True)
def as_strided_(
    Tensor input not None,
    size: Sequence[int],
    stride: Sequence[int],
    storage_offset: int | None = None,
) -> Tensor:
    """In-place version of `as_strided`."""
    return become(input, as_strided(input, size, stride, storage_offset), "as_strided_", False)
