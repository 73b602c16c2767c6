"""The autograd graph, and each tensor's place in it.

References lead only from tensors to nodes and from nodes to their inputs, so there are no cycles
but those through a user's hook or `Function`. Those are left to the garbage collector.
"""

cimport cython
from cpython.weakref cimport PyWeakref_NewRef

from pyth._core.dispatch cimport grad_enabled
from pyth._core.engine cimport th_is_complex, th_tensor_assign, th_view
from pyth._core.runtime cimport check as check_status, check_self
from pyth._core.shapes cimport sizes_of, strides_of
from pyth._core.tensor cimport device_of, is_tracked, read, views_base, wrap
from pyth._core.version_counter cimport Watcher, unwatch, watch


cdef class BackwardFunction:
    """How a node turns its gradient into one for each input that is `wanted`."""

    cdef int check(self, Node node, list wanted) except -1:
        """Raise whatever can be foreseen, before a pass changes anything."""
        return 0

    cdef object differentiate(self, Node node, gradient, list wanted):
        raise NotImplementedError(f"backward: {self.name} has no derivative")


# Freeing a node frees its inputs. Past this depth they wait in a list instead of on the C stack.
cdef enum:
    MAX_FREEING_DEPTH = 32
cdef int freeing_depth = 0
cdef list waiting_to_be_freed = []


cdef void leave_freeing() noexcept:
    global freeing_depth
    while freeing_depth == 1 and waiting_to_be_freed:
        waiting_to_be_freed.pop()
    freeing_depth -= 1


cdef Py_ssize_t node_count = 0
cdef bint tracks_every_node = False


@cython.final
@cython.no_gc_clear
cdef class Node:
    """The operation that made a tensor."""

    def __init__(self):
        raise TypeError("only an operation on tensors can make a node")

    def __dealloc__(self):
        global freeing_depth
        if freeing_depth >= MAX_FREEING_DEPTH:
            parts = self.inputs, self.saved, self.backward_fn, self.hooks, self.input_hooks
            waiting_to_be_freed.append(parts)
            return
        freeing_depth += 1
        self.saved = self.backward_fn = self.inputs = self.hooks = self.input_hooks = None
        leave_freeing()

    def name(self) -> str:
        """Return a name such as "MulBackward"."""
        check_self(self, Node)
        cdef str name = "leaf" if self.backward_fn is None else self.backward_fn.name
        words = name.removeprefix("nn.functional.").replace(".", "_").split("_")
        return "".join([word[:1].upper() + word[1:] for word in words]) + "Backward"

    @property
    def next_functions(self) -> tuple[tuple[Node | None, int], ...]:
        """The node of each input, or None if it takes no gradient, paired with 0."""
        return tuple([(source, 0) for source in self.inputs or ()])

    def __repr__(self) -> str:
        return f"<{self.name()}>"


def hooks_of(Tensor tensor not None, str kind):
    """The dict of a tensor's hooks: on its "gradient", its node's "inputs", or its "grad"."""
    cdef Node node = node_of(tensor)
    cdef AutogradMeta meta = autograd_meta_of(tensor)
    if node is None:
        raise RuntimeError("this tensor does not require gradients, so a hook would never run")
    if kind == "grad":
        meta.hooks = {} if meta.hooks is None else meta.hooks
        return meta.hooks
    allow_all_cycles(node)
    if kind == "gradient":
        node.hooks = {} if node.hooks is None else node.hooks
        return node.hooks
    node = node if node.output < 0 else node.inputs[0]
    allow_cycles(node)
    node.input_hooks = {} if node.input_hooks is None else node.input_hooks
    return node.input_hooks


@cython.final
cdef class AutogradMeta:
    def __dealloc__(self):
        global freeing_depth
        if self.grad is None:
            return
        if freeing_depth >= MAX_FREEING_DEPTH:  # a grad can have a grad, and so on
            waiting_to_be_freed.append(self.grad)
            return
        freeing_depth += 1
        self.grad = None
        leave_freeing()


cdef int describe(Node node, Tensor result) except -1:
    cdef th_view view
    read(result, &view)
    node.dtype, node.device, node.shape = view.dtype, device_of(result), sizes_of(&view)
    return 0


cdef Node new_node(BackwardFunction backward_fn, tuple inputs, Tensor result):
    """With no `result`, it is a multi-output node."""
    global node_count
    cdef Node node = Node.__new__(Node)
    node_count += 1
    node.sequence, node.backward_fn, node.inputs, node.output = node_count, backward_fn, inputs, -1
    # Most graphs can be in no cycle, and traversing them would slow every step by several percent.
    PyObject_GC_UnTrack(<void *>node)
    if tracks_every_node:
        allow_cycles(node)
    for source in inputs:
        if source is not None and (<Node>source).may_be_in_cycle:
            allow_cycles(node)
    if inputs and not node.may_be_in_cycle:
        PyObject_GC_UnTrack(<void *>inputs)
    if result is not None:
        describe(node, result)
    return node


