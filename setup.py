"""Builds libTH, then the Cython modules that link to it. Metadata is in pyproject.toml."""

import shutil
import sys
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

sys.path.insert(0, str(Path(__file__).resolve().parent / "tools"))
import build_th
import gen_pxd
import th_headers

# A fixed folder, so that rebuilds are incremental even under pip's temporary ones.
BUILD = Path("build")

DIRECTIVES = {
    "language_level": 3,
    "annotation_typing": False,  # annotations document; C declarations type
    "auto_pickle": False,
    "binding": True,  # functions get signatures, and can be installed as methods
    "cdivision": True,
}

# Without the alignment, an edit elsewhere can slow a small call by a fifth.
FLAGS = ["-g0", "-fwrapv", "-fno-strict-aliasing", "-fno-plt", "-falign-functions=64"]

# A few nanoseconds mean nothing to these modules' calls, and -O1 compiles in 60% of the time.
UNHURRIED = (
    "_interop/dlpack", "_interop/pickling", "_interop/raw_copies", "_interop/shared_memory",
    "_interop/borrowed_memory", "_interop/cuda", "_core/generator", "_autograd/custom_nodes",
    "_ops/attention/", "_ops/creation/from_file", "_ops/creation/windows", "_ops/optimization/",
    "_ops/random/", "_ops/fft/", "_ops/pooling/", "_ops/linalg/tensordot",
    "_ops/indexing/scatter_reduce", "_ops/recurrent/", "_ops/sorting/unique_histogram",
    "_ops/convolution/", "_ops/loss/", "_quantized/", "_sparse/", "ffi/",
)  # fmt: skip


class BuildWithLibrary(build_ext):
    def run(self) -> None:
        library = build_th.build_library((BUILD / "th").resolve())
        package = Path("pyth" if self.inplace else Path(self.build_lib, "pyth"))
        install_library(library, package, self.distribution.get_version())
        interface = th_headers.read_interface()
        gen_pxd.write_files(package, interface)

        headers = [str(path) for path in Path("th").rglob("*.h")]
        symbol_count = str(gen_pxd.symbol_count(interface))
        cythonized = cythonize(
            self.extensions,
            build_dir=str(BUILD / "cython"),
            compiler_directives=DIRECTIVES,
            nthreads=build_th.job_count(),
        )
        for extension, translated in zip(self.extensions, cythonized, strict=True):
            extension.sources = translated.sources
            extension.depends = headers
            extension.define_macros.append(("PYTH_SYMBOL_COUNT", symbol_count))
            extension.extra_objects = [str(library)]
        self.parallel = build_th.job_count()
        super().run()


def install_library(library: Path, package: Path, version: str) -> None:
    for folder in ("lib", "include"):
        shutil.rmtree(package / folder, ignore_errors=True)
    shutil.copytree("th/packaging", package / "lib")
    for path in (package / "lib").rglob("*.*"):
        path.write_text(path.read_text().replace("@VERSION@", version))
    shutil.copy2(library, package / "lib")
    build_th.vendor_openblas(package / "lib")
    shutil.copytree(build_th.INCLUDE, package / "include")


def extension(source: Path) -> Extension:
    inside = source.relative_to("pyth")
    optimisation = "-O1" if inside.as_posix().startswith(UNHURRIED) else "-O2"
    library = "../" * len(inside.parent.parts) + "lib"
    return Extension(
        ".".join(source.with_suffix("").parts),
        [str(source)],
        include_dirs=["th/include", "th/src", "th/cython"],
        # Recycling tensor objects relies on the base class being a static type.
        define_macros=[("NDEBUG", None), ("CYTHON_USE_TYPE_SPECS", "0")],
        extra_compile_args=[optimisation, *FLAGS],
        libraries=["dl"],
        extra_link_args=[
            f"-Wl,-rpath,$ORIGIN/{library}",
            "-Wl,-z,noseparate-code",
        ],  # fewer mappings
    )


if __name__ == "__main__":
    setup(
        ext_modules=[extension(source) for source in sorted(Path("pyth").rglob("*.pyx"))],
        cmdclass={"build_ext": BuildWithLibrary},
    )
