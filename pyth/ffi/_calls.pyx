"""What `pyth.ffi` needs from the engine to call a C function."""

from libc.stdlib cimport calloc, free

from pyth._core cimport engine as th
from pyth._core.generator cimport Generator, acquire, release
from pyth._core.runtime cimport check
from pyth._core.storage cimport Storage
from pyth._core.tensor cimport Tensor, read, share_struct, storage_of
from pyth._core.version_counter cimport is_watched


cdef extern from "engine.h":
    ctypedef struct Fields "th_tensor":
        long *size
        long *stride
        int nDimension


ctypedef void (*Body)(void *context) noexcept nogil


def private_alias(Tensor tensor not None):
    """A tensor on the same storage, whose struct no other thread or failed call can share.

    Old code reads `size[d]` of an empty tensor without a check, so here that gives 0.
    """
    cdef th.th_view view
    cdef th.th_ref made = th.th_ref(NULL, tensor.ref.dtype)
    tensor.storage()  # an empty tensor may have none yet
    read(tensor, &view)
    cdef int rank = view.rank
    cdef bint empty = th.th_view_count(&view) == 0
    if empty:
        view.rank, view.dim[0] = 1, th.th_dim(0, 1)
    check(th.th_tensor_new(&made.tensor, &view), "ffi")
    cdef Fields *fields = <Fields *>made.tensor
    try:
        if empty:
            free(fields.size)
            free(fields.stride)
            fields.size = <long *>calloc(max(rank, 8), sizeof(long))
            fields.stride = <long *>calloc(max(rank, 8), sizeof(long))
            if fields.size == NULL or fields.stride == NULL:
                raise MemoryError("ffi: not enough memory")
        return share_struct(made)
    finally:
        th.th_tensor_release(made.tensor)


def address_of(owner):
    if isinstance(owner, Tensor):
        return <size_t>(<Tensor>owner).ref.tensor
    if isinstance(owner, Storage):
        return <size_t>(<Storage>owner).storage
    return <size_t>(<Generator?>owner).state


def is_saved(Tensor tensor not None):
    """Whether any part of its storage is saved for a backward pass."""
    return is_watched(storage_of(tensor))


cdef dict reference_counts(list tensors, bint of_storages):
    """By address. A storage's count leaves out these tensors, which may move to another."""
    cdef Tensor tensor
    counts = {}
    for tensor in tensors:
        counts[<size_t>tensor.ref.tensor] = tensor.ref.tensor.refcount
        storage = storage_of(tensor)
        if of_storages and storage != NULL:
            counts[<size_t>storage] = counts.get(<size_t>storage, storage.refcount) - 1
    return counts


def call(str name, size_t body, size_t context, list tensors, list generators, bint release_gil):
    """Run `body(context)` in a catch frame, and return the addresses of the structs it retained."""
    cdef th.th_view view
    cdef th.th_status status
    cdef Tensor tensor
    cdef Py_ssize_t locked = 0
    try:
        for generator in generators:
            acquire(generator)
            locked += 1
        # Without the GIL, other threads could change a storage's count.
        before = reference_counts(tensors, not release_gil)
        # No Python runs from here on, so no storage can shrink after its check.
        for tensor in tensors:
            read(tensor, &view)
            check(th.th_view_check_addressable(&view), name)
        if release_gil:
            with nogil:
                status = th.th_catch(<Body>body, <void *>context)
        else:
            status = th.th_catch(<Body>body, <void *>context)
        check(status, name)
        after = reference_counts(tensors, True)
        return {address for address in before if after.get(address, 0) > before[address]}
    finally:
        for generator in generators[:locked]:
            release(generator)
