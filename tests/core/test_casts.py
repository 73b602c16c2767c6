"""The copy matrix: every pair of types, on every element-wise path."""

import math

import numpy as np
import pytest
from support import COMPLEX, FLOATS, NUMPY_TYPES, assert_same, convert, noise, tensor_class

import pyth

pytestmark = [pytest.mark.kernels, pytest.mark.filterwarnings("ignore:Casting complex")]

LENGTHS = [*range(10), 15, 16, 17, 31, 32, 33, 63, 64, 65, 127, 128, 129, 255, 1031]
EVERY_HALF = np.arange(1 << 16, dtype="uint16").view("float16")


def every_pair(test):
    return pytest.mark.parametrize("source", NUMPY_TYPES)(
        pytest.mark.parametrize("target", NUMPY_TYPES)(test)
    )


def special_values(name):
    """Both sides of every edge at which some conversion changes its behaviour."""
    if name == "bool":
        return np.array([False, True, True])
    if name in COMPLEX:
        parts = special_values(np.finfo(name).dtype.name)
        pairs = [(parts, np.roll(parts, 5)), (np.zeros_like(parts), parts)]
        return np.concatenate([np.stack(pair, -1) for pair in pairs]).view(name)[:, 0]
    edges = [0, 300, 2049, 2051, 65504, 65520, 2**24 + 1, 2**53 + 1, 2**60 + 2**36, 2**63 + 2**39]
    edges += [2**bits for bits in (7, 8, 15, 16, 31, 32, 52, 63, 64)]
    whole = [sign * (edge + nudge) for edge in edges for nudge in (-1, 0, 1) for sign in (1, -1)]
    if "int" in name:
        return np.array([n for n in whole if np.iinfo(name).min <= n <= np.iinfo(name).max], name)
    sizes = [0.0, 0.5, 0.999, 2.5, 255.9, 2**31 - 0.5, 2**31 + 0.5, 2**-24, 2**-25, 1e-40, 5e-324]
    sizes += [1e30, 1e300, math.inf, math.nan]
    with np.errstate(all="ignore"):
        values = np.array([*map(float, whole), *sizes, *(-size for size in sizes)]).astype(name)
        return np.concatenate([values, np.nextafter(values, values.dtype.type(0))])


def copied(values, name):
    return tensor_class(name)(len(values)).copy_(pyth.from_numpy(values))


@every_pair
def test_copy_converts_its_range_and_no_more_at_any_length_and_offset(source, target):
    values, background = noise(1040, source), noise(1100, target, seed=1)
    converted, src = convert(values, target), pyth.from_numpy(values)
    for length in LENGTHS:
        for read_at, write_at in (0, 0), (1, 3), (7, 33):
            found, expected = background.copy(), background.copy()
            pyth.from_numpy(found)[write_at:][:length].copy_(src[read_at:][:length])
            expected[write_at:][:length] = converted[read_at:][:length]
            assert_same(found, expected, (length, read_at, write_at))


@every_pair
def test_special_values_convert_alike_on_every_path(source, target):
    # Each value fills a row, and so meets every lane of the vector body and the tail.
    values = np.repeat(special_values(source)[:, None], 71, axis=1)
    expected, (rows, columns) = convert(values, target), values.shape
    src, new = pyth.from_numpy(values), tensor_class(target)
    mixed = pyth.from_numpy(values.T.copy())
    paths = {
        "rows": new(rows, columns + 1)[:, 1:].copy_(src),
        "neighbours that differ": new(columns, rows).copy_(mixed).t(),
        "transpose": new(rows, columns).copy_(mixed.t()),
        "gather": new(rows, columns).copy_(pyth.from_numpy(values.repeat(2, 1))[:, ::2]),
        "scatter": new(rows, 2 * columns)[:, ::2].copy_(src),
        "broadcast": new(rows, columns).copy_(src[:, :1]),
    }
    for path, found in paths.items():
        assert_same(found, expected, path)

    one_by_one = new(rows)
    for row in range(rows):
        one_by_one[row] = src[row, 0]
    assert_same(one_by_one, expected[:, 0], "assignment")


