"""The operations that are built from others, and the other names that ported scripts use."""

import math

import numpy as np
import pytest
from support import INTEGERS, geometry
from support.oracle import ALL_FLOATS, assert_matches, operand, ours, torch

import pyth

# `m` is the library. `a` is 2x3x4, `b` is 3x4, `v` has 4 elements, `s` is 0-dim and `e` is 0x3.
SHAPES = {"a": (2, 3, 4), "b": (3, 4), "v": (4,), "s": (), "e": (0, 3)}
VIEWS = """
    a.mT; e.mT; a.swapaxes(0, -1); m.movedim(a, 0, 2); a.movedim((2, 0), (0, 1)); s.movedim(0, -1)
    a.movedim((), ()); a.unflatten(-1, (2, 2)); m.unflatten(b, 0, [1, -1]); e.unflatten(0, (-1, 2))
    v.broadcast_to((3, 4)); m.meshgrid(v, b[:, 0], s, indexing="xy")[1]
"""
OTHERS = """
    a.new_zeros(2, 1); a.new_zeros(size=(2,), dtype=m.int16); a.new_ones((3,), dtype=None)
    a.new_empty(0, 2); a.new_full((2,), 1); a.new_tensor([[1, 0]]); a.ndimension(); a.nelement()
    a.ravel(); m.ravel(s); a.tile(2); m.tile(v, (2, 1, 3)); b.tile(2, 0); s.tile(dims=(2,))
    a.repeat_interleave(2); a.repeat_interleave(3, -2); b.repeat_interleave(0, 1)
    s.repeat_interleave(2); e.repeat_interleave(2, 1); b.repeat_interleave(m.tensor([2]), 0)
    b.repeat_interleave(m.tensor([0, 3, 0, 0]), dim=1); b.repeat_interleave(m.tensor([0, 0, 0]), 0)
    m.repeat_interleave(v, m.tensor([1, 0, 2, 1], dtype=m.int32))
    m.repeat_interleave(m.tensor([2, 0, 3], dtype=m.int32)); m.repeat_interleave(m.tensor([2]))
    m.repeat_interleave(m.tensor([1, 2]), output_size=3); m.repeat_interleave(e[:, 0].long())
    b.repeat_interleave(2, 1, output_size=8)
    b.repeat_interleave(m.tensor([1, 0, 2]), 0, output_size=3)
    m.meshgrid([v, b[:, 1]], indexing="ij"); m.meshgrid(v, indexing="xy")
    m.hstack([a, a]); m.hstack((v, s)); m.vstack([v, b]); m.vstack([s, s]); m.concatenate([b, b], 1)
    a.argwhere(); m.argwhere(s); a.count_nonzero(); m.count_nonzero(a, (0, -1)); e.count_nonzero(0)
    a.diff(); m.diff(a, 2, 1); v.diff(9); v.diff(0, prepend=v); e.diff(dim=0)
    b.diff(prepend=b[:, :1], append=b); a.nan_to_num(); m.nan_to_num(a, 1, 2, neginf=-3)
    a.rot90(); a.rot90(2, (2, 0)); m.rot90(a, -1, [1, -1]); b.rot90(4); e.rot90()
    tuple(a.aminmax()); m.aminmax(a, dim=1, keepdim=True).max; s.aminmax().min
"""
STATISTICS = """
    m.std_mean(a); m.std_mean(a, (0, 2), keepdim=True); m.var_mean(a, 1, False)
    m.var_mean(a, False)
    m.var_mean(b, dim=0, correction=2); a.logaddexp(v); m.logaddexp(a, a); m.logaddexp(s, b.float())
    a.quantile(0.3); a.quantile(0.5, 1, True); a.quantile(1, keepdim=True); s.quantile(0.5, 0)
    a.quantile(a.new_tensor([0, 0.4, 1]), -1); a.quantile(a.new_tensor([0.7]), 1, True)
    a.quantile(0.5, 2, interpolation="lower"); a.quantile(0.5, 2, interpolation="higher")
    a.quantile(0.5, 2, interpolation="nearest"); a.quantile(0.4, 2, interpolation="midpoint")
    b.cov(); v.cov(); m.cov(b, correction=0); b.cov(fweights=m.tensor([1, 0, 3, 2])); b.corrcoef()
    b.cov(fweights=m.tensor([1, 2, 3, 2]), aweights=b.new_tensor([0.5, 1, 2, 0])); v.corrcoef()
    m.arange(6).view(2, 3).square().cov(); m.cosine_similarity(a, b); m.cosine_similarity(b, v * 0)
    m.cosine_similarity(b, b[:, :1], dim=-1); m.cdist(a, b); m.cdist(b, a, 1); m.cdist(b, b, 0)
    m.cdist(b, -b, m.inf); m.cdist(e, b.T); m.cdist(b.T, e); m.cdist(e.T, e.T, m.inf)
    m.linalg.vector_norm(a); m.linalg.vector_norm(a, 1, (0, 2), True)
    m.linalg.vector_norm(b, m.inf); b.cov(aweights=v.double().abs()); b.long().cov(aweights=v.abs())
    m.cosine_similarity(v, s, 0); m.cosine_similarity(s, s, 0); m.cosine_similarity(e, e, 0)
"""
NUMPY_KEYWORDS = """
    a.diff(axis=1); a.count_nonzero(axis=1); m.count_nonzero(a, axis=(0, 2))
    a.quantile(0.5, axis=1, keepdims=True); a.repeat_interleave(2, axis=1)
    m.linalg.vector_norm(a, axis=1, keepdims=True); tuple(a.aminmax(axis=1, keepdims=True))
    m.var_mean(a, axis=1, keepdims=True); m.std_mean(a, axis=(0, 2), keepdims=True)
    m.cosine_similarity(a, b, axis=2); m.unflatten(a, axis=2, sizes=(2, 2)); a.chunk(2, axis=2)
    a.narrow(axis=1, start=1, length=2); a.select(axis=1, index=2); a[:1, :1].squeeze(axis=1)
    a.unsqueeze(axis=1); a.unbind(axis=1); a.size(axis=1); a.contiguous().stride(axis=1)
"""
EQUATIONS = """
    ijk,jk->i a b; ijk,k a v; kj b; jK b; ijk-> a; ii b[:,:3]; ii->i b[:,:3]; iji->j a[:,:,:2]
    i,j v v; i,i v v; i,i->i v v; ,i s v; ...k,k a v; i...,...->... a b; ...ij->...ji a; ...k->k a
    ijk,jl,k->li a b v; ij,ij->j b[:1] b; ij,kj->ik b[:,:1] b; ij,ik->jk e e; ij,jk e b
    ab,cd->a b b
"""


