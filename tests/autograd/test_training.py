"""What training programs use: hooks on tensors, checkpointing, `data`, and checks of gradients."""

import gc
import weakref

import numpy as np
import pytest
from support.layers import error_of, same_in_pytorch
from support.pytorch import import_peer

import pyth
from pyth import autograd

import_peer("torch.utils.checkpoint")


@same_in_pytorch
def test_hooks_replace_gradients_in_order(m):
    a, b, seen = m.rand(2, requires_grad=True), m.rand(2, requires_grad=True), []
    a.register_hook(lambda grad: seen.append(("a", grad)))
    b.register_hook(lambda grad: seen.append(("b", grad)))
    b.register_post_accumulate_grad_hook(lambda leaf: seen.append((leaf is b, leaf.grad.clone())))
    middle = a * 2
    middle.retain_grad()
    middle.register_hook(lambda grad: grad + 1)
    handle = middle.register_hook(lambda grad: grad * 3)
    loss = (middle * b + middle).sum()
    for _ in range(2):
        loss.backward(retain_graph=True)
        handle.remove()
        yield seen, a.grad, middle.grad
    yield m.autograd.grad(loss, a), seen


@same_in_pytorch
def test_hooks_on_views_and_across_changes_in_place(m):
    x, seen = m.rand(4, requires_grad=True), []
    y = x * 2
    y.register_hook(lambda grad: seen.append(("before", grad)))
    y.mul_(5).register_hook(lambda grad: seen.append(("after", grad)))
    first, second = y.split(2)
    second.register_hook(lambda grad: -grad)
    (first + second).sum().backward()
    yield seen, x.grad


@same_in_pytorch
def test_bad_hooks(m):
    x = m.ones(2, requires_grad=True)
    yield error_of(m.ones(1).register_hook, print)
    yield error_of((x * 2).register_post_accumulate_grad_hook, print)
    for hook in (lambda grad: grad[:1], lambda grad: grad.double(), lambda grad: 1 / 0):
        with x.register_hook(hook):
            yield error_of(x.sum().backward), x.grad


def test_a_hook_that_holds_its_graph_is_collected():
    def step():
        middle = pyth.ones(2, requires_grad=True).exp()
        middle.register_hook(lambda grad: grad * middle * loss)
        loss = (middle * middle).sum()
        return weakref.ref(middle)

    middle = step()
    gc.collect()
    assert middle() is None


@same_in_pytorch
def test_data_of_another_dtype(m):
    x = m.ones(2, requires_grad=True)
    x.register_hook(lambda grad: grad * 2)
    x.sum().backward()
    x.data, x.grad = m.ones(3).double(), None
    (x * x).sum().backward()
    yield x, x.grad, isinstance(x, m.DoubleTensor), isinstance(x, m.FloatTensor)
    assert error_of(setattr, x, "data", m.tensor([1])) in (TypeError, RuntimeError)


@same_in_pytorch
def test_small_conveniences(m):
    x = m.autograd.Variable(m.ones(2), requires_grad=True)
    yield x.requires_grad, isinstance(x, m.autograd.Variable), x.is_mps, x.is_meta, x.is_nested
    yield error_of(x.numpy), error_of(x.apply_, abs), x.detach()[:1].apply_(lambda v: v + 2), x
    with m.no_grad():
        yield x.numpy().tolist(), m.is_inference_mode_enabled()
    with m.inference_mode():
        yield m.is_inference_mode_enabled()
    labelled = (x * 2).as_subclass(type("Labelled", (m.Tensor,), {}))
    labelled.sum().backward()
    yield type(labelled).__name__, x.grad, m.is_inference_mode_enabled()


def test_large_gradients_are_added_as_soon_as_they_are_known():
    first, last = (pyth.ones(300_000, requires_grad=True) for _ in range(2))
    first.grad, last.grad, seen = pyth.ones(300_000), pyth.ones(300_000), []
    middle = first * 2
    middle.register_hook(lambda _: seen.append(last.grad[0].item()))
    (middle * last).sum().backward()
    assert (seen, first.grad[0]) == ([3], 3)


def test_a_large_grad_that_the_pass_reads_changes_last():
    first, last = (pyth.ones(300_000, requires_grad=True) for _ in range(2))
    last.grad = pyth.ones(300_000)
    (first * 2 + last).backward(last.grad)
    ((first * last.grad) + last).sum().backward()
    assert (first.grad[0], last.grad[0]) == (4, 3)


