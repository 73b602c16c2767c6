"""Applies pointwise kernels by PyTorch's rules for type promotion, scalar operands and `out=`.

`unary` and `binary` make a row, as in table.py, into a function, methods and operators.
"""

cimport cython
from cpython.buffer cimport PyObject_CheckBuffer
from cpython.float cimport PyFloat_AS_DOUBLE
from cpython.long cimport PyLong_AsLongAndOverflow
from cpython.object cimport PyObject, binaryfunc
from libc.limits cimport LONG_MIN
from libc.string cimport memset

from pyth._core cimport engine as th
from pyth._core.dtypes cimport default_dtype, dtype_object
from pyth._core.elements cimport (
    dtype_of_number, is_array, plain_number, store_element, store_if_fits, store_scale
)
from pyth._core.engine cimport th_storage
from pyth._core.operands cimport (
    ANY_DEVICE, Released, acquire_gil, as_output, release_gil, write_out
)
from pyth._core.runtime cimport MIN_ELEMENTS_WITHOUT_GIL, check, number_text
from pyth._core.shapes cimport sizes_of
from pyth._core.tensor cimport allocate_on, check_on, is_tensor, needs_dispatch, read
from pyth._interop.buffers cimport is_numpy_scalar
from pyth._interop.foreign_arrays cimport (
    allows_reflected_op, defer_to_numpy, refuse_requires_grad, unwrap_to_read
)

import pyth
from pyth._core.declare import LAZY_OPERATIONS, alias, derivative, inplace, method, operation
from pyth._core.dtypes import ALL_DTYPES


cdef extern from "core/storage.h":
    th_storage th_storage_wrap(const void *data, Py_ssize_t size)


cdef extern from "Python.h":
    ctypedef struct PyNumberMethods:
        binaryfunc nb_add, nb_subtract, nb_multiply

    ctypedef struct NumberType "PyTypeObject":
        PyNumberMethods *tp_as_number


cdef tuple COMPARISONS = ("eq", "ne", "lt", "le", "gt", "ge")
cdef dict PROMOTIONS = {"promoted": PROMOTED, "floating": FLOATING, "bool": BOOLEAN}
# By NumPy's `dtype.kind`.
cdef dict NUMBER_TYPES = {"b": bool, "i": int, "u": int, "f": float, "c": complex}


@cython.final
cdef class Ufunc:
    """As in NumPy: an operation's kernels for each dtype, and the rules that choose among them.

    types: how the operands are promoted. "floating" turns integers into the default dtype.
    for_integers: the kernel that serves integer dtypes and bool, if that is another.
    for_complex: likewise for complex dtypes. Its name in C starts with `complex_`.
    wraps: the result wraps, so an int need only fit the dtype's bits, with either sign.
    exact_scalars: a number is not first rounded to a 16-bit float.
    rejects_bool: no operand may be a bool.
    double_parameters: the kernels read their parameters as float64, whatever their own dtype.
    """

    def __init__(
        self,
        kernel: str,
        *,
        types: str = "promoted",
        for_integers: str | None = None,
        for_complex: str | None = None,
        wraps: bool = False,
        exact_scalars: bool = False,
        rejects_bool: bool = False,
        double_parameters: bool = False,
    ) -> None:
        th_find_op(&self.complex_kernels, f"complex_{for_complex or kernel}".encode())
        if not th_find_op(&self.kernels, kernel.encode()):
            raise LookupError(f"no kernel is named {kernel}")
        self.for_integers = None if for_integers is None else Ufunc(for_integers)
        self.for_mixed_signs = Ufunc(f"mixed_{kernel}") if kernel in COMPARISONS else None
        self.promotion = PROMOTIONS[types]
        self.wraps, self.exact_scalars, self.rejects_bool = wraps, exact_scalars, rejects_bool
        self.double_parameters = double_parameters

    def apply(self, str name, a, b=None, *, tuple parameters=None, out=None, bint in_place=False):
        """For Python modules. With `in_place` the result goes to `a`."""
        a = operand(a, name)
        b = operand(b, name) if self.kernels.traits.inputs > 1 else None
        if parameters is not None:
            parameters = tuple([plain_number(value, name) for value in parameters[:2]])
        if self.kernels.traits.inputs > 2:
            raise TypeError(f"{name}: the kernel takes three inputs")
        return apply(self, name, a if in_place else out, in_place, a, b, None, parameters)


