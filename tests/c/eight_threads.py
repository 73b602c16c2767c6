"""Eight threads share tensors, a generator and exports. tests/c runs it under the sanitizer."""

import contextlib
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np

import pyth

THREADS, ROUNDS = 8, int(sys.argv[1])
SIDE = 256  # large enough to release the GIL

values = np.random.default_rng(0).integers(0, 9, (SIDE, SIDE)).astype("float32")
shared, rows = pyth.tensor(values), pyth.zeros(THREADS, SIDE, SIDE)
leaf = pyth.ones(SIDE, SIDE, requires_grad=True)
moving = pyth.tensor(values)
generator, start = pyth.Generator().manual_seed(1), threading.Barrier(THREADS)
passed_on = []


def read_together():
    assert np.array_equal(shared.t().double(), values.T)
    assert np.array_equal(shared.sum(0), values.sum(0))
    assert np.array_equal(shared.sort(1).values, np.sort(values))
    assert np.array_equal(shared[shared > 4], values[values > 4])
    assert np.array_equal(shared @ shared[0], values @ values[0])


def export_and_resize():
    """An export may end on any thread, and the memory moves only when none is left."""
    passed_on.append(pyth.from_dlpack(np.from_dlpack(moving)))
    assert passed_on.pop(0).sum().item() == moving.t().sum().item() == values.sum()
    with contextlib.suppress(BufferError):
        moving.storage().resize_(len(moving.storage()) + 5000)


def work(place):
    start.wait()
    draws = []
    for _ in range(ROUNDS):
        read_together()
        export_and_resize()
        rows[place].add_(shared)
        (leaf * shared).sum().backward()
        draws.append(pyth.rand(SIDE * SIDE, generator=generator).numpy().tobytes())
    return draws


pyth.set_num_threads(3)
sys.setswitchinterval(1e-4)
with ThreadPoolExecutor(THREADS) as pool:
    drawn = [run for draws in pool.map(work, range(THREADS)) for run in draws]

assert (rows.numpy() == ROUNDS * values).all()
assert np.array_equal(leaf.grad, THREADS * ROUNDS * values)
words = np.random.RandomState(1).randint(0, 2**32, (len(drawn), SIDE * SIDE), "uint32")
assert set(drawn) == {run.tobytes() for run in (words % 2**24 / 2**24).astype("float32")}
print(len(moving.storage().resize_(1)))
