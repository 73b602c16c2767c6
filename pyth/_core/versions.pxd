from pyth._core.engine cimport th_storage


cdef struct Watch:
    const th_storage *storage
    Watch *next
    Py_ssize_t watchers
    size_t version

cdef Py_ssize_t watch_count

cdef Watch *watch(const th_storage *storage) except NULL
cdef void unwatch(Watch *watched) noexcept
cdef void count_write(const th_storage *storage) noexcept
cdef const th_storage *owner_of(const th_storage *storage) noexcept