cdef void allow_cycles(Node node) noexcept:
    """For a new node, which no other leads to yet."""
    if not node.may_be_in_cycle:
        node.may_be_in_cycle = True
        PyObject_GC_Track(<void *>node)


cdef void allow_all_cycles(Node node) noexcept:
    """For a node that gets a user's function late, when newer nodes may already lead to it.

    Those cannot be found, but programs repeat their steps, so all future nodes are tracked.
    """
    global tracks_every_node
    tracks_every_node = True
    if node is not None:
        allow_cycles(node)


cdef Node select_output(Node joint, Py_ssize_t output, Tensor result):
    """The node of one result of a multi-output node."""
    known = joint.selectors[output]
    cdef Node node = None if known is None else known()
    if node is None:
        node = new_node(joint.backward_fn, (joint,), result)
        node.output = output
        joint.selectors[output] = PyWeakref_NewRef(node, None)
    return node


cdef AutogradMeta autograd_meta_of(Tensor tensor):
    if tensor.autograd_meta is None:
        tensor.autograd_meta = AutogradMeta.__new__(AutogradMeta)
    return <AutogradMeta>tensor.autograd_meta


cdef int set_node(Tensor tensor, Node node) except -1:
    cdef AutogradMeta meta = autograd_meta_of(tensor)
    if meta.node is not None:
        meta.node.sink = None
    if meta.accumulates:
        node.sink = PyWeakref_NewRef(meta, None)
    meta.node, tensor.needs_grad = node, True
    meta.base_node = None if tensor.base is None else node_of(tensor.base)
    return 0


cdef int alias_node(Tensor tensor, Node node) except -1:
    """Make a new tensor an alias of the one that a node was made for, `grad` included."""
    cdef AutogradMeta meta = None if node.sink is None else node.sink()
    if meta is None:
        meta = AutogradMeta.__new__(AutogradMeta)
        meta.node, meta.accumulates = node, not node.inputs
        if meta.accumulates:
            node.sink = PyWeakref_NewRef(meta, None)
    tensor.autograd_meta, tensor.needs_grad = meta, True
    return 0


cdef bint has_shape(Tensor tensor, tuple shape) except -1:
    cdef th_view view
    cdef int d
    if tensor.ref.tensor == NULL and tensor.is_sparse:
        return tuple(tensor.shape) == shape
    read(tensor, &view)
    if view.rank != len(shape):
        return False
    for d in range(view.rank):
        if view.dim[d].size != <long>shape[d]:
            return False
    return True


cdef tuple geometry_of(Tensor tensor):
    cdef th_view view
    read(tensor, &view)
    return sizes_of(&view), strides_of(&view), view.offset


@cython.final
cdef class ViewBackward(BackwardFunction):
    """Relates a view to its base by where each lies in their storage."""

    cdef tuple base, view
    cdef bint base_is_complex, view_is_complex

    def __cinit__(self, str name, Tensor view):
        self.name, self.base, self.view = name, geometry_of(view.base), geometry_of(view)
        self.base_is_complex = th_is_complex(view.base.ref.dtype)
        self.view_is_complex = th_is_complex(view.ref.dtype)

    cdef object differentiate(self, Node node, gradient, list wanted):
        from pyth._autograd.views import through_base, through_parts

        is_write = len(node.inputs) > 1
        if self.base_is_complex == self.view_is_complex:
            return through_base(gradient, self.base, self.view, is_write)
        return through_parts(gradient, self.base, self.view, is_write, self.base_is_complex)


cdef int rebase_view(Tensor view) except -1:
    """Derive a view's history again if its base's has changed."""
    while views_base(view.base):  # as it does after `as_strided_`
        view.base = view.base.base
    cdef Node source = node_of(view.base)
    if view.needs_grad and autograd_meta_of(view).base_node is source:
        return 0
    if view.no_grad_view:
        raise RuntimeError(
            "a Function returned this view of its input, which has since changed in place; "
            "return a clone() from it instead"
        )
    return set_node(view, new_node(ViewBackward("as_strided", view), (source,), view))


@cython.final
cdef class StaleLeaf(BackwardFunction):
    """Leads from a leaf as it once was to the leaf as it is, and lets no gradient through."""

    def __cinit__(self):
        self.name = "leaf"

    cdef int check(self, Node node, list wanted) except -1:
        raise RuntimeError(
            "backward: an in-place operation has changed the size, dtype, device or sparse "
            f"indices of a leaf, whose values had shape {node.shape}, since it was used; "
            "compute it again"
        )


