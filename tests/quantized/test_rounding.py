"""The bits that quantizing and dequantizing give."""

import math
import pickle

import numpy as np
import pytest
from support import THREAD_COUNTS, assert_same, run_with_support
from support.quantized_cases import STORED, assert_equal, quantize

import pyth

SPECIAL_VALUES = [0.0, -0.0, 1e-40, 3e9, -3e9, 1e20, -1e20, 3e38, math.inf, -math.inf, math.nan]


def hard_case(rng, name, shape, axis, extremes=True):
    """Values at and beside ties, and past both ends, with parameters for `quantize`."""
    limits, channels = np.iinfo(STORED[name]), () if axis is None else shape[axis]
    scale = np.asarray(10 ** rng.uniform(-3, 2, channels))
    if rng.random() < 0.5:
        scale = scale.astype("float32").astype("float64")
    zero_point = np.asarray(rng.integers(max(limits.min, -999), min(limits.max, 999), channels))
    steps = rng.integers(-300, 300, shape) * rng.choice([1, 1, 1, 10**5], shape) + 0.5
    along = [-1 if dim == axis else 1 for dim in range(len(shape))]
    values = (steps * scale.reshape(along)).astype("float32")
    values = (values.view("int32") + rng.integers(-1, 2, shape, "int32")).view("float32")
    if extremes:
        values = np.where(rng.random(shape) < 0.1, rng.choice(SPECIAL_VALUES, shape), values)
    return values.astype("float32"), scale, zero_point, axis, name


def hard_cases(name):
    rng = np.random.default_rng(1)
    # PyTorch's per-tensor dequantize overflows on a saturated qint32.
    return [
        hard_case(rng, name, shape, axis, extremes=name != "qint32" or axis is not None)
        for shape in [(1, 1), (3, 7), (5, 33), (2, 3, 67), (37, 300)]
        for axis in (None, 0, 1)
        for _ in range(2)
    ]


def test_ties_go_to_even_and_the_ends_saturate(name):
    limits = np.iinfo(STORED[name])
    values = pyth.tensor([0.25, 0.75, 1.25, -0.25, 1e30, -1e30, math.inf, -math.inf] * 9)
    found = pyth.quantize_per_tensor(values, 0.5, 10, getattr(pyth, name)).int_repr()
    assert found.tolist() == [10, 12, 12, 10, *[limits.max, limits.min] * 2] * 9


def test_pytorchs_bits(name, torch):
    for case in hard_cases(name):
        assert_equal(quantize(pyth, *case), quantize(torch, *case))


def test_min_and_max_in_32_bits(torch):
    case = hard_case(np.random.default_rng(2), "qint32", (9, 70), None)
    assert_same(quantize(pyth, *case).int_repr().numpy(), quantize(torch, *case).int_repr().numpy())


@pytest.mark.parametrize("zero_point", [0, 7, -7, 2**31 - 1, -(2**31)])
def test_dequantizing_32_bits_never_overflows(zero_point):
    levels = np.random.default_rng(3).integers(-(2**30), 2**30, 10_000).astype("int32")
    levels[[5, 9000, -1]] = -(2**31), 2**31 - 1, -(2**31)
    tensor = pyth._make_per_tensor_quantized_tensor(pyth.from_numpy(levels), 0.5, zero_point)
    expected = (levels.astype("int64") - zero_point).astype("float32") / 2
    assert_same(tensor.dequantize().numpy(), expected)


@pytest.mark.parametrize("name", ["qint8", "quint8"])
@pytest.mark.parametrize("axis", [0, 1])
def test_fractional_zero_points(name, axis, torch):
    rng = np.random.default_rng(4)
    values, scale, zero_point, *rest = hard_case(rng, name, (6, 45), axis, extremes=False)
    fractions = (zero_point + rng.random(zero_point.shape)).astype("float32")
    case = values, scale.astype("float32"), fractions, *rest
    assert_equal(quantize(pyth, *case), quantize(torch, *case))


@pytest.mark.parametrize("isa", ["baseline", "avx2"])
def test_every_instruction_set(isa, tmp_path, torch):
    cases = [case for name in STORED for case in hard_cases(name)]
    (tmp_path / "cases").write_bytes(pickle.dumps(cases))
    run_with_support(
        f"""
        import pickle
        import pyth
        from support.quantized_cases import quantize
        with open({str(tmp_path / "cases")!r}, "rb") as file:
            made = [quantize(pyth, *case) for case in pickle.load(file)]
        with open({str(tmp_path / "results")!r}, "wb") as file:
            pickle.dump([(q.int_repr().numpy(), q.dequantize().numpy()) for q in made], file)
        """,
        PYTH_ISA=isa,
    )
    results = pickle.loads((tmp_path / "results").read_bytes())
    for case, (integers, floats) in zip(cases, results, strict=True):
        expected = quantize(torch, *case)
        assert_same(integers, expected.int_repr().numpy())
        assert_same(floats, expected.dequantize().numpy())


@pytest.mark.parametrize("axis", [None, 0, 1, 2])
def test_threads_may_start_inside_a_channel(name, axis, set_threads, torch):
    case = hard_case(np.random.default_rng(5), name, (7, 131, 101), axis, extremes=False)
    expected = quantize(torch, *case)
    for count in THREAD_COUNTS:
        set_threads(count)
        assert_equal(quantize(pyth, *case), expected)


@pytest.mark.parametrize("axis", [None, 0, 1, 3])
@pytest.mark.parametrize("order", [(0, 2, 3, 1), (3, 2, 1, 0)], ids=["channels last", "reversed"])
def test_any_layout(name, axis, order, torch):
    values, *rest = hard_case(np.random.default_rng(6), name, (2, 3, 4, 5), axis, extremes=False)
    laid_out = values.transpose(order).copy().transpose(np.argsort(order))
    ours = quantize(pyth, laid_out, *rest)
    assert_equal(ours, quantize(torch, values, *rest))
    if axis != 3:  # which PyTorch refuses with channels last
        assert ours.stride() == quantize(torch, laid_out, *rest).stride()


def test_misaligned_and_expanded_input(tmp_path):
    pyth.save(["shifts", pyth.arange(300_000.0)], tmp_path / "f.t7")
    values = pyth.load(tmp_path / "f.t7", mmap=True)[1][:40].expand(2, 40)
    assert values.data_ptr() % 4
    found = pyth.quantize_per_tensor(values, 1, 0, pyth.qint8)
    assert found.int_repr().tolist() == [list(range(40))] * 2
