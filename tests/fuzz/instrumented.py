"""Builds what the fuzzers run, with clang's sanitizers and coverage, into build/fuzz."""

import re
import shutil
import sysconfig
from functools import cache
from pathlib import Path

import build_th
from build_th import ROOT, Step

FOLDER = Path(__file__).resolve().parent
BUILD = ROOT / "build" / "fuzz"

COMPILER = ["clang"]
SANITIZERS = "-fsanitize=address,undefined,float-cast-overflow"
CHECKED = ["-O1", "-g1", "-fno-omit-frame-pointer", SANITIZERS, "-fno-sanitize-recover=all"]
COVERED = [*CHECKED, "-fsanitize=fuzzer-no-link"]
INCLUDES = [f"-I{ROOT / 'th' / name}" for name in ("include", "src", "cython")]
LIBRARIES = ["-pthread", "-lm", "-lrt", "-ldl"]

# Objects of libTH that parse, and those that are handed what was parsed.
PARSERS = r"legacy/.*file.*|ops/random/(generator_state|mt19937|stream_.*)\.o"
REACHED = r"(base|core)/.*|ops/copy/(strided_)?copy.*|(ops|legacy)/.*random\..*"


@cache
def library_objects():
    def flags_of(output):
        name = str(output.relative_to(BUILD / "th"))
        if re.fullmatch(PARSERS, name):
            return COVERED
        return CHECKED if re.fullmatch(REACHED, name) else []

    flags = ["-O0", "-w", build_th.BASELINE_ONLY]
    return build_th.compile_objects(BUILD / "th", COMPILER, flags, flags_of)


def compiled(source, *flags):
    command = [*COMPILER, *flags, *INCLUDES, "-MMD", "-c", str(source)]
    return Step(BUILD / "objects" / f"{source.stem}.o", command).run()


def linked(output, objects, *flags):
    return Step(output, [*COMPILER, *flags, *map(str, objects), *LIBRARIES], objects).run()


def program(name):
    """A C harness, linked with libFuzzer."""
    harness = compiled(FOLDER / f"{name}.c", *build_th.FLAGS, *CHECKED, f"-I{FOLDER}")
    objects = [harness, *library_objects()]
    return linked(BUILD / "programs" / name, objects, SANITIZERS, "-fsanitize=fuzzer")


def package(name):
    """A folder with a copy of the built package, whose library and .t7 parser are instrumented."""
    copy = BUILD / name / "package" / "pyth"
    shutil.rmtree(copy, ignore_errors=True)
    shutil.copytree(ROOT / "pyth", copy, ignore=shutil.ignore_patterns("*openblas*"))
    soname = f"-Wl,-soname,{build_th.SONAME}"
    library = linked(BUILD / build_th.SONAME, library_objects(), "-shared", soname)
    shutil.copy(library, copy / "lib")

    flags = ["-w", "-fPIC", "-fwrapv", "-fno-strict-aliasing", "-DCYTHON_USE_TYPE_SPECS=0"]
    flags += [*COVERED, f"-I{sysconfig.get_path('include')}"]
    folder, rpath = Path("_serialization", "t7"), "-Wl,-rpath,$ORIGIN/../../lib"
    for source in (ROOT / "build" / "cython" / "pyth" / folder).glob("*.c"):
        module = BUILD / "modules" / (source.stem + sysconfig.get_config_var("EXT_SUFFIX"))
        objects = [compiled(source, *flags), library]
        shutil.copy(linked(module, objects, "-shared", rpath), copy / folder)
    return copy.parent
