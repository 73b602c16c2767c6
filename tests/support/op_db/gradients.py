"""Gradients of any order. pyth runs inside PyTorch's graph, so one loss serves both libraries."""

from torch.utils import _pytree

import pyth
from support.op_db.calls import copied, forms, main_form, ours, run, theirs
from support.op_db.results import assert_close, invariants, outline
from support.op_db.samples import tensors_in
from support.oracle import torch


def pullback(function, count, used):
    """Maps `count` inputs, and gradients for the outputs in `used`, to the inputs' gradients."""

    def gradients(*tensors):
        nested = any(tensor.requires_grad for tensor in tensors)
        inputs = [tensor.requires_grad_() for tensor in tensors[:count]]
        outputs = function(*inputs)
        pairs = zip((outputs[index] for index in used), tensors[count:], strict=True)
        pairs = [pair for pair in pairs if pair[0].requires_grad]
        if not pairs:
            return [pyth.zeros_like(input) for input in inputs]
        outputs, grads = zip(*pairs, strict=True)
        found = pyth.autograd.grad(
            outputs, inputs, grads, create_graph=nested, materialize_grads=True
        )
        found = list(map(dense, found))
        assert outline(found) == outline(inputs), f"got {outline(found)} for {outline(inputs)}"
        return found

    return gradients


class InPyth(torch.autograd.Function):
    """A function from pyth's tensors to a list of them, which pyth also differentiates."""

    @staticmethod
    def forward(ctx, function, *tensors):
        ctx.function = function
        ctx.save_for_backward(*tensors)
        ctx.set_materialize_grads(False)
        return tuple(map(theirs, function(*map(ours, tensors))))

    @staticmethod
    def backward(ctx, *grads):
        used = {index: grad for index, grad in enumerate(grads) if grad is not None}
        function = pullback(ctx.function, len(ctx.saved_tensors), list(used))
        return None, *InPyth.apply(function, *ctx.saved_tensors, *used.values())


def is_variable(value):
    return isinstance(value, torch.Tensor) and value.requires_grad


def with_variables(case, variables, convert):
    remaining = iter(variables)
    return case.map(lambda value: next(remaining) if is_variable(value) else convert(value))


def dense(tensor):
    return tensor.to_dense() if tensor.is_sparse else tensor


def loss_terms(case, result):
    """The parts of a result that have a well-defined gradient."""
    part = case.differentiable_part(result)
    return tensors_in(invariants(case, result) if part is result else part)


def random_like(tensors):
    generator = torch.Generator().manual_seed(len(tensors))
    return [torch.randn(one.shape, dtype=one.dtype, generator=generator) for one in tensors]


def derivatives(terms, variables, order):
    """The gradient of a random combination of `terms`, or that of a combination of the gradient."""
    weights = [weight.requires_grad_(order > 1) for weight in random_like(terms)]
    pairs = zip(terms, weights, strict=True)
    loss = sum((dense(term) * weight).real.sum() for term, weight in pairs)
    if not is_variable(loss):
        return [torch.zeros_like(variable) for variable in variables]
    found = torch.autograd.grad(loss, variables, create_graph=order > 1, materialize_grads=True)
    return found if order == 1 else derivatives(found, variables + weights, order - 1)


def in_place_on_clone(entry):
    call = forms(entry)["in-place"]
    return lambda lib, input, *args, **kwargs: call(lib, input.clone(), *args, **kwargs)


def check_gradients(case, order, in_place=False):
    call = in_place_on_clone(case.entry) if in_place else main_form(case.entry)
    variables = [
        copied(tensor).requires_grad_() for tensor in case.tensors() if is_variable(tensor)
    ]
    peer = with_variables(case, variables, copied)
    try:
        result = run(call, torch, peer)
        terms = loss_terms(peer, result)
        chosen = [index for index, term in enumerate(terms) if term.requires_grad]
        expected = derivatives([terms[index] for index in chosen], variables, order)
    except Exception:
        return
    if not chosen:
        return

    def in_pyth(*inputs):
        return list(map(dense, tensors_in(run(call, pyth, with_variables(case, inputs, ours)))))

    outputs = iter(InPyth.apply(in_pyth, *variables))
    terms = loss_terms(peer, _pytree.tree_map_only(torch.Tensor, lambda _: next(outputs), result))
    actual = derivatives([terms[index] for index in chosen], variables, order)
    has_single = any(tensor.dtype in (torch.float32, torch.complex64) for tensor in case.tensors())
    assert_close(case.entry, actual, expected, least=1e-4 * has_single)
