"""Memory-mapped tensors and storages."""

from pyth._core cimport engine as th
from pyth._core.arguments cimport as_flag
from pyth._core.dtypes cimport as_dtype, default_dtype, dtype_object
from pyth._core.engine cimport th_dtype, th_view
from pyth._core.runtime cimport check, install
from pyth._core.shapes cimport as_count
from pyth._core.storage cimport Storage, adopt_storage, read_storage, window
from pyth._core.tensor cimport Tensor, check_gradient_type, wrap
from pyth._core.tensor_options cimport parse_options
from pyth._interop.borrowed_memory cimport borrow_storage
from pyth._interop.shared_memory cimport register_reducers

import os

from pyth._core.declare import operation
from pyth._core.storage import checked_storage_view
from pyth._core.tensor_options import factory


cdef extern from "engine.h":
    enum: TH_STORAGE_PAGE_LOCKED

cdef long OFFSET_ALIGNMENT = 4096


cdef Storage map_bytes(path, length, bint shared, str op):
    """The first `length` bytes of a file, or with 0 all of them."""
    cdef th.th_storage *storage
    cdef bytes name = os.fsencode(path)
    if b"\0" in name:
        raise ValueError(f"{op}: the path {path!r} contains a NUL byte")
    if length >= 2**63:
        raise OverflowError(f"{op}: {length} bytes overflow the address space")
    # The descriptor is what multiprocessing sends.
    cdef int flags = th.TH_ALLOCATOR_MAPPED_SHARED | th.TH_ALLOCATOR_MAPPED_KEEPFD if shared else 0
    if shared:
        register_reducers()
    check(th.th_storage_map(&storage, th.TH_Byte, name, length, flags), op)
    return adopt_storage(storage, th.TH_Byte)


