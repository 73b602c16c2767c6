"""Factories of uninitialised or constant elements."""

from cpython.object cimport PyObject
from libc.string cimport memset

from pyth._core cimport engine as th
from pyth._core.dtypes cimport as_dtype, default_dtype, dtype as ElementType
from pyth._core.elements cimport dtype_of_number, plain_number, store_element
from pyth._core.engine cimport th_view
from pyth._core.fast_paths cimport (
    PyObject_Vectorcall, PyVectorcall_NARGS, fast_path, read_plain_sizes
)
from pyth._core.shapes cimport as_int_tuple, read_strides
from pyth._core.tensor cimport Tensor, allocate, read
from pyth._core.tensor_options cimport TensorOptions, parse_options
from pyth._core.writing cimport fill_view

from pyth._core.tensor_options import factory

cdef long LARGEST_PLAIN = 1 << 14


cdef Tensor filled(TensorOptions how, th_view *view, value):
    cdef th.th_element element
    if isinstance(value, Tensor) and value.ndim != 0:
        raise TypeError(f"{how.op}: expected a number or a 0-dim tensor, got {value.shape}")
    store_element(view.dtype, &element, value, how.op)
    cdef bint is_zero = th.th_load_bits(th.th_item_size(view.dtype), &element) == 0
    result = how.create_zeroed(view) if is_zero else None
    if result is None:
        result = how.create(view)
        fill_view(view, &element, how.op)
    return result


cdef Tensor sized(str op, dict options, tuple size, value, th.th_dtype fallback):
    cdef th_view view
    how = parse_options(op, options)
    how.describe(&view, size, fallback)
    return filled(how, &view, value)


cdef Tensor alike(str op, dict options, Tensor model, value):
    cdef th_view view
    how = parse_options(op, options)
    how.describe_like(&view, model)
    return filled(how, &view, value)


@factory("size", "out", "names", "memory_format", fast_path=fast_path(sized_fast_path))
def empty(*shape: Shape, **options: Any) -> Tensor:
    """Return a tensor of uninitialised elements. The size is several ints or one sequence."""
    cdef th_view view
    how = parse_options("empty", options)
    how.describe(&view, shape, default_dtype())
    return how.create(&view)


@factory("size", "out", "names", fast_path=fast_path(sized_fast_path))
def zeros(*shape: Shape, **options: Any) -> Tensor:
    """Return a tensor of zeros. The size is several ints or one sequence."""
    return sized("zeros", options, shape, 0, default_dtype())


@factory("size", "out", "names", fast_path=fast_path(sized_fast_path))
def ones(*shape: Shape, **options: Any) -> Tensor:
    """Return a tensor of ones. The size is several ints or one sequence."""
    return sized("ones", options, shape, 1, default_dtype())


cdef inline bint describe_plain(
    th_view *view, PyObject **arguments, Py_ssize_t positional, PyObject *keywords, str op
) except -1:
    """Describe a small result that has no keyword but dtype."""
    cdef long count = 1
    cdef int d
    if keywords == NULL:
        th.th_view_init(view, default_dtype(), NULL)
    elif len(<tuple>keywords) != 1 or (<tuple>keywords)[0] != "dtype":
        return False
    elif type(<object>arguments[positional]) is ElementType:
        th.th_view_init(view, as_dtype(<object>arguments[positional], op), NULL)
    else:
        return False
    if not read_plain_sizes(view, arguments, positional):
        return False
    for d in reversed(range(view.rank)):
        view.dim[d].stride = count
        count *= view.dim[d].size
        if not 0 < count <= LARGEST_PLAIN:
            return False
    return True


cdef object sized_fast_path(function, PyObject **arguments, size_t flagged, PyObject *keywords):
    cdef th_view view
    cdef th.th_element element
    op = "empty" if function is EMPTY else "zeros" if function is ZEROS else "ones"
    if not describe_plain(&view, arguments, PyVectorcall_NARGS(flagged), keywords, op):
        return PyObject_Vectorcall(function, arguments, flagged, keywords)
    result = allocate(&view, op)
    if function is ZEROS:
        memset(th.th_view_data(&view), 0, th.th_view_count(&view) * th.th_item_size(view.dtype))
    elif function is not EMPTY:
        store_element(view.dtype, &element, 1, op)
        fill_view(&view, &element, op)
    return result


# A fast path is given the function that its operation wraps.
cdef object EMPTY = empty.__wrapped__.function, ZEROS = zeros.__wrapped__.function


@factory("out", "names")
def full(size: Sequence[int], fill_value: Number, **options: Any) -> Tensor:
    """Return a tensor of `fill_value`. By default a bool gives bool, and an int gives int64."""
    number = fill_value.item() if hasattr(fill_value, "item") else fill_value
    dtype = dtype_of_number(number if type(number) is bool else plain_number(number, "full"))
    return sized("full", options, (as_int_tuple(size, "full", "size"),), fill_value, dtype)


@factory("memory_format")
def empty_like(Tensor input not None, **options: Any) -> Tensor:
    """Return uninitialised elements with the shape, type and order in memory of `input`."""
    cdef th_view view
    how = parse_options("empty_like", options)
    how.describe_like(&view, input)
    return how.create(&view)


@factory("memory_format")
def zeros_like(Tensor input not None, **options: Any) -> Tensor:
    """Return zeros with the shape, type and order in memory of `input`."""
    return alike("zeros_like", options, input, 0)


@factory("memory_format")
def ones_like(Tensor input not None, **options: Any) -> Tensor:
    """Return ones with the shape, type and order in memory of `input`."""
    return alike("ones_like", options, input, 1)


@factory("memory_format")
def full_like(Tensor input not None, fill_value: Number, **options: Any) -> Tensor:
    """Return `fill_value` with the shape, type and order in memory of `input`."""
    return alike("full_like", options, input, fill_value)


@factory()
def empty_strided(size: Sequence[int], stride: Sequence[int], **options: Any) -> Tensor:
    """Return uninitialised elements with the given strides, in a storage just large enough."""
    cdef th_view view
    how = parse_options("empty_strided", options)
    how.describe(&view, (as_int_tuple(size, how.op, "size"),), default_dtype())
    read_strides(&view, stride, "empty_strided")
    return how.create(&view)


@factory()
def scalar_tensor(s: Number, **options: Any) -> Tensor:
    """Return a 0-dim tensor. It has the default type even for an int, unless told otherwise."""
    return sized("scalar_tensor", options, ((),), s, default_dtype())


@factory("out")
def eye(n: int, m: int | None = None, **options: Any) -> Tensor:
    """Return a matrix of `n` rows and `m` columns, with ones on its diagonal, else zeros."""
    cdef th_view view
    cdef th.th_element one
    how = parse_options("eye", options)
    how.describe(&view, (n, n if m is None else m), default_dtype())
    how.check_no_internal_overlap(&view)
    result = filled(how, &view, 0)
    read(result, &view)
    th.th_view_diagonal(&view, 0, 0, 1)
    store_element(view.dtype, &one, 1, "eye")
    fill_view(&view, &one, "eye")
    return result
