"""What the families share: converting inputs, `out=`, and calling the engine without the GIL.

    input = as_aligned(input, dtype, op)
    ...describe the result in dst...
    result = destination(&dst, out, (input,), op)
    read(input, &src)
    release_gil(&gil, th_view_count(&src), op, HOST_ONLY, &dst, &src)
    acquire_gil(&gil, th_work(&dst, &src), op)
    return write_out(result, out, op)
"""

from pyth._core cimport engine as th
from pyth._core.dtypes cimport dtype_object
from pyth._core.elements cimport check_cast
from pyth._core.runtime cimport MIN_ELEMENTS_WITHOUT_GIL, check
from pyth._core.shapes cimport apply_format
from pyth._core.tensor cimport allocate_on, check_not_read_only, check_on, device_of, read, wrap
from pyth._core.writing cimport copy_view, move_view

from pyth._core.options import preserve_format


cdef extern from "Python.h":
    PyThreadState *PyEval_SaveThread()
    void PyEval_RestoreThread(PyThreadState *thread)


cdef Tensor moved(
    Tensor source, th_dtype dtype, th_device *device, memory_format, bint non_blocking, str op
):
    """A copy in new memory on any device."""
    cdef th_view dst, src
    check_cast(source.ref.dtype, dtype)
    read(source, &src)
    check(th.th_view_check_bounds(&src), op)
    th.th_view_copy(&dst, &src)
    dst.dtype = dtype
    apply_format(&dst, preserve_format if memory_format is None else memory_format, op)
    result = allocate_on(&dst, device, op)
    move_view(&dst, &src, non_blocking, op)
    result.dim_names = source.dim_names
    return result


cdef Tensor converted(Tensor source, th_dtype dtype, memory_format, str op):
    """A copy in new memory on the same device."""
    return moved(source, dtype, device_of(source), memory_format, False, op)


cdef Tensor as_aligned(Tensor tensor, th_dtype dtype, str op):
    """The tensor itself if it has this type and aligned elements, otherwise such a copy."""
    cdef th_view view
    read(tensor, &view)
    if view.dtype == dtype and (th.th_view_count(&view) == 0 or th.th_view_is_aligned(&view)):
        return tensor
    return converted(tensor, dtype, None, op)


cdef int fit_output(Tensor out, th_view *view, str op) except -1:
    """Give `out` the view's shape, and its strides too unless it has that shape already.

    The view then describes `out`.
    """
    cdef th_view present
    read(out, &present)
    check(th.th_view_check_writable(&present), op)
    if present.dtype != view.dtype:
        refuse_output_type(out, view.dtype, op)
    if th.th_view_same_shape(view, &present):
        th.th_view_copy(view, &present)
    view.storage, view.offset = present.storage, present.offset
    check(th.th_tensor_assign_growing(out.ref.tensor, view), op)
    if view.rank != present.rank:
        out.dim_names = None
    return 0


cdef int refuse_output_type(out, th_dtype dtype, str op) except -1:
    raise TypeError(f"{op}: the result is {dtype_object(dtype)}, but out is {out.dtype}")


cdef th_dtype output_type(out, th_dtype fallback, str op) except *:
    return fallback if out is None else as_output(out, op).ref.dtype


cdef int check_output(out, th_dtype dtype, str op) except -1:
    if output_type(out, dtype, op) != dtype:
        refuse_output_type(out, dtype, op)
    return 0


cdef bint can_write_directly(const th_view *present, const th_view *view, tuple inputs) except -1:
    cdef th_view other
    cdef int d
    if present.dtype != view.dtype or not th.th_view_same_shape(present, view):
        return False
    if th.th_view_count(view) == 0 or th.th_view_check_bounds(present) != th.TH_OK:
        return False
    if not th.th_view_is_aligned(present):
        return False
    for d in range(view.rank):
        if view.dim[d].size > 1 and view.dim[d].stride != present.dim[d].stride:
            return False
    for tensor in inputs:
        if tensor is not None:
            read(<Tensor>tensor, &other)
            if th.th_view_check_bounds(&other) != th.TH_OK or th.th_views_may_overlap(
                present, &other
            ):
                return False
    return True


cdef Tensor destination(th_view *view, out, tuple inputs, str op):
    """Where to compute a result of the view's type, sizes and strides, which it then describes.

    That is `out` if it is laid out so already and shares no memory with an input, and otherwise new
    memory for `write_out` to copy. The caller checks the type of `out`, where that is restricted.
    """
    cdef th_view present
    if out is not None and device_of(as_output(out, op)) != NULL:
        read(out, &present)
        check(th.th_view_check_on_host(&present), op)
    return destination_on(NULL, view, out, inputs, op)


cdef Tensor destination_on(th_device *device, th_view *view, out, tuple inputs, str op):
    """The same, for work that any device can do."""
    cdef th_view present
    if out is not None:
        read(as_output(out, op), &present)
        check(th.th_check_device(&present, device), op)
        if can_write_directly(&present, view, inputs):
            view.storage, view.offset = present.storage, present.offset
            return out
    return allocate_on(view, device, op)


