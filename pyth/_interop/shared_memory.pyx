"""Memory that several processes share.

It is an anonymous file, which has no name to leak: the kernel frees it with its last user, however
that process ends. multiprocessing sends the file's descriptor.
"""

cimport cython
from cpython.exc cimport PyErr_SetFromErrno
from libc.errno cimport errno
from posix.mman cimport MAP_FAILED, MAP_SHARED, PROT_READ, PROT_WRITE, mmap, munmap
from posix.unistd cimport close

from pyth._core cimport engine as th
from pyth._core.dtypes cimport dtype
from pyth._core.runtime cimport check, install
from pyth._core.storage cimport Storage, storage_view_base
from pyth._core.tensor cimport Tensor
from pyth._interop.borrowed_memory cimport borrow_storage, borrowed_from

import os

import pyth
from pyth._core.declare import method
from pyth._interop.pickling import _rebuild_subclass, with_class


# Conda's Python is built against a glibc that lacks memfd_create, and so has no os.memfd_create.
cdef extern from "<sys/syscall.h>":
    enum: SYS_memfd_create

cdef extern from "<linux/memfd.h>":
    enum: MFD_CLOEXEC

cdef extern from "<unistd.h>":
    long syscall(long number, ...)

# Keyed by file, so that memory received twice has one address, and overlap is detected. Made on
# first use, to keep multiprocessing out of `import pyth`.
cdef object segments = None


@cython.final
@cython.no_gc
@cython.internal
cdef class Segment:
    cdef int descriptor
    cdef void *data
    cdef size_t length
    cdef tuple key
    cdef object __weakref__

    def __dealloc__(self):
        if self.data != NULL:
            munmap(self.data, self.length)
            close(self.descriptor)


cdef Segment segment_of(int descriptor):
    """Takes ownership of the descriptor, even on failure."""
    cdef Segment segment
    cdef void *data
    try:
        register_reducers()
        os.set_inheritable(descriptor, False)
        file = os.fstat(descriptor)
        key = file.st_dev, file.st_ino, file.st_size
        segment = segments.get(key)
        if segment is None:
            segment = Segment.__new__(Segment)
            segment.length, segment.key = file.st_size, key
            data = mmap(NULL, segment.length, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0)
            if data == MAP_FAILED:
                raise OSError(errno, f"cannot map {segment.length} bytes of shared memory")
            segment.data, segment.descriptor, descriptor = data, descriptor, -1
            segments[key] = segment
        return segment
    finally:
        if descriptor >= 0:
            close(descriptor)


cdef Segment new_segment(size):
    cdef int descriptor = syscall(SYS_memfd_create, <char *>"pyth", MFD_CLOEXEC)
    if descriptor < 0:
        PyErr_SetFromErrno(OSError)
    try:
        # Reserve it now: running out of memory at a page fault would be a SIGBUS.
        os.posix_fallocate(descriptor, 0, max(size, 1))
    except BaseException:
        os.close(descriptor)
        raise
    return segment_of(descriptor)


def rebuild_segment(handle, key):
    register_reducers()
    known = segments.get(key)
    try:
        return segment_of(handle.detach())
    except (ConnectionError, FileNotFoundError, EOFError) as error:
        if known is not None:
            return known
        # Not an OSError, which a Pool would take for a closed pipe.
        raise RuntimeError("cannot receive shared memory: its sender has exited") from error


def reduce_segment(Segment segment not None):
    from multiprocessing.reduction import DupFd

    return rebuild_segment, (DupFd(segment.descriptor), segment.key)


def storage_from_segment(Segment segment not None, dtype element not None, Py_ssize_t size):
    if not 0 <= size <= <Py_ssize_t>segment.length // th.th_item_size(element.type_num):
        raise ValueError(f"{size} elements of {element} exceed {segment.length} shared bytes")
    return borrow_storage(element.type_num, segment.data, size, segment, "share_memory_")


cdef bint is_shared_file(Storage storage) noexcept:
    return storage.storage != NULL and th.th_storage_shared_file(storage.storage) >= 0


def reduce_shared_storage(Storage storage not None):
    owner = borrowed_from(storage.storage)
    if type(owner) is Segment:
        segment = owner
    elif is_shared_file(storage) and len(storage):
        segment = segment_of(os.dup(th.th_storage_shared_file(storage.storage)))
    else:
        return storage.__reduce_ex__(4)
    reduced = storage_from_segment, (segment, storage.dtype, len(storage))
    return with_class(storage, reduced, rebuild_shared_subclass)


def rebuild_shared_subclass(version, cls, storage):
    register_reducer(cls)  # it may be forwarded
    return _rebuild_subclass(version, cls, storage)


cdef int register_reducer(type cls) except -1:
    from multiprocessing.reduction import ForkingPickler

    ForkingPickler.register(cls, reduce_segment if cls is Segment else reduce_shared_storage)
    return 0


cdef int register_reducers() except -1:
    """Register with multiprocessing, so that it sends shared storages by reference."""
    global segments
    if segments is None:
        from weakref import WeakValueDictionary

        import pyth._interop.file_descriptors  # no-cython-lint

        for cls in [Segment, *vars(pyth).values()]:
            if cls is Segment or (isinstance(cls, type) and issubclass(cls, Storage)):
                register_reducer(cls)
        segments = WeakValueDictionary()
    return 0


def storage_is_shared(Storage self not None) -> bool:
    """Return whether the memory is shared between processes."""
    cdef Storage parent = storage_view_base(self)
    cdef Storage root = self if parent is None else parent
    return type(borrowed_from(root.storage)) is Segment or is_shared_file(root)


def share_storage(Storage self not None) -> Self:
    """Move the elements to memory that `multiprocessing` sends by reference.

    The storage can then no longer be resized. Raises BufferError while its memory is exported.
    """
    if storage_is_shared(self):
        return self
    if self.is_cuda:
        raise NotImplementedError(f"share_memory_: memory on {self.device} cannot be shared")
    if th.th_storage_is_read_only(self.storage):
        raise ValueError("share_memory_: cannot move read-only memory; clone() it first")
    if storage_view_base(self) is not None:
        raise BufferError(
            "share_memory_: this storage is a view of another's bytes; "
            "share that one before making the view, or clone this"
        )
    register_reducer(type(self))
    cdef Storage shared = storage_from_segment(new_segment(self.nbytes()), self.dtype, len(self))
    Storage.copy_(shared, self)
    if shared.storage.size != self.storage.size:
        raise BufferError("share_memory_: another thread resized the storage meanwhile")
    check(th.th_storage_swap(self.storage, shared.storage), "share_memory_")
    return self


for name, function in ("is_shared", storage_is_shared), ("share_memory_", share_storage):
    # pickle finds a method by these.
    function.__name__, function.__qualname__, function.__module__ = name, f"Storage.{name}", "pyth"
    install(Storage, name, function)


@method
def is_shared(Tensor self not None) -> bool:
    """Return whether the storage is shared between processes."""
    return storage_is_shared(self.storage())


@method
def share_memory_(Tensor self not None) -> Self:
    """Move the storage to memory that `multiprocessing` sends by reference; all views share it.

    The storage can then no longer be resized. Raises BufferError while its memory is exported.
    """
    share_storage(self.storage())
    return self
