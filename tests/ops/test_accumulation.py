"""Sums of many terms do not stall: indexed updates of 16-bit floats, and long products."""

import numpy as np
import pytest

import pyth

NARROW = pytest.mark.parametrize(("dtype", "total"), [(pyth.bfloat16, 4992), (pyth.float16, 5000)])


@NARROW
@pytest.mark.parametrize(
    "text",
    [
        "t.index_add_(0, rows, ones)",
        "t.index_add(0, rows, ones * 4, alpha=0.25)",
        "t.scatter_add_(0, each, ones)",
        "t.scatter_add_(0, rows[:, None].expand(-1, 3), ones)",
        "t.scatter_(0, each, 1, reduce='add')",
        "t.index_put_((rows,), ones, accumulate=True)",
        "t.index_put_((each, pyth.arange(3)), ones[0, 0], accumulate=True)",
    ],
)
def test_many_updates_of_one_row(text, dtype, total):
    names = {"pyth": pyth, "t": pyth.zeros(2, 3, dtype=dtype), "ones": pyth.ones(5000, 3).to(dtype)}
    names.update(rows=pyth.ones(5000).long(), each=pyth.ones(5000, 3).long())
    assert eval(text, names).tolist() == [[0] * 3, [total] * 3]


@pytest.mark.parametrize("width", [1, 2])
def test_a_scattered_product_may_leave_the_range_on_the_way(width):
    factors = pyth.tensor([[1024.0], [1024], [2.0**-12]]).half().expand(3, width)
    index = pyth.zeros(3, width, dtype=pyth.int64)
    found = pyth.ones(1, width).half().scatter_(0, index, factors, reduce="multiply")
    assert found.tolist() == [[256] * width]


@pytest.mark.kernels
@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("shape", [(7, 2500), (5000, 1), (40, 3, 9)])
def test_16_bit_updates_are_those_of_float32_rounded_once(shape, threads, set_threads):
    set_threads(threads)
    rng = np.random.default_rng(0)
    for dim, size in enumerate(shape):
        table = rng.normal(size=shape).astype("float16")
        index = rng.integers(size, size=(4, 75))
        key = (slice(None),) * dim + (index,)
        terms = rng.normal(size=table[key].shape).astype("float16", "F")
        expected = table.astype("float32")
        np.add.at(expected, key, terms.astype("float32"))
        indices = [None] * dim + [pyth.tensor(index)]
        found = pyth.tensor(table).index_put_(indices, pyth.from_numpy(terms), True)
        np.testing.assert_array_equal(found.numpy(), expected.astype("float16"))


def test_16_bit_updates_of_interleaved_rows():
    table = pyth.zeros(160).half().as_strided((11, 7), (7, 11))
    table.index_put_((pyth.arange(11)[:, None], pyth.arange(7)), pyth.ones(()).half(), True)
    assert table.tolist() == [[1] * 7] * 11


def test_a_16_bit_tensor_may_be_its_own_source():
    values = pyth.tensor([1.0, 2, 4]).half()
    assert values.index_add_(0, pyth.tensor([1, 2, 2]), values).tolist() == [1, 3, 10]


@NARROW
@pytest.mark.parametrize(
    "text",
    [
        "x[:, [0] * 5000]",
        "x.expand(5000, 1)",
        "x.repeat(50, 100)",
        "x.as_strided((5000,), (0,))",
        "x.repeat_interleave(pyth.tensor([5000]))",
        "x * pyth.ones(5000, dtype=x.dtype)",
        "pyth.cat([x.new_ones(4999), x[0], x.new_ones(4999)]).unfold(0, 5000, 1)",
    ],
)
def test_many_gradients_for_one_element(text, dtype, total):
    x = pyth.ones(1, 1, dtype=dtype, requires_grad=True)
    eval(text, {"pyth": pyth, "x": x}).sum(dtype=pyth.float32).backward()
    assert x.grad.item() == total


def windows(*shape):
    """Tenths, without the memory: a constant is the worst case for a running total."""
    return pyth.full((sum(shape),), 0.1).as_strided(shape, [1] * len(shape))


@pytest.mark.parametrize(
    ("text", "terms"),
    [
        ("w(2, 1, n).bmm(w(2, n, 1))", 50_000_000),
        ("pyth.einsum('bi,bi->b', w(3, n), w(3, n))", 3_000_000),
        ("w(2, 3, n).contiguous() @ w(2, n, 5).contiguous()", 300_000),
        ("w(2, 40, n) @ w(2, n, 1)", 300_000),
        ("w(n, 5000).t() @ w(n)", 70_000),
        ("w(70, n) @ w(n, 70)", 1_000_000),
        ("pyth.zeros(2, 2).addbmm(w(n, 2, 1), w(n, 1, 2))", 500_000),
    ],
)
def test_long_products(text, terms):
    found = eval(text, {"pyth": pyth, "w": windows, "n": terms})
    np.testing.assert_allclose(found.numpy(), terms * float(np.float32(0.1)) ** 2, 2e-5)


