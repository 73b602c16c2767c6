"""The tests for a GPU, run against the stand-in. That checks logic, and nothing about hardware."""

import subprocess
import sys
from pathlib import Path

import pytest
from support import child_environment, run_with_support

LIBRARIES = "libcuda.so.1", "libnvrtc.so.13", "libcublas.so.13", "libcudnn.so.9"


@pytest.mark.timeout(900)
def test_the_gpu_tests_pass(stand_in_for, torch):
    runner = Path(__file__).parents[2] / "tools" / "run_gpu_tests.py"
    done = subprocess.run(
        [sys.executable, runner, "--jobs=2", "--seconds=3000"],
        env=child_environment(PYTEST_DISABLE_PLUGIN_AUTOLOAD="1", **stand_in_for(*LIBRARIES)),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout[-20_000:] + done.stderr[-5000:]


def test_no_function_reads_a_gpu_from_the_host_or_moves_work_off_it(stand_in_for):
    code = (Path(__file__).parent / "every_function.py").read_text()
    environment = {"STAND_IN_SKIPS_KERNELS": "1", **stand_in_for(*LIBRARIES)}
    *faults, calls = run_with_support(code, **environment).splitlines()
    assert faults == []
    assert int(calls) > 5000
