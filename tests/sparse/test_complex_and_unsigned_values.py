import pickle

import numpy as np
import pytest
from support import seeded

import pyth

NAMES = ["uint16", "uint32", "uint64", "complex64", "complex128"]
every_dtype = pytest.mark.parametrize("name", NAMES)
pytestmark = pytest.mark.filterwarnings("error")


def sample(name, seed):
    """A matrix with duplicates, and its dense array. Sums wrap around, or are exact."""
    rng = seeded(name, seed)
    index = rng.integers(4, size=(2, 12))
    if "complex" in name:
        values = (rng.integers(-3, 4, 12) + 1j * rng.integers(-3, 4, 12)).astype(name)
    else:
        values = rng.integers(0, np.iinfo(name).max, 12, name)
    np.add.at(dense := np.zeros((4, 4), name), tuple(index), values)
    return pyth.sparse_coo_tensor(index, values, (4, 4)), dense


def assert_holds(tensor, array):
    found = tensor.detach().to_dense().numpy()
    assert (found.dtype, found.tolist()) == (array.dtype, array.tolist())


@every_dtype
def test_conversions(name):
    sparse, array = sample(name, 0)
    dense = pyth.tensor(array)
    for same in sparse, sparse.coalesce(), dense.to_sparse(), dense.to_sparse(1), sparse.t().t():
        assert_holds(pickle.loads(pickle.dumps(same)), array)
    assert_holds(sparse.coalesce().cdouble(), array.astype("complex128"))
    assert_holds(sparse[2], array[2])
    assert sparse.is_complex() == ("complex" in name)


@every_dtype
def test_arithmetic(name):
    (a, x), (b, y) = sample(name, 0), sample(name, 1)
    for other in b, pyth.tensor(y):
        assert_holds(a + other, x + y)
        assert_holds(other - a, y - x)
        assert_holds(a * other, x * y)
        assert_holds(a @ other, x @ y)
        assert_holds(other @ a, y @ x)
    total = {"uint16": "int64", "uint32": "int64"}.get(name, name)
    assert_holds(a.sum(0), x.sum(0, total))
    assert_holds(a.sum(), x.sum(dtype=total))
    assert_holds(a.conj(), x.conj())
    if "complex" in name:
        assert_holds(2j * a / 4, 2j * x / 4)
        np.testing.assert_allclose(a.abs().to_dense(), abs(x), 1e-6)
        with pytest.raises(NotImplementedError, match="positive scalar"):
            a**1j


@pytest.mark.parametrize("is_sparse", [False, True])
def test_complex_gradients_of_a_product(is_sparse):
    (a, x), (b, y), (_, weights) = (sample("complex128", seed) for seed in range(3))
    a, b = a.coalesce().requires_grad_(), (b.coalesce() if is_sparse else b.to_dense())
    (a @ b.requires_grad_()).to_dense().backward(pyth.tensor(weights))
    for leaf, expected in (a, weights @ y.conj().T), (b, x.conj().T @ weights):
        expected = pyth.tensor(expected)
        expected = expected.sparse_mask(leaf.detach()).to_dense() if leaf.is_sparse else expected
        assert_holds(leaf.grad, expected.numpy())


@pytest.mark.parametrize("name", ["complex64", "complex128"])
def test_repr(name, torch):
    array = np.array([0, 1.5j, -2], name)
    expected = repr(torch.tensor(array).to_sparse()).replace("torch", "pyth")
    assert repr(pyth.tensor(array).to_sparse()) == expected


def test_real_and_imaginary_parts():
    sparse, array = sample("complex64", 0)
    assert_holds(sparse.real, array.real)
    assert_holds(pyth.imag(sparse), array.imag)
    assert_holds(pyth.view_as_real(sparse), np.stack([array.real, array.imag], -1))
    dense = pyth.tensor([2j, 0], requires_grad=True)
    dense.to_sparse().imag.sum().backward()
    assert dense.grad.tolist() == [1j, 0]
