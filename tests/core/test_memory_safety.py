"""Storages that change under their tensors, extreme shapes, and arguments that run code."""

import itertools

import numpy as np
import pytest
from support import counting
from support.sweeps import attempt, failed

import pyth

USES = {
    "tolist": lambda x: x.tolist(),
    "item": lambda x: x[-1, -1].item(),
    "float": lambda x: float(x[-1, -1]),
    "repr": repr,
    "in": lambda x: 1 in x,
    "data_ptr": lambda x: x.data_ptr(),
    "numpy": lambda x: x.numpy(),
    "asarray": np.asarray,
    "memoryview": memoryview,
    "clone": lambda x: x.clone(),
    "cast": lambda x: x.int(),
    "contiguous": lambda x: x.t().contiguous(),
    "reshape": lambda x: x.t().reshape(-1),
    "view as a type": lambda x: x.view(pyth.int32),
    "tensor": pyth.tensor,
    "in a list": lambda x: pyth.tensor([x[-1, -1]]),
    "copy_ from": lambda x: counting(2, 3).copy_(x),
    "copy_ into": lambda x: x.copy_(counting(2, 3)),
    "copy from": lambda x: counting(6).copy(x),
    "copy into": lambda x: x.copy(counting(6)),
    "fill_": lambda x: x.fill_(9),
    "fill_ from": lambda x: counting(2).fill_(x[-1, -1]),
    "zero_": lambda x: x.zero_(),
    "assignment": lambda x: x.__setitem__((-1, -1), 9),
    "uniform_": lambda x: x.uniform_(),
    "normal_": lambda x: x.normal_(),
    "positions": lambda x: x[pyth.tensor([1])],
    "mask": lambda x: x[pyth.tensor([False, True])],
    "assigned positions": lambda x: x.__setitem__(pyth.tensor([1]), 9),
    "index_select": lambda x: x.index_select(0, pyth.tensor([1])),
    "index_add_ from": lambda x: counting(2, 3).index_add_(0, pyth.tensor([1, 0]), x),
    "gather": lambda x: x.gather(1, pyth.tensor([[2], [2]])),
    "scatter_": lambda x: x.scatter_(1, pyth.tensor([[2], [2]]), 9),
    "take": lambda x: x.take(pyth.tensor([5])),
    "masked_fill_": lambda x: x.masked_fill_(pyth.tensor(True), 9),
    "nonzero": lambda x: x.nonzero(),
    "triu_": lambda x: x.triu_(),
    "cat": lambda x: pyth.cat([x, x]),
    "flip": lambda x: x.flip(0),
    "argmax": lambda x: x.argmax(),
    "sort": lambda x: x.sort(),
    "unique": lambda x: x.unique(),
    "histc": lambda x: x.histc(),
    "multinomial": lambda x: x.multinomial(1),
}


@pytest.mark.parametrize("use", USES)
@pytest.mark.parametrize("left", [0, 5])
def test_tensor_that_exceeds_its_shrunken_storage_is_refused(use, left):
    tensor = counting(2, 3)
    storage = tensor.storage().resize_(left)
    with pytest.raises(ValueError, match=f"its storage has {left}"):
        USES[use](tensor)
    assert storage.tolist() == list(range(left))


@pytest.mark.parametrize("entries", [[0, 1], [True, True]])
def test_index_that_exceeds_its_shrunken_storage_is_refused(entries):
    index = pyth.tensor(entries)
    index.storage().resize_(1)
    with pytest.raises(ValueError, match="its storage has 1"):
        counting(2, 3)[index]


def test_part_that_still_fits_a_shrunken_storage_works():
    tensor = counting(2, 3)
    tensor.storage().resize_(3)
    assert tensor[0].tolist() == [0, 1, 2]


def test_views_follow_a_storage_that_moves():
    tensor = counting(2, 3)
    column, address = tensor[:, 1], tensor.data_ptr()
    tensor.resize_(1 << 24)[4] = 9
    assert tensor.data_ptr() != address
    assert column.tolist() == [1, 9]


def test_hundred_dimensions_work():
    tensor = counting(2, 3).view(2, *[1] * 98, 3)
    flipped = tensor.permute(*reversed(range(100))).contiguous().double()
    assert flipped.shape == (3, *[1] * 98, 2)
    assert flipped.squeeze().tolist() == [[0, 3], [1, 4], [2, 5]]
    assert tensor[(-1,) * 100].item() == 5


def test_message_about_a_hundred_dimensions_is_cut_short():
    with pytest.raises(ValueError, match=r"1, 1.*\.\.\.\)"):
        counting(2).copy_(counting(1).view([1] * 100))


def test_more_dimensions_than_numpy_allows_are_refused_without_pinning():
    tensor = counting(1).view([1] * 100)
    with pytest.raises(ValueError, match="dimensions"):
        np.asarray(tensor)
    assert len(tensor.storage().resize_(9)) == 9


@pytest.mark.parametrize(
    "grow", [lambda x: x.unsqueeze(0), lambda x: x.unfold(0, 1, 1), lambda x: x.expand(1, *x.shape)]
)
def test_rank_stops_at_128(grow):
    with pytest.raises(ValueError, match="129"):
        grow(counting(1).view([1] * 128))


def test_expanded_view_counts_past_32_bits():
    tensor = counting(3).expand(2**40, 3)
    assert (tensor.numel(), len(tensor)) == (3 * 2**40, 2**40)
    assert tensor[2**39 :: 2**38].tolist() == [[0, 1, 2]] * 2


def test_copy_of_a_vast_view_runs_out_of_memory_cleanly():
    with pytest.raises(MemoryError):
        counting(1).expand(2**58).contiguous()


