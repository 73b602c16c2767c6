"""The benchmarks' own imports work. Nothing is timed."""

import sys
from pathlib import Path

import pytest
from abi.toolchain import output_of


@pytest.mark.parametrize("name", ["run.py", "gpu.py", "converted.py"])
def test_a_benchmark_starts(name, torch):
    script = Path(__file__).parents[2] / "benchmarks" / name
    assert output_of(sys.executable, script, "--help").startswith("usage:")
