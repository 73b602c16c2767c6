"""`cat`, `stack`, `flip`, `roll` and `repeat`, which copy elements into a new arrangement."""

from cpython.mem cimport PyMem_Free, PyMem_Malloc
from libc.limits cimport LONG_MAX

from pyth._core cimport engine as th
from pyth._core.arguments cimport read_dim, require_tensors
from pyth._core.engine cimport th_plan, th_ref, th_status, th_view
from pyth._core.operands cimport as_output, converted, fit_output, refuse_output_type
from pyth._core.runtime cimport check, run
from pyth._core.shapes cimport (
    apply_format, as_long, existing_dim, read_sizes, shape_argument, sizes_of, unpack_ints,
    wrap_dim
)
from pyth._core.tensor cimport Tensor, allocate_on, check_on, device_of, read
from pyth._core.writing cimport copy_view

from pyth._core import options
from pyth._core.declare import alias, method, operation


cdef extern from "ops/copy/cat.h" nogil:
    th_status th_plan_cat(th_plan *, const th_view *dst, int dim, const th_ref *inputs, long count)
    th_status th_plan_roll(th_plan *, const th_view *dst, const th_view *src, const long *shifts)


cdef object CONTIGUOUS = options.contiguous_format


cdef object suggested_format(const th_view *view):
    """PyTorch's `suggest_memory_format`: channels-last only if the strides are unambiguously so."""
    if view.rank not in (4, 5) or th.th_view_count(view) == 0 or view.dim[1].stride == 0:
        return CONTIGUOUS
    cdef th.th_dim inner = view.dim[1]
    cdef int d
    for d in range(view.rank - 1, 1, -1):
        if view.dim[d].stride // inner.size < inner.stride:
            return CONTIGUOUS
        inner = view.dim[d]
    cdef bint is_point = inner.size == 1 and inner.stride == view.dim[1].stride
    if is_point or view.dim[0].stride // inner.size < inner.stride:
        return CONTIGUOUS
    return options.channels_last if view.rank == 4 else options.channels_last_3d


cdef inline bint shapes_differ(const th_view *a, const th_view *b, int free_dim) noexcept:
    cdef int d
    if a.rank != b.rank:
        return True
    for d in range(a.rank):
        if d != free_dim and a.dim[d].size != b.dim[d].size:
            return True
    return False


cdef int describe(th_view *result, tuple inputs, long requested, bint stacking, str op) except -1:
    """Check the inputs and describe the result. Returns the normalized dimension."""
    cdef th_view view
    cdef th.th_dtype dtype = (<Tensor>inputs[0]).ref.dtype
    cdef Py_ssize_t i, first = -1
    cdef long length = 0, added
    cdef int dim = 0
    memory_format = None
    for i in range(len(inputs)):
        read(<Tensor>inputs[i], &view)
        check_on(<Tensor>inputs[i], device_of(<Tensor>inputs[0]), op)
        check(th.th_view_check_bounds(&view), op)
        dtype = th.th_promote(dtype, view.dtype)
        if memory_format is not CONTIGUOUS:
            suggested = suggested_format(&view)
            memory_format = suggested if i == 0 or suggested is memory_format else CONTIGUOUS
        if view.rank == 0 and not stacking:
            raise ValueError(f"{op}: input {i} is 0-dim, so it cannot be concatenated; use stack")
        # As in PyTorch, a tensor of shape (0,) is skipped whatever the other shapes.
        if view.rank == 1 and view.dim[0].size == 0 and not stacking:
            continue
        if first < 0:
            first, dim = i, wrap_dim(requested, view.rank + stacking, op)
            th.th_view_copy(result, &view)
        elif shapes_differ(&view, result, -1 if stacking else dim):
            exception = "" if stacking else f" except in dimension {dim}"
            raise ValueError(
                f"{op}: sizes of tensors must match{exception}, but input {i} has shape "
                f"{sizes_of(&view)} and input {first} has shape {sizes_of(result)}"
            )
        added = 1 if stacking else view.dim[dim].size
        if added > LONG_MAX - length:
            raise OverflowError(f"{op}: size {length} plus {added} does not fit in 64 bits")
        length += added
    if first < 0:
        th.th_view_copy(result, &view)
    result.dtype = dtype
    if stacking:
        return set_stack_strides(result, dim, length, memory_format, op)
    result.dim[dim].size = length
    apply_format(result, memory_format, op)
    return dim


