"""The backward pass, which takes gradients from the roots of a graph to its leaves."""

from cpython.dict cimport PyDict_GetItem
from cpython.object cimport PyObject

from pyth._autograd.graph cimport AutogradMeta, Node, has_shape, node_of
from pyth._autograd.saved_tensors cimport alias_of, check_saved
from pyth._core cimport engine as th
from pyth._core.dispatch cimport enable_grad, grad_enabled
from pyth._core.dtypes cimport dtype_object
from pyth._core.runtime cimport check, device_object
from pyth._core.shapes cimport sizes_of
from pyth._core.tensor cimport Tensor, device_of, read, storage_of
from pyth._core.version_counter cimport owner_of

from _thread import RLock
from os import register_at_fork

from pyth._core.options import contiguous_format


cdef extern from "Python.h":
    Py_ssize_t reference_count "Py_REFCNT"(PyObject *value)


# Adding a large gradient lets go of the GIL, and other threads may be adding to the same `grad`.
cdef object accumulation_lock = RLock()


def renew_lock():
    global accumulation_lock
    accumulation_lock = RLock()


register_at_fork(after_in_child=renew_lock)

# Gradients wait for the end of the pass, so that one which fails changes nothing. But those that
# are to be added to a `grad` take extra memory, so only this many bytes of them wait.
cdef enum:
    MAX_WAITING_BYTES = 1 << 20

cdef bint checks_for_nan = False


def check_for_nan(bint enabled) -> bool:
    """Set whether a gradient with a NaN raises, in every thread. Return the previous setting."""
    global checks_for_nan
    previous, checks_for_nan = checks_for_nan, enabled
    return previous


cdef list topological_order(list roots):
    """Every node that the roots lead to. Each comes after its inputs.

    A leaf comes just before its first use, so a pass reaches it as soon as its gradient is known.
    """
    cdef dict found = {}
    cdef list stack = roots[:], ordered = []
    cdef Node node
    cdef Py_ssize_t known
    while stack:
        node = <Node>stack.pop()
        if node is not None:
            known = len(found)
            found[node.sequence] = node
            if len(found) > known:
                for source in node.inputs:
                    stack.append(source)
    for node in roots:
        place_leaf(node, found, ordered)
    for sequence in sorted(found):
        node = <Node>found[sequence]
        if node.inputs:
            for source in node.inputs:
                place_leaf(<Node>source, found, ordered)
            ordered.append(node)
    return ordered


cdef inline int place_leaf(Node node, dict unplaced, list ordered) except -1:
    if node is not None and not node.inputs and unplaced.pop(node.sequence, None) is not None:
        ordered.append(node)
    return 0


cdef list plan_steps(list nodes, set targets):
    """Pair each node with which of its inputs are wanted, or with None if there is no work."""
    cdef list steps = []
    cdef set leading = set(targets or ())
    cdef list wanted
    cdef Node node
    for node in nodes:
        if targets is None:
            wanted = [source is not None for source in node.inputs]
        else:
            wanted = [source in leading for source in node.inputs]
        if True not in wanted:
            is_target = targets is None or node in targets
            if node.backward_fn is not None and not node.inputs and is_target:
                node.backward_fn.check(node, wanted)
            steps.append((node, None))
            continue
        if targets is not None:
            leading.add(node)
        if node.output < 0:
            check_saved(node)
            node.backward_fn.check(node, wanted)
        steps.append((node, wanted))
    return steps


cdef Tensor sum_to_shape(Tensor gradient, tuple shape, str name):
    """Undo broadcasting."""
    cdef th.th_view view
    read(gradient, &view)
    cdef tuple sizes = sizes_of(&view)
    cdef Py_ssize_t d, extra = len(sizes) - len(shape)
    cdef bint fits = extra >= 0 or shape[:-extra].count(1) == -extra
    cdef list dims = list(range(extra))
    for d in range(max(extra, 0), len(sizes)):
        if sizes[d] != shape[d - extra]:
            fits &= shape[d - extra] == 1
            dims.append(d)
    if not fits:
        raise RuntimeError(
            f"backward: {name} gave a gradient of shape {sizes} for an input of shape {shape}"
        )
    if len(dims) == extra:
        return gradient.sum(dims)
    return (gradient.sum(dims, True) if dims else gradient).reshape(shape)


