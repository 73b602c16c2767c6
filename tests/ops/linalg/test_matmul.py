"""Products against PyTorch, and against exact arithmetic on sizes that reach every path."""

import math

import numpy as np
import pytest
from hypothesis import strategies as st
from support import THREAD_COUNTS, assert_same, snapshot
from support.oracle import ALL_TYPES, assert_matches, compare, operand, ours, scattered, torch
from support.strategies import broadcastable, for_all, one_of, rngs, shapes, shapes_with_dim

import pyth

pytestmark = pytest.mark.kernels

NUMBERS = [name for name in ALL_TYPES if name != "bool"]
SIZES = (1, 2, 3, 4, 5, 9, 17, 33, 0, 1)
BMKN = st.tuples(st.integers(0, 4), *[one_of(*SIZES)] * 3)
# The shapes of the factors, and of the result.
FORMS = {
    "dot": ("k", "k", ""),
    "mv": ("mk", "k", "m"),
    "mm": ("mk", "kn", "mn"),
    "bmm": ("bmk", "bkn", "bmn"),
    "addmv": ("mk", "k", "m"),
    "addmm": ("mk", "kn", "mn"),
    "addr": ("m", "n", "mn"),
    "addbmm": ("bmk", "bkn", "mn"),
    "baddbmm": ("bmk", "bkn", "bmn"),
}
ADDING = [name for name in FORMS if "add" in name]


def shapes_of(form, bmkn):
    return [tuple(bmkn["bmkn".index(letter)] for letter in word) for word in FORMS[form]]


def check(function, name, *tensors, **keywords):
    """The 16-bit floats round once here, so PyTorch is asked in a wider type."""
    wide = [tensor.double() if "float" in name else tensor for tensor in tensors]
    if function == "addmv":  # PyTorch forgets to broadcast when the matrix is empty
        wide[0] = wide[0].expand(len(wide[1]))
    expected = getattr(torch, function)(*wide, **keywords).to(tensors[0].dtype)
    actual = getattr(pyth, function)(*ours(tensors), **keywords)
    loose = {"float64": 1e-12, "float32": 1e-4, "float16": 2e-3, "bfloat16": 2e-2}.get(name, 0)
    note = f"{function} {[(t.shape, t.stride()) for t in tensors]} {keywords}"
    assert_matches(actual, expected, note, rtol=loose, atol=2 * loose)
    return actual


@pytest.mark.parametrize("name", NUMBERS)
@pytest.mark.parametrize("form", FORMS)
@for_all(12, bmkn=BMKN, rng=rngs, data=st.data())
def test_each_form_matches_pytorch(form, name, bmkn, rng, data):
    *factors, result = shapes_of(form, bmkn)
    specials, keywords = rng.random() < 0.25, {}
    tensors = [operand(rng, shape, name, specials) for shape in factors]
    if form in ADDING:
        tensors.insert(0, operand(rng, data.draw(broadcastable(result)), name, rng.random() < 0.5))
        scales = [1, 2, -0.5] if "float" in name else [1, 2, 3]
        keywords = {"beta": data.draw(one_of(0, *scales)), "alpha": data.draw(one_of(*scales))}
    assert check(form, name, *tensors, **keywords).is_contiguous()


@pytest.mark.parametrize("name", NUMBERS)
@for_all(60, batch=shapes(3, (2, 1, 3, 4, 0, 2, 3)), bmkn=BMKN, rng=rngs, data=st.data())
def test_matmul_broadcasts_batches_and_takes_vectors(name, batch, bmkn, rng, data):
    _, m, k, n = bmkn
    left = (k,) if rng.random() < 0.2 else (*data.draw(broadcastable(batch)), m, k)
    right = (k,) if rng.random() < 0.2 else (*data.draw(broadcastable(batch)), k, n)
    check("matmul", name, operand(rng, left, name, False), operand(rng, right, name, False))


