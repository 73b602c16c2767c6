"""What a tensor reports about itself, and `set_` and `resize_`."""

import operator

import numpy as np
import pytest
from support import counting, every_type, geometry, noise, snapshot

import pyth


def test_tensor_reports_its_layout():
    tensor = counting(2, 3, 4, name="int16")[1:, :, 1::2]
    assert tensor.shape == tensor.size() == (1, 3, 2)
    assert (tensor.stride(), tensor.storage_offset()) == ((12, 4, 2), 13)
    assert (tensor.size(-1), tensor.size(dim=1), tensor.stride(dim=-2)) == (2, 3, 4)
    assert (tensor.dim(), tensor.ndim, tensor.numel(), len(tensor)) == (3, 3, 6, 1)
    assert (tensor.element_size(), tensor.itemsize, tensor.nbytes) == (2, 2, 12)
    assert tensor.data_ptr() == tensor.storage().data_ptr() + 26
    assert tensor.layout is pyth.strided


@pytest.mark.parametrize("method", ["size", "stride"])
@pytest.mark.parametrize(("shape", "dim"), [((2, 3), 2), ((2, 3), -3), ((), 0)])
def test_missing_dimension_is_an_index_error(method, shape, dim):
    with pytest.raises(IndexError, match=f"dimension {dim}"):
        getattr(counting(*shape), method)(dim)


def test_predicates_tell_tensors_from_storages():
    things = counting(1), pyth.FloatStorage(1), np.ones(1)
    assert [pyth.is_tensor(thing) for thing in things] == [True, False, False]
    assert [pyth.is_storage(thing) for thing in things] == [False, True, False]


def test_contiguity_ignores_dimensions_of_one_and_empty_tensors():
    base = counting(4, 4)
    assert base[:1].t().is_contiguous()
    assert base.t()[:0].is_contiguous()
    assert not base[:, :2].is_contiguous()
    assert not base.t().is_contiguous()


def test_is_set_to_compares_storage_offset_sizes_and_strides():
    base = counting(3, 3)
    corner = base[:2, :2]
    assert corner.is_set_to(base[:2, :2])
    others = base.clone()[:2, :2], base[1:, :2], base[:2], corner.t()
    assert not any(corner.is_set_to(other) for other in others)


@every_type
def test_item_and_tolist_give_python_numbers(name):
    values = noise(6, name).reshape(2, 3)
    tensor = pyth.tensor(values)
    assert tensor.t().tolist() == values.T.tolist()
    found, expected = tensor[1:, 2:].item(), values[1, 2].item()
    assert (found, type(found)) == (expected, type(expected))


def test_one_element_converts_to_builtin_numbers():
    tensor = pyth.tensor([[-2.75]])
    assert (float(tensor), int(tensor), bool(tensor)) == (-2.75, -2, True)
    assert not pyth.tensor(0)
    assert operator.index(pyth.tensor(2**62 + 1)) == 2**62 + 1


@pytest.mark.parametrize("convert", [float, int, bool, pyth.Tensor.item])
@pytest.mark.parametrize("count", [0, 2])
def test_other_counts_are_not_numbers(convert, count):
    with pytest.raises(ValueError, match=f"got {count}|of {count} elements is ambiguous"):
        convert(counting(count))


def test_float_tensor_is_not_an_index():
    with pytest.raises(TypeError, match="float32"):
        operator.index(pyth.tensor(1.0))


def test_iteration_gives_views_of_the_rows():
    tensor = counting(3, 2)
    assert [row.tolist() for row in reversed(tensor)] == [[4, 5], [2, 3], [0, 1]]
    for number, row in enumerate(tensor):
        row.fill_(number)
    assert tensor.tolist() == [[0, 0], [1, 1], [2, 2]]


@pytest.mark.parametrize("function", [len, iter])
def test_scalar_is_not_a_sequence(function):
    with pytest.raises(TypeError, match="0-dim"):
        function(pyth.tensor(1))


def test_membership_compares_values():
    tensor = pyth.tensor([[0.1, 2], [3, 4]])
    assert all(element in tensor for element in (3, 0.1, tensor[1, 1], np.int8(2)))
    assert not any(element in tensor for element in (5, pyth.tensor(2.5)))


def test_set_to_a_tensor_takes_its_whole_layout():
    source, tensor = counting(3, 4).t()[1:], pyth.FloatTensor()
    assert tensor.set_(source) is tensor
    assert tensor.is_set_to(source)


