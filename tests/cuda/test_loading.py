"""Which copy of each of NVIDIA's libraries is loaded, where there are several."""

import subprocess
from pathlib import Path

import pytest
from support import run_python

USES = {
    "nvrtc": "x + x",
    "cublas": "x @ x",
    "cudnn": "pyth.backends.cudnn.is_available()",
}
COMPANIONS = {
    "nvrtc": ["libnvrtc-builtins.so.13.0"],
    "cublas": ["libcublasLt.so.13"],
    "cudnn": [
        f"libcudnn_{part}.so.9"
        for part in ("graph", "ops", "adv", "cnn", "heuristic", "engines_precompiled")
    ],
}


def empty_library(folder, name):
    folder.mkdir(parents=True, exist_ok=True)
    command = ["cc", "-shared", "-xc", "/dev/null", f"-Wl,-soname,{name}", "-o", folder / name]
    subprocess.run(command, check=True)


def loaded_after(statement, environment, setup=""):
    """The files that are mapped. The stand-in's driver may refuse a real library's work."""
    program = f"""
        import contextlib, ctypes, sys, pyth
        {setup}
        x = pyth.ones(2, 2).cuda()
        with contextlib.suppress(RuntimeError):
            {statement}
        for line in open("/proc/self/maps"):
            print(line.split(maxsplit=5)[-1].strip())
    """
    return set(map(Path, run_python(program, **environment).splitlines()))


@pytest.mark.parametrize("stem", USES)
def test_companions_come_from_the_librarys_own_wheel(stem, nvidia, stand_in_for, tmp_path):
    environment = stand_in_for("libcuda.so.1")
    for name in COMPANIONS[stem]:
        empty_library(tmp_path, name)
    loaded = loaded_after(USES[stem], environment)
    for name in COMPANIONS[stem]:
        assert [path.parents[2] for path in loaded if path.name == name] == [nvidia.resolve()]


@pytest.mark.parametrize("is_loaded_already", [False, True])
def test_wheels_come_before_the_system_whatever_their_version(
    is_loaded_already, stand_in_for, tmp_path
):
    environment = stand_in_for("libcuda.so.1")
    site = tmp_path / "site [1]"
    wheel = site / "nvidia/cublas/lib"
    for name in ("libcublas.so.12", "libcublasLt.so.12"):
        empty_library(wheel, name)
    for name in ("libcublas.so.13", "libcublasLt.so.13"):
        empty_library(tmp_path, name)
    setup = f"sys.path[:] = [{str(site)!r}]"
    if is_loaded_already:
        setup += "; ctypes.CDLL('libcublas.so.13')"
    loaded = [
        path for path in loaded_after("x @ x", environment, setup) if "libcublas" in path.name
    ]
    assert [path.parent for path in loaded] == [tmp_path if is_loaded_already else wheel] * 2
