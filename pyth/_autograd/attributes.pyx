"""A tensor's autograd attributes and methods, and grad mode."""

from cpython.object cimport PyObject, PyTypeObject
from cpython.weakref cimport PyWeakref_NewRef

from pyth._autograd.graph cimport AutogradMeta, autograd_meta_of, has_shape, is_computed, node_of
from pyth._core cimport engine as th
from pyth._core.arguments cimport as_flag
from pyth._core.dispatch cimport Call, Operation, enable_grad, grad_enabled, record, set_recorder
from pyth._core.engine cimport th_is_floating
from pyth._core.runtime cimport check, install
from pyth._core.tensor cimport (
    Tensor, check_gradient_type, check_on, device_of, is_tracked, read, wrap
)

import pyth
from pyth._core.declare import method
from pyth._core.namespace import public


@public
def is_grad_enabled() -> bool:
    """Return whether grad mode is on in this thread, so that autograd records operations."""
    return grad_enabled()


@public
def grad_set_enabled(flag: bool) -> bool:
    """Turn this thread's grad mode on or off, and return the previous setting."""
    return enable_grad(as_flag(flag, "grad_set_enabled", "flag"))


cdef object load_recorder(Operation operation, const Call *call):
    import pyth._autograd.recording  # no-cython-lint  # it sets the real one
    return record(operation, call)


set_recorder(load_recorder)


cdef int install_property(getter, setter=None, deleter=None) except -1:
    return install(Tensor, getter.__name__, property(getter, setter, deleter))


def requires_grad(Tensor self not None) -> bool:
    """Whether operations on this tensor are recorded. Only a leaf of floats can be switched."""
    return is_tracked(self)


def set_requires_grad(Tensor self not None, wanted: bool) -> None:
    if type(wanted) is not bool:
        raise TypeError(f"requires_grad must be a bool, got {wanted!r:.80}")
    if is_computed(self):
        if not wanted:
            raise RuntimeError("requires_grad: only a leaf can be switched off; use detach()")
        return
    if wanted:
        self.dim()  # raises if undefined
        check_gradient_type(self.ref.dtype, "requires_grad")
        self.base, self.no_grad_view = None, False
    self.needs_grad = wanted
    if self.autograd_meta is not None:
        autograd_meta_of(self).accumulates = wanted


def grad(Tensor self not None) -> Tensor | None:
    """The gradient that `backward` has accumulated here, or None."""
    return None if self.autograd_meta is None else autograd_meta_of(self).grad


def set_grad(Tensor self not None, gradient: Tensor | None) -> None:
    if gradient is not None:
        if not isinstance(gradient, Tensor):
            raise TypeError(f"grad must be a tensor or None, got {type(gradient).__name__}")
        if gradient is self or (<Tensor>gradient).base is self:
            raise ValueError("grad: a tensor cannot be its own gradient")
        if gradient.dtype is not self.dtype:
            raise TypeError(f"grad: a tensor of {self.dtype} cannot have one of {gradient.dtype}")
        check_on(gradient, device_of(self), "grad")
        if not has_shape(gradient, tuple(self.shape)):
            raise ValueError(
                f"grad: expected shape {tuple(self.shape)}, got {tuple(gradient.shape)}"
            )
    autograd_meta_of(self).grad = gradient


def grad_fn(Tensor self not None) -> Any:
    """The recorded operation that made this tensor, or None for a leaf."""
    return node_of(self) if is_computed(self) else None


def is_leaf(Tensor self not None) -> bool:
    """Whether no recorded operation made this tensor."""
    return not is_computed(self)


def retains_grad(Tensor self not None) -> bool:
    """Whether `retain_grad` was called on this tensor, which is not a leaf."""
    return is_computed(self) and autograd_meta_of(self).accumulates


def data(Tensor self not None) -> Tensor:
    """`detach()`. Assigning to it makes this tensor view other memory, and keeps its history."""
    return self.detach()


cdef int change_dtype(Tensor tensor, const th.th_view *view) except -1:
    """Trade structs with a new tensor, and classes too if the old one tells the dtype."""
    cdef Tensor other = wrap(view, "data")
    cdef PyTypeObject *cls = (<PyObject *>tensor).ob_type
    if type(tensor) is type(tensor.detach()):
        (<PyObject *>tensor).ob_type = (<PyObject *>other).ob_type
        (<PyObject *>other).ob_type = cls
    elif isinstance(type(tensor).dtype, pyth.dtype):
        raise TypeError(f"data: a {type(tensor).__name__} cannot hold {other.dtype}")
    tensor.ref, other.ref = other.ref, tensor.ref
    return 0