cdef object convert_operand(value):
    if type(value) is bool:
        return value
    if isinstance(value, (int, float)):
        return float(value) if isinstance(value, float) else int(value)
    if isinstance(value, complex):
        return complex(value)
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
    """Bool, integer, floating point or complex, in ascending order."""
    if dtype < 0:
        return -1
    return th.TH_SIGNED if th.th_is_integer(<th_dtype>dtype) else th.th_dtypes[dtype].kind


# In promotion, an operand of a later priority counts only if its category is higher.
cdef enum:
    DIM_TENSOR, ZERO_DIM_TENSOR, PYTHON_NUMBER, PRIORITIES


cdef struct Call:
    th_pointwise pointwise
    int dtypes[PRIORITIES]  # the promoted dtype of the operands of each priority, or -1
    th_view views[TH_MAX_INPUTS]
    th_storage number_storages[TH_MAX_INPUTS]
    th_element numbers[TH_MAX_INPUTS]


cdef inline int load_operand(Call *call, int slot, value, bint promotes) except -1:
    """Read a tensor, and let the operand take part in type promotion."""
    cdef th_view *view = &call.views[slot]
    cdef int priority = PYTHON_NUMBER
    call.pointwise.inputs[slot] = view
    if isinstance(value, Tensor):
        read(<Tensor>value, view)
        priority = DIM_TENSOR if view.rank else ZERO_DIM_TENSOR
    else:
        th.th_view_init(view, dtype_of_number(value), &call.number_storages[slot])
    if promotes:
        if call.dtypes[priority] < 0 or call.dtypes[priority] == view.dtype:
            call.dtypes[priority] = view.dtype
        else:
            call.dtypes[priority] = th.th_promote(<th_dtype>call.dtypes[priority], view.dtype)
    return 0


cdef inline th_dtype load_operands(Call *call, a, b, c, bint has_condition) except *:
    cdef int priority, dtype = -1
    for priority in range(PRIORITIES):
        call.dtypes[priority] = -1
    load_operand(call, 0, a, not has_condition)
    if b is not None:
        load_operand(call, 1, b, True)
    if c is not None:
        load_operand(call, 2, c, True)
    for priority in range(PRIORITIES):
        if category(call.dtypes[priority]) <= category(dtype):
            continue
        if category(dtype) == th.TH_FLOATING:  # it becomes complex, and keeps its precision
            dtype = th.th_to_complex(<th_dtype>dtype)
        else:
            dtype = call.dtypes[priority]
    return <th_dtype>dtype


cdef th_dtype result_type(a, b, c) except *:
    """The dtype that these operands promote to. The last two may be None."""
    cdef Call call
    return load_operands(&call, a, b, c, False)


def promoted_dtype(a, b, str name):
    return dtype_object(result_type(operand(a, name), operand(b, name), None))


cdef int load_scalar(Call *call, int slot, number, Ufunc ufunc, str name) except -1:
    cdef th_view *view = &call.views[slot]
    cdef th_element *scalar = &call.numbers[slot]
    cdef th_dtype dtype = call.pointwise.dtype
    cdef th_element stored
    cdef long integer = 0
    cdef int overflows = 0, bits = 8 * th.th_item_size(dtype)
    view.storage[0] = th_storage_wrap(scalar, 1)
    if type(number) is float:
        view.dtype, (<double *>scalar)[0] = th.TH_Double, PyFloat_AS_DOUBLE(number)
        return 0
    if type(number) is complex:
        view.dtype = th.TH_ComplexDouble
        return store_element(view.dtype, scalar, number, name)

    integer = PyLong_AsLongAndOverflow(number, &overflows)
    view.dtype, (<long *>scalar)[0] = th.TH_Long, integer
    if th.th_is_integer(dtype):
        if store_if_fits(dtype, &stored, number):
            if overflows:  # it fits an unsigned dtype, but not int64
                view.dtype, scalar[0] = dtype, stored
            return 0
        if ufunc.wraps and number.bit_length() <= bits:
            (<unsigned long *>scalar)[0] = number & 0xFFFFFFFFFFFFFFFF
            return 0
        if not ufunc.kernels.traits.returns_bool:
            raise OverflowError(
                f"{name}: {number_text(number)} does not fit in {dtype_object(dtype)}"
            )
        # It is out of the dtype's range, so it compares as an infinity does.
        call.pointwise.dtype = th.TH_Float
        view.dtype, (<double *>scalar)[0] = th.TH_Double, float("inf" if number > 0 else "-inf")
    elif overflows:
        view.dtype = th.TH_Double
        store_element(th.TH_Double, scalar, number, name)
    return 0


