"""`tensordot`, as one product of matrices."""

from pyth._core.shapes cimport as_long, existing_dim
from pyth._core.tensor cimport Tensor

from pyth._core.declare import operation
from pyth._core.forms import write_out


cdef list listed_dims(dims, int rank):
    cdef list found = []
    for dim in dims if isinstance(dims, (tuple, list)) else (dims,):
        found.append(existing_dim(as_long(dim, "tensordot", "dims"), rank, "tensordot"))
        if found.count(found[-1]) > 1:
            raise ValueError(f"tensordot: a dimension appears more than once in {dims!r:.80}")
    return found


cdef tuple contracted_dims(dims, int a_rank, int b_rank):
    cdef long count, most = min(a_rank, b_rank)
    if isinstance(dims, Tensor):
        dims = dims.item() if dims.numel() == 1 else dims.tolist()
    if not isinstance(dims, (tuple, list)):
        count = as_long(dims, "tensordot", "dims")
        if not 0 <= count <= most:
            raise ValueError(f"tensordot: dims must be from 0 to {most} here, got {count}")
        return list(range(a_rank - count, a_rank)), list(range(count))
    if len(dims) == 2:
        left, right = listed_dims(dims[0], a_rank), listed_dims(dims[1], b_rank)
        if len(left) == len(right):
            return left, right
    raise ValueError(f"tensordot: dims must be two lists of one length, got {dims!r:.80}")


cdef object as_matrix(tensor, list sizes, list summed, depth, bint is_left, list shape):
    """The summed dimensions become one, and so do the others, whose sizes are added to `shape`."""
    cdef list kept = []
    count = 1
    for dim, size in enumerate(sizes):
        if dim not in summed:
            kept.append(dim)
            shape.append(size)
            count *= size
    if is_left:
        return tensor.permute(kept + summed).reshape(count, depth)
    return tensor.permute(summed + kept).reshape(depth, count)


@operation(composite=True)
def tensordot(
    Tensor a not None, Tensor b not None, dims: int | Sequence[Sequence[int]] | Tensor = 2,
    out: Tensor | None = None,
) -> Tensor:
    """Return the sums of products over the last `dims` dimensions of `a` and the first of `b`.

    `dims` may also list the dimensions of each. One of size 1 broadcasts against its partner.
    """
    cdef list a_sizes = list(a.shape), b_sizes = list(b.shape), shape = []
    a_dims, b_dims = contracted_dims(dims, len(a_sizes), len(b_sizes))
    depth = 1
    for i, j in zip(a_dims, b_dims):
        if a_sizes[i] != b_sizes[j]:
            if a_sizes[i] != 1 and b_sizes[j] != 1:
                raise ValueError(
                    f"tensordot: dimension {i} of shape {tuple(a_sizes)} does not match "
                    f"dimension {j} of shape {tuple(b_sizes)}"
                )
            a_sizes[i] = b_sizes[j] = a_sizes[i] * b_sizes[j]
            a, b = a.expand(a_sizes), b.expand(b_sizes)
        depth *= a_sizes[i]
    left = as_matrix(a, a_sizes, a_dims, depth, True, shape)
    result = left.mm(as_matrix(b, b_sizes, b_dims, depth, False, shape)).view(shape)
    return result if out is None else write_out(result, out)
