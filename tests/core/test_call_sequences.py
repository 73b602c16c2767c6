"""Random sequences of views, resizes, exports, releases and writes, against a NumPy model.

PYTH_TEST_SEEDS=100:5000 runs that range of seeds. Each is one sequence, and a failure names it.
"""

import contextlib
import math
import os
import random
from collections import Counter
from dataclasses import dataclass

import numpy as np
import pytest
from support import assert_same, noise
from support.view_steps import legal_step, random_shape

import pyth

SEEDS = range(*map(int, os.environ.get("PYTH_TEST_SEEDS", "0:100").split(":")))
STEPS, MOST_TENSORS, MOST_EXPORTS = 100, 7, 3
TYPES = ["uint8", "int16", "int64", "float32", "float64"]
WITHOUT_THE_GIL = [3, 150, 80]

EXPORTS = {
    "numpy": lambda tensor: tensor.numpy(),
    "memoryview": memoryview,
    "dlpack": np.from_dlpack,
    "unused capsule": lambda tensor: tensor.__dlpack__(),
}
LOANS = {
    "from_numpy": lambda tensor: pyth.from_numpy(tensor.numpy()),
    "from_dlpack": lambda tensor: pyth.from_dlpack(tensor.__dlpack__()),
}
# What pyth does to `a`, and the values that this leaves there.
WRITES = {
    "copy_": (lambda a, b: a.copy_(b), lambda a, b: b),
    "assignment": (lambda a, b: a.__setitem__(..., b + 0), lambda a, b: b + 0),
    "add_": (lambda a, b: a.add_(b), np.add),
    "mul_": (lambda a, b: a.mul_(b), np.multiply),
    "out": (lambda a, b: pyth.sub(b, a, out=a), lambda a, b: b - a),
    "where": (lambda a, b: pyth.where(a > b, a, b, out=a), lambda a, b: np.where(a > b, a, b)),
    "mask": (lambda a, b: a.masked_scatter_(pyth.tensor(True), b), lambda a, b: b),
}


@dataclass(eq=False)
class Memory:
    values: np.ndarray


@dataclass(eq=False)
class Handle:
    """A tensor or an export. NumPy makes the same views of `cells`, its places in the memory."""

    real: object
    memory: Memory
    cells: np.ndarray
    pins: bool = False

    def __post_init__(self):
        self.cells = np.asarray(self.cells)

    @property
    def fits(self):
        return self.cells.max(initial=-1) < self.memory.values.size

    @property
    def values(self):
        return np.asarray(self.memory.values[self.cells])


def packed_cells(shape, offset=0):
    return np.arange(offset, offset + math.prod(shape)).reshape(shape)