def expressions(text):
    return [part.strip() for line in text.splitlines() for part in line.split(";") if part.strip()]


def both(text, name="float64", specials=True):
    """pyth's value of an expression, and PyTorch's."""
    rng = np.random.default_rng(0)
    given = {letter: operand(rng, shape, name, specials) for letter, shape in SHAPES.items()}
    own = {letter: ours(tensor) for letter, tensor in given.items()}
    return eval(text, {"m": pyth, **own}), eval(text, {"m": torch, **given})


@pytest.mark.parametrize("text", expressions(VIEWS + OTHERS))
def test_values(text):
    for name in ("bool", "int16", "float16", "float64"):
        assert_matches(*both(text, name), name)


@pytest.mark.parametrize("text", expressions(VIEWS))
def test_views_have_pytorchs_strides(text):
    found = [geometry(view.squeeze()) if view.numel() else view.shape for view in both(text)]
    assert found[0] == found[1]


@pytest.mark.parametrize("case", expressions(EQUATIONS))
def test_einsum(case):
    equation, *names = case.split()
    broadcasts = ":1]" in case  # which makes PyTorch's integers int64
    for name in ("float64", "int64" if broadcasts else "int32"):
        assert_matches(*both(f"m.einsum({equation!r}, {', '.join(names)})", name, False), name)


