"""Matrix products with sparse factors."""

import numpy as np
import pytest
from support import THREAD_COUNTS, assert_same, run_python
from support.oracle import ALL_TYPES, assert_matches, torch
from support.sparse_cases import check, check_as_dense, ours, random_sparse, small_values
from support.strategies import for_all, one_of, rngs

import pyth

for_all_sizes = for_all(15, rng=rngs, **dict.fromkeys("mkn", one_of(1, 2, 3, 5, 9, 33, 0)))


@pytest.mark.kernels
@pytest.mark.parametrize("name", [name for name in ALL_TYPES if name != "bool"])
@for_all_sizes
def test_mm_equals_the_dense_product(name, m, k, n, rng):
    a, b = random_sparse(rng, (m, k), name=name), random_sparse(rng, (k, n), name=name)
    left, right = small_values(rng, (m, k), name), small_values(rng, (k, n), name)
    check_as_dense(lambda lib, a, b: lib.mm(a, b), a, right, sparse=False)
    check_as_dense(lambda lib, a, b: a @ b, left, b, sparse=False)
    check_as_dense(lambda lib, a, b: a.mm(b), a, b, sparse=True)


@pytest.mark.filterwarnings("ignore:Sparse CSR")
@for_all_sizes
def test_every_spelling_matches_pytorch(m, k, n, rng):
    a, b = random_sparse(rng, (m, k)), small_values(rng, (k, n), "float32")
    check(lambda lib, a, b: lib.sparse.mm(a, b), a, b)
    check(lambda lib, a, b: lib.sparse.mm(a, b), a, b.to_sparse())
    check(lambda lib, a, b: lib.matmul(a, b), a, b)
    check(lambda lib, a, b: lib.mm(a, b, out=lib.empty(0)), a, b)
    vector = small_values(rng, (k,), "float32")
    check_as_dense(lambda lib, a, v: a.mv(v), a, vector, sparse=False)
    check_as_dense(lambda lib, a, v: v @ a.t(), a, vector, sparse=False)
    for size in [(m, n), (n,), (m, 1), ()]:
        c = small_values(rng, size, "float32")
        check(lambda lib, c, a, b: lib.addmm(c, a, b), c, a, b)
        check(lambda lib, c, a, b: lib.sparse.addmm(c, a, b, beta=0.5, alpha=-2), c, a, b)
    c = small_values(rng, (m, n), "float32")
    check_as_dense(lambda lib, c, a, b: c.addmm_(a, b, beta=2), c, a, b, sparse=False)


def test_a_beta_of_zero_ignores_nan():
    eye = pyth.eye(2)
    result = pyth.addmm(pyth.full((2, 2), np.nan), eye.to_sparse(), eye, beta=0)
    assert_matches(result, torch.eye(2))


def test_the_result_may_overwrite_a_factor():
    swap, dense = pyth.eye(2).flip(0).to_sparse(), pyth.tensor([[1.0, 2.0], [3.0, 4.0]])
    assert pyth.mm(swap, dense, out=dense).tolist() == [[3, 4], [1, 2]]
    assert dense.addmm_(swap, dense).tolist() == [[4, 6], [4, 6]]


@pytest.mark.kernels
@pytest.mark.parametrize("width", [1, 7, 70])
def test_each_row_is_added_in_the_order_of_the_entries(width, set_threads):
    rng = np.random.default_rng(2)
    index, values = rng.integers(301, size=(2, 9001)), rng.standard_normal(9001, "float32")
    dense, expected = rng.standard_normal((301, width), "f"), np.zeros((301, width), "f")
    np.add.at(expected, index[0], values[:, None] * dense[index[1]])
    for threads in THREAD_COUNTS:
        set_threads(threads)
        assert_same(pyth.sparse_coo_tensor(index, values) @ pyth.tensor(dense), expected)


def test_half_precision_is_added_up_in_single():
    row = torch.sparse_coo_tensor([[0] * 5000] * 2, [1.0] * 5000, check_invariants=True)
    assert (ours(row.half()) @ pyth.ones(1, 1).half()).item() == 5000


@pytest.mark.parametrize(("width", "density"), [(40, 0.3), (2000, 0.004), (50_000, 0.0002)])
def test_a_product_of_two_and_its_gradients_equal_the_dense_ones(width, density):
    rng = np.random.default_rng(width)
    a, b, seed = (
        rng.integers(1, 9, size) * (rng.random(size) < share) * 1.0
        for size, share in [((20, 300), 0.02), ((300, width), density), ((20, width), 1)]
    )
    left, right = (pyth.tensor(factor).to_sparse().requires_grad_() for factor in (a, b))
    product = left @ right
    assert np.array_equal(product.indices(), np.nonzero(a @ b))
    assert np.array_equal(product.detach().to_dense(), a @ b)
    product.backward(pyth.tensor(seed))
    assert np.array_equal(left.grad.to_dense(), seed @ b.T * (a != 0))
    assert np.array_equal(right.grad.to_dense(), a.T @ seed * (b != 0))


@pytest.mark.parametrize("with_gradients", [False, True])
def test_a_product_of_two_never_holds_all_its_terms(with_gradients):
    program = f"""
        import pyth
        def peak():
            return int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) * 1024
        pyth.manual_seed(0)
        s = pyth.sparse_coo_tensor(pyth.randint(2000, (2, 200_000)), pyth.rand(200_000)).coalesce()
        before = peak()
        product = s.requires_grad_({with_gradients}) @ s
        if product.requires_grad:
            product.values().sum().backward()
        print((peak() - before) / (product._nnz() * (8 + 8 + 4)))
    """
    assert 1 <= float(run_python(program)) < 2


def test_a_linear_layer_takes_sparse_features():
    features, layer = pyth.tensor([[0.0, 2.0, 0.0], [1.0, 0.0, 0.0]]), pyth.nn.Linear(3, 4)
    result = layer(features.to_sparse())
    result.sum().backward()
    weight, bias = (parameter.detach().numpy() for parameter in layer.parameters())
    np.testing.assert_allclose(result.detach(), features.numpy() @ weight.T + bias, atol=1e-6)
    assert layer.weight.grad.tolist() == [[1, 2, 0]] * 4
