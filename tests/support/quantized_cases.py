"""Quantized tensors for pyth and PyTorch alike, and their comparison."""

import numpy as np

from support import assert_same

STORED = {"qint8": "int8", "quint8": "uint8", "qint32": "int32"}
# An axis quantizes per channel, and None per tensor.
AXES = [None, 0, 2]


def quantize(library, values, scale, zero_point, axis, name):
    """From NumPy arrays, whose layout is kept."""
    floats, dtype = library.from_numpy(values), getattr(library, name)
    if axis is None:
        return library.quantize_per_tensor(floats, float(scale), int(zero_point), dtype)
    scales, zero_points = library.from_numpy(scale), library.from_numpy(zero_point)
    return library.quantize_per_channel(floats, scales, zero_points, axis, dtype)


def sample(library, name="qint8", axis=None, shape=(2, 3, 4)):
    values = np.random.default_rng(0).uniform(-9, 9, shape).astype("float32")
    if axis is None:
        return quantize(library, values, 0.3, 40, None, name)
    channels = np.arange(shape[axis])
    return quantize(library, values, 0.3 + channels / 7, 40 + channels, axis, name)


def parameters(tensor):
    if str(tensor.qscheme()).endswith("per_tensor_affine"):
        return tensor.q_scale(), tensor.q_zero_point()
    vectors = tensor.q_per_channel_scales().numpy(), tensor.q_per_channel_zero_points().numpy()
    return *((vector.dtype, vector.tolist()) for vector in vectors), tensor.q_per_channel_axis()


def assert_equal(ours, theirs):
    assert ours.is_quantized
    for fact in (lambda t: t.dtype, lambda t: t.qscheme()):
        assert str(fact(ours)).partition(".")[2] == str(fact(theirs)).partition(".")[2]
    assert parameters(ours) == parameters(theirs)
    assert_same(ours.int_repr().numpy(), theirs.int_repr().numpy())
    assert_same(ours.dequantize().numpy(), theirs.dequantize().numpy())
