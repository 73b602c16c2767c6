"""Torch7's calls work on a 128 KB thread stack. Sanitizers enlarge frames, so this uses none."""

import os
import re
import subprocess
from pathlib import Path

import build_th
import pytest
from abi.toolchain import compiler_for, output_of

import pyth

SOURCE = Path(__file__).with_name("small_stack") / "main.c"
GROUPS = re.findall(r"GROUP\((\w+), \d+\)", SOURCE.read_text())


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    path, library = tmp_path_factory.mktemp("small_stack") / "main", pyth.get_library()
    linking = [library, f"-Wl,-rpath,{os.path.dirname(library)}", "-pthread"]
    output_of(*compiler_for("c11"), f"-I{build_th.INCLUDE}", SOURCE, *linking, "-o", path)
    return path


@pytest.mark.parametrize("threads", ["1", "2"])
@pytest.mark.parametrize("group", GROUPS)
def test_calls_fit_a_stack_of_128_kb(program, group, threads, tmp_path):
    finished = subprocess.run(
        [program, group, "128"],
        cwd=tmp_path,
        env={**os.environ, "OMP_NUM_THREADS": threads},
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert (finished.returncode, finished.stdout) == (0, f"{group} finished\n")
