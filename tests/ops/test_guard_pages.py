"""Kernels work in whole cache lines, yet must touch nothing beyond their operands.

Every input and output lies against a page that cannot be read or written, so a stray access ends
the process. The cells between a strided output's elements must keep their values too.
"""

import ctypes
import functools
import mmap

import numpy as np
import pytest
from support import assert_same

import pyth

pytestmark = [
    pytest.mark.kernels,
    pytest.mark.parametrize("edge", ["first", "last"]),
    pytest.mark.parametrize("name", ["int8", "float16", "float32", "float64", "int64"]),
]

ROOM = 4 << 20
FILLER = 0x55
LENGTHS = [*range(1, 10), 15, 17, 31, 33, 63, 64, 65, 129, 515, 2051]


@functools.cache
def fenced_bytes(_slot):
    memory = np.frombuffer(mmap.mmap(-1, ROOM + 2 * mmap.PAGESIZE), np.uint8)
    protect = ctypes.CDLL(None).mprotect
    protect.argtypes = [ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int]
    for offset in (0, mmap.PAGESIZE + ROOM):
        assert protect(memory.ctypes.data + offset, mmap.PAGESIZE, 0) == 0
    return memory[mmap.PAGESIZE : -mmap.PAGESIZE]


def fenced(slot, edge, shape, strides, dtype):
    """An array whose first or last element touches a guard page, and all the bytes it spans."""
    size = np.dtype(dtype).itemsize
    span = size * (1 + int(np.dot(np.subtract(shape, 1), strides)))
    memory = fenced_bytes(slot)[:span] if edge == "first" else fenced_bytes(slot)[-span:]
    memory[:] = FILLER
    return np.ndarray(shape, dtype, memory, 0, [size * step for step in strides]), memory


def layouts():
    for n in LENGTHS:
        yield from [((1, n), (n, 1)), ((1, n), (2 * n, 2)), ((3, n), (n + 1, 1)), ((n, 3), (3, 1))]
        yield (n, 9), (1, n)
    yield from [((1, 70_001), (70_001, 1)), ((259, 131), (1, 259))]


def check(edge, function, reference, inputs, out_strides=None, exact=True):
    """`inputs` pairs values with strides. The outputs are row-major unless they are given some."""
    tensors = []
    for slot, (values, strides) in enumerate(inputs):
        array, _ = fenced(slot, edge, values.shape, strides, values.dtype)
        array[...] = values
        tensors.append(pyth.from_numpy(array))
    expected = reference(*(values for values, _ in inputs))
    expected = expected if isinstance(expected, tuple) else (expected,)
    outputs = []
    for slot, wanted in enumerate(expected, len(inputs)):
        strides = out_strides or (wanted.shape[1], 1)
        outputs.append(fenced(slot, edge, wanted.shape, strides, wanted.dtype))
    out = tuple(pyth.from_numpy(array) for array, _ in outputs)
    function(*tensors, out=out if len(out) > 1 else out[0])

    note = f"{function} of {[(values.shape, strides) for values, strides in inputs]}"
    for (array, memory), wanted in zip(outputs, expected, strict=True):
        if exact:
            assert_same(array, wanted, note)
        else:
            limits = np.finfo(array.dtype)
            assert np.allclose(array, wanted, 8 * limits.eps, limits.tiny), note
        array[..., None].view(np.uint8)[...] = FILLER
        assert (memory == FILLER).all(), note


def cases(name):
    """Small integers, on which every order of adding agrees."""
    rng = np.random.default_rng(6)
    for shape, strides in layouts():
        yield rng.integers(1, 8, shape).astype(name), strides


def test_pointwise(name, edge):
    for a, strides in cases(name):
        first, flipped = (a, strides), (a[::-1, ::-1], strides)
        row, column = (a[:1], (1, 1)), (a[:, :1], (1, 1))
        check(edge, pyth.neg, np.negative, [first], strides)
        check(edge, pyth.fmod, np.fmod, [first, flipped], strides)
        check(edge, pyth.add, np.add, [first, row], strides)
        check(edge, pyth.lt, np.less, [column, first])
        check(edge, pyth.mul, np.multiply, [first, (a.astype("uint8"), (a.shape[1], 1))], strides)
        check(edge, pyth.where, np.where, [(a > 3, strides), first, row], strides)
        if "float" in name:
            check(edge, pyth.sin, np.sin, [first], strides, exact=False)


