"""Joins a user's `Function` to the graph."""

cimport cython
from cpython.object cimport PyObject

from pyth._autograd.graph cimport (
    BackwardFunction, Node, allow_cycles, check_writable, new_node, node_of, rewrite_history,
    select_output, set_node
)
from pyth._autograd.saved_tensors cimport alias_of, restore_saved, save, save_result
from pyth._core.tensor cimport Tensor, is_float_tensor, is_tensor, link_view, needs_dispatch
from pyth._core.version_counter cimport bump_version


@cython.final
cdef class CustomBackward(BackwardFunction):
    cdef object function

    cdef object differentiate(self, Node node, gradient, list wanted):
        return self.function(gradient, restore_saved(node, True))


def require_writable(Tensor tensor not None, str op):
    check_writable(tensor, op)


def note_write(Tensor tensor not None):
    bump_version(tensor.ref)


cdef Tensor separated(Tensor output, list others):
    """The tensor that gets an output's history. One that views another's memory is kept apart."""
    cdef Tensor made = alias_of(output)
    for other in [*others, output] if needs_dispatch(output) else others:
        if made.base is None and is_tensor(<PyObject *>other):
            link_view(made, other, True)
    if made.base is not None or any([output is other for other in others]):
        return made
    output.base, output.no_grad_view = None, False
    return output


def record_function(str name, function, list inputs, list outputs, to_save, dirty, constants):
    """Give the `outputs` of a user's function their history, and return them.

    `function` takes a list of their gradients and a list of the saved tensors. The `dirty` inputs
    were changed in place, and the `constants` among the outputs have no gradient.
    """
    cdef CustomBackward backward_fn = CustomBackward.__new__(CustomBackward)
    backward_fn.name, backward_fn.function = name, function
    nodes = [node_of(item) if is_tensor(<PyObject *>item) else None for item in inputs]
    cdef Node node = new_node(backward_fn, tuple(nodes), None)
    allow_cycles(node)
    changed, fixed = set(map(id, dirty)), set(map(id, constants))
    unchanged = set(map(id, inputs)) - changed
    own = {
        id(item): position
        for position, item in enumerate(outputs)
        if is_float_tensor(item) and id(item) not in fixed and id(item) not in unchanged
    }
    node.saved = [
        save_result(item, node, own[id(item)]) if id(item) in own else save(item, node, None)
        for item in to_save
    ]
    node.selectors = [None] * len(outputs)

    cdef list results = []
    for position, item in enumerate(outputs):
        if is_float_tensor(item) and id(item) in changed:
            rewrite_history(item, select_output(node, position, item))
        elif is_float_tensor(item):
            has_gradient = id(item) not in fixed
            item = separated(item, inputs + results)
            if has_gradient:
                set_node(item, select_output(node, position, item))
        results.append(item)
    return results