@pytest.mark.parametrize(
    "text",
    expressions("""
        m.rsub(a, v, alpha=3); m.rsub(a, 2); m.det(a[..., :3]); a[..., 1:].inverse()
        m.einsum(" ij , j -> i ", [b, v]); a.new_zeros(2, requires_grad=True).requires_grad
        a.requires_grad_().new_ones(2).requires_grad; b.to_sparse().new_zeros(2, 2).is_sparse
        tuple(g.requires_grad for g in m.meshgrid(v.requires_grad_(), s, indexing="ij"))
        m.inference_mode()(m.is_grad_enabled)(); m.inference_mode(False)(m.is_grad_enabled)()
        m.inference_mode(m.is_grad_enabled)(); v[m.newaxis]; m.pi; m.e; m.inf; str(m.nan)
    """),
)
def test_on_floats(text):
    assert_matches(*both(text, specials=False))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("text", expressions(STATISTICS + NUMPY_KEYWORDS))
def test_statistics(text):
    for name in ("float32", "float64"):
        assert_matches(*both(text, name, specials=False), name)


@pytest.mark.parametrize(
    "text",
    expressions("""
        m.linalg.svdvals(a); m.linalg.svdvals(e); m.linalg.eigvalsh(a[..., :3])
        m.linalg.eigvalsh(b[:, 1:], "U"); m.linalg.svdvals(a, out=a.new_empty(0))
        m.cdist(a.repeat(1, 9, 1), -b); m.cdist(a.repeat(1, 100, 1), b.repeat(300, 1), 1)
    """),
)
def test_spectra_and_many_distances(text):
    assert_matches(*both(text, specials=False))


@pytest.mark.filterwarnings("ignore")
def test_logaddexp_at_the_extremes():
    values = np.array([-np.inf, -1e30, -50, 0, 1e-9, 800, np.inf, np.nan])
    found = pyth.logaddexp(pyth.tensor(values)[:, None], pyth.tensor(values))
    np.testing.assert_allclose(found.numpy(), np.logaddexp(values[:, None], values), rtol=1e-14)


@pytest.mark.parametrize(
    ("values", "q", "expected"),
    [
        ([1, 2, math.inf], [0, 0.25, 0.5, 0.75, 1], [1, 1.5, 2, math.inf, math.inf]),
        ([-math.inf, 1, 2], [0, 0.1, 0.4, 0.5], [-math.inf, -math.inf, -math.inf, 1]),
        ([-math.inf, math.inf, math.inf], [0.25, 0.75], [math.nan, math.inf]),
        ([-(2.0**127), 2.0**127], [0.25, 0.5], [-(2.0**126), 0]),
    ],
)
def test_quantiles_beside_infinite_and_huge_elements(values, q, expected):
    np.testing.assert_array_equal(pyth.tensor(values).quantile(q).numpy(), expected)


def test_the_largest_quantile_and_a_midpoint_may_be_infinite():
    values = pyth.tensor([1.0, 2, math.inf], requires_grad=True)
    assert values.quantile(0.8, interpolation="midpoint").item() == math.inf
    (top := values.quantile(1.0)).backward()
    assert (top.item(), values.grad.tolist()) == (math.inf, [0, 0, 1])


@pytest.mark.parametrize("way", ["lower", "higher", "linear"])
def test_a_quantile_does_not_round_its_fraction(way):
    values, fractions = np.arange(101, dtype="float32"), np.arange(101) / 100
    found = pyth.tensor(values).quantile(fractions.tolist(), interpolation=way)
    np.testing.assert_allclose(found.numpy(), np.quantile(values, fractions, method=way), 1e-6)


