"""Leaves, passes, and the life of a graph."""

import array
import copy
import gc
import pickle
import threading
import weakref

import numpy as np
import pytest

import pyth
from pyth import autograd


def leaf(*values):
    return pyth.tensor(values or (1.0, 2.0, 3.0), requires_grad=True)


def test_a_result_is_no_leaf_and_names_its_operation():
    x = leaf()
    y = x * 2
    assert (x.is_leaf, x.grad_fn, x.grad) == (True, None, None)
    assert (y.is_leaf, y.requires_grad, y.grad_fn.name()) == (False, True, "MulBackward")
    assert repr(y) == "tensor([2., 4., 6.], grad_fn=<MulBackward>)"
    assert (y.detach().requires_grad, y.data.requires_grad, (y > 1).requires_grad) == (False,) * 3
    with pytest.raises(RuntimeError, match="only a leaf"):
        y.requires_grad = False
    assert y.detach_() is y
    assert y.is_leaf
    assert not y.requires_grad


def test_backward_adds_into_the_same_grad():
    x = leaf()
    (x * x).sum().backward()
    first = x.grad
    (x * 3).backward(pyth.tensor([1.0, 0.0, 2.0]))
    assert x.grad is first
    assert x.grad.tolist() == [5, 4, 12]


def test_no_two_grads_share_memory_with_each_other_or_the_seed():
    x, y, seed = leaf(), leaf(), pyth.ones(3)
    (x + y).backward(seed)
    x.grad.zero_()
    assert y.grad.tolist() == seed.tolist() == [1, 1, 1]
    y.grad.zero_()
    (x + x + x.view(3)).backward(seed)
    assert seed.tolist() == [1, 1, 1]
    z = leaf()
    z.sum().backward()
    assert z.grad.stride() == (1,)


def test_retain_grad_and_inputs_choose_who_collects():
    x, w = leaf(), leaf()
    y, z = x * w, x * 2
    y.retain_grad()
    (y * z).sum().backward(retain_graph=True)
    assert (y.retains_grad, y.grad.tolist(), z.grad) == (True, [2, 4, 6], None)
    x.grad = w.grad = None
    (y * z).sum().backward(inputs=[w, z])
    assert (x.grad, w.grad.tolist(), z.grad.tolist()) == (None, [2, 8, 18], [1, 4, 9])
    assert y.grad.tolist() == [2, 4, 6]


def test_a_leaf_that_was_switched_off_collects_nothing():
    x, w = leaf(), leaf()
    total = (x * w).sum()
    w.requires_grad_(False)
    total.backward()
    assert (w.grad, x.grad.tolist()) == (None, [1, 2, 3])


def test_a_second_pass_needs_the_graph_to_be_retained():
    x = leaf()
    total = (x * x).sum()
    total.backward(retain_graph=True)
    total.backward()
    with pytest.raises(RuntimeError, match="second time"):
        total.backward()
    assert x.grad.tolist() == [4, 8, 12]
    saves_nothing = (x + 1).sum()
    saves_nothing.backward()
    saves_nothing.backward()
    assert x.grad.tolist() == [6, 10, 14]


def test_grad_reaches_inner_tensors_and_leaves_grad_alone():
    x, unused = leaf(), leaf()
    y = x * x
    of_x, of_y = autograd.grad((y * 3).sum(), [x, y], retain_graph=True)
    assert (of_x.tolist(), of_y.tolist(), x.grad) == ([6, 12, 18], [3, 3, 3], None)
    assert autograd.grad(y.sum(), [unused], allow_unused=True) == (None,)
    assert autograd.grad(y.sum(), unused, materialize_grads=True)[0].tolist() == [0, 0, 0]
    with pytest.raises(RuntimeError, match="allow_unused"):
        autograd.grad(y.sum(), unused)


