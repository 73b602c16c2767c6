"""Selecting, gathering and scattering by an index tensor, against PyTorch and NumPy."""

import contextlib
import itertools
import math
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support import noise
from support.oracle import (
    ALL_TYPES,
    EXACT,
    assert_matches,
    compare,
    operand,
    ours,
    scattered,
    torch,
)
from support.strategies import for_all, one_of, rngs, shapes, shapes_with_dim

import pyth

SIZES = (1, 2, 3, 5, 8, 1, 3, 17, 40, 0)
for_all_dims = for_all(40, case=shapes_with_dim(3, SIZES), count=one_of(*SIZES), rng=rngs)


def positions(rng, shape, size, negative=False):
    entries = rng.integers(-size if negative else 0, max(size, 1), shape)
    return scattered(rng, torch.tensor(np.asarray(entries)))


def resized(shape, dim, size):
    sizes = list(shape)
    if sizes:
        sizes[dim] = size
    return tuple(sizes)


def element_index(rng, shape, dim, size, count):
    """No larger than `shape` across `dim`, and often expanded in some dimensions."""
    sizes = [n if rng.random() < 0.7 else int(rng.integers(n + 1)) for n in shape]
    sizes = resized(sizes, dim, count if size else 0)
    distinct = [n if rng.random() < 0.7 else min(n, 1) for n in sizes]
    return positions(rng, distinct, size).expand(sizes)


def small_integers(rng, shape, name):
    """Sums of these are exact in every type, so the order of PyTorch's does not matter."""
    values = rng.integers(0 if name in ("uint8", "bool") else -2, 3, shape)
    return scattered(rng, torch.tensor(np.asarray(values)).to(getattr(torch, name)))


def row_major(value):
    """PyTorch meets repeated positions in the order of memory, and pyth in that of the index."""
    if isinstance(value, tuple):
        return tuple(map(row_major, value))
    return value.contiguous() if isinstance(value, torch.Tensor) else value


def compare_forms(name, tensor, *arguments, **keywords):
    """The function, which leaves its input alone, and the method that works in place."""
    expected = getattr(torch, name)(*row_major((tensor, *arguments)), **keywords)
    own, note = ours(tensor), f"{name} {tensor.shape} {tensor.stride()} {arguments} {keywords}"
    assert_matches(getattr(pyth, name)(own, *ours(arguments), **keywords), expected, note, **EXACT)
    assert_matches(own, tensor, note, **EXACT)
    assert getattr(own, f"{name}_")(*ours(arguments), **keywords) is own
    assert_matches(own, expected, note, **EXACT)