cdef int set_stack_strides(th_view *view, int dim, long count, memory_format, str op) except -1:
    """Add a dimension to one input's shape. In memory it lies just outside the one it displaces."""
    if memory_format is CONTIGUOUS or dim == view.rank:
        check(th.th_view_unsqueeze(view, dim), op)
        view.dim[dim].size = count
        check(th.th_view_pack(view), op)
        return dim
    cdef long size = view.dim[dim].size
    if size > LONG_MAX // count:
        raise OverflowError(f"{op}: size {size} times {count} does not fit in 64 bits")
    view.dim[dim].size *= count
    apply_format(view, memory_format, op)
    view.dim[dim].size = size
    check(th.th_view_unsqueeze(view, dim), op)
    view.dim[dim].size = count
    return dim


cdef bint may_overlap(Tensor a, Tensor b) noexcept:
    """Whether resizing or writing one could change the other."""
    cdef th.th_storage *x = a.ref.tensor.storage
    cdef th.th_storage *y = b.ref.tensor.storage
    if x == NULL or y == NULL or x == y:
        return x == y
    return (
        <size_t>x.data < <size_t>y.data + y.size * th.th_item_size(b.ref.dtype)
        and <size_t>y.data < <size_t>x.data + x.size * th.th_item_size(a.ref.dtype)
    )


cdef bint can_write_directly(Tensor out, tuple inputs) noexcept:
    for source in inputs:
        if may_overlap(out, <Tensor>source):
            return False
    return True


cdef int copy_inputs(const th_view *view, int dim, tuple inputs, str op) except -1:
    cdef th_plan plan
    cdef Py_ssize_t i, count = len(inputs)
    cdef th_ref *refs = <th_ref *>PyMem_Malloc(count * sizeof(th_ref))
    if refs == NULL:
        raise MemoryError(f"{op}: not enough memory for {count} inputs")
    try:
        for i in range(count):
            refs[i] = (<Tensor>inputs[i]).ref
            if refs[i].tensor == NULL:
                raise ValueError(f"{op}: input {i} was released")
        return run(th_plan_cat(&plan, view, dim, refs, count), &plan, op)
    finally:
        PyMem_Free(refs)


cdef Tensor cat_or_stack(tensors, dim, axis, out, bint stacking, str op):
    cdef th_view view, dst
    if out is not None:
        as_output(out, op)
    cdef long requested = read_dim(dim, axis, 0, op)
    inputs = require_tensors(tensors, op)

    cdef int d = describe(&view, inputs, requested, stacking, op)
    if out is not None:
        check_on(out, device_of(<Tensor>inputs[0]), op)
        read(out, &dst)
        if not th.th_can_cast(view.dtype, dst.dtype):
            refuse_output_type(out, view.dtype, op)
        view.dtype = dst.dtype
        if can_write_directly(out, inputs):
            fit_output(out, &view, op)
            copy_inputs(&view, d, inputs, op)
            return out
    result = allocate_on(&view, device_of(<Tensor>inputs[0]), op)
    copy_inputs(&view, d, inputs, op)
    if out is None:
        return result
    th.th_view_copy(&dst, &view)
    fit_output(out, &dst, op)
    copy_view(&dst, &view, op)
    return out


@operation(tensor_lists="tensors")
def cat(
    tensors: Sequence[Tensor], dim: int = 0, *, axis: int | None = None, out: Tensor | None = None
) -> Tensor:
    """Concatenate the tensors along `dim`, with type promotion.

    Their other sizes must agree, except that a tensor of shape `(0,)` is skipped. `out` is
    resized, and may overlap the inputs. `axis` is another name for `dim`.
    """
    return cat_or_stack(tensors, dim, axis, out, False, "cat")


@operation(tensor_lists="tensors")
def stack(
    tensors: Sequence[Tensor], dim: int = 0, *, axis: int | None = None, out: Tensor | None = None
) -> Tensor:
    """Concatenate tensors of the same shape along a new dimension `dim`; see `cat`."""
    return cat_or_stack(tensors, dim, axis, out, True, "stack")


alias("concat", cat)
alias("concatenate", cat)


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
        source = converted(source, src.dtype, CONTIGUOUS, "roll")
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
