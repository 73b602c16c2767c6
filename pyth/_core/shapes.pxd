from pyth._core.engine cimport th_view


cdef extern from *:
    """
    /* Ints of one digit, which nearly all arguments are, read without a call. */
    static inline int pyth_small_int(PyObject *value, long *number)
    {
        if (!PyLong_CheckExact(value))
            return 0;
    #if PY_VERSION_HEX >= 0x030C0000
        if (!PyUnstable_Long_IsCompact((PyLongObject *)value))
            return 0;
        *number = PyUnstable_Long_CompactValue((PyLongObject *)value);
    #else
        if (Py_SIZE(value) < -1 || Py_SIZE(value) > 1)
            return 0;
        *number = Py_SIZE(value) ? Py_SIZE(value) * (long)((PyLongObject *)value)->ob_digit[0] : 0;
    #endif
        return 1;
    }
    """
    bint small_int "pyth_small_int"(object value, long *number)


cdef long convert_long(value, str op, str name) except? -1
cdef long as_count(value, str op, str name) except -1
cdef int wrap_dim(long dim, int rank, str op) except -1
cdef tuple unpack_sequence(tuple arguments)
cdef tuple as_int_tuple(values, str op, str name)
cdef int read_sizes(th_view *view, sizes, str op) except -1
cdef int read_shape(th_view *view, sizes, str op) except -1
cdef int read_strides(th_view *view, strides, str op) except -1
cdef tuple sizes_of(const th_view *view)
cdef tuple strides_of(const th_view *view)
cdef int apply_format(th_view *view, memory_format, str op) except -1
cdef bint has_format(const th_view *view, memory_format, str op) except -1


cdef inline long as_long(value, str op, str name) except? -1:
    cdef long number
    return number if small_int(value, &number) else convert_long(value, op, name)


cdef inline int existing_dim(long dim, int rank, str op) except -1:
    if 0 <= dim < rank:
        return dim
    if rank == 0:
        raise IndexError(f"{op}: a 0-dim tensor has no dimension {dim}")
    return wrap_dim(dim, rank, op)


cdef inline tuple unpack_ints(tuple arguments):
    """The entries of `f(2, 3)` or of `f((2, 3))`."""
    if len(arguments) != 1 or type(arguments[0]) is int:
        return arguments
    return unpack_sequence(arguments)


cdef inline tuple shape_argument(tuple entries, keyword, str op):
    """The entries of `f(2, 3)`, `f((2, 3))` or `f(size=(2, 3))`, exactly one of which was given."""
    if (keyword is None) == (len(entries) == 0):
        raise TypeError(f"{op}: expected one list of ints, got {entries} and {keyword}")
    return unpack_ints(entries if keyword is None else (keyword,))
