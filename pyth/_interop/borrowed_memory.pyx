"""Tensors over borrowed memory, which a Python object owns."""

from cpython.ref cimport Py_DECREF, Py_INCREF

from pyth._core cimport engine as th
from pyth._core.runtime cimport check
from pyth._core.storage cimport adopt_storage
from pyth._core.tensor cimport wrap

# An owner may itself borrow from a tensor, in a chain of any length. Past this depth the owners
# wait in a list, so that freeing the chain does not overflow the stack.
cdef int MAX_FREEING_DEPTH = 32
cdef int depth = 0
cdef list waiting = []


cdef void drop_owner(void *owner) noexcept with gil:
    global depth
    depth += 1
    if depth > MAX_FREEING_DEPTH:
        waiting.append(<object>owner)
    Py_DECREF(<object>owner)
    while depth == 1 and waiting:
        waiting.pop()
    depth -= 1


cdef void free_borrowed(void *owner, void *data) noexcept nogil:
    # C code may free the storage on any thread, or after Python has shut down.
    if is_running():
        drop_owner(owner)


cdef extern from "Python.h":
    bint is_running "Py_IsInitialized"() nogil


cdef th.THAllocator borrowed_allocator
borrowed_allocator.free = free_borrowed


cdef Storage borrow_storage(th_dtype dtype, void *data, Py_ssize_t size, owner, str op):
    """A storage that cannot be resized, and keeps `owner` alive."""
    cdef th.th_storage *storage
    check(th.th_storage_adopt(&storage, dtype, data, size, &borrowed_allocator, <void *>owner), op)
    Py_INCREF(owner)
    th.th_storage_clear_flags(storage, th.TH_STORAGE_RESIZABLE)
    return adopt_storage(storage, dtype)


cdef Tensor borrow(th_view *view, void *data, owner, str op, th_device *device=NULL):
    """A tensor with the view's dtype, sizes and strides, on the memory from `data`."""
    cdef Py_ssize_t extent
    view.offset = 0
    check(th.th_view_measure(view, &extent), op)
    storage = borrow_storage(view.dtype, data, extent, owner, op)
    view.storage = storage.storage
    th.th_storage_set_device(view.storage, device)
    return wrap(view, op)


cdef object borrowed_from(const th_storage *storage):
    if storage == NULL or storage.allocator != &borrowed_allocator:
        return None
    return <object>storage.allocatorContext
