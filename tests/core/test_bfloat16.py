"""BFloat16, which NumPy lacks, against PyTorch and against its definition."""

import copy
import pickle

import numpy as np
import pytest
from support import FLOATS, assert_same, convert, every_type, noise

import pyth

pytestmark = pytest.mark.kernels

EVERY_BIT_PATTERN = np.arange(65536).astype("uint16").view("int16")


def floats_of(bits):
    return (bits.astype("int32") << 16).view("float32")


@every_type
@pytest.mark.parametrize("step", [1, 3])
def test_every_value_converts_as_the_top_half_of_a_float(name, step):
    tensor = pyth.from_numpy(EVERY_BIT_PATTERN).view(pyth.bfloat16)[1::step]
    out = pyth.empty(len(tensor), step, dtype=getattr(pyth, name))[:, 0]
    assert_same(out.copy_(tensor), convert(floats_of(EVERY_BIT_PATTERN[1::step]), name))


@every_type
@pytest.mark.parametrize("step", [1, 3])
def test_rounding_is_pytorchs(name, step, torch):
    values = noise(10_001, name)
    if name in FLOATS:
        near_ties = floats_of(EVERY_BIT_PATTERN).view("int32")[:, None] + [
            0,
            0x7FFF,
            0x8000,
            0x8001,
            0xFFFF,
        ]
        values = convert(near_ties.astype("int32").view("float32").ravel(), name)
    out = pyth.empty(len(values), step, dtype=pyth.bfloat16)[:, 0]
    expected = torch.from_numpy(values).bfloat16().float().numpy()
    assert_same(out.copy_(pyth.from_numpy(values)).float(), expected)


CALLS = {
    "tensor": lambda m, t: m.tensor([[1, 2.5], [1e30, 257]], dtype=t),
    "full": lambda m, t: m.full((3,), 3.3e38, dtype=t),
    "eye": lambda m, t: m.eye(3, dtype=t).flip(0).t()[[0, 2]],
    "arange": lambda m, t: m.arange(0, 60, 0.25, dtype=t),
    "cat": lambda m, t: m.cat([m.ones(2, dtype=t), m.ones(1, dtype=m.float16)]),
    "rand": lambda m, t: m.rand(1001, dtype=t),
    "randn": lambda m, t: m.randn(7, dtype=t),
    "randint": lambda m, t: m.randint(-5, 200, (100,), dtype=t),
    "random_": lambda m, t: m.empty(100, dtype=t).random_(),
    "randperm": lambda m, t: m.randperm(200, dtype=t),
    "bernoulli": lambda m, t: m.bernoulli(m.full((100,), 0.3, dtype=t)),
}


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_other_families_give_pytorchs_values(call, torch):
    pyth.manual_seed(1), torch.manual_seed(1)
    ours, theirs = call(pyth, pyth.bfloat16), call(torch, torch.bfloat16)
    assert (str(ours.dtype)[5:], ours.tolist()) == (str(theirs.dtype)[6:], theirs.tolist())


def test_the_torch7_stream_stays_below_its_bound():
    generator = pyth.Generator(stream="torch7").manual_seed(0)
    assert max(pyth.rand(5000, dtype=pyth.bfloat16, generator=generator).tolist()) == 1 - 2**-8


def test_it_has_a_class_a_code_and_limits():
    tensor = pyth.BFloat16Tensor([1.5, 70_000])
    assert (tensor.scalar_type(), tensor.bfloat16() is tensor) == (15, True)
    assert repr(tensor[:1]) == "tensor([1.5000], dtype=pyth.bfloat16)"
    assert 1.5 in tensor
    with pytest.raises(OverflowError, match="bfloat16"):
        tensor.fill_(1e39)
    for export in (np.asarray, memoryview, pyth.Tensor.numpy):
        with pytest.raises(TypeError, match="bfloat16"):
            export(tensor)


def test_it_crosses_borders(torch):
    tensor = pyth.tensor([1.5, -2, 3], dtype=pyth.bfloat16)[1:]
    copies = [pickle.loads(pickle.dumps(tensor, protocol)) for protocol in (2, 5)]
    copies += [copy.deepcopy(tensor), pyth.from_dlpack(torch.from_dlpack(tensor))]
    assert [(each.dtype, each.tolist()) for each in copies] == [(pyth.bfloat16, [-2, 3])] * 4
    assert torch.from_dlpack(tensor).dtype == torch.bfloat16
