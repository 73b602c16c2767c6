"""Operations that give a new view of the same storage."""

from cpython.object cimport PyObject

from pyth._core cimport engine as th
from pyth._core.arguments cimport dim_or_axis, read_dim, require_tensors
from pyth._core.basic_indexing cimport select_index
from pyth._core.engine cimport th_view
from pyth._core.fast_paths cimport PyObject_Vectorcall, PyVectorcall_NARGS, fast_path
from pyth._core.runtime cimport check, install
from pyth._core.shapes cimport (
    as_long, existing_dim, read_shape, read_sizes, read_strides, shape_argument, sizes_of,
    unpack_ints, wrap_dim
)
from pyth._core.tensor cimport Tensor, is_tensor, read, wrap

import pyth
from pyth._core.declare import method, operation


@operation(method=True, detaches=True)
def detach(Tensor input not None) -> Tensor:
    """Return a view of the same elements that does not require gradients."""
    cdef th_view view
    read(input, &view)
    result = wrap(&view, "detach")
    result.dim_names = input.dim_names
    return result


cdef Tensor narrow_view(Tensor input, long dim, start, length):
    cdef th_view view
    if type(start) is not int and isinstance(start, Tensor) and start.dtype is pyth.bool:
        raise TypeError("narrow: start must be an int, got a tensor of pyth.bool")
    cdef long first = as_long(start, "narrow", "start"), count = as_long(length, "narrow", "length")
    read(input, &view)
    cdef int d = existing_dim(dim, view.rank, "narrow")
    cdef long size = view.dim[d].size
    if first < 0:
        first += size
    # Subtract, because first + count can overflow.
    if first < 0 or count < 0 or first > size - count:
        raise IndexError(
            f"narrow: {length} slices from {start} are out of range "
            f"for dimension {dim} of size {size}"
        )
    check(th.th_view_slice(&view, d, first, count, 1), "narrow")
    return wrap(&view, "narrow")


@operation(method=True, fast_path=fast_path(narrow_fast_path))
def narrow(
    Tensor input not None, dim: int | None = None, start: int | None = None,
    length: int | None = None, *, axis: int | None = None,
) -> Tensor:
    """Return a view of `length` slices along `dim`, from `start`."""
    return narrow_view(input, read_dim(dim, axis, None, "narrow"), start, length)


cdef object narrow_fast_path(function, PyObject **arguments, size_t nargsf, PyObject *keywords):
    if keywords != NULL or PyVectorcall_NARGS(nargsf) != 4 or not is_tensor(arguments[0]):
        return PyObject_Vectorcall(function, arguments, nargsf, keywords)
    cdef long dim = as_long(<object>arguments[1], "narrow", "dim")
    return narrow_view(<Tensor>arguments[0], dim, <object>arguments[2], <object>arguments[3])


cdef inline Tensor select_view(Tensor input, long dim, long index, str op):
    cdef th_view view
    read(input, &view)
    dim = existing_dim(dim, view.rank, op)
    select_index(&view, dim, index, dim, op)
    return wrap(&view, op)


@operation(method=True)
def select(
    Tensor input not None, dim: int | None = None, index: int | None = None,
    *, axis: int | None = None,
) -> Tensor:
    """Return a view of one slice along `dim`, without that dimension."""
    cdef long d = read_dim(dim, axis, None, "select")
    return select_view(input, d, as_long(index, "select", "index"), "select")


cdef int describe_transpose(th_view *view, Tensor input, dim0, dim1) except -1:
    cdef long a = as_long(dim0, "transpose", "dim0"), b = as_long(dim1, "transpose", "dim1")
    read(input, view)
    a, b = wrap_dim(a, view.rank, "transpose"), wrap_dim(b, view.rank, "transpose")
    if a != b:
        th.th_view_transpose(view, a, b)
    return 0


@operation(method=True)
def transpose(Tensor input not None, dim0: int, dim1: int) -> Tensor:
    """Return a view with two dimensions swapped."""
    cdef th_view view
    describe_transpose(&view, input, dim0, dim1)
    return wrap(&view, "transpose")


@operation(method=True, composite=True)
def swapaxes(Tensor input not None, axis0: int, axis1: int) -> Tensor:
    """`transpose`, under NumPy's name."""
    return transpose(input, axis0, axis1)


cdef int describe_t(th_view *view, Tensor input) except -1:
    read(input, view)
    if view.rank > 2:
        raise ValueError(f"t: expected at most 2 dimensions, got shape {sizes_of(view)}")
    if view.rank == 2:
        th.th_view_transpose(view, 0, 1)
    return 0


