"""No operation, with its gradient, takes over twice PyTorch's memory plus one operand."""

import json

import pytest
from support import run_python

# Each has its operand's size in MB. `x` and `y` are 1024 x 2048, `p` is 250 x 256, `s` is singular.
CASES = {
    "m.cdist(p, p, 1).sum().backward()": 0.25,
    "m.cdist(p, p, m.inf).sum().backward()": 0.25,
    "m.cdist(p[:2], x.view(-1, 256), 1).sum().backward()": 8,
    "m.cdist(x.view(-1, 256), p[:2], 1).sum().backward()": 8,
    "m.cdist(p[:2], x.view(-1, 256)).sum().backward()": 8,
    "x.half().softmax(1).sum().backward()": 4,
    "x.half().log_softmax(1).sum().backward()": 4,
    "m.autograd.grad(m.linalg.det(s), s, create_graph=True)[0].sum().backward()": 0.06,
    "m.logaddexp(x.detach(), y.detach())": 8,
    "m.logaddexp(x, y).sum().backward()": 8,
    "x[:, list(range(2048))].sum().backward()": 8,
    "x[None, 1:, m.arange(2048)].sum().backward()": 8,
    "x.half()[..., m.arange(2048)].sum().backward()": 4,
    "x.prod(1).sum().backward()": 8,
    "(x - 0.5).prod().backward()": 8,
    "x.std().backward()": 8,
    "(x.half() ** 3).sum().backward()": 4,
    "(2 ** x.half()).sum().backward()": 4,
    "(x.half() / y.half()).sum().backward()": 4,
    "x.norm().backward()": 8,
    "m.cosine_similarity(x, y).sum().backward()": 8,
}
NOISE = 4  # MB, of buffers whose size is fixed

PROGRAM = """
import ctypes, json, re, numpy as np, {library} as m
m.set_num_threads(1)

def megabytes(field):
    return int(re.search(field + r":\\s*(\\d+)", open("/proc/self/status").read())[1]) / 1024

def peak(text):
    rng = np.random.default_rng(0)
    shapes = dict(x=(1024, 2048), y=(1024, 2048), p=(250, 256), s=(120, 120))
    arrays = {{name: rng.random(shape, "float32") / 100 + 0.995 for name, shape in shapes.items()}}
    arrays["s"][3] = 0
    for _ in range(2):  # the first run loads the code
        names = {{name: m.from_numpy(array).requires_grad_() for name, array in arrays.items()}}
        ctypes.CDLL(None).malloc_trim(0)
        with open("/proc/self/clear_refs", "w") as file:
            file.write("5")
        before = megabytes("VmRSS")
        eval(text, {{"m": m, **names}})
    return megabytes("VmHWM") - before

print(json.dumps({{text: peak(text) for text in {cases}}}))
"""


@pytest.fixture(scope="module")
def peaks(torch):
    # Freed blocks then go back to the system, so that no case reuses those of an earlier one.
    settings = {"MALLOC_MMAP_THRESHOLD_": "131072"}
    programs = (PROGRAM.format(library=name, cases=[*CASES]) for name in ("pyth", "torch"))
    return [json.loads(run_python(program, **settings)) for program in programs]


@pytest.mark.parametrize("text", CASES)
def test_peak(peaks, text):
    ours, theirs = peaks
    assert ours[text] <= 2 * theirs[text] + CASES[text] + NOISE
