"""Runs each TEST of the C programs in a process of its own."""

import math
import re
from pathlib import Path

import build_th
import pytest
from abi import reference
from abi.toolchain import WARNINGS, compiler_for, output_of, symbol_table
from c import builds
from support import run_python

SANITIZER_OPTIONS = {
    "ASAN_OPTIONS": "detect_leaks=1:allocator_may_return_null=1",
    "UBSAN_OPTIONS": "print_stacktrace=1",
    "TSAN_OPTIONS": "halt_on_error=1",
}

# An empty PYTH_ISA leaves the choice to the library. Programs that run no kernel need it only once.
ISA_SETTINGS = {"best": "", "baseline": "baseline"}
WITHOUT_KERNELS = [
    "allocators",
    "apply",
    "errors",
    "files",
    "mapping",
    "memory",
    "shaping",
    "sizes",
    "views",
]

MATHS = ["tensor_math", "tensor_conv", "tensor_lapack", "blas", "lapack", "vector"]
TYPE_NAME = "(?<=^TH)(Byte|Char|Short|Int|Long|Float|Double)"

RUNS = [
    (build, isa, program, name)
    for build in builds.NATIVE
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
    command = [executable(build, program), name]
    builds.run_test(command, tmp_path, PYTH_ISA=ISA_SETTINGS[isa], **SANITIZER_OPTIONS)


@pytest.mark.parametrize("standard", ["c99", "c++11"])
def test_an_old_style_client_runs_clean_under_the_sanitizers(standard, tmp_path):
    folder, compiler = builds.FOLDER / "old_client", compiler_for(standard)
    flags = [f"-std={standard}", "-O2", *WARNINGS, *builds.BUILDS["address"]]
    source = ["-x", standard.rstrip("019"), folder / "main.c", "-x", "none"]
    includes = [f"-I{folder}", f"-I{build_th.INCLUDE}/TH"]
    library = [*builds.library_objects("address"), "-pthread", "-lm", "-lrt", "-ldl"]
    output_of(*compiler, *flags, *includes, *source, *library, "-o", tmp_path / "client")

    errors = [
        "argument 2, error: a matrix is needed, not ",
        "error: inconsistent tensor size",
        "error: from inside a loop, thro",
        "error: from inside a line, thro",
        "error: the second factor must b",
    ]
    sums = f"{1 + 6 / (1 + math.exp(3)):.4f} 4.0000"
    assert output_of(tmp_path / "client").splitlines() == [
        *(line for name in ("Float", "Double") for line in [f"torch.{name}Tensor {sums}", *errors]),
        "0 blocks are left",
    ]


def test_eight_python_threads_race_nowhere_in_the_library(tmp_path):
    """All that runs without the GIL is in the library, so only that needs the sanitizer."""
    compiler, library = build_th.default_compiler(), tmp_path / build_th.SONAME
    runtime = output_of(*compiler, "-print-file-name=libtsan.so").strip()
    if not Path(runtime).is_absolute():
        pytest.skip("needs the thread sanitizer as a shared library")
    linking = ["-shared", "-fsanitize=thread", f"-Wl,-soname,{library.name}", "-lm", "-o", library]
    output_of(*compiler, *builds.library_objects("thread"), *linking)
    library.with_name(build_th.OPENBLAS).symlink_to(builds.openblas_of("thread"))

    script = builds.FOLDER / "eight_threads.py"
    program = f"""
        import runpy, sys
        sys.argv[1:] = ["3"]
        runpy.run_path({str(script)!r})
        print({{line.split()[-1] for line in open("/proc/self/maps") if "libTH" in line}})
    """
    settings = {"LD_PRELOAD": f"{runtime} {library}", "OPENBLAS_NUM_THREADS": "1"}
    printed = run_python(program, **settings, **SANITIZER_OPTIONS)
    assert printed.splitlines() == ["1", str({str(library)})]


def test_every_export_is_used_by_a_c_test_or_a_recorded_call():
    used = {case["symbol"] for case in reference.cases()}
    for path in builds.harness_objects("address") + builds.program_objects("address"):
        used |= symbol_table(path, "--undefined-only")
    # The maths is one text for all types, and tests/abi runs it for each.
    families = {re.sub(TYPE_NAME, "", name) for name in used}
    lapack = (builds.FOLDER.parent / "abi" / "test_lapack.py").read_text()
    families |= {f"THLapack_{name}" for name in re.findall(r'"(\w+)"', lapack)}
    assert [
        name
        for name in reference.symbols() - used
        if reference.GROUP_OF[name] not in MATHS or re.sub(TYPE_NAME, "", name) not in families
    ] == []