@operation(method=True)
def t(Tensor input not None) -> Tensor:
    """Return the transposed view of a matrix. A vector or a scalar keeps its shape."""
    cdef th_view view
    describe_t(&view, input)
    return wrap(&view, "t")


@operation(method=True)
def permute(Tensor input not None, *order: Shape, dims: Sequence[int] | None = None) -> Tensor:
    """Return a view whose dimensions are those of `input` in the given order."""
    cdef th_view view, permuted
    cdef int d, source
    read_sizes(&permuted, shape_argument(order, dims, "permute"), "permute")
    requested = sizes_of(&permuted)
    read(input, &view)
    if permuted.rank != view.rank:
        raise ValueError(f"permute: {requested} is not a permutation of {view.rank} dimensions")
    for d in range(view.rank):
        source = wrap_dim(permuted.dim[d].size, view.rank, "permute")
        if view.dim[source].size < 0:
            raise ValueError(f"permute: {requested} repeats dimension {source}")
        permuted.dim[d] = view.dim[source]
        view.dim[source].size = -1
    permuted.storage, permuted.offset, permuted.dtype = view.storage, view.offset, view.dtype
    return wrap(&permuted, "permute")


@method
def unfold(Tensor self not None, dimension: int, size: int, step: int) -> Tensor:
    """Return a view of windows of `size` slices along `dimension`, `step` apart.

    The window is the new last dimension.
    """
    cdef th_view view
    cdef long d = as_long(dimension, "unfold", "dimension")
    cdef long width = as_long(size, "unfold", "size"), stride = as_long(step, "unfold", "step")
    read(self, &view)
    d = wrap_dim(d, view.rank, "unfold")
    cdef long available = view.dim[d].size if view.rank else 1
    if not 1 <= width <= available or stride < 1:
        raise ValueError(
            f"unfold: cannot take windows of size {size} with step {step} "
            f"from dimension {dimension} of size {available}"
        )
    if view.rank == 0:
        check(th.th_view_unsqueeze(&view, 0), "unfold")
    else:
        check(th.th_view_unfold(&view, d, width, stride), "unfold")
    return wrap(&view, "unfold")


@method
def expand(Tensor self not None, *sizes: Shape, size: Shape | None = None) -> Tensor:
    """Return a view broadcast to a larger shape: new and size-1 dimensions get stride 0.

    A size of -1 keeps that dimension as it is.
    """
    return expand_view(self, shape_argument(sizes, size, "expand"))


cdef Tensor expand_view(Tensor self, sizes):
    cdef th_view view, shape
    cdef int d
    read_sizes(&shape, sizes, "expand")
    for d in range(shape.rank):
        if shape.dim[d].size < -1:
            raise ValueError(f"expand: sizes cannot be below -1, got {sizes_of(&shape)}")
    read(self, &view)
    check(th.th_view_expand(&view, &shape), "expand")
    return wrap(&view, "expand")


@method
def expand_as(Tensor self not None, Tensor other not None) -> Tensor:
    """Return a view expanded to the shape of `other`."""
    return expand_view(self, other.shape)


@operation(composite=True)
def broadcast_tensors(*tensors: Tensor) -> tuple[Tensor, ...]:
    """Return a view of each tensor, expanded to the shape that they all broadcast to."""
    cdef th_view view, shape
    shape.rank = 0
    for tensor in require_tensors(tensors, "broadcast_tensors") if tensors else ():
        read(tensor, &view)
        check(th.th_shape_broadcast(&shape, &view), "broadcast_tensors")
    sizes = sizes_of(&shape)
    return tuple([expand(tensor, sizes) for tensor in tensors])


cdef int describe_squeeze(th_view *view, Tensor input, tuple which, dim, axis) except -1:
    cdef th_view requested_dims
    cdef int d
    if axis is not None:
        dim = dim_or_axis(dim, axis, "squeeze")
    if dim is not None and which:
        raise TypeError(f"squeeze: got the dimensions twice, as {which} and {dim}")
    if dim is not None:
        which = (dim,)
    if not which:
        read(input, view)
        th.th_view_squeeze(view)
        return 0

    read_sizes(&requested_dims, unpack_ints(which), "squeeze")
    cdef bint[th.TH_MAX_RANK] squeezed
    read(input, view)
    for d in range(max(view.rank, 1)):
        squeezed[d] = False
    for entry in range(requested_dims.rank):
        d = wrap_dim(requested_dims.dim[entry].size, view.rank, "squeeze")
        if squeezed[d]:
            raise ValueError(f"squeeze: {sizes_of(&requested_dims)} repeats dimension {d}")
        squeezed[d] = True
    for d in reversed(range(view.rank)):
        if squeezed[d] and view.dim[d].size == 1:
            th.th_view_select(view, d, 0)
    return 0


