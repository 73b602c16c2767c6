"""What happens where the driver, a GPU or a library is missing."""

import pickle
import re
from pathlib import Path

import pytest
from support import run_python

import pyth

without_driver = pytest.mark.skipif(
    Path("/proc/driver/nvidia").exists(), reason="this machine has the driver"
)
ROOT = Path(__file__).parents[2]
PICKLES = ROOT / "tests" / "data" / "pickles"


@without_driver
def test_there_are_no_devices():
    assert pyth.cuda.device_count() == 0
    assert pyth.cuda.is_available() is pyth.backends.cudnn.is_available() is False


@without_driver
@pytest.mark.parametrize(
    "call",
    [
        lambda: pyth.ones(2).cuda(),
        lambda: pyth.ones(0).cuda(0),
        lambda: pyth.ones(2).to("cuda:0", non_blocking=True),
        lambda: pyth.ones(2).storage().cuda(),
        lambda: pyth.zeros(2, device="cuda"),
        lambda: pyth.rand(2, device=pyth.device("cuda", 1)),
        lambda: pyth.tensor([1], device="cuda"),
        lambda: pyth.as_tensor([1], device="cuda"),
        lambda: pyth.FloatTensor(2, device="cuda"),
        lambda: pyth.Generator("cuda"),
        lambda: pyth.cuda.synchronize(),
        lambda: pyth.cuda.set_per_process_memory_fraction(0.5),
        lambda: pyth.cuda.get_rng_state(),
        lambda: pyth._cudnn_init_dropout_state(0.5, True, 1),
        lambda: pickle.loads((PICKLES / "gpu-format1.pickle").read_bytes()),
    ],
)
def test_using_a_gpu_says_that_the_driver_is_missing(call):
    with pytest.raises(RuntimeError, match="NVIDIA driver is missing"):
        call()


@without_driver
def test_seeding_and_emptying_do_nothing():
    before = pyth.get_rng_state()
    assert pyth.cuda.manual_seed(3) is pyth.cuda.manual_seed(3, 5) is None
    assert pyth.cuda.manual_seed_all(3) is pyth.cuda.empty_cache() is None
    assert pyth.get_rng_state().equal(before)


@pytest.mark.parametrize(
    ("fraction", "error"),
    [(-0.1, ValueError), (1.5, ValueError), (float("nan"), ValueError), ("1", TypeError)],
)
def test_a_bad_fraction_is_named(fraction, error):
    with pytest.raises(error, match=f"got '?{fraction}"):
        pyth.cuda.set_per_process_memory_fraction(fraction)


def test_a_cpu_tensor_has_no_cuda_array_interface():
    assert not hasattr(pyth.ones(2), "__cuda_array_interface__")


def test_work_on_the_cpu_opens_no_library_of_nvidias(stand_in_for):
    code = """
        import pyth
        pyth.manual_seed(1)
        (pyth.rand(99, 99, device="cpu", requires_grad=True) @ pyth.ones(99, 99)).sum().backward()
        print("stand_in" in open("/proc/self/maps").read())
        pyth.cuda.is_available()
        print("stand_in" in open("/proc/self/maps").read())
    """
    assert run_python(code, **stand_in_for("libcuda.so.1")).split() == ["False", "True"]


def refusal(statement, setup="", **environment):
    code = f"""
        import sys, pyth
        {setup}
        try:
            {statement}
        except RuntimeError as error:
            print(pyth.cuda.device_count(), error)
    """
    return run_python(code, **environment)


def test_a_driver_with_no_gpu(stand_in_for):
    said = refusal("pyth.ones(2).cuda()", STAND_IN_DEVICES="0", **stand_in_for("libcuda.so.1"))
    assert said == "0 cuda: CUDA is not available: the NVIDIA driver offers no GPU (no device)"


def test_a_driver_that_is_too_old(stand_in_for):
    environment = {"STAND_IN_VERSION": "11080", **stand_in_for("libcuda.so.1")}
    assert "is for CUDA 11.8, and 12.0" in refusal("pyth.ones(2, device='cuda')", **environment)


@pytest.mark.parametrize(
    ("statement", "library"),
    [("x + x", "NVRTC"), ("x @ x", "cuBLAS"), ("pyth._cudnn_init_dropout_state(0, 1, 1)", "cuDNN")],
)
@pytest.mark.parametrize(("version", "extra"), [("13000", "cuda"), ("12040", "cuda12")])
@without_driver
def test_a_missing_library_names_nvidias_package(statement, library, version, extra, stand_in_for):
    setup = "import pyth.cuda; sys.path.clear(); "  # which hides NVIDIA's packages
    setup += "x = pyth.ones(2, 2).cuda(); assert x.tolist()[1] == [1, 1]"  # copies need none
    said = refusal(statement, setup, STAND_IN_VERSION=version, **stand_in_for("libcuda.so.1"))
    assert f"{library} is missing" in said
    package = said.split("; pip install ")[1].strip("'")
    requirements = re.search(rf"^{extra} = .*", (ROOT / "pyproject.toml").read_text(), re.M)[0]
    assert library.lower() in package
    assert f'"{package}' in requirements
