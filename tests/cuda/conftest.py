"""The checks that need no GPU. `make test-cuda` runs the folder gpu/ on a real one."""

import importlib.metadata
import subprocess
from pathlib import Path

import pytest

collect_ignore = ["gpu"]
STAND_IN = Path(__file__).parent / "stand_in"


@pytest.fixture(scope="session")
def nvidia():
    """The folder of NVIDIA's wheels."""
    try:
        wheel = importlib.metadata.distribution("nvidia-cuda-cccl")
    except importlib.metadata.PackageNotFoundError:
        pytest.skip("needs NVIDIA's headers and libraries: run `make nvidia`")
    return Path(wheel.locate_file("nvidia"))


@pytest.fixture(scope="session")
def includes(nvidia):
    return [f"-isystem{nvidia / part / 'include'}" for part in ("cu13", "cudnn")]


@pytest.fixture(scope="session")
def stand_in_library(includes, tmp_path_factory):
    library = tmp_path_factory.mktemp("stand_in") / "stand_in.so"
    flags = ["-std=c++17", "-Wall", "-Werror", "-shared", "-fPIC", "-U_FORTIFY_SOURCE"]
    sources = [f'-DSTAND_IN_SOURCES="{STAND_IN}"', *STAND_IN.glob("*.cpp")]
    command = ["g++", *flags, *includes, *sources, "-o", library, "-Wl,--no-as-needed", "-lm"]
    subprocess.run(command, check=True, timeout=300)
    return library


@pytest.fixture
def stand_in_for(stand_in_library, tmp_path):
    """Gives the environment of a process in which the stand-in takes these libraries' places."""

    def environment(*files):
        for file in files:
            (tmp_path / file).symlink_to(stand_in_library)
        return {"LD_LIBRARY_PATH": str(tmp_path), "STAND_IN_FOLDER": str(tmp_path)}

    return environment