@same_in_pytorch
def test_checkpoints_give_the_same_gradients_and_random_numbers(m):
    weight, x, calls = m.rand(3, requires_grad=True), m.rand(3), []

    def block(x, power=2):
        calls.append(power)
        return (x * weight * m.rand(3)).sin() ** power

    def nested(x):
        return m.utils.checkpoint.checkpoint(block, x.exp(), use_reentrant=False, power=3).tanh()

    loss = m.utils.checkpoint.checkpoint(nested, x, use_reentrant=False).sum()
    (slope,) = m.autograd.grad(loss, weight, create_graph=True)
    slope.sum().backward()
    yield loss, slope, weight.grad, m.rand(2)
    calls.clear()
    m.utils.checkpoint.checkpoint_sequential([block] * 5, 2, x, False).sum().backward()
    yield weight.grad, calls, m.rand(2)


def test_a_checkpoint_saves_only_its_arguments():
    x, arrays = pyth.ones(3, requires_grad=True) * 2, []

    def block(x):
        arrays.append(weakref.ref(factor := np.ones(3)))
        return x * pyth.from_numpy(factor)

    loss = pyth.utils.checkpoint.checkpoint(block, x).sum()
    assert arrays[0]() is None
    x += 1
    with pytest.raises(RuntimeError, match="modified in place"):
        loss.backward()


class Cube(autograd.Function):
    @staticmethod
    def forward(ctx, x, factor):
        ctx.save_for_backward(x)
        ctx.factor = factor
        return x**3

    @staticmethod
    @autograd.function.once_differentiable
    def backward(ctx, grad):
        (x,) = ctx.saved_tensors
        return grad * pyth.tensor(ctx.factor * x.numpy().conj() ** 2), None


@pytest.mark.parametrize("values", [[[1.0, -2.0]], 0.5, [1 + 2j]])
def test_gradcheck_tells_right_from_wrong(values):
    x = (pyth.tensor(values) * pyth.ones(1).double()).view(pyth.tensor(values).shape)
    assert autograd.gradcheck(Cube.apply, (x.requires_grad_(), 3))
    assert not autograd.gradcheck(Cube.apply, (x, 2), raise_exception=False)
    with pytest.raises(RuntimeError, match="Jacobian for input 0"):
        autograd.gradcheck(lambda x: x.detach() * 2, x)
    assert (x.tolist(), x.grad) == (values, None)


def test_once_differentiable_refuses_a_second_derivative():
    x = pyth.ones(1, requires_grad=True)
    (slope,) = autograd.grad(Cube.apply(x, 3), x, create_graph=True)
    with pytest.raises(RuntimeError, match="no second derivative"):
        (slope + x).backward()


def test_anomaly_detection_names_the_first_nan():
    x = pyth.zeros(1, requires_grad=True)
    with autograd.detect_anomaly(), pytest.raises(RuntimeError, match="SqrtBackward gave NaN"):
        (x.sqrt() * 0).backward()
    (x.sqrt() * 0).backward()
    assert x.grad.isnan()


@same_in_pytorch
def test_a_dense_leaf_keeps_sparse_gradients_sparse(m):
    table = m.nn.Embedding(5, 2, sparse=True)
    for ids in ([1, 3, 1], [0]):
        (table(m.tensor(ids)) * table(m.tensor([3]))).sum().backward()
        yield table.weight.grad.is_sparse, table.weight.grad.to_dense()
    table.double().zero_grad(set_to_none=False)
    yield table.weight.grad.to_dense()
    table.weight.grad = m.eye(5, 2).double().to_sparse()
    (table(m.tensor([2])).sum() + table.weight.sum()).backward()
    yield table.weight.grad.is_sparse, table.weight.grad


@same_in_pytorch
def test_a_first_grad_is_laid_out_like_its_leaf(m):
    layer = m.nn.Conv2d(2, 3, 2).to(memory_format=m.channels_last)
    layer(m.rand(1, 2, 3, 3)).sum().backward()
    yield layer.weight.grad.stride(), layer.weight.grad
    for leaf in (m.rand(2, 3).t(), m.rand(4, 3)[::2].t(), m.rand(2).expand(3, 2)):
        (leaf.requires_grad_() * m.rand(3, 2)).sum().backward()
        yield leaf.grad.stride(), leaf.grad


@same_in_pytorch
def test_hooks_see_the_grads_of_later_layers(m):
    first, second, seen = m.nn.Linear(1, 1), m.nn.Linear(1, 1), []
    handle = second.register_full_backward_hook(lambda *_: seen.append(second.weight.grad.clone()))
    second(first(m.ones(1, 1))).sum().backward()
    handle.remove()
    middle = first(m.ones(1, 1))
    middle.register_hook(lambda _: seen.append(second.weight.grad.clone()))
    second(middle).sum().backward()
    yield seen
