"""What multiprocessing sends for a view of memory that is not shared."""

import pickle
import weakref
from multiprocessing.reduction import ForkingPickler

import numpy as np
import pytest
from support import assert_same, counting, run_python

import pyth

MEGABYTE = 1 << 20


class Labelled(pyth.Tensor):
    pass


def sent(message):
    return pickle.loads(ForkingPickler.dumps(message))


@pytest.mark.parametrize("dim", [0, 1])
def test_the_chunks_of_a_tensor_cost_its_size(dim):
    chunks = pyth.zeros(1000, 2000).chunk(100, dim)
    assert sum(len(ForkingPickler.dumps(chunk)) for chunk in chunks) < 8 * MEGABYTE
    assert len(ForkingPickler.dumps(chunks)) < 8 * MEGABYTE


def test_a_pool_s_workers_receive_only_their_chunks():
    program = """
        import pyth, multiprocessing

        def received(chunk):
            return chunk.storage().nbytes()

        with multiprocessing.get_context("fork").Pool(1) as pool:
            print(sum(pool.map(received, pyth.zeros(2_000_000).chunk(100))))
    """
    assert run_python(program) == "8000000"


def test_overlapping_windows_cost_at_most_twice_their_storage():
    whole = pyth.zeros(250_000)
    assert len(ForkingPickler.dumps([whole[i:] for i in range(1, 100)])) < 2 * MEGABYTE


def test_overlapping_views_cost_their_span_and_not_their_storage():
    pairs = [(chunk[:-1], chunk[1:]) for chunk in pyth.zeros(2_000_000).chunk(100)]
    assert sum(len(ForkingPickler.dumps(pair)) for pair in pairs) < 16 * MEGABYTE
    assert len(ForkingPickler.dumps(pairs)) < 16 * MEGABYTE
    whole = pyth.zeros(2_000_000)
    assert len(ForkingPickler.dumps([whole[i : i + 10_000] for i in range(500)])) < MEGABYTE


@pytest.mark.parametrize("seed", range(60))
def test_any_views_share_what_they_shared(seed):
    random = np.random.default_rng(seed)
    array = random.integers(100, size=4000, dtype="int16")
    tensor, expected, views = pyth.tensor(array), [], []
    for _ in range(12):
        name = str(random.choice(["int16", "int16", "uint8", "int64"]))
        start, length, step = random.integers([0, 0, 1], [200, 40, 4]).tolist()
        key = slice(start, start + length, step)
        expected.append(array.view(name)[key])
        views.append(tensor.view(getattr(pyth, name))[key])
    found = sent(views)
    for value, pair in enumerate(zip(found, expected, strict=True)):
        assert_same(*pair)
        pair[0][...] = pair[1][...] = value
    for pair in zip(found, expected, strict=True):
        assert_same(*pair)


VIEWS = {
    "row": lambda x: x[1],
    "column": lambda x: x[:, 2],
    "transposed": lambda x: x[1:3].T,
    "scalar": lambda x: x[2, 3, ...],
    "empty": lambda x: x[:0],
    "whole": lambda x: x,
}


@pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)
def test_a_view_arrives_with_its_values_and_no_others(view):
    arrived = sent(view(counting(4, 6)))
    assert_same(arrived, view(np.arange(24, dtype="float32").reshape(4, 6)))
    assert len(arrived.storage()) == arrived.numel()


def test_repeats_and_other_types_cost_nothing_extra():
    whole = pyth.ones(1000, 1000)
    assert len(ForkingPickler.dumps(whole[0].expand(1000, 1000))) < 5000
    assert len(ForkingPickler.dumps(whole.view(pyth.int16)[0])) < 5000


@pytest.mark.parametrize("first", VIEWS)
@pytest.mark.parametrize("second", VIEWS)
def test_views_in_one_message_share_what_they_shared(first, second):
    array, tensor = np.zeros((4, 6), "float32"), pyth.zeros(4, 6)
    expected = [array[3, 5:], VIEWS[first](array), VIEWS[second](array.view("int32"))]
    found = sent([tensor[3, 5:], VIEWS[first](tensor), VIEWS[second](tensor.view(pyth.int32))])
    for views in expected, found:
        for value, view in enumerate(views, 1):
            view[...] = value
    for pair in zip(found, expected, strict=True):
        assert_same(*pair)


@pytest.mark.parametrize("with_base", [False, True])
def test_a_view_keeps_its_class_attributes_and_flag(with_base):
    whole = counting(4, 6)
    row = Labelled(whole[1]).requires_grad_()
    row.note = "second"
    arrived, *_ = sent([row, whole][: 1 + with_base])
    assert (type(arrived), arrived.note, arrived.requires_grad) == (Labelled, "second", True)
    assert arrived.tolist() == [6, 7, 8, 9, 10, 11]


def test_a_message_leaves_nothing_behind():
    whole = counting(4, 6)
    rows = list(whole)
    references = [weakref.ref(row) for row in rows]
    sent(rows)
    del rows
    assert [reference() for reference in references] == [None] * 4


def test_plain_pickle_still_takes_the_storage():
    assert len(pickle.loads(pickle.dumps(counting(4, 6)[1])).storage()) == 24
