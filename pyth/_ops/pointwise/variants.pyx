"""Makes a row of pyth/_pointwise.py into a function, a method, its in-place form and operators."""

from cpython.object cimport PyObject, PyTypeObject

from pyth._interop.foreign_arrays cimport left_to_numpy, may_be_on_left
from pyth._ops.pointwise.apply cimport Op, apply, as_operand, operand
from pyth._core.runtime cimport install
from pyth._core.tensor cimport Tensor, needs_dispatch, is_tensor

from pyth._core.namespace import derivative, public


cdef extern from *:
    """
    static void pyth_copy_operator_slots(PyTypeObject *to, PyTypeObject *from)
    {
        *to->tp_as_number = *from->tp_as_number;
        to->tp_as_sequence->sq_contains = from->tp_as_sequence->sq_contains;
        to->tp_richcompare = from->tp_richcompare;
    }
    #define pyth_set_slot(cls, slot, function) ((cls)->tp_as_number->slot = (binaryfunc)(function))
    #define pyth_set_arithmetic_slots(cls, add, sub, mul) \\
        (pyth_set_slot(cls, nb_add, add), pyth_set_slot(cls, nb_subtract, sub), \\
         pyth_set_slot(cls, nb_multiply, mul))
    """
    void copy_operator_slots "pyth_copy_operator_slots"(PyTypeObject *to, PyTypeObject *source)
    void set_arithmetic_slots "pyth_set_arithmetic_slots"(PyTypeObject *, void *, void *, void *)


cdef tuple COMPARISONS = ("eq", "ne", "lt", "le", "gt", "ge")


cdef object named(function, str name, str doc):
    function.__name__ = function.__qualname__ = name
    function.__doc__ = doc
    install(Tensor, name, function)
    return function


cdef object publish(function, in_place_function, str name, str doc):
    public(named(function, name, doc))
    if in_place_function is not None:
        named(in_place_function, f"{name}_", f"`{name}`, in place.")


def unary(
    str name, str doc, formula=None, *, kernel=None, str operator=None, bint in_place=True, **rules
):
    if formula is not None:
        derivative(name, input=formula)
    cdef Op op = Op(kernel or name, **rules)
    cdef str name_ = f"{name}_"

    def function(Tensor input not None, *, out: Tensor | None = None) -> Tensor:
        return apply(op, name, out, False, input)

    def method(Tensor self not None) -> Self:
        return apply(op, name_, self, True, self)

    def prefix(Tensor self not None, /) -> Tensor:
        return apply(op, name, None, False, self)

    publish(function, method if in_place else None, name, doc)
    if operator:
        named(prefix, f"__{operator}__", doc)


def binary(
    str name, str doc, *formulas, kernel=None, str operator=None, bint in_place=True, **rules
):
    if formulas:
        derivative(name, input=formulas[0], other=formulas[-1])
    cdef Op op = Op(kernel or name, **rules)
    cdef str name_ = f"{name}_"

    def function(input: Operand, other: Operand, *, out: Tensor | None = None) -> Tensor:
        return apply(op, name, out, False, operand(input, name), operand(other, name))

    def method(Tensor self not None, other: Operand) -> Self:
        return apply(op, name_, self, True, self, operand(other, name_))

    publish(function, method if in_place else None, name, doc)
    if operator:
        infix(operator, op, name)


cdef inline object operate(Op op, str name, str operator, left, right):
    if isinstance(left, Tensor):
        other = as_operand(right)
        if other is not NotImplemented:
            return apply(op, name, None, False, left, other)
    elif may_be_on_left(left):
        other = as_operand(left)
        if other is not NotImplemented:
            return apply(op, name, None, False, other, right)
    return left_to_numpy(operator, left, right)


# The commonest operators skip the look-up of their method, which is a tenth of a small call.
cdef Op add_op, sub_op, mul_op


cdef inline object operate_quickly(Op op, str name, str forward, str reflected, left, right):
    cdef bint on_left = is_tensor(<PyObject *>left), on_right = is_tensor(<PyObject *>right)
    if on_left and (needs_dispatch(<Tensor>left) or (on_right and needs_dispatch(<Tensor>right))):
        return getattr(Tensor, forward)(left, right)
    if on_right and needs_dispatch(<Tensor>right):
        return getattr(Tensor, reflected)(right, left)
    return operate(op, name, forward, left, right)


cdef object add_slot(left, right):
    return operate_quickly(add_op, "add", "__add__", "__radd__", left, right)


cdef object sub_slot(left, right):
    return operate_quickly(sub_op, "sub", "__sub__", "__rsub__", left, right)


cdef object mul_slot(left, right):
    return operate_quickly(mul_op, "mul", "__mul__", "__rmul__", left, right)


cdef dict OPERATORS = {}


def infix(str operator, Op op, str name):
    cdef str name_ = f"{name}_", special_name = f"__{operator}__"
    OPERATORS[operator] = op

    def forward(Tensor self not None, other: Operand, /) -> Tensor:
        return operate(op, name, special_name, self, other)

    def reflected(Tensor self not None, other: Operand, /) -> Tensor:
        return operate(op, name, special_name, other, self)

    def augmented(Tensor self not None, other: Operand, /) -> Self:
        other = as_operand(other)
        return other if other is NotImplemented else apply(op, name_, self, True, self, other)

    named(forward, special_name, None)
    if operator not in COMPARISONS:
        named(reflected, f"__r{operator}__", None)
        named(augmented, f"__i{operator}__", None)


def alias(str new_name, str name):
    """Give a method and its in-place form second names, and return the first of them."""
    install(Tensor, new_name, getattr(Tensor, name))
    install(Tensor, f"{new_name}_", getattr(Tensor, f"{name}_"))
    return getattr(Tensor, name)


def enable_operators():
    """Python finds an operator through a slot, which only a class made from now on would get."""
    global add_op, sub_op, mul_op
    add_op, sub_op, mul_op = OPERATORS["add"], OPERATORS["sub"], OPERATORS["mul"]
    existing = [Tensor, *Tensor.__subclasses__()]
    fresh = type("Fresh", (Tensor,), {"__slots__": ()})
    for cls in existing:
        copy_operator_slots(<PyTypeObject *>cls, <PyTypeObject *>fresh)
        set_arithmetic_slots(
            <PyTypeObject *>cls, <void *>add_slot, <void *>sub_slot, <void *>mul_slot
        )