@pytest.mark.parametrize("source", ["float32", "float64"])
@pytest.mark.parametrize(
    ("target", "expected"),
    [
        ("uint8", [0, 0, 0, 0, 44, 255]),
        ("int8", [0, 0, 0, 0, 44, -1]),
        ("int16", [0, 0, 0, 0, 300, -1]),
        ("int32", [-(2**31)] * 4 + [300, -1]),
        ("int64", [-(2**63)] * 4 + [300, -1]),
    ],
)
def test_floats_out_of_range_give_the_minimum_or_its_low_bits(source, target, expected):
    values = np.array([math.nan, math.inf, -math.inf, 1e30, 300.5, -1.5] * 11, source)
    assert copied(values, target).tolist() == expected * 11


@pytest.mark.parametrize("target", NUMPY_TYPES)
def test_any_nonzero_byte_is_a_true_bool(target):
    raw = np.arange(256, dtype="uint8").repeat(3)
    found = tensor_class(target)(len(raw)).copy_(pyth.from_numpy(raw).view(pyth.bool))
    assert found.tolist() == (raw != 0).tolist()


@pytest.mark.parametrize("target", NUMPY_TYPES)
def test_every_half_converts(target):
    assert_same(copied(EVERY_HALF, target), convert(EVERY_HALF, target))


@pytest.mark.parametrize("source", ["float32", "float64"])
def test_every_half_survives_a_round_trip(source):
    assert_same(copied(convert(EVERY_HALF, source), "float16"), EVERY_HALF)


@pytest.mark.parametrize("sign", [1, -1])
def test_floats_round_to_the_nearest_half_and_ties_to_even(sign):
    lower, upper = EVERY_HALF[:0x7C00], EVERY_HALF[1:0x7C01]
    ties = (lower.astype("float32") + np.minimum(upper.astype("float32"), np.float32(65536))) / 2
    even = np.where(np.arange(0x7C00) % 2, upper, lower)
    for values, expected in (
        (np.nextafter(ties, np.float32(0)), lower),
        (ties, even),
        (np.nextafter(ties, np.float32(np.inf)), upper),
    ):
        assert_same(copied(values * np.float32(sign), "float16"), expected * np.float16(sign))


def test_double_rounds_twice_on_its_way_to_half():
    just_past_a_tie = np.full(37, 1 + 2**-11 + 2**-40)
    assert copied(just_past_a_tie, "float16").tolist() == [1] * 37


def test_nan_with_only_low_payload_bits_stays_nan_as_a_half():
    values = np.array([0x7F800001, 0xFF800001] * 19, "uint32").view("float32")
    assert np.isnan(copied(values, "float16")).all()


@pytest.mark.parametrize("name", FLOATS)
def test_copy_within_a_type_keeps_nan_payloads(name):
    bits = np.full(37, np.inf, name).view(f"u{np.dtype(name).itemsize}") + 1
    assert_same(copied(bits.view(name), name).numpy().view(bits.dtype), bits)


def test_a_cast_that_drops_imaginary_parts_warns():
    z, real = pyth.tensor([1 + 2j]), pyth.zeros(1)
    for cast in z.float, lambda: z.to(real), lambda: real.copy_(z), lambda: real.fill_(z[0]):
        with pytest.warns(UserWarning, match="discards the imaginary part"):
            assert cast().tolist() == [1]


@pytest.mark.parametrize("name", ["float32", "int64", "uint16"])
def test_a_real_tensor_refuses_a_number_with_an_imaginary_part(name):
    tensor = pyth.ones(2, dtype=getattr(pyth, name))
    with pytest.raises(TypeError, match=r"\(3\+1j\) does not fit"):
        tensor[0] = 3 + 1j
    tensor[1] = 3 + 0j
    assert tensor.tolist() == [1, 3]


def test_complex_scalars():
    z = pyth.zeros((), dtype=pyth.complex64)
    assert (bool(z), float(z.fill_(2.5)), int(z)) == (False, 2.5, 2)
    assert (bool(z.fill_(np.complex64(1j))), complex(z), complex(pyth.tensor(3))) == (True, 1j, 3)
    for convert_to in float, int:
        with pytest.raises(TypeError, match="has an imaginary part"):
            convert_to(z)
    with pytest.raises(OverflowError, match="does not fit"):
        z.fill_(1e300j)
    assert z.item() == 1j
