"""`pyth.fft`, against NumPy in double precision and against PyTorch."""

import itertools
import threading

import numpy as np
import pytest
from support import run_python

import pyth

KINDS = "fft", "ifft", "rfft", "irfft", "hfft", "ihfft"
NORMS = None, "backward", "ortho", "forward"


def noise(shape, dtype, seed=0):
    real, imaginary = np.random.default_rng(seed).standard_normal((2, *shape))
    return np.asarray(real + 1j * imaginary if np.dtype(dtype).kind == "c" else real).astype(dtype)


def dtypes_for(kind):
    return ["float32", "float64"] + ["complex64", "complex128"] * (kind not in ("rfft", "ihfft"))


def reference(kind, array, sizes, dims, norm=None):
    """One dimension at a time, since NumPy has no hfftn."""
    array = array.astype(np.result_type(array, np.float64))
    other = "ifft" if kind.startswith("i") else "fft"
    steps = [*zip([other] * (len(dims) - 1) + [kind], sizes, dims, strict=True)]
    for name, size, dim in reversed(steps) if kind in ("rfft", "ihfft") else steps:
        array = getattr(np.fft, name)(array, size, dim, norm)
    return array


def assert_transforms(kind, array, sizes, dims, norm=None):
    before = array.copy()
    found = getattr(pyth.fft, f"{kind}n")(pyth.from_numpy(array), sizes, dims, norm).numpy()
    expected = reference(kind, array, sizes, dims, norm)
    note = kind, array.shape, array.strides, array.dtype, sizes, dims, norm
    assert found.shape == expected.shape, note
    assert (found.dtype.kind, found.real.dtype) == (expected.dtype.kind, array.real.dtype), note
    bound = 30 * np.finfo(array.dtype).eps * max(np.abs(expected).max(), 1)
    assert np.abs(found - expected).max() <= bound, note
    assert np.array_equal(array, before), note


@pytest.mark.parametrize("kind", KINDS)
def test_any_layout_sizes_and_dimensions(kind):
    rng = np.random.default_rng(1)
    for _ in range(150):
        rank = rng.integers(1, 5)
        shape = rng.choice([1, 2, 3, 4, 5, 8, 13, 40][: 11 - rank], rank)
        steps = rng.choice([1, 1, 2], rank)
        array = noise(shape * steps, rng.choice(dtypes_for(kind)))
        array = array[tuple(slice(None, None, step) for step in steps)]
        array = array.transpose(rng.permutation(rank))
        dims = rng.permutation(rank)[: rng.integers(1, rank + 1)].tolist()
        sizes = [int(rng.choice([array.shape[d], rng.integers(1, 12)])) for d in dims]
        assert_transforms(kind, array, sizes, dims, NORMS[rng.integers(4)])


LARGE = [
    ((301, 257), [257], [1]),
    ((301, 200), [512], [1]),
    ((256, 128), [256], [0]),
    ((128, 256), [200, 256], [0, 1]),
    ((67, 129), [128, 254], [0, 1]),
    ((203, 64, 3), [64], [1]),
    ((3, 20011), [20011], [1]),
    ((6, 30, 40), [9, 33, 38], [2, 0, 1]),
]


@pytest.fixture
def restoring_threads():
    count = pyth.get_num_threads()
    yield
    pyth.set_num_threads(count)


@pytest.mark.parametrize("kind", KINDS)
def test_large_batches_are_right_and_the_same_on_any_threads(kind, restoring_threads):
    for (shape, sizes, dims), dtype in itertools.product(LARGE, dtypes_for(kind)):
        array = noise(shape, dtype)
        assert_transforms(kind, array, sizes, dims, "ortho")
        results = set()
        for count in 1, 2, 5:
            pyth.set_num_threads(count)
            found = getattr(pyth.fft, f"{kind}n")(pyth.from_numpy(array), sizes, dims)
            results.add(found.numpy().tobytes())
        assert len(results) == 1, (shape, dtype)


