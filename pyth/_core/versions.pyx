"""Counts the writes to storages whose values are saved for gradients.

TH's struct has no room for a count, so it is kept in a hash table, which the GIL guards. A watcher
must keep its storage alive.
"""

from cpython.mem cimport PyMem_Calloc, PyMem_Free

from pyth._core cimport engine as th

cdef Py_ssize_t watch_count = 0
cdef Watch **chains = NULL
cdef int chain_bits = 0


cdef const th_storage *owner_of(const th_storage *storage) noexcept:
    """A window shares its count with the storage whose memory it shows."""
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


cdef Watch *watch(const th_storage *storage) except NULL:
    global watch_count
    if chains == NULL or watch_count >> chain_bits:
        grow()
    storage = owner_of(storage)
    cdef Watch **place = place_of(storage)
    if place[0] == NULL:
        place[0] = <Watch *>PyMem_Calloc(1, sizeof(Watch))
        if place[0] == NULL:
            raise MemoryError()
        place[0].storage = storage
        watch_count += 1
    place[0].watchers += 1
    return place[0]


cdef void unwatch(Watch *watched) noexcept:
    global watch_count
    watched.watchers -= 1
    if watched.watchers == 0:
        place_of(watched.storage)[0] = watched.next
        watch_count -= 1
        PyMem_Free(watched)


cdef void count_write(const th_storage *storage) noexcept:
    if watch_count == 0 or storage == NULL:
        return
    cdef Watch *watched = place_of(owner_of(storage))[0]
    if watched != NULL:
        watched.version += 1
