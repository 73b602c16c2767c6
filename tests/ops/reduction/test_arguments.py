"""The spellings, outputs and refusals of reductions and scans."""

import pytest
from support.oracle import assert_matches, ours, torch

import pyth

MATRIX = torch.tensor([[0.5, 4.0, -2.0], [3.0, 1.5, 5.0]])
ALONG_A_DIM = [
    "sum", "prod", "mean", "var", "std", "amax", "amin", "argmax", "argmin", "any", "all",
    "logsumexp", "cumsum", "cumprod", "softmax", "log_softmax",
]  # fmt: skip


@pytest.mark.parametrize(
    "call",
    [
        "t.sum(())", "t.sum(None, True)", "t.sum(axis=0, keepdims=True)", "t.mean([1, 0])",
        "t.any(())", "t.byte().all(0)", "t.var(False)", "t.var(0, False, True)",
        "t.std(dim=1, unbiased=True)", "t.var(correction=7)", "t.var(correction=-1.5)",
        "t.max(axis=1, keepdims=True)", "t.max(t.flip(0))", "t.min(other=t[0])", "t.argmin(axis=0)",
        "t.norm()", "t.norm('fro', 0)", "t.norm(None)", "t.norm(p=1, dim=(0, 1), keepdim=True)",
        "t.half().norm(dtype=lib.float64)", "t.dist(t[0])", "t.dist(t.long(), 1)",
        "t.long().logsumexp(1)", "t.long().mean(dtype=lib.float32)", "t.cumsum(axis=1)",
        "t[:0].mean()", "t[:0].var(0)", "t[:0].logsumexp(0)", "t[:0].max(1)", "t[:0].all(0)",
        "lib.sum(t, 0, out=t.new_empty(0).long())", "lib.mean(t, 0, out=t.new_empty(0).double())",
        "lib.var(t, 0, out=t.new_empty(0).half())", "lib.any(t, 0, out=t.new_empty(0).byte())",
        "lib.max(t, out=t.new_empty(0).double())", "lib.cumsum(t, 0, out=t.new_empty(0).int())",
    ],
)  # fmt: skip
@pytest.mark.filterwarnings("ignore:.*degrees of freedom")
def test_spellings(call):
    call = call.replace("t.new_empty", "lib.empty")
    actual = eval(call, {"t": ours(MATRIX), "lib": pyth})
    assert_matches(actual, eval(call, {"t": MATRIX, "lib": torch}))


@pytest.mark.parametrize("name", ALONG_A_DIM)
def test_out_is_resized_or_else_keeps_its_strides(name):
    expected = getattr(torch, name)(MATRIX, 0)
    dtype = ours(expected.dtype)
    gapped = pyth.zeros(*expected.shape, 2, dtype=dtype)
    for out in (
        pyth.empty(0, dtype=dtype),
        pyth.empty(expected.shape, dtype=dtype),
        gapped[..., 1],
    ):
        assert getattr(pyth, name)(ours(MATRIX), 0, out=out) is out
        assert_matches(out, expected)
    assert not gapped[..., 0].numpy().any()


def test_outputs_may_overlap_the_input():
    tensor = pyth.arange(6000).view(2, 3000).flip(1)
    expected = tensor.numpy().sum(0).tolist()
    assert pyth.sum(tensor, 0, out=tensor.view(-1)[1500:4500]).tolist() == expected
    tensor = pyth.tensor([[7, 1], [2, 9]])
    pyth.max(tensor, 1, out=(tensor[1], tensor[0]))
    assert tensor.tolist() == [[0, 1], [7, 9]]


def test_max_names_its_results_and_fills_both_outputs():
    out = pyth.empty(0), pyth.empty(0, dtype=pyth.int64)
    result = pyth.max(ours(MATRIX), 1, out=out)
    assert type(result) is pyth.return_types.max
    assert result.values is out[0]
    assert result.indices is out[1]
    assert_matches(result, MATRIX.max(1))


def test_max_leaves_one_output_alone_if_the_other_is_refused():
    values = pyth.zeros(2)
    for indices in (pyth.zeros(1, dtype=pyth.int64).expand(2), pyth.zeros(2)):
        with pytest.raises((ValueError, TypeError), match=r"^max: "):
            pyth.max(ours(MATRIX), 1, out=(values, indices))
        assert values.tolist() == [0, 0]


