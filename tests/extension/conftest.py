import importlib.util
import subprocess
import sys
from pathlib import Path

import pytest
from support import child_environment

SETUP = """
import sys, pyth
from Cython.Build import cythonize
from setuptools import Extension, setup
name = sys.argv.pop(1)
flags = ["-O0", "-Wall", "-Werror", "-Wno-unused-variable"]
setup(ext_modules=cythonize(
    Extension(name, [name + ".pyx"], include_dirs=[pyth.get_include()], extra_compile_args=flags)
))
"""


@pytest.fixture(scope="session")
def build(tmp_path_factory):
    """Builds Cython source as an author would, outside the checkout, and imports it."""

    def build_module(name, source):
        folder = tmp_path_factory.mktemp(name)
        (folder / f"{name}.pyx").write_text(source)
        done = subprocess.run(
            [sys.executable, "-c", SETUP, name, "build_ext", "--inplace"],
            cwd=folder,
            env=child_environment(),
            capture_output=True,
            text=True,
            timeout=400,
        )
        assert done.returncode == 0, done.stderr[-4000:]
        spec = importlib.util.spec_from_file_location(name, next(folder.glob("*.so")))
        module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        return module

    return build_module


@pytest.fixture(scope="session")
def probe(build):
    return build("probe", Path(__file__).with_name("probe.pyx").read_text())
