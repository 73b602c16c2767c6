"""Sorting and selecting, against PyTorch's stable sort, which fixes the index of every tie."""

import math
import threading

import numpy as np
import pytest
from hypothesis import strategies as st
from support.oracle import ALL_TYPES, assert_matches, compare, operand, ours, scattered, torch
from support.strategies import for_all, one_of, rngs, shapes, shapes_with_dim

import pyth

NUMBER_TYPES = [name for name in ALL_TYPES if name != "bool"]
WIDTHS = ["uint8", "int16", "float16", "int32", "float32", "int64", "float64"]


def bits(tensor):
    tensor = torch.from_dlpack(tensor)
    return tensor.view(getattr(torch, f"int{8 * tensor.itemsize}")).numpy().tobytes()


def assert_same(actual, values, indices, note=""):
    """Values must keep the sign of a zero and the payload of a NaN."""
    assert (actual.values.shape, actual.values.dtype) == (values.shape, ours(values.dtype)), note
    assert (actual.indices.shape, actual.indices.dtype) == (indices.shape, pyth.int64), note
    assert bits(actual.indices) == bits(indices), note
    assert bits(actual.values) == bits(values), note


def patterns(rng, count, name):
    """Vectors that exercise each sorting algorithm, and that trouble a careless quicksort."""
    dtype = getattr(torch, name)
    steps = np.arange(count)
    any_bits = torch.from_numpy(rng.integers(0, 256, count * dtype.itemsize, "uint8")).view(dtype)
    yield "any bits", any_bits
    yield "sorted", any_bits.sort().values
    yield "reversed", any_bits.sort(descending=True).values
    yield "few", any_bits[rng.integers(0, min(count, 5), count)]
    yield "mostly few", any_bits[np.where(rng.random(count) < 0.9, steps % 3, steps)]
    yield "narrow", torch.from_numpy(rng.integers(-100, 100, count)).to(dtype)
    yield "constant", torch.ones(count, dtype=dtype)
    yield "organ pipe", torch.from_numpy(np.minimum(steps, count - steps) * 3).to(dtype)
    yield "sorted blocks", torch.from_numpy(steps % 1024 * 5).to(dtype)
    yield "powers", torch.from_numpy(1 << rng.geometric(0.1, count).clip(0, 62)).to(dtype)
    if dtype.itemsize == 8:
        close = rng.integers(0, 1000, count) + rng.choice([2**62, -(2**62), 2**40], count)
        yield "equal high bits", torch.from_numpy(close).view(dtype)


def check_selections(tensor, dim, ranks, note):
    own = ours(tensor)
    for largest in (False, True):
        values, indices = tensor.sort(dim=dim, descending=largest, stable=True)
        assert_same(own.sort(dim, largest), values, indices, note)
        for k in ranks:
            expected = values.narrow(dim, 0, k), indices.narrow(dim, 0, k)
            assert_same(own.topk(k, dim, largest), *expected, f"{note}, top {k}")
            if not largest:
                expected = values.select(dim, k - 1), indices.select(dim, k - 1)
                assert_same(own.kthvalue(k, dim), *expected, f"{note}, rank {k}")
    assert_same(own.median(dim), *tensor.contiguous().median(dim), note)


@pytest.mark.kernels
@pytest.mark.parametrize("name", ALL_TYPES)
@for_all(40, case=shapes_with_dim(), descending=st.booleans(), rng=rngs)
def test_sort_matches_pytorch_in_any_layout(name, case, descending, rng):
    tensor, options = operand(rng, case[0], name), {"dim": case[1], "descending": descending}
    expected = tensor.sort(stable=True, **options)
    assert_same(pyth.sort(ours(tensor), **options), *expected, f"{tensor} {options}")
    compare("argsort", tensor, stable=True, **options)


@pytest.mark.kernels
@pytest.mark.parametrize("name", NUMBER_TYPES)
@for_all(25, rest=shapes(3, (1, 2, 3, 5, 19, 0)), length=one_of(1, 2, 7, 33, 150), rng=rngs)
def test_selections_agree_with_a_stable_sort_in_any_layout(name, rest, length, rng):
    dim = int(rng.integers(len(rest) + 1))
    shape = (*rest[:dim], length, *rest[dim:])
    tensor = operand(rng, shape, name, specials=rng.random() < 0.7)
    check_selections(tensor, dim, [int(rng.integers(length)) + 1], f"{shape}, {dim}")
    compare("median", tensor)
    compare("median", tensor, dim, True)