def test_the_operator():
    a = pyth.tensor([[1, 2], [3, 4]])
    assert (a @ a).tolist() == [[7, 10], [15, 22]]
    with pytest.raises(TypeError):
        a @ 2


def small_integers(rng, shape, name, layout):
    """Values whose sums are exact in every type, in an array and in a tensor of some layout."""
    values = rng.integers(0 if name == "uint8" else -2, 3, shape)
    if layout == "repeated":
        tensor = pyth.tensor(values[..., :1]).to(getattr(pyth, name)).expand(shape)
        return np.broadcast_to(values[..., :1], shape), tensor
    tensor = torch.tensor(values).to(getattr(torch, name))
    if layout == "transposed" and len(shape) > 1:
        tensor = tensor.mT.contiguous().mT
    return values, ours(scattered(rng, tensor) if layout == "scattered" else tensor)


LARGE = [
    ((200, 130), (130, 1100)),
    ((530, 600), (600, 40)),
    ((20, 700), (700, 900)),
    ((1500, 70), (70,)),
    ((70,), (70, 1500)),
    ((40, 9000), (9000,)),
    ((100_003,), (100_003,)),
    ((5, 40_000), (40_000, 7)),
    ((40_000,), (40_000, 3)),
    ((700, 1), (1, 900)),
    ((130, 5), (5, 3300)),
    ((3, 300), (300, 700)),
    ((700, 300), (300, 2)),
    ((7, 60, 50), (50, 70)),
    ((60, 50), (7, 50, 1)),
    ((3, 1, 40, 50), (4, 50, 30)),
    ((5000, 3, 3), (5000, 3, 3)),
]


@pytest.mark.parametrize("name", ["float32", "float64", "float16", "int8", "int64"])
@pytest.mark.parametrize(("left", "right"), LARGE)
def test_large_products_are_exact_in_every_layout(left, right, name, set_threads):
    rng = np.random.default_rng(2)
    layouts = ["plain", "transposed", "scattered", "repeated"]
    for threads, first in enumerate(layouts, 1):
        set_threads(threads)
        a, ours_a = small_integers(rng, left, name, first)
        b, ours_b = small_integers(rng, right, name, rng.choice(layouts))
        exact = np.asarray(a.astype(float) @ b.astype(float)).astype("int64")
        out = small_integers(rng, exact.shape, name, rng.choice(layouts[:3]))[1]
        assert pyth.matmul(ours_a, ours_b, out=out) is out
        with np.errstate(over="ignore"):
            np.testing.assert_array_equal(out.numpy(), exact.astype(name))


@pytest.mark.parametrize("name", ["float32", "bfloat16", "int16", "int64"])
@pytest.mark.parametrize(("m", "k", "n"), [(300, 600, 530), (3, 40_000, 2), (2000, 50, 1)])
def test_large_sums_scale_their_addend_once(m, k, n, name):
    rng = np.random.default_rng(3)
    for shape, layout in [((m, n), "plain"), ((m, n), "transposed"), ((n,), "scattered")]:
        (a, x), (b, y) = (small_integers(rng, size, name, "plain") for size in ((m, k), (k, n)))
        c, z = small_integers(rng, shape, name, layout)
        exact = torch.tensor(3 * c - 2 * (a.astype(float) @ b)).long().to(getattr(torch, name))
        assert_matches(pyth.addmm(z, x, y, beta=3, alpha=-2), exact, rtol=0, atol=0)
        if shape == (m, n):
            assert_matches(z.addmm_(x, y, beta=3, alpha=-2), exact, rtol=0, atol=0)


