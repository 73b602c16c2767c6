"""Helpers of the Python tests. Expected values here come from NumPy, never from pyth."""

import ctypes
import gc
import math
import mmap
import os
import subprocess
import sys
import textwrap
import zlib
from pathlib import Path

import numpy as np
import pytest

import pyth

LEGACY_NAMES = {
    "uint8": "Byte",
    "int8": "Char",
    "int16": "Short",
    "int32": "Int",
    "int64": "Long",
    "float16": "Half",
    "float32": "Float",
    "float64": "Double",
    "bool": "Bool",
}
TYPES = list(LEGACY_NAMES)
INTEGERS = [name for name in TYPES if "int" in name]
FLOATS = [name for name in TYPES if "float" in name]
# The TH interface never sees these.
WIDE_UNSIGNED = ["uint16", "uint32", "uint64"]
COMPLEX = ["complex64", "complex128"]
NUMPY_TYPES = [*TYPES, *WIDE_UNSIGNED, *COMPLEX]
CLASS_NAMES = LEGACY_NAMES | {name: f"UI{name[2:]}" for name in WIDE_UNSIGNED}
CLASS_NAMES |= {"complex64": "ComplexFloat", "complex128": "ComplexDouble"}
THREAD_COUNTS = (1, 2, 3)
SCALE = int(os.environ.get("PYTH_TEST_SCALE", "1"))  # multiplies the examples that Hypothesis tries

every_type = pytest.mark.parametrize("name", TYPES)


def tensor_class(name):
    return getattr(pyth, f"{CLASS_NAMES[name]}Tensor")


def storage_class(name):
    return getattr(pyth, f"{CLASS_NAMES[name]}Storage")


def counting(*shape, name="float32"):
    """A tensor of 0, 1, 2 ... in resizable memory of its own."""
    return pyth.tensor(np.arange(math.prod(shape)).astype(name).reshape(shape))


def geometry(tensor):
    """Works on PyTorch's tensors too."""
    return tuple(tensor.shape), tensor.stride(), tensor.storage_offset()


def snapshot(tensor):
    """All that a refused call must leave as it was."""
    return geometry(tensor), tensor.storage().data_ptr(), tensor.storage().tolist()


def seeded(*words):
    return np.random.default_rng(zlib.crc32(repr(words).encode()))


def noise(count, name, seed=0):
    """Finite values that vary in every byte. Long arrays repeat with a prime period, for speed."""
    rng, period = np.random.default_rng(seed), min(count, 10_007)
    if name == "bool":
        values = rng.random(period) < 0.5
    elif name in FLOATS:
        values = rng.uniform(-300, 300, period).astype(name)
    elif name in COMPLEX:
        values = rng.uniform(-300, 300, 2 * period).view("complex128").astype(name)
    else:
        limits = np.iinfo(name)
        values = rng.integers(limits.min, limits.max, period, name, endpoint=True)
    return np.tile(values, -(-count // period))[:count] if count else values


def protected(array):
    """A read-only copy, in pages that the processor itself refuses to write."""
    pages = mmap.mmap(-1, max(array.nbytes, 1))
    copy = np.frombuffer(pages, array.dtype, array.size).reshape(array.shape)
    copy[...] = array
    address, length = ctypes.c_void_p(copy.ctypes.data), ctypes.c_size_t(len(pages))
    assert ctypes.CDLL(None).mprotect(address, length, mmap.PROT_READ) == 0
    return np.frombuffer(memoryview(pages).toreadonly(), array.dtype, array.size).reshape(
        copy.shape
    )


def random_layout(rng, shape, name):
    """An array of noise whose dimensions lie in any order in memory, some with gaps."""
    order = rng.permutation(len(shape)) if rng.random() < 0.5 else np.arange(len(shape))
    steps = rng.choice([1, 1, 1, 2], len(shape))
    room = [shape[d] * step for d, step in zip(order, steps, strict=True)]
    memory = noise(math.prod(room), name, rng.integers(1000)).reshape(room)
    return memory[(*(slice(None, None, step) for step in steps), ...)].transpose(np.argsort(order))


def convert(values, name):
    """What a copy gives: NumPy's cast, with pyth's rules where that is undefined or differs."""
    with np.errstate(all="ignore"):
        if values.dtype.kind == "c" and name not in ("bool", *COMPLEX):
            values = values.real
        if values.dtype.kind == "f" and "int" in name:
            wide = np.iinfo("int64" if name in ("int64", "uint32", "uint64") else "int32")
            truncated = np.trunc(values.astype("float64"))
            if name == "uint64":
                truncated -= 2.0**64 * ((truncated >= 2.0**63) & (truncated < 2.0**64))
            fits = (truncated >= wide.min) & (truncated < -float(wide.min))
            values = np.where(fits, truncated, wide.min).astype(wide.dtype)
        elif name == "float16" and values.dtype != name:
            values = values.astype("float32")
        return values.astype(name)


def assert_same(actual, expected, note=""):
    """The same type, shape and bits, except that any NaN stands for any other."""
    actual, expected = np.asarray(actual), np.asarray(expected)
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape), note
    if actual.dtype.kind == "c":
        actual, expected = (np.stack([z.real, z.imag], -1) for z in (actual, expected))
    bits = f"u{actual.itemsize}"
    wrong = actual.view(bits) != expected.view(bits)
    if wrong.any() and actual.dtype.kind == "f":
        wrong &= ~(np.isnan(actual) & np.isnan(expected))
    if wrong.any():
        where = tuple(np.argwhere(wrong)[0].tolist())
        pytest.fail(
            f"{wrong.sum()} of {wrong.size} elements differ, first at {where}: "
            f"got {actual[where]!r}, expected {expected[where]!r}. {note}"
        )


def child_environment(**settings):
    """This process's environment, importing the same pyth. A setting of None is removed."""
    paths = [str(Path(pyth.__file__).parent.parent), os.environ.get("PYTHONPATH")]
    merged = {**os.environ, "PYTHONPATH": os.pathsep.join(filter(None, paths)), **settings}
    return {name: value for name, value in merged.items() if value is not None}


def run_python(code, timeout=120, **settings):
    """The output of a program in a fresh interpreter, which must exit cleanly."""
    done = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(code)],
        env=child_environment(**settings),
        capture_output=True,
        text=True,
        timeout=timeout,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def run_with_support(code, **options):
    """`run_python` for a program that imports these helpers."""
    path = f"import sys; sys.path.append({str(Path(__file__).parents[1])!r})"
    return run_python(f"{path}\n{textwrap.dedent(code)}", **options)


def resident_growth(work, count):
    """The bytes by which resident memory grows over `count` calls, once caches are warm."""

    def resident_after(calls):
        for _ in range(calls):
            work()
        gc.collect()
        return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE")

    before = resident_after(min(count, 5000))
    return resident_after(count) - before


def load_every_operation():
    """Import the modules that would wait for their first use."""
    for namespace in (pyth, pyth.Tensor, pyth.linalg, pyth.fft, pyth.nn.functional):
        for name in dir(namespace):
            getattr(getattr(namespace, name, None), "__name__", None)