cdef int load_parameter(Call *call, int slot, number, Ufunc ufunc, str name) except -1:
    cdef th_dtype dtype = th_kernel_type(call.pointwise.dtype)
    if ufunc.double_parameters:
        dtype = th.TH_Double
    if type(number) is not int and category(dtype_of_number(number)) > category(dtype):
        raise TypeError(f"{name}: {dtype_object(dtype)} operands cannot be scaled by {number}")
    return store_scale(dtype, &call.pointwise.parameters[slot], number, name)


cdef inline bint have_same_dtype(a, b) noexcept:
    if type(a) is not type(b) or not isinstance(a, Tensor):
        return False
    return (<Tensor>a).ref.dtype == (<Tensor>b).ref.dtype


cdef inline bint is_signed(th_dtype dtype) noexcept:
    return th.th_dtypes[<int>dtype].kind == th.TH_SIGNED


cdef inline void compare_mixed_signs(Call *call, Ufunc ufunc) noexcept:
    """No dtype holds both uint64 and a signed integer, so such tensors have their own kernels."""
    cdef int slot
    for slot in range(2):
        if is_signed(call.views[slot].dtype) and th.th_exceeds_int64(call.views[1 - slot].dtype):
            call.pointwise.op = &ufunc.for_mixed_signs.kernels
            call.pointwise.dtype = call.views[1 - slot].dtype
            (<long *>&call.pointwise.parameters[slot])[0] = LONG_MIN


cdef inline int prepare(Call *call, Ufunc ufunc, str name, a, b, c, tuple parameters) except -1:
    cdef th_dtype dtype
    cdef int slot
    if c is None and have_same_dtype(a, b):
        dtype = (<Tensor>a).ref.dtype
        read(<Tensor>a, &call.views[0])
        read(<Tensor>b, &call.views[1])
        call.pointwise.inputs[0], call.pointwise.inputs[1] = &call.views[0], &call.views[1]
    elif b is None and isinstance(a, Tensor):
        dtype = (<Tensor>a).ref.dtype
        load_operand(call, 0, a, False)
    else:
        dtype = load_operands(call, a, b, c, ufunc.kernels.traits.has_condition)
    if ufunc.promotion == BOOLEAN:
        dtype = th.TH_Bool
    elif ufunc.promotion == FLOATING and category(dtype) <= th.TH_SIGNED:
        dtype = default_dtype()
    if ufunc.rejects_bool:
        for slot in range(ufunc.kernels.traits.inputs):
            if call.views[slot].dtype == th.TH_Bool:
                raise TypeError(f"{name}: not defined for pyth.bool; use ^ or ~, or convert it")
    call.pointwise.op = &ufunc.kernels
    if ufunc.for_integers is not None and not th.th_is_inexact(dtype):
        call.pointwise.op = &ufunc.for_integers.kernels
    elif th.th_is_complex(dtype) and ufunc.complex_kernels.name != NULL:
        call.pointwise.op = &ufunc.complex_kernels
    call.pointwise.dtype = dtype
    call.pointwise.exact_scalars = ufunc.exact_scalars

    if not isinstance(a, Tensor):
        load_scalar(call, 0, a, ufunc, name)
    if b is not None and not isinstance(b, Tensor):
        load_scalar(call, 1, b, ufunc, name)
    if c is not None and not isinstance(c, Tensor):
        load_scalar(call, 2, c, ufunc, name)
    memset(call.pointwise.parameters, 0, 2 * sizeof(th_element))
    if parameters is not None:
        for slot in range(len(parameters)):
            load_parameter(call, slot, parameters[slot], ufunc, name)
    if ufunc.for_mixed_signs is not None and isinstance(a, Tensor) and isinstance(b, Tensor):
        compare_mixed_signs(call, ufunc)
    return 0


cdef inline const th_view *tensor_at(const Call *call, int slot) noexcept:
    if slot >= call.pointwise.op.traits.inputs:
        return NULL
    if call.views[slot].storage == &call.number_storages[slot]:
        return NULL
    return &call.views[slot]


