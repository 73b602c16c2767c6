"""Runs an operation on tensors that require gradients, and adds it to the graph."""

cimport cython
from cpython.object cimport PyObject
from cpython.ref cimport Py_REFCNT

from pyth._core.dispatch cimport Call, Operation, first_argument, keyword, link_views, set_recorder
from pyth._core.engine cimport th_is_floating, th_view
from pyth._core.graph cimport (
    Node,
    Recipe,
    enable_grad,
    grad_enabled,
    is_computed,
    new_node,
    node_of,
    rewrite_history,
    select_output,
    set_node,
)
from pyth._core.rules cimport Bound, Rule, missing
from pyth._core.saving cimport alias_of, restore_saved, save, save_result
from pyth._core.shapes cimport sizes_of
from pyth._core.tensor cimport Tensor, is_tensor, is_tracked, link_view, read, storage_of
from pyth._core.versions cimport count_write


cdef inline bint is_float_tensor(value) noexcept:
    """Sparse and quantized tensors look after their own history, so they do not count."""
    return (
        is_tensor(<PyObject *>value)
        and (<Tensor>value).ref.tensor != NULL
        and th_is_floating((<Tensor>value).ref.dtype)
    )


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


cdef tuple argument_nodes(const Call *call):
    cdef Py_ssize_t i
    nodes = [
        node_of(<Tensor>call.arguments[i])
        for i in range(call.count)
        if is_tensor(call.arguments[i])
    ]
    return tuple([node for node in nodes if node is not None])


cdef object run_unrecorded(Operation operation, const Call *call):
    """Some functions call public ones, which must not join the graph a second time."""
    enable_grad(False)
    try:
        return operation.run(call)
    finally:
        enable_grad(True)


cdef int describe(Node node, Tensor result) except -1:
    cdef th_view view
    read(result, &view)
    node.tag, node.shape = view.dtype, sizes_of(&view)
    return 0


cdef int adopt(Tensor result, Node node, Tensor source) except -1:
    result.base, result.apart = None, False
    if source is not None:
        link_view(result, source, False)
    return set_node(result, node)


cdef int attach(result, Node node, Tensor source) except -1:
    """Make a new node the history of a tensor, or of each float tensor in a tuple."""
    if is_tensor(<PyObject *>result):
        describe(node, result)
        return adopt(result, node, source)
    outputs = [place for place, item in enumerate(result) if is_float_tensor(item)]
    if len(outputs) == 1 and hasattr(result, "indices"):
        return attach(result[outputs[0]], node, source)
    node.selectors = [None] * len(result)
    for place in outputs:
        adopt(result[place], select_output(node, place, result[place]), source)
    return 0


cdef bint has_new_floats(result, const Call *call) except -1:
    if isinstance(result, tuple):
        return any([is_float_tensor(item) and not is_tracked(item) for item in result])
    return is_float_tensor(result) and not is_tracked(result) and not is_argument(result, call)


cpdef int check_writable(Tensor target, str op) except -1:
    cdef Tensor base = target.base
    if base is not None and target.apart:
        raise RuntimeError(
            f"{op}: this view was made under no_grad or by a Function, so a change in place "
            "cannot be recorded; make the view again, or clone() it"
        )
    for tensor, what in ((target, "a leaf"), (base, "a view of a leaf")):
        if tensor is not None and is_tracked(tensor) and not is_computed(tensor):
            raise RuntimeError(
                f"{op}: {what} tensor that requires gradients cannot be used in an in-place "
                "operation; change it under no_grad(), or clone() it first"
            )
    return 0


cdef object record_write(Operation operation, const Call *call, Tensor target):
    cdef Rule rule = None if operation.rule is False else <Rule>operation.rule
    cdef Bound bound
    cdef Node node
    check_writable(target, operation.name)
    if rule is None:
        inputs = argument_nodes(call)
        node = new_node(missing(operation.name), inputs, None) if inputs else None
    else:
        rule.bind(call, &bound)
        node = rule.begin(&bound, target)
    result = run_unrecorded(operation, call)
    if node is not None and result is not NotImplemented:
        if rule is not None:
            rule.finish(node, target)
        describe(node, target)
        rewrite_history(target, node)
    return result


