"""What another library's object means is kept, or else it is refused."""

import operator
from collections import deque

import numpy as np
import pytest
from support import assert_same, counting

import pyth

pd = pytest.importorskip("pandas")


@pytest.mark.parametrize("name", ["add", "sub", "isub", "mul", "truediv", "pow", "matmul"])
def test_pytorch_on_the_left_is_refused(torch, name):
    for ours in pyth.ones(2), pyth.ones(2, requires_grad=True), pyth.ones(2).to_sparse():
        with pytest.raises(TypeError):
            getattr(operator, name)(torch.ones(2), ours)


USES = {
    "operator": lambda x: pyth.ones(2) * x,
    "function": lambda x: pyth.maximum(x, pyth.ones(2)),
    "sparse": lambda x: pyth.ones(2).to_sparse() * x,
    "assigned": lambda x: operator.setitem(pyth.ones(2), ..., x),
    "in a list": lambda x: operator.setitem(pyth.ones(2), ..., [x]),
    "copy_": lambda x: pyth.ones(2).copy_(x),
    "filling": lambda x: pyth.ones(2).masked_fill(pyth.tensor(True), x),
    "source": lambda x: pyth.ones(2).scatter(0, pyth.tensor([0]), x),
    "gradient": lambda x: pyth.ones(x.shape, requires_grad=True).backward(x),
}


@pytest.mark.parametrize("shape", [(), (2,)])
@pytest.mark.parametrize("use", USES.values(), ids=USES)
def test_only_a_constructor_leaves_a_graph_behind(torch, use, shape):
    leaf = torch.ones(shape, requires_grad=True)
    assert pyth.tensor(leaf).tolist() == pyth.as_tensor(leaf).tolist() == leaf.tolist()
    with pytest.raises(TypeError, match="detach"):
        use(leaf)


@pytest.mark.parametrize("container", [list, deque, lambda items: pd.Series(items, dtype=object)])
def test_no_container_drops_its_tensors_gradients(container):
    leaves = [pyth.tensor(value, requires_grad=True) for value in (1.0, 2.0)]
    target = pyth.zeros(2)
    with pytest.raises(TypeError, match="stack"):
        target[:] = container(leaves)
    with pyth.no_grad():
        target[:] = container(leaves)
    assert target.tolist() == [1, 2]


@pytest.mark.parametrize("other", [[True, False], pd.array([1, 0], "Int64")])
def test_a_mixed_frame_keeps_its_digits_and_its_shape(other):
    frame = pd.DataFrame({"x": [1700000001.0, 1700000002.0], "d": other})
    assert_same(pyth.tensor(frame), frame.to_numpy("float64"))
    assert_same(pyth.tensor(frame[:0]), np.zeros((0, 2)))
    frame["x"] = [2**62 + 1, 0]
    assert_same(pyth.tensor(frame), np.array([[2**62 + 1, 1], [0, 0]]))


@pytest.mark.parametrize(
    "take",
    [
        *(pyth.tensor, pyth.as_tensor, pyth.from_numpy, pyth.from_dlpack, pyth.DoubleTensor),
        *(USES["operator"], USES["assigned"], USES["in a list"], USES["copy_"]),
    ],
)
def test_what_is_masked_is_refused(take):
    take(np.ma.array([1.0, 2.0], mask=False))
    for masked in np.ma.array([1.0, -999], mask=[0, 1]), np.ma.masked:
        with pytest.raises(ValueError, match="filled"):
            take(masked)


def test_dlpack_does_not_lose_a_negation(torch):
    negated = torch.tensor([1 + 2j]).conj().imag
    assert pyth.from_dlpack(negated, copy=True).tolist() == [-2]
    with pytest.raises(BufferError, match="copy=True"):
        pyth.from_dlpack(negated)


@pytest.mark.parametrize("kind", [np.array, pd.Series, list])
def test_uint8_indices_are_not_taken_for_a_mask(kind):
    assert pyth.arange(3)[kind(np.array([1, 0, 1], "uint8"))].tolist() == [0, 2]
    with pytest.raises(IndexError, match="int64 for indices"):
        pyth.arange(3)[kind(np.array([2, 0, 1], "uint8"))]


MASK, INDEX, VALUES = np.array([True, False, True]), np.array([2, 0, 2]), np.float32([4, 5, 6])
# Each takes the library, a leaf, and what makes an argument of an array.
SELECTIONS = {
    "masked_fill": lambda _, x, a: x.masked_fill(a(MASK), 9),
    "masked_fill_": lambda _, x, a: x.clone().masked_fill_(mask=a(MASK), value=9),
    "masked_select": lambda _, x, a: x.masked_select(a(MASK)),
    "masked_scatter": lambda _, x, a: x.masked_scatter(a(MASK), a(VALUES)),
    "masked_scatter of the leaf": lambda _, x, a: (x * 2).masked_scatter_(a(MASK), x),
    "where": lambda lib, x, a: lib.where(a(MASK), x, -x),
    "where, the method": lambda _, x, a: x.where(a(MASK), 2 * x),
    "index_select": lambda _, x, a: x.index_select(0, a(INDEX)),
    "gather": lambda _, x, a: x.gather(0, a(INDEX)),
    "take": lambda _, x, a: x.take(a(INDEX)),
    "scatter": lambda _, x, a: x.scatter(0, a(INDEX[:2]), a(VALUES)),
    "scatter_add": lambda _, x, a: x.scatter_add(0, a(INDEX), x),
    "index_add": lambda _, x, a: x.index_add(0, a(INDEX), a(VALUES)),
    "index_copy": lambda _, x, a: x.index_copy(0, a(INDEX[:2]), x[1:]),
    "index_fill": lambda _, x, a: x.index_fill(0, a(INDEX), 9),
    "index_put_": lambda _, x, a: x.clone().index_put_((a(INDEX),), x, True),
    "index_put": lambda _, x, a: x.index_put((a(MASK),), a(VALUES[:2])),
    "copy_": lambda _, x, a: x.clone().copy_(a(VALUES)) * x,
    "sparse": lambda _, x, a: x.diag().to_sparse() @ a(VALUES[:, None]),
}


