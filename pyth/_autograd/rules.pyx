"""Makes a node from an operation's derivative. `pyth._autograd.derivatives` has the rules."""

cimport cython
from cpython.object cimport PyObject

from pyth._autograd.graph cimport PyObject_GC_UnTrack, geometry_of, new_node, node_of
from pyth._autograd.saved_tensors cimport restore_saved, save, save_result
from pyth._core.arguments cimport require_tensors
from pyth._core.dispatch cimport grad_enabled
from pyth._core.dtypes cimport dtype_object
from pyth._core.engine cimport (
    TH_Float, th_dtype, th_is_complex, th_is_inexact, th_item_size, th_promote, th_view
)
from pyth._core.shapes cimport sizes_of
from pyth._core.tensor cimport is_tensor, is_tracked, read


cdef extern from "Python.h":
    object PyObject_Vectorcall(object, PyObject **, size_t, PyObject *)


# What a formula can ask for. The last three exist only once the operation has run.
cdef enum:
    VALUE, SHAPE, GEOMETRY, ARGS, KWARGS, RESULT, RESULT_GEOMETRY, FIELD


cdef object shape_of(value):
    cdef th_view view
    if is_tensor(<PyObject *>value):
        read(<Tensor>value, &view)
        return sizes_of(&view)
    if isinstance(value, (tuple, list)):
        return [shape_of(item) if is_tensor(<PyObject *>item) else () for item in value]
    return getattr(value, "shape", ())


@cython.final
cdef class NotImplementedBackward(BackwardFunction):
    cdef int check(self, Node node, list wanted) except -1:
        self.differentiate(node, None, wanted)
        return 0


cdef BackwardFunction missing(str name):
    cdef BackwardFunction backward_fn = NotImplementedBackward.__new__(NotImplementedBackward)
    backward_fn.name = name
    return backward_fn


cdef inline Tensor at_least(Tensor tensor, th_dtype least):
    if tensor.ref.dtype == least or tensor.ref.tensor == NULL:  # the latter are not dense
        return tensor
    cdef th_dtype promoted = th_promote(tensor.ref.dtype, least)
    return tensor if promoted == tensor.ref.dtype else tensor.to(dtype_object(promoted))


cdef object conjugated(value):
    """The conjugate of each complex tensor or number. Anything else stays as it is."""
    if is_tensor(<PyObject *>value):
        return value.conj() if th_is_complex((<Tensor>value).ref.dtype) else value
    if type(value) is tuple or type(value) is list:
        return type(value)([conjugated(item) for item in value])
    if isinstance(value, complex) or getattr(getattr(value, "dtype", None), "kind", "") == "c":
        return value.conjugate()
    return value


cdef bint has_wider_input(Node node) except -1:
    """Such as a float32 scale of float16 elements, whose gradient may not fit their type."""
    for source in node.inputs:
        if source is not None and th_item_size((<Node>source).dtype) > 2:
            return True
    return False


@cython.final
cdef class FormulaBackward(BackwardFunction):
    """A rule, for one choice of the arguments that require gradients."""

    cdef list positions  # of those arguments
    cdef list formulas  # for each: the function, and where its arguments are among those saved
    cdef list sources  # for each saved value: its kind, and a position or a field's name
    cdef list parameters
    cdef list lists  # for each, whether it is a list of tensors. None if none is
    cdef bint has_only_list  # the one argument is such a list, so its gradients need no sorting out
    cdef list operands  # where the operands and the result are among those saved
    cdef bint widens  # a 16-bit gradient is worked out in float32
    cdef bint holomorphic

    cdef int check(self, Node node, list wanted) except -1:
        cdef Py_ssize_t i
        if self.lists is not None:
            wanted = [True in wanted[span] for span in node.saved[-1]]
        for i in range(len(self.formulas)):
            if self.formulas[i] is None and (self.has_only_list or wanted[i]):
                raise NotImplementedError(
                    f"backward: {self.name} has no derivative for `{self.parameters[i]}`"
                )
        return 0

    cdef Tensor promote(self, Tensor gradient, list saved):
        """Convert what is narrower than the gradient, so that no formula computes in its type."""
        for slot in self.operands:
            value = saved[<Py_ssize_t>slot]
            if is_tensor(<PyObject *>value):
                if self.widens:
                    gradient = at_least(gradient, TH_Float)
                if (<Tensor>value).ref.dtype != gradient.ref.dtype:
                    # A 0-dim operand may have been used unrounded, as a number is.
                    value = at_least(value, TH_Float) if value.ndim == 0 else value
                    saved[<Py_ssize_t>slot] = at_least(value, gradient.ref.dtype)
        return gradient

    cdef object differentiate(self, Node node, gradient, list wanted):
        cdef PyObject *arguments[MAX_PARAMETERS]
        cdef Py_ssize_t i, k
        cdef tuple slots
        cdef list saved = restore_saved(node, grad_enabled())
        cdef list results = [None] * len(self.formulas)
        if is_tensor(<PyObject *>gradient):
            if self.holomorphic and th_is_complex((<Tensor>gradient).ref.dtype):
                saved = conjugated(saved)
            if th_item_size((<Tensor>gradient).ref.dtype) == 2 and has_wider_input(node):
                gradient = at_least(gradient, TH_Float)
            if self.operands:
                gradient = self.promote(<Tensor>gradient, saved)
        if self.lists is not None:
            wanted = [True in wanted[span] for span in saved[-1]]
        arguments[0] = <PyObject *>gradient
        for i in range(len(self.formulas)):
            if self.has_only_list or wanted[i] is True:
                function, slots = <tuple>self.formulas[i]
                for k in range(len(slots)):
                    arguments[k + 1] = <PyObject *>saved[<Py_ssize_t>slots[k]]
                results[i] = PyObject_Vectorcall(function, arguments, len(slots) + 1, NULL)
        if self.has_only_list:
            return results[0]
        return results if self.lists is None else self.flatten(results, saved[-1])

    cdef list flatten(self, list results, list spans):
        """A gradient for each of the node's inputs, from one or a list for each argument."""
        cdef list flat = [None] * spans[-1].stop
        for result, span, is_list in zip(results, spans, self.lists):
            if result is not None:
                flat[span] = result if is_list else [result]
        return flat


