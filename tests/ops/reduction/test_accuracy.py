"""What reductions promise beyond agreeing with PyTorch: accuracy, ties, and unchanging bits."""

import math

import numpy as np
import pytest
from support import run_python

import pyth

kernels = pytest.mark.kernels


@pytest.mark.parametrize(
    ("shape", "dim"),
    [((10**8,), None), ((10**8, 2), 0), ((2, 10**8), 1), ((10**4, 10**4), None)],
)
def test_a_sum_of_1e8_floats_is_accurate(shape, dim):
    # Overlapping windows on one short run stand in for 400 MB of tenths.
    tenths = pyth.full((20_001,), 0.1)
    sizes = [n for size in shape for n in ((10**4, 10**4) if size == 10**8 else (size,))]
    dims = None if dim is None else (dim, dim + 1)
    total = tenths.as_strided(sizes, [1] * len(sizes)).sum(dims)
    assert total.numpy() == pytest.approx(1e7, rel=2e-7)


@kernels
@pytest.mark.parametrize("shape", [(1_000_003, 1), (300_007, 3), (10_007, 100), (1009, 1100)])
@pytest.mark.parametrize("name", ["float32", "float64"])
def test_sums_are_within_two_roundings_of_the_exact_one(name, shape):
    array = (np.random.default_rng(0).random(shape) / 100 + 0.1).astype(name)
    exact = [math.fsum(column) for column in array.T[:3].tolist()]
    unit = float(np.finfo(name).eps)
    for tensor, dim in [(pyth.from_numpy(array), 0), (pyth.from_numpy(array.T.copy()), 1)]:
        assert tensor.sum(dim)[:3].tolist() == pytest.approx(exact, rel=unit, abs=0)


@kernels
@pytest.mark.parametrize("dtype", [pyth.float32, pyth.float64])
def test_variance_does_not_cancel(dtype):
    assert pyth.tensor([1e7, 1e7 + 1], dtype=dtype).var().item() == 0.5
    columns = pyth.tensor([[10000.0] * 20, [10001.0] * 20, [10002.0] * 20], dtype=dtype)
    assert columns.var(0).tolist() == [1] * 20
    for count in (3, 77, 100_003):
        assert pyth.full((count,), 0.1, dtype=dtype).std().item() == 0


@kernels
@pytest.mark.parametrize("name", ["float16", "float32", "float64"])
@pytest.mark.parametrize("length", [5, 67, 301, 70_001])
def test_the_first_of_equals_wins_and_any_nan_beats_them(name, length):
    rng = np.random.default_rng(length)
    late_nan = np.array(-1, f"i{np.dtype(name).itemsize}").view(name)  # every bit set
    for function, worse in [("max", -math.inf), ("min", math.inf)]:
        for first, second in [(0.0, -0.0), (-0.0, 0.0), (math.nan, late_nan), (late_nan, math.nan)]:
            array = np.full((3, length), -worse if math.isnan(first) else worse, name)
            positions = np.sort([rng.choice(length, 2, replace=False) for _ in array])
            array[range(3), positions[:, 0]], array[range(3), positions[:, 1]] = first, second
            for laid_out in (array, np.asfortranarray(array)):
                tensor = pyth.from_numpy(laid_out)
                values, indices = getattr(tensor, function)(1)
                assert indices.tolist() == positions[:, 0].tolist()
                assert values.numpy().tobytes() == np.full(3, first, name).tobytes()
                assert getattr(tensor, f"arg{function}")().item() == positions[0, 0]
                np.testing.assert_equal(getattr(tensor, function)().item() + 0, float(first) + 0)


@kernels
@pytest.mark.parametrize("name", ["int8", "int16"])
def test_indices_go_past_what_the_type_can_count(name):
    array = np.full((33_000, 70), np.iinfo(name).min, name)
    positions = np.linspace(0, len(array) - 1, 70).astype(int)
    array[positions, range(70)] = 1
    assert pyth.from_numpy(array).argmax(0).tolist() == positions.tolist()
    assert pyth.from_numpy(array.T.copy()).argmax(1).tolist() == positions.tolist()