def test_set_to_an_empty_tensor_shares_what_it_later_holds():
    source = pyth.FloatTensor()
    tensor = counting(2).set_(source)
    source.resize_(2).fill_(7)
    assert tensor.resize_(2).data_ptr() == source.data_ptr()


@pytest.mark.parametrize(
    ("arguments", "values"),
    [
        ((), [0, 1, 2, 3, 4, 5]),
        ((1, (2, 2)), [[1, 2], [3, 4]]),
        ((1, (2, 2), ()), [[1, 2], [3, 4]]),
        ((1, (2, 2), (1, 3)), [[1, 4], [2, 5]]),
        ((5, ()), 5),
    ],
)
def test_set_to_a_storage_views_it_as_asked(arguments, values):
    assert pyth.FloatTensor().set_(pyth.FloatStorage(range(6)), *arguments).tolist() == values


def test_set_grows_a_storage_that_is_too_short():
    storage = pyth.FloatStorage([1, 2])
    tensor = pyth.FloatTensor().set_(source=storage, storage_offset=1, size=(3,), stride=(2,))
    assert (len(storage), tensor[0].item()) == (6, 2)


def test_set_to_nothing_lets_go_of_the_storage():
    tensor = counting(2, 3)
    storage = tensor.storage()
    assert tensor.set_().shape == (0,)
    assert (len(tensor.storage()), len(storage)) == (0, 6)


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        ((-1, (2,)), ValueError),
        ((0, (-2,)), ValueError),
        ((0, (2,), (-1,)), ValueError),
        ((0, (2,), (1, 1)), ValueError),
        ((1,), TypeError),
        ((0, (3,), (2**62,)), OverflowError),
        ((2**63 - 1, (2,)), OverflowError),
        ((0, (2**58,)), MemoryError),
    ],
)
def test_refused_set_changes_nothing(arguments, error):
    tensor, storage = counting(2, 3), pyth.FloatStorage([7, 8])
    before = snapshot(tensor)
    with pytest.raises(error):
        tensor.set_(storage, *arguments)
    assert (snapshot(tensor), storage.tolist()) == (before, [7, 8])


@pytest.mark.parametrize("source", [pyth.IntStorage(2), pyth.IntTensor(2), [1.0]], ids=type)
def test_set_needs_memory_of_the_same_type(source):
    with pytest.raises(TypeError):
        counting(2).set_(source)


def test_resize_reads_the_same_memory_in_row_major_order():
    tensor = counting(2, 3).t()
    assert tensor.resize_(2, 2) is tensor
    assert tensor.tolist() == [[0, 1], [2, 3]]
    assert len(tensor.storage()) == 6


def test_resize_grows_the_storage_beyond_the_offset():
    tensor = counting(4)[2:].resize_(size=(5,))
    assert (tensor[:2].tolist(), len(tensor.storage())) == ([2, 3], 7)


def test_resize_to_the_same_shape_keeps_the_strides():
    assert counting(2, 3).t().resize_(3, 2).stride() == (1, 3)


def test_resize_moves_between_scalar_empty_and_ordinary_shapes():
    tensor = counting(2, 3)
    for shape in (), (3, 0, 4), (1,), (0,), (0, 0, 0, 0, 5), (), (3, 2):
        assert tensor.resize_(shape).shape == shape
    assert tensor.tolist() == [[0, 1], [2, 3], [4, 5]]


def test_resize_as_takes_the_shape_of_any_tensor():
    template = pyth.ByteTensor(2, 3, 4, 5)
    assert geometry(counting(1).resize_as_(template)) == ((2, 3, 4, 5), (60, 20, 5, 1), 0)
    resized = counting(1).resize_as_(template, memory_format=pyth.channels_last)
    assert resized.stride() == (60, 1, 15, 3)


@pytest.mark.parametrize(
    ("sizes", "error"),
    [
        ((), TypeError),
        ((2, -1), ValueError),
        ((2**62 + 1, 4), OverflowError),
        ((2**62,), OverflowError),
        ((2**58,), MemoryError),
    ],
)
def test_refused_resize_changes_nothing(sizes, error):
    tensor = counting(2, 3).t()[1:]
    before = snapshot(tensor)
    with pytest.raises(error):
        tensor.resize_(*sizes)
    assert snapshot(tensor) == before