def set_data(Tensor self not None, source: Tensor) -> None:
    cdef th.th_view view
    if not isinstance(source, Tensor) or (source.dtype is not self.dtype and is_computed(self)):
        found = getattr(source, "dtype", type(source).__name__)
        raise TypeError(f"data: expected a tensor of {self.dtype}, got {found}")
    if is_computed(self) and source.shape != self.shape:
        raise ValueError(f"data: expected shape {tuple(self.shape)}, got {tuple(source.shape)}")
    if is_computed(self):
        check_on(source, device_of(self), "data")
    read(self, &view)
    read(source, &view)
    if view.dtype == self.ref.dtype:
        check(th.th_tensor_assign(self.ref.tensor, &view), "data")
    else:
        if is_tracked(self):
            check_gradient_type(view.dtype, "data")
        change_dtype(self, &view)
    self.base = self.dim_names = None


install_property(requires_grad, set_requires_grad)
install_property(grad, set_grad, lambda tensor: setattr(tensor, "grad", None))
install_property(grad_fn)
install_property(is_leaf)
install_property(retains_grad)
install_property(data, set_data)


@method
def requires_grad_(Tensor self not None, requires_grad: bool = True) -> Self:
    """Set `requires_grad`, and return this tensor."""
    self.requires_grad = requires_grad
    return self


@method
def detach_(Tensor self not None) -> Self:
    """Forget this tensor's history, leaving a leaf that requires no gradients."""
    self.dim()  # raises if undefined
    if is_tracked(self):
        kept = grad(self)
        self.base = self.autograd_meta = None
        self.needs_grad = self.no_grad_view = False
        autograd_meta_of(self).grad = kept
    return self


@method
def retain_grad(Tensor self not None) -> None:
    """Have `backward` fill `grad` although this tensor is not a leaf."""
    if not is_tracked(self):
        self.dim()  # raises if undefined
        raise RuntimeError("retain_grad: this tensor does not require gradients")
    cdef AutogradMeta meta = autograd_meta_of(self)
    node_of(self).sink = PyWeakref_NewRef(meta, None)
    meta.accumulates = True


@method(composite=True)
def as_subclass(Tensor self not None, cls: type) -> Any:
    """Return a view of this tensor, with its history, that is an instance of `cls`."""
    if not (isinstance(cls, type) and issubclass(cls, Tensor)):
        raise TypeError(f"expected a subclass of Tensor, got {cls!r:.80}")
    made = Tensor.__new__(cls)
    Tensor.__init__(made, self)
    return made


@method(composite=True)
def apply_(Tensor self not None, callable: Callable[[Any], Any]) -> Self:
    """Replace each element with what a Python function gives for it. This is slow."""
    if is_tracked(self):
        raise RuntimeError("a tensor that requires gradients needs detach() first")
    values = [callable(value) for value in self.flatten().tolist()]
    return self.copy_(pyth.tensor(values, dtype=self.dtype).view(self.shape))


cdef object passes = None


@method
def backward(
    Tensor self not None,
    gradient: Tensor | None = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    inputs: Tensor | Iterable[Tensor] | dict[str, Tensor] | None = None,
) -> None:
    """Accumulate this tensor's gradient in the `grad` of each leaf of its graph, or of `inputs`.

    A tensor of several elements needs a `gradient` to weight them. `create_graph` records the pass
    itself, for higher derivatives. Saved values are freed unless `retain_graph`, which defaults to
    `create_graph`.
    """
    global passes
    if passes is None:
        from pyth._autograd import passes
    cdef bint is_loss = is_tracked(self) and th_is_floating(self.ref.dtype) and has_shape(self, ())
    if is_loss and gradient is None and inputs is None:
        # A loss needs none of the checks, which would be a tenth of a small network's pass.
        grad_output = pyth.ones_like(self.detach())
        passes.run([self], [grad_output], None, retain_graph, create_graph, True)
    else:
        passes.backward(self, gradient, retain_graph, create_graph, inputs=inputs)


@method(composite=True)
def __deepcopy__(Tensor self not None, dict memo not None):
    import copy

    if not self.is_leaf:
        raise RuntimeError("deepcopy: only a leaf can be copied; use detach() or clone()")
    made = copy._reconstruct(self, memo, *self.__reduce_ex__(4))
    if self.grad is not None:
        made.grad = copy.deepcopy(self.grad.detach(), memo)
    return made