cdef inline bint is_dense(Tensor tensor) noexcept:
    return tensor.ref.tensor != NULL


cdef inline bint is_contiguous(Tensor tensor) except -1:
    cdef th.th_view view
    read(tensor, &view)
    return th.th_view_is_contiguous(&view)


cdef Tensor match_node(Tensor gradient, Node node, str name):
    if not is_dense(gradient):
        # Only a dense leaf, such as an embedding's weight, takes a sparse gradient as it is.
        if node.backward_fn is None and not grad_enabled() and gradient.is_sparse:
            if has_shape(gradient, node.shape) and gradient.dtype is dtype_object(node.dtype):
                return gradient
        gradient = gradient.to_dense()
    if th.th_is_complex(gradient.ref.dtype) and not th.th_is_complex(node.dtype):
        gradient = gradient.real
    if not has_shape(gradient, node.shape):
        gradient = sum_to_shape(gradient, node.shape, name)
    if gradient.ref.dtype == node.dtype and device_of(gradient) == node.device:
        return gradient
    return gradient.to(device_object(node.device), dtype_object(node.dtype))


cdef bint can_steal(PyObject *held, tuple strides=None) except -1:
    """Whether the one reference to a gradient alone leads to its memory.

    It must also have these `strides`, or without any be contiguous.
    """
    if reference_count(held) != 1 or (<Tensor>held).needs_grad:
        return False
    (<Tensor>held).base = None
    cdef th.th_storage *storage = storage_of(<Tensor>held)
    return (
        storage != NULL
        and storage.refcount == 1
        and (<Tensor>held).ref.tensor.refcount == 1
        and th.th_storage_flags(storage) & th.TH_STORAGE_RESIZABLE
        and storage.size == (<Tensor>held).numel()
        and ((<Tensor>held).stride() == strides if strides else is_contiguous(<Tensor>held))
    )


cdef int add_gradient(dict gradients, Node node, Tensor gradient) except -1:
    cdef PyObject *held = PyDict_GetItem(gradients, node)
    if held == NULL:
        gradients[node] = gradient
    elif not (is_dense(<Tensor>held) and is_dense(gradient)):
        gradients[node] = <object>held + gradient
    elif th.th_item_size(node.dtype) == 2:  # a sum of many would stall in 16 bits
        gradients[node] = (<object>held).float().add_(gradient)
    elif not grad_enabled() and can_steal(held):
        (<object>held).add_(gradient)
    else:
        gradients[node] = <object>held + gradient
    return 0


cdef Tensor run_hooks(Node node, Tensor gradient):
    for hook in list(node.hooks.values()):
        found = hook(gradient)
        if found is None:
            continue
        if not isinstance(found, Tensor):
            kind = type(found).__name__
            raise TypeError(f"backward: a hook must return a tensor or None, got {kind}")
        if (found.shape, found.dtype) != (gradient.shape, gradient.dtype):
            raise RuntimeError(
                f"backward: a hook replaced a {gradient.dtype} gradient of shape {node.shape} "
                f"with a {found.dtype} one of shape {tuple(found.shape)}"
            )
        gradient = match_node(found, node, "a hook")
    return gradient


cdef tuple run_input_hooks(Node node, gradient, list wanted, results):
    cdef tuple given = tuple(gradient) if type(gradient) is list else (gradient,)
    cdef tuple found = tuple([
        match_node(result, source, node.backward_fn.name) if used and result is not None else None
        for result, source, used in zip(results, node.inputs, wanted)
    ])
    for hook in list(node.input_hooks.values()):
        found = hook(found, given)
    return found


