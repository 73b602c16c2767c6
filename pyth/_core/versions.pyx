"""Notices writes to elements that are saved for gradients, as PyTorch's version counter does.

TH's struct has no room for a storage's watchers, so they are in a hash table, which the GIL guards.
"""

from cpython.mem cimport PyMem_Calloc, PyMem_Free, PyMem_Malloc

from pyth._core cimport engine as th


cdef extern from "core/intersection.h" nogil:
    bint th_views_intersect(const th_view *a, const th_view *b)


cdef Py_ssize_t watch_count = 0
cdef Watch **chains = NULL
cdef int chain_bits = 0


cdef const th_storage *owner_of(const th_storage *storage) noexcept:
    """A window shares its watchers with the storage whose memory it shows."""
    cdef th.th_dtype unused
    cdef const th_storage *root = th.th_window_root(storage, &unused) if storage != NULL else NULL
    return storage if root == NULL else root


cdef inline Watch **place_of(const th_storage *storage) noexcept:
    cdef Watch **place = &chains[(<size_t>storage * 0x9E3779B97F4A7C15ULL) >> (64 - chain_bits)]
    while place[0] != NULL and place[0].storage != storage:
        place = &place[0].next
    return place


cdef int grow() except -1:
    global chains, chain_bits
    cdef Watch **old = chains
    cdef Watch *moved
    cdef Py_ssize_t i, old_count = <Py_ssize_t>1 << chain_bits if old != NULL else 0
    cdef int bits = max(chain_bits + 1, 8)
    cdef Watch **fresh = <Watch **>PyMem_Calloc(<size_t>1 << bits, sizeof(Watch *))
    if fresh == NULL:
        raise MemoryError()
    chains, chain_bits = fresh, bits
    for i in range(old_count):
        while old[i] != NULL:
            moved = old[i]
            old[i], moved.next = moved.next, NULL
            place_of(moved.storage)[0] = moved
    PyMem_Free(old)
    return 0


cdef inline (size_t, size_t) byte_range(const th_view *view, const th_storage *owner) noexcept:
    """From the owner's first byte, since resizing can move that."""
    cdef size_t start = view.storage.data - owner.data, last = view.offset
    cdef size_t item_size = th.th_item_size(view.dtype)
    cdef int d
    for d in range(view.rank):
        last += max(view.dim[d].size - 1, 0) * view.dim[d].stride
    return start + view.offset * item_size, start + (last + 1) * item_size


cdef int watch(Watcher *watcher, th_ref ref) except -1:
    """The watcher starts as zeros."""
    global watch_count
    cdef th_view view
    if th.th_tensor_read(&view, ref) != th.TH_OK or view.storage == NULL:
        return 0
    if chains == NULL or watch_count >> chain_bits:
        grow()
    cdef const th_storage *owner = owner_of(view.storage)
    cdef Watch **place = place_of(owner)
    cdef Watch *watched = place[0]
    begin, end = byte_range(&view, owner)
    if watched == NULL:
        watched = <Watch *>PyMem_Malloc(sizeof(Watch))
        if watched == NULL:
            raise MemoryError()
        watched[0] = Watch(owner, NULL, NULL, begin, end)
        place[0] = watched
        watch_count += 1
    else:
        watched.begin, watched.end = min(watched.begin, begin), max(watched.end, end)
        watched.watchers.previous = watcher
    watcher.ref, watcher.watch, watcher.next = ref, watched, watched.watchers
    watched.watchers = watcher
    return 0


cdef void unwatch(Watcher *watcher) noexcept:
    global watch_count
    cdef Watch *watched = watcher.watch
    if watched == NULL:
        return
    watcher.watch = NULL
    if watcher.next != NULL:
        watcher.next.previous = watcher.previous
    if watcher.previous != NULL:
        watcher.previous.next = watcher.next
    else:
        watched.watchers = watcher.next
    if watched.watchers == NULL:
        place_of(watched.storage)[0] = watched.next
        watch_count -= 1
        PyMem_Free(watched)


cdef inline Watch *watch_of(const th_storage *storage) noexcept:
    return NULL if watch_count == 0 or storage == NULL else place_of(owner_of(storage))[0]


cdef void mark_changed(Watch *watched, const th_view *written) noexcept:
    """Mark the watchers that have a byte in `written`, or with NULL all of them."""
    cdef th_view saved
    cdef Watcher *watcher
    cdef Watcher *following = watched.watchers
    if written != NULL:
        begin, end = byte_range(written, watched.storage)
        if end <= watched.begin or watched.end <= begin:
            return
    while following != NULL:
        watcher, following = following, following.next
        if (
            written == NULL
            or th.th_tensor_read(&saved, watcher.ref) != th.TH_OK
            or th_views_intersect(&saved, written)
        ):
            watcher.changed = True
            unwatch(watcher)


cdef void count_write(const th_storage *storage) noexcept:
    """Note that any of a storage's memory may have changed."""
    cdef Watch *watched = watch_of(storage)
    if watched != NULL:
        mark_changed(watched, NULL)


cdef void count_view_write(const th_view *view) noexcept:
    cdef Watch *watched = watch_of(view.storage)
    if watched != NULL:
        mark_changed(watched, view)


cdef void count_tensor_write(th_ref ref) noexcept:
    cdef th_view view
    cdef Watch *watched = NULL if ref.tensor == NULL else watch_of(ref.tensor.storage)
    if watched != NULL:
        mark_changed(watched, &view if th.th_tensor_read(&view, ref) == th.TH_OK else NULL)
