"""NumPy, and what builds on it, gives for a tensor what it gives for the array."""

import operator
from collections import deque
from functools import partial

import numpy as np
import pytest
from support import assert_same, counting

import pyth

ARRAY = np.array([[3.0, 0.5, 2.0], [1.0, 5.0, 0.0], [4.0, 2.5, 7.0]], "float32")

WITH_AXIS = [
    "all", "amax", "amin", "any", "argmax", "argmin", "argsort", "average", "count_nonzero",
    "cumprod", "cumsum", "diff", "flip", "max", "mean", "median", "min", "nanmax", "nanmean",
    "nansum", "prod", "ptp", "sort", "std", "sum", "var",
]  # fmt: skip
ALONE = [
    "abs", "argwhere", "around", "atleast_3d", "copy", "corrcoef", "cov", "diag", "diagonal", "exp",
    "floor", "gradient", "histogram", "imag", "isnan", "ndim", "nonzero", "ones_like", "ravel",
    "real", "round", "shape", "sign", "size", "sqrt", "squeeze", "trace", "transpose", "tril",
    "unique", "where", "zeros_like",
]  # fmt: skip
PAIRED = [
    "add", "allclose", "append", "array_equal", "cross", "dot", "inner", "isclose", "isin", "kron",
    "matmul", "maximum", "multiply", "outer", "power", "result_type", "tensordot",
]  # fmt: skip
CALLS = {
    **{name: getattr(np, name) for name in WITH_AXIS + ALONE},
    **{f"{name} by axis": partial(getattr(np, name), axis=1) for name in WITH_AXIS},
    **{name: lambda x, name=name: getattr(np, name)(x, x) for name in PAIRED},
    **{f"{name} of an array": lambda x, name=name: getattr(np, name)(ARRAY, x) for name in PAIRED},
    **{name: getattr(np.linalg, name) for name in ("det", "inv", "norm", "svd")},
    "max by position": lambda x: np.max(x, 0),
    "sum with keepdims": lambda x: np.sum(a=x, axis=0, keepdims=True),
    "clip": lambda x: np.clip(x, 1, 3),
    "repeat": lambda x: np.repeat(x, 2),
    "reshape": lambda x: np.reshape(x, 9, order="F"),
    "transpose by axes": lambda x: np.transpose(x, (0, 1)),
    "swapaxes": lambda x: np.swapaxes(x, 0, 1),
    "moveaxis": lambda x: np.moveaxis(x, 0, 1),
    "take": lambda x: np.take(x, [2, 0], axis=1),
    "compress": lambda x: np.compress([True, False], x, 0),
    "searchsorted": lambda x: np.searchsorted([1, 2], x),
    "percentile": lambda x: np.percentile(x, 30, axis=0),
    "split": lambda x: np.split(x, 3),
    "roll": lambda x: np.roll(x, 1),
    "tile": lambda x: np.tile(x, 2),
    "pad": lambda x: np.pad(x, 1),
    "concatenate": lambda x: np.concatenate([x, ARRAY]),
    "stack": lambda x: np.stack((x, x), -1),
    "stack of its rows": np.stack,
    "block": lambda x: np.block([[x, x], [ARRAY, x]]),
    "einsum": lambda x: np.einsum("ij,kj", x, x),
    "weights": lambda x: np.average(ARRAY, weights=x),
    "apply_along_axis": lambda x: np.apply_along_axis(np.max, 0, x),
    "reduce": np.add.reduce,
    "fft": lambda x: np.fft.fft(x).real,
    "like": lambda x: np.zeros(2, like=x),
}


def assert_alike(found, expected):
    assert type(found) is type(expected)
    if isinstance(expected, (tuple, list)):
        for pair in zip(found, expected, strict=True):
            assert_alike(*pair)
    elif isinstance(expected, (np.ndarray, np.generic)):
        assert_same(found, expected)
    else:
        assert found == expected


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_a_function_gives_what_it_gives_for_the_array(call):
    assert_alike(call(pyth.tensor(ARRAY)), call(ARRAY))


def test_max_along_an_axis_gives_only_the_values():
    assert np.max(counting(2, 3), axis=1).tolist() == [2, 5]


def test_a_container_that_is_not_a_list_still_works():
    assert_same(np.concatenate(deque([pyth.tensor(ARRAY)] * 2)), np.concatenate([ARRAY] * 2))


def test_a_tensor_with_no_array_has_a_shape_but_no_values():
    leaf = pyth.ones(2, 3, requires_grad=True)
    for tensor in leaf, leaf.detach().bfloat16(), leaf.detach().to_sparse():
        assert (np.shape(tensor), np.ndim(tensor), np.size(tensor)) == ((2, 3), 2, 6)
    with pytest.raises(RuntimeError, match="detach"):
        np.max(leaf)


OPERATORS = {
    "add": "+", "sub": "-", "mul": "*", "truediv": "/", "floordiv": "//", "mod": "%", "pow": "**",
    "matmul": "@", "lt": "<",
}  # fmt: skip


