"""Seeded matrices for the tests of pyth.linalg."""

import numpy as np
import pytest

from support.oracle import scattered, torch
from support.strategies import for_all, one_of, rngs

SIDES = (1, 2, 3, 4, 8, 9, 20, 0, 3)
BATCHES = ((), (), (1,), (3,), (2, 3), (0,), (2, 1))
CLOSE = {"float32": {"rtol": 2e-3, "atol": 2e-3}, "float64": {"rtol": 1e-9, "atol": 1e-9}}

COMPLEX = ("complex64", "complex128")

each_lapack_type = pytest.mark.parametrize("name", [*CLOSE, *COMPLEX])
each_type = pytest.mark.parametrize("name", CLOSE)


def for_all_matrices(count, sides="mn"):
    """Gives a test `rng`, `batch`, and a size for each letter of `sides`."""
    return for_all(count, rng=rngs, batch=one_of(*BATCHES), **dict.fromkeys(sides, one_of(*SIDES)))


def well_conditioned(rng, batch, m, n, name, rank=None):
    """Matrices whose singular values are zero, or lie between 1 and 2."""
    k = min(m, n) if rank is None else rank
    u, v = (np.linalg.qr(rng.standard_normal((*batch, side, side)))[0][..., :k] for side in (m, n))
    values = u * rng.uniform(1, 2, (*batch, 1, k)) @ v.swapaxes(-1, -2)
    return scattered(rng, torch.tensor(values.astype(name)))


def gaussian(rng, shape, name):
    values = rng.standard_normal(shape)
    return (values + 1j * rng.standard_normal(shape) if "complex" in name else values).astype(name)


def adjoint(array):
    return array.swapaxes(-1, -2).conj()


def assert_near(found, expected, roundings=200):
    """Within so many roundings of the largest element."""
    found = found.detach().numpy()
    assert found.shape == np.shape(expected)
    tolerance = roundings * float(np.finfo(found.dtype).eps) * np.abs(expected).max(initial=0)
    np.testing.assert_allclose(found, expected, 0, tolerance)
