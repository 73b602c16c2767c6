"""Pinned (page-locked) memory."""

from pyth._core cimport engine as th
from pyth._core.engine cimport th_view
from pyth._core.runtime cimport prepare_pinning
from pyth._core.tensor cimport Tensor, read
from pyth._core.tensor_options cimport parse_options

from pyth._core.declare import method, operation


cdef bint has_pinned_storage(Tensor tensor) except -1:
    cdef th_view view
    read(tensor, &view)
    return view.storage != NULL and th.th_storage_is_page_locked(view.storage)


@method
def is_pinned(Tensor self not None) -> bool:
    """Return whether the tensor is in pinned (page-locked) memory."""
    return has_pinned_storage(self)


@method
def pin_memory(Tensor self not None) -> Tensor:
    """Return a copy in pinned memory, or this tensor if it is there already.

    With a GPU, this starts CUDA and its driver locks the pages. Otherwise it raises OSError if the
    system refuses to lock that much; see `ulimit -l`.
    """
    cdef th_view view
    if has_pinned_storage(self):
        return self
    opts = parse_options("pin_memory", {})
    opts.pin_memory, opts.names = True, self.dim_names and self.names
    opts.describe_like(&view, self)
    return opts.create(&view).copy_(self)


@operation
def set_pinned_memory_allocator() -> None:
    """Allocate every later tensor in pinned memory, in the whole process."""
    prepare_pinning()
    th.th_page_lock_new_storages(True)


@operation
def set_default_allocator() -> None:
    """Undo `set_pinned_memory_allocator`. Memory that is pinned already stays so."""
    th.th_page_lock_new_storages(False)