cdef int run_node(Node node, gradient, list wanted, dict gradients) except -1:
    cdef Py_ssize_t i
    cdef Node source
    if node.output >= 0:
        source = <Node>node.inputs[0]
        if source not in gradients:
            gradients[source] = [None] * len(source.selectors)
        gradients[source][node.output] = gradient
        return 0
    results = node.backward_fn.differentiate(node, gradient, wanted)
    if node.input_hooks:
        results = run_input_hooks(node, gradient, wanted, results)
    for i in range(len(wanted)):
        if wanted[i] is True and results[i] is not None:
            source = <Node>node.inputs[i]
            if checks_for_nan and results[i].isnan().any():
                raise RuntimeError(f"backward: {node.name()} gave NaN for its input {i}")
            add_gradient(gradients, source, match_node(results[i], source, node.backward_fn.name))
    return 0


cdef int add_in_place(list metas, dict gradients) except -1:
    """Add to every `grad`, or to none."""
    cdef th.th_view view
    cdef AutogradMeta meta
    cdef Tensor gradient
    cdef set written = set()
    cdef list pairs = []
    for meta in metas:
        read(meta.grad, &view)
        check(th.th_view_check_bounds(&view), "backward: grad")
        check(th.th_check_no_internal_overlap(&view), "backward: grad")
        written.add(<size_t>owner_of(view.storage))
    for meta in metas:
        gradient = gradients.pop(meta)
        read(gradient, &view)
        check(th.th_view_check_bounds(&view), "backward")
        # The caller may have started the pass from a `grad` that is about to change.
        is_written = <size_t>owner_of(view.storage) in written
        pairs.append((meta.grad, gradient.clone() if is_written else gradient))
    for grad, gradient in pairs:
        grad.add_(gradient)
    return 0


cdef inline Tensor leaf_of(AutogradMeta meta):
    return None if meta.leaf is None else meta.leaf()


cdef tuple permuted_strides(Tensor leaf):
    """A leaf's strides if it is a permutation of a contiguous tensor, as channels-last ones are."""
    if leaf is None or is_contiguous(leaf):
        return None
    strides, step = leaf.stride(), 1
    for stride, size in sorted(zip(strides, leaf.shape)):
        if size != 1 and stride != step:
            return None
        step *= size
    return strides


cdef Tensor first_grad(AutogradMeta meta, PyObject *held):
    """A gradient in memory of its own, laid out like the leaf so that updates run in order."""
    if not is_dense(<Tensor>held):
        return (<object>held).clone()
    cdef Tensor leaf = leaf_of(meta)
    cdef tuple strides = permuted_strides(leaf)
    if can_steal(held, strides):
        return <Tensor>held
    if strides is None:
        return (<object>held).clone(memory_format=contiguous_format)
    return (<object>held).new_empty_strided(leaf.shape, strides).copy_(<object>held)


cdef int accumulate(dict gradients) except -1:
    """Add each gradient to the `grad` of its key. What can fail comes first."""
    cdef AutogradMeta meta
    cdef list in_place = []
    for meta in gradients:
        if meta.grad is None:
            gradients[meta] = first_grad(meta, PyDict_GetItem(gradients, meta))
        elif grad_enabled() or not (is_dense(meta.grad) and is_dense(gradients[meta])):
            gradients[meta] = meta.grad + gradients[meta]
        else:
            in_place.append(meta)
    if in_place:
        add_in_place(in_place, gradients)
    for meta, gradient in gradients.items():
        meta.grad = gradient
    return 0


cdef int check_grad_fits(AutogradMeta meta, Node node) except -1:
    if meta.grad is not None and not has_shape(meta.grad, node.shape):
        raise RuntimeError(
            f"backward: cannot add a gradient of shape {node.shape} to a grad of shape "
            f"{tuple(meta.grad.shape)}; set grad to None first"
        )
    if meta.grad is not None and device_of(meta.grad) != node.device:
        raise RuntimeError(
            f"backward: cannot add a gradient on {device_object(node.device)} to a grad on "
            f"{meta.grad.device}; set grad to None first"
        )
    return 0


