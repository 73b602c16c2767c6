"""Pooling against PyTorch's, at sizes that reach every path of the kernels, and at edge values."""

import math

import pytest
from support import seeded
from support.oracle import EXACT, assert_matches, compare, ours, random_values, scattered, torch
from support.pooling import check, layouts, same_on_two_threads

import pyth
from pyth.nn import functional as F

# One plane, planes that leave lanes idle, channels that do not fill a vector, and several bands.
SHAPES = {
    1: [(1, 1, 70), (3, 7, 9), (5, 3001)],
    2: [(1, 1, 9, 40), (2, 3, 11, 7), (3, 13, 6, 6), (9, 57, 83), (2, 20, 40, 33), (0, 2, 6, 6)],
    3: [(2, 9, 6, 7, 8), (3, 17, 21, 19)],
}
CASES = [(dims, shape) for dims, shapes in SHAPES.items() for shape in shapes]


@pytest.mark.kernels
@pytest.mark.parametrize(("dims", "shape"), CASES)
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_maxima_with_ties_and_nan(dims, shape, dtype):
    rng = seeded(f"{shape}")
    for x in layouts(rng, random_values(rng, shape, dtype).round(), dims):
        for options in (2,), (3, 2, 1), (3, 1, 1), (3, 2, 1, 2, True), (5, 3, 2, 1, True):
            check(f"max_pool{dims}d", x, *options, return_indices=True, tolerances=EXACT)
            compare(f"nn.functional.max_pool{dims}d", x, *options, tolerances=EXACT)
        for size in 1, 4, 13:
            check(f"adaptive_max_pool{dims}d", x, size, return_indices=True)


@pytest.mark.kernels
@pytest.mark.parametrize(("dims", "shape"), CASES)
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_averages(dims, shape, dtype):
    rng = seeded(f"{shape}")
    for x in layouts(rng, random_values(rng, shape, dtype, specials=False), dims):
        for options in (2,), (1, 2), (3, 1, 1), (3, 2, 1, True, False), (5, 3, 2, True):
            check(f"avg_pool{dims}d", x, *options)
        if dims > 1:
            check(f"avg_pool{dims}d", x, 3, 2, 1, divisor_override=-5)
        for size in 1, 2, 13, (None, 3, None)[:dims] if dims > 1 else 70:
            check(f"adaptive_avg_pool{dims}d", x, size)
        check(f"lp_pool{dims}d", x.relu(), 2, 3, 2, True)


@pytest.mark.kernels
@pytest.mark.parametrize("dtype", ["uint8", "int8", "int32", "int64", "float16", "bfloat16"])
def test_maxima_of_other_dtypes_are_exact(dtype):
    x = random_values(seeded(dtype), (2, 5, 9, 8), dtype)
    compare("nn.functional.max_pool2d", x, 3, 2, 1, return_indices=True, tolerances=EXACT)


def test_averages_of_large_integers_are_exact():
    x = torch.randint(-(2**59), 2**59, (2, 7, 8), generator=torch.Generator().manual_seed(0))
    compare("nn.functional.avg_pool2d", x, 3, 2, 1, True, False)


@pytest.mark.kernels
def test_the_first_zero_gives_its_sign():
    x = pyth.tensor([[-0.0, 0.0, 0.0, -0.0]] * 9)
    assert F.max_pool1d(x, 2).signbit().tolist() == [[True, False]] * 9


def test_a_window_of_nothing_but_padding_has_no_gradient():
    x = pyth.ones(9, 1, 1, requires_grad=True)
    values, indices = F.max_pool2d(x, 2, 1, 1, 2, return_indices=True)
    values.backward(pyth.ones_like(values))
    assert (values.unique().item(), indices.unique().item()) == (-math.inf, -1)
    assert not x.grad.any()


def test_averages_neither_overflow_nor_drift():
    assert F.avg_pool2d(pyth.full((2, 6, 6), 2.0**127), 3).unique().item() == 2.0**127
    assert F.avg_pool2d(pyth.ones(2, 14, 14), 7).unique().item() == 1
    long = F.adaptive_avg_pool1d(pyth.full((2, 3_000_000), 0.1), 2)
    assert long.flatten().tolist() == pytest.approx([0.1] * 4, rel=1e-6)


