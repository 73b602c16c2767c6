"""Gradients through sparse tensors, against PyTorch's through the dense equivalents."""

import copy
import gc
import weakref

import numpy as np
import pytest
from support.oracle import assert_matches, torch
from support.sparse_cases import assert_same_entries, ours, random_sparse

import pyth


def hybrid(lib, a):
    return a if lib is torch else a.to_dense().to_sparse(1)


def summed(lib, a, dim):
    return a.sum(dim) if lib is torch else lib.sparse.sum(a, dim)


# Each takes the library, two sparse 4 x 4 tensors and a dense one.
CALLS = {
    "to_dense": lambda lib, a, b, d: a,
    "mm": lambda lib, a, b, d: lib.sparse.mm(a, d),
    "mm, transposed": lambda lib, a, b, d: lib.mm(a.t(), d.t()),
    "mm, dense first": lambda lib, a, b, d: d @ a,
    "mm, both sparse": lambda lib, a, b, d: a @ b,
    "mm, twice": lambda lib, a, b, d: a @ (a @ d),
    "mv": lambda lib, a, b, d: a @ d[0],
    "addmm": lambda lib, a, b, d: lib.addmm(d[0], a, d, beta=0.5, alpha=-2),
    "addmm, beta 0": lambda lib, a, b, d: lib.addmm(d, a, d, beta=0),
    "add": lambda lib, a, b, d: lib.add(a, b, alpha=3) - a,
    "add to dense": lambda lib, a, b, d: (d - a) * (b + d),
    "add in place": lambda lib, a, b, d: (d * 2).add_(a.clone().sub_(b)),
    "mul": lambda lib, a, b, d: a * b * d[1] * d[0, 0],
    "mul in place": lambda lib, a, b, d: (-a).mul_(3).div_(2),
    "functions": lambda lib, a, b, d: (a.tanh() / 3) ** 2 + b.clone().sin_(),
    "sum": lambda lib, a, b, d: a.sum() * summed(lib, b, 0).to_dense(),
    "select": lambda lib, a, b, d: a[1] * b.select(1, 2),
    "hybrid": lambda lib, a, b, d: summed(lib, hybrid(lib, a) * d, 1),
    "to_sparse": lambda lib, a, b, d: d if lib is torch else d.to_sparse(),
    "sparse_mask": lambda lib, a, b, d: a if lib is torch else a.sparse_mask((a + b).coalesce()),
}


def densified(index, values, size):
    return torch.zeros(size, dtype=values.dtype).index_put(tuple(index), values, accumulate=True)


def gradients(lib, total, leaves):
    found = lib.autograd.grad(total, leaves, create_graph=True, allow_unused=True)
    return [leaf * 0 if one is None else one for leaf, one in zip(leaves, found, strict=True)]


@pytest.mark.parametrize("name", CALLS)
def test_three_orders_reach_the_values_and_the_dense_operand(name):
    rng = np.random.default_rng(0)
    for count in (0, 1, 9, 30):
        index = torch.tensor(rng.integers(4, size=(2, 2, count)))
        numbers = [torch.tensor(rng.uniform(-1, 1, size)) for size in (count, count, (4, 4))]
        results = []
        for lib, make, given in (
            (pyth, pyth.sparse_coo_tensor, ours([index, *numbers])),
            (torch, densified, [index, *numbers]),
        ):
            leaves = [leaf.requires_grad_() for leaf in given[1:]]
            a, b = (make(given[0][i], leaves[i], (4, 4)) for i in (0, 1))
            found, every = [CALLS[name](lib, a, b, leaves[2]).to_dense()], []
            for _ in range(3):
                found = gradients(lib, sum((one / 4 + 1).sin().sum() for one in found), leaves)
                every += [one.detach() for one in found]
            results.append(tuple(every))
        assert_matches(*results, (name, count))


@pytest.mark.kernels
@pytest.mark.parametrize("name", ["float32", "float64", "bfloat16"])
@pytest.mark.parametrize("width", [0, 1, 3, 8, 21])
def test_the_grad_of_a_leaf_is_pytorchs(name, width):
    rng = np.random.default_rng(1)
    for count in (0, 3, 12):
        a = random_sparse(rng, (3, 5), name=name, count=count).clone()
        b, seed = (torch.tensor(rng.integers(-1, 2, (n, width))).to(a.dtype) for n in (5, 3))
        x, y = ours(a).requires_grad_(), ours(b).requires_grad_()
        a, b = a.float().requires_grad_(), b.float().requires_grad_()
        for _ in range(2):
            pyth.sparse.mm(x, y).backward(ours(seed))
            x.to_dense().square().sum().backward()
            torch.sparse.mm(a.coalesce(), b).backward(seed.float())
            a.coalesce().to_dense().square().sum().backward()
        assert (x.is_leaf, x.grad_fn, x.grad.is_coalesced()) == (True, None, True)
        assert_same_entries(x.grad, a.grad.coalesce().to(seed.dtype))
        assert_matches(y.grad, b.grad.to(seed.dtype))