def test_a_branch_that_is_not_asked_for_is_not_run():
    x, w = leaf(), leaf()
    assert autograd.grad((x * (w // 1)).sum(), x)[0].tolist() == [1, 2, 3]


def test_run_backward_starts_every_root_from_ones():
    x, unused = leaf(), leaf()
    y = x * x
    of_x, nothing = autograd.run_backward([y, y, x.sum()], [x, unused], keep_graph=True)
    assert (of_x.tolist(), nothing, x.grad) == ([5, 9, 13], None, None)
    (first,) = autograd.run_backward([y], [x], create_graph=True)
    assert autograd.run_backward([first], [x])[0].tolist() == [2, 2, 2]
    autograd.run_backward([y], [x])
    with pytest.raises(RuntimeError, match="second time"):
        autograd.run_backward([y], [x])
    with pytest.raises(RuntimeError, match="does not require"):
        autograd.run_backward([x * 2], [pyth.ones(3)])


def test_derivatives_of_any_order():
    x = pyth.tensor(0.5, dtype=pyth.float64, requires_grad=True)
    y = (x * 2).exp()
    for order in range(1, 8):
        (y,) = autograd.grad(y, x, create_graph=True)
        assert y.item() == pytest.approx(2**order * np.e)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: (x * 2).backward(), RuntimeError, r"scalar.*\(3,\)"),
        (lambda x: x.detach().sum().backward(), RuntimeError, "does not require"),
        (lambda x: x.backward(pyth.ones(2)), RuntimeError, r"\(2,\).*\(3,\)"),
        (lambda x: x.backward(1.0), TypeError, "float"),
        (lambda x: autograd.grad(x.sum(), []), ValueError, "empty"),
        (lambda x: autograd.grad(x.sum(), 3), TypeError, "int"),
        (lambda x: autograd.backward([x, x], [x]), RuntimeError, "1 gradients for 2"),
        (lambda x: setattr(x, "grad", pyth.ones(2)), ValueError, r"\(2,\)"),
        (lambda x: setattr(x, "grad", pyth.ones(3).double()), TypeError, "float64"),
        (lambda x: setattr(x, "grad", x), ValueError, "own gradient"),
        (lambda x: x.detach().retain_grad(), RuntimeError, "does not require"),
        (lambda x: pyth.add(x, x, out=pyth.empty(3)), RuntimeError, "out cannot"),
        (lambda x: pyth.ones(3, out=x), RuntimeError, "out cannot"),
        (lambda x: pyth.cat([x, x], out=pyth.empty(6)), RuntimeError, "out cannot"),
        (lambda x: pyth.linalg.norm(x, out=pyth.empty(())), RuntimeError, "out cannot"),
        (lambda x: x.resize_(4), RuntimeError, "requires gradients"),
        (lambda x: pyth.empty(0).set_(x), RuntimeError, "requires gradients"),
        (lambda x: x[1:].numpy(), RuntimeError, "detach"),
        (lambda x: copy.deepcopy(x * 2), RuntimeError, "only a leaf"),
    ],
)
def test_bad_requests_raise_and_change_nothing(call, error, message):
    x = leaf()
    with pytest.raises(error, match=message):
        call(x)
    assert (x.tolist(), x.grad, pyth.is_grad_enabled()) == ([1, 2, 3], None, True)


@pytest.mark.parametrize("name", ["half", "bfloat16", "float", "double"])
def test_a_gradient_has_the_type_of_its_tensor(name):
    x = getattr(pyth.tensor([1.0, 2.0]), name)().requires_grad_()
    y = x.half() * x.double() + x.bfloat16() + x.float() + x.type(pyth.float64) + x.long()
    y.sum().backward()
    assert (x.grad.dtype, x.grad.tolist()) == (x.dtype, [5, 7])


def test_copies_by_torch7s_rule_pass_gradients():
    x = leaf(1.0, 2.0, 3.0, 4.0)
    square = pyth.empty(2, 2).copyFloat(x) + pyth.empty(2, 2).double().copy(x)
    square.backward(pyth.tensor([[1.0, 2.0], [3.0, 4.0]]))
    assert x.grad.tolist() == [2, 4, 6, 8]