@pytest.mark.parametrize(("dims", "shape"), [(2, (2, 3, 31, 17)), (3, (3, 9, 14, 11))])
@pytest.mark.parametrize("dtype", ["float32", "float64", "bfloat16"])
def test_fractional_pooling_draws_pytorchs_windows(dims, shape, dtype):
    rng = seeded(dtype)
    x = scattered(rng, random_values(rng, shape, dtype))
    for seed, size in enumerate(
        [{"output_size": 1}, {"output_size": 6}, {"output_ratio": [0.7] * dims}]
    ):
        pyth.manual_seed(seed), torch.manual_seed(seed)
        compare(f"nn.functional.fractional_max_pool{dims}d_with_indices", x, 2, **size)


@pytest.mark.parametrize(("dims", "shape"), CASES)
def test_unpooling(dims, shape):
    rng = seeded(f"{shape}")
    for x in layouts(rng, random_values(rng, shape, "float32"), dims):
        pool = getattr(torch.nn.functional, f"max_pool{dims}d_with_indices")
        check(f"max_unpool{dims}d", *pool(x, 2), 2, output_size=shape[-dims:], tolerances=EXACT)


def test_the_top_level_forms():
    x = random_values(seeded("forms"), (2, 3, 8, 9), "float32")
    for name in ["max_pool1d", "max_pool1d_with_indices", "adaptive_max_pool1d", "avg_pool1d"]:
        compare(name, x[0], 3)
    compare("max_pool2d", x, 3, [], 1)
    compare("max_pool3d", x, 2, ceil_mode=True)


def test_misaligned_input(tmp_path):
    x = random_values(seeded("mapped"), (3, 8, 9), "float64", specials=False)
    pyth.save([ours(x)], tmp_path / "x.t7")
    [mapped] = pyth.load(tmp_path / "x.t7", mmap=True)
    assert mapped.data_ptr() % 8
    assert_matches(F.avg_pool2d(mapped, 2), torch.nn.functional.avg_pool2d(x, 2))


@pytest.mark.parametrize("shape", [(1, 2, 301, 403), (40, 30, 29, 31)])
def test_threads_change_nothing(shape):
    x = ours(random_values(seeded("threads"), shape, "float32", specials=False))
    assert same_on_two_threads(lambda x: F.max_pool2d(x, 3, 2, 1), x)
    assert same_on_two_threads(lambda x: F.avg_pool2d(x, 3, 1, 1), x)


@pytest.mark.parametrize(
    ("text", "error", "message"),
    [
        ("F.max_pool2d(x, 5)", ValueError, r"max_pool2d: no window .* \(1, 2, 3, 4\)"),
        ("F.max_pool2d(x, 2, 0)", ValueError, "stride must be from 1"),
        ("F.max_pool2d(x, 2**40)", ValueError, "kernel_size must be from 1"),
        ("F.max_pool2d(x, 2, 1, 2)", ValueError, "more than half"),
        ("F.max_pool2d(x, (1, 1, 1))", ValueError, "one int or 2"),
        ("F.max_pool2d(x, 1.5)", TypeError, "kernel_size"),
        ("F.max_pool1d(x, 1)", ValueError, "expected 2 dimensions, or 3"),
        ("F.max_pool2d(x.bool(), 1)", TypeError, "pyth.bool"),
        ("F.max_pool2d(x.cfloat(), 1)", TypeError, "pyth.complex64"),
        ("F.max_pool2d(x.to_sparse(), 1)", TypeError, "parse"),
        ("F.avg_pool2d(x.int(), 1)", TypeError, "pyth.int32"),
        ("F.avg_pool2d(x[..., :0], 1)", ValueError, r"\(1, 2, 3, 0\)"),
        ("F.avg_pool2d(x, 1, divisor_override=0)", ValueError, "cannot be 0"),
        ("F.adaptive_avg_pool2d(x, (1, 2, 3))", ValueError, "one int or 2"),
        ("F.adaptive_max_pool2d(x, -1)", ValueError, "output_size must be from 0"),
        ("F.lp_pool2d(x, 0, 2)", ValueError, "norm_type"),
        ("F.max_unpool2d(x, x.long() * 48, 2)", IndexError, "index 48 is out of range"),
        ("F.max_unpool2d(x, -x.long(), 2)", IndexError, "index -1 is out of range"),
        ("F.max_unpool2d(x, x.long()[0], 2)", ValueError, r"indices of shape \(2, 3, 4\)"),
        ("F.max_unpool2d(x, x.long(), 2, output_size=(6, 10))", ValueError, "less than a stride"),
        ("F.fractional_max_pool2d(x, 2, 3)", ValueError, "do not fit"),
        ("F.fractional_max_pool2d(x, 2)", ValueError, "output_size or output_ratio"),
    ],
)
def test_bad_arguments(text, error, message):
    with pytest.raises(error, match=message):
        eval(text, {"F": F, "x": pyth.ones(1, 2, 3, 4)})