cdef int release_gil_for(
    Released *gil, const Call *call, long count, const th_view *dst, str name
) except -1:
    a, b, c = tensor_at(call, 0), tensor_at(call, 1), tensor_at(call, 2)
    return release_gil(gil, count, name, ANY_DEVICE, dst, a, b, c)


cdef inline int run(const Call *call, const th_view *dst, str name) except -1:
    cdef Released gil
    cdef long count = th.th_view_count(dst)
    if count < MIN_ELEMENTS_WITHOUT_GIL:
        return check(th_pointwise_run(dst, &call.pointwise), name)
    release_gil_for(&gil, call, count, dst, name)
    return acquire_gil(&gil, th_pointwise_run(dst, &call.pointwise), name)


cdef Tensor apply(
    Ufunc ufunc, str name, out, bint in_place, a, b=None, c=None, tuple parameters=None
):
    """Compute into `out`, or into new memory if that is None. `out` is resized unless `in_place`.

    The operands have been through `operand`, and the parameters are plain numbers.
    """
    cdef Call call
    cdef th_view result, dst
    prepare(&call, ufunc, name, a, b, c, parameters)
    check(th_pointwise_describe(&result, &call.pointwise), name)
    if out is not None:
        read(as_output(out, name), &dst)
        check_on(out, call.pointwise.device, name)
        if not th.th_can_cast(result.dtype, dst.dtype):
            raise TypeError(
                f"{name}: the result is {dtype_object(result.dtype)}, "
                f"which cannot be cast to {dtype_object(dst.dtype)}"
            )
        if in_place and call.pointwise.op.traits.returns_real:
            raise TypeError(f"{name}: the result is real, so it cannot replace {a.dtype}")
        if th.th_view_same_shape(&result, &dst):
            run(&call, &dst, name)
            return <Tensor>out
        if in_place:
            raise ValueError(
                f"{name}: the broadcast shape {sizes_of(&result)} does not match "
                f"the in-place operand's shape {sizes_of(&dst)}"
            )
    output = allocate_on(&result, call.pointwise.device, name)
    run(&call, &result, name)
    return output if out is None else write_out(output, out, name)


cdef bint any_is(Ufunc ufunc, str name, bint expected, a, b, tuple parameters=None) except -1:
    """Whether a comparison gives `expected` for any pair of elements."""
    cdef Call call
    cdef th_view shape
    cdef Released gil
    cdef flag found = False
    prepare(&call, ufunc, name, a, b, None, parameters)
    check(th_pointwise_describe(&shape, &call.pointwise), name)
    release_gil_for(&gil, &call, th.th_view_count(&shape), NULL, name)
    acquire_gil(&gil, th_pointwise_find(&found, expected, &call.pointwise), name)
    return found


cdef object declare_variants(function, in_place_function, str name, str doc, module):
    function.__doc__ = doc
    declared = operation(function, name=name, module=module, method=module == "pyth")
    if in_place_function and module == "pyth":
        in_place_function.__doc__ = f"In-place version of `{name}`."
        inplace(declared, name=f"{name}_")(in_place_function)
    return declared


cdef str qualified(str name, module):
    return name if module is None else f"{module}.{name}".removeprefix("pyth.")


def unary(
    str name, str doc, formula=None, *, kernel=None, str operator=None, bint in_place=True,
    module="pyth", **rules
):
    if formula is not None:
        derivative(qualified(name, module), input=formula)
    cdef Ufunc ufunc = Ufunc(kernel or name, **rules)
    cdef str name_ = f"{name}_"

    def function(Tensor input not None, *, out: Tensor | None = None) -> Tensor:
        return apply(ufunc, name, out, False, input)

    def in_place_function(Tensor self not None) -> Self:
        return apply(ufunc, name_, self, True, self)

    def prefix(Tensor self not None, /) -> Tensor:
        return apply(ufunc, name, None, False, self)

    declared = declare_variants(function, in_place and in_place_function, name, doc, module)
    if operator:
        prefix.__doc__ = doc
        method(prefix, name=f"__{operator}__", variant_of=declared)
    return declared


def floating(str name, str doc, formula=None, **keywords):
    """A `unary` row that takes integers as the default dtype."""
    return unary(name, doc, formula, types="floating", **keywords)