@pytest.fixture(autouse=True)
def one_peer_thread():
    """PyTorch then lets the last repeat win too."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(before)


@pytest.mark.kernels
@pytest.mark.parametrize("name", ALL_TYPES)
@for_all_dims
def test_reads_match_pytorch(name, case, count, rng):
    shape, dim = case
    size = shape[dim] if shape else 1
    tensor = operand(rng, shape, name)
    count = count * (size > 0) if shape else 1
    vector = positions(rng, () if count == 1 else count, size)
    vector = vector.int() if rng.random() < 0.3 else vector
    compare("index_select", tensor, dim, vector, tolerances=EXACT)
    index = element_index(rng, shape, dim, size, count)
    compare("gather", tensor, dim, index.int() if rng.random() < 0.2 else index, tolerances=EXACT)
    flat = positions(rng, index.shape[:2] if tensor.numel() else 0, tensor.numel(), True)
    compare("take", tensor, flat, tolerances=EXACT)


@pytest.mark.kernels
@pytest.mark.parametrize("name", ALL_TYPES)
@for_all_dims
def test_scatters_match_pytorch(name, case, count, rng):
    shape, dim = case
    size = shape[dim] if shape else 1
    index = element_index(rng, shape, dim, size, count)
    room = [n + int(rng.integers(2)) for n in index.shape]
    tensor = small_integers(rng, shape, name)
    compare_forms("scatter", tensor, dim, index, operand(rng, room, name))
    compare_forms("scatter", tensor, dim, index, 7)
    compare_forms("scatter_add", tensor, dim, index, small_integers(rng, room, name))
    compare_forms("scatter", tensor, dim, index, value=2, reduce="add")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        source = small_integers(rng, room, name)
        compare_forms("scatter", tensor, dim, index, source, reduce="multiply")


@pytest.mark.kernels
@pytest.mark.parametrize("name", ALL_TYPES)
@for_all_dims
def test_updates_of_slices_match_pytorch(name, case, count, rng):
    shape, dim = case
    size = shape[dim] if shape else 1
    count = count * (size > 0) if shape else 1
    tensor, index = small_integers(rng, shape, name), positions(rng, count, size)
    source = small_integers(rng, resized(shape, dim, count), name)
    compare_forms("index_add", tensor, dim, index, source)
    compare_forms("index_add", tensor, dim, index, source, alpha=True if name == "bool" else 2)
    compare_forms("index_copy", tensor, dim, index, source)
    compare_forms("index_fill", tensor, dim, positions(rng, count, size, True), 9)
    compare_forms("index_fill", tensor, dim, index, torch.tensor(5.0))


@pytest.mark.kernels
@pytest.mark.parametrize("name", ALL_TYPES)
@for_all(40, rest=shapes(2, SIZES[:-1]), shared=shapes(2, (*SIZES[:-3], 0)), rng=rngs)
def test_index_put_matches_pytorch(name, rest, shared, rng):
    shape = (3, *rest)
    tensor, covered = small_integers(rng, shape, name), int(rng.integers(len(shape))) + 1
    if rng.random() < 0.3:
        indices = (operand(rng, shape[:covered], "bool"),)
    else:
        indices = tuple(
            positions(rng, shared[rng.integers(2) :], size, True) for size in shape[:covered]
        )
    values = small_integers(rng, tensor[indices].shape[rng.integers(3) :], name)
    compare_forms("index_put", tensor, indices, values)
    compare_forms("index_put", tensor, indices, values, accumulate=True)


def test_none_stands_for_a_whole_dimension_in_index_put():
    tensor = pyth.zeros(2, 3)
    tensor.index_put_((None, pyth.tensor([2, 0, 2])), pyth.tensor([1.0, 2, 4]), accumulate=True)
    assert tensor.tolist() == [[2, 0, 5], [2, 0, 5]]


# The tensor's shape, the dimension, and the index's shape before and after it is expanded.
LARGE = [
    ((700,), 0, (150_001,), None),
    ((600_000,), 0, (150_001,), None),
    ((300, 700), 0, (330, 699), None),
    ((300, 700), 1, (300, 1100), None),
    ((9000, 700), 0, (20, 700), None),
    ((3, 400_000), 1, (3, 50_000), None),
    ((5000, 3), 0, (50_000, 3), None),
    ((50_000, 5), 1, (50_000, 2), None),
    ((20_000, 3, 2), 1, (20_000, 2, 2), None),
    ((9000, 70), 0, (4000, 1), (4000, 70)),
    ((90, 300), 0, (4000, 1), (4000, 300)),
    ((30, 90, 70), 1, (30, 100, 1), (30, 100, 70)),
]


@pytest.mark.kernels
@pytest.mark.parametrize(("shape", "dim", "distinct", "expanded"), LARGE)
def test_large_work_is_done_in_order_on_any_threads(shape, dim, distinct, expanded, set_threads):
    rng = np.random.default_rng(0)
    table, entries = rng.random(shape, "float32"), rng.integers(shape[dim], size=distinct)
    index = pyth.from_numpy(entries).expand(expanded or distinct)
    source = rng.random(tuple(index.shape), "float32")
    key = list(np.indices(source.shape, sparse=True))
    key[dim] = entries
    flat = np.ravel_multi_index(np.broadcast_arrays(*key), shape).ravel()
    written, summed = table.copy(), table.copy()
    np.put(written, flat, source)
    np.add.at(summed.ravel(), flat, source.ravel())
    tensor, src = pyth.from_numpy(table), pyth.from_numpy(source)
    for threads in (1, 2, 5):
        set_threads(threads)
        assert np.array_equal(tensor.gather(dim, index).numpy().ravel(), table.take(flat))
        assert np.array_equal(tensor.scatter(dim, index, src).numpy(), written)
        assert np.array_equal(tensor.scatter_add(dim, index, src).numpy(), summed)


@pytest.mark.kernels
@pytest.mark.parametrize("name", ALL_TYPES)
def test_sums_of_extreme_values_wrap_or_round_as_float32_does(name):
    rng = np.random.default_rng(1)
    tensor, source = operand(rng, (3, 70), name), operand(rng, (9, 70), name)
    index = positions(rng, 9, 3)
    expected = tensor.float() if name.endswith("float16") else tensor.clone()
    for position, row in zip(index, source, strict=True):
        expected[position] += row
    expected = expected.to(tensor.dtype)
    assert_matches(ours(tensor).index_add_(0, ours(index), ours(source)), expected, **EXACT)


@pytest.mark.kernels
@pytest.mark.parametrize("name", ["uint8", "int16", "float32", "float64"])
def test_columns_of_narrow_rows(name, set_threads):
    set_threads(3)
    rng = np.random.default_rng(0)
    for columns, count in itertools.product((2, 3, 4, 7, 16), (1, 2, 3, 5, 16)):
        rows = int(rng.choice([64, 4097, 30_001]))
        array = noise(rows * columns, name).reshape(rows, columns)[:, rng.integers(2) :]
        index = rng.integers(array.shape[1], size=count)
        selected = pyth.from_numpy(array).index_select(1, pyth.from_numpy(index))
        assert np.array_equal(selected, array[:, index])
        with pytest.raises(IndexError, match="99 is out of bounds"):
            pyth.from_numpy(array).index_select(1, pyth.from_numpy(index * 0 + 99))


def test_take_reads_a_vast_expanded_tensor_without_copying_it():
    vast = pyth.arange(3).expand(10**15, 3)
    assert vast.take(pyth.tensor([1, -1, 3 * 10**14])).tolist() == [1, 2, 0]


@pytest.mark.parametrize("count", [4, 300])
@pytest.mark.parametrize("name", ["scatter_", "scatter_add_"])
def test_tensor_may_be_its_own_index_and_source(name, count):
    square = torch.tensor(np.random.default_rng(0).integers(count, size=(count, count)))
    expected = getattr(square.clone(), name)(0, square, square.t())
    own = ours(square)
    assert_matches(getattr(own, name)(0, own, own.t()), expected)
    own = ours(square)
    expected = square.index_add(0, square[0], square)
    assert_matches(own.index_add_(0, own[0], own), expected)


def calls_with_out():
    vector, index = pyth.tensor([2, 0]), pyth.tensor([[2, 0, 1], [1, 1, 0]])
    rows = pyth.full((2, 3), 50.0)
    return {
        "index_select": (0, vector),
        "gather": (0, index),
        "take": (index,),
        "scatter": (0, index, rows),
        "scatter_add": (0, index, rows),
        "index_add": (0, vector, rows),
        "index_copy": (0, vector, rows),
    }


@pytest.mark.parametrize("name", calls_with_out())
def test_out_is_resized_or_written_through_its_strides_and_may_be_the_input(name):
    tensor, arguments = pyth.arange(9.0).view(3, 3), calls_with_out()[name]
    expected = getattr(pyth, name)(tensor, *arguments)
    rows, columns = expected.shape
    for out in (pyth.empty(0), pyth.empty(rows, columns), pyth.empty(columns, rows).t(), tensor):
        assert getattr(pyth, name)(tensor, *arguments, out=out) is out
        assert out.tolist() == expected.tolist()
    with pytest.raises(TypeError, match=f"^{name}: .*float32, but out is .*float64"):
        getattr(pyth, name)(tensor, *arguments, out=pyth.empty(0, dtype=pyth.float64))


def test_axis_is_another_name_for_dim():
    tensor, index = pyth.tensor([[1, 2]]), pyth.tensor([1])
    assert pyth.index_select(tensor, axis=1, index=index).tolist() == [[2]]
    with pytest.raises(TypeError, match=r"^index_select: .*dim=1 and axis=1"):
        pyth.index_select(tensor, 1, index, axis=1)


def test_a_source_with_no_dimensions_is_named_as_such():
    with pytest.raises(ValueError, match=r"^scatter: .*\(1, 1\) and the source \(\)"):
        pyth.ones(2, 2).scatter(0, pyth.tensor([[1]]), pyth.tensor(7.0))


@pytest.mark.kernels
@pytest.mark.parametrize("count", [3, 70_001])
@pytest.mark.parametrize("bad", [5, -1, -6, 2**63 - 1, -(2**63)])
def test_one_bad_position_is_named_and_nothing_is_written(bad, count):
    tensor, source = pyth.zeros(5, 2), pyth.ones(count, 2)
    for place in (count // 2, count - 1):
        index = pyth.ones(count, 2, dtype=pyth.int64)
        index[place] = bad
        vector = index[:, 0].clone()
        calls = [
            (tensor.index_select, 0, vector),
            (tensor[:, 0].index_select, 0, vector),
            (tensor.gather, 0, index),
            (tensor.scatter_, 0, index, source),
            (tensor.scatter_, 0, index, 1),
            (tensor.scatter_add_, 0, index, source),
            (tensor.index_add_, 0, vector, source),
            (tensor[:, 0].index_add_, 0, vector, source[:, 0]),
            (tensor.index_copy_, 0, vector, source),
        ]
        if bad != -1:
            calls += [
                (tensor[:, 0].take, index),
                (tensor.index_fill_, 0, vector, 1),
                (tensor.index_put_, (vector,), source, True),
            ]
        for function, *arguments in calls:
            with pytest.raises(
                IndexError, match=f"^{function.__name__}: index {bad} is out of bounds"
            ):
                function(*arguments)
        for function, entries in ((pyth.gather, index), (pyth.index_select, vector)):
            with pytest.raises(IndexError):
                function(tensor, 0, entries, out=source)
    assert not tensor.numpy().any()
    assert source.numpy().all()


def longs(*shape):
    return pyth.zeros(*shape, dtype=pyth.int64)


@pytest.mark.parametrize(
    ("name", "arguments", "error", "words"),
    [
        ("index_select", (2, longs(1)), IndexError, "dimension 2"),
        ("index_select", (0, longs(1, 1)), IndexError, "vector"),
        ("index_select", (0, [0]), TypeError, "list"),
        ("index_select", (0, pyth.zeros(1)), TypeError, "float32"),
        ("index_select", (0, longs(1).bool()), TypeError, "bool"),
        ("gather", (0, longs(2)), ValueError, "same number of dimensions"),
        ("gather", (0, longs(2, 4)), ValueError, "dimension 1"),
        ("gather", (0,), TypeError, "NoneType"),
        ("scatter_", (0, longs(2, 3), pyth.ones(1, 3)), ValueError, "source"),
        ("scatter_", (1, longs(3, 1), 1), ValueError, "dimension 0"),
        ("scatter_", (0, longs(2, 3), longs(2, 3)), TypeError, "int64"),
        ("scatter_", (0, longs(2, 3)), TypeError, "src and value"),
        ("scatter_", (0, longs(2, 3), 1e300), OverflowError, "float32"),
        ("scatter_add_", (0, longs(2, 3), 1), TypeError, "tensor"),
        ("index_add_", (0, longs(2), pyth.ones(1, 3)), ValueError, "2 slices"),
        ("index_copy_", (0, longs(2), pyth.ones(2, 1)), ValueError, "2 slices"),
        ("index_fill_", (0, longs(2), pyth.ones(1)), ValueError, "0-dim"),
        ("index_put_", (longs(2), pyth.ones(1)), TypeError, "tuple"),
        ("index_put_", ((), pyth.ones(1)), IndexError, "0 index tensors"),
        ("index_put_", ((longs(1),) * 3, pyth.ones(1)), IndexError, "2 dimensions"),
        ("index_put_", ((longs(1),), pyth.ones(2)), ValueError, "broadcast"),
        ("index_put_", ((longs(1),), longs(1)), TypeError, "int64"),
    ],
)
def test_bad_argument_is_refused(name, arguments, error, words):
    tensor = pyth.zeros(2, 3)
    with pytest.raises(error, match=f"^{name}: .*{words}"):
        getattr(tensor, name)(*arguments)
    assert not tensor.numpy().any()


def test_fractional_alpha_and_unknown_reduction_are_refused():
    with pytest.raises(TypeError, match=r"^index_add_: alpha .*0\.5"):
        longs(1).index_add_(0, longs(1), longs(1), alpha=0.5)
    with pytest.raises(ValueError, match=r"^scatter_: .*'max'"):
        longs(1).scatter_(0, longs(1), 1, reduce="max")


def test_no_position_fits_an_empty_dimension():
    empty = pyth.zeros(0, 2)
    for function, index in ((pyth.index_select, longs(1)), (pyth.gather, longs(2, 2))):
        with pytest.raises(IndexError, match="size 0"):
            function(empty, 0, index)
    with pytest.raises(IndexError, match="0 elements"):
        empty.take(longs(1))


def test_overlapping_elements_cannot_be_updated():
    shared = pyth.zeros(1, 3).expand(2, 3)
    with pytest.raises(ValueError, match="share one memory location"):
        shared.scatter_add_(1, longs(2, 2), pyth.ones(2, 2))
    with pytest.raises(ValueError, match="share one memory location"):
        shared.index_put_((longs(2),), pyth.tensor(1.0), accumulate=True)


def test_misaligned_operands(tmp_path):
    rng = np.random.default_rng(0)
    arrays = [rng.random((40, 30)), rng.integers(30, size=(40, 30)), rng.random((40, 30))]
    pyth.save([pyth.from_numpy(array) for array in arrays], tmp_path / "odd.t7")
    tensor, index, source = pyth.load(tmp_path / "odd.t7", mmap=True)
    assert all(each.data_ptr() % 8 for each in (tensor, index))
    peer, peer_index, peer_source = map(torch.tensor, arrays)
    assert_matches(tensor.gather(1, index), peer.gather(1, peer_index))
    assert_matches(tensor.take(index), peer.take(peer_index))
    assert_matches(
        tensor.scatter_add_(0, index, source), peer.scatter_add_(0, peer_index, peer_source)
    )
    expected = peer.index_add_(0, peer_index[:, 0], peer_source, alpha=math.pi)
    assert_matches(tensor.index_add_(0, index[:, 0], source, alpha=math.pi), expected)


def test_index_changing_meanwhile_reaches_nothing_outside():
    memory, index = pyth.zeros(3, 200, 200), longs(200, 200)
    tensor, ones, entries = memory[1], pyth.ones(200, 200), index.numpy()
    done = threading.Event()

    def meddle():
        while not done.is_set():
            for position in (200, 0, -1, 0, 2**40, 0):
                entries[100:] = position

    with ThreadPoolExecutor(1) as pool:
        pool.submit(meddle)
        try:
            for turn in range(150):
                with contextlib.suppress(IndexError):
                    tensor.scatter_add_(turn % 2, index, ones)
                with contextlib.suppress(IndexError):
                    tensor.gather(turn % 2, index)
        finally:
            done.set()
    assert not memory.numpy()[::2].any()
