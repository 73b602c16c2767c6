"""A storage with many saved values still tells exactly which of them a write touched."""

import time
import timeit

import numpy as np
import pytest

import pyth


def fails(result):
    try:
        result.sum().backward(retain_graph=True)
    except RuntimeError:
        return True
    return False


@pytest.mark.parametrize("seed", range(6))
def test_only_the_touched_values_fail(seed):
    rng = np.random.default_rng(seed)
    offsets = np.arange(7 * 40 * 50).reshape(7, 40, 50)
    buffer, weight = pyth.zeros(offsets.shape), pyth.ones((), requires_grad=True)

    def random_key(full_dim):
        starts = [int(rng.integers(size)) for size in offsets.shape]
        key = [slice(at, at + int(rng.integers(1, 4)), int(rng.integers(1, 3))) for at in starts]
        key[full_dim] = slice(None)
        return tuple(key)

    saved = []
    for step in range(1500):
        key = random_key((seed + step // 500) % 3)
        saved.append([buffer[key] * weight, set(offsets[key].flat), False])
        if step % 3 == 0:
            del saved[rng.integers(len(saved))]
        key = (
            random_key(step % 3) if step % 20 == 0 else tuple(map(int, rng.integers(offsets.shape)))
        )
        buffer[key].fill_(1)
        written = set(np.ravel(offsets[key]))
        for item in saved:
            item[2] = item[2] or not written.isdisjoint(item[1])
    assert [fails(result) for result, _, _ in saved] == [touched for _, _, touched in saved]
    buffer.storage().fill_(0)
    assert all(fails(result) for result, _, _ in saved)


@pytest.mark.parametrize("dim", [0, 1])
def test_time_is_nearly_linear(dim):
    def seconds(count):
        buffer = pyth.zeros((4, count) if dim else (count, 4))
        weight, results = pyth.ones(4, requires_grad=True), []

        def save_each():
            for i in np.random.default_rng(0).permutation(count).tolist() * 2:
                results.append(buffer.select(dim, i).fill_(1) * weight)

        # timeit pauses the collector, whose cost depends on the tests that ran before.
        spent = timeit.timeit(save_each, timer=time.process_time, number=1)
        assert [fails(results[i]) for i in (0, count - 1, count, -1)] == [True, True, False, False]
        return spent

    assert min(seconds(16_000) for _ in range(3)) < 64 * seconds(1000)
