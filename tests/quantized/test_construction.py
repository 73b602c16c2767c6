"""The types, the factories and the accessors."""

import numpy as np
import pytest
from support import run_python
from support.quantized_cases import AXES, STORED, assert_equal, parameters, sample

import pyth

ONES, SCALES, ZEROS = pyth.ones(2, 3), pyth.tensor([0.5, 0.25]), pyth.tensor([1, 2])


def test_types_and_their_codes(name):
    dtype, code = getattr(pyth, name), 12 + list(STORED).index(name)
    assert (repr(dtype), dtype.is_floating_point) == (f"pyth.{name}", False)
    tensor = pyth._empty_affine_quantized(2, 3, dtype=code)
    assert (tensor.dtype, tensor.scalar_type(), tensor.options()["dtype"]) == (dtype, code, dtype)
    assert dtype.itemsize == tensor.itemsize == np.dtype(STORED[name]).itemsize
    assert isinstance(tensor, pyth.Tensor)
    assert (tensor.is_quantized, ONES.is_quantized, tensor.requires_grad) == (True, False, False)


@pytest.mark.parametrize("size", [(), (0,), (2, 0, 3), (2, 3)])
def test_empty_per_tensor(name, size):
    dtype = getattr(pyth, name)
    plain = pyth._empty_affine_quantized(size, dtype=dtype)
    assert (plain.shape, plain.qscheme(), parameters(plain)) == (
        size,
        pyth.per_tensor_affine,
        (1, 0),
    )
    tensor = pyth._empty_affine_quantized(size, scale=0.1, zero_point=5, dtype=dtype)
    assert parameters(tensor) == (0.1, 5)
    assert (tensor.int_repr().dtype, tensor.dequantize().shape) == (
        getattr(pyth, STORED[name]),
        size,
    )


def test_empty_per_channel_keeps_its_own_parameters(name):
    scales, zeros = SCALES.clone(), ZEROS.int()
    tensor = pyth._empty_per_channel_affine_quantized(
        (3, 2, 4, 5),
        scales=scales,
        zero_points=zeros,
        axis=1,
        dtype=getattr(pyth, name),
        memory_format=pyth.channels_last,
    )
    for vector in (scales, zeros, tensor.q_per_channel_scales()):
        vector.zero_()
    assert (tensor.qscheme(), tensor.stride()) == (pyth.per_channel_affine, (40, 1, 10, 2))
    assert parameters(tensor) == (("float64", [0.5, 0.25]), ("int64", [1, 2]), 1)


def test_parameters_in_tensors_and_lists_of_tensors(torch):
    def made(library):
        values, dtype = library.arange(6.0), library.quint8
        one = library.quantize_per_tensor(values, library.tensor(0.3), library.tensor(2), dtype)
        vectors = library.tensor([0.5, 0.7]), library.tensor([1, 2])
        return one, *library.quantize_per_tensor([values, -values], *vectors, dtype)

    for ours, theirs in zip(made(pyth), made(torch), strict=True):
        assert_equal(ours, theirs)
    found, expected = pyth.dequantize(made(pyth)), torch.dequantize(made(torch))
    assert [part.tolist() for part in found] == [part.tolist() for part in expected]


def test_from_integers():
    integers = pyth.tensor([[1, 2], [3, 4]], dtype=pyth.uint8)
    base = pyth._make_per_tensor_quantized_tensor(integers, 0.5, 2)
    by_column = pyth._make_per_channel_quantized_tensor(integers, SCALES, ZEROS, -1)
    integers.zero_()
    base.int_repr().zero_()
    assert (base.dtype, base.dequantize().tolist()) == (pyth.quint8, [[-0.5, 0], [0.5, 1]])
    assert (by_column.q_per_channel_axis(), by_column.dequantize().tolist()) == (
        1,
        [[0, 0], [1, 0.5]],
    )


def test_gradients_stop_at_quantizing():
    leaf, scales = pyth.ones(2, 3, requires_grad=True), SCALES.clone().requires_grad_()
    for tensor in (
        pyth.quantize_per_tensor(leaf, 0.5, 0, pyth.qint8),
        pyth.quantize_per_channel(leaf, scales, ZEROS, 0, pyth.qint8),
        pyth._empty_affine_quantized(2, 3, dtype=pyth.qint8).copy_(leaf),
    ):
        assert (tensor.requires_grad, tensor.dequantize().requires_grad) == (False, False)
        assert tensor.dequantize().tolist() == [[1] * 3] * 2
        with pytest.raises(TypeError, match="floating-point"):
            tensor.requires_grad_()