@kernels
def test_every_byte_but_zero_is_true():
    flags = pyth.tensor([0, 2, 255, 1], dtype=pyth.uint8).view(pyth.bool)
    assert flags.sum().item() == 3
    assert flags.max(0).indices.item() == 1
    assert flags.max().view(pyth.uint8).item() == 1
    assert flags[1:].all().item() is True


DIGESTS = """
import hashlib, numpy as np, pyth
rng = np.random.default_rng(0)
shapes = [(200_003,), (9, 9001), (9001, 9), (523, 301), (150, 1100), (40, 70, 33)]
arrays = [rng.standard_normal(shape) for shape in shapes]
arrays[3][[5, 50, 100], 7] = np.inf, -np.inf, np.nan
for threads in {threads}:
    pyth.set_num_threads(threads)
    digest = hashlib.sha256()
    for array in arrays:
        for dtype in ("float16", "float32", "float64"):
            whole = pyth.from_numpy(array.astype(dtype))
            for tensor in (whole, whole[..., 1::2]):
                for dim in range(array.ndim):
                    for name in {names}:
                        digest.update(getattr(tensor, name)(dim=dim).numpy().tobytes())
                digest.update(tensor.sum().numpy().tobytes())
        for dtype in ("complex64", "complex128") if np.isfinite(array).all() else ():
            tensor = pyth.from_numpy(((1 + 1j * array) / (1 - 1j * array)).astype(dtype))
            for dim in range(array.ndim):
                for name in ("sum", "prod", "norm", "cumprod"):
                    digest.update(getattr(tensor, name)(dim=dim).numpy().tobytes())
    print(digest.hexdigest())
"""
ARITHMETIC = ["sum", "mean", "nanmean", "prod", "var", "norm", "amax", "argmin"]


def test_the_bits_do_not_depend_on_the_threads():
    names = [*ARITHMETIC, "cumsum", "logsumexp", "softmax"]
    digests = run_python(DIGESTS.format(threads=(1, 2, 7), names=names)).split()
    assert digests == digests[:1] * 3


def test_the_bits_do_not_depend_on_the_instruction_set():
    program = DIGESTS.format(threads=(1,), names=ARITHMETIC)
    assert len({run_python(program, PYTH_ISA=isa) for isa in ("baseline", "avx2", None)}) == 1


@kernels
@pytest.mark.parametrize("name", ["uint8", "int16", "float16", "float32", "float64"])
def test_every_length_of_row_takes_all_its_elements_and_no_others(name):
    memory = np.random.default_rng(1).integers(1, 4, (9, 600)).astype(name)
    for length in [*range(1, 140), *range(250, 262), *range(508, 516)]:
        array = memory.copy()
        array[:, length:] = 100
        array[range(9), np.linspace(0, length - 1, 9).astype(int)] = 5
        tensor, array = pyth.from_numpy(array)[:, :length], array[:, :length]
        for dim in (0, 1):
            assert tensor.sum(dim).tolist() == array.sum(dim, dtype=float).tolist()
            assert tensor.argmax(dim).tolist() == array.argmax(dim).tolist()
            assert tensor.amin(dim).tolist() == array.min(dim).tolist()


def test_many_results_of_no_elements():
    nothing = pyth.empty(0, 70_000)
    assert not nothing.sum(0).any()
    assert nothing.prod(0).eq(1).all()
    assert nothing.var(0).isnan().all()


SMALL_STACK = """
import threading, pyth
x = pyth.tensor([1.7e308, -1.7e308], dtype=pyth.float64).repeat_interleave(100_000).view(-1, 4)
calls = [x[:, ::2].var, x[:, ::2].nanmean, pyth.complex(x, x).mean, pyth.complex(x, x).norm]
threading.stack_size(128 << 10)
threading.Thread(target=lambda: print([len(call(dim=0)) for call in calls])).start()
"""


def test_rescaling_fits_a_small_thread_stack():
    assert run_python(SMALL_STACK).strip() == "[2, 2, 4, 4]"