def test_distances_to_many_points_are_taken_in_chunks():
    rng = np.random.default_rng(0)
    few, many = rng.random((3, 300)), rng.random((1000, 300))
    x1, x2 = (pyth.tensor(points, requires_grad=True) for points in (few, many))
    (found := pyth.cdist(x1, x2, 1)).sum().backward()
    gaps = few[:, None] - many
    np.testing.assert_allclose(found.detach().numpy(), abs(gaps).sum(2))
    np.testing.assert_array_equal(x1.grad.numpy(), np.sign(gaps).sum(1))
    np.testing.assert_array_equal(x2.grad.numpy(), -np.sign(gaps).sum(0))


def test_a_nan_wins_a_quantile():
    values = np.array([[1, np.nan, 3], [4, 6, 5]])
    found = pyth.tensor(values).quantile([0, 0.75], 1)
    np.testing.assert_array_equal(found.numpy(), np.quantile(values, [0, 0.75], 1))


@pytest.mark.parametrize("mode", ["use_mm_for_euclid_dist", "donot_use_mm_for_euclid_dist"])
def test_points_that_coincide_add_no_gradient(mode):
    points = pyth.tensor([[0.0, 0.0], [3.0, 4.0]], requires_grad=True)
    pyth.cdist(points, points, compute_mode=mode).sum().backward()
    np.testing.assert_allclose(points.grad.numpy(), [[-1.2, -1.6], [1.2, 1.6]], rtol=1e-6)


def test_an_array_times_a_tensor_is_a_tensor_with_a_gradient():
    array, weights = np.arange(6.0).reshape(2, 3), pyth.ones(3).double().requires_grad_()
    product = array @ weights
    product.sum().backward()
    assert (product.tolist(), weights.grad.tolist()) == ([3, 12], [3, 5, 7])
    with pytest.raises(TypeError, match="unsupported operand"):
        2 @ weights


@pytest.mark.parametrize("name", ALL_FLOATS + INTEGERS)
def test_limits(name):
    kind, fields = "iinfo", ["dtype", "bits", "min", "max"]
    if name in ALL_FLOATS:
        kind, fields = "finfo", [*fields, "eps", "tiny", "smallest_normal", "resolution"]
    actual, expected = both(f"m.{kind}(m.{name})")
    assert vars(actual) == {field: getattr(expected, field) for field in fields}
    assert repr(actual).startswith(f"{kind}(dtype={name}, bits={expected.bits}, ")


def test_finfo_follows_the_default_type():
    assert pyth.finfo().eps == math.ulp(1) * 2**29


