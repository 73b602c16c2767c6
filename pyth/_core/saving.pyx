"""Keeps the values that a derivative will need, and notices if they change meanwhile."""

cimport cython
from cpython.object cimport PyObject
from cpython.sequence cimport PySequence_Check

from pyth._core.engine cimport th_view
from pyth._core.graph cimport history_of, node_of, select_output
from pyth._core.tensor cimport is_tensor, read, storage_of, wrap
from pyth._core.versions cimport Watch, owner_of, unwatch, watch

from pyth._core.namespace import NAMES

cdef enum:
    DEEPEST_NESTING = 128  # past any tensor's rank, so the operation itself will refuse


@cython.final
@cython.no_gc
cdef class Saved:
    """The tensor object itself is not held: it leads to the node, and may be resized."""

    cdef Tensor alias
    cdef Node origin
    cdef Py_ssize_t output  # which result of the node that holds this, or -1
    cdef Watch *watched
    cdef size_t version

    def __dealloc__(self):
        if self.watched != NULL:
            unwatch(self.watched)


@cython.final
@cython.no_gc
cdef class Disassembled:
    """A sparse or quantized tensor, as a function and its arguments."""

    cdef object assemble
    cdef tuple parts


cdef Tensor alias_of(Tensor tensor):
    """The same memory, with no base and no history."""
    cdef th_view view
    read(tensor, &view)
    return wrap(&view, "detach")


cdef Saved keep(Tensor alias, Node origin, Py_ssize_t output):
    cdef Saved saved = Saved.__new__(Saved)
    saved.alias, saved.origin, saved.output = alias, origin, output
    if storage_of(alias) != NULL:
        saved.watched = watch(storage_of(alias))
        saved.version = saved.watched.version
    return saved


cdef object freeze(value, Node node, Tensor overwritten, int depth):
    cdef Tensor alias
    cdef Disassembled apart
    if is_tensor(<PyObject *>value):
        if (<Tensor>value).ref.tensor == NULL and hasattr(value, "_disassembled"):
            apart = Disassembled.__new__(Disassembled)
            apart.assemble, parts = value._disassembled()
            apart.parts = freeze(parts, node, overwritten, depth)
            return apart
        node.holds_values = True
        alias = alias_of(value)
        if overwritten is not None:
            if owner_of(storage_of(alias)) == owner_of(storage_of(overwritten)):
                alias = alias.clone()
        return keep(alias, node_of(value), -1)
    if value is None or type(value) is int or type(value) is float or depth > DEEPEST_NESTING:
        return value
    if isinstance(value, (tuple, list)):
        items = [freeze(item, node, overwritten, depth + 1) for item in value]
        return items if isinstance(value, list) else tuple(items)
    if type(value) is dict:
        return {key: freeze(item, node, overwritten, depth + 1) for key, item in value.items()}
    if type(value) is slice:
        bounds = value.start, value.stop, value.step
        return slice(*[b.__index__() if hasattr(b, "__index__") else b for b in bounds])
    if hasattr(value, "__array_interface__"):
        if PySequence_Check(value):
            return freeze(NAMES["tensor"](value), node, None, depth)
        return value.item()
    return value


cdef object save(value, Node node, Tensor overwritten):
    """An argument as it is now. Whatever shares memory with `overwritten` is copied."""
    return freeze(value, node, overwritten, 0)


cdef object save_result(Tensor result, Node node, Py_ssize_t output):
    """`output` is its place among the node's results, or -1 if it has no gradient."""
    node.holds_values = True
    return keep(alias_of(result), None, output)


cdef int check_unchanged(Saved saved, Node node) except -1:
    if saved.watched != NULL and saved.watched.version != saved.version:
        raise RuntimeError(
            f"backward: {node.recipe.name} saved a {saved.alias.dtype} tensor of size "
            f"{tuple(saved.alias.shape)} for its gradient, and an in-place operation has since "
            "modified that memory; use the out-of-place form, or clone() first"
        )
    return 0


cdef int check_saved(Node node) except -1:
    if node.holds_values and node.saved is None:
        raise RuntimeError(
            f"backward: cannot go through {node.recipe.name} a second time, as the first pass "
            "freed its saved values; give that pass retain_graph=True"
        )
    for item in node.saved or ():
        if type(item) is Saved:
            check_unchanged(<Saved>item, node)
    return 0


cdef object thaw(value, Node node, bint with_history):
    if type(value) is tuple:
        return tuple([thaw(item, node, with_history) for item in <tuple>value])
    if type(value) is list:
        return [thaw(item, node, with_history) for item in <list>value]
    if type(value) is dict:
        return {key: thaw(item, node, with_history) for key, item in (<dict>value).items()}
    if type(value) is Disassembled:
        return (<Disassembled>value).assemble(*thaw((<Disassembled>value).parts, node, True))
    if type(value) is not Saved:
        return value
    cdef Saved saved = <Saved>value
    check_unchanged(saved, node)
    if not with_history:
        return saved.alias
    cdef Tensor made = alias_of(saved.alias)
    cdef Node origin = saved.origin
    if saved.output >= 0:
        origin = node if node.shape is not None else select_output(node, saved.output, made)
    history_of(made).node, made.needs_grad = origin, origin is not None
    return made


cdef list restore_saved(Node node, bint with_history):
    """With history, the tensors stand where the originals stood in the graph."""
    if node.saved is None:  # another thread's pass may have come between
        check_saved(node)
    return [thaw(item, node, with_history) for item in node.saved or ()]
