"""The meaning of each copy, cast and fill method."""

import numpy as np
import pytest
from support import (
    LEGACY_NAMES,
    TYPES,
    assert_same,
    counting,
    every_type,
    noise,
    snapshot,
    tensor_class,
)

import pyth


def test_copy_broadcasts_its_source():
    tensor = counting(2, 2, 3)
    assert tensor.copy_(pyth.tensor([[7], [8]]), non_blocking=True) is tensor
    assert tensor.tolist() == [[[7, 7, 7], [8, 8, 8]]] * 2


@pytest.mark.parametrize("number", [3, 3.0, np.float32(3), np.int8(3)], ids=type)
def test_copy_takes_a_number(number):
    assert counting(2).copy_(number).tolist() == [3, 3]


@pytest.mark.parametrize("source", [[1, 2], pyth.FloatStorage(2), None], ids=type)
def test_copy_refuses_other_sources(source):
    with pytest.raises(TypeError, match=type(source).__name__):
        counting(2).copy_(source)


@pytest.mark.parametrize("shape", [(6,), (3, 2), (1, 2, 3), (0,)])
def test_equal_counts_are_not_enough_to_broadcast(shape):
    tensor = counting(2, 3)
    before = snapshot(tensor)
    with pytest.raises(ValueError, match=r"\(2, 3\)"):
        tensor.copy_(counting(*shape))
    assert snapshot(tensor) == before


def test_torch7_copy_pairs_elements_in_row_major_order():
    tensor = pyth.IntTensor(3, 2).t()
    assert tensor.copy(counting(2, 3).t()) is tensor
    assert tensor.tolist() == [[0, 3, 1], [4, 2, 5]]


@every_type
def test_torch7_copy_needs_equal_counts(name):
    tensor = counting(70, 70, name=name)
    before = snapshot(tensor)
    for source in TYPES:
        for wrong in counting(70, 71, name=source).t(), counting(1, name=source):
            with pytest.raises(ValueError, match=rf"\({wrong.numel()} elements\).*4900"):
                tensor.copy(wrong)
    assert snapshot(tensor) == before


@every_type
def test_typed_copy_takes_only_its_own_type(name):
    copy = getattr(pyth.DoubleTensor(1, 2), f"copy{LEGACY_NAMES[name]}")
    assert copy(counting(2, name=name)).tolist() == [[0, 1]]
    for other in set(TYPES) - {name}:
        with pytest.raises(TypeError, match=other):
            copy(counting(2, name=other))


OVERLAPPING = {
    "stride 0": lambda x: x[:1].expand(4),
    "windows": lambda x: x.unfold(0, 3, 2),
    "interleaved strides": lambda x: x.as_strided((4, 3), (2, 3)),
}
WRITES = {
    "copy_": lambda x: x.copy_(x.clone().zero_()),
    "copy": lambda x: x.copy(x.clone().zero_()),
    "assignment": lambda x: x.__setitem__(..., x.clone().zero_()),
    "add_": lambda x: x.add_(1),
    "out=": lambda x: pyth.neg(x.clone(), out=x),
    "uniform_": lambda x: x.uniform_(),
    "normal_": lambda x: x.normal_(),
}


@pytest.mark.parametrize("write", WRITES)
@pytest.mark.parametrize("layout", OVERLAPPING)
def test_destination_with_elements_at_one_location_is_refused(layout, write):
    tensor = counting(13)
    with pytest.raises(ValueError, match="share one memory location"):
        WRITES[write](OVERLAPPING[layout](tensor))
    assert tensor.tolist() == list(range(13))


def test_fill_of_a_vast_expanded_view_writes_each_location_once():
    tensor = counting(3)
    tensor[1:].expand(2**60, 2).fill_(7)
    assert tensor.tolist() == [0, 7, 7]


@every_type
def test_fill_and_zero_set_every_element(name):
    tensor, value = tensor_class(name)(3, 5), noise(1, name, seed=2)[0]
    assert tensor.fill_(value.item()) is tensor
    assert_same(tensor, np.full((3, 5), value))
    assert tensor.zero_() is tensor
    assert_same(tensor, np.zeros((3, 5), name))


