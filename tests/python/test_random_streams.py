"""The numbers of both streams, against recorded runs of Torch7 and PyTorch, and live PyTorch."""

import json
import math
from pathlib import Path

import numpy as np
import pytest
from support import FLOATS, assert_same

import pyth

pytestmark = pytest.mark.kernels

REFERENCE = json.loads((Path(__file__).parent.parent / "data" / "rng.json").read_text())
SCALAR_CALLS = {"THRandom_uniform": "uniform_", "THRandom_normal": "normal_"}
PYTORCH_CALLS = {
    **dict.fromkeys(["rand", "uniform_"], "uniform_"),
    **dict.fromkeys(["randn", "normal", "normal_"], "normal_"),
}
TENSOR_CALLS = {
    f"TH{legacy}Tensor_{law}": (dtype, f"{law}_")
    for legacy, dtype in [("Float", pyth.float32), ("Double", pyth.float64)]
    for law in ("uniform", "normal")
}
SIZES = [1, 2, 7, 15, 16, 17, 23, 31, 32, 33, 100, 255, 256, 257, 623, 624, 625, 1025, 40_003]


def each(cases):
    assert cases
    return pytest.mark.parametrize("case", cases, ids=lambda case: case["id"])


def assert_close(found, expected, tolerance):
    found, expected = np.asarray(found, "float64"), np.asarray(expected, "float64")
    assert found.shape == expected.shape
    assert np.max(abs(found - expected) / np.maximum(1, abs(expected))) <= tolerance


def raw_draws(generator, count):
    """A double of Torch7's stream is exactly a raw draw over 2^32."""
    return pyth.DoubleTensor(count).uniform_(0, 2**32, generator=generator).long().tolist()


def laid_out(dtype, size, stride=None, offset=0):
    return pyth.tensor([], dtype=dtype).set_(None, offset, size, stride)


def state_fields(generator):
    words = generator.get_state().numpy()
    state = words[24:5016].view("uint64").tolist()
    x, y, rho = words[5016:5040].view("float64")
    left, seeded = words[8:16].view("int32")
    return {
        "the_initial_seed": words[:8].view("uint64")[0],
        "left": left,
        "seeded": seeded,
        "next": words[16:24].view("uint64")[0],
        "normal_x": x,
        "normal_y": y,
        "normal_rho": rho,
        "normal_is_valid": words[5040:5044].view("int32")[0],
        "state_sum": sum(state),
        **{f"state[{i}]": state[i] for i in (0, 1, 2, 396, 623)},
    }


REACHABLE = {*SCALAR_CALLS, "THRandom_random", "THRandom_initialSeed", "skip", "fields"}


@each([case for case in REFERENCE["streams"] if REACHABLE & {s["op"] for s in case["steps"][:1]}])
def test_torch7_stream_replays(case):
    generator = pyth.Generator(stream="torch7").manual_seed(case["seed"])
    for step in case["steps"]:
        op, values = step["op"], step.get("values")
        if op not in REACHABLE:
            break
        if op == "skip":
            raw_draws(generator, step["count"])
        elif op == "fields":
            assert state_fields(generator) == pytest.approx(values, rel=1e-14, abs=0)
        elif op == "THRandom_initialSeed":
            assert [generator.initial_seed()] == values
        elif op == "THRandom_random":
            assert raw_draws(generator, len(values)) == values
        else:
            fill = getattr(pyth.DoubleTensor(len(values)), SCALAR_CALLS[op])
            assert_close(fill(*step["args"], generator=generator), values, case["tol"])


@each([case for case in REFERENCE["cases"] if case["symbol"] in TENSOR_CALLS])
def test_torch7_fill_replays(case):
    (dtype, method), (layout, seed, *bounds) = TENSOR_CALLS[case["symbol"]], case["args"]
    generator = pyth.Generator(stream="torch7").manual_seed(seed["generator"])
    tensor = laid_out(dtype, layout["size"], layout["stride"], layout["offset"])
    getattr(tensor, method)(*(bound["double"] for bound in bounds), generator=generator)
    found = tensor.numpy().ravel()
    assert_close(found, np.array(case["after"]["0"]["values"], found.dtype), case["tol"])
    assert raw_draws(generator, 1) == [case["after"]["1"]["next_random"]]


