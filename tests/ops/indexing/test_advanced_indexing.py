"""Keys that hold lists, arrays, index tensors and masks, against PyTorch and NumPy."""

import math
import threading

import numpy as np
import pytest
from hypothesis import strategies as st
from support import (
    THREAD_COUNTS,
    assert_same,
    convert,
    counting,
    every_type,
    noise,
    random_layout,
    run_python,
    snapshot,
)
from support.strategies import advanced_keys, broadcastable, for_all, one_of, rngs, shapes

import pyth

pytestmark = [pytest.mark.kernels, pytest.mark.filterwarnings("ignore:.*uint8 is now deprecated")]


def in_any_form(rng, item):
    """An array as a tensor with gaps, as itself, or as lists."""
    if not isinstance(item, np.ndarray):
        return item
    form = rng.integers(3)
    if form == 0:
        return pyth.tensor(np.stack([item, item], -1))[..., 1]
    return item.tolist() if form == 1 and item.size and item.dtype != "uint8" else item


def for_all_keys(count):
    sizes = (*[2, 1, 3, 4, 5, 19, 3] * 6, 0)
    return for_all(count, shape=shapes(4, sizes, 1), rng=rngs, data=st.data())


def indexed(torch, name, shape, rng, data):
    """A pyth tensor and its key, and the same for PyTorch."""
    array, key = random_layout(rng, shape, name), data.draw(advanced_keys(shape))
    theirs = tuple(torch.tensor(k) if isinstance(k, np.ndarray) else k for k in key)
    ours = tuple(in_any_form(rng, item) for item in key)
    return pyth.from_numpy(array), ours, torch.tensor(array), theirs


@every_type
@for_all_keys(150)
def test_any_key_reads_what_pytorch_does(torch, name, shape, rng, data):
    tensor, key, peer, peer_key = indexed(torch, name, shape, rng, data)
    try:
        expected = peer[peer_key]
    except IndexError:
        with pytest.raises(IndexError):
            tensor[key]
    else:
        assert_same(tensor[key], expected)


@every_type
@for_all_keys(100)
def test_any_key_assigns_where_pytorch_reads(torch, name, shape, rng, data):
    """PyTorch leaves repeats undefined, so it only says which element each value goes to."""
    tensor, key, peer, peer_key = indexed(torch, name, shape, rng, data)
    try:
        offsets = torch.arange(peer.numel()).view(shape)[peer_key].numpy()
    except IndexError:
        return
    value_type = data.draw(one_of(name, name, "int16", "float32"))
    value = random_layout(rng, data.draw(broadcastable(offsets.shape)), value_type)
    expected = peer.numpy().flatten()
    expected[offsets.flatten()] = np.broadcast_to(convert(value, name), offsets.shape).flatten()
    tensor[key] = pyth.from_numpy(value)
    assert_same(tensor, expected.reshape(shape))
    tensor[key] = expected[offsets.flatten()] = 1
    assert_same(tensor, expected.reshape(shape))


KEYS = [
    [1, 0, -1],
    [],
    [True, False],
    [True, 0],
    range(2),
    True,
    False,
    np.s_[(1, 0), range(2)],
    np.s_[0, :, [0, 1]],
    np.s_[:, [0], 0, [0]],
    np.s_[[0], None, [0]],
    np.s_[[0], ..., [0], :, :],
    np.s_[:, True, :, False],
    np.s_[:, [[]]],
    np.s_[[5], []],
    np.s_[np.array(1), :, [0, 1]],
    np.s_[:, :, [0, 1]],
    np.array(True),
    np.array(1, "uint8"),
    np.uint8(1),
    np.array([]),
    np.array([1, 0], "uint16"),
    np.array([1, 0], "uint64"),
]


@pytest.mark.parametrize("key", KEYS, ids=str)
def test_each_spelling_means_what_it_does_in_pytorch(torch, key):
    array = noise(120, "float32").reshape(2, 4, 5, 3).transpose(0, 3, 1, 2)
    ours, theirs = pyth.from_numpy(array)[key], torch.from_numpy(array)[key]
    assert_same(ours, theirs)


def test_rows_of_a_channels_last_batch_keep_its_format():
    batch = counting(4, 3, 5, 6).contiguous(pyth.channels_last)
    assert batch[[2, 0]].stride() == (90, 1, 18, 3)


def test_short_list_of_sequences_is_a_tuple_with_a_warning():
    with pytest.warns(UserWarning, match="tuple"):
        assert counting(2, 2)[[[0, 1], [1, 0]]].tolist() == [1, 2]


@pytest.mark.parametrize("name", ["int8", "int16", "int32", "int64", ">i4"])
def test_any_signed_type_holds_positions(name):
    index = np.array([0, -1, 2], name)[::-1]
    assert counting(5)[index].tolist() == counting(5)[pyth.tensor(index)].tolist() == [2, 4, 0]


