"""The fast paths for small or awkwardly laid out work, on both sides of their limits."""

import numpy as np
import pytest
from support import TYPES, assert_same, convert, noise
from support.oracle import ALL_TYPES, EXACT, compare, ours, random_values, torch
from support.strategies import for_all, rngs, shapes

import pyth

pytestmark = pytest.mark.kernels

NARROW = ["float16", "bfloat16"]


def shuffled(rng, shape, name, specials=True):
    """Dense, with its dimensions in a random order in memory."""
    order = rng.permutation(len(shape))
    values = random_values(rng, tuple(shape[d] for d in order), name, specials)
    return values.permute(*np.argsort(order).tolist())


@pytest.mark.parametrize("name", ALL_TYPES)
@for_all(25, shape=shapes(6, (2, 3, 4, 5, 6), 3), rng=rngs)
def test_pointwise_work_in_many_short_dimensions(name, shape, rng):
    narrowed = tuple(side if rng.random() < 0.7 else 1 for side in shape)
    a, b = shuffled(rng, shape, name), shuffled(rng, narrowed, rng.choice([name, "float32"]))
    compare("mul", a, b)
    compare("lt", b, a)
    compare("where", shuffled(rng, shape, "bool"), a, b)
    compare("mul", a, a, out=shuffled(rng, shape, name))


@pytest.mark.parametrize("name", ["uint8", "int64", "float16", "float32"])
@for_all(25, shape=shapes(6, (2, 3, 4, 5, 6), 3), rng=rngs)
def test_reductions_whose_results_lie_in_another_order_than_the_source(name, shape, rng):
    values = shuffled(rng, shape, name)
    dim, keepdim = int(rng.integers(values.ndim)), bool(rng.integers(2))
    for function in ("max", "argmin", "amax", "any"):
        compare(function, values, dim, keepdim)
    compare("argmax", values)
    compare("sum", shuffled(rng, values.shape, name, False).round(), dim, keepdim)


@pytest.mark.parametrize("name", [name for name in ALL_TYPES if name != "bool"])
@pytest.mark.parametrize("shape", [(1,), (7,), (64,), (65,), (4, 4), (16, 4), (5, 13), (2, 3, 4)])
def test_min_and_max_of_a_few_elements(name, shape):
    rng = np.random.default_rng(2)
    for _ in range(5):
        values = random_values(rng, shape, name)
        for function in ("argmax", "argmin"):
            compare(function, values)
        for function in ("argmax", "max", "min"):
            compare(function, values, -1)


@pytest.mark.parametrize("name", NARROW)
@pytest.mark.parametrize("count", [1, 15, 16, 17, 255, 256, 257])
def test_short_vectors_of_16_bit_floats(name, count):
    rng = np.random.default_rng(3)
    a, b = (random_values(rng, (count,), name) for _ in range(2))
    for other in (b, b[0], 0.1, torch.tensor(0.1)):
        compare("mul", a, other, tolerances=EXACT)
        compare("lt", a, other)
    compare("where", a > b, a, b[0], tolerances=EXACT)
    own = ours(a)
    assert_same(own.add_(own).float(), (a + a).float())


@pytest.mark.parametrize("name", NARROW)
def test_signs_and_choices_of_16_bit_floats_keep_every_other_bit(name):
    bits = np.arange(1 << 16, dtype="uint16").view("int16")
    values = pyth.from_dlpack(torch.from_numpy(bits).view(getattr(torch, name)))
    odd = pyth.from_numpy(bits % 2 == 1)
    for result, expected in [
        (values.abs(), bits & 0x7FFF),
        (-values, bits ^ -0x8000),
        (pyth.where(odd, values, values.flip(0)), np.where(bits % 2, bits, bits[::-1])),
    ]:
        assert_same(torch.from_dlpack(result).view(torch.int16), expected)


@pytest.mark.parametrize("name", ["uint8", "int16", "float32", "int64"])
def test_fills_of_every_short_length_stay_inside(name):
    value = noise(1, name)[0].item()
    for start in range(0, 70, 3):
        for count in [*range(140), 4095, 4096, 4097]:
            actual, expected = np.zeros((2, start + count + 70), name)
            pyth.from_numpy(actual)[start : start + count].fill_(value)
            expected[start : start + count] = value
            assert (actual == expected).all(), (start, count)


@pytest.mark.parametrize("source", TYPES)
@pytest.mark.parametrize("count", [1, 9, 4096, 4097])
def test_short_copies_between_types(source, count):
    values = noise(count, source)
    for name in TYPES:
        copy = pyth.from_numpy(np.zeros(count, name)).copy_(pyth.from_numpy(values))
        assert_same(copy, convert(values, name))