@pytest.mark.kernels
@pytest.mark.parametrize("name", ["int32", "float64"])
def test_every_length_around_the_sorting_networks(name):
    rng = np.random.default_rng(3)
    for length in range(1, 530):
        array = rng.integers(-300, 300, length).astype(name)
        own = pyth.from_numpy(array)
        assert own.argsort().tolist() == array.argsort(kind="stable").tolist()
        assert own.unique().tolist() == np.unique(array).tolist()
        assert own.median().item() == np.sort(array)[(length - 1) // 2]


@pytest.mark.kernels
@pytest.mark.parametrize("name", WIDTHS)
@pytest.mark.parametrize(("count", "threads"), [(1025, 1), (9001, 1), (35_003, 3)])
def test_long_slices_of_every_pattern(name, count, threads, set_threads):
    set_threads(threads)
    for note, tensor in patterns(np.random.default_rng(count), count, name):
        check_selections(tensor, 0, [1, 40, count // 5, count // 2, count - 1], note)


@pytest.mark.kernels
@pytest.mark.parametrize("name", ["int8", "bfloat16", "float32", "float64"])
def test_many_short_slices_of_every_length(name):
    rng = np.random.default_rng(10)
    for length in range(1, 35):
        tensor = operand(rng, (21, length, 2), name, specials=length % 3 > 0)
        check_selections(tensor, 1, [int(rng.integers(length)) + 1], f"length {length}")


@pytest.mark.kernels
@pytest.mark.parametrize("name", ["int16", "float32", "int64"])
def test_ranks_in_lines_long_enough_to_be_sampled(name):
    count = 70_001
    for note, tensor in patterns(np.random.default_rng(11), count, name):
        values, indices = tensor.sort(stable=True)
        own = ours(tensor)
        for rank in (count // 30, count // 2, count - 1):
            assert_same(own.kthvalue(rank + 1), values[rank], indices[rank], note)
        compare("median", tensor)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_sample_that_misleads(sign):
    array = np.arange(1 << 16)
    array[[64 * i + (i * 0x9E3779B97F4A7C15 % 2**64 >> 58) for i in range(1024)]] = sign << 20
    compare("median", torch.from_numpy(array))


@pytest.mark.parametrize("shape", [(3000, 37), (5, 20_001), (40, 50, 3), (70_001, 3)])
def test_tiles_of_slices_on_many_threads(shape, set_threads):
    set_threads(4)
    rng = np.random.default_rng(4)
    tensor = scattered(rng, torch.from_numpy(rng.normal(size=shape)).float())
    for dim in range(len(shape)):
        check_selections(tensor, dim, [2], f"dim {dim}")


@pytest.mark.kernels
@pytest.mark.parametrize("name", ALL_TYPES)
def test_mode_is_the_smallest_most_frequent_value_at_its_last_index(name):
    rng = np.random.default_rng(5)
    for shape in [(1,), (4, 6), (3, 0, 5), (30, 2, 17), (2, 3000)]:
        tensor = operand(rng, shape, name).nan_to_num(3, math.inf, -math.inf)
        for dim in (0, -1):
            values = tensor.mode(dim, True).values
            last = tensor.shape[dim] - 1 - (tensor == values).flip(dim).byte().argmax(dim, True)
            assert_matches(ours(tensor).mode(dim, True), (values, last))
            assert_matches(ours(tensor).mode(dim), (values.squeeze(dim), last.squeeze(dim)))


def test_nan_is_the_mode_only_if_nothing_else_is_there():
    values, indices = pyth.tensor([[math.nan, 2, math.nan], [math.nan] * 3]).mode()
    assert values[0].item() == 2 and math.isnan(values[1].item())
    assert indices.tolist() == [1, 2]


def test_scalars_and_empty_tensors():
    scalar = torch.tensor(2.5)
    for name, *arguments in [("topk", 1), ("topk", 0), ("kthvalue", 1), ("median", 0), ("mode",)]:
        compare(name, scalar, *arguments)
    compare("mode", scalar, 0, True)
    compare("topk", torch.empty(0), 0)
    compare("topk", torch.ones(2, 50), 0)


def test_median_keeps_the_sign_of_a_zero():
    assert math.copysign(1, pyth.tensor([-1, -0.0, 1]).median().item()) == -1


def test_sorted_results_are_laid_out_like_the_input():
    tensor = torch.rand(3, 4, 5).permute(2, 0, 1)
    assert [part.stride() for part in ours(tensor).sort()] == [tensor.stride()] * 2


def test_expanded_and_misaligned_inputs(tmp_path):
    row = torch.from_numpy(np.random.default_rng(6).normal(size=50_000))
    check_selections(row[:50].expand(40, 50), 0, [3], "expanded")
    pyth.save(ours(row), tmp_path / "row.t7")
    shifted = pyth.load(tmp_path / "row.t7", mmap=True)
    assert shifted.data_ptr() % 8
    assert_matches(shifted.histc(), row.histc())
    assert_same(shifted.view(100, -1).median(0), *row.view(100, -1).median(0))
    assert_same(shifted.sort(), *row.sort())
    assert_same(shifted.topk(5), *row.topk(5))


def test_aliases_and_named_results():
    tensor = torch.rand(4, 5)
    for name, *arguments in [("sort",), ("topk", 2), ("kthvalue", 2), ("median",)]:
        assert type(compare(name, tensor, *arguments, axis=0)) is getattr(pyth.return_types, name)
    compare("median", tensor, axis=1, keepdims=True)


@pytest.mark.parametrize("call", [("sort",), ("topk", 3), ("kthvalue", 2), ("median", 1)])
def test_out_is_filled_whatever_its_layout(call):
    name, *arguments = call
    rng = np.random.default_rng(7)
    tensor = torch.from_numpy(rng.normal(size=(6, 40)))
    expected = getattr(torch, name)(tensor, *arguments)
    for _ in range(12):
        blanks = [torch.zeros_like(part if rng.integers(3) else part[:0]) for part in expected]
        out = ours(tuple(scattered(rng, blank) for blank in blanks))
        result = getattr(pyth, name)(ours(tensor), *arguments, out=out)
        assert result.values is out[0] and result.indices is out[1]
        assert_same(result, *expected)


def test_out_may_be_the_input():
    tensor = torch.randint(1000, (3, 2000), generator=torch.Generator().manual_seed(8))
    expected = tensor.sort(stable=True)
    for place in range(2):
        out = ours([tensor, tensor])
        assert_same(pyth.sort(out[place], out=out), *expected)
    own = ours(tensor)
    assert_matches(pyth.argsort(own, out=own), expected.indices)


@pytest.mark.parametrize("size", [1, 3])
def test_a_refused_second_output_leaves_the_first_alone(size):
    values = pyth.zeros(size)
    fixed = pyth.from_numpy(np.zeros(2, "int64"))
    for indices in (fixed, pyth.zeros(1, dtype=pyth.int64).expand(3)):
        with pytest.raises(ValueError, match=r"^sort: "):
            pyth.sort(pyth.tensor([3.0, 1, 2]), out=(values, indices))
        assert values.tolist() == [0] * size


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda t: t.sort(2), IndexError, "sort: dimension 2"),
        (lambda t: t.sort(0, axis=0), TypeError, "sort: got both"),
        (lambda t: t.argsort(0, 1), TypeError, "argsort: descending"),
        (lambda t: t.topk(4), ValueError, "topk: k=4 is out of range .* 1 of size 3"),
        (lambda t: t.topk(-1), ValueError, "topk: .*-1"),
        (lambda t: t.kthvalue(0), ValueError, "kthvalue: k=0"),
        (lambda t: t.bool().median(), TypeError, "median: .*bool"),
        (lambda t: t.median(keepdim=True), TypeError, "median: .*need a dim"),
        (lambda t: t[:0].mode(0), IndexError, "mode: dimension 0 is empty"),
        (lambda t: pyth.sort(t, out=t), TypeError, "sort: out must be a tuple"),
        (lambda t: pyth.sort(t, out=(t, t)), TypeError, "sort: the result is pyth.int64"),
        (lambda t: t[0, :1].expand(2**62).median(0), MemoryError, "median: "),
        (lambda t: (t.storage().resize_(2), t.sort()), ValueError, "sort: "),
    ],
)
def test_misuse_is_named(call, error, message):
    with pytest.raises(error, match=f"^{message}"):
        call(pyth.zeros(2, 3))


def test_indices_stay_in_range_while_another_thread_writes():
    count = 50_000
    rng = np.random.default_rng(9)
    versions = [rng.integers(0, high, count) for high in (3, 2000, 2**62)]
    tensor, done = pyth.tensor(versions[0]), threading.Event()

    def scribble():
        while not done.is_set():
            for version in versions:
                tensor.copy_(pyth.from_numpy(version))

    writer = threading.Thread(target=scribble)
    writer.start()
    try:
        for _ in range(30):
            for result in (tensor.sort(), tensor.topk(900), tensor.median(0), tensor.mode()):
                assert 0 <= result.indices.numpy().min() <= result.indices.numpy().max() < 2 * count
            assert tensor.unique(return_inverse=True, return_counts=True)[2].numpy().sum() == count
    finally:
        done.set()
        writer.join()
