"""Runs an operation on tensors that require gradients, and adds it to the graph."""

from cpython.object cimport PyObject
from cpython.ref cimport Py_REFCNT

from pyth._autograd.graph cimport (
    Node, check_writable, describe, new_node, node_of, rewrite_history, select_output, set_node
)
from pyth._autograd.rules cimport BoundArguments, Rule, missing
from pyth._core.dispatch cimport (
    Call, Operation, argument, enable_grad, grad_enabled, link_views, out_argument, set_recorder,
    tensors_in
)
from pyth._core.tensor cimport Tensor, is_float_tensor, is_tensor, is_tracked, link_view

from pyth._autograd.derivatives import rule_for


cdef Tensor first_tensor(const Call *call):
    cdef Py_ssize_t i
    for i in range(call.count):
        if is_tensor(call.arguments[i]):
            return <Tensor>call.arguments[i]
    return None


cdef inline bint is_argument(value, const Call *call) noexcept:
    cdef Py_ssize_t i
    for i in range(call.count):
        if call.arguments[i] == <PyObject *>value:
            return True
    return False


cdef Rule rule_of(Operation operation):
    """Its derivatives, or None."""
    if operation.rule is None:
        operation.rule = rule_for(operation) or False
    return None if operation.rule is False else <Rule>operation.rule


cdef Node begin_node(Operation operation, Rule rule, const Call *call, Tensor overwritten):
    """The node for a call, or None if no gradient passes through. With no rule, it will raise."""
    cdef BoundArguments bound
    cdef Py_ssize_t i
    if rule is not None:
        rule.bind(call, &bound)
        return rule.begin(&bound, overwritten)
    tensors = tensors_in([<object>call.arguments[i] for i in range(call.count)])
    for parameter in operation.lists:
        tensors += tensors_in(argument(call, parameter))
    inputs = [node_of(tensor) for tensor in tensors if is_tracked(tensor)]
    return new_node(missing(operation.name), tuple(inputs), None) if inputs else None


cdef object run_unrecorded(Operation operation, const Call *call):
    """Some functions call public ones, which must not join the graph a second time."""
    enable_grad(False)
    try:
        return operation.run(call)
    finally:
        enable_grad(True)


cdef int set_history(Tensor result, Node node, Tensor source) except -1:
    result.base, result.no_grad_view = None, False
    if source is not None:
        link_view(result, source, False)
    return set_node(result, node)


cdef int attach_node(result, Node node, Tensor source) except -1:
    """Make a new node the history of a tensor, or of each float tensor in a tuple."""
    if is_tensor(<PyObject *>result):
        describe(node, result)
        return set_history(result, node, source)
    outputs = [position for position, item in enumerate(result) if is_float_tensor(item)]
    if len(outputs) == 1 and hasattr(result, "indices"):
        return attach_node(result[outputs[0]], node, source)
    node.selectors = [None] * len(result)
    for position in outputs:
        set_history(result[position], select_output(node, position, result[position]), source)
    return 0


cdef bint has_new_floats(result, const Call *call) except -1:
    if isinstance(result, tuple):
        return any([is_float_tensor(item) and not is_tracked(item) for item in result])
    return is_float_tensor(result) and not is_tracked(result) and not is_argument(result, call)


cdef object record_write(Operation operation, Rule rule, const Call *call, Tensor target):
    check_writable(target, operation.name)
    cdef Node node = begin_node(operation, rule, call, target)
    result = run_unrecorded(operation, call)
    if node is not None and result is not NotImplemented:
        if rule is not None:
            rule.finish(node, target)
        describe(node, target)
        rewrite_history(target, node)
    return result


cdef int check_out(Operation operation, Rule rule, const Call *call, out) except -1:
    tracked = [is_tracked(target) for target in tensors_in(out) if is_float_tensor(target)]
    if any(tracked) or (tracked and begin_node(operation, rule, call, None) is not None):
        raise RuntimeError(
            f"{operation.name}: out cannot be used when an argument requires gradients; "
            "leave it out, or call this under no_grad()"
        )
    return 0


cdef int check_mutated(Operation operation, const Call *call) except -1:
    """Only a write to a first argument that is one tensor can be recorded."""
    for position, name in operation.mutated:
        value = argument(call, (position, name))
        if position > 0 or not is_tensor(<PyObject *>value):
            if any([is_tracked(tensor) for tensor in tensors_in(value)]):
                raise RuntimeError(
                    f"{operation.name}: {name} is changed in place, so it cannot require "
                    "gradients; detach() it, or call this under no_grad()"
                )
    return 0


cdef object record(Operation operation, const Call *call):
    cdef Node node = None
    cdef Tensor source = first_tensor(call)
    if operation.detaches:
        return operation.run(call)
    if not grad_enabled():
        result = operation.run(call)
        if source is not None and Py_REFCNT(result) == 1:
            link_views(result, source, is_tracked(source))
        return result

    cdef Rule rule = rule_of(operation)
    out = out_argument(operation, call)
    if out is not None:
        check_out(operation, rule, call, out)
        return run_unrecorded(operation, call)
    if operation.mutates:
        target = argument(call, operation.mutated[0]) if operation.in_place else None
        if len(operation.mutated) > 1 or not is_tensor(<PyObject *>target):
            check_mutated(operation, call)
    if operation.in_place:
        if is_float_tensor(target):
            return record_write(operation, rule, call, target)
        return run_unrecorded(operation, call)

    if rule is None:  # one that is built from public operations records itself
        result = operation.run(call)
    else:
        result = run_unrecorded(operation, call)
        if rule.for_named_results is not None and isinstance(result, tuple):
            rule = rule.for_named_results
    if has_new_floats(result, call):
        node = begin_node(operation, rule, call, None)
    if node is not None:
        if rule is not None:
            rule.finish(node, result)
        attach_node(result, node, source)
    elif source is not None and Py_REFCNT(result) == 1 and source.no_grad_view:
        link_views(result, source, True)
    return result


set_recorder(record)