@pytest.mark.parametrize("kind", KINDS)
def test_default_sizes_and_dimensions(kind, torch):
    array = noise((3, 4, 7), "float64")
    for suffix, keywords in [
        ("", {}),
        ("", {"n": 5, "axis": 1, "norm": "forward"}),
        ("2", {}),
        ("2", {"s": [-1, 5]}),
        ("n", {}),
        ("n", {"s": (6, -1)}),
        ("n", {"dim": 1}),
        ("n", {"s": 3}),
    ]:
        found = getattr(pyth.fft, kind + suffix)(pyth.from_numpy(array), **keywords)
        expected = getattr(torch.fft, kind + suffix)(torch.from_numpy(array), **keywords)
        np.testing.assert_allclose(found.numpy(), expected.resolve_conj().numpy(), atol=1e-12)


@pytest.mark.parametrize(
    "name", ["bool", "uint8", "int64", "uint16", "uint32", "uint64", "float16", "bfloat16"]
)
def test_other_dtypes_compute_in_single_precision(name):
    values = [1, 0, 1, 1, 0]
    for kind in KINDS:
        found = getattr(pyth.fft, kind)(pyth.tensor(values).to(getattr(pyth, name)))
        assert found.dtype.to_real() is pyth.float32
        np.testing.assert_allclose(found.numpy(), getattr(np.fft, kind)(values), atol=1e-6)


def test_empty_expanded_unaligned_and_0_dim_tensors():
    assert pyth.fft.rfft2(pyth.ones(0, 4, 6)).shape == (0, 4, 4)
    assert pyth.fft.fft(pyth.ones(2, 0), 3).tolist() == [[0, 0, 0]] * 2
    assert pyth.fft.fftn(pyth.tensor(2.0)).item() == 2 + 0j
    assert pyth.fft.fft2(pyth.ones(()).expand(2, 4)).tolist() == [[8, 0, 0, 0], [0] * 4]
    half_aligned = pyth.from_numpy(np.float64([9, 1, 2, 3, 4])[1:].view("complex128"))
    assert pyth.fft.fft(half_aligned).tolist() == [4 + 6j, -2 - 2j]


@pytest.mark.filterwarnings("error")
def test_special_values_give_no_warning():
    found = pyth.fft.rfft(pyth.tensor([[np.inf, 1, 2], [3e38, 3e38, 0], [1, 1, 1]])).numpy()
    assert found[:, 0].real.tolist() == [np.inf, np.inf, 3]
    assert (np.ones(3) + 1).tolist() == [2, 2, 2]


def test_out_is_resized_cast_or_the_input():
    array = noise((5, 6), "complex64")
    x = pyth.tensor(array)
    for out in x.new_empty(0), x.new_empty(6, 5).t(), x.to(pyth.complex128), x.clone(), x:
        assert pyth.fft.fft2(x, out=out) is out
        np.testing.assert_allclose(out.numpy(), np.fft.fft2(array), atol=1e-5)


@pytest.mark.parametrize(
    ("call", "error", "text"),
    [
        ("fft([1.0])", TypeError, "must be a tensor, got list"),
        ("fft(x, 0)", ValueError, "at least 1, got 0"),
        ("fft(x, -1)", ValueError, "at least 1, got -1"),
        ("fft(x, 2.0)", TypeError, "n must be an int"),
        ("fft(x, 2**62)", (OverflowError, MemoryError), "large|overflow"),
        ("fft(x, dim=2)", IndexError, "dimension 2 is out of range"),
        ("fft(x[0, 0])", IndexError, "0-dim"),
        ("fft(x[:, :0])", ValueError, r"got 0 along dimension 1 of shape \(2, 0\)"),
        ("irfft(x[:, :1])", ValueError, "at least 1 point"),
        ("ifft(x, norm='none')", ValueError, "norm must be one of"),
        ("rfft(x.to(pyth.complex64))", TypeError, "real tensor, got pyth.complex64"),
        ("fftn(x, (2, 2, 2))", ValueError, r"too long for shape \(2, 4\)"),
        ("fft2(x, (2,))", ValueError, "the same length"),
        ("fft2(x, (2, -2))", ValueError, "got -2"),
        ("fftn(x, dim=(1, -1))", ValueError, "more than once"),
        ("rfftn(x, dim=())", ValueError, "expected a dimension"),
        ("fft(x, out=x)", TypeError, "out is pyth.float32"),
        ("irfft(x, out=x.to(pyth.complex64))", TypeError, "out is pyth.complex64"),
        ("fft(x.to_sparse())", (TypeError, NotImplementedError), "sparse"),
        ("fftshift(x, 2)", IndexError, "out of range"),
    ],
)
def test_bad_arguments(call, error, text):
    with pytest.raises(error, match=text) as raised:
        eval(f"pyth.fft.{call}", {"pyth": pyth, "x": pyth.ones(2, 4)})
    assert str(raised.value).startswith(f"fft.{call.partition('(')[0]}: ")


