"""Page-locked memory."""

from pyth._core cimport engine as th
from pyth._core.engine cimport th_view
from pyth._core.runtime cimport prepare_pinning
from pyth._core.tensor cimport Tensor, read
from pyth._core.tensor_options cimport parse_options

from pyth._core.declare import method, operation


@method
def is_pinned(Tensor self not None) -> bool:
    """Return whether the memory is page-locked."""
    cdef th_view view
    read(self, &view)
    return view.storage != NULL and th.th_storage_is_page_locked(view.storage)


@method
def pin_memory(Tensor self not None) -> Tensor:
    """Return a copy in page-locked memory, or this tensor if it is there already.

    With a GPU, this starts CUDA and its driver locks the pages. Otherwise it raises OSError if the
    system refuses to lock that much; see `ulimit -l`.
    """
    cdef th_view view
    if is_pinned(self):
        return self
    how = parse_options("pin_memory", {})
    how.pin_memory, how.names = True, self.dim_names and self.names
    how.describe_like(&view, self)
    return how.create(&view).copy_(self)


@operation
def set_pinned_memory_allocator() -> None:
    """Make the memory of every later tensor page-locked, in the whole process."""
    prepare_pinning()
    th.th_page_lock_new_storages(True)


@operation
def set_default_allocator() -> None:
    """Undo `set_pinned_memory_allocator`. Memory that is locked already stays so."""
    th.th_page_lock_new_storages(False)
