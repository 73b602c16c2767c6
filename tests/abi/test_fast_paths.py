"""Short operands take a fast path, which must keep the bits and the rules of the general one."""

import math
from ctypes import c_void_p
from fractions import Fraction

import numpy as np
import pytest
from abi.calls import DTYPES, FLOATS, INTEGERS, UNTOUCHED

every_type = pytest.mark.parametrize("element", DTYPES)

COUNTS = [*range(1, 70), 100, 127, 255, 256, 257]


def awkward(th, count, nonzero=False):
    """Floats with every bit in use, and integers of any magnitude, with the extremes."""
    if th.element in FLOATS:
        return th.rng.standard_normal(count).astype(th.dtype)
    limits = np.iinfo(th.dtype)
    values = th.rng.integers(limits.min, limits.max, count, th.dtype, endpoint=True)
    values >>= th.rng.integers(th.rng.integers(limits.bits), limits.bits, count, th.dtype)
    if th.rng.random() < 0.5:
        extremes = np.array([limits.min, limits.max, -1, 1], np.int64).astype(th.dtype)
        values = np.where(th.rng.random(count) < 0.3, th.rng.choice(extremes, count), values)
    return np.where(values == 0, 1, values).astype(th.dtype) if nonzero else values


def quotient(a, b):
    if a.dtype.kind == "f":
        return a / b
    pairs = zip(a.tolist(), np.broadcast_to(b, a.shape).tolist(), strict=True)
    exact = [abs(x) // abs(y) * (1 if (x < 0) == (y < 0) else -1) % 2**64 for x, y in pairs]
    return np.array(exact, np.uint64).astype(a.dtype)


def scaled_sum(a, p, b):
    """With one rounding, which exact fractions give."""
    if a.dtype.kind != "f":
        return a + p * b
    exact = [
        Fraction(x) + Fraction(p.item()) * Fraction(y)
        for x, y in zip(a.tolist(), b.tolist(), strict=True)
    ]
    return np.array([float(each) for each in exact], a.dtype)


# The name in THVector and in THTensor, the arguments after the output in each, and the result.
OPERATIONS = [
    ("adds", "add", "ap", "ap", lambda a, b, p: a + p),
    (None, "sub", "", "ap", lambda a, b, p: a - p),
    ("muls", "mul", "ap", "ap", lambda a, b, p: a * p),
    ("divs", "div", "ap", "ap", lambda a, b, p: quotient(a, p)),
    ("cadd", "cadd", "abp", "apb", lambda a, b, p: scaled_sum(a, p, b)),
    ("cmul", "cmul", "ab", "ab", lambda a, b, p: a * b),
    ("cdiv", "cdiv", "ab", "ab", lambda a, b, p: quotient(a, b)),
    ("copy", "copy", "a", "a", lambda a, b, p: a),
    ("fill", "fill", "p", "p", lambda a, b, p: np.full_like(a, p)),
    (None, "cmax", "", "ab", lambda a, b, p: np.maximum(a, b)),
    (None, "cminValue", "", "ap", lambda a, b, p: np.minimum(a, p)),
]


def operands(th, count):
    return awkward(th, count), awkward(th, count, True), awkward(th, 1, True)[0]


@every_type
@pytest.mark.parametrize(
    ("name", "order", "result"), [(v, o, r) for v, _, o, _, r in OPERATIONS if v]
)
def test_vectors_of_every_length_however_they_overlap(th, name, order, result):
    for count in COUNTS:
        for shift in (0, 1, -1, count - 1, 1 - count, count):
            a, b, p = operands(th, count)
            memory, start = np.full(3 * count + 2, UNTOUCHED, th.dtype), count + 1
            shared = th.rng.choice(list("ab"))
            given = {"a": a, "b": b, "p": p.item()}
            memory[start + shift :][:count] = given[shared]
            given[shared], expected = memory[start + shift :], memory.copy()
            expected[start:][:count] = result(a, b, p)
            th.call(name, memory[start:], *(given[each] for each in order), count, family="Vector")
            assert memory.tobytes() == expected.tobytes(), (count, shift)


@every_type
@pytest.mark.parametrize(("name", "order", "result"), [(t, o, r) for _, t, _, o, r in OPERATIONS])
def test_tensors_that_are_one_span(th, name, order, result):
    for count in COUNTS:
        a, b, p = operands(th, count)
        layouts = th.rng.choice(["dense", "gapped"], 3, p=[0.7, 0.3])
        out, first, second = (th.tensor(*pair) for pair in zip((a, a, b), layouts, strict=True))
        given = {"a": out if count % 3 == 0 else first, "b": second, "p": p.item()}
        th.call(name, out, *(given[each] for each in order))
        assert out.array.tobytes() == result(a, b, p).tobytes(), count
        out.array[...] = UNTOUCHED
        assert (out.storage_elements == UNTOUCHED).all()


@pytest.mark.parametrize("element", INTEGERS)
def test_a_zero_divisor_is_found_wherever_it_is(th):
    for count in range(1, 40):
        for at in range(count):
            out, divisors = np.ones(count, th.dtype), np.full(count, 2, th.dtype)
            divisors[at] = 0
            th.call("cdiv", out, out, divisors, count, family="Vector", error="general")
            assert out.all()
        th.call("divs", out, out, 0, count, family="Vector", error="general")
        th.call("cdiv", out, out, th.tensor(divisors, "gapped"), error="general")


def spaced(values, step):
    """Memory that holds the values as BLAS takes them, and a view of them there."""
    memory = np.full(len(values) * abs(step) + 1, UNTOUCHED, values.dtype)
    view = memory[: (len(values) - 1) * abs(step) + 1][::step]
    view[:] = values
    return memory, view


def dot_in_order(a, b):
    return np.cumsum(a * b, dtype=a.dtype)[-1]


@every_type
@pytest.mark.parametrize("steps", [(1, 1), (1, 3), (2, 1), (-1, 1), (2, -3), (-1, -1)])
def test_blas_vectors(th, steps):
    for count in COUNTS:
        a, b, p = operands(th, count)
        for name, number, after_x, after_y in [
            ("axpy", [p.item()], a, scaled_sum(b, p, a)),
            ("copy", [], a, a),
            ("swap", [], b, a),
            ("dot", [], a, b),
            ("scal", [p.item()], a * p, b),
            ("scal", [0], np.zeros_like(a), b),
        ]:
            (x, _), (y, _) = spaced(a, steps[0]), spaced(b, steps[1])
            arrays = [x, steps[0], y, steps[1]][: 2 if name == "scal" else 4]
            returned = th.call(name, count, *number, *arrays, family="Blas")
            assert x.tobytes() == spaced(after_x, steps[0])[0].tobytes(), (name, count)
            assert y.tobytes() == spaced(after_y, steps[1])[0].tobytes(), (name, count)
            assert name != "dot" or returned == dot_in_order(a, b)


@every_type
@pytest.mark.parametrize("step", [2, 3, -3])
def test_blas_vectors_that_interleave(th, step):
    """A shift by a whole step makes them meet, and the source is then read as it was."""
    for count in (2, 5, 40):
        for shift in range(-abs(step), abs(step) + 1):
            before, p = awkward(th, (count + 2) * abs(step)), awkward(th, 1)[0]
            to = abs(step) + (np.arange(count) * abs(step))[:: np.sign(step)]
            for name, number, result in [
                ("copy", [], before[to + shift]),
                ("axpy", [p.item()], scaled_sum(before[to], p, before[to + shift])),
            ]:
                memory, expected = before.copy(), before.copy()
                expected[to] = result
                x, y = memory[abs(step) + shift :], memory[abs(step) :]
                th.call(name, count, *number, x, step, y, step, family="Blas")
                assert memory.tobytes() == expected.tobytes(), (name, count, shift)


@every_type
def test_tensor_sums_and_dot_products(th):
    wide = th.dtype if th.element in FLOATS else np.int64
    for count in COUNTS:
        a, b, _ = operands(th, count)
        dense, gapped = th.tensor(a), th.tensor(b, "gapped")
        assert th.call("dot", dense, gapped) == dot_in_order(a.astype(wide), b.astype(wide))
        if th.element in INTEGERS:
            assert th.call("sumall", gapped) == b.sum(dtype=wide)
        else:
            total = th.call("sumall", dense)
            assert total == pytest.approx(math.fsum(a), abs=1e-13)
            assert total / count == th.call("meanall", dense)  # which takes the general path


@every_type
@pytest.mark.parametrize("layout", ["dense", "transposed", "gapped"])
def test_small_matmuls_have_the_bits_of_a_batch_of_one(th, layout):
    for m, k, n in [
        (1, 1, 1),
        (3, 4, 5),
        (1, 7, 20),
        (20, 7, 1),
        (9, 1, 17),
        (10, 10, 10),
        (2, 40, 30),
    ]:
        x, a, b = (awkward(th, r * c).reshape(r, c) for r, c in [(m, n), (m, k), (k, n)])
        for beta in (0, 3):
            x_, a_, b_, out = (th.tensor(each, layout) for each in (x, a, b, x))
            th.call("addmm", out, beta, x_, 2, a_, b_)
            wide = np.float64 if th.element in FLOATS else th.dtype
            th.assert_equal(out.array, beta * x.astype(wide) + 2 * a.astype(wide) @ b, 100)
            if m * k * n <= 400:  # BLAS may take the larger ones, and its bits follow the layout
                batched = th.tensor()
                th.call("baddbmm", batched, beta, x[None], 2, a[None], b[None])
                assert out.array.tobytes() == batched.array.tobytes()


@every_type
@pytest.mark.parametrize(("name", "order", "result"), [(t, o, r) for _, t, _, o, r in OPERATIONS])
def test_small_tensors_of_any_layout_on_one_storage(th, name, order, result):
    def view_of(memory, shape, may_repeat):
        strides, room = np.zeros_like(shape), 1
        for dim in th.rng.permutation(len(shape)):
            strides[dim] = 0 if may_repeat and th.rng.random() < 0.2 else room
            room = room * shape[dim] + th.rng.choice([0, 0, 3])
        view, geometry = th.tensor(), (th.sizes(*shape.tolist()), th.sizes(*strides.tolist()))
        th.call("setStorage", view, c_void_p(memory.fields.storage), th.rng.integers(9), *geometry)
        return view

    memory = th.tensor(np.ones(3000, th.dtype))
    values = awkward(th, len(memory.storage_elements), True)
    for _ in range(40):
        shape = th.rng.choice([1, 2, 3, 4, 11], th.rng.integers(1, 4))
        out, first, second = (view_of(memory, shape, at > 0) for at in range(3))
        p = awkward(th, 1, True)[0]
        memory.storage_elements[:] = values
        expected = result(first.array.flatten(), second.array.flatten(), p)
        before = out.array.copy()
        given = {"a": first, "b": second, "p": p.item()}
        th.call(name, out, *(given[each] for each in order))
        assert out.array.tobytes() == expected.tobytes(), (shape, out.strides)
        out.array[...] = before
        assert memory.storage_elements.tobytes() == values.tobytes()
