"""The embedding layers, and the cases of their functions that op_db lacks."""

import pytest
from support import seeded
from support.layers import check_layer
from support.oracle import assert_matches, ours, torch

import pyth
from pyth.nn import functional as F

INDICES = torch.tensor(seeded("embeddings").integers(0, 11, (7, 9)))
OFFSETS = torch.tensor([0, 0, 5, 10, 11, 40, 63])


@pytest.mark.parametrize("indices", [INDICES, INDICES.t().int(), INDICES[0, 0], INDICES[:0]])
@pytest.mark.parametrize(
    "options",
    [{}, {"padding_idx": -2, "scale_grad_by_freq": True}, {"max_norm": 2.0, "norm_type": 1.0}],
    ids=str,
)
def test_embedding(indices, options):
    check_layer(lambda nn: nn.Embedding(11, 19, **options), indices.contiguous())


@pytest.mark.parametrize("mode", ["sum", "mean", "max"])
@pytest.mark.parametrize("inputs", [(INDICES,), (INDICES.view(-1).int(), OFFSETS.int())])
@pytest.mark.parametrize(
    "options", [{}, {"padding_idx": 3, "include_last_offset": True}, {"max_norm": 2.0}], ids=str
)
def test_embedding_bag(mode, inputs, options):
    check_layer(lambda nn: nn.EmbeddingBag(11, 19, mode=mode, **options), *inputs)


def test_weighted_bags():
    inputs = INDICES.view(-1), OFFSETS, torch.linspace(-1, 1, 63)
    check_layer(lambda nn: nn.EmbeddingBag(11, 19, mode="sum", padding_idx=2), *inputs)


@pytest.mark.parametrize("name", ["Embedding", "EmbeddingBag"])
@pytest.mark.parametrize("freeze", [False, True])
def test_from_pretrained(name, freeze):
    def build(nn):
        table = (pyth if nn is pyth.nn else torch).randn(11, 4)
        layer = getattr(nn, name).from_pretrained(table, freeze, padding_idx=1)
        assert layer.weight.data_ptr() == table.data_ptr()
        return layer

    check_layer(build, INDICES)


@pytest.mark.parametrize("name", ["Embedding", "EmbeddingBag"])
def test_sparse_gradients_add_up(name):
    found = []
    for lib, indices in (pyth, ours(INDICES)), (torch, INDICES):
        layer = getattr(lib.nn, name)(11, 4, padding_idx=1, sparse=True)
        for _ in range(2):
            (layer(indices).sum() + layer(indices[:2]).sum()).backward()
        assert layer.weight.grad.is_sparse
        found.append(layer.weight.grad.to_dense())
    assert_matches(*found)


def test_a_bags_gradient_is_scaled_by_each_rows_own_count():
    weight = pyth.ones(3, 1, requires_grad=True)
    indices, offsets = pyth.tensor([1, 1, 1, 2, 0, 2]), pyth.tensor([0, 4])
    F.embedding_bag(indices, weight, offsets, scale_grad_by_freq=True, mode="sum").sum().backward()
    assert weight.grad.view(-1).tolist() == pytest.approx([1, 1, 1])


@pytest.mark.parametrize("mode", ["sum", "mean", "max"])
def test_bags_with_no_indices(mode):
    weight, nothing = pyth.ones(3, 2, requires_grad=True), pyth.zeros(0, dtype=pyth.int64)
    assert F.embedding_bag(nothing, weight, nothing, mode=mode).shape == (0, 2)
    bags = F.embedding_bag(nothing.view(2, 0), weight, mode=mode)
    assert bags.tolist() == [[0, 0], [0, 0]]
    assert not pyth.autograd.grad(bags.sum(), weight)[0].any()


@pytest.mark.parametrize(
    ("text", "error", "message"),
    [
        ("embedding(-i, w)", IndexError, "-1"),
        ("embedding(i * 9, w, max_norm=0.1)", IndexError, "9"),
        ("embedding(i.float(), w)", TypeError, "got pyth.float32"),
        ("embedding(i, w[0])", ValueError, r"got shape \(2,\)"),
        ("embedding(i, w, -4)", IndexError, "padding_idx -4"),
        ("embedding_bag(-i[None], w)", IndexError, "index -1"),
        ("embedding_bag(i, w)", ValueError, r"\(2,\) and None"),
        ("embedding_bag(i, w, i + 1)", ValueError, r"got \[1, 2\]"),
        ("embedding_bag(i, w, i * 3)", ValueError, r"got \[0, 3\]"),
        ("embedding_bag(i, w, i, per_sample_weights=w[0])", ValueError, "got 'mean'"),
        ("one_hot(-i)", IndexError, "-1"),
        ("one_hot(i * 3, 3)", IndexError, "3"),
        ("one_hot(i[:0])", ValueError, "num_classes"),
    ],
)
def test_bad_arguments_change_nothing(text, error, message):
    weight = pyth.ones(3, 2)
    with pytest.raises(error, match=f"{text.partition('(')[0]}: .*{message}"):
        eval(f"F.{text}", {"F": F, "i": pyth.arange(2), "w": weight})
    assert (weight == 1).all()


@pytest.mark.parametrize("mode", ["sum", "mean", "max"])
def test_a_table_may_be_renormalized_again_before_backward(mode):
    def gradient(lib):
        lib.manual_seed(0)
        layer = lib.nn.EmbeddingBag(4, 9, max_norm=1.0, mode=mode)
        (layer(lib.tensor([[0, 1]])) * layer(lib.tensor([[2, 3]]))).sum().backward()
        return layer.weight.grad

    assert_matches(gradient(pyth), gradient(torch))