@pytest.mark.parametrize(
    "text",
    [
        *(f"x.clone().{name}_()" for name in ("normal", "uniform", "cauchy", "exponential")),
        *(f"x.clone().{name}_(x)" for name in ("eq", "ne", "lt", "le", "gt", "ge", "logical_or")),
        "x.clone().log_normal_() + x.clone().geometric_(0.5) + x.clone().random_(5)",
        "pyth.bernoulli(x / 4) + pyth.normal(x, x) + x.clone().bernoulli_()",
    ],
)
def test_what_is_drawn_or_compared_has_a_gradient_of_zero(text):
    x = leaf()
    eval(text, {"pyth": pyth, "x": x}).sum().backward()
    assert x.grad.tolist() == [0, 0, 0]


def test_factories_start_afresh():
    x = leaf()
    made = [pyth.tensor(x), pyth.full_like(x, 2), pyth.randint_like(x, 3), pyth.ones(3).type_as(x)]
    made += [
        getattr(pyth, f"{name}_like")(x) for name in ("empty", "zeros", "ones", "rand", "randn")
    ]
    assert not any(tensor.requires_grad for tensor in made)
    assert pyth.zeros_like(x, requires_grad=True).is_leaf


def test_arguments_are_saved_as_they_were():
    x, key, factors = leaf(), [0, 0], np.array([2, 3], np.float32)
    y = x[key] * factors * np.float32(2)
    key[0], factors[:] = 2, 0
    y.sum().backward()
    assert x.grad.tolist() == [10, 0, 0]


def test_a_released_or_redirected_handle_does_not_disturb_the_graph():
    x, factors = leaf(), pyth.tensor([4.0, 5.0, 6.0])
    y = x * factors * x
    factors.set_(pyth.zeros(7))
    total = y.sum()
    y.release()
    total.backward()
    assert x.grad.tolist() == [8, 20, 36]


def test_assigning_data_keeps_the_leaf():
    x = leaf()
    x.sum().backward()
    x.data = x.data - x.grad
    (x * x).sum().backward()
    assert (x.is_leaf, x.grad.tolist()) == (True, [1, 3, 5])
    x.data, x.grad = pyth.ones(2), None
    (x * 2).sum().backward()
    assert x.grad.tolist() == [2, 2]


def test_copies_and_pickles_are_new_leaves():
    x = leaf()
    x.sum().backward()
    twin, restored = copy.deepcopy(x), pickle.loads(pickle.dumps(x * 2))
    (twin * 2).sum().backward()
    assert (twin.grad.tolist(), x.grad.tolist()) == ([3, 3, 3], [1, 1, 1])
    assert (restored.is_leaf, restored.requires_grad) == (True, True)


class Doubling(autograd.Function):
    @staticmethod
    def forward(ctx, x):
        ctx.kept = x
        return x + x

    @staticmethod
    def backward(ctx, grad):
        return grad


@pytest.mark.parametrize(
    ("step", "count"),
    [
        (lambda y: y * 1.0, 300_000),
        (lambda y: y.view(1).mul_(1.0)[...], 30_000),
        (lambda y: y.unbind()[0][None], 30_000),
        (Doubling.apply, 30_000),
    ],
)
def test_long_chains_run_and_are_freed_on_a_small_stack(step, count):
    x, failures = leaf(1.0), []

    def run():
        try:
            for differentiates in (True, False):
                y = x.clone()
                for _ in range(count):
                    y = step(y)
                if differentiates:
                    y.backward()
                del y
        except BaseException as error:
            failures.append(error)

    before = threading.stack_size(512 * 1024)
    thread = threading.Thread(target=run)
    thread.start()
    threading.stack_size(before)
    thread.join()
    assert (failures, x.grad.tolist()) == ([], [1])