@pytest.mark.parametrize("name", OPERATORS)
def test_an_array_on_the_left_gives_a_tensor(name):
    operate, tensor = getattr(operator, name), pyth.tensor(ARRAY.T + 1)
    found = eval(f"a {OPERATORS[name]} b", {"a": ARRAY, "b": tensor})
    assert isinstance(found, pyth.Tensor)
    np.testing.assert_allclose(found.numpy(), operate(ARRAY, ARRAY.T + 1), rtol=1e-6)
    assert_alike(operate(ARRAY, tensor), operate(ARRAY, ARRAY.T + 1))


@pytest.mark.parametrize("name", ["iadd", "isub", "imul", "itruediv", "ipow"])
def test_a_compiled_augmented_assignment_changes_the_array(name):
    operate, array = getattr(operator, name), ARRAY.copy()
    assert operate(array, pyth.tensor(ARRAY + 1)) is array
    assert_same(array, operate(ARRAY.copy(), ARRAY + 1))
    with pytest.raises(RuntimeError, match="detach"):
        operate(array, pyth.ones(3, requires_grad=True))


def test_a_compiled_division_by_a_maximum():
    assert_same(operator.truediv(ARRAY, pyth.tensor([1.0, 4.0]).max()), ARRAY / 4)


@pytest.mark.parametrize("key", [[1, 0], [[0], [2]], 1, [False, True, True]], ids=str)
def test_a_tensor_indexes_an_array_as_its_array_does(key):
    assert_same(ARRAY[pyth.tensor(key)], ARRAY[np.array(key)])


def test_a_tensor_of_one_element_is_an_int_as_in_pytorch(torch):
    found = [["no", "yes"][each.tensor([[0.1, 0.9]]).argmax(1)] for each in (pyth, torch)]
    assert found == ["yes", "yes"]


WRITES = {
    "copyto": lambda x: np.copyto(x, 5),
    "put": lambda x: np.put(a=x, ind=[0], v=5),
    "out": lambda x: np.sum(np.ones((2, 2)), 0, out=x),
    "out by position": lambda x: np.cumsum(np.ones(2), 0, None, x),
}


@pytest.mark.parametrize("write", WRITES.values(), ids=WRITES)
def test_backward_notices_a_function_s_write(write):
    leaf, saved = pyth.ones(2, requires_grad=True), pyth.ones(2)
    loss = (leaf * saved).sum()
    np.copyto(np.ones(2), saved)
    loss.backward(retain_graph=True)
    write(saved)
    with pytest.raises(RuntimeError, match=r"changed|modified"):
        loss.backward()


@pytest.mark.filterwarnings("ignore:__array_wrap__")
def test_an_array_over_a_maximum_is_as_in_pytorch(torch):
    theirs = ARRAY / torch.tensor([1.0, 4.0]).max()
    assert_same((ARRAY / pyth.tensor([1.0, 4.0]).max()).numpy(), theirs.numpy())


def test_an_array_on_the_left_passes_gradients():
    leaf = pyth.ones(3, 3, requires_grad=True)
    (ARRAY * leaf - ARRAY / leaf).sum().backward()
    assert_same(leaf.grad, 2 * ARRAY)


def test_augmented_assignment_changes_the_array_itself():
    array = original = np.ones(2)
    array += pyth.tensor([1.0, 3.0])
    array /= pyth.tensor(2.0)
    array **= pyth.tensor(2)
    assert (array is original, original.tolist()) == (True, [1, 4])
    with pytest.raises(RuntimeError, match="detach"):
        array += pyth.ones(2, requires_grad=True)


def test_augmented_assignment_reaches_a_mapped_file(tmp_path):
    mapped = np.memmap(tmp_path / "counts", "uint8", "w+", shape=2)
    mapped += pyth.ByteTensor([1, 2])
    assert (tmp_path / "counts").read_bytes() == b"\1\2"


@pytest.mark.skipif(np.lib.NumpyVersion(np.__version__) < "2.4.0", reason="needs __numpy_dtype__")
def test_a_masked_array_on_the_left_does_not_lose_its_mask():
    masked = np.ma.array([1, 2], mask=[True, False])
    assert (masked + pyth.ones(2)).tolist() == [None, 3]
    assert np.ma.vstack([masked, pyth.ones(2)]).tolist() == [[None, 2], [1, 1]]


def test_augmented_assignment_to_a_numpy_scalar_keeps_gradients():
    leaf, total = pyth.tensor(2.0, requires_grad=True), np.float64(3)
    total *= leaf
    total.backward()
    assert leaf.grad.item() == 3


def test_pandas_on_the_left_keeps_its_labels():
    pd = pytest.importorskip("pandas")
    column = pd.Series([30.0, 10.0, 20.0]).sort_values()
    assert (column - counting(3)).to_dict() == {1: 10, 2: 19, 0: 28}
    column *= pyth.tensor([1, 2, 3])
    assert column.to_dict() == {1: 10, 2: 40, 0: 90}


def test_matplotlib_sees_columns():
    axes = pytest.importorskip("matplotlib.figure").Figure().subplots()
    assert len(axes.boxplot(pyth.ones(100, 2))["boxes"]) == 2
    counts, _, _ = axes.hist(counting(100, 2), bins=4)
    assert counts.tolist() == [[25] * 4] * 2
