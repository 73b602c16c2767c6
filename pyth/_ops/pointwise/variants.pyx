"""Makes a row of table.py into a function, a method, its in-place variant and operators."""

from cpython.object cimport PyObject, PyTypeObject

from pyth._core.tensor cimport Tensor, is_tensor, needs_dispatch
from pyth._interop.foreign_arrays cimport allows_reflected_op, defer_to_numpy
from pyth._ops.pointwise.apply cimport Ufunc, apply, as_operand, operand

from pyth._core.declare import derivative, inplace, method, operation


cdef extern from *:
    """
    #define pyth_set_slot(cls, slot, function) ((cls)->tp_as_number->slot = (binaryfunc)(function))
    #define pyth_set_add(cls, function) pyth_set_slot(cls, nb_add, function)
    #define pyth_set_sub(cls, function) pyth_set_slot(cls, nb_subtract, function)
    #define pyth_set_mul(cls, function) pyth_set_slot(cls, nb_multiply, function)
    """
    void set_add "pyth_set_add"(PyTypeObject *cls, void *function)
    void set_sub "pyth_set_sub"(PyTypeObject *cls, void *function)
    void set_mul "pyth_set_mul"(PyTypeObject *cls, void *function)


cdef tuple COMPARISONS = ("eq", "ne", "lt", "le", "gt", "ge")


cdef object declare_variants(function, in_place_function, str name, str doc):
    function.__doc__ = doc
    declared = operation(function, name=name, method=True)
    if in_place_function is not None:
        in_place_function.__doc__ = f"In-place version of `{name}`."
        inplace(declared, name=f"{name}_")(in_place_function)
    return declared


def unary(
    str name, str doc, formula=None, *, kernel=None, str operator=None, bint in_place=True, **rules
):
    if formula is not None:
        derivative(name, input=formula)
    cdef Ufunc ufunc = Ufunc(kernel or name, **rules)
    cdef str name_ = f"{name}_"

    def function(Tensor input not None, *, out: Tensor | None = None) -> Tensor:
        return apply(ufunc, name, out, False, input)

    def in_place_function(Tensor self not None) -> Self:
        return apply(ufunc, name_, self, True, self)

    def prefix(Tensor self not None, /) -> Tensor:
        return apply(ufunc, name, None, False, self)

    declared = declare_variants(function, in_place_function if in_place else None, name, doc)
    if operator:
        prefix.__doc__ = doc
        method(prefix, name=f"__{operator}__", variant_of=declared)


def binary(
    str name, str doc, *formulas, kernel=None, str operator=None, bint in_place=True, **rules
):
    if formulas:
        derivative(name, input=formulas[0], other=formulas[-1])
    cdef Ufunc ufunc = Ufunc(kernel or name, **rules)
    cdef str name_ = f"{name}_"

    def function(input: Operand, other: Operand, *, out: Tensor | None = None) -> Tensor:
        return apply(ufunc, name, out, False, operand(input, name), operand(other, name))

    def in_place_function(Tensor self not None, other: Operand) -> Self:
        return apply(ufunc, name_, self, True, self, operand(other, name_))

    declared = declare_variants(function, in_place_function if in_place else None, name, doc)
    if operator:
        infix(operator, ufunc, declared)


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
    for cls in (Tensor, *Tensor.__subclasses__()):
        if operator == "add":
            add_ufunc = ufunc
            set_add(<PyTypeObject *>cls, <void *>add_slot)
        elif operator == "sub":
            sub_ufunc = ufunc
            set_sub(<PyTypeObject *>cls, <void *>sub_slot)
        elif operator == "mul":
            mul_ufunc = ufunc
            set_mul(<PyTypeObject *>cls, <void *>mul_slot)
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
