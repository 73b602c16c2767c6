"""Dimensions, sizes, strides and memory formats, between Python values and engine views.

Reading an argument can run Python code, which may resize or release any tensor. So callers read
their arguments first, and their tensors last.
"""

from cpython.buffer cimport PyObject_CheckBuffer
from cpython.long cimport PyLong_AsLongAndOverflow
from cpython.number cimport PyIndex_Check, PyNumber_Index
from cpython.ref cimport Py_INCREF
from cpython.sequence cimport PySequence_Check
from cpython.tuple cimport PyTuple_New, PyTuple_SET_ITEM

from pyth._core cimport engine as th
from pyth._core.runtime cimport check, check_recursion, number_text

from pyth._core import options

cdef object CONTIGUOUS = options.contiguous_format
cdef object PRESERVE = options.preserve_format
cdef dict CHANNELS_LAST_RANKS = {options.channels_last: 4, options.channels_last_3d: 5}


cdef long convert_long(value, str op, str name) except? -1:
    if type(value) is not int:
        if type(value) is bool or not PyIndex_Check(value):
            raise TypeError(f"{op}: {name} must be an int, got {value!r:.80}")
        check_recursion()
        value = PyNumber_Index(value)
    cdef int too_long
    cdef long number = PyLong_AsLongAndOverflow(value, &too_long)
    if too_long:
        raise OverflowError(f"{op}: {name} {number_text(value)} does not fit in 64 bits")
    return number


cdef long as_count(value, str op, str name) except -1:
    cdef long count = as_long(value, op, name)
    if count < 0:
        raise ValueError(f"{op}: {name} cannot be negative, got {count}")
    return count


cdef int wrap_dim(long dim, int rank, str op) except -1:
    """Count a negative dimension from the end. As in PyTorch, a scalar accepts 0 and -1."""
    cdef int count = max(rank, 1)
    if not -count <= dim < count:
        raise IndexError(
            f"{op}: dimension {dim} is out of range; expected {-count} to {count - 1}"
        )
    return dim + count if dim < 0 else dim


cdef inline bint is_int_sequence(value) noexcept:
    return type(value) is not int and PySequence_Check(value) and not isinstance(value, str)


cdef inline bint is_table(value) except -1:
    """Iterating over a data frame gives its labels, which could pass for sizes."""
    return not PyObject_CheckBuffer(value) and getattr(value, "ndim", 1) > 1


cdef tuple unpack_sequence(tuple arguments):
    only = arguments[0]
    if type(only) is tuple or (is_int_sequence(only) and getattr(only, "ndim", 1) != 0):
        return as_int_tuple(only, "size", "size")
    return arguments


cdef tuple as_int_tuple(values, str op, str name):
    if type(values) is tuple:
        return values
    check_recursion()
    if type(values) is not list and (not is_int_sequence(values) or is_table(values)):
        raise TypeError(f"{op}: {name} must be a sequence of ints, got {values!r:.80}")
    check(th.th_check_rank(len(values)), op)
    return tuple(values)


cdef int read_sizes(th_view *view, sizes, str op) except -1:
    """Set the rank and sizes, which may be negative, and nothing else."""
    cdef tuple entries = as_int_tuple(sizes, op, "size")
    if len(entries) > th.TH_MAX_RANK:
        check(th.th_check_rank(len(entries)), op)
    view.rank = len(entries)
    cdef int d
    for d in range(view.rank):
        view.dim[d].size = as_long(entries[d], op, "a size")
    return 0


cdef int read_shape(th_view *view, sizes, str op) except -1:
    """Set the rank and sizes, and row-major strides."""
    read_sizes(view, sizes, op)
    cdef int d
    for d in range(view.rank):
        if view.dim[d].size < 0:
            raise ValueError(f"{op}: sizes cannot be negative, got {sizes_of(view)}")
    return check(th.th_view_pack(view), op)


cdef int read_strides(th_view *view, strides, str op) except -1:
    cdef tuple entries = as_int_tuple(strides, op, "stride")
    if len(entries) != view.rank:
        raise ValueError(f"{op}: size {sizes_of(view)} and stride {entries} differ in length")
    cdef int d
    for d in range(view.rank):
        view.dim[d].stride = as_long(entries[d], op, "a stride")
        if view.dim[d].stride < 0:
            raise ValueError(f"{op}: strides cannot be negative, got {entries}")
    return 0


cdef inline tuple column_of(const th_view *view, bint strides):
    cdef tuple entries = PyTuple_New(view.rank)
    cdef object entry
    cdef int d
    for d in range(view.rank):
        entry = view.dim[d].stride if strides else view.dim[d].size
        Py_INCREF(entry)
        PyTuple_SET_ITEM(entries, d, entry)
    return entries


cdef tuple sizes_of(const th_view *view):
    return column_of(view, False)


cdef tuple strides_of(const th_view *view):
    return column_of(view, True)


cdef int channels_last_rank(memory_format, str op) except -1:
    if type(memory_format) is not options.memory_format or memory_format not in CHANNELS_LAST_RANKS:
        raise TypeError(
            f"{op}: expected a memory format such as pyth.channels_last, got {memory_format!r}"
        )
    return CHANNELS_LAST_RANKS[memory_format]


cdef void move_channels_last(th_view *view) noexcept:
    cdef int d
    for d in range(1, view.rank - 1):
        th.th_view_transpose(view, d, d + 1)


cdef int apply_format(th_view *view, memory_format, str op) except -1:
    """Give a view the dense strides of a memory format."""
    if memory_format is CONTIGUOUS:
        return check(th.th_view_pack(view), op)
    if memory_format is PRESERVE:
        return check(th.th_view_pack_in_order(view), op)
    cdef int d, rank = channels_last_rank(memory_format, op)
    if view.rank != rank:
        raise ValueError(f"{op}: {memory_format} needs {rank} dimensions, got {sizes_of(view)}")
    move_channels_last(view)
    check(th.th_view_pack(view), op)
    for d in range(rank - 1, 1, -1):
        th.th_view_transpose(view, d, d - 1)
    return 0


cdef bint has_format(const th_view *view, memory_format, str op) except -1:
    if memory_format is CONTIGUOUS or memory_format is PRESERVE:
        return th.th_view_is_contiguous(view)
    if view.rank != channels_last_rank(memory_format, op):
        return False
    cdef th_view moved
    th.th_view_copy(&moved, view)
    move_channels_last(&moved)
    return th.th_view_is_contiguous(&moved)