def test_pointwise_in_place(name, edge):
    for a, strides in cases(name):
        array, _ = fenced(0, edge, a.shape, strides, name)
        array[...] = a
        pyth.from_numpy(array).mul_(3).fmod_(5)
        assert_same(array, a * 3 % 5, f"{a.shape}, {strides}")


def test_fills(name, edge):
    for count in [*LENGTHS, ROOM // 8 - 1]:
        array, _ = fenced(0, edge, (count,), (1,), name)
        pyth.from_numpy(array).fill_(3)
        assert (array == 3).all(), count


def test_every_second_element_of_a_long_run(name, edge):
    count = ROOM // (2 * np.dtype(name).itemsize) - 1
    values = np.resize(np.arange(101).astype(name), (1, count))
    check(edge, lambda source, out: out.copy_(source), np.copy, [(values, (2 * count, 2))])


def test_pointwise_far_apart_or_in_many_short_dimensions(name, edge):
    rng = np.random.default_rng(7)
    for shape, strides, reordered in [
        ((3, 129), (650, 5), (1300, 9)),
        ((7, 2, 3, 2, 5), (60, 30, 10, 5, 1), (1, 7, 14, 42, 84)),
    ]:
        a, b = rng.integers(1, 8, (2, *shape)).astype(name)
        check(edge, pyth.add, np.add, [(a, strides), (b, reordered)], strides)
        check(edge, pyth.lt, np.less, [(a, strides), (b, reordered)], reordered)


def along(dim, name, *arguments, **keywords):
    return lambda tensor, out: getattr(pyth, name)(tensor, *arguments, dim, **keywords, out=out)


def wide_softmax(a, dim):
    powers = np.exp(a.astype("longdouble"))
    return (powers / powers.sum(dim, keepdims=True)).astype(a.dtype)


def check_reductions(edge, dim, operand):
    kept = {"axis": dim, "keepdims": True}
    dtype = operand[0].dtype
    wide = "float64" if dtype.kind == "f" else "int64"
    references = {
        "sum": lambda a: a.sum(dtype=wide, **kept),
        "amin": lambda a: a.min(**kept),
        "max": lambda a: (a.max(**kept), a.argmax(**kept)),
        "all": lambda a: a.all(**kept),
    }
    for function, reference in references.items():
        check(edge, along(dim, function, keepdim=True), reference, [operand])
    check(edge, along(dim, "cumsum"), lambda a: a.cumsum(dim, wide), [operand])
    if dtype.kind == "f":
        check(
            edge,
            along(dim, "var", correction=0, keepdim=True),
            lambda a: a.astype("longdouble").var(**kept).astype(dtype),
            [operand],
            exact=False,
        )
        check(edge, along(dim, "softmax"), lambda a: wide_softmax(a, dim), [operand], exact=False)


def test_reductions_and_scans(name, edge):
    for operand in cases(name):
        for dim in (0, 1):
            check_reductions(edge, dim, operand)


def check_order(edge, dim, operand):
    a = operand[0]
    length, order = a.shape[dim], a.argsort(dim, kind="stable")
    for function, ranks in [
        (along(dim, "sort"), range(length)),
        (along(dim, "topk", length // 2 + 1, largest=False), range(length // 2 + 1)),
        (along(dim, "median", keepdim=True), [(length - 1) // 2]),
    ]:
        positions = order.take(ranks, dim)
        check(
            edge, function, lambda a, at=positions: (np.take_along_axis(a, at, dim), at), [operand]
        )


def test_order(name, edge):
    for operand in cases(name):
        for dim in (0, 1):
            check_order(edge, dim, operand)


def test_counting(name, edge):
    for a, strides in cases(name):
        array, _ = fenced(0, edge, a.shape, strides, name)
        array[...] = a
        tensor = pyth.from_numpy(array)
        values, counts = tensor.unique(return_counts=True)
        assert [values.tolist(), counts.tolist()] == [
            found.tolist() for found in np.unique(a, return_counts=True)
        ]
        tallies = np.bincount(a[-1].astype("int64"), minlength=8)
        found = tensor[-1].histc(8, 0, 8) if "float" in name else tensor[-1].bincount(minlength=8)
        assert_same(found, tallies.astype(name if "float" in name else "int64"))
