"""cat, stack, flip, roll and repeat, against PyTorch and NumPy."""

import itertools
import math

import numpy as np
import pytest
from hypothesis import strategies as st
from support import (
    THREAD_COUNTS,
    TYPES,
    assert_same,
    counting,
    every_type,
    noise,
    random_layout,
    snapshot,
)
from support.strategies import dims, for_all, rngs, shapes

import pyth

pytestmark = pytest.mark.kernels


SIZES = (1, 2, 3, 4, 5, 17, 0, 1, 2, 3)


def both(torch, array):
    if array.size == 0:
        return pyth.tensor(array).clone(memory_format=pyth.contiguous_format), torch.tensor(array)
    return pyth.from_numpy(array), torch.from_numpy(array)


def assert_alike(ours, theirs, note=""):
    """The same values, and the same strides where they matter."""
    assert_same(ours, theirs, note)
    if theirs.numel():
        dims = [d for d, size in enumerate(theirs.shape) if size > 1]
        assert [ours.stride(d) for d in dims] == [theirs.stride(d) for d in dims], note


@every_type
@pytest.mark.parametrize("op", ["cat", "stack"])
@for_all(60, rng=rngs, data=st.data())
def test_cat_and_stack_agree_with_pytorch(torch, name, op, rng, data):
    shape = list(data.draw(shapes(4, SIZES, int(op == "cat"))))
    dim, pairs = data.draw(dims(len(shape) + (op == "stack"))), []
    for length in data.draw(shapes(4, (1, 2, 3, 4, 0), 1)):
        if op == "cat":
            shape[dim] = length
        own = [0] if op == "cat" and rng.random() < 0.1 else shape
        pairs.append(both(torch, random_layout(rng, own, name)))
    ours, theirs = zip(*pairs, strict=True)
    assert_alike(getattr(pyth, op)(ours, dim), getattr(torch, op)(theirs, dim))


@pytest.mark.parametrize("op", ["cat", "concat", "stack"])
def test_types_are_promoted_and_out_is_accepted_as_in_pytorch(torch, op):
    for first, second in itertools.product(TYPES, TYPES):
        arrays = [np.arange(6).astype(name).reshape(2, 3) for name in (first, second)]
        ours, theirs = zip(*(both(torch, array) for array in arrays), strict=True)
        assert_same(getattr(pyth, op)(ours, axis=1), getattr(torch, op)(theirs, axis=1))

        out, peer_out = ours[1][:0].clone(), theirs[1].new_empty(0)
        try:
            getattr(torch, op)([theirs[0]] * 2, out=peer_out)
        except TypeError:
            with pytest.raises(TypeError, match="out is"):
                getattr(pyth, op)([ours[0]] * 2, out=out)
        else:
            assert getattr(pyth, op)([ours[0]] * 2, out=out) is out
            assert_same(out, peer_out)


@pytest.mark.parametrize("shape", [(2, 3, 4, 5), (2, 4, 1, 5, 3), (1, 2, 1, 1), (3, 1, 1, 1)])
def test_channels_last_is_kept_as_in_pytorch(torch, shape):
    order = (0, -1, *range(1, len(shape) - 1))
    flat = both(torch, noise(math.prod(shape), "float32"))
    ours, theirs = (tensor.view(shape).permute(order) for tensor in flat)
    for dim in range(len(shape)):
        assert_alike(pyth.cat([ours, ours], dim), torch.cat([theirs, theirs], dim))
        assert_alike(pyth.stack([ours, ours], dim), torch.stack([theirs, theirs], dim))
        assert_alike(ours.flip(dim), theirs.flip(dim))
        if ours.size(dim) > 1:
            assert_alike(ours.roll(1, dim), theirs.roll(1, dim))


def test_out_of_the_right_shape_keeps_its_strides():
    memory = pyth.zeros(2, 4)
    pyth.stack([counting(2), pyth.ones(2)], out=memory[:, ::2].t())
    assert memory.tolist() == [[0, 0, 1, 0], [1, 0, 1, 0]]


def test_out_may_overlap_or_be_an_input():
    tensor = counting(5)
    pyth.cat([tensor[3:], tensor[:3]], out=tensor)
    assert tensor.tolist() == [3, 4, 0, 1, 2]
    pyth.stack([tensor, tensor], 1, out=tensor)
    assert tensor.tolist() == [[3, 3], [4, 4], [0, 0], [1, 1], [2, 2]]
    array = np.arange(4)
    pyth.cat([pyth.from_numpy(array[2:]), pyth.from_numpy(array[:2])], out=pyth.from_numpy(array))
    assert array.tolist() == [2, 3, 0, 1]


@every_type
@for_all(80, shape=shapes(4, SIZES), rng=rngs)
def test_flip_roll_and_repeat_agree_with_pytorch(torch, name, shape, rng):
    rank = len(shape)
    ours, theirs = both(torch, random_layout(rng, shape, name))
    axes = [d - rank * int(rng.integers(2)) for d in range(rank) if rng.random() < 0.6]
    assert_alike(pyth.flip(ours, axes), theirs.flip(axes), f"{shape} {axes}")

    axes += axes[:1]
    shifts = rng.integers(-20, 20, max(len(axes), 1)).tolist()
    assert_same(pyth.roll(ours, shifts, axes), theirs.roll(shifts, axes), f"{shape} {axes}")

    counts = rng.choice([0, 1, 1, 1, 2, 2, 3], rank + rng.integers(2)).tolist()
    assert_alike(ours.repeat(counts), theirs.repeat(counts), f"{shape} {counts}")


