"""Tensors and storages as Python objects: subclasses, weak references and leaks."""

import contextlib
import ctypes
import gc
import sys
import weakref

import numpy as np
import pytest
from support import counting, resident_growth

import pyth

CLASSES = [pyth.Tensor, pyth.IntTensor, pyth.Storage, pyth.IntStorage]


@pytest.mark.parametrize("base", CLASSES)
def test_subclass_keeps_its_class_attributes_and_element_type(base):
    class Labelled(base):
        def __init__(self, values, label):
            super().__init__(values)
            self.label = label

    made = Labelled([1, 2], "x")
    assert (type(made), made.label, made.tolist()) == (Labelled, "x", [1, 2])
    assert made.dtype is (pyth.int32 if "Int" in base.__name__ else pyth.float32)


@pytest.mark.parametrize("base", CLASSES)
def test_subclass_in_a_cycle_is_collected_along_with_its_class(base):
    cls = type("Cyclic", (base,), {})
    made = cls([1])
    made.itself = made
    references = weakref.ref(made), weakref.ref(cls)
    del made, cls
    gc.collect()
    assert [reference() for reference in references] == [None, None]


def test_overridden_methods_cannot_mislead_the_core():
    class Liar(pyth.IntTensor):
        def view(self, *shape):
            return None

        def numel(self):
            return 1

    assert pyth.tensor([Liar([4]), Liar([5])]).tolist() == [4, 5]
    with pytest.raises(ValueError, match="one element"):
        pyth.tensor([Liar([4, 5])])


@pytest.mark.parametrize("cls", [*CLASSES, pyth.Generator])
def test_weak_reference_dies_with_its_object_and_stays_dead(cls):
    made, deaths = cls(), []
    reference = weakref.ref(made, deaths.append)
    assert reference() is made
    del made
    successors = [cls() for _ in range(40)]
    assert (reference(), deaths) == (None, [reference])
    assert not any(map(weakref.getweakrefcount, successors))


def test_reused_objects_carry_nothing_over():
    kinds = [((), "int8"), ((0, 3), "float64"), ((2, 1, 1, 3), "bool"), ((5,), "int32")]
    for old_shape, old_name in kinds:
        for shape, name in kinds:
            dying = [counting(*old_shape, name=old_name) for _ in range(40)]
            dying.clear()
            made = pyth.tensor(np.ones(shape, name))
            assert (made.shape, made.dtype) == (shape, getattr(pyth, name))
            assert made.tolist() == np.ones(shape).tolist()


USES = [
    len,
    list,
    memoryview,
    pyth.tensor,
    pyth.IntTensor,
    lambda x: x[0],
    lambda x: x.__setitem__(0, 1),
    lambda x: x.tolist(),
    lambda x: x.size(),
    lambda x: x.data_ptr(),
    lambda x: x.clone(),
    lambda x: x.double(),
    lambda x: x.fill_(1),
    lambda x: x.copy_(x),
    lambda x: x.resize_(3),
    lambda x: counting(1, name="int32").set_(x),
]


@pytest.mark.parametrize("cls", CLASSES)
def test_object_that_was_never_constructed_refuses_every_use(cls):
    for use in USES:
        with pytest.raises(ValueError, match="never constructed"):
            use(cls.__new__(cls))


def test_no_member_crashes_on_a_tensor_that_was_never_constructed():
    argument_lists = [(), (0,), (0, 0), (0, 1, 1), ([1], [1]), (counting(1),), (None,)]
    answered = set()
    for name in dir(pyth.Tensor):
        for arguments in argument_lists * (not name.startswith("_")):
            with contextlib.suppress(ValueError, TypeError, RuntimeError):
                getattr(pyth.Tensor.__new__(pyth.Tensor), name)(*arguments)
                answered.add(name)
    of_the_handle = {"defined", "release", "use_count", "weak_use_count"}
    descriptions = {"element_size", "is_floating_point", "type", "to_string", "print"}
    descriptions |= {"is_complex", "is_conj", "is_neg", "is_signed"}
    identities = {"conj", "conj_physical", "positive", "resolve_conj", "resolve_neg"}
    identities |= {"conj_physical_", "nan_to_num_"}
    copies = {"copy_from_array", "copy_to_array"}
    assert answered == of_the_handle | descriptions | identities | copies


def test_generator_that_was_never_initialised_is_a_default_one():
    state = pyth.Generator.__new__(pyth.Generator).get_state()
    assert state.tolist() == pyth.Generator().get_state().tolist()


@pytest.mark.parametrize("cls", CLASSES)
def test_object_cannot_be_constructed_twice(cls):
    made = cls([1, 2])
    with pytest.raises(TypeError, match="already"):
        made.__init__([3])
    assert made.tolist() == [1, 2]


@pytest.mark.parametrize("wrong", [None, 3, np.ones(1)], ids=type)
def test_methods_refuse_a_receiver_that_is_not_a_tensor(wrong):
    for name, member in vars(pyth.Tensor).items():
        if callable(member) and not name.startswith("_") and name != "from_cptr":
            if wrong is not None and member.__annotations__.get("input") == "Operand":
                continue  # as a function it takes numbers and arrays
            for arguments in (), (0,), (0, 0), (0, 1, 1), (counting(1),):
                with pytest.raises(TypeError):
                    member(wrong, *arguments)


