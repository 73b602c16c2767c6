"""Factories of uninitialized or constant elements."""

from cpython.object cimport PyObject
from libc.string cimport memcmp, memset

from pyth._core cimport engine as th
from pyth._core.dtypes cimport as_dtype, default_dtype, dtype as DType
from pyth._core.elements cimport dtype_of_number, plain_scalar, store_element
from pyth._core.engine cimport th_view
from pyth._core.fast_paths cimport (
    PyObject_Vectorcall, PyVectorcall_NARGS, fast_path, read_plain_sizes
)
from pyth._core.shapes cimport as_int_tuple, read_strides
from pyth._core.tensor cimport Tensor, allocate, device_of, is_tensor, read
from pyth._core.tensor_options cimport TensorOptions, parse_options
from pyth._core.writing cimport fill_view

import pyth
from pyth._core.declare import method
from pyth._core.tensor_options import factory

cdef long FAST_PATH_MAX_NUMEL = 1 << 14

cdef enum Fill:
    UNINITIALIZED, ZEROS, ONES


cdef th.th_element ZERO  # all of its bytes


cdef Tensor create_filled(TensorOptions opts, th_view *view, value):
    cdef th.th_element element = ZERO
    if isinstance(value, Tensor) and value.ndim != 0:
        raise TypeError(f"{opts.op}: expected a number or a 0-dim tensor, got {value.shape}")
    store_element(view.dtype, &element, value, opts.op)
    cdef bint is_zero = memcmp(&element, &ZERO, sizeof(ZERO)) == 0
    result = opts.create_zeroed(view) if is_zero else None
    if result is None:
        result = opts.create(view)
        fill_view(view, &element, opts.op)
    return result


cdef Tensor full_of_shape(str op, dict options, tuple size, value, th.th_dtype fallback):
    cdef th_view view
    opts = parse_options(op, options)
    opts.describe(&view, size, fallback)
    return create_filled(opts, &view, value)


cdef Tensor full_like_tensor(str op, dict options, Tensor like, value):
    cdef th_view view
    opts = parse_options(op, options)
    opts.describe_like(&view, like)
    return create_filled(opts, &view, value)


@factory("size", "out", "names", "memory_format", fast_path=fast_path(empty_fast_path))
def empty(*shape: Shape, **options: Any) -> Tensor:
    """Return a tensor of uninitialized elements. The shape is several ints or one sequence."""
    cdef th_view view
    opts = parse_options("empty", options)
    opts.describe(&view, shape, default_dtype())
    return opts.create(&view)


@factory("size", "out", "names", fast_path=fast_path(zeros_fast_path))
def zeros(*shape: Shape, **options: Any) -> Tensor:
    """Return a tensor of zeros. The shape is several ints or one sequence."""
    return full_of_shape("zeros", options, shape, 0, default_dtype())


@factory("size", "out", "names", fast_path=fast_path(ones_fast_path))
def ones(*shape: Shape, **options: Any) -> Tensor:
    """Return a tensor of ones. The shape is several ints or one sequence."""
    return full_of_shape("ones", options, shape, 1, default_dtype())


cdef inline bint describe_small(
    th_view *view, PyObject **arguments, Py_ssize_t positional, PyObject *keywords, str op
) except -1:
    """Describe a small result that has no keyword but dtype."""
    if keywords == NULL:
        th.th_view_init(view, default_dtype(), NULL)
    elif len(<tuple>keywords) != 1 or (<tuple>keywords)[0] != "dtype":
        return False
    elif type(<object>arguments[positional]) is DType:
        th.th_view_init(view, as_dtype(<object>arguments[positional], op), NULL)
    else:
        return False
    return read_small_shape(view, arguments, positional)


cdef inline bint read_small_shape(th_view *view, PyObject **sizes, Py_ssize_t given) noexcept:
    cdef long count = 1
    cdef int d
    if not read_plain_sizes(view, sizes, given):
        return False
    for d in reversed(range(view.rank)):
        view.dim[d].stride = count
        count *= view.dim[d].size
        if not 0 < count <= FAST_PATH_MAX_NUMEL:
            return False
    return True


cdef inline object create_small(
    function, PyObject **arguments, size_t nargsf, PyObject *keywords, Fill fill, str op
):
    cdef th_view view
    cdef th.th_element element
    if not describe_small(&view, arguments, PyVectorcall_NARGS(nargsf), keywords, op):
        return PyObject_Vectorcall(function, arguments, nargsf, keywords)
    result = allocate(&view, op)
    if fill == ZEROS:
        memset(th.th_view_data(&view), 0, th.th_view_count(&view) * th.th_item_size(view.dtype))
    elif fill == ONES:
        store_element(view.dtype, &element, 1, op)
        fill_view(&view, &element, op)
    return result


