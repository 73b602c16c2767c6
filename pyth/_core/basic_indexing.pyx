"""Basic indexing: ints, slices, `...` and None, which make views.

No view has a negative stride, so a slice with a negative step is not plain, and is left to advanced
indexing. `apply_key` gives it the same elements in ascending order.
"""

from cpython.long cimport PyLong_AsLongAndOverflow
from cpython.number cimport PyIndex_Check, PyNumber_Index
from cpython.object cimport PyObject

from pyth._core cimport engine as th
from pyth._core.runtime cimport check, check_recursion, number_text
from pyth._core.shapes cimport small_int


cdef extern from "Python.h":
    ctypedef struct PySliceObject:
        PyObject *start
        PyObject *stop
        PyObject *step

    int PySlice_Unpack(object, Py_ssize_t *start, Py_ssize_t *stop, Py_ssize_t *step) except -1
    Py_ssize_t PySlice_AdjustIndices(Py_ssize_t, Py_ssize_t *start, Py_ssize_t *stop, Py_ssize_t)


cdef inline bint is_plain_bound(PyObject *bound) noexcept:
    return <object>bound is None or type(<object>bound) is int


cdef inline bint is_forward(step) noexcept:
    cdef long number
    cdef int too_long
    if small_int(step, &number):
        return number >= 0
    return type(step) is int and (PyLong_AsLongAndOverflow(step, &too_long) >= 0 or too_long > 0)


cdef inline bint has_plain_ends(const PySliceObject *bounds) noexcept:
    return is_plain_bound(bounds.start) and is_plain_bound(bounds.stop)


cdef inline bint is_plain(item) noexcept:
    cdef PySliceObject *bounds = <PySliceObject *><PyObject *>item
    if type(item) is slice:
        return has_plain_ends(bounds) and (
            <object>bounds.step is None or is_forward(<object>bounds.step)
        )
    return type(item) is int or item is None or item is Ellipsis


cdef object plain_item(item):
    """An equal item made of built-in types alone, or the item itself if it is not basic."""
    cdef PySliceObject *given = <PySliceObject *><PyObject *>item
    if is_plain(item):
        return item
    if type(item) is slice and has_plain_ends(given) and is_plain_bound(given.step):
        return item
    check_recursion()
    if type(item) is slice:
        bounds = item.start, item.stop, item.step
        return slice(*[None if bound is None else int(PyNumber_Index(bound)) for bound in bounds])
    if type(item) is bool or not PyIndex_Check(item) or getattr(item, "ndim", 0) != 0:
        return item
    if getattr(item, "itemsize", 0) == 1 and "bool" in str(getattr(item, "dtype", "")):
        return item
    return int(PyNumber_Index(item))


cdef bint is_plain_key(key) noexcept:
    """Whether a key is basic and made of built-in types alone, so applying it runs no Python."""
    if type(key) is not tuple:
        return is_plain(key)
    for item in <tuple>key:
        if not is_plain(item):
            return False
    return True


cdef object basic_key(key):
    """An equal key that is plain."""
    if is_plain_key(key):
        return key
    plain = tuple([plain_item(item) for item in key]) if isinstance(key, tuple) else plain_item(key)
    for item in plain if type(plain) is tuple else (plain,):
        if type(item) is slice and not is_plain(item):
            raise ValueError(f"index: a slice's step must be positive, got {item.step}")
    if not is_plain_key(plain):
        raise IndexError(f"index: expected ints, slices, ... or None, got {key!r:.80}")
    return plain


cdef int select_index(th_view *view, int dim, long index, int shown_dim, str op) except -1:
    cdef long size = view.dim[dim].size
    if not -size <= index < size:
        raise IndexError(
            f"{op}: index {index} is out of bounds for dimension {shown_dim} with size {size}"
        )
    th.th_view_select(view, dim, index + size if index < 0 else index)
    return 0


cdef inline int apply_int(th_view *view, int dim, item, int shown_dim) except -1:
    cdef int too_long
    cdef long index = PyLong_AsLongAndOverflow(item, &too_long)
    if too_long:
        raise IndexError(f"index: {number_text(item)} is out of bounds for dimension {shown_dim}")
    return select_index(view, dim, index, shown_dim, "index")


cdef inline int apply_slice(th_view *view, int dim, item) except -1:
    cdef Py_ssize_t start, stop, step
    PySlice_Unpack(item, &start, &stop, &step)
    cdef Py_ssize_t length = PySlice_AdjustIndices(view.dim[dim].size, &start, &stop, step)
    if step < 0:
        start, step = start + (length - 1) * step if length else 0, -step
    return check(th.th_view_slice(view, dim, start, length, step), "index")


cdef int apply_key(th_view *view, key) except -1:
    """Index a view by a plain key."""
    if view.rank > 0 and type(key) is int:
        return apply_int(view, 0, key, 0)
    if view.rank > 0 and type(key) is slice:
        return apply_slice(view, 0, key)

    cdef tuple items = key if type(key) is tuple else (key,)
    cdef Py_ssize_t used = 0, ellipses = 0
    for item in items:
        ellipses += item is Ellipsis
        used += item is not None and item is not Ellipsis
    if used > view.rank:
        raise IndexError(f"index: {used} indices are too many for {view.rank} dimensions")
    if ellipses > 1:
        raise IndexError(f"index: only one ... is allowed, got {ellipses}")

    cdef int skipped = view.rank - used, dim = 0, shown_dim = 0
    for item in items:
        if type(item) is int:
            apply_int(view, dim, item, shown_dim)
            shown_dim += 1
        elif item is None:
            check(th.th_view_unsqueeze(view, dim), "index")
            dim += 1
        elif item is Ellipsis:
            dim += skipped
            shown_dim += skipped
        else:
            apply_slice(view, dim, item)
            dim += 1
            shown_dim += 1
    return 0
