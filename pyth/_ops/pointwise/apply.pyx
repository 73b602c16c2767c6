"""PyTorch's rules for pointwise operations: result types, numbers as operands, and outputs."""

cimport cython
from cpython.buffer cimport PyObject_CheckBuffer
from cpython.float cimport PyFloat_AS_DOUBLE
from cpython.long cimport PyLong_AsLongAndOverflow
from libc.string cimport memset

from pyth._core cimport engine as th
from pyth._core.dtypes cimport default_dtype, dtype_object
from pyth._core.elements cimport dtype_of_number, is_array, store_element, store_scale
from pyth._core.engine cimport th_storage
from pyth._core.operands cimport (
    ANY_DEVICE, Released, acquire_gil, as_output, release_gil, write_out
)
from pyth._core.runtime cimport MIN_ELEMENTS_WITHOUT_GIL, check, number_text
from pyth._core.shapes cimport sizes_of
from pyth._core.tensor cimport allocate_on, check_on, read
from pyth._interop.buffers cimport is_numpy_scalar
from pyth._interop.foreign_arrays cimport refuse_requires_grad, unwrap_to_read

import pyth


cdef extern from "core/storage.h":
    th_storage th_storage_wrap(const void *data, Py_ssize_t size)


cdef dict TYPES = {"promoted": PROMOTED, "floating": FLOATING, "bool": BOOLEAN}
cdef dict NUMBER_TYPES = {"b": bool, "i": int, "u": int, "f": float}  # by NumPy's `dtype.kind`


@cython.final
cdef class Op:
    """The kernels of one name, and how their operands are chosen.

    types: what the operands become. "floating" turns whole numbers into the default type.
    for_integers: the kernel that serves integer types, if that is another.
    wraps: the result wraps, so an int need only fit the type's bits, with either sign.
    exact_scalars: a number is not first rounded to a 16-bit float.
    refuses_bool: no operand may be a bool.
    double_parameters: the kernels read their parameters as float64, whatever their own type.
    """

    def __init__(
        self,
        kernel: str,
        *,
        types: str = "promoted",
        for_integers: str | None = None,
        wraps: bool = False,
        exact_scalars: bool = False,
        refuses_bool: bool = False,
        double_parameters: bool = False,
    ) -> None:
        if not th_find_op(&self.kernels, kernel.encode()):
            raise LookupError(f"no kernel is named {kernel}")
        self.for_integers = None if for_integers is None else Op(for_integers)
        self.types = TYPES[types]
        self.wraps, self.exact_scalars, self.refuses_bool = wraps, exact_scalars, refuses_bool
        self.double_parameters = double_parameters


cdef object other_operand(value):
    if type(value) is bool:
        return value
    if isinstance(value, (int, float)):
        return float(value) if isinstance(value, float) else int(value)
    cdef bint is_scalar = is_numpy_scalar(value)
    if not is_scalar:
        if not is_array(value):
            return NotImplemented
        if not PyObject_CheckBuffer(value):
            refuse_requires_grad(value, "operand")
        value = unwrap_to_read(value, "operand")
        if isinstance(value, Tensor):
            return value
    number_type = NUMBER_TYPES.get(getattr(getattr(value, "dtype", None), "kind", None))
    if number_type is None:
        return NotImplemented
    return number_type(value) if is_scalar else pyth.as_tensor(value)


cdef object operand(value, str name):
    found = as_operand(value)
    if found is NotImplemented:
        raise TypeError(
            f"{name}: expected a tensor or a number, got {type(value).__name__} {value!r:.80}"
        )
    return found


cdef inline int category(int dtype) noexcept:
    return -1 if dtype < 0 else 2 if th.th_is_floating(<th_dtype>dtype) else dtype != th.TH_Bool


# A lower rank counts only if it has a higher category of number.
cdef enum:
    WITH_DIMENSIONS, WITHOUT_DIMENSIONS, PYTHON_NUMBER, RANKS


cdef struct Call:
    th_pointwise pointwise
    int ranks[RANKS]  # the type of the operands of each rank, or -1
    th_view views[TH_MAX_INPUTS]
    th_storage number_storages[TH_MAX_INPUTS]
    th_element numbers[TH_MAX_INPUTS]