def declare_aliases(dict aliases):
    """Each key becomes a second name for its value's function, method and in-place method."""
    for new_name, name in aliases.items():
        alias(new_name, LAZY_OPERATIONS[name])  # `pyth` may have been patched
        alias(f"{new_name}_", getattr(Tensor, f"{name}_"))


def binary(
    str name, str doc, *formulas, kernel=None, str operator=None, bint in_place=True,
    module="pyth", **rules
):
    if formulas:
        derivative(qualified(name, module), input=formulas[0], other=formulas[-1])
    cdef Ufunc ufunc = Ufunc(kernel or name, **rules)
    cdef str name_ = f"{name}_"

    def function(input: Operand, other: Operand, *, out: Tensor | None = None) -> Tensor:
        return apply(ufunc, name, out, False, operand(input, name), operand(other, name))

    def in_place_function(Tensor self not None, other: Operand) -> Self:
        return apply(ufunc, name_, self, True, self, operand(other, name_))

    declared = declare_variants(function, in_place and in_place_function, name, doc, module)
    if operator:
        infix(operator, ufunc, declared)
    return declared


cdef inline object binary_operator(Ufunc ufunc, str name, str operator, left, right):
    if isinstance(left, Tensor):
        other = as_operand(right)
        if other is not NotImplemented:
            return apply(ufunc, name, None, False, left, other)
    elif allows_reflected_op(left):
        other = as_operand(left)
        if other is not NotImplemented:
            return apply(ufunc, name, None, False, other, right)
    return defer_to_numpy(operator, left, right)


# The commonest operators skip the look-up of their method, which is a tenth of a small call.
cdef Ufunc add_ufunc, sub_ufunc, mul_ufunc


cdef inline object slot_fast_path(Ufunc ufunc, str name, str forward, str reflected, left, right):
    cdef bint on_left = is_tensor(<PyObject *>left), on_right = is_tensor(<PyObject *>right)
    if on_left and (needs_dispatch(<Tensor>left) or (on_right and needs_dispatch(<Tensor>right))):
        return getattr(Tensor, forward)(left, right)
    if on_right and needs_dispatch(<Tensor>right):
        return getattr(Tensor, reflected)(right, left)
    return binary_operator(ufunc, name, forward, left, right)


cdef object add_slot(left, right):
    return slot_fast_path(add_ufunc, "add", "__add__", "__radd__", left, right)


cdef object sub_slot(left, right):
    return slot_fast_path(sub_ufunc, "sub", "__sub__", "__rsub__", left, right)


cdef object mul_slot(left, right):
    return slot_fast_path(mul_ufunc, "mul", "__mul__", "__rmul__", left, right)


cdef int set_fast_slot(str operator, Ufunc ufunc) except -1:
    global add_ufunc, sub_ufunc, mul_ufunc
    # A user's subclass may have operators of its own by now.
    for cls in (Tensor, *[getattr(pyth, f"{each._legacy_name}Tensor") for each in ALL_DTYPES]):
        slots = (<NumberType *><PyObject *>cls).tp_as_number
        if operator == "add":
            add_ufunc, slots.nb_add = ufunc, add_slot
        elif operator == "sub":
            sub_ufunc, slots.nb_subtract = ufunc, sub_slot
        elif operator == "mul":
            mul_ufunc, slots.nb_multiply = ufunc, mul_slot
    return 0


def infix(str operator, Ufunc ufunc, declared):
    cdef str name = declared.__name__, name_ = f"{name}_", special_name = f"__{operator}__"

    def forward(Tensor self not None, other: Operand, /) -> Tensor:
        return binary_operator(ufunc, name, special_name, self, other)

    def reflected(Tensor self not None, other: Operand, /) -> Tensor:
        return binary_operator(ufunc, name, special_name, other, self)

    def augmented(Tensor self not None, other: Operand, /) -> Self:
        other = as_operand(other)
        return other if other is NotImplemented else apply(ufunc, name_, self, True, self, other)

    method(forward, name=special_name, variant_of=declared)
    if operator not in COMPARISONS:
        method(reflected, name=f"__r{operator}__", variant_of=declared, reflected=True)
        inplace(declared, name=f"__i{operator}__")(augmented)
    set_fast_slot(operator, ufunc)