@pytest.mark.parametrize("name", ["float32", "float64"])
@pytest.mark.parametrize("shape", [(30, 70), (131, 90), (2101, 64), (9, 40_000), (3, 50, 80)])
def test_a_matrix_times_its_own_transpose(shape, name):
    rng = np.random.default_rng(11)
    for layout in ("plain", "transposed"):
        values, a = small_integers(rng, shape, name, layout)
        exact = values.astype(name) @ values.astype(name).swapaxes(-1, -2).copy()
        out = small_integers(rng, exact.shape, name, layout)[1].fill_(math.nan)
        assert np.array_equal(pyth.matmul(a, a.transpose(-1, -2), out=out).numpy(), exact)
    # These only start alike.
    first, expected = a[(0,) * (a.ndim - 2)], values[(0,) * (a.ndim - 2)]
    assert np.array_equal(a.matmul(first[:99].t()).numpy(), values @ expected[:99].T)


def test_int64_products_keep_every_bit_and_wrap():
    rng = np.random.default_rng(4)
    a, b = (rng.integers(-(2**63), 2**63, shape) for shape in ((37, 50), (50, 29)))
    exact = (a.astype(object) @ b.astype(object)) * (2**53 + 1) % 2**64
    zero = pyth.zeros(1, dtype=pyth.int64)
    for right in (pyth.tensor(b), pyth.tensor(b.T.copy()).t()):
        result = pyth.addmm(zero, pyth.tensor(a), right, alpha=2**53 + 1)
        assert_same(result.numpy().view("uint64"), exact.astype("uint64"))


