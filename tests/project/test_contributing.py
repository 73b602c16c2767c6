"""Builds the examples of CONTRIBUTING.md beside the package, and checks their gradients."""

import re
import subprocess
import sys

from build_th import INCLUDE, ROOT, SOURCE
from support import child_environment, run_python

import pyth

BLOCKS = {
    re.match(r"\S+ (\S+)", block)[1].rpartition("/")[2]: block
    for block in re.findall(r"(?ms)^```\w+\n(.*?)^```$", (ROOT / "CONTRIBUTING.md").read_text())
}

SETUP = f"""
from Cython.Build import cythonize
from setuptools import Extension, setup

extension = Extension(
    "variation",
    ["variation.pyx", "ops/reduce/variation.c"],
    include_dirs=[".", "{SOURCE}", "{INCLUDE}"],
    extra_objects=["{pyth.get_library()}"],
    extra_compile_args=["-O0"],
)
setup(ext_modules=cythonize([extension], compiler_directives={{"annotation_typing": False}},
                            include_path=["{ROOT}"]))
"""


def test_the_operation_with_a_kernel_has_the_right_gradient(tmp_path):
    (tmp_path / "ops" / "reduce").mkdir(parents=True)
    for name in ("variation.h", "variation.c"):
        (tmp_path / "ops" / "reduce" / name).write_text(BLOCKS[name])
    (tmp_path / "variation.pyx").write_text(BLOCKS["variation.pyx"])
    (tmp_path / "setup.py").write_text(SETUP)
    (tmp_path / "formula.py").write_text(
        "from pyth._ops.reduction.derivatives import *\n" + BLOCKS["derivatives.py"]
    )
    build = [sys.executable, "setup.py", "-q", "build_ext", "--inplace"]
    subprocess.run(build, cwd=tmp_path, env=child_environment(), check=True, timeout=300)
    program = f"""
        import sys, pyth
        sys.path.append("{tmp_path}")
        import variation, formula
        x = pyth.tensor([1.0, 4.0, 2.0, 0.0], requires_grad=True)
        (total := x.total_variation()).backward()
        print(total.item(), x.grad.tolist())
    """
    assert run_python(program) == "7.0 [-1.0, 2.0, 0.0, -1.0]"


def test_the_pointwise_row_has_the_right_gradient():
    """With the kernel of `sub`, which is absdiff where the input is the larger."""
    row = BLOCKS["table.py"].replace("types=", 'kernel="sub", types=')
    program = f"""
        from pyth._ops.pointwise.table import binary
        import pyth
        exec({row!r})
        x, other = pyth.tensor([2.0, 3.0], requires_grad=True), pyth.tensor([-1.0, 1.0])
        y = x * 1
        (pyth.absdiff(y, other) + y * y + y.clone().absdiff_(other)).sum().backward()
        print(x.grad.tolist())
    """
    assert run_python(program) == "[6.0, 8.0]"
