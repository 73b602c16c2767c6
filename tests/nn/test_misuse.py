"""Every function, on arguments that mostly make no sense: an error is fine, and a crash is not."""

import inspect

import numpy as np
import pytest
from support import SCALE, protected, seeded
from support.sweeps import attempt, failed

import pyth
import pyth.nn.functional as F

pytestmark = pytest.mark.filterwarnings("ignore")

SHAPES = [(), (3,), (3, 3), (3, 3, 3), (3, 3, 3, 3), (1, 3, 3, 2), (3,) * 5, (0, 3), (3, 3, 0)]
OTHERS = [0, 1, 2, 3, -1, 2**62, 2**70, 0.5, float("nan"), None, True, "mean", "same"]
OTHERS += [(), (3,), (1, 1), (2, 2), (2**62, 2**62), (-1, 2), [1, 2, 3], (0.5, None)]


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    """Its tensor is misaligned when it is mapped."""
    path = tmp_path_factory.mktemp("misuse") / "odd.t7"
    pyth.save(pyth.linspace(0, 1, 5000), path)
    return path


def tensors(file):
    found = [pyth.rand(shape) for shape in SHAPES]
    found += [tensor.clone().requires_grad_() for tensor in found]
    found += [pyth.randint(-1, 4, shape) for shape in SHAPES[:5]]
    found += [pyth.ones(3, 3, 3, dtype=dtype) for dtype in (pyth.half, pyth.bool, pyth.cfloat)]
    found += [pyth.from_numpy(protected(np.ones(shape, "float32"))) for shape in SHAPES[1:5]]
    mapped = pyth.load(file, mmap=True)
    assert mapped.data_ptr() % 4
    found += [mapped[: 3**rank].view((3,) * rank) for rank in range(1, 5)]
    return [*found, pyth.ones(1).expand(3, 3, 3), pyth.eye(3).to_sparse()]


@pytest.mark.parametrize("name", F.__all__)
def test_no_arguments_cause_an_internal_error(name, file):
    function, rng, operands = getattr(F, name), seeded(name), tensors(file)
    parameters = inspect.signature(function).parameters.values()
    required = sum(each.default is each.empty for each in parameters)
    for _ in range(300 * SCALE):
        count = min(len(parameters), required + rng.integers(3))
        # The later a parameter, the less likely it is to take a tensor.
        pools = [operands if rng.random() < 0.95 - place / 4 else OTHERS for place in range(count)]
        result = attempt(function, *(pool[rng.integers(len(pool))] for pool in pools))
        if not failed(result) and getattr(result, "requires_grad", False):
            attempt(result.backward, pyth.ones_like(result))
