"""Keeps the values that a derivative will need, and notices if they change meanwhile."""

cimport cython
from cpython.object cimport PyObject
from cpython.sequence cimport PySequence_Check

from pyth._autograd.graph cimport (
    PyObject_GC_UnTrack, alias_node, allow_all_cycles, allow_cycles, node_of, select_output
)
from pyth._core.elements cimport is_array
from pyth._core.engine cimport th_is_integer, th_view
from pyth._core.tensor cimport is_tensor, read, storage_of, wrap
from pyth._core.version_counter cimport Watcher, owner_of, unwatch, watch

from _thread import get_ident

from pyth._interop.foreign_arrays import snapshot_array

cdef enum:
    MAX_NESTING = 128  # past any tensor's rank, so the operation itself will refuse

cdef dict packers = {}  # by thread


def set_packer(packer):
    """Have this thread save `packer(tensor)` in place of each tensor. Return the previous one.

    That must be a function which gives the tensor's values again. None restores plain saving.
    """
    previous = packers.pop(get_ident(), None)
    if packer is not None:
        allow_all_cycles(None)
        packers[get_ident()] = packer
    return previous


@cython.final
@cython.no_gc_clear
cdef class SavedTensor:
    """The tensor object itself is not held: it leads to the node, and may be resized."""

    cdef Tensor alias
    cdef object fetch  # what a packer gave, if there is no alias
    cdef Node origin
    cdef Py_ssize_t output  # which result of the node that holds this, or -1
    cdef Watcher watcher

    def __dealloc__(self):
        unwatch(&self.watcher)


@cython.final
@cython.no_gc_clear
cdef class Disassembled:
    """A sparse or quantized tensor, as a function and its arguments."""

    cdef object assemble
    cdef tuple parts


cdef Tensor alias_of(Tensor tensor):
    """The same memory, with no base and no history."""
    cdef th_view view
    read(tensor, &view)
    return wrap(&view, "detach")


cdef SavedTensor keep(Tensor alias, Node node, Node origin, Py_ssize_t output):
    cdef SavedTensor saved = SavedTensor.__new__(SavedTensor)
    saved.origin, saved.output, node.holds_values = origin, output, True
    packer = packers.get(get_ident()) if packers else None
    if packer is None:
        saved.alias = alias
        watch(&saved.watcher, alias.ref)
    else:
        saved.fetch = packer(alias)
    if packer is not None or (origin is not None and origin.may_be_in_cycle):
        allow_cycles(node)
    else:
        PyObject_GC_UnTrack(<void *>saved)
    return saved


def watch_for_writes(Tensor tensor not None):
    """Return a function that says whether the tensor's elements have since been written to."""
    cdef SavedTensor saved = SavedTensor.__new__(SavedTensor)
    saved.alias = alias_of(tensor)
    watch(&saved.watcher, saved.alias.ref)
    return lambda: bool(saved.watcher.changed)


cdef object pack_tensor(Tensor tensor, Node node, Tensor overwritten):
    cdef Disassembled saved
    if tensor.ref.tensor == NULL and hasattr(tensor, "_tensor_flatten"):
        saved = Disassembled.__new__(Disassembled)
        saved.assemble, parts = tensor._tensor_flatten()
        saved.parts = save(parts, node, overwritten)
        return saved
    cdef Tensor alias = alias_of(tensor)
    if th_is_integer(alias.ref.dtype) and alias.ndim == 0:  # a counter, which may well go on
        return alias.clone()
    if overwritten is not None and owner_of(storage_of(alias)) == owner_of(storage_of(overwritten)):
        alias = alias.clone()
    return keep(alias, node, node_of(tensor), -1)


cdef object pack(value, Node node, Tensor overwritten, dict done, int depth):
    """`done` holds the nested sequences, as one that is held twice could take for ever."""
    if is_tensor(<PyObject *>value):
        return pack_tensor(value, node, overwritten)
    if value is None or type(value) in (int, float, bool, str) or depth > MAX_NESTING:
        return value
    if type(value) is slice:
        bounds = value.start, value.stop, value.step
        return slice(*[b.__index__() if hasattr(b, "__index__") else b for b in bounds])
    if type(value) is dict:
        return {key: pack(value[key], node, overwritten, done, depth + 1) for key in value}
    if not isinstance(value, (tuple, list)) and is_array(value):
        value = snapshot_array(value)
        return pack_tensor(value, node, None) if is_tensor(<PyObject *>value) else value
    if not PySequence_Check(value) or type(value) is range:
        return value
    if done is None:
        done = {}
    if id(value) not in done:
        items = [pack(item, node, overwritten, done, depth + 1) for item in value]
        done[id(value)] = value, tuple(items) if isinstance(value, tuple) else items
    return done[id(value)][1]


cdef object save(value, Node node, Tensor overwritten):
    """An argument as it is now. Whatever shares memory with `overwritten` is copied."""
    return pack(value, node, overwritten, None, 0)


cdef object save_result(Tensor result, Node node, Py_ssize_t output):
    """`output` is its place among the node's results, or -1 if it has no gradient."""
    return keep(alias_of(result), node, None, output)


cdef int check_unchanged(SavedTensor saved, Node node) except -1:
    if saved.watcher.changed:
        raise RuntimeError(
            f"backward: {node.backward_fn.name} saved a {saved.alias.dtype} tensor of shape "
            f"{tuple(saved.alias.shape)} for its gradient, and an in-place operation has since "
            "modified that memory; use the out-of-place form, or clone() first"
        )
    return 0


cdef int check_saved(Node node) except -1:
    if node.holds_values and node.saved is None:
        raise RuntimeError(
            f"backward: cannot go through {node.backward_fn.name} a second time, as the first pass "
            "freed its saved values; give that pass retain_graph=True"
        )
    for item in node.saved or ():
        if type(item) is SavedTensor:
            check_unchanged(<SavedTensor>item, node)
    return 0


cdef object unpack(value, Node node, bint with_history):
    if type(value) is tuple:
        return tuple([unpack(item, node, with_history) for item in <tuple>value])
    if type(value) is list:
        return [unpack(item, node, with_history) for item in <list>value]
    if type(value) is dict:
        return {key: unpack(item, node, with_history) for key, item in (<dict>value).items()}
    if type(value) is Disassembled:
        return (<Disassembled>value).assemble(*unpack((<Disassembled>value).parts, node, True))
    if type(value) is not SavedTensor:
        return value
    cdef SavedTensor saved = <SavedTensor>value
    check_unchanged(saved, node)
    cdef Tensor alias = saved.alias if saved.fetch is None else saved.fetch()
    if not with_history:
        return alias
    cdef Tensor made = alias_of(alias)
    cdef Node origin = saved.origin
    if saved.output >= 0:
        origin = node if node.shape is not None else select_output(node, saved.output, made)
    if origin is not None:
        alias_node(made, origin)
    return made


cdef list restore_saved(Node node, bint with_history):
    """With history, the tensors stand where the originals stood in the graph."""
    if node.saved is None:  # another thread's pass may have come between
        check_saved(node)
    return [unpack(item, node, with_history) for item in node.saved or ()]