cdef inline bint can_add_early(AutogradMeta meta) noexcept:
    """Whether it has a `grad` whose memory nothing else in the pass can be viewing."""
    cdef th.th_storage *storage = NULL if meta.grad is None else storage_of(meta.grad)
    return storage != NULL and storage.refcount == 1 and not grad_enabled()


cdef int accumulate_early(AutogradMeta meta, dict waiting) except -1:
    cdef dict alone = {meta: waiting.pop(meta)}
    with accumulation_lock:
        accumulate(alone)
    cdef Tensor leaf = leaf_of(meta)
    if meta.hooks and leaf is not None:
        for hook in list(meta.hooks.values()):
            hook(leaf)
    return 0


cdef int accumulate_for_hooks(dict waiting) except -1:
    """A hook in the middle of a network may read the `grad`s of the layers after it."""
    cdef AutogradMeta meta
    for meta in list(waiting):
        if meta.grad is None or can_add_early(meta):
            accumulate_early(meta, waiting)
    return 0


cdef dict propagate(list roots, list grad_outputs, set targets, bint keeps_graph, bint accumulates):
    """Return gradients by AutogradMeta if it `accumulates`, and otherwise by target."""
    cdef list steps = plan_steps(topological_order(roots), targets)
    cdef dict gradients = {}, reached = {}
    cdef Node node
    cdef AutogradMeta meta
    cdef Py_ssize_t waiting_bytes = 0
    # Held until the end, so that a `grad` which starts the pass does not change during it.
    cdef list seeds = [alias_of(seed) for seed in grad_outputs if accumulates and is_dense(seed)]
    for node, grad_output in zip(roots, grad_outputs):
        add_gradient(gradients, node, match_node(grad_output, node, "the caller"))
    while steps:
        node, wanted = <tuple>steps.pop()
        gradient = gradients.pop(node, None)
        if gradient is None:
            continue
        if type(gradient) is not list and (<Tensor>gradient).ref.dtype != node.dtype:
            gradient = gradient.to(dtype_object(node.dtype))
        if node.hooks:
            if accumulates and node.inputs:
                accumulate_for_hooks(reached)
            gradient = run_hooks(node, gradient)
        if targets is None or node in targets:
            meta = None if node.sink is None else node.sink()
            if not accumulates:
                reached[node] = gradient
            elif meta is not None and meta.accumulates:
                check_grad_fits(meta, node)
                reached[meta] = gradient
                is_extra = can_add_early(meta) and is_dense(gradient)
                if is_extra:
                    waiting_bytes += storage_of(meta.grad).size * th.th_item_size(node.dtype)
                if meta.hooks or (is_extra and waiting_bytes > MAX_WAITING_BYTES):
                    accumulate_early(meta, reached)
        if wanted is not None:
            run_node(node, gradient, wanted, gradients)
            if node.holds_values and not keeps_graph:
                node.saved = None
    del seeds
    return reached


def run(list roots, list grads, list inputs, retain_graph, bint creates_graph, bint accumulates):
    """Make one pass, on tensors that all require gradients.

    If it `accumulates`, the gradients go to each `grad`. Otherwise it returns one or None for each
    of the `inputs`. Without any `inputs`, it reaches every leaf.
    """
    cdef bint keeps_graph = creates_graph if retain_graph is None else retain_graph
    cdef list nodes = [node_of(root) for root in roots]
    cdef list wanted = None if inputs is None else [node_of(tensor) for tensor in inputs]
    if None in nodes or None in (wanted or ()):
        raise RuntimeError("backward: a tensor stopped requiring gradients")
    cdef bint previous = enable_grad(creates_graph)
    try:
        targets = None if wanted is None else set(wanted)
        reached = propagate(nodes, grads, targets, keeps_graph, accumulates)
        if accumulates:
            with accumulation_lock:
                accumulate(reached)
            return None
        return [reached.get(node) for node in wanted]
    finally:
        enable_grad(previous)
