"""Runs each TEST of the C programs in a process of its own."""

import os
import subprocess

import pytest
from abi import reference
from abi.toolchain import symbol_table
from c import builds

SKIPPED = 77
SANITIZER_OPTIONS = {
    "ASAN_OPTIONS": "detect_leaks=1:allocator_may_return_null=1",
    "UBSAN_OPTIONS": "print_stacktrace=1",
    "TSAN_OPTIONS": "halt_on_error=1",
}

# An empty PYTH_ISA leaves the choice to the library. Programs that run no kernel need it only once.
ISA_SETTINGS = {"best": "", "baseline": "baseline"}
WITHOUT_KERNELS = ["allocators", "errors", "mapping", "memory", "shaping", "sizes", "views"]

RUNS = [
    (build, isa, program, name)
    for build in builds.BUILDS
    for isa in ISA_SETTINGS
    for program in builds.programs_of(build)
    if isa == "best" or (build == "address" and program not in WITHOUT_KERNELS)
    for name in builds.names_of_tests(program)
]


@pytest.fixture(scope="module")
def executable():
    """Builds on first use. A build that fails is not tried again for every test."""
    built = {}

    def find(build, program):
        if build not in built:
            built[build] = None
            built[build] = builds.executables(build)
        assert built[build], f"the {build} build failed; see its first test"
        return built[build][program]

    return find


@pytest.mark.parametrize(("build", "isa", "program", "name"), RUNS)
def test_c(build, isa, program, name, executable, tmp_path):
    finished = subprocess.run(
        [executable(build, program), name],
        cwd=tmp_path,
        env={**os.environ, **SANITIZER_OPTIONS, "PYTH_ISA": ISA_SETTINGS[isa]},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=180,
    )
    if finished.returncode == SKIPPED:
        pytest.skip(finished.stdout.strip())
    if finished.returncode != 0:
        pytest.fail(f"exit status {finished.returncode}\n{finished.stdout}", pytrace=False)


def test_every_export_is_used_by_a_c_test_or_a_recorded_call():
    used = {case["symbol"] for case in reference.cases()}
    for path in builds.harness_objects("address") + builds.program_objects("address"):
        used |= symbol_table(path, "--undefined-only")
    assert reference.symbols() - used == set()
