"""The numbers of both streams, against recorded runs of Torch7 and PyTorch."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from support import LEGACY_NAMES, assert_same

import pyth

pytestmark = pytest.mark.kernels

REFERENCE = json.loads((Path(__file__).parents[2] / "data" / "rng.json").read_text())
DTYPES = {legacy: getattr(pyth, name) for name, legacy in LEGACY_NAMES.items()}
METHODS = {
    **{
        distribution: f"{distribution}_"
        for distribution in ("uniform", "normal", "exponential", "cauchy", "geometric")
    },
    **dict.fromkeys(["random", "cappedRandom", "clampedRandom"], "random_"),
    **dict.fromkeys(["bernoulli", "bernoulli_FloatTensor", "bernoulli_DoubleTensor"], "bernoulli_"),
    "logNormal": "log_normal_",
}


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


def call_torch7(name, tensor, arguments, generator):
    """Does what the C function `name` does to `tensor`."""
    if name == "geometric":
        arguments = [1 - arguments[0]]  # Torch7 takes the chance of failure
    if name in METHODS:
        return getattr(tensor, METHODS[name])(*arguments, generator=generator)
    if name == "multinomial":
        arguments = [*arguments[:2], bool(arguments[2])]
    function = pyth.normal if name.startswith("normal_") else getattr(pyth, name)
    return function(*arguments, generator=generator, out=tensor)


def operand(recorded):
    if "tensor" not in recorded:
        return recorded["data"] if "storage" in recorded else next(iter(recorded.values()))
    memory = pyth.tensor(recorded.get("data", []), dtype=DTYPES[recorded["tensor"]])
    if "size" not in recorded:
        return memory
    return memory.as_strided(recorded["size"], recorded["stride"], recorded["offset"])


@each(REFERENCE["streams"])
def test_torch7_stream_replays(case):
    generator = pyth.Generator(stream="torch7").manual_seed(case["seed"])
    for step in case["steps"]:
        op, values = step["op"].removeprefix("THRandom_"), step.get("values")
        if op == "skip":
            raw_draws(generator, step["count"])
        elif op == "fields":
            assert state_fields(generator) == pytest.approx(values, rel=1e-14, abs=0)
        elif op == "initialSeed":
            assert [generator.initial_seed()] == values
        elif op == "random":
            assert raw_draws(generator, len(values)) == values
        else:
            found = call_torch7(op, pyth.DoubleTensor(len(values)), step["args"], generator)
            assert_close(found, values, case["tol"])


@each(REFERENCE["cases"])
def test_torch7_tensor_call_replays(case):
    (result, seed, *arguments), expected = map(operand, case["args"]), case["after"]["0"]
    generator = pyth.Generator(stream="torch7").manual_seed(seed)
    call_torch7(re.sub(r"^TH\w+?Tensor_", "", case["symbol"]), result, arguments, generator)
    assert (list(result.shape), list(result.stride())) == (expected["size"], expected["stride"])
    found = result.numpy().ravel()
    assert_close(found, np.array(expected["values"], found.dtype), case["tol"])
    assert raw_draws(generator, 1) == [case["after"]["1"]["next_random"]]


def call_pytorch(op, dtype, size, args, stride=None):
    if op.endswith("_"):
        return getattr(laid_out(dtype, size, stride), op)(*args)
    if op == "bernoulli":
        return pyth.bernoulli(pyth.full(size, *args, dtype=dtype))
    return getattr(pyth, op)(*args, size[0] if op == "randperm" else size, dtype=dtype)


@each(REFERENCE["pytorch"])
def test_pytorch_stream_replays(case):
    pyth.manual_seed(case["seed"])
    for step in case["steps"]:
        op, name = step["op"], step["dtype"]
        found = call_pytorch(
            op, getattr(pyth, name), step["size"], step["args"], step.get("stride")
        )
        expected = np.array(step["values"], name).ravel()
        if op in ("randn", "normal", "normal_"):
            assert_close(found.numpy().ravel(), expected, {"float32": 2e-6, "float64": 1e-15}[name])
        else:
            assert_same(found.numpy().ravel(), expected)
    assert pyth.rand(1).item() * 2**24 == case["next_low24"]