@pytest.mark.parametrize("name", ["float16", "float32", "float64"])
@pytest.mark.parametrize(("m", "n"), [(1, 1), (35, 1), (1, 35), (20, 3), (9, 11)])
def test_long_products_take_every_term_and_their_addend(name, m, n, set_threads):
    set_threads(3)
    rng = np.random.default_rng(0)
    a, b, c = (rng.integers(-1, 2, shape) for shape in [(2, m, 17_001), (2, 17_001, n), (m, n)])
    left, right, addend = (pyth.tensor(array.astype(name)) for array in (a, b, c))
    found = addend.baddbmm(left, right, beta=3, alpha=-2)
    np.testing.assert_array_equal(found.numpy(), 3 * c - 2 * a @ b)
    np.testing.assert_array_equal(addend.addbmm_(left, right).numpy(), c + (a @ b).sum(0))


@NARROW
def test_the_gradients_of_many_uses_add_up(dtype, total):
    x = pyth.ones(2, dtype=dtype, requires_grad=True)
    pyth.stack([x] * 5000).sum(dtype=pyth.float32).backward()
    assert (x.grad.dtype, x.grad.tolist()) == (dtype, [total] * 2)


@pytest.mark.parametrize("width", [1, 3, 20])
@pytest.mark.parametrize(
    "text",
    [
        "t.index_add_(0, rows, terms)",
        "t.index_add(0, rows, terms * 4, alpha=0.25)",
        "t.scatter_add_(0, each, terms)",
        "t.t().scatter_add_(1, each.t(), terms.t()).t()",
        "t.scatter_(0, each, 0.1, reduce='add')",
        "t.index_put_((rows,), terms, accumulate=True)",
        "pyth.autograd.grad(t.requires_grad_()[rows], t, terms)[0]",
        "pyth.sparse_coo_tensor(rows[None], terms).coalesce().to_dense()",
        "pyth.sparse_coo_tensor(places, terms[:, 0]) @ pyth.ones_like(terms)",
        "pyth.sparse.sum(pyth.sparse_coo_tensor(places, terms), 1).to_dense()",
    ],
)
def test_long_float32_sums(text, width):
    count = 200_000
    rows, terms = pyth.ones(count).long(), pyth.full((count, width), 0.1)
    names = {"pyth": pyth, "t": pyth.zeros(2, width), "rows": rows, "terms": terms}
    names.update(each=pyth.ones(count, width).long(), places=pyth.stack([rows, pyth.arange(count)]))
    np.testing.assert_allclose(eval(text, names), [[0] * width, [count / 10] * width], rtol=2e-7)


@pytest.mark.parametrize("shape", [(100_000,), (100_000, 3), (100_000, 20)])
def test_long_float32_sums_of_scattered_terms(shape):
    rng = np.random.default_rng(0)
    terms, each = rng.random(shape, np.float32), rng.integers(5, size=shape)
    rows = rng.integers(5, size=shape[0])
    for method, index in ("index_add_", rows), ("scatter_add_", each):
        expected = np.ones((5, *shape[1:]))
        np.add.at(expected, (index, *map(np.arange, index.shape[1:])), terms)
        update = getattr(pyth.ones(expected.shape), method)
        found = update(0, pyth.tensor(index), pyth.tensor(terms))
        np.testing.assert_array_equal(found, expected.astype(np.float32))


def test_long_float32_sums_into_a_strided_view():
    rng = np.random.default_rng(0)
    terms, index = rng.random((3, 2, 150, 200), np.float32), rng.integers(4, size=(200, 150)).T
    expected, found = np.ones((3, 5, 9)), pyth.ones(3, 5, 9)
    np.add.at(expected[:, 1:3, 1::2], (..., index), terms)
    found[:, 1:3, 1::2].index_put_((None, None, pyth.tensor(index)), pyth.tensor(terms), True)
    np.testing.assert_array_equal(found, expected.astype(np.float32))


def test_a_bad_position_in_a_long_sum_changes_nothing():
    totals, index = pyth.zeros(2), pyth.zeros(100_000).long()
    index[-1] = 2
    with pytest.raises(IndexError):
        totals.index_add_(0, index, pyth.ones(100_000))
    assert totals.tolist() == [0, 0]
