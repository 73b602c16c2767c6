"""`scaled_dot_product_attention` against PyTorch in float64, on sizes that reach every path."""

import math

import pytest
from support import THREAD_COUNTS
from support.oracle import assert_matches, ours, torch

import pyth

pytestmark = pytest.mark.kernels

attention = pyth.nn.functional.scaled_dot_product_attention
TOLERANCES = {torch.float64: 1e-11, torch.float32: 3e-5, torch.float16: 4e-3, torch.bfloat16: 3e-2}


@pytest.fixture(autouse=True)
def _seed():
    torch.manual_seed(0)


def heads(batch, count, length, width, dtype=torch.float32):
    """Laid out as a projection leaves them."""
    return torch.randn(batch, length, count, width).to(dtype).transpose(1, 2)


def results(library, operands, grad, keywords):
    leaves = [operand.detach().requires_grad_() for operand in operands]
    library.manual_seed(1)
    output = library.nn.functional.scaled_dot_product_attention(*leaves, **keywords)
    return output.detach(), *library.autograd.grad(output, leaves, grad), library.rand(2)


def check(*operands, **keywords):
    dtype, function = operands[0].dtype, torch.nn.functional.scaled_dot_product_attention
    like = function(*operands, **keywords)
    grad = torch.randn_like(like)
    wide = {
        k: v.double() if getattr(v, "dtype", None) is torch.float32 else v
        for k, v in keywords.items()
    }
    *expected, draws = results(torch, [x.double() for x in operands], grad.double(), wide)
    actual = results(pyth, ours(operands), ours(grad), {k: ours(v) for k, v in keywords.items()})
    limit = TOLERANCES[dtype]
    assert_matches(actual, (*(x.to(dtype) for x in expected), draws), rtol=limit, atol=limit)
    for size, stride, theirs in zip(like.shape, actual[0].stride(), like.stride(), strict=True):
        assert stride == theirs or size == 1 or like.numel() == 0


# The numbers of queries and keys, and the widths of keys and values.
SIZES = [(1, 1, 1, 1), (1, 700, 64, 64), (4, 37, 5, 19), (13, 13, 32, 32), (50, 7, 3, 3)]
SIZES += [(7, 300, 17, 17), (257, 257, 8, 70), (530, 600, 16, 16), (600, 270, 4, 4)]


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize("kind", ["plain", "causal", "bools", "biases", "padding", "dropout"])
@pytest.mark.parametrize(("queries", "keys", "width", "value_width"), SIZES)
def test_values_gradients_and_layout(queries, keys, width, value_width, kind, dtype):
    sees = torch.rand(queries, keys) < 0.7
    sees[0], sees[-1, :256] = False, False
    keywords = {
        "plain": {"scale": -0.3},
        "causal": {"is_causal": True},
        "bools": {"attn_mask": sees},
        "biases": {"attn_mask": torch.randn(1, 2, queries, keys).masked_fill(~sees, -math.inf)},
        "padding": {"attn_mask": torch.rand(1, 1, 1, keys) < 0.8},
        "dropout": {"dropout_p": 0.3, "is_causal": queries % 2 == 1},
    }[kind]
    sizes = (queries, width), (keys, width), (keys, value_width)
    check(*(heads(1, 2, *size, dtype) for size in sizes), **keywords)


@pytest.mark.parametrize(
    ("query", "key", "value", "mask"),
    [
        ((5, 4), (6, 4), (6, 3), (6,)),
        ((3, 5, 4), (6, 4), (2, 1, 6, 3), (5, 1)),
        ((2, 1, 3, 5, 4), (2, 2, 1, 6, 4), (3, 6, 4), (2, 1, 5, 6)),
        ((2, 3, 0, 4), (2, 3, 6, 4), (2, 3, 6, 4), (0, 6)),
        ((3, 5, 0), (3, 6, 0), (3, 6, 4), ()),
    ],
)
def test_broadcasting_and_empty_sizes(query, key, value, mask):
    operands = [torch.randn(shape).mT.contiguous().mT for shape in (query, key, value)]
    check(*operands, attn_mask=torch.randn(mask))


