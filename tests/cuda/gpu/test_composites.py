"""The composite operations that act on values which they have computed on the GPU."""

import numpy as np
import pytest
from gpu_support import fetched, on_gpu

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


def test_quantile_says_that_sorting_has_no_kernel():
    with pytest.raises(NotImplementedError, match="GPU"):
        on_gpu(VALUES).quantile(0.5)