@operation(method=True)
def squeeze(
    Tensor input not None, *which: Shape, dim: Shape | None = None, axis: Shape | None = None
) -> Tensor:
    """Return a view without its dimensions of size 1: all of them, or those among `dim`."""
    cdef th_view view
    describe_squeeze(&view, input, which, dim, axis)
    return wrap(&view, "squeeze")


cdef int describe_unsqueeze(th_view *view, Tensor input, dim, axis) except -1:
    cdef long d = read_dim(dim, axis, None, "unsqueeze")
    read(input, view)
    return check(th.th_view_unsqueeze(view, wrap_dim(d, view.rank + 1, "unsqueeze")), "unsqueeze")


@operation(method=True)
def unsqueeze(Tensor input not None, dim: int | None = None, *, axis: int | None = None) -> Tensor:
    """Return a view with a new dimension of size 1 at `dim`."""
    cdef th_view view
    describe_unsqueeze(&view, input, dim, axis)
    return wrap(&view, "unsqueeze")


@operation(method=True)
def as_strided(
    Tensor input not None,
    size: Sequence[int],
    stride: Sequence[int],
    storage_offset: int | None = None,
) -> Tensor:
    """Return a view with the given sizes and strides, which must lie inside the storage."""
    cdef th_view view, origin
    read_shape(&view, size, "as_strided")
    read_strides(&view, stride, "as_strided")
    if storage_offset is not None:
        view.offset = as_long(storage_offset, "as_strided", "storage_offset")
    read(input, &origin)
    view.storage, view.dtype = origin.storage, origin.dtype
    if storage_offset is None:
        view.offset = origin.offset
    check(th.th_view_check_bounds(&view), "as_strided")
    return wrap(&view, "as_strided")


@operation(method=True)
def diagonal(Tensor input not None, offset: int = 0, dim1: int = 0, dim2: int = 1) -> Tensor:
    """Return a view of a diagonal of `dim1` and `dim2`, as the new last dimension.

    A positive `offset` is above the main diagonal.
    """
    cdef th_view view
    cdef long shift = as_long(offset, "diagonal", "offset")
    cdef long a = as_long(dim1, "diagonal", "dim1"), b = as_long(dim2, "diagonal", "dim2")
    read(input, &view)
    a, b = wrap_dim(a, view.rank, "diagonal"), wrap_dim(b, view.rank, "diagonal")
    if a == b:
        raise ValueError(f"diagonal: dim1 {dim1} and dim2 {dim2} are the same dimension")
    check(th.th_view_diagonal(&view, shift, a, b), "diagonal")
    return wrap(&view, "diagonal")


cdef tuple split_views(Tensor tensor, long dim, list lengths):
    cdef list views = []
    cdef long start = 0
    for length in lengths:
        views.append(narrow_view(tensor, dim, start, length))
        start += length
    return tuple(views)


cdef long length_along(Tensor tensor, long dim, str op) except -1:
    cdef th_view view
    read(tensor, &view)
    return view.dim[existing_dim(dim, view.rank, op)].size