@pytest.mark.kernels
def test_a_long_list_has_the_same_gradient_on_any_number_of_threads(set_threads):
    rng = np.random.default_rng(2)
    index, values = rng.integers(300, size=(2, 9001)), pyth.ones(9001, requires_grad=True)
    dense, seed = rng.integers(-9, 9, (2, 300, 37)).astype("float32")
    for threads in (1, 3):
        set_threads(threads)
        result = pyth.sparse_coo_tensor(index, values) @ pyth.tensor(dense)
        (found,) = pyth.autograd.grad(result, values, pyth.tensor(seed))
        assert np.array_equal(found, (seed @ dense.T)[tuple(index)])


def leaf():
    """[[2, 0], [0, 4]], with a duplicate."""
    return pyth.sparse_coo_tensor([[1, 0, 1], [1, 0, 1]], [1.0, 2.0, 3.0], requires_grad=True)


def diagonal(tensor):
    assert tensor.is_sparse
    return tensor.detach().to_dense().diagonal().tolist()


def test_second_derivatives_with_respect_to_a_sparse_tensor():
    s = leaf()
    (first,) = pyth.autograd.grad((s @ pyth.eye(2)).pow(3).sum(), s, create_graph=True)
    (second,) = pyth.autograd.grad(pyth.sparse.sum(first), [s])
    assert (diagonal(first), diagonal(second)) == ([12, 48], [12, 24])


def test_a_sparse_root_takes_a_sparse_or_a_dense_gradient():
    seed = pyth.tensor([[1.0, 7.0], [7.0, 10.0]])
    for gradient in (seed, seed.to_sparse()):
        s = leaf()
        (s * 3).backward(gradient)
        s.to_dense().backward(gradient, inputs=s)
        assert diagonal(s.grad) == [4, 40]


def test_a_sparse_root_of_several_elements_needs_a_gradient():
    one_entry = pyth.sparse_coo_tensor([[0]], [1.0], (5,), requires_grad=True)
    with pytest.raises((RuntimeError, ValueError)):
        (one_entry * 2).backward()


def test_only_values_without_an_underscore_has_history():
    s = leaf()
    assert not s._values().requires_grad and not s.detach().requires_grad
    (s.coalesce().values() * pyth.tensor([5.0, 6.0])).sum().backward()
    assert diagonal(s.grad) == [5, 6]


def test_a_computed_tensor_can_retain_its_gradient_or_forget_its_history():
    middle = leaf() * 2
    middle.retain_grad()
    middle.to_dense().square().sum().backward()
    assert (diagonal(middle.grad), middle.retains_grad, middle.is_leaf) == ([8, 16], True, False)
    assert repr(middle).endswith("grad_fn=<MulBackward>)")
    assert middle.detach_() is middle and not middle.requires_grad


@pytest.mark.parametrize("clear", [lambda s: s.grad.zero_(), lambda s: setattr(s, "grad", None)])
def test_descent_on_a_sparse_leaf(clear):
    s = leaf()
    for _ in range(2):
        (s @ pyth.eye(2)).square().sum().backward()
        with pyth.no_grad():
            s -= 0.25 * s.grad
        clear(s)
    assert (diagonal(s), s.is_leaf, s.requires_grad) == ([0.5, 1], True, True)


def test_a_leaf_that_keeps_its_indices_stays_in_earlier_graphs():
    s = leaf()
    total = s.to_dense().sum()
    with pyth.no_grad():
        s += s
    total.backward()
    assert (diagonal(s), diagonal(s.grad)) == ([4, 8], [1, 1])


def test_grad_can_be_changed_in_place_and_is_copied():
    s = leaf()
    s.to_dense().sum().backward()
    s.grad.mul_(3)
    assert diagonal(s.grad) == diagonal(copy.deepcopy(s).grad) == [3, 3]