@pytest.mark.parametrize("name", NARROW)
@pytest.mark.parametrize("function", ["add", "sub", "mul", "div", "maximum", "minimum"])
def test_arithmetic_of_16_bit_floats_rounds_once_in_any_layout(name, function):
    rng = np.random.default_rng(5)
    a, b = (random_values(rng, (37, 301), name) for _ in range(2))
    pairs = [(a, b), (a[:, 1:], b[:, :-1]), (a[:, ::3], b[0, ::3]), (a[:, :1], b), (a, b[0, 0])]
    for first, second in [*pairs, (a[:, :37], b[:, :37].t())]:
        compare(function, first, second, tolerances=EXACT)
    compare(function, a, b, out=a, tolerances=EXACT)


@pytest.mark.parametrize("distance", [1, 16, 31, 32])
@pytest.mark.parametrize("count", [2047, 2048, 4001, 70_001])
def test_copy_to_just_past_the_same_place_in_another_page(distance, count):
    memory = noise(200_000, "uint8")
    expected, start = memory.copy(), 20 * 4096 + distance
    expected[start : start + count] = memory[:count]
    tensor = pyth.tensor(memory)
    tensor[start : start + count].copy_(tensor[:count])
    assert_same(tensor, expected)


@pytest.mark.parametrize("name", ["int64", "float16", "float32", "float64"])
@pytest.mark.parametrize("shape", [(1_300_003,), (3, 400_001), (7, 1025), (130, 4099)])
def test_long_rows_that_are_read_side_by_side(name, shape):
    rng = np.random.default_rng(6)
    values = rng.integers(-3, 4, shape).astype(name)
    for place in (0, shape[-1] // 2, -1):
        values[..., place] = rng.integers(4, 999, shape[:-1]) * (-1) ** place
        tensor = pyth.from_numpy(values)
        assert_same(tensor.amax(-1), values.max(-1))
        assert_same(tensor.amin(-1), values.min(-1))
        assert_same(tensor.sum(-1), values.sum(-1, "float64").astype(name))


@pytest.mark.parametrize("name", ALL_TYPES)
@pytest.mark.parametrize("step", [2, 3, 5])
def test_light_operations_on_elements_that_lie_apart(name, step):
    rng = np.random.default_rng(7)
    a, b, out = (random_values(rng, (5, 7001), name)[:, ::step] for _ in range(3))
    for function in ("add", "mul", "maximum"):
        compare(function, a, b, tolerances=EXACT)
        compare(function, a.contiguous(), b[0], out=out, tolerances=EXACT)
        compare(function, a, b[:, :1], out=a, tolerances=EXACT)
    compare("lt", a, b)
    compare("logical_not", a)


@pytest.mark.parametrize("name", NARROW)
@pytest.mark.parametrize("number", [3, -0.0, 0.5, 2049, 0.1, 1e-7, 1e5, np.inf, np.nan])
def test_long_runs_of_16_bit_floats_with_a_number(name, number):
    values = random_values(np.random.default_rng(8), (1001,), name)
    for function in ("add", "sub", "mul"):
        compare(function, values, number, tolerances=EXACT)


@pytest.mark.parametrize("name", ["uint8", "float16", "float64"])
@pytest.mark.parametrize("shape", [(1,), (9,), (256,), (257,), (9, 3), (9, 2, 2), (4, 600)])
def test_a_few_rows_through_one_index(name, shape):
    rng = np.random.default_rng(9)
    values = noise(np.prod(shape), name).reshape(shape)
    tensor, side = pyth.tensor(values), shape[0]
    keys = [rng.integers(-side, side, size) for size in (1, 7, (2, 3), 256, 257)]
    keys += [rng.random(shape[:rank]) < share for rank in (1, 2) for share in (0, 0.5, 1)]
    for key in keys:
        assert_same(tensor[pyth.tensor(key)], values[key])
    for position in (side, -side - 1):
        with pytest.raises(IndexError, match=str(position)):
            tensor[pyth.tensor([0, position])]
    with pytest.raises(IndexError):
        tensor[pyth.ones(side + 1, dtype=pyth.bool)]


@pytest.mark.parametrize("function", ["empty", "zeros", "ones"])
def test_a_small_factory_names_itself_when_it_refuses_a_type(function):
    with pytest.raises(TypeError, match=f"^{function}: cannot use the quantized type"):
        getattr(pyth, function)(3, dtype=pyth.qint8)


@pytest.mark.parametrize("key", [[0], ([0], slice(1, 3)), (slice(None), [1]), ([1], [2])])
def test_a_single_selected_row_has_pytorchs_strides(key):
    assert pyth.zeros(2, 3)[key].stride() == torch.zeros(2, 3)[key].stride()