cdef int check_out(Operation operation, const Call *call, out) except -1:
    cdef Rule rule = None if operation.rule is False else <Rule>operation.rule
    cdef Bound bound
    targets = out if isinstance(out, (tuple, list)) else (out,)
    targets = [target for target in targets if is_float_tensor(target)]
    refused = any([is_tracked(target) for target in targets])
    if targets and rule is not None:
        rule.bind(call, &bound)
        refused = refused or rule.begin(&bound, None) is not None
    elif targets:
        refused = refused or len(argument_nodes(call)) > 0
    if refused:
        raise RuntimeError(
            f"{operation.name}: out cannot be used when an argument requires gradients; "
            "leave it out, or call this under no_grad()"
        )
    return 0


cdef object record(Operation operation, const Call *call):
    cdef Rule rule
    cdef Bound bound
    cdef Node node = None
    cdef Tensor source = first_tensor(call)
    if operation.detaches:
        return operation.run(call)
    if not grad_enabled():
        result = operation.run(call)
        if source is not None and Py_REFCNT(result) == 1:
            link_views(result, source, is_tracked(source))
        return result

    if operation.rule is None:
        from pyth._derivatives.table import rule_for

        operation.rule = rule_for(operation.name, operation.function) or False
    out = None if call.keywords == NULL else keyword(call, "out")
    if operation.writes and "_out_" in operation.name:
        out = first_argument(operation, call)
    if out is not None:
        check_out(operation, call, out)
        return run_unrecorded(operation, call)
    if operation.writes:
        target = first_argument(operation, call)
        if is_float_tensor(target):
            return record_write(operation, call, target)
        return run_unrecorded(operation, call)

    if operation.rule is False:
        # One that is built from public operations has recorded itself.
        result = operation.run(call)
        if has_new_floats(result, call) and argument_nodes(call):
            node = new_node(missing(operation.name), argument_nodes(call), None)
    else:
        result = run_unrecorded(operation, call)
        rule = <Rule>operation.rule
        if rule.for_named_results is not None and isinstance(result, tuple):
            rule = rule.for_named_results
        if has_new_floats(result, call):
            rule.bind(call, &bound)
            node = rule.begin(&bound, None)
            if node is not None:
                rule.finish(node, result)
    if node is not None:
        attach(result, node, source)
    elif source is not None and Py_REFCNT(result) == 1 and source.apart:
        link_views(result, source, True)
    return result


set_recorder(record)


@cython.final
cdef class Callback(Recipe):
    cdef object function

    cdef object differentiate(self, Node node, gradient, list wanted):
        return self.function(gradient, restore_saved(node, True))


def record_function(str name, function, list inputs, list outputs, to_save, dirty, constants):
    """Join the `outputs` of a user's function to the graph, and return them.

    `function` takes a list of their gradients and a list of the saved tensors. The `dirty` inputs
    were changed in place, and the `constants` among the outputs have no gradient.
    """
    cdef Callback recipe = Callback.__new__(Callback)
    cdef Tensor made
    recipe.name, recipe.function = name, function
    nodes = [node_of(item) if is_tensor(<PyObject *>item) else None for item in inputs]
    cdef Node node = new_node(recipe, tuple(nodes), None)
    for tensor in dirty:
        count_write(storage_of(<Tensor?>tensor))

    places = {
        id(item): place
        for place, item in enumerate(outputs)
        if is_float_tensor(item) and not any([item is other for other in constants])
    }
    is_result = [
        id(item) in places
        and (any([item is t for t in dirty]) or not any([item is t for t in inputs]))
        for item in to_save
    ]
    node.saved = [
        save_result(item, node, places[id(item)]) if own else save(item, node, None)
        for item, own in zip(to_save, is_result)
    ]
    node.selectors = [None] * len(outputs)
    results = list(outputs)
    for place, item in enumerate(outputs):
        if not is_float_tensor(item):
            continue
        if any([item is tensor for tensor in dirty]):
            rewrite_history(item, select_output(node, place, item))
            continue
        results[place] = made = alias_of(item)
        for source in inputs:
            if made.base is None and is_tensor(<PyObject *>source):
                link_view(made, source, True)
        if id(item) in places:
            set_node(made, select_output(node, place, made))
    return results
