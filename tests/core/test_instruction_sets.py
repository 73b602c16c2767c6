"""The choice of kernels, which is made once, when the library loads."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from support import child_environment, run_python

import pyth

REPORT = "import pyth; print(pyth.get_instruction_set())"
WIDENING = ["baseline", "avx2", "avx512"]
NARROWER = WIDENING[: WIDENING.index(pyth.get_instruction_set())]


def test_environment_forces_the_baseline():
    assert run_python(REPORT, PYTH_ISA="baseline") == "baseline"


@pytest.mark.parametrize("setting", [None, "nonsense"])
def test_best_instruction_set_is_picked_otherwise(setting):
    flags = set(Path("/proc/cpuinfo").read_text().split())
    best = "avx2" if {"avx2", "fma", "f16c"} <= flags else "baseline"
    if best == "avx2" and {"avx512f", "avx512bw", "avx512dq", "avx512vl"} <= flags:
        best = "avx512"
    assert run_python(REPORT, PYTH_ISA=setting) == best


@pytest.mark.parametrize("isa", NARROWER)
def test_kernel_tests_pass_on_each_narrower_instruction_set(pytestconfig, isa):
    # Collecting the other files would take long.
    files = sorted(Path(__file__).parents[1].rglob("test_*.py"))
    marked = [path for path in files if re.search(r"mark\.kernels", path.read_text())]
    arguments = ["-q", "-m", "kernels", "-p", "no:cacheprovider", *marked]
    done = subprocess.run(
        [sys.executable, "-m", "pytest", *arguments],
        env=child_environment(PYTH_ISA=isa, PYTEST_ADDOPTS=None),
        cwd=pytestconfig.invocation_params.dir,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout[-8000:] + done.stderr[-2000:]