def test_more_than_two_to_the_31_elements_are_copied_reduced_and_indexed():
    rows, columns = 2**15 + 1, 2**16
    try:
        tensor = pyth.ByteTensor(rows * columns + 1)
    except MemoryError:
        pytest.skip("needs 2 GiB")
    memory = tensor.fill_(3).numpy()
    assert memory.min() == memory.max() == 3

    ramp = np.arange(rows).astype("uint8")
    tensor[:-1].view(rows, columns).copy_(pyth.from_numpy(ramp + 1)[:, None])
    for column in 0, columns - 1:
        assert np.array_equal(memory[column:-1:columns], ramp + 1)
    tensor[2**31 + 5] = 200
    assert memory[2**31 + 4 :][:3].tolist() == [1, 200, 1]
    assert tensor[5 :: 2**31].clone().tolist() == [1, 200]
    assert tensor[-1].item() == 3

    # The ramp wraps to 0 in each 256th row, so the largest value is in many places but for this.
    tensor.clamp_(max=201)[2**31 + 9] = 250
    total = int(np.minimum(ramp + 1, 201).sum(dtype="int64")) * columns + 3 + 199 + 249
    assert (tensor.sum().item(), tensor.argmax().item()) == (total, 2**31 + 9)
    positions = pyth.tensor([2**31 + 9, -1, 2**31 + 5])
    assert tensor[positions].tolist() == tensor.take(positions).tolist() == [250, 3, 200]
    tensor.index_add_(0, positions[::2], pyth.ByteTensor([1, 2]))
    assert memory[[2**31 + 9, 2**31 + 5]].tolist() == [251, 202]


class Meddler:
    """A number that does something else first."""

    def __init__(self, value, action):
        self.value, self.action = value, action

    def __index__(self):
        self.action()
        return self.value


MEDDLED_CALLS = {
    "index": lambda x, n: x[n(1)],
    "slice": lambda x, n: x[0, n(1) :],
    "assigned index": lambda x, n: x.__setitem__(n(1), 7),
    "assigned number": lambda x, n: x.__setitem__(1, n(7)),
    "assigned list": lambda x, n: x.__setitem__(1, [n(7)]),
    "fill_": lambda x, n: x.fill_(n(7)),
    "normal_": lambda x, n: x.normal_(n(7), 0),
    "uniform_": lambda x, n: x.uniform_(7, n(7)),
    "size": lambda x, n: pyth.tensor(x.size(n(0))),
    "narrow": lambda x, n: x.narrow(0, 1, n(1)),
    "select": lambda x, n: x.select(0, n(1)),
    "transpose": lambda x, n: x.transpose(0, n(1)),
    "permute": lambda x, n: x.permute(1, n(0)),
    "unfold": lambda x, n: x.unfold(1, 2, n(1)),
    "view": lambda x, n: x.view(n(-1)),
    "reshape": lambda x, n: x.reshape([2, n(-1)]),
    "flatten": lambda x, n: x.flatten(0, n(1)),
    "expand": lambda x, n: x.expand(n(1), -1, -1),
    "squeeze": lambda x, n: x.squeeze(n(0)),
    "unsqueeze": lambda x, n: x.unsqueeze(n(0)),
    "as_strided": lambda x, n: x.as_strided([2], [1], n(1)),
    "diagonal": lambda x, n: x.diagonal(0, 0, n(1)),
    "split": lambda x, n: x.split(n(1))[-1],
    "chunk": lambda x, n: x.chunk(n(2))[-1],
    "unbind": lambda x, n: x.unbind(n(0))[-1],
    "resize_": lambda x, n: x.resize_(n(3)),
    "set_": lambda x, n: x.set_(x, n(1), [2]),
}


@pytest.mark.parametrize("call", MEDDLED_CALLS)
def test_call_sees_the_tensor_as_its_arguments_left_it(call):
    def replacement():
        return pyth.FloatTensor([[10, 11, 12], [13, 14, 15]])

    # Large enough that a stale pointer would be into unmapped memory.
    tensor, calm = pyth.FloatTensor(3000, 3000), replacement()
    found = MEDDLED_CALLS[call](tensor, lambda n: Meddler(n, lambda: tensor.set_(replacement())))
    expected = MEDDLED_CALLS[call](calm, lambda n: n)
    assert tensor.tolist() == calm.tolist()
    assert found is expected is None or found.tolist() == expected.tolist()


@pytest.mark.parametrize(
    "call",
    [
        lambda storage, n: storage[n],
        lambda storage, n: storage.__setitem__(n, 1),
        lambda storage, n: storage.__setitem__(5, n),
    ],
)
def test_storage_emptied_by_an_argument_is_not_touched(call):
    storage = pyth.IntStorage(10)
    with pytest.raises(IndexError, match="size 0"):
        call(storage, Meddler(5, lambda: storage.resize_(0)))


def test_list_emptied_while_it_is_read_is_refused():
    data = [1.0] * 1000
    data[1] = Meddler(1, data.clear)
    with pytest.raises((IndexError, ValueError)):
        pyth.tensor(data)


def test_sizes_emptied_while_they_are_read_count_as_given():
    sizes = [2, 3]
    sizes[0] = Meddler(2, sizes.clear)
    assert counting(6).view(sizes).shape == (2, 3)


def test_a_method_called_through_its_class_checks_its_receiver():
    node = type((pyth.ones(1, requires_grad=True) * 2).grad_fn)
    classes = pyth.Storage, pyth.UntypedStorage, pyth.Generator, pyth.dtype, node, type(pyth.add)
    for cls in classes:
        for name, member in vars(cls).items():
            if hasattr(member, "__code__"):
                for receiver, arguments in itertools.product(
                    (3, None), ((), (1,), (pyth.ones(1),))
                ):
                    assert failed(attempt(member, receiver, *arguments)), (cls, name)