@pytest.mark.parametrize("dim", [None, 0, -1, (2, 0), ()])
def test_shifts(dim):
    array = np.arange(30).reshape(3, 2, 5)
    shifted = pyth.fft.fftshift(pyth.from_numpy(array), dim)
    assert shifted.tolist() == (array if dim == () else np.fft.fftshift(array, dim)).tolist()
    assert pyth.fft.ifftshift(shifted, dim).tolist() == array.tolist()


@pytest.mark.parametrize("kind", KINDS)
def test_first_and_second_derivatives(kind, torch):
    def derivatives(library, array, sizes, norm):
        x = library.tensor(array, requires_grad=True)
        y = getattr(library.fft, f"{kind}n")(x, sizes, (2, 0)[-len(sizes) :], norm)
        y = library.view_as_real(y * 1) if y.is_complex() else y
        weights = library.tensor(noise(y.shape, "float64", 1))
        (first,) = library.autograd.grad((y**3 * weights).sum(), x, create_graph=True)
        (second,) = library.autograd.grad(first, x, library.tensor(array))
        return [(each.detach() * 1).numpy() for each in (first, second)]

    for dtype, sizes in itertools.product(dtypes_for(kind)[1::2], [(4,), (9,), (2, 1), (5, 2)]):
        case = noise((4, 2, 3), dtype), sizes, NORMS[sum(sizes) % 4]
        np.testing.assert_allclose(derivatives(pyth, *case), derivatives(torch, *case), atol=1e-9)


def test_several_python_threads():
    x = pyth.from_numpy(noise((64, 512), "complex64"))
    expected, agreed = pyth.fft.fft2(x), []

    def work():
        agreed.extend(pyth.fft.fft2(x).equal(expected) for _ in range(10))

    threads = [threading.Thread(target=work) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert agreed == [True] * 40


def test_numpy_loads_at_the_first_transform_and_a_forked_child_computes():
    program = """
        import os, sys, pyth
        pyth.set_num_threads(2)
        pyth.fft.fftshift(pyth.fft.fftfreq(4)), pyth.signal.windows.nuttall(4)
        print("numpy" in sys.modules, flush=True)
        x = pyth.ones(512, 1024)
        pyth.fft.rfft(x)
        if os.fork() == 0:
            os._exit(pyth.fft.rfft(x)[-1, 0].item() != 1024)
        print(os.wait()[1])
    """
    assert run_python(program).split() == ["False", "0"]


def test_a_kernel_without_memory_raises_on_any_thread():
    program = """
        import resource, pyth
        pyth.set_num_threads(2)
        pyth.fft.fft(pyth.ones(512, 1024))
        x = pyth.ones(2, 2_000_003, dtype=pyth.complex64)
        out = pyth.empty_like(x)
        used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + (8 << 20), -1))
        try:
            pyth.fft.fft(x, out=out)
        except MemoryError:
            print(pyth.fft.fft(pyth.ones(2)).tolist() == [2, 0])
    """
    assert run_python(program) == "True"


def test_the_public_functions_serve_where_the_ufuncs_are_unknown():
    program = """
        import numpy as np, pyth
        np.__version__ = "99.0"
        array = np.random.default_rng(0).random((40, 70, 3))
        for name in "fft ifft rfft irfft fftn ifftn rfftn irfftn hfft ihfft".split():
            for dtype, bound in (pyth.float32, 1e-4), (pyth.float64, 1e-12):
                found = getattr(pyth.fft, name)(pyth.tensor(array, dtype=dtype), norm="ortho")
                assert found.dtype.to_real() is dtype
                assert abs(found.numpy() - getattr(np.fft, name)(array, norm="ortho")).max() < bound

        def interrupt(*arguments, **keywords):
            raise KeyboardInterrupt

        np.fft.fft = interrupt
        try:
            pyth.fft.fftn(pyth.tensor(array))
        except KeyboardInterrupt:
            print("interrupted")
    """
    assert run_python(program) == "interrupted"