@each([case for case in REFERENCE["pytorch"] if case["steps"][0]["op"] in PYTORCH_CALLS])
def test_pytorch_stream_replays(case):
    generator = pyth.Generator().manual_seed(case["seed"])
    for step in case["steps"]:
        method = PYTORCH_CALLS[step["op"]]
        tensor = laid_out(getattr(pyth, step["dtype"]), step["size"], step.get("stride"))
        getattr(tensor, method)(*step["args"], generator=generator)
        normal_tolerance = {"float32": 2e-6, "float64": 1e-15}[step["dtype"]]
        expected = np.array(step["values"], step["dtype"]).ravel()
        assert_close(tensor.numpy().ravel(), expected, normal_tolerance * (method == "normal_"))
    following = pyth.FloatTensor(1).uniform_(generator=generator).item()
    assert following * 2**24 == case["next_low24"]


def fill_both(torch, generators, method, arguments, name, shape, pick=lambda array: array):
    """Fill the same view of two arrays, and check that the generators stay in step."""
    arrays = np.zeros(shape, name), np.zeros(shape, name)
    for module, array, generator in zip((pyth, torch), arrays, generators, strict=True):
        getattr(module.from_numpy(pick(array)), method)(*arguments, generator=generator)
    assert_same(generators[0].get_state(), generators[1].get_state().numpy(), shape)
    return arrays


@pytest.fixture
def generators(torch):
    return pyth.Generator().manual_seed(7), torch.Generator().manual_seed(7)


@pytest.fixture
def fused(torch):
    """Whether PyTorch's kernels fuse multiply and add, as in the recorded runs."""
    return torch.backends.cpu.get_cpu_capability() != "DEFAULT"


@pytest.mark.parametrize("name", FLOATS)
@pytest.mark.parametrize("bounds", [(), (-1.3, 2.7), (1000, 1001), (5, 5)], ids=str)
def test_uniforms_are_pytorchs(torch, generators, fused, name, bounds):
    if bounds and not fused:
        pytest.skip("this PyTorch rounds the product before it adds")
    for size in SIZES:
        assert_same(*fill_both(torch, generators, "uniform_", bounds, name, size), size)


@pytest.mark.parametrize(
    ("name", "tolerance"), [("float16", 1e-3), ("float32", 4e-6), ("float64", 4e-15)]
)
@pytest.mark.parametrize("parameters", [(), (1.5, 2), (3, 0)], ids=str)
def test_normals_are_pytorchs_to_rounding(torch, generators, name, tolerance, parameters):
    for size in SIZES:
        assert_close(*fill_both(torch, generators, "normal_", parameters, name, size), tolerance)


@pytest.mark.parametrize("name", FLOATS)
@pytest.mark.parametrize("method", ["uniform_", "normal_"])
@pytest.mark.parametrize(
    "pick",
    [lambda a: a.T, lambda a: a[:, ::2], lambda a: a.transpose(1, 2, 0)[1:, :, ::2]],
    ids=["transposed", "stepped", "permuted"],
)
def test_strided_fill_visits_cells_in_pytorchs_order(torch, generators, name, method, pick):
    arrays = fill_both(torch, generators, method, (), name, (3, 5, 7), pick)
    assert_close(*arrays, 4 * np.finfo(name).eps)


@pytest.mark.parametrize(
    ("stream", "name"),
    [*(("pytorch", name) for name in FLOATS), ("torch7", "float16"), ("torch7", "float32")],
)
def test_uniform_never_reaches_its_upper_bound(stream, name):
    # The range holds four values, so about one draw in eight would round up to the bound.
    high = 1 + 4 * float(np.finfo(name).eps)
    generator = pyth.Generator(stream=stream).manual_seed(1)
    values = laid_out(getattr(pyth, name), [1000]).uniform_(1, high, generator=generator).tolist()
    assert 1 <= min(values) < max(values) < high


@pytest.mark.parametrize("stream", ["pytorch", "torch7"])
@pytest.mark.parametrize("name", FLOATS)
def test_normals_have_the_moments_asked_for(stream, name):
    count, generator = 200_003, pyth.Generator(stream=stream).manual_seed(2)
    tensor = laid_out(getattr(pyth, name), [count]).normal_(3, 2, generator=generator)
    values, five_errors = tensor.numpy().astype("float64"), 5 * 2 / math.sqrt(count)
    assert (values.mean(), values.std()) == pytest.approx((3, 2), abs=five_errors)
