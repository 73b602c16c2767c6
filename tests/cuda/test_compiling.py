"""The real NVRTC compiles our kernels. The driver is the stand-in, which launches none of them."""

import re
from pathlib import Path

import pytest
from support import run_python

ROOT = Path(__file__).parents[2]
COUNT = """
import ctypes
print(ctypes.CDLL("libcuda.so.1").stand_in_calls(b"cuModuleLoadData"))
"""


@pytest.fixture
def compile_for(stand_in_for):
    environment = stand_in_for("libcuda.so.1")
    return lambda architecture, code: run_python(
        code + COUNT, timeout=500, STAND_IN_ARCHITECTURE=str(architecture), **environment
    )


@pytest.mark.parametrize("architecture", [75, 90])
def test_every_kernel_compiles(architecture, compile_for):
    kernels = int(compile_for(architecture, (ROOT / "tests/cuda/every_kernel.py").read_text()))
    assert kernels > 500


def test_that_list_has_every_pointwise_formula():
    listed = (ROOT / "tests/cuda/every_kernel.py").read_text()
    spellings = {
        "add": "a + a", "sub": "a - a", "mul": "a * a", "div": "a / a", "neg": "-a",
        "pow": "a ** a",
        "cube": "a ** 3", "reciprocal_square": "a ** -2", "add_scaled": "alpha=", "same": "a.floor",
        "round_to_fraction": "decimals=1", "round_to_multiple": "decimals=-1", "remainder": "a % a",
        "trunc_divide": '"trunc"', "floor_divide": "a // a", "isclose_or_nan": "equal_nan",
        "eq": "==", "ne": "!=", "lt": "a < a", "le": "<=", "gt": "a > a", "ge": ">=",
        "bitwise_and": "&", "bitwise_or": "|", "bitwise_xor": "^", "bitwise_not": "~",
        "bitwise_left_shift": "<<", "bitwise_right_shift": ">>", "trigamma": "polygamma(1)",
    }  # fmt: skip
    names = set()
    for family in ("arithmetic", "division", "logic", "functions", "special"):
        lines = (
            (ROOT / f"th/src/ops/pointwise/kernels/{family}.wide.isa.c")
            .read_text()
            .split("OPS(X)")[1]
        )
        names.update(re.findall(r"(?:\bX\(|_OP\(X, )(\w+),", lines))
    names.remove("floor_by_reciprocal")  # a fast path that only the CPU takes
    assert len(names) > 70
    assert {name for name in names if spellings.get(name, f".{name}(") not in listed} == set()


def test_a_gpu_newer_than_nvrtc_gets_ptx(compile_for):
    assert compile_for(990, "import pyth; pyth.ones(3, device='cuda')") == "1"


def test_a_gpu_older_than_nvrtc_is_told_what_to_install(compile_for):
    code = """
try:
    __import__("pyth").ones(3, device="cuda")
except RuntimeError as error:
    print(error)
"""
    assert re.search(r"capability 6\.1, .* needs 7\.5; .*nvrtc-cu12", compile_for(61, code))
