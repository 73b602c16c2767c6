"""Plain C programs, ctypes and cffi on the installed library."""

import ctypes
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import child_environment, counting

import pyth

EXAMPLE = Path(__file__).parents[2] / "examples" / "c"


def config(*options):
    command = [sys.executable, "-m", "pyth", "config", *options]
    return subprocess.run(command, env=child_environment(), capture_output=True, text=True)


def need(program):
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")


def assert_runs_alone(program):
    assert "[99976 x 25]" in subprocess.check_output([program], env={}, text=True, timeout=60)


def compile_and_run(flags, folder):
    command = ["cc", EXAMPLE / "moving_average.c", *shlex.split(flags), "-o", folder / "program"]
    subprocess.run(command, check=True)
    assert_runs_alone(folder / "program")


def test_the_config_command_gives_all_that_a_build_needs(tmp_path):
    compile_and_run(config("--cflags", "--libs").stdout, tmp_path)


def test_the_config_command_needs_an_option():
    done = config()
    assert done.returncode == 2
    assert "--cflags" in done.stderr


def test_pkg_config_finds_the_library(tmp_path):
    need("pkg-config")
    environment = {**os.environ, "PKG_CONFIG_PATH": config("--pkgconfigdir").stdout.strip()}
    command = ["pkg-config", "--cflags", "--libs", f"pyth = {pyth.__version__}"]
    compile_and_run(subprocess.check_output(command, env=environment, text=True), tmp_path)


def test_cmake_finds_the_library(tmp_path):
    need("cmake")
    where = f"-Dpyth_DIR={config('--cmakedir').stdout.strip()}"
    subprocess.run(["cmake", "-S", EXAMPLE, "-B", tmp_path, where], check=True)
    subprocess.run(["cmake", "--build", tmp_path], check=True)
    assert_runs_alone(tmp_path / "moving_average")


def test_ctypes_works_on_the_very_struct():
    library, tensor = ctypes.CDLL(pyth.get_library()), counting(2, 3)
    library.THFloatTensor_transpose(ctypes.c_void_p(tensor.cptr), None, 0, 1)
    assert tensor.tolist() == [[0, 3], [1, 4], [2, 5]]


@pytest.mark.parametrize("wrap", [int, ctypes.c_void_p])
def test_from_cptr_retains_the_struct(wrap):
    library = ctypes.CDLL(pyth.get_library())
    library.THIntTensor_newWithSize1d.restype = ctypes.c_void_p
    address = library.THIntTensor_newWithSize1d(ctypes.c_long(3))
    refcount = ctypes.c_int.from_address(address + 40)
    tensor = pyth.Tensor.from_cptr(wrap(address), pyth.int32)
    assert (type(tensor), tensor.cptr, refcount.value) == (pyth.IntTensor, address, 2)
    library.THIntTensor_free(ctypes.c_void_p(address))
    assert (refcount.value, tensor.fill_(7).tolist()) == (1, [7, 7, 7])


def test_two_objects_on_one_struct_see_each_other_s_changes():
    first = counting(6)
    second = pyth.Tensor.from_cptr(first.cptr, first.dtype)
    first.resize_(2, 2)
    del first
    assert second.tolist() == [[0, 1], [2, 3]]


@pytest.mark.parametrize("pointer", [0, -8, 12345, None, ctypes.c_void_p()])
def test_from_cptr_refuses_what_cannot_be_an_address(pointer):
    with pytest.raises(ValueError, match="cannot be the address"):
        pyth.Tensor.from_cptr(pointer, pyth.float32)


def test_cffi_works_on_the_struct():
    ffi = pytest.importorskip("cffi").FFI()
    ffi.cdef("float THFloatTensor_get2d(void *, long, long);")
    library, tensor = ffi.dlopen(pyth.get_library()), counting(2, 3)
    assert library.THFloatTensor_get2d(ffi.cast("void *", tensor.cptr), 1, 2) == 5