def test_a_leaf_refuses_change_in_place():
    s = leaf()
    for change in (s.zero_, s.neg_, s.abs_, lambda: s.add_(s), lambda: s.copy_(s.detach())):
        with pytest.raises(RuntimeError, match="leaf"):
            change()
    assert diagonal(s) == [2, 4]


@pytest.mark.parametrize("part", ["_indices", "_values"])
def test_changing_a_saved_part_raises(part):
    s, dense = leaf(), pyth.ones(2, 2, requires_grad=True)
    total = (s @ dense).sum()
    getattr(s, part)().zero_()
    with pytest.raises(RuntimeError, match="in-place"):
        total.backward()


def test_nothing_is_recorded_under_no_grad():
    s, values = leaf(), pyth.ones(1, requires_grad=True)
    with pyth.no_grad():
        made = [s * 2, s.to_dense(), s @ pyth.eye(2), pyth.sparse_coo_tensor([[0]], values)]
    assert not any(one.requires_grad for one in made)


def test_a_function_can_take_and_save_a_sparse_tensor():
    class Square(pyth.autograd.Function):
        @staticmethod
        def forward(ctx, s):
            ctx.save_for_backward(s)
            return (s * s).to_dense()

        @staticmethod
        def backward(ctx, gradient):
            return 2 * ctx.saved_tensors[0] * gradient

    s = leaf()
    (first,) = pyth.autograd.grad(Square.apply(s).sum(), s, create_graph=True)
    first.sum().backward()
    assert (diagonal(first), diagonal(s.grad)) == ([4, 8], [2, 2])


def test_the_cost_of_gradients_follows_the_entries():
    index, size = [[5, 10**17, 5], [10**17, 5, 10**17]], (10**18, 10**18)
    s = pyth.sparse_coo_tensor(index, [1.0, 2.0, 3.0], size, requires_grad=True)
    pyth.sparse.sum(s @ s + s * s.t()).backward()
    assert s.grad.values().tolist() == [8, 16]


def test_a_graph_holds_no_cycles():
    gc.disable()
    try:
        s = leaf()
        (s @ pyth.eye(2)).sum().backward()
        references = weakref.ref(s), weakref.ref(s.grad)
        del s
        assert [reference() for reference in references] == [None, None]
    finally:
        gc.enable()


def diagonal_leaf():
    return pyth.sparse_coo_tensor([[0, 1], [0, 1]], [1.0, 2.0], (2, 2), requires_grad=True)


@pytest.mark.parametrize(
    "change",
    [
        lambda s: s.add_(pyth.ones(2, 2).to_sparse()),
        lambda s: s.copy_(pyth.eye(2).flip(0).to_sparse()),
        lambda s: s.zero_().add_(pyth.ones(2, 2).to_sparse()),
        lambda s: s._indices()[1].copy_(pyth.tensor([1, 0])),
    ],
)
@pytest.mark.parametrize("used_again", [False, True])
def test_a_leaf_whose_indices_changed_fails_its_earlier_graphs(change, used_again):
    s, weights = diagonal_leaf(), pyth.tensor([[1.0, 2.0], [3.0, 4.0]])
    total = (s.to_dense() * weights).sum()
    with pyth.no_grad():
        change(s)
    if used_again:
        total = total + s.sum()
    for ask in (
        total.backward,
        lambda: total.backward(inputs=s),
        lambda: pyth.autograd.grad(total, s, allow_unused=True),
    ):
        with pytest.raises(RuntimeError, match="in-place operation has changed"):
            ask()
    assert s.grad is None
    (s.to_dense() * weights).sum().backward()
    assert s.grad.to_dense().equal(weights * s.detach().to_dense().ne(0))


def test_a_leaf_that_gains_entries_keeps_its_grad():
    s = diagonal_leaf()
    s.sum().backward()
    with pyth.no_grad():
        s.add_(pyth.ones(2, 2).to_sparse())
    assert s.grad.to_dense().tolist() == [[1, 0], [0, 1]]


@pytest.mark.parametrize(("size", "entries"), [((0, 3), 0), ((3, 0), 0), ((3, 0), 2)])
def test_a_dimension_of_zero_has_its_gradient(size, entries):
    values = pyth.ones(entries, *size[1:], requires_grad=True)
    s = pyth.sparse_coo_tensor(pyth.arange(entries)[None], values, size)
    for dense in (s.to_dense(), pyth.zeros(size) + s, pyth.zeros(size).add_(s)):
        assert pyth.autograd.grad(dense.sum(), values)[0].shape == values.shape