cdef object empty_fast_path(function, PyObject **arguments, size_t nargsf, PyObject *keywords):
    return create_small(function, arguments, nargsf, keywords, UNINITIALIZED, "empty")


cdef object zeros_fast_path(function, PyObject **arguments, size_t nargsf, PyObject *keywords):
    return create_small(function, arguments, nargsf, keywords, ZEROS, "zeros")


cdef object ones_fast_path(function, PyObject **arguments, size_t nargsf, PyObject *keywords):
    return create_small(function, arguments, nargsf, keywords, ONES, "ones")


@method(composite=True, fast_path=fast_path(new_fast_path))
def new(
    Tensor self not None,
    *source: Any,
    size: Sequence[int] | None = None,
    device: DeviceLike | None = None,
) -> Tensor:
    """Call the constructor of this tensor's dtype, by default on its device; see `Tensor`."""
    cdef th_view view
    read(self, &view)
    if len(source) == 1 and isinstance(source[0], Tensor) and source[0].dtype is not self.dtype:
        raise TypeError(f"new: expected a tensor of {self.dtype}, got {source[0].dtype}")
    typed_class = getattr(pyth, f"{self.dtype._legacy_name}Tensor")
    if size is None and device is None and device_of(self) == NULL:
        return typed_class(*source)
    return typed_class(*source, size=size, device=self.device if device is None else device)


cdef object new_fast_path(function, PyObject **arguments, size_t nargsf, PyObject *keywords):
    cdef th_view view
    cdef Py_ssize_t count = PyVectorcall_NARGS(nargsf)
    # One tuple is data here, not a shape.
    if keywords == NULL and count > 1 and type(<object>arguments[1]) is int:
        if is_tensor(arguments[0]) and device_of(<Tensor>arguments[0]) == NULL:
            read(<Tensor>arguments[0], &view)
            if read_small_shape(&view, arguments + 1, count - 1):
                return allocate(&view, "new")
    return PyObject_Vectorcall(function, arguments, nargsf, keywords)


@factory("out", "names")
def full(size: Sequence[int], fill_value: Number, **options: Any) -> Tensor:
    """Return a tensor filled with `fill_value`, from which the dtype is inferred by default."""
    number = fill_value.item() if hasattr(fill_value, "item") else fill_value
    dtype = dtype_of_number(number if type(number) is bool else plain_scalar(number, "full"))
    return full_of_shape("full", options, (as_int_tuple(size, "full", "size"),), fill_value, dtype)


@factory("memory_format")
def empty_like(Tensor input not None, **options: Any) -> Tensor:
    """Return uninitialized elements with the shape, dtype and memory format of `input`."""
    cdef th_view view
    opts = parse_options("empty_like", options)
    opts.describe_like(&view, input)
    return opts.create(&view)


@factory("memory_format")
def zeros_like(Tensor input not None, **options: Any) -> Tensor:
    """Return zeros with the shape, dtype and memory format of `input`."""
    return full_like_tensor("zeros_like", options, input, 0)


@factory("memory_format")
def ones_like(Tensor input not None, **options: Any) -> Tensor:
    """Return ones with the shape, dtype and memory format of `input`."""
    return full_like_tensor("ones_like", options, input, 1)


@factory("memory_format")
def full_like(Tensor input not None, fill_value: Number, **options: Any) -> Tensor:
    """Return `fill_value` with the shape, dtype and memory format of `input`."""
    return full_like_tensor("full_like", options, input, fill_value)


@factory()
def empty_strided(size: Sequence[int], stride: Sequence[int], **options: Any) -> Tensor:
    """Return uninitialized elements with the given strides, in a storage just large enough."""
    cdef th_view view
    opts = parse_options("empty_strided", options)
    opts.describe(&view, (as_int_tuple(size, opts.op, "size"),), default_dtype())
    read_strides(&view, stride, "empty_strided")
    return opts.create(&view)


@factory()
def scalar_tensor(s: Number, **options: Any) -> Tensor:
    """Return a 0-dim tensor. Without `dtype` it has the default dtype, even for an int."""
    return full_of_shape("scalar_tensor", options, ((),), s, default_dtype())


@factory("out")
def eye(n: int, m: int | None = None, **options: Any) -> Tensor:
    """Return the identity matrix of `n` rows and `m` columns, by default square."""
    cdef th_view view
    cdef th.th_element one
    opts = parse_options("eye", options)
    opts.describe(&view, (n, n if m is None else m), default_dtype())
    opts.check_no_internal_overlap(&view)
    result = create_filled(opts, &view, 0)
    read(result, &view)
    th.th_view_diagonal(&view, 0, 0, 1)
    store_element(view.dtype, &one, 1, "eye")
    fill_view(&view, &one, "eye")
    return result