cdef list even_lengths(long size, long step):
    return [step] * (size // step) + ([size % step] if size % step else [])


cdef tuple split_along(Tensor tensor, split_size, dim):
    cdef long d = as_long(dim, "split", "dim"), size, step
    if isinstance(split_size, (list, tuple)):
        lengths = [as_long(length, "split", "a length") for length in split_size]
        size = length_along(tensor, d, "split")
        if sum(lengths) != size or min(lengths, default=0) < 0:
            raise ValueError(f"split: lengths {lengths} do not sum to the dimension's size {size}")
        return split_views(tensor, d, lengths)
    step = as_long(split_size, "split", "split_size")
    size = length_along(tensor, d, "split")
    if step < 0 or (step == 0 and size > 0):
        raise ValueError(f"split: split_size {step} is invalid for a dimension of size {size}")
    return split_views(tensor, d, even_lengths(size, step) if size else [0])


@method
def split(
    Tensor self not None, split_size: int | Sequence[int], dim: int = 0
) -> tuple[Tensor, ...]:
    """Split along `dim` into views of `split_size` slices, the last perhaps fewer.

    A sequence gives each view's length, and must add up to the size of `dim`.
    """
    return split_along(self, split_size, dim)


# PyTorch's function and method name their second argument differently.
@operation(name="split")
def split_function(
    Tensor tensor not None, split_size_or_sections: int | Sequence[int], dim: int = 0
) -> tuple[Tensor, ...]:
    """Split `tensor` into views along `dim`; see `Tensor.split`."""
    return split_along(tensor, split_size_or_sections, dim)


@operation(method=True)
def chunk(
    Tensor input not None, chunks: int, dim: int = 0, *, axis: int | None = None
) -> tuple[Tensor, ...]:
    """Split along `dim` into at most `chunks` views of equal length, the last perhaps shorter."""
    cdef long count = as_long(chunks, "chunk", "chunks"), d = read_dim(dim, axis, 0, "chunk")
    cdef long size = length_along(input, d, "chunk")
    if count < 1:
        raise ValueError(f"chunk: chunks must be at least 1, got {count}")
    lengths = even_lengths(size, (size - 1) // count + 1) if size else [0] * count
    return split_views(input, d, lengths)


cdef object read_cuts(cuts):
    """A number of sections, or a list of indices."""
    if isinstance(cuts, Tensor) and (cuts.dtype is not pyth.int64 or cuts.ndim > 1):
        raise TypeError(
            "tensor_split: a tensor of indices or sections must be an int64 vector or scalar, "
            f"got {cuts.dtype} of shape {tuple(cuts.shape)}"
        )
    if type(cuts) is not int and hasattr(cuts, "tolist"):
        cuts = cuts.tolist()
    if isinstance(cuts, (list, tuple, range)):
        return [as_long(index, "tensor_split", "an index") for index in cuts]
    if as_long(cuts, "tensor_split", "sections") < 1:
        raise ValueError(f"tensor_split: sections must be at least 1, got {cuts}")
    return as_long(cuts, "tensor_split", "sections")


@operation(method=True)
def tensor_split(
    Tensor input not None,
    tensor_indices_or_sections: int | Sequence[int] | Tensor | None = None,
    dim: int = 0,
    *,
    sections: int | None = None,
    indices: Sequence[int] | None = None,
    axis: int | None = None,
) -> tuple[Tensor, ...]:
    """Split along `dim` into exactly `sections` views, the longer ones first, or at `indices`.

    The indices are the bounds of slices: `[2, 3]` gives `[:2]`, `[2:3]` and `[3:]`.
    """
    cuts = tensor_indices_or_sections
    if (cuts is not None) + (sections is not None) + (indices is not None) != 1:
        raise TypeError("tensor_split: expected either a number of sections or the indices")
    cuts = read_cuts(cuts if cuts is not None else indices if sections is None else sections)
    cdef long d = read_dim(dim, axis, 0, "tensor_split"), start = 0, end, count
    cdef long size = length_along(input, d, "tensor_split")
    if type(cuts) is int:
        count = cuts
        lengths = [size // count + 1] * (size % count) + [size // count] * (count - size % count)
        return split_views(input, d, lengths)
    cdef list parts = []
    for end in cuts + [size]:
        end = max(end + size, 0) if end < 0 else min(end, size)
        parts.append(narrow_view(input, d, start, max(end - start, 0)))
        start = end
    return tuple(parts)


@operation(method=True)
def unbind(Tensor input not None, dim: int = 0, *, axis: int | None = None) -> tuple[Tensor, ...]:
    """Return a view of every slice along `dim`."""
    cdef long d = read_dim(dim, axis, 0, "unbind")
    cdef long i, size = length_along(input, d, "unbind")
    cdef list slices = [None] * size
    for i in range(size):
        slices[i] = select_view(input, d, i, "unbind")
    return tuple(slices)


@operation(name="T", module=None)
def reverse_dimensions(Tensor input not None) -> Tensor:
    """A view with the dimensions in reverse order."""
    cdef th_view view
    cdef int d
    read(input, &view)
    for d in range(view.rank // 2):
        th.th_view_transpose(&view, d, view.rank - 1 - d)
    return wrap(&view, "T")


def mT(Tensor self not None) -> Tensor:
    """A view with the last two dimensions swapped."""
    if self.ndim < 2:
        raise ValueError(f"mT: expected a matrix or a batch, got shape {tuple(self.shape)}")
    return self.transpose(-2, -1)


def H(Tensor self not None) -> Tensor:
    """The conjugate transpose of a matrix: a view, unless it is complex."""
    if self.ndim not in (0, 2):
        raise ValueError(f"H: expected a matrix, got shape {tuple(self.shape)}; a batch has mH")
    return self.adjoint()


def mH(Tensor self not None) -> Tensor:
    """The same as `adjoint()`."""
    return self.adjoint()


install(Tensor, "H", property(H))
install(Tensor, "mH", property(mH))
install(Tensor, "T", property(reverse_dimensions))
install(Tensor, "mT", property(mT))