@pytest.mark.parametrize("axis", AXES)
@pytest.mark.parametrize("shape", [(2, 3, 4), (1, 1, 1), (2, 0, 3), (12, 10, 11)])
def test_printing(name, axis, shape, torch):
    # Lines break by length, and the two libraries' names differ in that.
    ours = repr(sample(pyth, name, axis, shape)).replace("pyth.", "torch.")
    theirs = repr(sample(torch, name, axis, shape))
    assert ours.split() == theirs.split()
    assert ours.partition("size=")[0].rstrip() == theirs.partition("size=")[0].rstrip()


@pytest.mark.parametrize(
    ("error", "words", "call"),
    [
        (TypeError, "qint8, quint8 or qint32", "pyth._empty_affine_quantized(2)"),
        (TypeError, "qint8, quint8 or qint32", "per_tensor(ONES, 1, 0, pyth.int8)"),
        (TypeError, "float32", "per_tensor(ONES.double(), 1, 0, 12)"),
        (TypeError, "must be a tensor", "per_tensor(1.0, 1, 0, 12)"),
        (TypeError, "scale must be a number", "per_tensor(ONES, '1', 0, 12)"),
        (TypeError, "zero_point must be an int", "per_tensor(ONES, 1, 0.5, 12)"),
        (ValueError, "one number", "per_tensor(ONES, SCALES, 0, 12)"),
        (ValueError, "-128 to 127, got 128", "per_tensor(ONES, 1, 128, 12)"),
        (ValueError, "out of range", "per_tensor(ONES, 1, 10**5000, 14)"),
        (ValueError, "as many scales", "per_tensor([ONES], SCALES, ZEROS, 12)"),
        (ValueError, "0 to 255, got -2", "per_channel(ONES, SCALES, -ZEROS, 0, 13)"),
        (ValueError, "needs 3 scales", "per_channel(ONES, SCALES, ZEROS, 1, 12)"),
        (IndexError, "axis 2", "per_channel(ONES, SCALES, ZEROS, 2, 12)"),
        (IndexError, "axis 0", "per_channel(ONES[0, 0], SCALES, ZEROS, 0, 12)"),
        (TypeError, "floating-point", "per_channel(ONES, ZEROS, ZEROS, 0, 12)"),
        (TypeError, "gradients", "pyth._empty_affine_quantized(2, dtype=12, requires_grad=True)"),
        (TypeError, "int8, uint8 or int32", "pyth._make_per_tensor_quantized_tensor(ONES, 1, 0)"),
        (TypeError, "has q_scale", "sample(pyth).q_per_channel_axis()"),
        (TypeError, "has q_per_channel", "sample(pyth, axis=0).q_scale()"),
        (TypeError, "expected a quantized tensor", "ONES.int_repr()"),
        (TypeError, "come from quantize", "type(sample(pyth))(2)"),
    ],
)
def test_bad_arguments(error, words, call):
    names = {"per_tensor": pyth.quantize_per_tensor, "per_channel": pyth.quantize_per_channel}
    with pytest.raises(error, match=words):
        eval(call, globals(), names)


@pytest.mark.parametrize(
    "call",
    [
        lambda dtype: pyth.empty(2, dtype=dtype),
        lambda dtype: pyth.tensor([1], dtype=dtype),
        lambda dtype: pyth.zeros_like(ONES, dtype=dtype),
        lambda dtype: pyth.randint(3, (2,), dtype=dtype),
        lambda dtype: pyth.zeros(2, dtype=12),
        lambda dtype: ONES.sum(dtype=dtype),
        pyth.set_default_dtype,
        ONES.to,
        ONES.type,
        ONES.view,
    ],
)
def test_dense_functions_refuse_the_types(call, name):
    with pytest.raises(TypeError, match="cannot use the quantized type"):
        call(getattr(pyth, name))


def test_importing_pyth_loads_only_the_names():
    code = "import pyth, sys; print(*[m for m in sys.modules if 'pyth._quantized.' in m])"
    assert run_python(code) == "pyth._quantized.api"


def test_complex_and_wide_unsigned_values_are_refused():
    floats, numbers = pyth.ones(2), pyth.tensor([1j, 2])
    quantized = pyth.quantize_per_tensor(floats, 1.0, 0, pyth.qint8)
    for call in (
        lambda: pyth.quantize_per_tensor(numbers, 1.0, 0, pyth.qint8),
        lambda: pyth.quantize_per_tensor(floats, numbers[0], 0, pyth.qint8),
        lambda: pyth.quantize_per_tensor(floats, 1.0, 1j, pyth.qint8),
        lambda: pyth.quantize_per_channel(floats, floats, numbers, 0, pyth.qint8),
        lambda: quantized.copy_(numbers),
        numbers.dequantize,
    ):
        with pytest.raises(TypeError, match="real"):
            call()
    with pytest.raises(TypeError, match="uint16"):
        pyth._make_per_tensor_quantized_tensor(floats.to(pyth.uint16), 1.0, 0)
    with pytest.raises(TypeError, match="uint16"):
        pyth.quantize_per_tensor(floats, 1.0, 0, pyth.uint16)