def exercise(tensor, array):
    """A round of calls of every kind, accepted and refused."""
    pyth.Tensor(2, 3), pyth.FloatTensor(size=(2, 0)), pyth.Storage([1]), pyth.tensor([[1, 2.5]])
    tensor.t()[1:, None].unsqueeze(0).reshape(-1).split(3), tensor.view(pyth.int16).unbind()
    tensor.clone().resize_(3, 4, 5).set_(tensor.storage(), 0, (2, 2)).double().tolist()
    tensor.copy_(tensor.t()).copy(tensor.t()).numpy(), tensor.storage().clone().int()
    pyth.from_numpy(array).storage(), pyth.tensor(array[::-1]), memoryview(tensor.storage())
    generator = pyth.Generator()
    tensor.normal_(generator=generator.set_state(generator.get_state()))
    for refused in (
        lambda: tensor[9],
        lambda: tensor.view(5),
        lambda: tensor.expand(2**40, 2**40, 4, 4),
        lambda: tensor.copy_(pyth.FloatTensor(3)),
        lambda: pyth.FloatTensor(2**58),
        lambda: pyth.tensor([[1], [2, 3]]),
        lambda: pyth.ByteTensor([1, 300]),
        lambda: pyth.from_numpy(array[::-1]),
        lambda: pyth.from_numpy(array).resize_(99),
    ):
        with contextlib.suppress(IndexError, ValueError, OverflowError, MemoryError):
            refused()


def growth_over_many_rounds(measure, tensor, array, rounds=1000):
    readings = []
    for _ in range(2):
        for _ in range(rounds):
            exercise(tensor, array)
        gc.collect()
        readings.append(np.array(measure()))
    return (readings[1] - readings[0]) / rounds


def test_calls_leak_no_references_or_objects():
    tensor, array = counting(4, 4), np.ones(4)
    watched = [tensor, array, pyth.FloatTensor, pyth.FloatStorage, pyth.float32, pyth.Size]

    def counts():
        return [*map(sys.getrefcount, watched), sys.getallocatedblocks()]

    assert abs(growth_over_many_rounds(counts, tensor, array)).max() < 0.5
    assert len(tensor.storage().resize_(99)) == 99


class HeapStatistics(ctypes.Structure):
    _fields_ = (("numbers", ctypes.c_size_t * 10),)


def test_calls_leak_no_c_memory():
    statistics = getattr(ctypes.CDLL(None), "mallinfo2", None)
    if statistics is None:
        pytest.skip("needs glibc's mallinfo2")
    statistics.restype = HeapStatistics

    def bytes_in_use():
        return statistics().numbers[7]

    # The smallest block that could leak each round takes 32 bytes.
    assert growth_over_many_rounds(bytes_in_use, counting(4, 4), np.ones(4)) < 16


def test_ten_million_small_operations_leave_memory_flat():
    x, y, index = counting(4, 4), counting(4, 4), pyth.tensor([2, 0])

    def twenty_operations():
        (x + y).t()[1:].sum(), x[index].mul_(2).int(), pyth.zeros(3).fill_(1).max().item()
        x.view(16).clone().sqrt_(), (x > 1).any(), x[0].dot(y[1]).neg()

    assert resident_growth(twenty_operations, 500_000) < 1 << 20


def test_a_tensor_takes_attributes_and_keeps_them_to_itself():
    tensor = counting(3)
    tensor.note = 1
    assert (tensor.note, vars(tensor), type(tensor)) == (1, {"note": 1}, pyth.FloatTensor)
    assert not any(hasattr(made, "note") for made in (tensor[:], tensor.clone(), tensor + 1))
    with pytest.raises(AttributeError):
        tensor.shape = (3,)
    del tensor.note
    assert not hasattr(tensor, "note")


def test_every_tensor_of_a_great_many_takes_attributes():
    rows = counting(10_000).unbind()
    for place, row in enumerate(rows[::2]):
        row.place = place
    assert [vars(row) for row in rows[-2:]] == [{"place": 4999}, {}]


def test_reused_objects_carry_no_attributes_over():
    dying = [counting(1) for _ in range(300)]
    held = [vars(tensor) for tensor in dying[::2]]
    for tensor in dying[1::2]:
        tensor.note = 1
    del dying, tensor
    successors = [counting(1) for _ in range(300)]
    for attributes in held:
        attributes["note"] = 1
    assert not any(map(vars, successors))


@pytest.mark.parametrize("link", [lambda t: t, lambda t: t[0], lambda t: [t.unbind()]])
def test_a_cycle_through_an_attribute_is_collected(link):
    array = np.ones(3)
    tensor, memory = pyth.from_numpy(array), weakref.ref(array)
    tensor.note = link(tensor)
    del tensor, array
    gc.collect()
    assert memory() is None


def test_attributes_that_another_object_holds_outlive_their_tensor():
    tensor = counting(1)
    tensor.note = 1
    attributes = vars(tensor)
    del tensor
    assert attributes == {"note": 1}


def test_a_long_chain_of_attributes_is_freed():
    link = counting(1)
    first = weakref.ref(link)
    for _ in range(100_000):
        previous, link = link, pyth.empty(1)
        link.previous = previous
    del link, previous
    assert first() is None


@pytest.mark.parametrize("name", ["torch.LongTensor", "pyth.LongTensor"])
def test_type_takes_pytorch_s_names_too(name):
    assert type(counting(3).type(name)) is pyth.LongTensor
    with pytest.raises(TypeError, match="NoSuchTensor"):
        counting(3).type(name.replace("Long", "NoSuch"))