@pytest.mark.kernels
@pytest.mark.parametrize("name", ALONG_A_DIM)
def test_misaligned_elements(name, tmp_path):
    tensor = torch.linspace(0.9, 1.1, 40 * 70, dtype=torch.float64).view(40, 70)
    pyth.save(ours(tensor), tmp_path / "odd.t7")
    own = pyth.load(tmp_path / "odd.t7", mmap=True)
    assert own.data_ptr() % 8
    for dim in (0, 1):
        assert_matches(getattr(own, name)(dim), getattr(tensor, name)(dim))


def test_the_most_dimensions():
    tensor = pyth.ones([1] * 126 + [2, 3])
    assert tensor.sum(list(range(127))).tolist() == [2, 2, 2]
    assert tensor.softmax(-2).flatten().tolist() == [0.5] * 6


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        ("t.sum(2)", IndexError, "sum: dimension 2 is out of range"),
        ("t.softmax(-3)", IndexError, "softmax: dimension -3 is out of range"),
        ("t.mean((1, -1))", ValueError, "mean: dimension 1 appears more than once"),
        ("t.sum(0.0)", TypeError, "sum: dim must be an int, got 0.0"),
        ("t.sum(0, 1)", TypeError, "sum: keepdim must be a bool, got 1"),
        ("t.sum(0, axis=1)", TypeError, "sum: got both dim=0 and axis=1"),
        ("t.argmax((0, 1))", TypeError, "argmax: dim must be an int"),
        ("t.cumsum()", TypeError, "cumsum: dim must be an int, got None"),
        ("t.max(t, True)", TypeError, "max: takes either a second tensor"),
        ("t[:0].max()", ValueError, r"max: .* dimension 0 of \(0, 3\) is empty"),
        ("t[:0].amin(0)", IndexError, "amin: .* empty"),
        ("t[:0].argmax()", IndexError, "argmax: .* empty"),
        ("t.long().mean()", TypeError, "mean: needs a floating-point type, got pyth.int64"),
        ("t.long().std()", TypeError, "std: needs a floating-point type"),
        ("t.long().norm()", TypeError, "norm: needs a floating-point type"),
        ("t.long().softmax(0)", TypeError, "softmax: needs a floating-point type"),
        ("t.long().dist(t.long())", TypeError, "dist: needs a floating-point type"),
        ("t.dist(t.t())", ValueError, "dist: "),
        ("t.dist(t.bool())", TypeError, "dist: not defined for pyth.bool"),
        ("t.norm('max')", ValueError, "norm: p must be"),
        ("t.norm(dtype=pyth.float16)", TypeError, "norm: pyth.float16 cannot hold"),
        ("t.var(unbiased=True, correction=1)", TypeError, "var: got both"),
        ("t.bool().cumsum_(0)", TypeError, "cumsum_: the result cannot be pyth.bool"),
        ("t.cumsum_(0, dtype=pyth.float64)", TypeError, "cumsum_: the result is pyth.float64"),
        ("t[:1].expand(2, 3).cumsum_(0)", ValueError, "cumsum_: "),
        ("pyth.amax(t, 0, out=t.double())", TypeError, "amax: the result is pyth.float32"),
        ("pyth.var(t, 0, out=t.long())", TypeError, "var: the result is pyth.float32"),
        ("pyth.any(t, 0, out=t)", TypeError, "any: the result is pyth.bool"),
        ("pyth.sum(t, 0, out=[])", TypeError, "sum: out must be a tensor"),
        ("pyth.min(t, 0, out=t)", TypeError, "min: out must be a tuple of 2"),
    ],
)
def test_refusals_change_nothing(call, error, message):
    tensor = ours(MATRIX)
    with pytest.raises(error, match=f"^{message}"):
        eval(call, {"t": tensor, "pyth": pyth})
    assert_matches(tensor, MATRIX)


@pytest.mark.parametrize("name", [*ALONG_A_DIM, "max"])
def test_a_shrunken_storage_is_refused(name):
    tensor = pyth.ones(4, 4)
    tensor.storage().resize_(3)
    with pytest.raises(ValueError, match=f"^{name}: "):
        getattr(tensor, name)(0)
