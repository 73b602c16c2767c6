"""Random shapes, keys and views, each with NumPy's result."""

import numpy as np


def random_shape(rng):
    return [rng.choice([0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 6, 6]) for _ in range(rng.randint(0, 4))]


def regrouped(rng, count):
    """A random shape of `count` elements."""
    shape = []
    for _ in range(rng.randint(0, 3)):
        shape.append(rng.choice([n for n in range(1, 13) if count % n == 0]))
        count //= shape[-1]
    shape.append(count)
    rng.shuffle(shape)
    return shape


def random_key(rng, shape):
    def bound():
        return rng.choice([None, None, rng.randint(-7, 7)])

    key = [
        rng.randrange(-size, size)
        if size and rng.random() < 0.25
        else slice(bound(), bound(), rng.choice([None, 1, 2, 3]))
        for size in shape
    ]
    start = rng.randint(0, len(key))
    key[start : rng.randint(start, len(key))] = [...]
    if rng.random() < 0.3:
        key.insert(rng.randint(0, len(key)), None)
    return tuple(key)


def legal_step(rng, array):
    """A method, its arguments, and NumPy's result."""
    shape, rank = array.shape, array.ndim
    key, new_shape = random_key(rng, shape), regrouped(rng, array.size)
    place, order = rng.randint(-rank - 1, rank), rng.sample(range(rank), rank)
    stretched = [2] * rng.randint(0, 1) + [rng.randint(1, 3) if n == 1 else n for n in shape]
    steps = [
        ("__getitem__", (key,), array[key]),
        ("reshape", (new_shape,), array.reshape(new_shape)),
        ("unsqueeze", (place,), np.expand_dims(array, place)),
        ("squeeze", (), array.squeeze()),
        ("permute", (order,), array.transpose(order)),
        ("expand", (stretched,), np.broadcast_to(array, stretched)),
        ("contiguous", (), array),
    ]
    if rank and shape[dim := rng.randrange(rank)]:
        start, step = rng.randrange(shape[dim]), rng.randint(1, 3)
        length, before = rng.randint(1, shape[dim] - start), (slice(None),) * dim
        windows = np.lib.stride_tricks.sliding_window_view(array, length, dim)
        steps += [
            ("narrow", (dim, start, length), array[(*before, slice(start, start + length))]),
            ("select", (dim - rank, start), array[(*before, start, ...)]),
            ("unfold", (dim, length, step), windows[(*before, slice(None, None, step))]),
        ]
    if rank > 1:
        (a, b), offset = order[:2], rng.randint(-2, 2)
        steps += [
            ("transpose", (a, b), array.swapaxes(a, b)),
            ("diagonal", (offset, a, b), array.diagonal(offset, a, b)),
        ]
    return rng.choice(steps)