cdef Tensor write_out(Tensor result, out, str op):
    """Give the result, or else `out` once it has been resized and holds the result's values.

    As in PyTorch, floats cannot go to an integer `out`, nor numbers to a bool one.
    """
    cdef th_view dst, src
    if out is None or out is result:
        return result
    read(result, &src)
    th.th_view_copy(&dst, &src)
    dst.dtype = as_output(out, op).ref.dtype
    check_on(out, device_of(result), op)
    if not th.th_can_cast(src.dtype, dst.dtype):
        refuse_output_type(out, src.dtype, op)
    check(th.th_view_pack_in_order(&dst), op)
    fit_output(out, &dst, op)
    copy_view(&dst, &src, op)
    return out


def copy_to_out(Tensor result not None, *, out):
    return write_out(result, as_output(out, "out"), "out")


def copy_to_outs(tuple results not None, bint casts, *, out):
    """The same for several, after checking that every output can be resized and written.

    Unless `casts`, each must have its result's dtype.
    """
    cdef th_view needed, present
    cdef th.th_tensor *trial
    if not isinstance(out, (tuple, list)) or len(out) != len(results):
        raise TypeError(f"out must be a tuple of {len(results)} tensors, got {out!r:.80}")
    outputs = tuple(out)
    for result, target in zip(results, outputs):
        read(<Tensor?>result, &needed)
        read(as_output(target, "out"), &present)
        check(th.th_check_device(&present, device_of(result)), "out")
        if present.dtype != needed.dtype:
            if not (casts and th.th_can_cast(needed.dtype, present.dtype)):
                refuse_output_type(target, needed.dtype, "out")
        if th.th_view_same_shape(&needed, &present):
            check(th.th_check_no_internal_overlap(&present), "out")
        elif present.storage != NULL:
            needed.storage, needed.offset = present.storage, present.offset
            needed.dtype = present.dtype
            check(th.th_view_pack_in_order(&needed), "out")
            check(th.th_tensor_new_growing(&trial, &needed), "out")
            th.th_tensor_release(trial)
    return tuple([write_out(result, target, "out") for result, target in zip(results, outputs)])


cdef tuple output_pair(out, str op):
    """The tensors of `out=(values, indices)`, or None twice."""
    if out is None:
        return None, None
    if not isinstance(out, (tuple, list)) or len(out) != 2:
        raise TypeError(f"{op}: out must be a tuple of 2 tensors, got {out!r:.80}")
    outputs = tuple(out)
    for tensor in outputs:
        if not isinstance(tensor, Tensor):
            raise TypeError(f"{op}: out must hold tensors, got {type(tensor).__name__}")
        check_not_read_only(tensor, op)
    return outputs


cdef tuple destination_pair(th_view *first, th_view *second, tuple outputs, Tensor input, str op):
    """Both outputs or neither, so that one is not written before the other is refused."""
    cdef th_device *device = device_of(input)
    one, other = outputs
    if other is not None:
        check_on(other, device, op)
    made = destination_on(device, first, one, None if one is None else (input, other), op)
    if made is not one:
        return made, allocate_on(second, device, op)
    made = destination_on(device, second, other, (input,), op)
    return (one if made is other else allocate_on(first, device, op)), made


cdef tuple write_out_pair(tuple results, tuple outputs, str op):
    """Both outputs are resized first, or neither, so that writing cannot fail half way."""
    cdef th_view view, before
    cdef int i
    if outputs[0] is None or outputs[0] is results[0]:
        return results
    read(outputs[0], &before)
    original = wrap(&before, op)
    try:
        for i in range(2):
            read(results[i], &view)
            fit_output(outputs[i], &view, op)
            check(th.th_check_no_internal_overlap(&view), op)
    except Exception:
        read(original, &before)
        check(th.th_tensor_assign((<Tensor>outputs[0]).ref.tensor, &before), op)
        raise
    return write_out(results[0], outputs[0], op), write_out(results[1], outputs[1], op)


cdef void unpin_all(Released *gil) noexcept:
    while gil.count > 0:
        gil.count -= 1
        th.th_unpin(gil.storages[gil.count])


cdef int release_gil(
    Released *gil, long elements, str op, Devices devices, const th_view *a, const th_view *b=NULL,
    const th_view *c=NULL, const th_view *d=NULL, const th_view *e=NULL, const th_view *f=NULL,
) except -1:
    """Check that the views are in bounds and, if the work is large, pin them and release the GIL.

    Only calls into the engine may come between this and `acquire_gil`. Since this can let other
    threads run, a view that was read before an earlier release must be read again.
    """
    cdef const th_view *views[MAX_PINNED]
    cdef th_status status
    cdef int i
    views[:] = [a, b, c, d, e, f]
    for i in range(MAX_PINNED):
        if views[i] != NULL and devices == HOST_ONLY:
            check(th.th_view_check_on_host(views[i]), op)
        elif views[i] != NULL:
            check(th.th_view_check_bounds(views[i]), op)
    gil.thread, gil.count = NULL, 0
    if elements < MIN_ELEMENTS_WITHOUT_GIL:
        return 0
    for i in range(MAX_PINNED):
        if views[i] != NULL:
            status = th.th_pin(views[i].storage)
            if status != th.TH_OK:
                unpin_all(gil)
                return check(status, op)
            gil.storages[gil.count] = views[i].storage
            gil.count += 1
    gil.thread = PyEval_SaveThread()
    return 0


cdef int acquire_gil(Released *gil, th_status status, str op) except -1:
    """Undo `release_gil`, and raise the engine's error if there is one."""
    if gil.thread != NULL:
        unpin_all(gil)
        PyEval_RestoreThread(gil.thread)
    return check(status, op)
