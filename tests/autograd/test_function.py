"""Operations whose derivative the user writes."""

import gc
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import pyth
from pyth.autograd import Function, grad


def leaf():
    return pyth.tensor([1.0, 2.0, 3.0], dtype=pyth.float64, requires_grad=True)


def function(forward, backward=None, **members):
    members = {"forward": forward, "backward": backward or Function.backward, **members}
    return type("Mine", (Function,), {name: staticmethod(f) for name, f in members.items()}).apply


class ScaledExp(Function):
    @staticmethod
    def forward(ctx, x, scale):
        assert not pyth.is_grad_enabled()
        result = pyth.from_numpy(np.exp(x.detach().numpy() * scale))
        ctx.save_for_backward(result, None)
        ctx.scale = scale
        return result

    @staticmethod
    def backward(ctx, gradient):
        assert ctx.needs_input_grad == (True, False)
        result, _ = ctx.saved_tensors
        return gradient * result * ctx.scale, None


def test_a_saved_result_gives_higher_derivatives():
    x = leaf()
    y = ScaledExp.apply(x, scale=2)
    assert y.grad_fn.name() == "ScaledExpBackward"
    for order in (1, 2, 3):
        (y,) = grad(y.sum(), x, create_graph=True)
        np.testing.assert_allclose(y.tolist(), 2**order * np.exp([2, 4, 6]))


def test_nothing_is_recorded_without_need():
    assert not ScaledExp.apply(leaf().detach(), 2).requires_grad
    with pyth.no_grad():
        assert not ScaledExp.apply(leaf(), 2).requires_grad


def test_saved_tensors_are_checked_freed_and_in_no_cycle():
    y = ScaledExp.apply(leaf(), 2)
    y.sum().backward()
    with pytest.raises(RuntimeError, match="second time"):
        y.sum().backward()
    with pytest.raises(RuntimeError, match="in-place"):
        ScaledExp.apply(leaf(), 2).add_(1).sum().backward()
    gc.disable()
    watched = weakref.ref(ScaledExp.apply(leaf(), 2).grad_fn)
    gc.enable()
    assert watched() is None


@pytest.mark.parametrize("materializes", [True, False])
def test_several_results(materializes):
    seen = []

    def forward(ctx, x):
        constant = x * 4
        ctx.mark_non_differentiable(constant)
        ctx.set_materialize_grads(materializes)
        return x * 2, x * 3, constant, x.long(), "note"

    def backward(ctx, *gradients):
        seen.extend(g if g is None else g.tolist() for g in gradients)
        return gradients[1] * 3

    x = leaf()
    results = function(forward, backward)(x)
    assert [r.requires_grad for r in results[:4]] == [True, True, False, False]
    results[1].sum().backward()
    blank = [0, 0, 0] if materializes else None
    assert (seen, x.grad.tolist()) == ([blank, [1, 1, 1], blank, blank, None], [3, 3, 3])


def test_setup_context_sees_defaults():
    def setup(ctx, inputs, output):
        ctx.factor = inputs[1]

    scale = function(
        lambda x, factor=5: x * factor, lambda ctx, g: (g * ctx.factor, None), setup_context=setup
    )
    x = leaf()
    assert grad(scale(x).sum(), x)[0].tolist() == [5, 5, 5]


def test_a_dirty_view_rewrites_its_base():
    def forward(ctx, x):
        ctx.mark_dirty(x)
        return x.mul_(2)

    double, x = function(forward, lambda ctx, g: g * 2), leaf()
    y = x.clone()
    part = y[1:]
    assert double(part) is part
    assert grad(y.sum(), x)[0].tolist() == [1, 2, 2]
    with pytest.raises(RuntimeError, match="leaf"):
        double(x)
    assert x.tolist() == [1, 2, 3]


def test_returning_an_argument_gives_a_new_tensor_that_cannot_be_changed():
    reverse, x = function(lambda ctx, x: x, lambda ctx, g: -g), leaf()
    y = reverse(x)
    assert (y is x, x.is_leaf, grad(y[1:].sum(), x)[0].tolist()) == (False, True, [0, -1, -1])
    inner = x.clone()
    y = reverse(inner)
    with pytest.raises(RuntimeError, match="Function"):
        y.mul_(2)
    inner.mul_(2)
    with pytest.raises(RuntimeError, match="Function"):
        y.sum()


def test_backward_may_make_a_pass_of_its_own():
    def backward(ctx, gradient):
        (x,) = ctx.saved_tensors
        with pyth.enable_grad():
            return grad(x.sin(), x, gradient)

    def forward(ctx, x):
        ctx.save_for_backward(x)
        return x.sin()

    x = leaf()
    function(forward, backward)(x).sum().backward()
    np.testing.assert_allclose(x.grad.numpy(), np.cos([1, 2, 3]))


def test_memory_that_backward_returns_is_not_taken_over():
    kept, x = np.ones(3), leaf()
    for _ in range(2):
        function(lambda ctx, x: x + 0, lambda ctx, g: pyth.from_numpy(kept))(x).sum().backward()
    assert (kept.tolist(), x.grad.tolist()) == ([1, 1, 1], [2, 2, 2])


