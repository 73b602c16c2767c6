"""Elements to and from Python numbers."""

from cpython.complex cimport PyComplex_FromDoubles
from cpython.exc cimport PyErr_CheckSignals, PyErr_WarnEx
from cpython.float cimport PyFloat_AS_DOUBLE
from cpython.list cimport PyList_New, PyList_SET_ITEM
from cpython.long cimport PyLong_AsLongAndOverflow
from cpython.number cimport PyNumber_Index
from cpython.ref cimport Py_INCREF
from libc.limits cimport ULONG_MAX
from libc.math cimport isinf

from pyth._core cimport engine as th
from pyth._core.dtypes cimport dtype_object
from pyth._core.runtime cimport BLOCKING, check, check_recursion, copy_between, number_text

import sys


cdef extern from "core/dtype.h":
    """
    _Static_assert(TH_NON_INTEGER_COUNT == 7, "the new dtype needs a Python type");
    """


cdef object load_element(th_dtype dtype, const void *element):
    cdef th.th_element wide
    if th.th_is_floating(dtype):
        return th.th_load_double(dtype, element)
    if th.th_is_complex(dtype):
        th.th_convert_element(th.TH_ComplexDouble, &wide, dtype, element)
        return PyComplex_FromDoubles(wide.parts[0], wide.parts[1])
    if dtype == th.TH_Bool:
        return th.th_load_integer(dtype, element) != 0
    if th.th_dtypes[<int>dtype].kind == th.TH_UNSIGNED:
        return <unsigned long>th.th_load_integer(dtype, element)
    return th.th_load_integer(dtype, element)


cdef bint is_array(value) except -1:
    """Whether it offers its elements by an array protocol, as tensors and NumPy's scalars do."""
    return not isinstance(value, type) and (
        hasattr(value, "__dlpack__")
        or hasattr(value, "__array__")
        or hasattr(value, "__array_interface__")
        or hasattr(value, "__array_struct__")
        or hasattr(value, "__cuda_array_interface__")
    )


cdef int refuse_masked(source, str op) except -1:
    """A masked array exports its data alone, with whatever lies under the mask."""
    masking = sys.modules.get("numpy.ma")
    if isinstance(source, getattr(masking, "MaskedArray", ())) and masking.is_masked(source):
        raise ValueError(f"{op}: a tensor has no mask; use filled() to replace what is masked")
    return 0


cdef object plain_number(value, str op):
    """A Python int or float for anything that is one real number, such as a NumPy scalar."""
    if type(value) is float or type(value) is int:
        return value
    number = plain_scalar(value, op)
    if type(number) is complex:
        raise TypeError(f"{op}: expected a real number, got {type(value).__name__} {value!r:.80}")
    return number


cdef object plain_scalar(value, str op):
    """The same, or a Python complex."""
    if type(value) is float or type(value) is int or type(value) is complex:
        return value
    check_recursion()
    number = value
    if hasattr(value, "item") and hasattr(value, "dtype"):
        refuse_masked(value, op)
        number = value.item()
    if hasattr(number, "__index__"):
        return int(PyNumber_Index(number))
    if isinstance(number, complex) or getattr(getattr(number, "dtype", None), "kind", "") == "c":
        return complex(number)
    if hasattr(number, "__float__"):
        return float(number)
    raise TypeError(f"{op}: expected a number, got {type(value).__name__} {value!r:.80}")


cdef inline unsigned long largest_integer(th_dtype dtype) noexcept:
    return ULONG_MAX >> (64 - th.th_dtypes[<int>dtype].digits)


cdef inline long smallest_integer(th_dtype dtype) noexcept:
    return 0 if th.th_dtypes[<int>dtype].kind == th.TH_UNSIGNED else ~largest_integer(dtype)


cdef inline bint store_double(th_dtype dtype, void *element, double value) noexcept:
    cdef th.th_element rounded
    cdef double largest
    if th.th_is_integer(dtype):
        largest = largest_integer(dtype)  # that of a 64-bit type rounds up, and is then too large
        if not smallest_integer(dtype) <= value <= largest or value == largest >= 2.0**63:
            return False
    elif th.th_is_inexact(dtype) and not -65504 <= value <= 65504 and not isinf(value):
        th.th_convert_element(dtype, &rounded, th.TH_Double, &value)
        if isinf(th.th_load_double(th.th_to_real(dtype), &rounded)):
            return False
    th.th_convert_element(dtype, element, th.TH_Double, &value)
    return True