def test_fill_takes_an_element_of_the_tensor_itself():
    tensor = counting(4)
    assert tensor.fill_(value=tensor[2]).tolist() == [2, 2, 2, 2]


@pytest.mark.parametrize(
    ("value", "error"),
    [(128, OverflowError), ("1", TypeError), ([1], TypeError), (counting(1), ValueError)],
)
def test_refused_fill_writes_nothing(value, error):
    tensor = pyth.CharTensor([5, 6])
    with pytest.raises(error):
        tensor.fill_(value)
    assert tensor.tolist() == [5, 6]


def test_clone_is_independent_and_keeps_the_memory_order():
    tensor = counting(4, 3)
    twin = tensor[::2].t().clone()
    tensor.zero_()
    assert (twin.tolist(), twin.stride()) == ([[0, 6], [1, 7], [2, 8]], (1, 3))


def test_contiguous_copies_only_when_it_must():
    tensor = counting(2, 3)
    assert tensor.contiguous() is tensor
    packed = tensor.t().contiguous()
    assert (packed.tolist(), packed.stride()) == ([[0, 3], [1, 4], [2, 5]], (2, 1))


@pytest.mark.parametrize("method", ["contiguous", "clone", "to", "float", "double"])
@pytest.mark.parametrize(
    ("shape", "memory_format", "strides"),
    [
        ((2, 3, 4, 5), pyth.channels_last, (60, 1, 15, 3)),
        ((2, 3, 4, 5, 6), pyth.channels_last_3d, (360, 1, 90, 18, 3)),
    ],
)
def test_channels_last_moves_memory_but_not_values(method, shape, memory_format, strides):
    tensor = counting(*shape)
    moved = getattr(tensor, method)(memory_format=memory_format)
    assert (moved.stride(), moved.tolist()) == (strides, tensor.tolist())
    assert moved.is_contiguous(memory_format=memory_format)
    assert not tensor.is_contiguous(memory_format=memory_format)


@pytest.mark.parametrize("method", ["clone", "to", "float", "int"])
def test_memory_format_of_none_preserves(method):
    assert getattr(counting(2, 3).t(), method)(memory_format=None).stride() == (1, 3)


@pytest.mark.parametrize("method", ["contiguous", "clone", "to", "int"])
@pytest.mark.parametrize(
    ("memory_format", "error"), [(pyth.channels_last, ValueError), (0, TypeError)]
)
def test_impossible_memory_format_is_refused(method, memory_format, error):
    with pytest.raises(error, match=str(memory_format)):
        getattr(counting(2, 3), method)(memory_format=memory_format)


@every_type
def test_cast_method_gives_its_type(name):
    tensor = getattr(pyth.ShortTensor([0, 1]), LEGACY_NAMES[name].lower())()
    assert_same(tensor, np.array([0, 1], name))


@pytest.mark.parametrize(
    "call",
    [
        lambda x: x.to(pyth.int16),
        lambda x: x.to(dtype=pyth.int16),
        lambda x: x.to(2),
        lambda x: x.to(pyth.int16, False, True),
        lambda x: x.to("cpu", pyth.int16),
        lambda x: x.to(pyth.device("cpu"), dtype=pyth.int16, non_blocking=True),
        lambda x: x.to(dtype=pyth.int16, device="cpu", layout=pyth.strided),
        lambda x: x.to(pyth.ShortTensor()),
        lambda x: x.type_as(pyth.ShortTensor()),
    ],
)
def test_every_form_of_to_converts(call):
    assert_same(call(counting(3)), np.arange(3, dtype="int16"))


def test_to_copies_only_for_a_change_or_on_request():
    tensor = counting(2, 3).t()
    unchanged = tensor.to(), tensor.to("cpu"), tensor.to(pyth.float32), tensor.float()
    assert all(result is tensor for result in unchanged)
    for twin in tensor.to(copy=True), tensor.to(pyth.float32, False, True):
        assert twin.data_ptr() != tensor.data_ptr()
        assert twin.tolist() == tensor.tolist()


def test_to_refuses_a_dtype_given_twice():
    with pytest.raises(TypeError, match="twice"):
        counting(1).to(pyth.int8, dtype=pyth.int16)