@pytest.mark.parametrize(
    ("backward", "error", "message"),
    [
        (None, NotImplementedError, "backward"),
        (lambda ctx, g: g, RuntimeError, "1 gradients for 2"),
        (lambda ctx, g: (g, g), RuntimeError, "argument 1"),
        (lambda ctx, g: (g[:2], None), RuntimeError, r"Mine.*\(2,\).*\(3,\)"),
        (lambda ctx, g: (1.0, None), TypeError, "float"),
        (lambda ctx, g: 1 / 0, ZeroDivisionError, "zero"),
    ],
)
def test_a_faulty_backward_raises_and_changes_no_grad(backward, error, message):
    x, other = leaf(), leaf()
    total = function(lambda ctx, x, n: x * n, backward)(x, 2).sum() + other.sum()
    with pytest.raises(error, match=message):
        total.backward()
    assert (x.grad, other.grad, pyth.is_grad_enabled()) == (None, None, True)


@pytest.mark.parametrize("kind", ["sparse", "quantized"])
def test_a_saved_tensor_of_another_kind_is_checked_too(kind):
    def forward(ctx, x, factors):
        ctx.save_for_backward(factors)
        return x * factors.to_dense() if factors.is_sparse else x * factors.dequantize()

    def backward(ctx, gradient):
        return forward(pyth.autograd.FunctionCtx(()), gradient, *ctx.saved_tensors), None

    x, twos = leaf(), pyth.full((3,), 2.0)
    quantized = pyth.quantize_per_tensor(twos, 1.0, 0, pyth.qint8)
    factors = twos.to_sparse() if kind == "sparse" else quantized
    total = function(forward, backward)(x, factors).sum()
    assert grad(total, x, retain_graph=True)[0].tolist() == [2, 2, 2]
    (factors.values() if factors.is_sparse else factors).copy_(pyth.full((3,), 5.0))
    with pytest.raises(RuntimeError, match="in-place"):
        total.backward()


def test_a_saved_leaf_keeps_its_grad():
    def forward(ctx, x):
        with pyth.enable_grad():
            inner = x.detach().requires_grad_()
            ctx.save_for_backward(x, inner, result := inner * inner)
        return result.detach()

    def backward(ctx, gradient):
        x, inner, result = ctx.saved_tensors
        x.retain_grad()
        result.backward(gradient)
        return inner.grad

    x = leaf()
    function(forward, backward)(x).sum().backward()
    x.sum().backward()
    assert x.grad.tolist() == [3, 5, 7]


def test_a_dirty_write_is_counted_even_when_nothing_is_recorded():
    def forward(ctx, x):
        ctx.mark_dirty(x)
        x.detach().numpy()[:] *= 2
        return x

    x = leaf()
    total = (x * x).sum()
    with pyth.no_grad():
        function(forward)(x)
    with pytest.raises(RuntimeError, match="in-place"):
        total.backward()


def test_results_that_view_other_memory_cannot_be_changed():
    captured = leaf()
    for result in function(lambda ctx, x: (y := x * 2, y[:2], captured[:], captured))(leaf())[1:]:
        with pytest.raises(RuntimeError, match="Function"):
            result.mul_(5)
    assert (captured.tolist(), captured.is_leaf) == ([1, 2, 3], True)


def test_a_result_in_an_attribute_has_its_history():
    def forward(ctx, x):
        ctx.result = x.exp()
        return ctx.result

    x = leaf()
    (first,) = grad(function(forward, lambda ctx, g: g * ctx.result)(x).sum(), x, create_graph=True)
    np.testing.assert_allclose(grad(first.sum(), x)[0].numpy(), np.exp([1, 2, 3]))


def test_threads_share_a_graph():
    together = threading.Barrier(3, timeout=30)

    def forward(ctx, x):
        ctx.save_for_backward(x)
        return x * x

    def backward(ctx, gradient):
        time.sleep(together.wait() / 100)
        return gradient * 2 * ctx.saved_tensors[0]

    x = leaf()
    total = function(forward, backward)(x).sum()
    with ThreadPoolExecutor(3) as pool:
        found = pool.map(lambda _: grad(total, x, retain_graph=True)[0].tolist(), range(3))
    assert list(found) == [[2, 4, 6]] * 3


class Layer:
    """Its function's context refers to it."""

    class Double(pyth.autograd.Function):
        @staticmethod
        def forward(ctx, x, layer):
            ctx.layer, ctx.result = layer, x * 2
            result = ctx.result if layer.keeps_in_context else ctx.result.clone()
            ctx.save_for_backward(result)
            return result

        @staticmethod
        def backward(ctx, grad):
            return grad * 2, None

    def __init__(self, x, keeps):
        self.keeps_in_context = keeps is None
        result = self.Double.apply(x, self)
        self.kept = keeps and keeps(result)


@pytest.mark.parametrize(
    "keeps",
    [
        None,
        lambda y: y,
        lambda y: y[1:],
        lambda y: (y * y).exp().sum(),
        lambda y: y.to_sparse() * y,
        lambda y: y.grad_fn,
        lambda y: pyth.zeros(2, len(y))[0].copy_(y),
    ],
)
def test_a_cycle_through_the_context_is_collected(keeps):
    x = leaf()
    watched = weakref.ref(Layer(x, keeps))
    gc.collect()
    assert watched() is None


def test_the_collector_spares_a_cycle_that_a_result_leads_to():
    x = leaf()
    total = Layer(x, lambda y: y).kept.sum()
    gc.collect()
    total.backward()
    assert x.grad.tolist() == [2] * len(x)