def test_zero_dim_index_gives_a_view_and_a_zero_dim_mask_a_copy():
    tensor = counting(2, 2)
    view, copy = tensor[pyth.tensor(1)], tensor[np.True_]
    tensor.zero_()
    assert (view.tolist(), copy.tolist()) == ([0, 0], [[[0, 1], [2, 3]]])


def test_scalar_takes_a_scalar_mask():
    scalar = pyth.tensor(1)
    scalar[True], scalar[False] = 5, 7
    assert (scalar[True].tolist(), scalar[pyth.tensor(False)].tolist()) == ([5], [])


def test_any_nonzero_byte_marks_an_element():
    assert counting(200)[pyth.ByteTensor([0, 2, 128, 0] * 50)].tolist()[-3:] == [194, 197, 198]


@pytest.mark.parametrize(
    "value", [[7, 8], (7.5, 8.5), np.array([7, 8]), pyth.tensor([[[7.0, 8.0]]])], ids=type
)
def test_assigned_sequence_is_converted_and_broadcast(value):
    tensor = counting(2, 3, name="int32")
    tensor[:, [2, 0]] = value
    assert tensor.tolist() == [[8, 1, 7], [8, 4, 7]]


@pytest.mark.parametrize(
    ("key", "named"),
    [
        ([0, 1, 2], "2 is out of bounds for dimension 0 with size 2"),
        (np.s_[0, None, [0, -4]], "-4 is out of bounds for dimension 1 with size 3"),
        (np.s_[..., [-(2**63)]], f"{-(2**63)} is out of bounds for dimension 1"),
        ([2**63 - 1], str(2**63 - 1)),
        ([2**70], str(2**70)),
        (np.array([2**64 - 1], "uint64"), str(2**64 - 1)),
        (np.s_[:0, [3]], "3 is out of bounds"),
        (np.s_[[0], [0], [0]], "3 indices"),
        (np.ones((2, 3, 1), bool), "3 indices"),
        (np.s_[[0, 1], [0, 1, 2]], r"\(2,\) and \(3,\)"),
        (np.s_[False, [0, 1]], r"\(0,\) and \(2,\)"),
        (np.s_[:, [True, False]], r"\(2,\) does not match shape \(3,\) at dimension 1"),
        ([0.0], "0.0"),
        (np.array([1.0]), "float64"),
        (pyth.tensor([1.0]), "float32"),
        (np.s_[:, ["a"]], "'a'"),
        ({0}, "{0}"),
        ((True,) * 2000, "at most 128"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_bad_key_is_refused_before_any_write(key, named):
    tensor = counting(2, 3)
    before = snapshot(tensor)
    with pytest.raises(IndexError, match=named.replace("{0}", r"\{0\}")):
        tensor[key]
    with pytest.raises(IndexError):
        tensor[key] = 9
    assert snapshot(tensor) == before


@pytest.mark.parametrize("key", [[0, 2], [True, False, True]])
@pytest.mark.parametrize(
    ("value", "error"), [(256, OverflowError), ([1, 2, 3], ValueError), (None, TypeError)]
)
def test_bad_value_is_refused_before_any_write(key, value, error):
    tensor = counting(3, name="uint8")
    with pytest.raises(error):
        tensor[key] = value
    assert tensor.tolist() == [0, 1, 2]


def test_last_entry_of_a_long_index_is_checked_before_the_first_write():
    tensor, index = pyth.zeros(10), pyth.zeros(300_001, dtype=pyth.int32)
    index[-1] = 10
    with pytest.raises(IndexError, match="10 is out of bounds"):
        tensor[index] = 1
    assert tensor.tolist() == [0] * 10


@pytest.mark.parametrize("value", [5, [1, 2]])
def test_overlapping_elements_take_no_assignment(value):
    element = pyth.zeros(1)
    with pytest.raises(ValueError, match="share one memory location"):
        element.expand(4)[[0, 3]] = value
    assert element.tolist() == [0]


def test_result_too_large_to_count_is_refused():
    index = pyth.tensor([0]).expand(2**40)
    with pytest.raises(OverflowError):
        counting(2, 2)[index[:, None], index]


def test_offsets_past_32_bits(tmp_path):
    tensor = pyth.from_file(str(tmp_path / "sparse"), True, 5 << 30, dtype=pyth.uint8)
    tensor.view(5, -1)[[4, 2], [7, -1]] = [1, 2]
    assert tensor[[(4 << 30) + 7, (3 << 30) - 1, 7]].tolist() == [1, 2, 0]


@pytest.mark.parametrize("count", [5, 70_001])
def test_overlapping_value_index_and_mask_are_read_first(count):
    order = np.random.default_rng(0).permutation(count)
    tensor, expected = pyth.tensor(order), np.empty_like(order)
    expected[order] = order[::-1]
    tensor[tensor] = order[::-1]
    assert_same(tensor, expected)

    tensor[order], expected[order] = tensor, expected.copy()
    assert_same(tensor, expected)

    flags = pyth.tensor(order % 3 == 0)
    expected = np.array(flags)
    flags[1:][flags[:-1]] = expected[1:][expected[:-1].copy()] = True
    assert_same(flags, expected)


def large_keys(rng):
    def positions(size, *shape):
        return rng.integers(-size, size, shape)

    yield (1_200_003,), positions(1_200_003, 200_001)
    yield (50,), positions(50, 100_001)
    for width in (3, 7, 13, 29, 61, 130):
        yield (1_200_000 // width, width), positions(1_200_000 // width, 9001)
    yield (5, 150_001), positions(5, 7)
    yield (37, 9001), np.s_[:, positions(9001, 5003)]
    yield (60_001, 3), np.s_[:, [2, 0, 2]]
    yield (3001, 70), np.s_[positions(3001, 2500), ::3]
    yield (1101, 1103), (positions(1101, 301, 1), positions(1103, 401))
    yield (11, 301, 47), np.s_[positions(11, 2501), :, positions(47, 2501)]
    yield (3001, 101), (rng.random(3001) < 0.9, np.array([[5], [5], [9]]))
    for density in (0, 0.01, 0.5, 0.99, 1):
        yield (300_007,), rng.random(300_007) < density
        yield (301, 501, 3), density > rng.random((501, 301)).T
        yield (2001, 150), rng.random(2001) < density
        yield (301, 1001), np.s_[:, rng.random(1001) < density]


@pytest.mark.parametrize("name", ["uint8", "float16", "int32", "float64"])
@pytest.mark.parametrize("threads", THREAD_COUNTS)
def test_large_keys_agree_with_numpy_and_the_last_repeat_wins(name, threads, set_threads):
    set_threads(threads)
    for shape, key in large_keys(np.random.default_rng(threads)):
        array = noise(math.prod(shape), name).reshape(shape)
        tensor, cells = pyth.tensor(array), np.arange(array.size).reshape(shape)[key]
        assert_same(tensor[key], array[key], str(shape))
        value = noise(cells.size, name, 1)
        tensor[key], array.reshape(-1)[cells.flatten()] = value.reshape(cells.shape), value
        assert_same(tensor, array, str(shape))
        tensor[key] = array[key] = 3
        assert_same(tensor, array, str(shape))


def test_large_mask_over_rows_with_gaps():
    array = noise(301 * 1001, "int16").reshape(301, 1001)
    mask = np.random.default_rng(0).random((301, 997)) < 0.98
    tensor = pyth.tensor(array)
    assert_same(tensor[:, 4:][mask], array[:, 4:][mask])
    tensor[:, 4:][mask] = array[:, 4:][mask] = -1
    assert_same(tensor, array)


class Meddler:
    """Acts as the int 0, after doing something else."""

    def __init__(self, action):
        self.action = action

    def __index__(self):
        self.action()
        return 0


@pytest.mark.parametrize("victim", ["tensor", "index", "mask", "value"])
@pytest.mark.parametrize("harm", [pyth.Tensor.release, lambda t: t.storage().resize_(0)])
def test_operand_lost_while_the_key_is_read_is_an_error(victim, harm):
    def operands():
        made = {
            "tensor": counting(2, 2, 2),
            "index": pyth.tensor([1, 0]),
            "mask": pyth.tensor([True, True]),
            "value": counting(2),
        }
        return made, (made["index"], made["mask"], Meddler(lambda: harm(made[victim])))

    made, key = operands()
    with pytest.raises(ValueError, match=r"undefined|storage"):
        made["tensor"][key] = made["value"]
    if victim != "value":
        made, key = operands()
        with pytest.raises(ValueError, match=r"undefined|storage"):
            made["tensor"][key]


def test_index_and_mask_changing_meanwhile_reach_nothing_outside():
    count = 100_000
    memory = pyth.zeros(3 * count)
    inside = memory[count : 2 * count].fill_(1)
    index, mask = np.zeros(count, "int64"), np.zeros(count, bool)
    done = threading.Event()

    def scribble():
        while not done.wait(0.0001):
            for bad in (count + 5, 0, -(2**50), 0):
                index[-5000:], mask[:] = bad, bad != 0

    thread = threading.Thread(target=scribble)
    thread.start()
    try:
        for key in [index, mask] * 100:
            try:
                inside[key] = 1
                assert inside[key].numpy().all()
            except IndexError:
                continue
    finally:
        done.set()
        thread.join()
    assert memory.numpy().sum() == count


def test_numpy_is_not_imported():
    program = """
        import sys, pyth
        t = pyth.tensor([[1, 2], [3, 4]])
        t[[0], [True, False]] = [t[range(2), 1][0].item()]
        pyth.stack([pyth.cat([t.flip(0), t.roll(1)]), t.repeat(2, 1)])
        print("numpy" in sys.modules)
    """
    assert run_python(program) == "False"