cdef Storage slice_storage(Storage mapping, long offset, long length, th_dtype dtype, str op):
    return window(mapping, offset, length // th.th_item_size(dtype), dtype, op)


cdef Storage standalone(Storage part, str op):
    """A window's memory as a storage that is pickled and shared without the rest of the file."""
    if part.is_shared():
        return part
    result = borrow_storage(part.type_num, part.storage.data, part.storage.size, part, op)
    if th.th_storage_is_page_locked(part.storage):
        th.th_storage_set_flags(result.storage, TH_STORAGE_PAGE_LOCKED)
    return result


def mapped_range(Storage mapping not None, offset, size, dtype):
    """A storage of a loaded file, whose untrusted offset and size come from that file."""
    return standalone(checked_storage_view(mapping, offset, size, dtype), "load")


cdef Tensor as_vector(Storage storage, str op):
    cdef th_view view
    read_storage(storage, &view)
    return wrap(&view, op)


cdef int check_multiple_of_itemsize(long count, th_dtype dtype, str op, str name) except -1:
    if count % th.th_item_size(dtype):
        raise ValueError(
            f"{op}: {name}, {count}, is not a multiple of the {th.th_item_size(dtype)} bytes "
            f"of {dtype_object(dtype)}"
        )
    return 0


cdef tuple read_range(offset, length, str op):
    start, count = as_count(offset, op, "offset"), as_count(length, op, "length")
    if start % OFFSET_ALIGNMENT or count == 0:
        raise ValueError(
            f"{op}: offset must be a multiple of {OFFSET_ALIGNMENT} and length above 0, "
            f"got {offset} and {length}"
        )
    return start, count


cdef Storage map_range(path, start, count, bint shared, bint locked, str op):
    """Maps from the file's start, which suits any page size and costs only address space."""
    mapping = map_bytes(path, start + count, shared, op)
    if locked:
        check(th.th_storage_page_lock(mapping.storage, start, count), op)
    return mapping


@factory()
def from_file(
    filename: str | bytes | PathLike[Any],
    shared: bool | None = False,
    size: int | None = 0,
    *,
    offset: int | None = None,
    length: int | None = None,
    **options: Any,
) -> Tensor:
    """Memory-map a file's first `size` elements as a 1-D tensor, which cannot be resized.

    Writes stay in memory, unless `shared`: then they reach the file, which is created or extended
    with zeros as needed. Its holes are allocated too, and a full disk raises OSError. With `offset`
    and `length`, it maps that range of bytes privately; the offset is a multiple of 4096. If the
    file is truncated meanwhile, access ends the process.
    """
    op = "from_file"
    opts = parse_options(op, options)
    cdef th_dtype dtype = opts.dtype_or(default_dtype())
    cdef bint write_through = as_flag(shared, op, "shared")
    cdef object elements = 0 if size is None else as_count(size, op, "size")
    if offset is None and length is None:
        start, count = 0, elements * th.th_item_size(dtype)
    elif write_through or elements or length is None:
        raise TypeError(f"{op}: a byte range needs a length, and takes neither shared nor size")
    else:
        start, count = read_range(0 if offset is None else offset, length, op)
        check_multiple_of_itemsize(count, dtype, op, "the length")
    if write_through and opts.pin_memory:
        raise TypeError(f"{op}: a shared mapping cannot be pinned")
    if opts.requires_grad:
        check_gradient_type(dtype, op)
    mapping = map_range(filename, start, count, write_through, opts.pin_memory, op)
    result = as_vector(standalone(slice_storage(mapping, start, count, dtype, op), op), op)
    result.needs_grad = opts.requires_grad
    return result


@operation
def tensors_from_file(
    path: str | bytes | PathLike[Any],
    offset: int,
    length: int,
    pin_memory: bool,
    dtypes: Sequence[DTypeLike],
    offsets: Sequence[int],
    lengths: Sequence[int],
) -> list[Tensor]:
    """Memory-map a byte range of a file once, as `from_file` does, and split it into 1-D tensors.

    `offsets`, from the range's start, and `lengths` are in bytes. The tensors may overlap. The file
    is unmapped when the last one is freed.
    """
    op = "tensors_from_file"
    cdef th_dtype dtype
    start, count = read_range(offset, length, op)
    if not len(dtypes) == len(offsets) == len(lengths):
        raise ValueError(
            f"{op}: got {len(dtypes)} dtypes, {len(offsets)} offsets and {len(lengths)} lengths"
        )
    ranges = []
    for entry, first, nbytes in zip(dtypes, offsets, lengths):
        dtype = as_dtype(entry, op)
        first, nbytes = as_count(first, op, "an offset"), as_count(nbytes, op, "a length")
        check_multiple_of_itemsize(first, dtype, op, "an offset")
        check_multiple_of_itemsize(nbytes, dtype, op, "a length")
        if first + nbytes > count:
            raise ValueError(f"{op}: {nbytes} bytes from {first} end past the {count} mapped")
        ranges.append((first, nbytes, dtype))
    mapping = map_range(path, start, count, False, as_flag(pin_memory, op, "pin_memory"), op)
    mapping = standalone(slice_storage(mapping, start, count, th.TH_Byte, op), op)
    parts = [slice_storage(mapping, first, nbytes, dtype, op) for first, nbytes, dtype in ranges]
    spans = sorted([(first, first + nbytes) for first, nbytes, _ in ranges if nbytes])
    if not any([before[1] > after[0] for before, after in zip(spans, spans[1:])]):
        parts = [standalone(part, op) for part in parts]
    return [as_vector(part, op) for part in parts]


def storage_from_file(
    cls, filename: str | bytes | PathLike[Any], shared: bool = False, size: int = 0
) -> Storage:
    """Memory-map `size` elements of a file as a storage, or with 0 all of it.

    See `pyth.from_file`.
    """
    op = "from_file"
    cdef th_dtype dtype = default_dtype() if cls is Storage else as_dtype(cls.dtype, op)
    length = <object>as_count(size, op, "size") * th.th_item_size(dtype)
    mapping = map_bytes(filename, length, as_flag(shared, op, "shared"), op)
    check_multiple_of_itemsize(len(mapping), dtype, op, f"the length of {os.fsdecode(filename)!r}")
    return standalone(slice_storage(mapping, 0, len(mapping), dtype, op), op)


storage_from_file.__name__ = "from_file"
install(Storage, "from_file", classmethod(storage_from_file))