@pytest.mark.parametrize("name", ["float32", "float64"])
def test_the_thread_count_never_shows(name, set_threads):
    rng = np.random.default_rng(5)
    shapes = [((m, k), (k, n)) for m, k, n in rng.integers(30, 400, (16, 3))] + LARGE
    for index, (left, right) in enumerate(shapes):
        a = pyth.tensor(rng.standard_normal(left).astype(name, order="CF"[index % 2]))
        b = pyth.tensor(rng.standard_normal(right).astype(name, order="CF"[index // 2 % 2]))
        results = []
        for threads in (*THREAD_COUNTS, 8):
            set_threads(threads)
            results.append(a.matmul(b).numpy())
            assert_same(results[-1], results[0], f"{left} {right} {threads}")


def test_a_long_dot_product_does_not_drift():
    tenths = pyth.full((1,), 0.1).expand(30_000_000)
    assert tenths.dot(pyth.ones(1).expand(30_000_000)).item() == pytest.approx(3e6, rel=1e-5)


@pytest.mark.parametrize("size", [3, 70])
@pytest.mark.parametrize("form", ADDING)
def test_beta_zero_ignores_nan(form, size):
    a, b, c = (pyth.ones([size] * len(word)) for word in FORMS[form])
    expected = getattr(pyth, form)(pyth.zeros(()), a, b).tolist()
    assert getattr(c.fill_(math.nan), f"{form}_")(a, b, beta=0).tolist() == expected
    assert expected != pyth.zeros_like(c).tolist()


@pytest.mark.parametrize("size", [3, 70])
def test_nan_propagates_through_zeros_unless_alpha_is_zero(size):
    nans, zeros = pyth.full((size, size), math.nan), pyth.zeros(size, size)
    for product in (nans.mm(zeros), zeros.mm(nans), nans.mv(zeros[0]), nans.t().mv(zeros[0])):
        assert np.isnan(product.numpy()).all()
    for zero in (0, -0.0, 1e-60):  # the last is 0 in float32
        assert (pyth.addmm(pyth.ones(1), nans, nans, alpha=zero).numpy() == 1).all()
        assert (pyth.addmm(nans, zeros, zeros, beta=zero).numpy() == 0).all()


def test_a_negative_scale_subtracts_from_uint8():
    a = torch.tensor([[1, 2], [3, 200]], dtype=torch.uint8)
    compare("addmm", a, a, a, alpha=-1, beta=-3)
    compare("index_add", a, 0, torch.tensor([1, 1]), a, alpha=-2)


@pytest.mark.parametrize("size", [4, 90])
def test_an_output_may_overlap_any_operand(size):
    values = np.random.default_rng(6).integers(-3, 4, (size + 1, size)).astype("float32")
    m = values[:-1]
    cases = [
        (lambda t: pyth.mm(t[:-1], t[:-1], out=t[:-1]), m @ m),
        (lambda t: pyth.mm(t[1:], t[:-1].t(), out=t[:-1]), values[1:] @ m.T),
        (lambda t: t[:-1].addmm_(t[:-1], t[:-1]), m + m @ m),
        (lambda t: pyth.addmm(t[:-1].t(), *[pyth.eye(size)] * 2, out=t[:-1]), m.T + np.eye(size)),
        (lambda t: pyth.addmm(t[0], *[pyth.eye(size)] * 2, out=t[:-1]), m[0] + np.eye(size)),
        (lambda t: t[:-1].addr_(t[0], t[1]), m + np.outer(m[0], m[1])),
        (lambda t: pyth.mv(t, t[0], out=t), values @ m[0]),
    ]
    for compute, expected in cases:
        np.testing.assert_array_equal(compute(pyth.tensor(values)).numpy(), expected)


@pytest.mark.parametrize("size", [3, 200])
def test_misaligned_operands_and_outputs(size, tmp_path):
    values = np.random.default_rng(7).integers(-3, 4, (200, 200)).astype("float64")
    pyth.save([pyth.tensor(values), pyth.tensor(values)], tmp_path / "pair.t7")
    a, out = (each[:size, :size] for each in pyth.load(tmp_path / "pair.t7", mmap=True))
    values = values[:size, :size]
    assert a.data_ptr() % 8 and out.data_ptr() % 8
    assert out.addmm_(a, a.t()).tolist() == (values + values @ values.T).tolist()
    assert a[:3, 0].cross(a[:3, 1]).tolist() == np.cross(values[:3, 0], values[:3, 1]).tolist()


@pytest.mark.parametrize("which", [1, 2])
@pytest.mark.parametrize("form", ["addmm", "baddbmm"])
@for_all(20, bmkn=BMKN, rng=rngs)
def test_the_transposed_forms(form, which, bmkn, rng):
    function = getattr(pyth, f"{form}_out_transposed{which}")
    a, b, c = (operand(rng, shape, "float64", False) for shape in shapes_of(form, bmkn))
    expected = getattr(torch, form)(c, a, b, beta=2, alpha=3)
    factors = ours((a.mT, b) if which == 1 else (a, b.mT))
    out, addend = pyth.empty(0, dtype=pyth.float64), ours(c)
    assert function(out, addend, *factors, 2, 3) is out
    assert_matches(out, expected)
    assert_matches(function(addend, addend, *factors, beta=2, alpha=3), expected)


@pytest.mark.parametrize("first", ALL_TYPES)
def test_outer_products_promote(first):
    rng = np.random.default_rng(9)
    for second in ALL_TYPES:
        m, n = rng.choice(SIZES, 2).tolist()
        a, b = operand(rng, (m,), first, False), operand(rng, (n,), second, False)
        coarse = {"rtol": 2e-2, "atol": 0.3} if "float16" in first + second else {}
        compare("outer", a, b, tolerances=coarse)
        compare("addr", operand(rng, (m, n), second, False), a, b, tolerances=coarse)
    values = np.array([0.0, -0.0, -1.0, math.inf])
    with np.errstate(invalid="ignore"):
        assert_same(pyth.outer(*[pyth.tensor(values)] * 2), np.outer(values, values))


def test_integers_round_to_a_16_bit_type_before_an_outer_product():
    whole, halves = torch.tensor([2049, 70000]), torch.tensor([0, 0.5, 3], dtype=torch.half)
    compare("outer", whole, halves, tolerances={"rtol": 0, "atol": 0})
    compare("addr", whole[:, None], -halves[1:], halves, beta=0.5)


def test_cross_takes_axis():
    rng = np.random.default_rng(11)
    compare("cross", *(operand(rng, (3, 3), "int64", False) for _ in "ab"), axis=1)


@pytest.mark.parametrize("name", NUMBERS)
@for_all(25, case=shapes_with_dim(3, (1, 2, 4, 70, 0), 1), rng=rngs)
def test_cross(name, case, rng):
    shape, dim = list(case[0]), case[1]
    other = [1 if rng.random() < 0.3 else size for size in shape]
    shape[dim] = other[dim] = 3
    a, b = (operand(rng, size, name, rng.random() < 0.3) for size in (shape, other))
    assert_matches(ours(a).cross(ours(b)), torch.from_dlpack(check("cross", name, a, b, dim=dim)))
    x, y, _ = pyth.eye(3, dtype=getattr(pyth, name))
    assert pyth.cross(x, y, out=x).tolist() == [0, 0, 1]


M, V, B = pyth.ones(2, 3), pyth.ones(3), pyth.ones(2, 3, 3)
I8 = pyth.ones(2, 2, dtype=pyth.int8)
REFUSED = [
    (ValueError, r"mm: .*\(2, 3\).*\(2, 3\).* 3 and 2", lambda out: pyth.mm(M, M, out=out)),
    (ValueError, r"mm: .*\(2, 3\) and \(3,\)", lambda out: pyth.mm(M, V, out=out)),
    (ValueError, "dot: .* 3 and 2", lambda out: pyth.dot(V, V[:2], out=out)),
    (ValueError, "matmul: .*dimension", lambda out: pyth.matmul(V[0], V, out=out)),
    (ValueError, "matmul: .*2 and 4", lambda out: pyth.matmul(B, B.repeat(2, 1, 1), out=out)),
    (ValueError, "bmm: batch sizes differ", lambda out: pyth.bmm(B, B[:1], out=out)),
    (ValueError, r"addmv: .*\(3,\).*\(2,\)", lambda out: pyth.addmv(V, M, V, out=out)),
    (ValueError, r"addmm_: .*\(2, 2\).*\(2,\)", lambda out: out.addmm_(M, M.t())),
    (ValueError, "addmm_: .*share", lambda out: out.expand(2, 2).addmm_(M, M.t())),
    (ValueError, "outer: ", lambda out: pyth.outer(M, V, out=out)),
    (ValueError, "cross: ", lambda out: pyth.cross(M, M, 0, out=out)),
    (ValueError, "cross: ", lambda out: pyth.cross(M, V, out=out)),
    (IndexError, "cross: ", lambda out: pyth.cross(M, M, 2, out=out)),
    (TypeError, "mv: .*float32.*float64", lambda out: pyth.mv(M, V.double(), out=out)),
    (TypeError, "mv: .*out is", lambda out: pyth.mv(M.double(), V.double(), out=out)),
    (TypeError, "mv: out must", lambda out: pyth.mv(M, V, out=[out])),
    (TypeError, "dot: .*bool", lambda out: pyth.dot(V.bool(), V.bool(), out=out)),
    (TypeError, "addmv_: .*number", lambda out: out.addmv_(M, V, beta="1")),
    (TypeError, "addr: .*0.5", lambda out: pyth.addr(*[V.int()] * 3, alpha=0.5, out=out)),
    (OverflowError, "addmv_: ", lambda out: out.addmv_(M, V, alpha=1e40)),
    (OverflowError, "addmv: 300 .*int8", lambda out: pyth.addmv(I8[0], I8, I8[0], alpha=300)),
]


@pytest.mark.parametrize(("error", "message", "call"), REFUSED)
def test_a_refused_call_changes_nothing(error, message, call):
    out = pyth.tensor([5.0, 6.0])
    before = snapshot(out)
    with pytest.raises(error, match=f"^{message}"):
        call(out)
    assert snapshot(out) == before


def test_a_shrunken_storage_is_refused():
    a = pyth.ones(50, 50)
    a.storage().resize_(10)
    with pytest.raises(ValueError, match=r"^mm: .*storage has 10"):
        pyth.ones(50, 50).mm(a)
