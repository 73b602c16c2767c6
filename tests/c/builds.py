"""Builds the C test programs, each linked with its own compilation of the library."""

import os
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

import build_th
import pytest
from build_th import Step

import pyth

FOLDER = Path(__file__).resolve().parent
PROGRAMS = {path.stem.removeprefix("test_"): path for path in sorted(FOLDER.glob("test_*.c"))}

BUILDS = {
    "address": [
        "-g1",
        "-Werror",
        "-fno-omit-frame-pointer",
        "-fsanitize=address,undefined,float-cast-overflow",
        "-fno-sanitize-recover=all",
    ],
    # Races lie outside the kernels, and char is unsigned only where the baseline is all there is.
    "thread": ["-g1", "-Werror", "-fsanitize=thread", build_th.BASELINE_ONLY],
    "unsigned-char": ["-Werror", "-funsigned-char", build_th.BASELINE_ONLY],
    "aarch64": ["-Werror"],
}
NATIVE = ["address", "thread", "unsigned-char"]
THREADED = ["threads", "matmul", "write_tracking"]
# Only networks use these. If a test came to need one, it would fail to link.
OMITTED = [
    "ops/attention/", "ops/loss/", "ops/optimize/", "ops/pool/", "ops/recurrent/",
    "ops/conv/depthwise", "ops/conv/direct", "ops/conv/multichannel", "ops/conv/packing",
    "ops/conv/simplify", "ops/conv/weight_gradient", "ops/conv/winograd",
    "ops/conv/kernels/depthwise", "ops/conv/kernels/dots", "ops/conv/kernels/segments",
    "ops/conv/kernels/winograd",
]  # fmt: skip
# These must be linked, but Torch7's API has no use for them, so nothing here runs them.
UNREACHED_KERNELS = [
    "activations",
    "complex_arithmetic",
    "complex_functions",
    "complex_gemm",
    "extrema_scan",
    "host_special",
    "log_sum_exp_scan",
    "matrix_sums",
    "normalize",
    "quantize",
    "rare_activations",
    "schur",
    "special",
    "spmm",
]
# matmul uses these only from AVX2 on.
MICROKERNELS = ["dot_products", "microkernel", "rank_updates"]
UNCHECKED = ["-g0", "-fno-sanitize=all"]

SKIPPED = 77

WRAPPED = [
    "malloc",
    "calloc",
    "realloc",
    "aligned_alloc",
    "posix_memalign",
    "free",
    "mmap",
    "munmap",
]


def programs_of(build):
    return THREADED if build == "thread" else list(PROGRAMS)


def names_of_tests(program):
    return re.findall(r"^TEST\(\s*(\w+)\)", PROGRAMS[program].read_text(), re.MULTILINE)


def folder_of(build):
    return build_th.ROOT / "build" / "tests" / build


def compiler_of(build):
    return build_th.default_compiler() if build in NATIVE else [f"{build}-linux-gnu-gcc"]


def openblas_of(build):
    if build in NATIVE:
        return Path(pyth.get_library()).with_name(build_th.OPENBLAS)
    return folder_of(build) / "openblas/scipy_openblas32/lib/libscipy_openblas.so"  # by make


def run_all(steps):
    with ThreadPoolExecutor(build_th.job_count()) as pool:
        return list(pool.map(Step.run, steps))


def compilation(build, source, optimisation):
    includes = [f"-I{folder}" for folder in (build_th.INCLUDE, build_th.SOURCE, FOLDER)]
    flags = [*build_th.FLAGS, *BUILDS[build], optimisation, *includes]
    if build == "thread":
        flags.append("-DUNDER_THREAD_SANITIZER")
    output = folder_of(build) / "programs" / f"{source.stem}.o"
    return Step(output, [*compiler_of(build), *flags, "-MMD", "-c", str(source)])


@cache
def harness_objects(build):
    return run_all(compilation(build, path, "-O2") for path in sorted(FOLDER.glob("harness/*.c")))


@cache
def program_objects(build):
    # Unoptimised, a test's variables all survive the jump out of an error handler.
    return run_all(compilation(build, PROGRAMS[name], "-O0") for name in programs_of(build))


def economies(output):
    """Instrumenting the kernels is most of the time that the tests take."""
    name = output.name.partition(".")[0]
    if name in UNREACHED_KERNELS:
        return UNCHECKED
    if name in MICROKERNELS and output.name.endswith(".baseline.o"):
        return UNCHECKED
    if output.parent.name not in ("kernels", "simd"):
        return []
    passed_over = "avx2" if pyth.get_instruction_set() == "avx512" else "avx512"
    if output.name.endswith(f".wide.isa.{passed_over}.o"):  # no run on this machine picks it
        return UNCHECKED
    # These checks keep a kernel's constants from folding. Every access is still checked.
    costly = ["-fno-sanitize=pointer-overflow,object-size", "-fno-sanitize-address-use-after-scope"]
    return ["-g0", *costly]


@cache
def library_objects(build):
    folder, compiler = folder_of(build), compiler_of(build)
    if build in NATIVE:
        flags = ["-O1", *BUILDS[build]]
        # The thread build also runs under Python, whose reductions link to softmax's derivative.
        omitted = OMITTED if build == "thread" else [*OMITTED, "ops/normalize/"]
        return build_th.compile_objects(folder, compiler, flags, economies, omitted)
    return build_th.compile_objects(folder, compiler, BUILDS[build])  # optimised as it ships


def executables(build):
    compiler, library = compiler_of(build), library_objects(build)

    def linking(program):
        objects = [program, *harness_objects(build), *library]
        wrapping = [f"-Wl,--wrap={name}" for name in WRAPPED]
        command = [
            *compiler,
            *BUILDS[build],
            *map(str, objects),
            *wrapping,
            "-pthread",
            "-lm",
            "-lrt",
            "-ldl",
        ]
        return Step(program.parent / "bin" / program.stem, command, objects)

    programs = run_all(map(linking, program_objects(build)))
    # The library looks for OpenBLAS beside itself, and here it is part of each program.
    openblas = programs[0].with_name(build_th.OPENBLAS)
    openblas.unlink(missing_ok=True)
    openblas.symlink_to(openblas_of(build))
    return dict(zip(programs_of(build), programs, strict=True))


def run_test(command, folder, **settings):
    """Pass, skip or fail as the C test does."""
    finished = subprocess.run(
        command,
        cwd=folder,
        env={**os.environ, **settings},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=180,
    )
    if finished.returncode == SKIPPED:
        pytest.skip(finished.stdout.strip())
    if finished.returncode != 0:
        pytest.fail(f"exit status {finished.returncode}\n{finished.stdout}", pytrace=False)
