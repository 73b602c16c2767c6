"""Copies, casts and fills on a GPU, and to and from one, against NumPy."""

import itertools

import numpy as np
import pytest
from support import TYPES, assert_same, convert, noise, random_layout, seeded
from support.gpu import fetched, needs_real_gpu, needs_two_gpus, on_gpu, some
from support.oracle import ALL_TYPES, assert_matches, compare, operand, ours, random_values, torch

import pyth

AWKWARD = [0, -0.0, 0.5, -0.5, 255.9, 300, -129, 65504, 65520, 1e-7, 2**31, -(2**31), 2**31 - 200]
AWKWARD += [2.0**63, -(2.0**63), 1e30, 1 + 2**-11 + 2**-30, np.inf, -np.inf, np.nan]


def values_of(name):
    with np.errstate(over="ignore"):
        extra = np.array(AWKWARD if "float" in name else [0, 1]).astype(name)
    return np.concatenate([noise(2500, name), extra, noise(3, name)])


@pytest.mark.parametrize(("source", "target"), list(itertools.product(TYPES, repeat=2)))
def test_every_conversion(source, target):
    values = values_of(source)
    converted = on_gpu(values).to(getattr(pyth, target), copy=True)
    assert_same(fetched(converted), convert(values, target))


@pytest.mark.parametrize("name", ALL_TYPES)
def test_bfloat16_converts_as_in_pytorch(name):
    values = random_values(seeded(name), (999,), name)
    exactly = {"rtol": 0, "atol": 0}
    assert_matches(ours(values, "cuda").bfloat16(), values.bfloat16(), **exactly)
    small = random_values(seeded(name), (999,), "bfloat16", specials=False).abs()
    assert_matches(ours(small, "cuda").to(ours(values.dtype)), small.to(values.dtype), **exactly)


def test_any_byte_but_zero_is_true():
    flags = on_gpu(np.array([0, 1, 2, 128, 255] * 9, np.uint8)).view(pyth.bool)
    for converted in (flags.clone().view(pyth.uint8), flags.float()):
        assert converted.tolist() == [0, 1, 1, 1, 1] * 9


@pytest.mark.parametrize("route", ["gpu to gpu", "cpu to gpu", "gpu to cpu"])
def test_any_layouts_with_broadcasting(route):
    rng = seeded(route)
    makers = [on_gpu if word == "gpu" else pyth.from_numpy for word in route.split(" to ")]
    pairs = [*some(list(itertools.product(TYPES, repeat=2)), 1, route), ("int16", "int16")]
    for source, target in pairs:
        for _ in range(40):
            shape = rng.choice([0, 1, 2, 3, 8, 16, 33], rng.integers(5), p=[0.02, *[0.98 / 6] * 6])
            given = [1 if rng.random() < 0.15 else size for size in shape]
            values, room = random_layout(rng, given, source), random_layout(rng, shape, target)
            src, dst = makers[0](values), makers[1](room)
            expected = np.array(dst.storage().cpu())
            if room.size:
                seen = np.lib.stride_tricks.as_strided(expected, room.shape, room.strides)
                seen[...] = convert(values, target)
            dst.copy_(src)
            assert_same(dst.storage().cpu(), expected, (values.strides, room.shape, room.strides))


@pytest.mark.parametrize("count", [1, 3, 15, 16, 17, 2047, 2048, 2053])
def test_every_alignment_and_tail_writes_its_own_elements_alone(count):
    values = noise(count + 20, "uint8")
    for start, shift in itertools.product([0, 1, 2, 4, 16], repeat=2):
        dst, expected = pyth.zeros(count + 20, device="cuda"), np.zeros(count + 20, np.float32)
        dst[start : start + count] = on_gpu(values)[shift : shift + count]
        expected[start : start + count] = values[shift : shift + count]
        assert_same(fetched(dst), expected)


@pytest.mark.parametrize(
    "shape", [(16, 16), (31, 33), (64, 96), (3, 65, 47), (2, 3, 17, 40), (3, 99)]
)
def test_transposes(shape):
    for source, target in [("float32", "float32"), ("uint8", "float64")]:
        values = noise(np.prod(shape), source).reshape(shape)
        for first in range(len(shape) - 1):
            turned = on_gpu(values).transpose(first, -1)
            packed = turned.to(getattr(pyth, target), memory_format=pyth.contiguous_format)
            assert packed.is_contiguous()
            assert_same(fetched(packed), values.swapaxes(first, -1).astype(target))


def test_a_large_dense_copy():
    values = noise(300_001, "float32")
    assert_same(fetched(on_gpu(values)[1:].clone()), values[1:])


def test_many_dimensions():
    values = noise(2**13, "int32").reshape([2] * 13)
    order = seeded().permutation(13).tolist()
    assert_same(fetched(on_gpu(values).permute(order).contiguous()), values.transpose(order))


