"""`cat` and `stack`."""

from cpython.mem cimport PyMem_Free, PyMem_Malloc
from libc.limits cimport LONG_MAX

from pyth._core cimport engine as th
from pyth._core.arguments cimport dim_or_axis, require_tensors
from pyth._core.operands cimport as_output, fit_output, refuse_output_type
from pyth._core.runtime cimport check, run
from pyth._core.shapes cimport apply_format, as_long, sizes_of, wrap_dim
from pyth._core.tensor cimport Tensor, allocate_on, check_on, device_of, read
from pyth._core.writing cimport copy_view

from pyth._core import options
from pyth._core.declare import alias, operation

cdef object CONTIGUOUS = options.contiguous_format
cdef object CHANNELS_LAST = options.channels_last
cdef object CHANNELS_LAST_3D = options.channels_last_3d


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
    return CHANNELS_LAST if view.rank == 4 else CHANNELS_LAST_3D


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


cdef int use_output_dtype(th_view *view, Tensor out, str op) except -1:
    cdef th_view current
    read(out, &current)
    if not th.th_can_cast(view.dtype, current.dtype):
        refuse_output_type(out, view.dtype, op)
    view.dtype = current.dtype
    return 0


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
    cdef long requested = as_long(dim if axis is None else dim_or_axis(dim, axis, op, 0), op, "dim")
    inputs = require_tensors(tensors, op)

    cdef int d = describe(&view, inputs, requested, stacking, op)
    if out is not None:
        check_on(out, device_of(<Tensor>inputs[0]), op)
        use_output_dtype(&view, out, op)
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
