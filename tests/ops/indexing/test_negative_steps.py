"""Slices with a negative step, against NumPy."""

import numpy as np
import pytest
from support import counting, seeded

import pyth

SLICES = [np.s_[::-1], np.s_[::-2], np.s_[2:0:-1], np.s_[0:2:-1], np.s_[-9::-1], np.s_[:: -(2**70)]]
BASIC = [*SLICES, np.s_[::-1], np.s_[:], np.s_[1:], None]
ARRAYS = [np.array([2, 0]), np.array([[1], [0], [2]]), np.array([True, False, True])]


def keys(advanced):
    """Without ints beside arrays, which NumPy counts as advanced indices."""
    rng = seeded("negative steps", advanced)
    choices = [*BASIC, *(ARRAYS * 2 if advanced else [1, -1])]
    for _ in range(400):
        key = [choices[i] for i in rng.integers(len(choices), size=rng.integers(1, 5))]
        if len(key) < 4 and rng.random() < 0.4:
            key.insert(rng.integers(len(key) + 1), ...)
        yield rng, tuple(key)


@pytest.mark.parametrize("advanced", [False, True])
def test_reading_writing_and_gradients_match_numpy(advanced):
    for rng, key in keys(advanced):
        tensor = counting(3, 3, 3, 3, name="float64").T
        array = tensor.numpy().copy()
        expected = array[key]
        found = tensor.requires_grad_()[key]
        assert (found.shape, found.tolist()) == (expected.shape, expected.tolist()), key
        weights, grad = rng.random(expected.shape), np.zeros(array.shape)
        np.add.at(grad, key, weights)
        found.backward(pyth.tensor(weights, dtype=tensor.dtype))
        np.testing.assert_allclose(tensor.grad.numpy(), grad, err_msg=str(key))

        shape = [n if rng.random() < 0.8 else 1 for n in expected.shape[rng.choice([0, 0, 1]) :]]
        value = pyth.tensor(rng.random(shape), dtype=tensor.dtype, requires_grad=True)
        written = tensor.detach().clone()
        written[key], array[key] = value, value.detach().numpy()
        assert written.tolist() == array.tolist(), key
        (written * written).sum().backward()
        copies = (array.reshape(-1, 1) == value.detach().numpy().ravel()).sum(0).reshape(shape)
        np.testing.assert_allclose(value.grad.numpy(), 2 * copies * value.detach().numpy())


@pytest.mark.parametrize("size", [5, 100_001])
@pytest.mark.parametrize(
    "statement",
    [
        "t[::-1] = t",
        "t[::-1] += 1",
        "t[::-1] += t[::-1] * 2",
        "t[:0:-1] = t[:-1]",
        "t[::-2] = 7",
        "t[3::-2] = [8, 9]",
        "t[np.int8(3) :: np.int64(-1)] = np.arange(4, dtype='int8')",
    ],
)
def test_assignment_writes_through(statement, size):
    tensor, array = pyth.arange(size), np.arange(size)
    for target in tensor, array:
        exec(statement, {"t": target, "np": np})
    assert np.array_equal(tensor.numpy(), array)


def test_reading_gives_a_copy():
    tensor = counting(3)
    tensor[::-1].zero_()
    tensor[1:0:-1].zero_()
    assert tensor.tolist() == [0, 1, 2]


def test_a_value_that_does_not_fit_changes_nothing():
    tensor = counting(2, 3)
    for key in np.s_[::-1], np.s_[[0, 1], ::-1]:
        with pytest.raises(ValueError, match=r"\(2,\)"):
            tensor[key] = counting(2)
    assert tensor.equal(counting(2, 3))


@pytest.mark.parametrize("dtype", ["uint8", "int16", "float32", "float64"])
@pytest.mark.parametrize("shape", [(3, 255), (2, 256), (1, 4097), (2, 9001), (1101, 1103)])
def test_long_rows(dtype, shape):
    array = seeded().integers(0, 200, shape).astype(dtype)
    for key in np.s_[::-1], np.s_[:, ::-1], np.s_[:, ::-2], np.s_[::-1, -2::-2]:
        np.testing.assert_array_equal(pyth.from_numpy(array)[key].numpy(), array[key])
