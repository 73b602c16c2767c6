"""Tensors over memory that a Python object lends."""

from cpython.ref cimport Py_DECREF, Py_INCREF

from pyth._core cimport engine as th
from pyth._core.runtime cimport check
from pyth._core.storage cimport adopt_storage
from pyth._core.tensor cimport wrap

# A lender may itself borrow from a tensor, in a chain of any length. Past this depth the lenders
# wait in a list, so that freeing the chain does not overflow the stack.
cdef int DEEPEST_RETURN = 32
cdef int depth = 0
cdef list waiting = []


cdef void drop_lender(void *lender) noexcept with gil:
    global depth
    depth += 1
    if depth > DEEPEST_RETURN:
        waiting.append(<object>lender)
    Py_DECREF(<object>lender)
    while depth == 1 and waiting:
        waiting.pop()
    depth -= 1


cdef void end_loan(void *lender, void *data) noexcept nogil:
    # C code may free the storage on any thread, or after Python has shut down.
    if is_running():
        drop_lender(lender)


cdef extern from "Python.h":
    bint is_running "Py_IsInitialized"() nogil


cdef th.THAllocator loan_allocator
loan_allocator.free = end_loan


cdef Storage borrow_storage(th_dtype dtype, void *data, Py_ssize_t size, lender, str op):
    """A storage that cannot be resized, and keeps `lender` alive."""
    cdef th.th_storage *storage
    check(th.th_storage_adopt(&storage, dtype, data, size, &loan_allocator, <void *>lender), op)
    Py_INCREF(lender)
    th.th_storage_clear_flags(storage, th.TH_STORAGE_RESIZABLE)
    return adopt_storage(storage, dtype)


cdef Tensor borrow(th_view *view, void *data, lender, str op):
    """A tensor with the view's type, sizes and strides, on a loan of its reach from `data`."""
    cdef Py_ssize_t extent
    view.offset = 0
    check(th.th_view_measure(view, &extent), op)
    owner = borrow_storage(view.dtype, data, extent, lender, op)
    view.storage = owner.storage
    return wrap(view, op)


cdef Tensor borrow_on(th_device *device, th_view *view, void *data, lender, str op):
    """The same, for memory on any device."""
    made = borrow(view, data, lender, op)
    th.th_storage_set_device(view.storage, device)
    return made


cdef object lender_of(const th_storage *storage):
    if storage == NULL or storage.allocator != &loan_allocator:
        return None
    return <object>storage.allocatorContext