@pytest.mark.parametrize("pick", SELECTIONS.values(), ids=SELECTIONS)
def test_arrays_serve_as_masks_indices_and_sources(torch, pick):
    given = []

    def array(values):
        given.append(values.copy())
        return given[-1]

    outcomes = []
    for library, argument in (pyth, array), (torch, torch.tensor):
        leaf = library.tensor([1.0, 2.0, 3.0], requires_grad=True)
        result = pick(library, leaf, argument)
        for used in given:
            used[...] = 0  # the gradient needs them as they were
        result.square().sum().backward()
        outcomes.append((result.tolist(), leaf.grad.tolist()))
    assert outcomes[0] == outcomes[1]


def test_an_index_too_large_for_int64_does_not_wrap():
    with pytest.raises((OverflowError, IndexError)):
        counting(3).take(np.array([2**64 - 1], "uint64"))


def test_an_array_is_one_gradient():
    leaf = pyth.ones(2, requires_grad=True)
    (leaf * 2).backward(np.float32([1, 3]))
    assert leaf.grad.tolist() == [2, 6]


INTO_INTEGERS = {
    "tensor": lambda x: pyth.tensor(x, dtype=pyth.uint8),
    "as_tensor": lambda x: pyth.as_tensor(x, pyth.uint8),
    "in a list": lambda x: pyth.tensor([x], dtype=pyth.uint8)[0],
    "new_tensor": lambda x: pyth.ones(1, dtype=pyth.uint8).new_tensor(x),
    "class": pyth.ByteTensor,
    "storage": pyth.ByteStorage,
    "assigned": lambda x: pyth.ones(2, dtype=pyth.uint8).copy_(x),
}


@pytest.mark.parametrize("take", INTO_INTEGERS.values(), ids=INTO_INTEGERS)
def test_a_column_must_fit_an_integer_type(take):
    assert take(pd.Series([0, 255.0])).tolist() == [0, 255]
    for values in pd.array([1, None], "Int64"), [1, np.nan], [1, np.inf], [1, 256], [-1, 1]:
        with pytest.raises(OverflowError, match=r"does not fit in pyth\.uint8"):
            take(pd.Series(values))


def test_a_masked_number_is_refused():
    target = pyth.ones(2)
    with pytest.raises(ValueError, match="filled"):
        target.fill_(np.ma.masked)
    with pytest.raises(ValueError, match="filled"):
        target.copy_from_array(np.ma.array([5, -999], "float32", mask=[0, 1]))
    assert target.tolist() == [1, 1]


def test_an_array_of_objects_is_read_as_its_numbers():
    labels = pd.DataFrame({"name": list("abc"), "y": [1, 0, 1]}).to_numpy()[:, 1]
    guesses = pyth.tensor([1, 0, 0])
    assert_same(pyth.tensor(labels), np.array([1, 0, 1]))
    assert (labels == guesses).tolist() == (guesses == labels).tolist() == [True, True, False]
    assert (labels + guesses).tolist() == [2, 0, 1]


@pytest.mark.parametrize("sign", ["==", "!=", "+", "-", "*", "/", "**", "@"])
def test_an_operator_with_a_complex_array(sign):
    array = np.array([1.0, 2.0])
    names = {"z": np.array([1, 2j]), "t": pyth.tensor(array), "a": array}
    for text in f"z {sign} t", f"t {sign} z":
        found, expected = eval(text, names), eval(text.replace("t", "a"), names)
        np.testing.assert_allclose(found, expected, 1e-14, 1e-14)


@pytest.mark.parametrize("moment", [np.timedelta64(335, "D"), np.datetime64("2020-01-01")])
def test_a_date_is_not_read_as_its_bytes(moment):
    for data in moment, [moment]:
        with pytest.raises(TypeError, match="no dtype"):
            pyth.tensor(data, dtype=pyth.float32)


def test_numpy_takes_a_mask_of_one_element_for_a_mask():
    array = np.array([5.0])
    array[array > pyth.tensor(9.0)] = 0
    assert array.tolist() == [5]
    assert ["no", "yes"][pyth.tensor(2) > 1] == ["no", "yes"][pyth.tensor([1])] == "yes"


def test_a_tensor_of_one_element_in_a_list_is_a_number(torch):
    losses = [torch.tensor([1.0]), torch.tensor([[2.0]])]
    assert_same(pyth.tensor(losses), torch.tensor(losses).numpy())