@cython.final
@cython.no_gc_clear
cdef class SparseLeaf(BackwardFunction):
    """The gradient of a sparse tensor's values means something only at the same indices."""

    cdef Tensor indices
    cdef Watcher watcher

    def __cinit__(self, Tensor indices not None):
        self.name, self.indices = "leaf", indices.detach()
        watch(&self.watcher, self.indices.ref)

    def __dealloc__(self):
        unwatch(&self.watcher)

    cdef int check(self, Node node, list wanted) except -1:
        return (<BackwardFunction>StaleLeaf()).check(node, wanted) if self.watcher.changed else 0


cdef int supersede(Node old, Node new) except -1:
    """Graphs that lead to the `old` leaf now raise, where they would lose its gradient."""
    new.sequence = -new.sequence  # it becomes an input, and so must sort before any older node
    old.backward_fn, old.inputs, old.sink = StaleLeaf(), (new,), None
    return 0


cdef inline bint describes_leaf(Node node, Tensor leaf) except -1:
    if node.backward_fn is not None and (<SparseLeaf>node.backward_fn).watcher.changed:
        return False
    is_same_kind = node.dtype == leaf.ref.dtype and node.device == device_of(leaf)
    return is_same_kind and has_shape(leaf, node.shape)


cdef int renew_leaf(Tensor leaf, Node old) except -1:
    cdef Node new = new_node(None, (), leaf)
    autograd_meta_of(leaf).leaf = PyWeakref_NewRef(leaf, None)
    if old is not None:
        if old.backward_fn is not None:
            new.backward_fn = SparseLeaf((<SparseLeaf>old.backward_fn).indices)
        new.hooks = old.hooks
        supersede(old, new)
    return set_node(leaf, new)


def mark_sparse_leaf(Tensor values not None, Tensor indices not None, Tensor replaced=None):
    """Tie a leaf to the indices of its entries. It may take the place of a `replaced` one."""
    cdef Node node = node_of(values)
    if node is not None and node.backward_fn is None:
        node.backward_fn = SparseLeaf(indices)
        if replaced is not None and is_tracked(replaced):
            supersede(node_of(replaced), node)


cdef Node node_of(Tensor tensor):
    """Where this tensor's gradient goes, or None if it requires none."""
    if not is_tracked(tensor):
        return None
    if views_base(tensor) and tensor.base.needs_grad:
        rebase_view(tensor)
    cdef AutogradMeta meta = autograd_meta_of(tensor)
    if meta.node is not None and meta.node.inputs:
        return meta.node
    meta.accumulates = True
    if meta.node is None or not describes_leaf(meta.node, tensor):
        renew_leaf(tensor, meta.node)
    return meta.node


cdef bint is_computed(Tensor tensor) except -1:
    cdef Node node = node_of(tensor)
    return node is not None and len(node.inputs) > 0


cdef int check_writable(Tensor target, str op) except -1:
    cdef Tensor base = target.base
    if base is not None and target.no_grad_view:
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


cdef int rewrite_history(Tensor target, Node node) except -1:
    """Record a change in place. That of a view goes to its base, and so to every other view."""
    cdef Tensor base = target.base
    if not views_base(target):
        target.base = None
        return set_node(target, node)
    backward_fn = ViewBackward("copy_slices", target)
    return set_node(base, new_node(backward_fn, (node_of(base), node), base))


def become_view(Tensor tensor not None, Tensor view not None, bint keeps_elements, str op):
    """Give a tensor that requires gradients the geometry and history of a new view of itself."""
    from pyth._autograd.views import through_view

    cdef th_view geometry
    if grad_enabled():
        check_writable(tensor, op)
    before, after = geometry_of(tensor), geometry_of(view)
    if before == after:
        return
    cdef AutogradMeta meta = autograd_meta_of(tensor)
    grad = None if meta.grad is None else through_view(meta.grad, after, before)
    cdef Node old = node_of(tensor), new = None
    if old.inputs:
        # Even under no_grad, since the old node's gradient has the old shape.
        if view.needs_grad:
            new = node_of(view)
        else:
            view.base = tensor
            new = new_node(ViewBackward("as_strided", view), (old,), view)
        if not (keeps_elements or views_base(tensor)):
            # Its views may hold elements that it gives up, so they need a base that keeps those.
            read(tensor, &geometry)
            tensor.base = wrap(&geometry, op)
            set_node(tensor.base, old)
    read(view, &geometry)
    check_status(th_tensor_assign(tensor.ref.tensor, &geometry), op)
    meta.grad = grad
    if new is None:
        renew_leaf(tensor, old)
    else:
        set_node(tensor, new)