def test_no_keys_give_zeros():
    nothing = pyth.ones(2, 0, 4)
    assert attention(pyth.ones(2, 3, 4), nothing, nothing).equal(pyth.zeros(2, 3, 4))


@pytest.mark.parametrize(("key_heads", "value_heads"), [(2, 2), (3, 1), (6, 2)])
def test_grouped_queries(key_heads, value_heads):
    operands = heads(2, 6, 9, 8), heads(2, key_heads, 11, 8), heads(2, value_heads, 11, 8)
    check(*operands, enable_gqa=True, is_causal=True)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_half_precision(dtype):
    check(*(heads(2, 2, 40, 16, dtype) for _ in range(3)), is_causal=True)


def test_dropping_everything():
    check(*(heads(2, 2, 5, 4) for _ in range(3)), dropout_p=1.0)


def test_the_gradient_of_a_mask_and_second_derivatives():
    shapes = (2, 4, 5, 3), (2, 2, 6, 3), (2, 2, 6, 7), (5, 6)
    tensors = [torch.randn(shape, dtype=torch.float64) for shape in shapes]
    tensors[3][0] = -math.inf

    def penalty_gradients(library, tensors, count):
        leaves = [tensor.detach().requires_grad_() for tensor in tensors[:count]]
        library.manual_seed(0)
        output = library.nn.functional.scaled_dot_product_attention(
            *leaves, *tensors[count:], 0.2, enable_gqa=True
        )
        slopes = library.autograd.grad(output.sin().sum(), leaves, create_graph=True)
        return library.autograd.grad(sum(slope.square().sum() for slope in slopes), leaves)

    for count in 3, 4:
        expected = penalty_gradients(torch, tensors, count)
        assert_matches(penalty_gradients(pyth, ours(tensors), count), expected)


def test_huge_values_and_masks_keep_their_range():
    query, value = pyth.ones(300, 2), pyth.full((300, 2), 3e38).requires_grad_()
    output = attention(query, query, value, pyth.full((300,), pyth.finfo(pyth.float32).min))
    output.backward(pyth.ones(300, 2))
    assert output.allclose(value)
    assert value.grad.allclose(pyth.ones(300, 2))


@pytest.mark.parametrize("special", [math.nan, math.inf])
def test_a_special_key_spoils_only_the_queries_that_see_it(special):
    query, key = pyth.ones(40, 2), pyth.ones(40, 2)
    key[30] = special
    output = attention(query, key, query, is_causal=True)
    assert output[:30].allclose(query[:30])
    assert output[30:].isnan().all()


def test_any_thread_count_gives_the_same_bits(set_threads):
    operands, grad = ours([heads(1, 1, 600, 8) for _ in range(3)]), ours(heads(1, 1, 600, 8))
    found = []
    for count in THREAD_COUNTS:
        set_threads(count)
        found.append(results(pyth, operands, grad, {"is_causal": True}))
    assert all(a.equal(b) for other in found for a, b in zip(found[0], other, strict=True))


X = pyth.ones(2, 4, 3, 5)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: attention(X, X[..., 1:], X), ValueError, r"a key of \(2, 4, 3, 4\)"),
        (lambda: attention(X, X, X[:, :, 1:]), ValueError, r"a value of \(2, 4, 2, 5\)"),
        (lambda: attention(X[0, 0, 0], X, X), ValueError, r"a query of shape \(5,\)"),
        (lambda: attention(X, X[:, :2], X[:, :2]), ValueError, "batch sizes that broadcast"),
        (lambda: attention(X, X[:, :3], X, enable_gqa=True), ValueError, "divide the query's"),
        (lambda: attention(X, X, X, X), ValueError, r"scores' shape \(2, 4, 3, 3\)"),
        (lambda: attention(X, X, X, X[..., :3].int()), TypeError, "pyth.int32"),
        (lambda: attention(X, X.double(), X), TypeError, "pyth.float64"),
        (lambda: attention(X.int(), X.int(), X.int()), TypeError, "pyth.int32"),
        (lambda: attention(X, X, X, dropout_p=1.5), ValueError, "got 1.5"),
    ],
)
def test_bad_arguments(call, error, message):
    with pytest.raises(error, match=message):
        call()
