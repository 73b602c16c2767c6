"""Indexing and rearranging complex and wide unsigned tensors, against NumPy."""

import numpy as np
import pytest
from support import COMPLEX, WIDE_UNSIGNED, counting, seeded

import pyth

# `a` and `b` are matrices, `m` is a mask, `i` lists rows, and `e` has a column for each element.
CALLS = {
    "a[i]": "a[i]",
    "a[:, e[0]]": "a[:, e[0]]",
    "a[m]": "a[m]",
    "a[::-1, ::-2]": "a[::-1, ::-2]",
    "a.T[::-1]": "a.T[::-1]",
    "a.gather(1, e)": "np.take_along_axis(a, e, 1)",
    "a.T.take(e)": "a.T.take(e)",
    "a.scatter(1, e, b)": "np.put_along_axis(a, e, b, 1)",
    "a.scatter(1, e, v)": "np.put_along_axis(a, e, v, 1)",
    "a.scatter_add(1, e, b)": "np.add.at(a, (rows, e), b)",
    "a.index_add(0, i, b)": "np.add.at(a, i, b)",
    "a.index_add(0, i, b, alpha=v)": "np.add.at(a, i, b * a.dtype.type(v))",
    "a.index_put((i, e[:, 0]), b[:, 0], True)": "np.add.at(a, (i, e[:, 0]), b[:, 0])",
    "a.index_reduce(0, i, b, 'prod')": "np.multiply.at(a, i, b)",
    "a.index_copy(0, i, b)": "a.__setitem__(i, b)",
    "a.index_fill(1, e[0], v)": "a.__setitem__(np.s_[:, e[0]], v)",
    "a.masked_fill(m, v)": "np.putmask(a, m, v)",
    "a.masked_scatter(m, b)": "np.place(a, m, b)",
    "a.nonzero()": "np.argwhere(a)",
    "a.tril(1)": "np.tril(a, 1)",
    "a.T.triu()": "np.triu(a.T)",
    "a[0].diag()": "np.diag(a[0])",
    "a.roll((1, 2), (0, 1))": "np.roll(a, (1, 2), (0, 1))",
    "a.repeat(2, 3)": "np.tile(a, (2, 3))",
    "pyth.cat([a, b[:, :1]], 1)": "np.concatenate([a, b[:, :1]], 1)",
    "pyth.stack([a, b, a], -1)": "np.stack([a, b, a], -1)",
}


@pytest.mark.parametrize("shape", [(5, 3), (20_001, 2), (131, 403)])
@pytest.mark.parametrize("name", [*COMPLEX, *WIDE_UNSIGNED])
def test_every_operation_matches_numpy(name, shape):
    rng = seeded(name, *shape)
    if name in COMPLEX:
        a, b = rng.integers(-1, 2, (2, *shape, 2)).astype("d").view("D")[..., 0].astype(name)
    else:
        a, b = rng.integers(np.iinfo(name).max, size=(2, *shape), dtype=name)
    arrays = {"a": a, "b": b, "m": rng.random(shape) < 0.5, "e": rng.integers(shape[1], size=shape)}
    arrays |= {"i": rng.integers(shape[0], size=shape[0]), "rows": np.arange(shape[0])[:, None]}
    names = {"np": np, "pyth": pyth, "v": 2 - 1j if name in COMPLEX else int(np.iinfo(name).max)}
    tensors = {key: pyth.tensor(array) for key, array in arrays.items()}
    for ours, theirs in CALLS.items():
        written = a.copy()
        expected = eval(theirs, names, {**arrays, "a": written})
        expected = written if expected is None else expected
        found = eval(ours, names, tensors).numpy()
        assert found.dtype == expected.dtype, ours
        assert np.array_equal(found, expected), ours


@pytest.mark.parametrize("name", ["int8", "int16", "int32", *WIDE_UNSIGNED])
def test_any_integer_dtype_indexes(name):
    values, array = counting(3, 4), np.array([[2, 0]], name)
    for index in array, pyth.from_numpy(array):
        assert values[index, index].tolist() == [[10, 0]]
        assert values[index[0, 0], 1].item() == 9
        assert values.take(index).tolist() == values.gather(1, index).tolist() == [[2, 0]]
        assert values.index_fill(0, index[0], 0).sum().item() == 22


@pytest.mark.parametrize(
    "call",
    [
        "a[i]",
        "a[i[0]]",
        "a.__setitem__(i, 1)",
        "a.take(i)",
        "a.gather(0, i)",
        "a.index_fill(0, i, 1)",
        "a.index_put((i,), a[:1])",
        "a.expand(2, 3).take_along_dim(i.repeat(2, 1), 1)",
    ],
)
def test_the_largest_uint64_is_not_the_last_index(call):
    with pytest.raises(IndexError, match=str(2**64 - 1)):
        eval(call, {"a": counting(3), "i": pyth.tensor([2**64 - 1], dtype=pyth.uint64)})


def test_adding_leaves_the_other_part_of_an_infinity_alone():
    terms = pyth.tensor([complex("inf+1j")])
    assert terms.index_add(0, pyth.tensor([0]), terms).item() == complex("inf+2j")


def test_a_long_complex_sum_does_not_drift():
    terms = pyth.full((300_000, 2), 0.1 + 0.3j)
    index, totals = pyth.zeros(300_000, 2, dtype=pyth.int64), terms.new_zeros(1, 2)
    for found in totals.scatter_add(0, index, terms), totals.index_add(0, index[:, 0], terms):
        assert found[0].tolist() == pytest.approx([30_000 + 90_000j] * 2, rel=2e-7)


def test_an_imaginary_part_is_never_dropped_silently():
    values, index = counting(3), pyth.tensor([0])
    with pytest.warns(UserWarning, match="imaginary"):
        values[index] = pyth.tensor([1j])
    for call in "index_fill(0, i, 1j)", "scatter(0, i, 1j)", "index_add(0, i, a[:1], alpha=1j)":
        with pytest.raises(TypeError, match="1j"):
            eval(f"a.{call}", {"a": values, "i": index})


def test_index_add_conjugates_alpha_for_the_gradient():
    source = pyth.tensor([1j], requires_grad=True)
    result = pyth.tensor([0j]).index_add(0, pyth.tensor([0]), source, alpha=2 + 1j)
    result.real.sum().backward()  # of 2 * x - y, for x + yj
    assert source.grad.tolist() == [2 - 1j]