cdef inline int enter(Call *call, int place, value, bint counts) except -1:
    """Read a tensor, and let the operand's type count towards the result's."""
    cdef th_view *view = &call.views[place]
    cdef int rank = PYTHON_NUMBER
    call.pointwise.inputs[place] = view
    if isinstance(value, Tensor):
        read(<Tensor>value, view)
        rank = WITH_DIMENSIONS if view.rank else WITHOUT_DIMENSIONS
    else:
        th.th_view_init(view, dtype_of_number(value), &call.number_storages[place])
    if counts:
        if call.ranks[rank] < 0 or call.ranks[rank] == view.dtype:
            call.ranks[rank] = view.dtype
        else:
            call.ranks[rank] = th.th_promote(<th_dtype>call.ranks[rank], view.dtype)
    return 0


cdef inline th_dtype enter_all(Call *call, a, b, c, bint has_condition) except *:
    cdef int rank, dtype = -1
    for rank in range(RANKS):
        call.ranks[rank] = -1
    enter(call, 0, a, not selects)
    if b is not None:
        enter(call, 1, b, True)
    if c is not None:
        enter(call, 2, c, True)
    for rank in range(RANKS):
        if category(call.ranks[rank]) > category(dtype):
            dtype = call.ranks[rank]
    return <th_dtype>dtype


cdef th_dtype result_type(a, b, c) except *:
    """The type that these operands promote to. The last two may be None."""
    cdef Call call
    return enter_all(&call, a, b, c, False)


cdef int enter_number(Call *call, int place, number, Op op, str name) except -1:
    cdef th_view *view = &call.views[place]
    cdef th_element *cell = &call.numbers[place]
    cdef th_dtype dtype = call.pointwise.dtype
    cdef th_element stored
    cdef long whole = 0
    cdef int too_long = 0, bits = 8 * th.th_item_size(dtype)
    view.storage[0] = th_storage_wrap(cell, 1)
    if type(number) is float:
        view.dtype, (<double *>cell)[0] = th.TH_Double, PyFloat_AS_DOUBLE(number)
        return 0

    whole = PyLong_AsLongAndOverflow(number, &too_long)
    view.dtype, (<long *>cell)[0] = th.TH_Long, whole
    if th.th_is_integer(dtype):
        th.th_convert_element(dtype, &stored, th.TH_Long, &whole)
        if not too_long and th.th_load_integer(dtype, &stored) == whole:
            return 0
        if op.wraps and number.bit_length() <= bits:
            (<unsigned long *>cell)[0] = number & 0xFFFFFFFFFFFFFFFF
            return 0
        if not op.kernels.traits.returns_bool:
            raise OverflowError(
                f"{name}: {number_text(number)} does not fit in {dtype_object(dtype)._name}"
            )
        # Past every element, so a comparison has the same answer as with an infinity.
        call.pointwise.dtype = th.TH_Float
        view.dtype, (<double *>cell)[0] = th.TH_Double, float("inf" if number > 0 else "-inf")
    elif too_long:
        view.dtype = th.TH_Double
        store_element(th.TH_Double, cell, number, name)
    return 0


cdef int enter_parameter(Call *call, int place, number, Op op, str name) except -1:
    cdef th_dtype dtype = th_kernel_type(call.pointwise.dtype)
    if op.double_parameters:
        dtype = th.TH_Double
    if type(number) is float and not th.th_is_floating(dtype):
        raise TypeError(f"{name}: {dtype_object(dtype)._name} operands cannot be scaled by {number}")
    return store_scale(dtype, &call.pointwise.parameters[place], number, name)


cdef inline bint have_one_type(a, b) noexcept:
    if type(a) is not type(b) or not isinstance(a, Tensor):
        return False
    return (<Tensor>a).ref.dtype == (<Tensor>b).ref.dtype


