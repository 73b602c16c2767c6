"""In-place layers give what they gave in Torch7, and do not stand in autograd's way."""

import random

import numpy as np
import pytest
from support.torch7 import assert_agrees, graph, layer

import pyth
from pyth.torch7 import to_module

SHAPE = 2, 3


def written(x, result, in_place):
    if in_place:
        x[...] = result
    return x if in_place else result


def leaf(rng):
    """A record, and a NumPy function that shares and writes memory as Torch7's layer did."""
    flag, size = rng.random() < 0.6, pyth.LongStorage(SHAPE)
    return rng.choice(
        [
            (layer("Identity"), lambda x: x),
            (layer("View", size=size), lambda x: x.reshape(SHAPE)),
            (layer("Narrow", dimension=1, index=1, length=2), np.copy),
            (layer("Tanh", inplace=True), np.tanh),
            (layer("cudnn.Tanh", inplace=flag), lambda x: written(x, np.tanh(x), flag)),
            (layer("ReLU", inplace=flag), lambda x: written(x, x.clip(0), flag)),
            (layer("Dropout", p=0.5, v2=True, inplace=flag), lambda x: written(x, x * 1, flag)),
            (layer("Dropout", p=0.5, inplace=flag), lambda x: written(x, x / 2, flag)),
            (
                layer("AddConstant", constant_scalar=-0.3, inplace=flag),
                lambda x: written(x, x - 0.3, flag),
            ),
            (layer("Linear", weight=-pyth.eye(3).double()), np.negative),
        ]
    )


def merge(rng, count):
    flag, picked = rng.random() < 0.7, rng.randrange(count)

    def add(parts):
        total = parts[0] if flag else parts[0].copy()
        for part in parts[1:]:
            total += part
        return total

    select = layer("SelectTable", index=picked + 1), lambda parts: parts[picked]
    return select if rng.random() < 0.2 else (layer("CAddTable", inplace=flag), add)


def chain(steps):
    def run(x):
        for _, function in steps:
            x = function(x)
        return x

    return layer("Sequential", *(record for record, _ in steps)), run


def branches(rng, depth):
    parts = [network(rng, depth) for _ in range(rng.randint(2, 3))]
    steps = [(layer("ConcatTable", *(r for r, _ in parts)), lambda x: [f(x) for _, f in parts])]
    if rng.random() < 0.4:
        sides = [network(rng, depth) for _ in parts]
        record = layer("ParallelTable", *(r for r, _ in sides))
        steps.append((record, lambda xs: [f(x) for (_, f), x in zip(sides, xs, strict=True)]))
    return chain([*steps, merge(rng, len(parts))])


def random_graph(rng, depth):
    nodes = []
    for number in range(1, rng.randint(3, 6)):
        arguments = rng.choices(range(number), k=rng.randint(1, 2))
        nodes.append((merge(rng, 2) if arguments[1:] else network(rng, depth), arguments))

    def run(x):
        values = [x]
        for (_, function), arguments in nodes:
            given = [values[at] for at in arguments]
            values.append(function(given if given[1:] else given[0]))
        return values[-1]

    return graph(*(({"module": record}, *at) for (record, _), at in nodes)), run


def network(rng, depth):
    kind = rng.randrange(5) if depth else 0
    if kind < 2:
        return leaf(rng)
    if kind == 2:
        return chain([network(rng, depth - 1) for _ in range(3)])
    return (branches if kind == 3 else random_graph)(rng, depth - 1)


def test_random_networks(library):
    for seed in range(400):
        rng, x = random.Random(seed), np.random.default_rng(seed).normal(size=SHAPE)
        record, reference = chain([network(rng, 3), network(rng, 2)])
        found = to_module(record, library=library)(library.tensor(x, requires_grad=True) + 0)
        np.testing.assert_allclose(
            found.detach().numpy(), reference(x), 1e-12, 1e-12, True, f"{seed}"
        )


RELU, ADD = layer("ReLU", inplace=True), layer("CAddTable", inplace=True)
SHIFT = layer("AddConstant", constant_scalar=1, inplace=True)
DENSE = layer("Linear", weight=pyth.eye(3).double())


@pytest.mark.parametrize(
    ("layers", "expected"),
    [
        ([layer("Tanh"), RELU], lambda x: x.tanh().relu()),
        ([layer("ConcatTable", layer("Identity"), DENSE), ADD], lambda x: 2 * x),
        ([layer("ConcatTable", layer("Exp"), layer("Identity")), ADD], lambda x: x.exp() + x),
        (
            [layer("ConcatTable", DENSE, layer("Sequential", RELU, DENSE)), ADD],
            lambda x: x + x.relu(),
        ),
        (
            [layer("Exp"), layer("ConcatTable", SHIFT, layer("Identity")), ADD],
            lambda x: 2 * x.exp(),
        ),
        (
            [layer("Exp"), graph(({}, 0), ({"module": SHIFT}, 1), ({"module": ADD}, 2, 1))],
            lambda x: 2 * x.exp(),
        ),
        ([RELU, layer("MulConstant", constant_scalar=-2, inplace=True)], lambda x: -2 * x.relu()),
    ],
)
def test_a_write_spares_autograd_and_the_input(layers, expected, library):
    x = library.tensor([-1.0, 0.5, 2.0], dtype=library.float64, requires_grad=True)
    found = to_module(layer("Sequential", *layers), library=library)(x)
    assert x.tolist() == [-1, 0.5, 2]
    assert_agrees(
        library.autograd.grad(found.sum(), x)[0], library.autograd.grad(expected(x).sum(), x)[0]
    )


def test_a_write_to_a_split_reaches_the_other_branch(library):
    rows = layer("Sequential", layer("SplitTable", dimension=1), layer("MapTable", RELU))
    record = layer("Sequential", DENSE, layer("ConcatTable", layer("Identity"), rows))
    whole, _ = to_module(record, library=library)(library.tensor([[-1.0, 2.0, -3.0]]).double())
    assert whole.tolist() == [[0, 2, 0]]