cdef tuple source_of(Rule rule, str name):
    fixed = {
        "args": (ARGS, 0),
        "kwargs": (KWARGS, 0),
        "result": (RESULT, 0),
        "result_geometry": (RESULT_GEOMETRY, 0),
        "shape": (SHAPE, 0),
    }
    if name in fixed:
        return fixed[name]
    if name in rule.positions:
        return VALUE, rule.positions[name]
    stem, _, suffix = name.rpartition("_")
    if stem == "result":
        return FIELD, suffix
    if suffix not in ("shape", "geometry") or stem not in rule.positions:
        raise TypeError(f"the derivative of {rule.name} asks for `{name}`, which is no parameter")
    return {"shape": SHAPE, "geometry": GEOMETRY}[suffix], rule.positions[stem]


cdef inline bint requires_gradient(PyObject *value) noexcept:
    return is_tensor(value) and is_tracked(<Tensor>value)


cdef inline bint are_all_none(list inputs) noexcept:
    """`count(None)` would call each node's comparison."""
    for source in inputs:
        if source is not None:
            return False
    return True


@cython.final
cdef class Rule:
    """The derivatives of one function. The first `positional` of its parameters come in order."""

    def __init__(
        self, str name, dict parameters, positional, dict aliases, lists, bint widens,
        bint holomorphic, dict formulas, Rule named=None,
    ):
        if len(parameters) > MAX_PARAMETERS:
            raise ValueError(f"{name} has more than {<int>MAX_PARAMETERS} parameters")
        self.name, self.positional, self.formulas = name, positional, {}
        self.parameters, self.defaults = tuple(parameters), tuple(parameters.values())
        self.positions = {parameter: position for position, parameter in enumerate(parameters)}
        for alias, parameter in aliases.items():
            if parameter in parameters:
                self.positions.setdefault(alias, self.positions[parameter])
        self.backwards, self.for_named_results, self.widens = {}, named, widens
        self.holomorphic = holomorphic
        self.lists = sum([1 << self.positions[parameter] for parameter in lists])
        for parameter, formula in formulas.items():
            if parameter not in self.positions:
                raise TypeError(f"{name} has a derivative for `{parameter}`, which is no parameter")
            self.formulas[self.parameters[self.positions[parameter]]] = formula
        self.backward_for((1 << len(parameters)) - 1)  # which checks what each formula asks for

    cdef int bind(self, const Call *call, BoundArguments *bound) except -1:
        """Whatever does not fit is left for the function to refuse."""
        cdef Py_ssize_t i, position, given = min(call.positional, self.positional)
        bound.call = call
        for i in range(len(self.defaults)):
            bound.values[i] = call.arguments[i] if i < given else <PyObject *>self.defaults[i]
        for i in range(call.positional, call.count):
            position = self.positions.get((<tuple>call.keywords)[i - call.positional], -1)
            # An alias that is given None or its default must not hide the other name's value.
            if position < 0 or call.arguments[i] == <PyObject *>None:
                continue
            if call.arguments[i] != <PyObject *>self.defaults[position]:
                bound.values[position] = call.arguments[i]
        return 0

    cdef object backward_for(self, long tracked):
        cdef FormulaBackward backward = FormulaBackward.__new__(FormulaBackward)
        backward.name, backward.positions, backward.parameters = self.name, [], []
        backward.formulas, backward.sources = [], []
        for position, parameter in enumerate(self.parameters):
            function = self.formulas.get(parameter, NotImplemented)
            if not tracked >> position & 1 or function is None:
                continue
            backward.positions.append(position)
            backward.parameters.append(parameter)
            if function is NotImplemented:
                backward.formulas.append(None)
                continue
            slots = []
            for name in function.__code__.co_varnames[1:function.__code__.co_argcount]:
                source = source_of(self, name)
                if source not in backward.sources:
                    backward.sources.append(source)
                slots.append(backward.sources.index(source))
            backward.formulas.append((function, tuple(slots)))
        backward.widens, backward.holomorphic = self.widens, self.holomorphic
        lists = [self.lists >> position & 1 for position in backward.positions]
        backward.has_only_list = lists == [1]
        backward.lists = lists if any(lists) and lists != [1] else None
        backward.operands = [
            slot
            for slot, (kind, position) in enumerate(backward.sources)
            if kind == RESULT or (kind == VALUE and self.formulas.get(self.parameters[position]))
        ]
        self.backwards[tracked] = backward
        return backward

    cdef Node begin(self, const BoundArguments *bound, Tensor overwritten):
        """A multi-output node that holds the arguments, or None if no gradient passes through."""
        cdef long tracked = self.lists
        cdef Py_ssize_t i
        cdef int kind
        for i in range(len(self.defaults)):
            tracked |= <long>requires_gradient(bound.values[i]) << i
        cdef FormulaBackward backward = self.backwards.get(tracked) or self.backward_for(tracked)
        if backward.has_only_list:
            value = <object>bound.values[<Py_ssize_t>backward.positions[0]]
            tensors = () if value is None else require_tensors(value, self.name)
            inputs = [node_of(tensor) for tensor in <tuple>tensors]
        elif backward.lists is None:
            inputs = [node_of(<Tensor>bound.values[<Py_ssize_t>k]) for k in backward.positions]
        else:
            inputs, spans = [], []  # which of the inputs belong to each argument
            for position, is_list in zip(backward.positions, backward.lists):
                value, start = <object>bound.values[<Py_ssize_t>position], len(inputs)
                if value is not None:
                    tensors = require_tensors(value, self.name) if is_list else (value,)
                    inputs += [node_of(tensor) for tensor in tensors]
                spans.append(slice(start, len(inputs)))
        if are_all_none(inputs):
            return None

        cdef Node node = new_node(backward, tuple(inputs), None)
        cdef const Call *call = bound.call
        node.saved = [None] * len(backward.sources)
        if backward.lists is not None:
            node.saved.append(spans)
        if not node.may_be_in_cycle:
            PyObject_GC_UnTrack(<void *>node.saved)
        for i in range(len(backward.sources)):
            kind, position = <tuple>backward.sources[i]
            if kind >= RESULT:
                continue
            value = <object>bound.values[<Py_ssize_t>position]
            if kind == SHAPE:
                node.saved[i] = shape_of(value)
            elif kind == GEOMETRY:
                node.saved[i] = geometry_of(value) if is_tensor(<PyObject *>value) else None
            elif kind == VALUE:
                node.saved[i] = save(value, node, overwritten)
                # As in PyTorch, a number in an operand's position is freed like a tensor.
                if value is not None and self.parameters[position] in self.formulas:
                    node.holds_values = True
            else:
                node.saved[i] = save(rest_of(call, kind == KWARGS, self), node, overwritten)
        return node

    cdef int finish(self, Node node, result) except -1:
        """Save what the formulas need of the result."""
        cdef FormulaBackward backward = <FormulaBackward>node.backward_fn
        cdef Py_ssize_t i, output
        cdef int kind
        for i in range(len(backward.sources)):
            kind, field = <tuple>backward.sources[i]
            if kind == RESULT:
                node.saved[i] = save_result(result, node, 0)
            elif kind == RESULT_GEOMETRY:
                node.saved[i] = geometry_of(result)
            elif kind == FIELD:
                output = result._fields.index(field)
                floating = th_is_inexact((<Tensor>result[output]).ref.dtype)
                node.saved[i] = save_result(result[output], node, output if floating else -1)
        return 0


cdef object rest_of(const Call *call, bint keywords, Rule rule):
    """The arguments after the first, in a form that can be passed on."""
    cdef Py_ssize_t i
    if not keywords:
        return tuple([<object>call.arguments[i] for i in range(1, call.positional)])
    named = {}
    for i in range(call.positional, call.count):
        name = (<tuple>call.keywords)[i - call.positional]
        if rule.positions.get(name) != 0 and name != "out":
            named[name] = <object>call.arguments[i]
    return named