class Sequence:
    def __init__(self, seed, outcomes):
        self.rng, self.outcomes = random.Random(seed), outcomes
        self.type = self.rng.choice(TYPES)
        self.tensors, self.exports, self.history = [], [], []

    def run(self):
        steps = [self.view] * 3 + [self.write] * 3 + [self.drop_export] * 2
        steps += [self.create, self.clone, self.fill, self.export, self.borrow, self.release]
        steps += [self.resize, self.resize_storage, self.repoint, self.write_outside]
        for _ in range(STEPS):
            step = self.rng.choice(steps) if self.tensors else self.create
            self.history.append(step.__name__)
            step(self.rng.choice(self.tensors) if self.tensors else None)
            del self.tensors[:-MOST_TENSORS], self.exports[:-MOST_EXPORTS]
            self.check()

    def check(self):
        for handle in self.tensors:
            assert handle.real.shape == handle.cells.shape
            if handle.fits:
                assert_same(handle.real, handle.values)
            else:
                with pytest.raises(ValueError, match="its storage has"):
                    handle.real.sum()
        for handle in self.exports:
            if isinstance(handle.real, (np.ndarray, memoryview)):
                assert_same(handle.real, handle.values)

    def attempt(self, refusal, call):
        """Give whether the call went through, which it must unless a refusal is due."""
        self.outcomes[self.history[-1], refusal] += 1
        with pytest.raises(refusal) if refusal else contextlib.nullcontext():
            call()
        return not refusal

    def is_pinned(self, memory):
        return any(h.pins and h.memory is memory for h in self.tensors + self.exports)

    def owners(self):
        """Tensors that hold their memory's own storage. An empty one may have none."""
        return [h for h in self.tensors if not h.pins and h.cells.size]

    def create(self, _):
        shape = WITHOUT_THE_GIL if self.rng.random() < 0.02 else random_shape(self.rng)
        values = noise(math.prod(shape), self.type, self.rng.randrange(99)).copy()
        tensor = pyth.tensor(values).view(shape)
        self.tensors.append(Handle(tensor, Memory(values), packed_cells(shape)))

    def clone(self, handle):
        if handle.fits:
            copy = handle.real.clone(memory_format=pyth.contiguous_format)
            memory = Memory(handle.values.flatten())
            self.tensors.append(Handle(copy, memory, packed_cells(handle.cells.shape)))

    def view(self, handle):
        if not handle.cells.size:
            return
        method, arguments, cells = legal_step(self.rng, handle.cells)
        if method == "contiguous" or cells.size > 10**5:
            return
        if method == "reshape":
            if np.any(np.diff(cells.ravel()) != 1):
                return  # it may copy
            method = "view"
        view = getattr(handle.real, method)(*arguments)
        self.tensors.append(Handle(view, handle.memory, cells, handle.pins))

    def any_view(self, shape):
        """Strides at random, most often into memory that the destination shares."""
        for owner in self.rng.sample(self.owners(), len(self.owners())):
            strides = [self.rng.randint(0, 3) for _ in shape]
            cells = sum(map(np.multiply, np.indices(shape), strides), np.zeros(shape, int))
            if (room := owner.memory.values.size - cells.max(initial=0)) > 0:
                offset = self.rng.randrange(room)
                view = owner.real.as_strided(shape, strides, offset)
                return Handle(view, owner.memory, cells + offset)
        return None

    def write(self, handle):
        source = self.any_view(handle.cells.shape)
        if source is None or not handle.cells.size:
            return
        name = self.rng.choice(list(WRITES))
        call, model = WRITES[name]
        self.history[-1] = name
        is_legal = handle.fits and np.unique(handle.cells).size == handle.cells.size
        if self.attempt(None if is_legal else ValueError, lambda: call(handle.real, source.real)):
            handle.memory.values[handle.cells] = model(handle.values, source.values)

    def fill(self, handle):
        value = self.rng.randrange(100)
        if self.attempt(None if handle.fits else ValueError, lambda: handle.real.fill_(value)):
            handle.memory.values[handle.cells] = value

    def share(self, handle, ways, holders):
        way = ways[self.rng.choice(list(ways))]

        def make():
            holders.append(Handle(way(handle.real), handle.memory, handle.cells, pins=True))

        if handle.cells.size:
            self.attempt(None if handle.fits else ValueError, make)

    def export(self, handle):
        self.share(handle, EXPORTS, self.exports)

    def borrow(self, handle):
        self.share(handle, LOANS, self.tensors)

    def write_outside(self, _):
        for handle in self.exports:
            if isinstance(handle.real, np.ndarray) and handle.real.flags.writeable:
                handle.real[...] = handle.memory.values[handle.cells] = self.rng.randrange(100)

    def drop_export(self, _):
        if self.exports:
            self.exports.remove(self.rng.choice(self.exports))

    def release(self, handle):
        self.tensors.remove(handle)
        if self.rng.random() < 0.5:
            handle.real.release()

    def adopt_size(self, handle, size):
        """Follow a resize, and give the new cells values."""
        kept, value = handle.memory.values[:size], self.rng.randrange(100)
        handle.real.storage()[kept.size :] = value
        handle.memory.values = np.append(kept, np.full(size - kept.size, value, self.type))

    def resize_storage(self, handle):
        old = handle.memory.values.size
        size = self.rng.choice([0, old // 2, old + 1, old + 500, self.rng.randrange(200)])
        if handle in self.owners() and size != old:
            refusal = BufferError if self.is_pinned(handle.memory) else None
            if self.attempt(refusal, lambda: handle.real.storage().resize_(size)):
                self.adopt_size(handle, size)

    def resize(self, handle):
        shape = tuple(random_shape(self.rng))
        if handle in self.owners() and shape != handle.cells.shape:
            cells = packed_cells(shape, handle.cells.min())
            grows = cells.max(initial=-1) >= handle.memory.values.size
            refusal = BufferError if grows and self.is_pinned(handle.memory) else None
            if self.attempt(refusal, lambda: handle.real.resize_(shape)):
                handle.cells = cells
                if grows:
                    self.adopt_size(handle, cells.max() + 1)

    def repoint(self, handle):
        others = [other for other in self.owners() if other.fits]
        if others and not handle.pins:
            other = self.rng.choice(others)
            handle.real.set_(other.real)
            handle.memory, handle.cells = other.memory, other.cells


@pytest.mark.timeout(0)  # the length is the caller's choice
def test_tensors_and_exports_follow_the_model():
    outcomes = Counter()
    for seed in SEEDS:
        sequence = Sequence(seed, outcomes)
        try:
            with np.errstate(all="ignore"):
                sequence.run()
        except (Exception, pytest.fail.Exception) as error:
            raise AssertionError(f"seed {seed}, after {sequence.history}") from error
    # Each kind of call has both gone through and been refused.
    assert len(outcomes) == 2 * (len(WRITES) + 5) or len(SEEDS) < 100, outcomes
