"""The three ways to ask for a backward pass."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

import pyth
from pyth import Tensor
from pyth._autograd.engine import run
from pyth._autograd.sparse_gradients import to_sparse_gradient, to_values_gradient, values_if_sparse
from pyth._interop.foreign_arrays import copy_if_array

Tensors = Tensor | Iterable[Tensor] | Mapping[str, Tensor]
Gradients = Tensor | Iterable[Tensor | None] | None


def requiring_grad(given: Tensors, op: str, name: str) -> list[Tensor]:
    if isinstance(given, Tensor):
        tensors = [given]
    elif isinstance(given, Mapping):
        tensors = list(given.values())
    else:
        tensors = list(given) if isinstance(given, Iterable) else [given]
    if not tensors:
        raise ValueError(f"{op}: {name} is empty")
    for position, tensor in enumerate(tensors):
        if not isinstance(tensor, Tensor):
            raise TypeError(f"{op}: {name} must hold tensors, got {type(tensor).__name__}")
        if not tensor.requires_grad:
            tensor.dim()  # raises if undefined
            raise RuntimeError(
                f"{op}: element {position} of {name} does not require gradients and has no grad_fn"
            )
    return tensors


def grad_output(root: Tensor, gradient: Tensor | None, op: str) -> Any:
    if gradient is None:
        if root.numel() != 1:
            raise RuntimeError(
                f"{op}: grad can be implicitly created only for scalar outputs, "
                f"got shape {tuple(root.shape)}"
            )
        if root.dtype.is_complex:
            raise RuntimeError(
                f"{op}: grad can be implicitly created only for real scalar outputs, "
                f"got {root.dtype}"
            )
        return pyth.ones_like(values_if_sparse(root))
    gradient = copy_if_array(gradient, "a gradient", op)
    if not isinstance(gradient, Tensor):
        raise TypeError(f"{op}: a gradient must be a tensor or None, got {type(gradient).__name__}")
    if gradient.shape != root.shape:
        raise RuntimeError(
            f"{op}: got a gradient of shape {tuple(gradient.shape)} for a tensor of shape "
            f"{tuple(root.shape)}"
        )
    if gradient.dtype.is_complex != root.dtype.is_complex:
        raise RuntimeError(f"{op}: got a gradient of {gradient.dtype} for a tensor of {root.dtype}")
    return to_values_gradient(root, gradient)


def make_grad_outputs(roots: list[Tensor], given: Gradients, op: str) -> list[Tensor]:
    if given is None:
        return [grad_output(root, None, op) for root in roots]
    given = copy_if_array(given, "a gradient", op)  # an array is one gradient, not its rows
    single = isinstance(given, Tensor) or not isinstance(given, Iterable)
    gradients: list[Any] = [given] if single else list(given)
    if len(gradients) != len(roots):
        raise RuntimeError(f"{op}: got {len(gradients)} gradients for {len(roots)} tensors")
    return [
        grad_output(root, gradient, op) for root, gradient in zip(roots, gradients, strict=True)
    ]


def make_pass(
    roots: list[Tensor],
    grads: list[Tensor],
    inputs: list[Tensor] | None,
    retain_graph: bool | None,
    create_graph: bool,
    accumulates: bool = False,
) -> Any:
    targets = None if inputs is None else list(map(values_if_sparse, inputs))
    found = run(
        list(map(values_if_sparse, roots)), grads, targets, retain_graph, create_graph, accumulates
    )
    return None if accumulates else list(map(to_sparse_gradient, inputs or (), found))


def backward(
    tensors: Tensors,
    grad_tensors: Gradients = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    *,
    inputs: Tensors | None = None,
) -> None:
    """`Tensor.backward` for several tensors at once, whose gradients add up."""
    roots = requiring_grad(tensors, "backward", "tensors")
    grads = make_grad_outputs(roots, grad_tensors, "backward")
    targets = None if inputs is None else requiring_grad(inputs, "backward", "inputs")
    for target in targets or ():
        target.retain_grad()
    make_pass(roots, grads, targets, retain_graph, create_graph, accumulates=True)


def grad(
    outputs: Tensors,
    inputs: Tensors,
    grad_outputs: Gradients = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    only_inputs: bool = True,
    allow_unused: bool | None = None,
    *,
    materialize_grads: bool = False,
) -> Any:
    """Return the gradient of `outputs` for each of `inputs`, and leave every `grad` alone.

    An input that the outputs do not depend on raises. With `allow_unused` it gives None, and with
    `materialize_grads` zeros. The result is a tuple, or a dict if `inputs` is one.
    As in PyTorch, `only_inputs` is ignored.
    """
    if materialize_grads and allow_unused is False:
        raise ValueError("grad: materialize_grads cannot go with allow_unused=False")
    roots, targets = (
        requiring_grad(outputs, "grad", "outputs"),
        requiring_grad(inputs, "grad", "inputs"),
    )
    grads = make_grad_outputs(roots, grad_outputs, "grad")
    found = make_pass(roots, grads, targets, retain_graph, create_graph)
    for position, gradient in enumerate(found):
        if gradient is None and materialize_grads:
            found[position] = pyth.zeros_like(targets[position]).requires_grad_(bool(create_graph))
        elif gradient is None and not allow_unused:
            raise RuntimeError(
                f"grad: element {position} of inputs was not used in the graph; "
                "pass allow_unused=True to get None for it"
            )
    return dict(zip(inputs, found, strict=True)) if isinstance(inputs, Mapping) else tuple(found)


def run_backward(
    tensors: Tensors, inputs: Tensors, keep_graph: bool | None = None, create_graph: bool = False
) -> list[Any]:
    """Return the gradient of the sum of every element of `tensors`, for each of `inputs`.

    An input that they do not depend on gives None. `keep_graph` is `retain_graph`.
    """
    roots = requiring_grad(tensors, "run_backward", "tensors")
    targets = requiring_grad(inputs, "run_backward", "inputs")
    grads = [pyth.ones_like(values_if_sparse(root)) for root in roots]
    found: list[Any] = make_pass(roots, grads, targets, keep_graph, create_graph)
    return found