@pytest.mark.parametrize(
    ("text", "error", "message"),
    [
        ("v.mT", ValueError, r"mT: .* got shape \(4,\)"),
        ("m.ravel([1])", TypeError, "ravel: input must be a tensor, got list"),
        ("b.unflatten(1, (3, -1))", ValueError, r"dimension 1 of \(3, 4\) into \(3, -1\)"),
        ("b.unflatten(1, (-1, -1, 4))", ValueError, "cannot split"),
        ("b.unflatten(1, 4)", TypeError, "sizes must be a list or a tuple, got 4"),
        ("a.movedim(3, 0)", IndexError, "movedim: dimension 3 is out of range"),
        ("a.movedim((0, 1), 2)", ValueError, "differ in length"),
        ("a.movedim((0, -3), (1, 2))", ValueError, r"more than once in \(0, -3\)"),
        ("v.repeat_interleave(-1)", ValueError, "negative, got -1"),
        ("v.repeat_interleave(m.tensor([1, -2, 3, 1]))", ValueError, "negative, got -2"),
        ("v.repeat_interleave(m.tensor([1, 2]))", ValueError, r"shape \(2,\), for 4 slices"),
        ("v.repeat_interleave(v)", TypeError, "int64, got pyth.float64"),
        ("m.repeat_interleave(m.tensor([[1]]))", ValueError, r"vector, got shape \(1, 1\)"),
        ("m.repeat_interleave(m.tensor([2**62] * 4))", OverflowError, "more than int64"),
        ("v.repeat_interleave(2, output_size=7)", ValueError, "is 7, but .* up to 8"),
        ("m.tensor([1, 2]).repeat_interleave(output_size=4)", ValueError, "is 4, but .* up to 3"),
        ("b.diff(dim=0, axis=1)", TypeError, "both dim=0 and axis=1"),
        ("b.chunk(2, 1, axis=0)", TypeError, "both dim=1 and axis=0"),
        ("b.unsqueeze()", TypeError, "dim must be an int, got None"),
        ("m.meshgrid(v, b)", ValueError, r"vectors, got \[\(4,\), \(3, 4\)\]"),
        ("m.meshgrid(v, indexing='ji')", ValueError, "got 'ji'"),
        ("m.hstack([])", ValueError, "hstack: expected at least one tensor"),
        ("m.vstack(b)", TypeError, "vstack: expected a list or tuple"),
        ("v.diff(-1)", ValueError, "n=-1"),
        ("v.nan_to_num(s)", TypeError, "expected a number, got DoubleTensor"),
        ("v.long().nan_to_num(0, [1])", TypeError, "expected a number, got list"),
        ("s.diff()", ValueError, r"shape \(\)"),
        ("b.rot90(1, (0,))", ValueError, r"two dimensions, got \(0,\)"),
        ("v.long().logaddexp(v.long())", TypeError, "logaddexp: not defined for pyth.int64"),
        ("v.long().quantile(0.5)", TypeError, r"got pyth.int64; call float\(\)"),
        ("v.quantile(50)", ValueError, "from 0 to 1, got 50"),
        ("v.quantile(0.5, interpolation='cubic')", ValueError, "got 'cubic'"),
        ("e.quantile(0.5)", ValueError, r"shape \(0, 3\)"),
        ("a.cov()", ValueError, r"shape \(2, 3, 4\)"),
        ("b.cov(fweights=v)", TypeError, "fweights are integers"),
        ("b.cov(aweights=v[1:])", ValueError, r"shape \(3,\), for 4 observations"),
        ("b.cov(fweights=m.tensor([1, -1, 1, 1]))", ValueError, "negative, got -1"),
        ("b.cov(aweights=m.zeros(4))", ValueError, "add up to 0"),
        ("m.cdist(b, b.T)", ValueError, r"shapes \(3, 4\) and \(4, 3\)"),
        ("m.cdist(b, b.float())", TypeError, "pyth.float64 and pyth.float32"),
        ("m.cdist(a, a.repeat(2, 1, 1))", ValueError, r"cdist: .* \(4, 3, 4\) do not broadcast"),
        ("m.cosine_similarity(b, b.T)", ValueError, r"cosine_similarity: shapes \(3, 4\) and"),
        ("m.cdist(b, b, -1)", ValueError, "negative, got -1"),
        ("m.cdist(b, b, 2, 'mm')", ValueError, "got 'mm'"),
        ("m.finfo(m.int8)", TypeError, "got pyth.int8; see iinfo"),
        ("m.iinfo('int8')", TypeError, "got 'int8'"),
        ("m.einsum(v, [0])", TypeError, "input 0 must be a tensor, got int"),
        ("m.einsum(v, v)", TypeError, "equation must be a str"),
        ("m.einsum('i,j', v)", ValueError, "has 2 operands, got 1"),
        ("m.einsum('ij', v)", ValueError, "'ij' does not match a tensor of 1 dimensions"),
        ("m.einsum('i.', v)", ValueError, "got 'i.'"),
        ("m.einsum('ij,i', b, v)", ValueError, "sizes 3 and 4 of i"),
        ("m.einsum('ii', b[:1])", ValueError, r"repeated i .* shape \(1, 4\)"),
        ("m.einsum('i->j', v)", ValueError, "the output 'j'"),
        ("m.einsum('i->ii', v)", ValueError, "the output 'ii'"),
    ],
)
def test_misuse(text, error, message):
    with pytest.raises(error, match=message):
        both(text)
