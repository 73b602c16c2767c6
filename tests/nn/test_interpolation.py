"""`interpolate` and `grid_sample` against PyTorch's, at sizes beyond its own samples."""

import itertools
import math

import pytest
from support import seeded
from support.oracle import EXACT, compare, ours, random_values, torch
from support.pooling import check, layouts, same_on_two_threads

import pyth
from pyth.nn import functional as F

SHAPES = [
    (2, 5, 301),
    (1, 1, 1, 9),
    (2, 3, 37, 53),
    (1, 11, 12, 7),
    (1, 2, 211, 150),
    (2, 3, 5, 9, 6),
]
SIZES = [{"scale_factor": 2}, {"scale_factor": 1.37}, {"size": 1}, {"size": 7}, {"size": 50}]
FILTERS = [
    {"mode": mode, "align_corners": align, "antialias": antialias}
    for mode, align, antialias in itertools.product(["bilinear", "bicubic"], *[[False, True]] * 2)
]
FILTERS.append({"mode": "lanczos", "antialias": True})


def modes_for(dims):
    linear = {1: "linear", 3: "trilinear"}.get(dims)
    aligned = [{"mode": linear, "align_corners": align} for align in (False, True)]
    return [{"mode": "nearest"}, {"mode": "nearest-exact"}, *(aligned if linear else FILTERS)]


@pytest.mark.kernels
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_floats(shape, dtype):
    rng, dims = seeded(f"{shape}"), len(shape) - 2
    tolerances = {"rtol": 1e-4, "atol": 1e-4} if dtype == "float32" else None
    for x in layouts(rng, random_values(rng, shape, dtype, specials=False), dims):
        for size, mode in itertools.product(SIZES, [*modes_for(dims), {"mode": "area"}]):
            check("interpolate", x, **size, **mode, tolerances=tolerances)


@pytest.mark.kernels
@pytest.mark.parametrize("shape", [shape for shape in SHAPES if len(shape) == 4])
def test_bytes_are_exact(shape):
    rng = seeded(f"{shape}")
    for x in layouts(rng, torch.tensor(rng.integers(256, size=shape, dtype="uint8")), 2):
        for size, mode in itertools.product(SIZES, modes_for(2)):
            compare("nn.functional.interpolate", x, **size, **mode, tolerances=EXACT)


@pytest.mark.parametrize("factor", [1.1, 2.1])
def test_a_factor_that_rounds_to_a_whole_one(factor):
    x = random_values(seeded("factor"), (1, 2, 5, 8), "float32", specials=False)
    for mode, recompute in itertools.product(modes_for(2), [False, True]):
        options = {"scale_factor": factor, "recompute_scale_factor": recompute, **mode}
        compare("nn.functional.interpolate", x, **options)


@pytest.mark.parametrize("dtype", ["float32", "float16"])
def test_nearest_copies_special_values(dtype):
    x = random_values(seeded("specials"), (2, 3, 9, 11), dtype)
    result = compare("nn.functional.interpolate", x, scale_factor=2, tolerances=EXACT)
    assert result[..., ::2, ::2].signbit().equal(ours(x).signbit())


@pytest.mark.kernels
@pytest.mark.parametrize("padding", ["zeros", "border", "reflection"])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(
    ("shape", "points"),
    [((2, 3, 19, 23), (13, 31)), ((1, 2, 1, 5), (3, 1)), ((2, 2, 5, 7, 6), (4, 9, 5))],
)
def test_grid_sample(shape, points, dtype, padding):
    rng, dims = seeded(f"{shape}"), len(points)
    x = random_values(rng, shape, dtype, specials=False)
    grid = random_values(rng, (shape[0], *points, dims), dtype, specials=False) * 0.6
    grid.view(-1)[::7] = torch.tensor(rng.choice([-1.0, 0.0, 1.0], len(grid.view(-1)[::7])))
    tolerances = {"rtol": 1e-4, "atol": 1e-3} if dtype == "float32" else None
    modes = ["bilinear", "nearest", "bicubic"][: 5 - dims]
    for mode, align in itertools.product(modes, [False, True]):
        check("grid_sample", x, grid, mode, padding, align, tolerances=tolerances)


@pytest.mark.kernels
@pytest.mark.parametrize("padding", ["zeros", "border"])
@pytest.mark.parametrize("mode", ["bilinear", "nearest"])
def test_points_that_are_far_away_or_nan(mode, padding):
    x = torch.full((1, 1, 3, 4), math.inf if padding == "zeros" else 1.0).cumsum(-1)
    grid = torch.tensor([[[[far, 0] for far in (math.nan, math.inf, -math.inf, 1e30, -3e9)]]])
    compare("nn.functional.grid_sample", x, grid, mode, padding, False)


@pytest.mark.parametrize("size", [(2, 3, 7, 5), (1, 1, 1, 4), (2, 1, 3, 4, 5)])
@pytest.mark.filterwarnings("ignore:Since version")
def test_affine_grid(size):
    shape = size[0], len(size) - 2, len(size) - 1
    theta = random_values(seeded("theta"), shape, "float64", specials=False)
    for align in False, True:
        check("affine_grid", theta, size, align)
        compare("affine_grid_generator", theta, size, align)


def test_threads_change_nothing():
    rng = seeded("threads")
    x, grid = (
        ours(random_values(rng, shape, "float32", specials=False))
        for shape in [(1, 5, 120, 130), (1, 150, 170, 2)]
    )
    assert same_on_two_threads(lambda x: F.interpolate(x, (201, 77), mode="bicubic"), x)
    assert same_on_two_threads(lambda x: pyth.grid_sampler(x, grid, 0, 2, False), x)


@pytest.mark.parametrize(
    ("text", "error", "message"),
    [
        ("F.interpolate(x)", ValueError, "either size or scale_factor"),
        ("F.interpolate(x, (2,))", ValueError, r"must match shape \(1, 2, 3, 4\)"),
        ("F.interpolate(x, 2.5)", TypeError, "size"),
        ("F.interpolate(x, scale_factor=0.1)", ValueError, "must be from 1"),
        ("F.interpolate(x, scale_factor=float('nan'))", ValueError, "finite"),
        ("F.interpolate(x, 2**31 - 1)", (ValueError, MemoryError, OverflowError), "interpolate"),
        ("F.interpolate(x, 2, mode='linear')", ValueError, "takes 3 dimensions"),
        ("F.interpolate(x, 2, align_corners=False)", ValueError, "no align_corners"),
        ("F.interpolate(x, 2, antialias=True)", ValueError, "antialias is for"),
        ("F.interpolate(x, 2, mode='lanczos')", ValueError, "needs antialias"),
        ("F.interpolate(x.long(), 2, mode='bilinear')", TypeError, "pyth.int64"),
        ("F.grid_sample(x, x)", ValueError, r"got \(1, 2, 3, 4\) and \(1, 2, 3, 4\)"),
        ("F.grid_sample(x, x[..., :2].double())", TypeError, "one dtype"),
        ("F.grid_sample(x[..., :0], x[..., :2])", ValueError, "a channel must have"),
        ("F.grid_sample(x[None], x[None, ..., :3], 'bicubic')", ValueError, "needs 4 dimensions"),
        ("F.affine_grid(x[0], (2, 1, 3, 3))", ValueError, r"got \(2, 3, 4\) and \(2, 1, 3, 3\)"),
    ],
)
def test_bad_arguments(text, error, message):
    with pytest.raises(error, match=message):
        eval(text, {"F": F, "x": pyth.ones(1, 2, 3, 4)})
