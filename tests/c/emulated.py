"""Runs the C tests for aarch64 under QEMU. Only `make test-aarch64` collects this file."""

import re

import pytest
from c import builds

# This processor has the matrix extension, whose kernels in OpenBLAS must be avoided.
QEMU = ["qemu-aarch64", "-cpu", "max", "-L", "/usr/aarch64-linux-gnu"]
RUNS = [(program, name) for program in builds.PROGRAMS for name in builds.names_of_tests(program)]


@pytest.fixture(scope="module")
def executables():
    return builds.executables("aarch64")


@pytest.mark.parametrize(("program", "name"), RUNS)
def test_c(program, name, executables, tmp_path):
    if re.match("child_forked_.*_has_a_pool_of_its_own", name):
        pytest.skip("QEMU 7.2 aborts when the child of a threaded process starts a thread")
    builds.run_test([*QEMU, executables[program], name], tmp_path, PYTH_ISA="")
