"""Copies of one tensor with its elements reversed, shifted or repeated."""

from libc.limits cimport LONG_MAX

from pyth._core cimport engine as th
from pyth._core.engine cimport th_plan, th_view
from pyth._core.operands cimport converted
from pyth._core.runtime cimport check, run
from pyth._core.shapes cimport (
    apply_format, as_long, existing_dim, read_sizes, shape_argument, sizes_of, unpack_ints,
    wrap_dim
)
from pyth._core.tensor cimport Tensor, allocate_on, read
from pyth._core.writing cimport copy_view
from pyth._ops.shape.cat cimport suggested_format, th_plan_roll

from pyth._core.declare import method, operation
from pyth._core.options import contiguous_format


cdef list as_longs(tuple entries, str op, str name):
    return [as_long(entry, op, name) for entry in entries]


cdef int read_checked(Tensor tensor, th_view *view, str op) except -1:
    read(tensor, view)
    return check(th.th_view_check_bounds(view), op)


@operation(method=True)
def flip(Tensor input not None, *entries: Any, dims: Sequence[int] | None = None) -> Tensor:
    """Return a copy that is reversed along each of `dims`, given as ints or one sequence."""
    cdef th_view src, dst
    cdef th_plan plan
    cdef bint flipped[th.TH_MAX_RANK]
    cdef int d
    axes = as_longs(shape_argument(entries, dims, "flip"), "flip", "a dimension")
    read_checked(input, &src, "flip")
    for d in range(max(src.rank, 1)):
        flipped[d] = False
    for dim in axes:
        d = wrap_dim(dim, src.rank, "flip")
        if flipped[d]:
            raise ValueError(f"flip: dimension {d} appears more than once in {axes}")
        flipped[d] = True
    th.th_view_copy(&dst, &src)
    check(th.th_view_pack_in_order(&dst), "flip")
    result = allocate_on(&dst, th.th_view_device(&src), "flip")
    run(th.th_plan_flip(&plan, &dst, &src, flipped), &plan, "flip")
    return result


cdef long wrapped_sum(long shift, long added, long size) noexcept:
    """(shift + added) mod size, for a shift that is already so reduced."""
    if size == 0:
        return 0
    added %= size
    added += size if added < 0 else 0
    return shift - (size - added) if shift >= size - added else shift + added


cdef Tensor roll_flat(Tensor source, long shift):
    cdef th_view src, dst
    cdef th_plan plan
    read_checked(source, &src, "roll")
    if not th.th_view_is_contiguous(&src):
        source = converted(source, src.dtype, contiguous_format, "roll")
        read(source, &src)
    th.th_view_copy(&dst, &src)
    check(th.th_view_pack(&dst), "roll")
    result = allocate_on(&dst, th.th_view_device(&src), "roll")
    dst.dim[0] = src.dim[0] = th.th_dim(th.th_view_count(&src), 1)
    dst.rank = src.rank = 1
    shift = wrapped_sum(0, shift, src.dim[0].size)
    run(th_plan_roll(&plan, &dst, &src, &shift), &plan, "roll")
    return result


@operation(method=True)
def roll(
    Tensor input not None, shifts: int | Sequence[int], dims: int | Sequence[int] | None = None
) -> Tensor:
    """Return a copy shifted by `shifts` along `dims`. Elements wrap around at the ends.

    Without `dims`, the elements move in row-major order, as if the tensor were flat.
    """
    cdef th_view src, dst
    cdef th_plan plan
    cdef long by_dim[th.TH_MAX_RANK]
    cdef int d
    cdef Py_ssize_t i
    cdef list amounts = as_longs(unpack_ints((shifts,)), "roll", "a shift")
    cdef list axes = [] if dims is None else as_longs(unpack_ints((dims,)), "roll", "a dimension")
    if len(amounts) != max(len(axes), 1):
        raise ValueError(f"roll: expected a shift for each dimension, got {amounts} for {axes}")
    if not axes:
        return roll_flat(input, amounts[0])

    read_checked(input, &src, "roll")
    for d in range(src.rank):
        by_dim[d] = 0
    for i in range(len(axes)):
        d = existing_dim(axes[i], src.rank, "roll")
        by_dim[d] = wrapped_sum(by_dim[d], amounts[i], src.dim[d].size)
    th.th_view_copy(&dst, &src)
    apply_format(&dst, suggested_format(&src), "roll")
    result = allocate_on(&dst, th.th_view_device(&src), "roll")
    run(th_plan_roll(&plan, &dst, &src, by_dim), &plan, "roll")
    return result


cdef inline void append_dim(th_view *view, long size, long stride) noexcept:
    """Leaving out size 1 keeps the rank of any tensor with elements below 64."""
    if size > 1:
        view.dim[view.rank] = th.th_dim(size, stride)
        view.rank += 1


@method
def repeat(Tensor self not None, *counts: Any, repeats: Sequence[int] | None = None) -> Tensor:
    """Return a copy that is tiled `counts` times along each dimension.

    There must be a count for each dimension. Further ones add dimensions at the front.
    """
    cdef th_view times, src, dst, tiles
    cdef long count, size
    cdef int d
    read_sizes(&times, shape_argument(counts, repeats, "repeat"), "repeat")
    read_checked(self, &src, "repeat")
    if times.rank < src.rank:
        raise ValueError(f"repeat: too few counts {sizes_of(&times)} for shape {sizes_of(&src)}")
    while src.rank < times.rank:
        check(th.th_view_unsqueeze(&src, 0), "repeat")
    th.th_view_copy(&dst, &src)
    for d in range(src.rank):
        count, size = times.dim[d].size, src.dim[d].size
        if count < 0:
            raise ValueError(f"repeat: counts cannot be negative, got {sizes_of(&times)}")
        if count and size > LONG_MAX // count:
            raise OverflowError(f"repeat: size {size} times {count} does not fit in 64 bits")
        dst.dim[d].size = size * count
    check(th.th_view_pack(&dst), "repeat")
    result = allocate_on(&dst, th.th_view_device(&src), "repeat")
    if th.th_view_count(&dst) == 0:
        return result

    # Each dimension becomes two, and the source has stride 0 along the outer one.
    th.th_view_init(&tiles, src.dtype, src.storage)
    tiles.offset = src.offset
    dst.rank = 0
    for d in range(src.rank):
        append_dim(&tiles, times.dim[d].size, 0)
        append_dim(&tiles, src.dim[d].size, src.dim[d].stride)
    for d in range(tiles.rank):
        append_dim(&dst, tiles.dim[d].size, 0)
    check(th.th_view_pack(&dst), "repeat")
    copy_view(&dst, &tiles, "repeat")
    return result