def test_ints_may_be_given_in_each_form():
    tensor = counting(2, 2)
    assert tensor.flip(0, 1).tolist() == tensor.flip(dims=[1, 0]).tolist() == [[3, 2], [1, 0]]
    assert tensor.roll(1, 1).tolist() == tensor.roll(shifts=[1], dims=[1]).tolist()
    assert tensor.repeat(1, 2).shape == tensor.repeat(repeats=(1, 2)).shape == (2, 4)


@pytest.mark.parametrize("shift", [2**63 - 1, -(2**63)])
def test_extreme_shifts_wrap(shift):
    assert_same(
        counting(7, name="int64").roll([shift] * 2, [0, 0]), np.roll(range(7), 2 * shift % 7)
    )


@pytest.mark.parametrize("name", ["uint8", "float16", "int32", "float64"])
@pytest.mark.parametrize("threads", THREAD_COUNTS)
def test_large_results_agree_with_numpy(name, threads, set_threads):
    set_threads(threads)
    for shape in [(1_100_003,), (701, 523), (3, 140_001), (211, 307, 3), (9001, 13)]:
        arrays = [noise(math.prod(shape), name, seed).reshape(shape) for seed in range(2)]
        tensors = [pyth.from_numpy(array) for array in arrays]
        every = tuple(range(len(shape)))
        for dim in every:
            assert_same(pyth.cat(tensors, dim), np.concatenate(arrays, dim))
            assert_same(pyth.stack(tensors, dim + 1), np.stack(arrays, dim + 1))
            assert_same(tensors[0].flip(dim), np.flip(arrays[0], dim))
            assert_same(tensors[0].roll(-100, dim), np.roll(arrays[0], -100, dim))
        assert_same(tensors[0].roll([2] * len(shape), every), np.roll(arrays[0], 2, every))
        assert_same(tensors[0].T.roll(77), np.roll(arrays[0].T, 77))
        assert_same(tensors[0].repeat([1] * (len(shape) - 1) + [3]), np.tile(arrays[0], 3))


@pytest.mark.parametrize("dim", [0, 1])
def test_thousands_of_inputs(dim):
    arrays = list(noise(3000 * 35, "float32").reshape(3000, 5, 7))
    tensors = [pyth.tensor(array) for array in arrays]
    assert_same(pyth.cat(tensors, dim), np.concatenate(arrays, dim))
    assert_same(pyth.stack(tensors, dim + 1), np.stack(arrays, dim + 1))
    tensors[-1].storage().resize_(99)  # no pin is left behind


HUGE = pyth.zeros(1).expand(2**62)


@pytest.mark.parametrize(
    ("call", "error", "named"),
    [
        (lambda t: pyth.cat([], out=t), ValueError, "at least one"),
        (lambda t: pyth.cat(t), TypeError, "FloatTensor"),
        (lambda t: pyth.cat([t, [1]]), TypeError, "input 1"),
        (lambda t: pyth.cat([t[0, 0]], out=t), ValueError, "0-dim"),
        (lambda t: pyth.cat([t, t[0]], out=t), ValueError, r"\(3,\)"),
        (lambda t: pyth.cat([t, t.t()], out=t), ValueError, r"\(3, 2\)"),
        (lambda t: pyth.cat([t, t], 2), IndexError, "dimension 2"),
        (lambda t: pyth.cat([t], 1, axis=1), TypeError, "both"),
        (lambda t: pyth.cat([t], out=[]), TypeError, "list"),
        (lambda t: pyth.cat([t, pyth.undefined()]), ValueError, "undefined"),
        (lambda t: pyth.cat([pyth.ones(2, 3)], out=t[0].expand(2, 3)), ValueError, "share"),
        (lambda t: pyth.cat([HUGE, HUGE], out=t), OverflowError, str(2**62)),
        (lambda t: pyth.stack([t, t[:1]], out=t), ValueError, r"\(1, 3\)"),
        (lambda t: pyth.stack([t], -4), IndexError, "-4"),
        (lambda t: pyth.stack([HUGE] * 4), OverflowError, str(2**62)),
        (lambda t: t.flip(0, -2), ValueError, "more than once"),
        (lambda t: t.flip(2), IndexError, "dimension 2"),
        (lambda t: t.flip(), TypeError, "ints"),
        (lambda t: t.roll((1, 2)), ValueError, r"\[1, 2\]"),
        (lambda t: t.roll(1, (0, 1)), ValueError, r"\[0, 1\]"),
        (lambda t: t.roll(1, 2), IndexError, "dimension 2"),
        (lambda t: t.roll(1.5), TypeError, "1.5"),
        (lambda t: t[0, 0].roll(1, 0), IndexError, "0-dim"),
        (lambda t: t.repeat(2), ValueError, "too few"),
        (lambda t: t.repeat(1, -1), ValueError, "-1"),
        (lambda t: t.repeat(2**62, 1), OverflowError, str(2**62)),
        (lambda t: t.repeat(2**40, 2**40), OverflowError, "overflows"),
    ],
)
def test_bad_call_is_refused_and_changes_nothing(call, error, named):
    tensor = counting(2, 3)
    before = snapshot(tensor)
    with pytest.raises(error, match=named):
        call(tensor)
    assert snapshot(tensor) == before


@pytest.mark.parametrize("harm", [pyth.Tensor.release, lambda t: t.storage().resize_(1)])
@pytest.mark.parametrize(
    "call",
    [
        lambda t, n: pyth.cat([t, t], n),
        lambda t, n: pyth.stack([t, t], n),
        lambda t, n: t.flip(n),
        lambda t, n: t.roll(n),
        lambda t, n: t.roll(1, n),
        lambda t, n: t.repeat(n, 2),
    ],
)
def test_operand_lost_while_an_int_is_read_is_an_error(call, harm):
    tensor = counting(2, 3)

    class One:
        def __index__(self):
            harm(tensor)
            return 1

    with pytest.raises(ValueError, match=r"undefined|storage"):
        call(tensor, One())