cdef inline int prepare(Call *call, Op op, str name, a, b, c, tuple parameters) except -1:
    cdef th_dtype dtype
    cdef int place
    if c is None and have_one_type(a, b):
        dtype = (<Tensor>a).ref.dtype
        read(<Tensor>a, &call.views[0])
        read(<Tensor>b, &call.views[1])
        call.pointwise.inputs[0], call.pointwise.inputs[1] = &call.views[0], &call.views[1]
    else:
        dtype = enter_all(call, a, b, c, op.kernels.traits.has_condition)
    if op.types == BOOLEAN:
        dtype = th.TH_Bool
    elif op.types == FLOATING and not th.th_is_floating(dtype):
        dtype = default_dtype()
    if op.refuses_bool:
        for place in range(op.kernels.traits.inputs):
            if call.views[place].dtype == th.TH_Bool:
                raise TypeError(f"{name}: not defined for bool; use ^ or ~, or convert it")
    call.pointwise.op = &op.kernels
    if op.for_integers is not None and th.th_is_integer(dtype):
        call.pointwise.op = &op.for_integers.kernels
    call.pointwise.dtype = dtype
    call.pointwise.exact_scalars = op.exact_scalars

    if not isinstance(a, Tensor):
        enter_number(call, 0, a, op, name)
    if b is not None and not isinstance(b, Tensor):
        enter_number(call, 1, b, op, name)
    if c is not None and not isinstance(c, Tensor):
        enter_number(call, 2, c, op, name)
    memset(call.pointwise.parameters, 0, 2 * sizeof(th_element))
    if parameters is not None:
        for place in range(len(parameters)):
            enter_parameter(call, place, parameters[place], op, name)
    return 0


cdef inline const th_view *tensor_at(const Call *call, int place) noexcept:
    if place >= call.pointwise.op.traits.inputs:
        return NULL
    if call.views[place].storage == &call.number_storages[place]:
        return NULL
    return &call.views[place]


cdef int release_for(
    Released *gil, const Call *call, long count, const th_view *dst, str name
) except -1:
    a, b, c = tensor_at(call, 0), tensor_at(call, 1), tensor_at(call, 2)
    return release_gil(gil, count, name, ANY_DEVICE, dst, a, b, c)


cdef inline int run(const Call *call, const th_view *dst, str name) except -1:
    cdef Released gil
    cdef long count = th.th_view_count(dst)
    if count < MIN_ELEMENTS_WITHOUT_GIL:
        return check(th_pointwise_run(dst, &call.pointwise), name)
    release_for(&gil, call, count, dst, name)
    return acquire_gil(&gil, th_pointwise_run(dst, &call.pointwise), name)


cdef Tensor apply(Op op, str name, out, bint in_place, a, b=None, c=None, tuple parameters=None):
    """Compute into `out`, or into new memory if that is None. Only in place must it fit already.

    The operands have been through `operand`, and the parameters are plain numbers.
    """
    cdef Call call
    cdef th_view result, dst
    prepare(&call, op, name, a, b, c, parameters)
    check(th_pointwise_describe(&result, &call.pointwise), name)
    if out is not None:
        read(as_output(out, name), &dst)
        check_on(out, call.pointwise.device, name)
        if not th.th_can_cast(result.dtype, dst.dtype):
            raise TypeError(
                f"{name}: the result is {dtype_object(result.dtype)._name}, "
                f"which cannot be written to {dtype_object(dst.dtype)._name}"
            )
        if th.th_view_same_shape(&result, &dst):
            run(&call, &dst, name)
            return <Tensor>out
        if in_place:
            raise ValueError(
                f"{name}: the result has size {sizes_of(&result)}, "
                f"which cannot be written in place to size {sizes_of(&dst)}"
            )
    made = allocate_on(&result, call.pointwise.device, name)
    run(&call, &result, name)
    return made if out is None else write_out(made, out, name)


cdef bint occurs(Op op, str name, bint wanted, a, b, tuple parameters=None) except -1:
    """Whether a test gives `wanted` for any pair of elements."""
    cdef Call call
    cdef th_view shape
    cdef Released gil
    cdef flag found = False
    prepare(&call, op, name, a, b, None, parameters)
    check(th_pointwise_describe(&shape, &call.pointwise), name)
    release_for(&gil, &call, th.th_view_count(&shape), NULL, name)
    acquire_gil(&gil, th_pointwise_find(&found, wanted, &call.pointwise), name)
    return found
