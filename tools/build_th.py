"""Compiles libTH. Used by setup.py, and by the tests for their sanitizer builds."""

from __future__ import annotations

import importlib.metadata
import json
import os
import shlex
import shutil
import subprocess
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
INCLUDE = ROOT / "th" / "include"
SOURCE = ROOT / "th" / "src"
SONAME = "libTH.so.0"
# Under a name of our own, tools that adjust NumPy's and SciPy's copies leave this one alone.
OPENBLAS = "libpyth_openblas.so"

FLAGS = [
    "-std=gnu11",
    "-D_GNU_SOURCE",
    "-Wall",
    "-Wextra",
    # A new dtype must fail to compile at each switch that omits it, with or without a default.
    "-Werror=switch",
    "-Werror=switch-enum",
    "-fPIC",
    "-pthread",
    "-fvisibility=hidden",
    "-fno-semantic-interposition",
    "-fno-plt",
    "-fno-strict-aliasing",  # typed and untyped structs describe the same memory
    "-ffp-contract=off",  # results must not depend on the instruction set
    # Otherwise an edit elsewhere moves a short loop across a cache line, and costs it a third.
    "-falign-functions=64",
    "-falign-loops=64",
    "-fno-math-errno",
    "-fno-trapping-math",
]

AVX2 = ["-mavx2", "-mfma", "-mf16c"]
AVX512 = [*AVX2, "-mavx512f", "-mavx512bw", "-mavx512dq", "-mavx512vl", "-mprefer-vector-width=512"]

# Flags for each build of a *.isa.c file, by architecture.
INSTRUCTION_SETS: dict[str, dict[str, list[str]]] = {
    "x86_64": {"baseline": [], "avx2": AVX2, "avx512": AVX512},
}
PORTABLE: dict[str, list[str]] = {"baseline": []}
BASELINE_ONLY = "-DTH_BASELINE_ONLY"


@dataclass(frozen=True)
class Step:
    """One command, which is skipped if neither it nor any file that it read has changed."""

    output: Path
    command: list[str]
    inputs: Sequence[Path] = ()

    def run(self) -> Path:
        if not self._is_current():
            self.output.parent.mkdir(parents=True, exist_ok=True)
            self._stamp.unlink(missing_ok=True)
            subprocess.run([*self.command, "-o", str(self.output)], check=True)
            self._stamp.write_text(shlex.join(self.command))
        return self.output

    @property
    def _stamp(self) -> Path:
        return self.output.with_suffix(".command")

    def _is_current(self) -> bool:
        try:
            inputs = self.inputs or self._recorded_inputs()
            built = self.output.stat().st_mtime_ns
            same_command = self._stamp.read_text() == shlex.join(self.command)
            return same_command and all(path.stat().st_mtime_ns <= built for path in inputs)
        except (FileNotFoundError, ValueError):
            return False

    def _recorded_inputs(self) -> list[Path]:
        rule = self.output.with_suffix(".d").read_text().replace("\\\n", " ")
        return [Path(name) for name in shlex.split(rule)[1:]]


def default_compiler() -> list[str]:
    return shlex.split(os.environ.get("CC", "cc"))


def job_count() -> int:
    return len(os.sched_getaffinity(0))


def embed_device_files(folder: Path) -> None:
    """Write the GPU's sources as C strings, for NVRTC to include at run time."""
    paths = sorted((SOURCE / "cuda" / "device").glob("*.*h"))
    rows = [f"X({json.dumps(path.name)}, {json.dumps(path.read_text())})" for path in paths]
    text = " \\\n".join(["#define DEVICE_FILES(X)", *rows]) + "\n"
    header = folder / "device_files.h"
    if not header.exists() or header.read_text() != text:
        folder.mkdir(parents=True, exist_ok=True)
        header.write_text(text)


def compile_objects(
    folder: Path,
    compiler: Sequence[str],
    flags: Sequence[str] = (),
    flags_of: Callable[[Path], Sequence[str]] = lambda output: (),
    omitted: Sequence[str] = (),
) -> list[Path]:
    """Compile every source, and each kernel once per instruction set.

    `flags` follow the usual ones, and `flags_of` an object file come last. Sources whose paths
    under th/src start with one of `omitted` are left out.
    """
    target = subprocess.check_output([*compiler, "-dumpmachine"], text=True)
    instruction_sets = INSTRUCTION_SETS.get(target.split("-")[0], PORTABLE)
    if BASELINE_ONLY in flags:
        instruction_sets = PORTABLE
    common = [*compiler, *FLAGS, f"-I{INCLUDE}", f"-I{SOURCE}", f"-fmacro-prefix-map={ROOT}/="]

    def step(source: Path, variant: str, extra: list[str]) -> Step:
        output = (folder / source.relative_to(SOURCE)).with_suffix(f"{variant}.o")
        return Step(output, [*common, *extra, *flags, *flags_of(output), "-MMD", "-c", str(source)])

    prefixes = tuple(f"{SOURCE}/{prefix}" for prefix in omitted)
    sources = [path for path in sorted(SOURCE.rglob("*.c")) if not str(path).startswith(prefixes)]
    kernels = [path for path in sources if path.name.endswith(".isa.c")]
    # Kernels take longest, so they start first.
    steps = [
        step(source, f".{isa}", ["-O3", f"-DTH_ISA={isa}", *extra])
        for source in kernels
        for isa, extra in instruction_sets.items()
        if isa != "avx512" or source.name.endswith(".wide.isa.c")
    ]
    others = [path for path in sources if path not in kernels]
    embed_device_files(folder / "cuda")
    extras = {SOURCE / "cuda" / "compiler.c": [f"-I{folder / 'cuda'}"]}
    steps += [step(source, "", ["-O2", *extras.get(source, [])]) for source in others]
    with ThreadPoolExecutor(job_count()) as pool:
        return sorted(pool.map(Step.run, steps))  # so that a family's code lies together


def build_library(folder: Path) -> Path:
    """Build the shared library in `folder`, honouring CC, CFLAGS and LDFLAGS."""
    compiler = default_compiler()
    cflags = shlex.split(os.environ.get("CFLAGS", ""))
    objects = compile_objects(folder, compiler, cflags)
    command = [
        *compiler,
        *cflags,
        "-shared",
        "-pthread",
        f"-Wl,-soname,{SONAME}",
        "-Wl,-Bsymbolic-functions",
        "-Wl,-z,nodelete",  # the pool's threads outlive any dlclose
        *map(str, objects),
        *shlex.split(os.environ.get("LDFLAGS", "")),
        "-lm",
        "-lrt",
        "-ldl",
    ]
    return Step(folder / SONAME, command, objects).run()


def vendor_openblas(folder: Path) -> None:
    """Copy OpenBLAS and its licence from the build requirement to where libTH will look."""
    # Importing the package would load the library, which may be for another machine.
    files = importlib.metadata.files("scipy-openblas32") or []
    paths = {file.name: str(file.locate()) for file in files}
    shutil.copy(paths["libscipy_openblas.so"], folder / OPENBLAS)
    shutil.copy(paths["LICENSE.txt"], folder / "OpenBLAS-LICENSE.txt")
