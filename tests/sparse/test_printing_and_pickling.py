"""Printing, pickling and copying sparse tensors."""

import copy
import pickle
from pathlib import Path

import numpy as np
import pytest
from support.oracle import ALL_TYPES, torch
from support.sparse_cases import assert_same_entries, for_all_sparse, ours, random_sparse

import pyth

FIXTURES = Path(__file__).parent.parent / "data" / "pickles"

printed_types = pytest.mark.parametrize("name", ["float32", "float64", "int64", "uint8", "bool"])


def check_repr(tensor, rng):
    if tensor.is_floating_point():
        tensor = (tensor / 7).requires_grad_(bool(rng.integers(2)))
    actual = ours(tensor.detach()).requires_grad_(tensor.requires_grad)
    # The libraries' names differ in length, so lines may break at other notes.
    head, notes = repr(tensor).replace("torch.", "pyth.").rsplit("size=", 1)
    assert repr(actual).startswith(f"{head}size=")
    assert repr(actual).rsplit("size=", 1)[1].split() == notes.split()
    assert f"{actual}" == str(actual) == repr(actual)


@printed_types
@for_all_sparse(40)
def test_repr_is_pytorchs(name, layout, rng):
    check_repr(random_sparse(rng, *layout, name), rng)


@printed_types
def test_repr_of_large_tensors_is_pytorchs(name):
    rng = np.random.default_rng(0)
    for size, count in [((99, 99), 2000), *(((10**n, 7), 3) for n in range(18))]:
        check_repr(random_sparse(rng, size, name=name, count=count), rng)


@pytest.mark.parametrize("name", ALL_TYPES)
@for_all_sparse(8)
def test_pickles_and_deep_copies_keep_the_entries(name, layout, rng):
    expected, protocol = random_sparse(rng, *layout, name), int(rng.integers(2, 6))
    tensor = ours(expected).requires_grad_(expected.is_floating_point())
    for made in (pickle.loads(pickle.dumps(tensor, protocol)), copy.deepcopy(tensor)):
        assert_same_entries(made, expected)
        assert made.is_coalesced() == expected.is_coalesced()
        assert made.requires_grad == expected.is_floating_point()
        made._values().fill_(1)
    assert_same_entries(tensor, expected)


def test_values_that_were_shared_stay_shared():
    values = pyth.tensor([1.0, 2.0])
    values, tensor = copy.deepcopy([values, pyth.sparse_coo_tensor([[1, 0]], values)])
    values[0] = 5
    assert tensor.to_dense().tolist() == [2, 5]


@pytest.mark.parametrize("protocol", [2, 5])
def test_format_1_still_loads(protocol):
    stored = pickle.loads((FIXTURES / f"sparse-format1-protocol{protocol}.pickle").read_bytes())
    facts = {
        name: (s._indices().tolist(), s._values().tolist(), s.shape, s.dtype, s.is_coalesced())
        for name, s in stored["tensors"].items()
    }
    assert facts == {
        "repeats": ([[1, 0, 1], [2, 0, 2]], [1, 2, 3], (2, 3), pyth.int16, False),
        "hybrid": ([[0, 10**12]], [[0.5, 1], [2, 4]], (10**13, 2), pyth.float64, True),
        "empty": ([[], []], [], (4, 0), pyth.float32, True),
    }
    assert [s.requires_grad for s in stored["tensors"].values()] == [False, True, False]
    assert stored["layout"] is pyth.sparse_coo


def test_a_later_format_asks_for_an_upgrade():
    with pytest.raises(ValueError, match=r"sparse format 2.*upgrade"):
        pyth._rebuild_sparse_coo(2)


def test_dask_can_send_and_tokenize_one():
    protocol = pytest.importorskip("distributed.protocol")
    from dask.base import tokenize
    from dask.sizeof import sizeof

    from pyth._interop import dask

    dask.register(sizeof)
    expected = torch.eye(30).to_sparse()
    tensor = ours(expected)
    assert_same_entries(protocol.deserialize(*protocol.serialize(tensor)), expected)
    assert tokenize(tensor) == tokenize(tensor.clone()) != tokenize(-tensor)
    assert 30 * 20 <= sizeof(tensor) < 30 * 30 * 4
