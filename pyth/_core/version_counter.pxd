from pyth._core.engine cimport th_ref, th_storage, th_view


cdef struct Watch
cdef struct Watcher

# Bounds on a view's bytes: their positions, and the remainders of those by a period.
cdef struct Box:
    size_t begin, end, low, high

# A node of a treap, in the order of `low` and then `begin`.
cdef struct Entry:
    void *owner  # a Watcher, or in the tree of addresses a Watch
    Box own, subtree
    Entry *children[2]
    Entry *next_hit

# Its owner keeps the tensor alive, and never changes the tensor's sizes or storage.
cdef struct Watcher:
    th_ref ref
    bint changed
    Watch *watch  # NULL once it has changed
    Watcher *previous
    Watcher *next
    Entry *entry  # or NULL, for the newest watchers

# A storage's watchers.
cdef struct Watch:
    const th_storage *storage
    size_t address  # of its data
    Watch *next
    Watcher *watchers
    size_t begin, end  # no watcher has had a byte outside this range
    Entry *tree
    size_t period, entries
    size_t misses  # how often the tree has led to a watcher that a write did not touch
    Entry entry  # in the tree of addresses, once there is one

cdef Py_ssize_t watch_count

cdef int watch(Watcher *watcher, th_ref ref) except -1
cdef void unwatch(Watcher *watcher) noexcept
cdef bint is_watched(const th_storage *storage) noexcept
cdef void bump_storage_version(const th_storage *storage) noexcept
cdef void bump_view_version(const th_view *view) noexcept
cdef void bump_version(th_ref ref) noexcept
cdef const th_storage *owner_of(const th_storage *storage) noexcept nogil