def test_graphs_are_freed_without_the_collector():
    gc.disable()
    try:
        x = pyth.randn(3, 3, requires_grad=True)
        y = pyth.linalg.svd(x.exp()).S.sigmoid().clone()
        y[1:].mul_(y[:2].clone())
        y.retain_grad()
        y.sum().backward(create_graph=True)
        watched = [weakref.ref(item) for item in (x, y, x.grad, y.grad_fn, x.grad.grad_fn)]
        del x, y
        assert [ref() for ref in watched] == [None] * 5
    finally:
        gc.enable()


def test_a_pass_frees_the_values_that_were_saved():
    memory = np.ones(3, np.float32)
    watched = weakref.ref(memory)
    total = (leaf() * pyth.from_numpy(memory)).sum()
    del memory
    assert watched() is not None
    total.backward()
    assert watched() is None


def test_threads_add_into_one_leaf():
    w = pyth.ones(200_000, requires_grad=True)

    def work():
        for _ in range(25):
            (w * 2).sum().backward()

    threads = [threading.Thread(target=work) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert w.grad.unique().tolist() == [200]


def test_counters_and_other_sequences_may_change_after_use():
    x, counter, key = leaf(), pyth.tensor(0), array.array("q", [0, 0])
    total = x[key].sum()
    key[0] = 1
    for _ in range(3):
        total = total + x[counter] * counter + x.narrow(0, counter, 1).sum()
        counter += 1
    total.backward()
    assert x.grad.tolist() == [3, 2, 3]


def test_inputs_may_have_names_and_a_grad_may_be_deleted():
    x = leaf()
    assert autograd.grad(x.sum(), {"x": x})["x"].tolist() == [1, 1, 1]
    x.sum().backward(inputs={"x": x})
    assert x.grad.tolist() == [1, 1, 1]
    del x.grad
    assert x.grad is None


def test_a_long_chain_of_grads_is_freed():
    last = pyth.zeros(1)
    first = weakref.ref(last)
    for _ in range(200_000):
        holder = pyth.zeros(1)
        holder.grad, last = last, holder
    del holder, last
    assert first() is None


def shrunken_grad():
    grad = pyth.zeros(2)
    grad.storage().resize_(1)
    return grad


@pytest.mark.parametrize("bad_grad", [lambda: pyth.zeros(1).expand(2), shrunken_grad])
@pytest.mark.parametrize("place", range(3))
def test_a_grad_that_cannot_be_added_to_leaves_the_others_alone(bad_grad, place):
    leaves = [pyth.ones(2, requires_grad=True) for _ in range(3)]
    total = sum(leaves).sum()
    bad, (with_grad, without) = leaves.pop(place), leaves
    bad.grad, with_grad.grad = bad_grad(), pyth.ones(2)
    with pytest.raises((ValueError, IndexError), match="backward: grad"):
        total.backward()
    assert (with_grad.grad.tolist(), without.grad) == ([1, 1], None)


def test_a_gradient_too_large_for_memory_leaves_the_other_grads_alone():
    first, last = (pyth.ones(2, requires_grad=True) for _ in range(2))
    huge = pyth.ones(1).expand(2**58).requires_grad_()
    roots = [first * 1, huge.view(-1), last * 1]
    with pytest.raises(MemoryError):
        pyth.autograd.backward(roots, [pyth.ones(1).expand(root.shape) for root in roots])
    assert (first.grad, huge.grad, last.grad) == (None, None, None)


def test_a_pass_may_start_from_a_grad_that_it_adds_to():
    a, b = (pyth.ones(2, requires_grad=True) for _ in range(2))
    for seeded in (a, b):
        a.grad, b.grad = pyth.ones(2), pyth.ones(2)
        (a + b).backward(seeded.grad)
        assert a.grad.tolist() == b.grad.tolist() == [2, 2]
