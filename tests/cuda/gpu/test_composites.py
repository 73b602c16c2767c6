"""The composite operations that act on values which they have computed on the GPU."""

import numpy as np
import pytest
from support.gpu import fetched, on_gpu

import pyth

VALUES = np.array([[1, 4, 2, 8], [5, 7, 0, 3]], "float32")
COUNTS = np.array([2, 0, 1, 3])


def test_repeat_interleave():
    values = on_gpu(VALUES)
    assert np.array_equal(fetched(values.repeat_interleave(2, 0)), VALUES.repeat(2, 0))
    repeated = values.repeat_interleave(on_gpu(COUNTS), 1)
    assert np.array_equal(fetched(repeated), VALUES.repeat(COUNTS, 1))


def test_weighted_covariance():
    found = fetched(on_gpu(VALUES).cov(fweights=on_gpu(COUNTS)))
    assert np.allclose(found, np.cov(VALUES, fweights=COUNTS))


def test_distances_of_close_points():
    line = np.array([[48 + i / 1024, 11] for i in range(30)] + [[-1e4, 0]], "float32")
    found = fetched(pyth.cdist(on_gpu(line), on_gpu(line)))
    assert np.allclose(found, np.linalg.norm(line[:, None] - line, axis=-1), 1e-6, 0)


def test_16_bit_updates_add_up_in_float32():
    ones, index = on_gpu(np.ones((3000, 2), "float16")), on_gpu(np.ones((3000, 2), "int64"))
    for found in (ones[:2].index_add(0, index[:, 0], ones), ones[:2].scatter_add(0, index, ones)):
        assert fetched(found).tolist() == [[1, 1], [np.float16(3001)] * 2]


def test_unravel_index():
    found = [fetched(part) for part in pyth.unravel_index(on_gpu(COUNTS), (2, 2))]
    assert np.array_equal(found, np.unravel_index(COUNTS, (2, 2)))


@pytest.mark.parametrize("quantile", [pyth.quantile, pyth.nanquantile])
def test_quantile_says_that_sorting_has_no_kernel(quantile):
    with pytest.raises(NotImplementedError, match="GPU"):
        quantile(on_gpu(VALUES), 0.5)