@pytest.mark.parametrize(
    ("dst", "src"),
    [
        (lambda x: x[1:], lambda x: x[:-1]),
        (lambda x: x[:, :-3], lambda x: x[:, 3:]),
        (lambda x: x, lambda x: x.T),
        (lambda x: x, lambda x: x[7]),
        (lambda x: x, lambda x: x),
    ],
)
def test_an_overlapping_source_is_read_first(dst, src):
    values = noise(70 * 70, "float32").reshape(70, 70)
    tensor = on_gpu(values)
    dst(tensor).copy_(src(tensor))
    dst(values)[...] = src(values).copy()
    assert_same(fetched(tensor), values)


@pytest.mark.parametrize("devices", [("cuda", "cuda"), ("cuda", "cpu"), ("cpu", "cuda")])
def test_torch7s_copy_pairs_shapes_that_share_no_axes(devices):
    values = np.arange(35, dtype=np.float32).reshape(5, 7)
    dst = pyth.zeros(5, 7, dtype=pyth.int32, device=devices[0]).t()
    dst.copy(pyth.tensor(values.T.copy(), device=devices[1]).t())
    assert dst.tolist() == values.reshape(7, 5).tolist()


@pytest.mark.parametrize("name", TYPES)
def test_fills(name):
    tensor = pyth.zeros(5, 9, dtype=getattr(pyth, name), device="cuda")
    expected = np.zeros((5, 9), name)
    for key, value in [((1, 2), 1), (np.s_[2:, ::2], 3), (np.s_[:, 8], pyth.tensor(0.0)), (4, 1)]:
        tensor[key], expected[key] = value, float(value)
        assert_same(fetched(tensor), expected)
    tensor[0, :1].expand(4).fill_(1)
    assert tensor[0, 0].item() == 1


def test_rearrangements():
    rng = seeded()
    a, b = operand(rng, (3, 4, 5), "float32"), operand(rng, (3, 2, 5), "int16")
    compare("cat", [a, b, a], 1, on="cuda")
    compare("stack", [a, a], -1, on="cuda")
    compare("flip", a, (0, 2), on="cuda")
    compare("roll", a, (1, -2), (0, 2), on="cuda")
    compare("roll", a, 7, on="cuda")
    compare("reshape", a.transpose(0, 2), (6, 10), on="cuda")
    compare("diag", a[0, 0], 1, on="cuda")
    compare("masked_fill", b, a[0, 0] > 0, 2.7, on="cuda")
    for name, diagonal in itertools.product(["tril", "triu"], [-9, -1, 0, 2, 2**62]):
        compare(name, a, diagonal, on="cuda")
    assert_matches(ours(a, "cuda").repeat(2, 1, 2, 1), a.repeat(2, 1, 2, 1))


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("zeros", (2, 3)), ("ones", (2, 0)), ("full", ((3,), 7)), ("eye", (3, 4)), ("arange", (9,)),
        ("linspace", (0, 1, 7)), ("logspace", (0, 2, 5)), ("hann_window", (8,)),
        ("tril_indices", (3, 4)), ("scalar_tensor", (2,)), ("tensor", ([[1, 2]],)),
        ("as_tensor", (np.arange(3.0),)), ("zeros", (3000, 3000)),
    ],
)  # fmt: skip
def test_factories(name, arguments):
    made = getattr(pyth, name)(*arguments, device="cuda")
    assert made.device == pyth.device("cuda:0")
    assert_matches(made, getattr(torch, name)(*arguments))
    assert pyth.empty_like(made).is_cuda
    assert not pyth.zeros_like(made, device="cpu").is_cuda


@needs_two_gpus
def test_between_gpus():
    values = noise(600, "float32").reshape(20, 30)
    moved = on_gpu(values)[::2].t().to("cuda:1", pyth.float64)
    assert (moved.get_device(), (moved + 1).get_device()) == (1, 1)
    assert_same(fetched(moved), values[::2].T.astype("float64"))
    assert moved.cuda() is moved
    assert_same(fetched(moved.cuda(0)), fetched(moved))


def test_offsets_past_32_bits():
    try:
        base = pyth.empty(2**32 + 99, dtype=pyth.uint8, device="cuda")
    except pyth.OutOfMemoryError:
        pytest.skip("needs 4 GB")
    corners = base.as_strided((5, 3), (2**30, 7))
    values = noise(15, "uint8").reshape(5, 3)
    corners.copy_(pyth.from_numpy(values))
    assert_same(fetched(corners + 1), values + 1)
    assert (corners.sum().item(), base[2**32 + 7].item()) == (values.sum(), values[4, 1])


@needs_real_gpu
def test_more_than_2_to_the_31_elements():
    base = pyth.ones(2**31 + 5, dtype=pyth.uint8, device="cuda")
    base[-2] = 9
    assert base[1:].add_(1).sum().item() == 2 * (2**31 + 4) + 8
    assert base.argmax().item() == 2**31 + 3