cdef inline int store_integer(th_dtype dtype, void *element, number) except -1:
    cdef int too_long
    cdef long value = PyLong_AsLongAndOverflow(number, &too_long)
    if th.th_is_integer(dtype):
        if too_long:
            if not 0 < number <= largest_integer(dtype):
                return False
            value = <unsigned long>number
        elif value < smallest_integer(dtype) or (
            value > 0 and <unsigned long>value > largest_integer(dtype)
        ):
            return False
    elif dtype == th.TH_Bool:
        value |= too_long
    elif too_long or th.th_item_size(dtype) == 2:
        return number.bit_length() <= 1024 and store_double(dtype, element, number)
    th.th_convert_element(dtype, element, th.TH_Long, &value)
    return True


cdef bint store_complex(th_dtype dtype, void *element, number) except -1:
    cdef th.th_element parts
    cdef th_dtype part = th.th_to_real(dtype)
    if dtype == th.TH_Bool:
        return store_double(dtype, element, number != 0)
    if part == dtype:
        return number.imag == 0 and store_double(dtype, element, number.real)
    if not store_double(part, &parts, number.real):
        return False
    if not store_double(part, <char *>&parts + th.th_item_size(part), number.imag):
        return False
    th.th_convert_element(dtype, element, dtype, &parts)
    return True


cdef bint store_if_fits(th_dtype dtype, void *element, number) except -1:
    """For one of Python's own numbers. A real dtype holds no imaginary part but 0."""
    if type(number) is float:
        return store_double(dtype, element, PyFloat_AS_DOUBLE(number))
    if type(number) is complex:
        return store_complex(dtype, element, number)
    return store_integer(dtype, element, number)


cdef object overflow_error(th_dtype dtype, number, str op):
    if type(number) is complex and not th.th_is_complex(dtype) and number.imag != 0:
        return TypeError(f"{op}: the complex number {number} does not fit in {dtype_object(dtype)}")
    return OverflowError(f"{op}: {number_text(number)} does not fit in {dtype_object(dtype)}")


cdef int store_element(th_dtype dtype, void *element, number, str op) except -1:
    """Write a number that must fit. Converting it may run Python, so `element` must not move."""
    if type(number) is not float and type(number) is not int and type(number) is not bool:
        number = plain_scalar(number, op)
    if not store_if_fits(dtype, element, number):
        raise overflow_error(dtype, number, op)
    return 0


cdef int store_scale(th_dtype dtype, void *element, number, str op) except -1:
    """The same for a plain number that multiplies. A negative one subtracts, even from uint8."""
    if type(number) is int and th.th_dtypes[<int>dtype].kind == th.TH_UNSIGNED:
        if 0 < -number <= largest_integer(dtype):
            number = number + largest_integer(dtype) + 1
    return store_element(dtype, element, number, op)


cdef int warn_of_lost_imaginary_part() except -1:
    message = b"Casting complex values to real discards the imaginary part"
    return PyErr_WarnEx(UserWarning, message, 1)


cdef object lists_from_device(const th_view *view, str op):
    """The elements of a view on a device, by way of a copy on the host."""
    cdef th_view copy
    th.th_view_copy(&copy, view)
    copy.offset = 0
    check(th.th_view_pack(&copy), op)
    check(th.th_storage_new(&copy.storage, view.dtype, th.th_view_count(view)), op)
    try:
        copy_between(&copy, view, BLOCKING, op)
        return list_from(&copy, 0, 0)
    finally:
        th.th_storage_release(copy.storage)


cdef object only_element(const th_view *view, str op):
    cdef th_view scalar
    if th.th_view_count(view) != 1:
        count = th.th_view_count(view)
        if op == "bool":
            raise ValueError(f"bool: the truth value of a tensor of {count} elements is ambiguous")
        raise ValueError(f"{op}: only a tensor of one element converts to a scalar, got {count}")
    if th.th_view_device(view) != NULL:
        th.th_view_init(&scalar, view.dtype, view.storage)
        scalar.offset = view.offset
        return lists_from_device(&scalar, op)
    check(th.th_view_check_on_host(view), op)
    return load_element(view.dtype, th.th_view_data(view))


cdef object list_from(const th_view *view, int dim, Py_ssize_t offset):
    if dim == view.rank:
        return load_element(view.dtype, view.storage.data + offset * th.th_item_size(view.dtype))
    PyErr_CheckSignals()
    items = PyList_New(view.dim[dim].size)
    cdef long i
    for i in range(view.dim[dim].size):
        item = list_from(view, dim + 1, offset + i * view.dim[dim].stride)
        Py_INCREF(item)
        PyList_SET_ITEM(items, i, item)
    return items


cdef object nested_lists(const th_view *view):
    if th.th_view_device(view) != NULL:
        return lists_from_device(view, "tolist")
    check(th.th_view_check_on_host(view), "tolist")
    # Making a list can start a garbage collection, and so run anything.
    check(th.th_pin(view.storage), "tolist")
    try:
        return list_from(view, 0, view.offset)
    finally:
        th.th_unpin(view.storage)
