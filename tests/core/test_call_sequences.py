"""Sequences of views, resizes, exports, releases and writes, against a NumPy model."""

import contextlib
import math
from dataclasses import dataclass

import numpy as np
import pytest
from hypothesis import strategies as st
from support import assert_same, noise
from support.strategies import SMALL_SIZES, for_all, one_of, shapes, view_steps

import pyth

STEPS, MAX_TENSORS, MAX_EXPORTS = 100, 7, 3
TYPES = ["uint8", "int16", "int64", "float32", "float64"]
SHAPES, VALUES = shapes(4, SMALL_SIZES), st.integers(0, 99)
RELEASES_THE_GIL = (3, 150, 80)

EXPORTS = {
    "numpy": lambda tensor: tensor.numpy(),
    "memoryview": memoryview,
    "dlpack": np.from_dlpack,
    "unused capsule": lambda tensor: tensor.__dlpack__(),
}
IMPORTS = {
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
CALLS = one_of(
    *("fill", "create", "clone", "export", "borrow", "release", "resize", "resize_storage", "set_"),
    *("write_outside", *["view"] * 3, *["write"] * 4, *["drop_export"] * 2),
)


@dataclass(eq=False)
class Memory:
    values: np.ndarray


@dataclass(eq=False)
class Handle:
    """A tensor or an export. NumPy makes the same views of `offsets`, which index the memory."""

    real: object
    memory: Memory
    offsets: np.ndarray
    pins: bool = False

    def __post_init__(self):
        self.offsets = np.asarray(self.offsets)

    @property
    def in_bounds(self):
        return self.offsets.max(initial=-1) < self.memory.values.size

    @property
    def values(self):
        return np.asarray(self.memory.values[self.offsets])


def contiguous_offsets(shape, start=0):
    return np.arange(start, start + math.prod(shape)).reshape(shape)


class Model:
    def __init__(self, draw, name, outcomes):
        self.draw, self.type, self.outcomes = draw, name, outcomes
        self.tensors, self.exports = [], []

    def choose(self, items):
        return items[self.draw(st.integers(0, len(items) - 1))]

    def step(self, call):
        self.call = call if self.tensors else "create"
        getattr(self, self.call)(self.choose(self.tensors) if self.tensors else None)
        del self.tensors[:-MAX_TENSORS], self.exports[:-MAX_EXPORTS]
        for handle in self.tensors:
            assert handle.real.shape == handle.offsets.shape
            if handle.in_bounds:
                assert_same(handle.real, handle.values)
            else:
                with pytest.raises(ValueError, match="its storage has"):
                    handle.real.sum()
        for handle in self.exports:
            if isinstance(handle.real, (np.ndarray, memoryview)):
                assert_same(handle.real, handle.values)

    def attempt(self, error, call):
        """Whether the call succeeded, which it must unless an error is expected."""
        self.outcomes.add((self.call, error))
        with pytest.raises(error) if error else contextlib.nullcontext():
            call()
        return not error

    def is_pinned(self, memory):
        return any(h.pins and h.memory is memory for h in self.tensors + self.exports)

    def owners(self):
        """Tensors that hold their memory's own storage. An empty one may have none."""
        return [h for h in self.tensors if not h.pins and h.offsets.size]

    def create(self, _):
        shape = RELEASES_THE_GIL if self.draw(st.integers(0, 49)) == 25 else self.draw(SHAPES)
        values = noise(math.prod(shape), self.type, self.draw(VALUES)).copy()
        tensor = pyth.tensor(values).view(shape)
        self.tensors.append(Handle(tensor, Memory(values), contiguous_offsets(shape)))

    def clone(self, handle):
        if handle.in_bounds:
            copy = handle.real.clone(memory_format=pyth.contiguous_format)
            memory = Memory(handle.values.flatten())
            self.tensors.append(Handle(copy, memory, contiguous_offsets(handle.offsets.shape)))

    def view(self, handle):
        if not handle.offsets.size:
            return
        method, arguments, offsets = self.draw(view_steps(handle.offsets))
        if method == "contiguous" or offsets.size > 10**5:
            return
        if method == "reshape":
            if np.any(np.diff(offsets.ravel()) != 1):
                return  # it may copy
            method = "view"
        view = getattr(handle.real, method)(*arguments)
        self.tensors.append(Handle(view, handle.memory, offsets, handle.pins))

    def write(self, handle):
        """The source has any strides, and often shares the destination's memory."""
        shape = handle.offsets.shape
        strides = self.draw(st.tuples(*[st.integers(0, 3)] * len(shape)))
        offsets = sum(map(np.multiply, np.indices(shape), strides), np.zeros(shape, int))
        owners = [h for h in self.owners() if h.memory.values.size > offsets.max(initial=0)]
        if not owners or not offsets.size:
            return
        owner = self.choose(owners)
        start = min(self.draw(VALUES), owner.memory.values.size - int(offsets.max()) - 1)
        source = Handle(owner.real.as_strided(shape, strides, start), owner.memory, offsets + start)
        self.call = self.draw(one_of(*WRITES))
        call, model = WRITES[self.call]
        is_legal = handle.in_bounds and np.unique(handle.offsets).size == handle.offsets.size
        if self.attempt(None if is_legal else ValueError, lambda: call(handle.real, source.real)):
            handle.memory.values[handle.offsets] = model(handle.values, source.values)

    def fill(self, handle):
        value = self.draw(VALUES)
        if self.attempt(None if handle.in_bounds else ValueError, lambda: handle.real.fill_(value)):
            handle.memory.values[handle.offsets] = value

    def share(self, handle, ways, holders):
        way = ways[self.draw(one_of(*ways))]

        def make():
            holders.append(Handle(way(handle.real), handle.memory, handle.offsets, pins=True))

        if handle.offsets.size:
            self.attempt(None if handle.in_bounds else ValueError, make)

    def export(self, handle):
        self.share(handle, EXPORTS, self.exports)

    def borrow(self, handle):
        self.share(handle, IMPORTS, self.tensors)

    def write_outside(self, _):
        for handle in self.exports:
            if isinstance(handle.real, np.ndarray) and handle.real.flags.writeable:
                handle.real[...] = handle.memory.values[handle.offsets] = self.draw(VALUES)

    def drop_export(self, _):
        if self.exports:
            self.exports.remove(self.choose(self.exports))

    def release(self, handle):
        self.tensors.remove(handle)
        if self.draw(st.booleans()):
            handle.real.release()

    def follow_resize(self, handle, size):
        """New elements are uninitialised, so give them values."""
        kept, value = handle.memory.values[:size], self.draw(VALUES)
        handle.real.storage()[kept.size :] = value
        handle.memory.values = np.append(kept, np.full(size - kept.size, value, self.type))

    def resize_storage(self, handle):
        old = handle.memory.values.size
        size = self.choose([old + 1, 0, old // 2, old + 500, 2 * self.draw(VALUES)])
        if handle in self.owners() and size != old:
            error = BufferError if self.is_pinned(handle.memory) else None
            if self.attempt(error, lambda: handle.real.storage().resize_(size)):
                self.follow_resize(handle, size)

    def resize(self, handle):
        shape = self.draw(SHAPES)
        if handle in self.owners() and shape != handle.offsets.shape:
            offsets = contiguous_offsets(shape, handle.offsets.min())
            grows = offsets.max(initial=-1) >= handle.memory.values.size
            error = BufferError if grows and self.is_pinned(handle.memory) else None
            if self.attempt(error, lambda: handle.real.resize_(shape)):
                handle.offsets = offsets
                if grows:
                    self.follow_resize(handle, offsets.max() + 1)

    def set_(self, handle):
        others = [other for other in self.owners() if other.in_bounds]
        if others and not handle.pins:
            other = self.choose(others)
            handle.real.set_(other.real)
            handle.memory, handle.offsets = other.memory, other.offsets


def test_tensors_and_exports_follow_the_model():
    outcomes = set()

    @for_all(60, name=one_of(*TYPES), data=st.data())
    def run(name, data):
        model = Model(data.draw, name, outcomes)
        for _ in range(STEPS):
            model.step(data.draw(CALLS))

    with np.errstate(all="ignore"):
        run()
    # Each kind of call has both succeeded and raised.
    assert len(outcomes) == 2 * (len(WRITES) + 5), outcomes
