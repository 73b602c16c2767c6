"""Other libraries' objects give, wherever data is taken, what the plain array gives."""

import itertools
import operator
from collections import UserDict

import numpy as np
import pytest
from support import assert_same, counting
from support.pytorch import import_torch
from support.sweeps import attempt, distinct_functions

import pyth

pd = pytest.importorskip("pandas")
Image = pytest.importorskip("PIL.Image")


def shuffled_labels(count):
    return np.roll(np.arange(count), 1)


def series(array, **options):
    return pd.Series(array, shuffled_labels(len(array)), **options) if array.ndim == 1 else None


def frame(array):
    return pd.DataFrame(array, *map(shuffled_labels, array.shape)) if array.ndim == 2 else None


def image(array):
    suits = array.ndim == 2 and array.dtype.name in ("bool", "uint8", "int32", "float32")
    return Image.fromarray(array) if suits else None


def of_pytorch(array):
    return import_torch().tensor(array)


class Misleading:
    """Its items and its value as a number are not its elements."""

    def __init__(self, array):
        self.array = array

    def __len__(self):
        return len(self.array)

    def __getitem__(self, key):
        return 99

    def __float__(self):
        return 99.0


def with_only(name):
    """Wraps an array in a class that has just one of its protocols."""
    members = {name: property(lambda self: getattr(self.array, name))}
    cls = type("Only", (Misleading,), members)
    return lambda array: cls(array) if array.ndim else None


def with_only_dlpack(array):
    can_export = array.dtype != bool or np.lib.NumpyVersion(np.__version__) >= "1.25.0"
    return with_only("__dlpack__")(array) if can_export else None


WRAPPERS = {
    "Series": series,
    "categorical Series": lambda array: series(array, dtype="category"),
    "Index": lambda array: pd.Index(array) if array.ndim == 1 else None,
    "nullable array": lambda array: pd.array(array) if array.ndim == 1 else None,
    "DataFrame": frame,
    "image": image,
    "PyTorch": of_pytorch,
    "masked array": np.ma.array,
    "read-only array": lambda array: np.broadcast_to(array, array.shape),
    **{name: with_only(name) for name in ("__array__", "__array_interface__", "__array_struct__")},
    "__dlpack__": with_only_dlpack,
}
ARRAYS = [
    np.array([2, 0, 1]),
    np.array([1]),
    np.array([0.1, -2.5, 3.0]),
    np.array([True, False, False]),
    np.array([[2, 0, 1], [1, 1, 0]], "int32"),
    np.array([[0.5, 1, 2], [3, 4, 5], [6, 7, 8]], "float32"),
    np.array([[0, 1, 1], [0, 0, 1], [1, 0, 0]], "uint8"),
    np.array([[0, 1, 1], [0, 0, 1], [1, 0, 0]], bool),
    np.ones((1, 1)),
    np.array(True),
    np.array(2),
    np.array(1.5),
]


def assigned(key, value, name="float32"):
    target = counting(3, 3, name=name)
    target[key] = value
    return target


def gradient(use):
    leaf = counting(3, 3).requires_grad_()
    use(leaf).sum().backward()
    return leaf.grad


def quantized(value):
    target = pyth.quantize_per_tensor(counting(3, 3), 0.5, 0, pyth.qint8)
    target[:] = value
    return target.dequantize()


OPERATORS = [
    "add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "matmul", "eq", "lt", "iadd", "imul",
    "contains",
]  # fmt: skip
TAKERS = {
    "tensor": pyth.tensor,
    "tensor with options": lambda x: pyth.tensor(x, dtype=pyth.float64, device="cpu"),
    "as_tensor": pyth.as_tensor,
    "as_tensor with options": lambda x: pyth.as_tensor(x, pyth.int16, "cpu"),
    "Tensor": pyth.Tensor,
    "LongTensor": pyth.LongTensor,
    "DoubleTensor": pyth.DoubleTensor,
    "FloatStorage": lambda x: pyth.Tensor(pyth.FloatStorage(x)),
    "new_tensor": lambda x: counting(1).new_tensor(x),
    "in a list": lambda x: pyth.tensor([x, x]),
    "deep in a tuple": lambda x: pyth.DoubleTensor(([x], [x])),
    "sparse indices": lambda x: pyth.sparse_coo_tensor(x, [1.0, 2.0, 3.0]).to_dense(),
    "a row of sparse indices": lambda x: pyth.sparse_coo_tensor([x], [1.0, 2.0, 3.0]).to_dense(),
    "sparse values": lambda x: pyth.sparse_coo_tensor([[2, 0, 1]], x).to_dense(),
    "quantized values": quantized,
    "index": lambda x: counting(3, 3)[x],
    "second index": lambda x: counting(3, 3)[:, x],
    "two indices": lambda x: counting(3, 3)[x, x],
    "index in a list": lambda x: counting(3, 3)[[x], ...],
    "index to write": lambda x: assigned(x, -1),
    "value": lambda x: assigned(..., x),
    "value for integers": lambda x: assigned(slice(2), x, "int16"),
    "value by index": lambda x: assigned([2, 0, 1], x),
    "value in a list": lambda x: assigned(slice(1), [x]),
    "copy_": lambda x: counting(3, 3).copy_(x),
    "gradient by index": lambda x: gradient(lambda leaf: leaf[x] * leaf[x]),
    "gradient by operand": lambda x: gradient(lambda leaf: leaf * x),
    "maximum": lambda x: pyth.maximum(x, counting(3, 3)),
    "where": lambda x: pyth.where(counting(3, 3) > 4, x, -1),
    "clamp": lambda x: counting(3, 3).clamp(max=x),
    "lerp": lambda x: counting(3, 3).lerp(pyth.ones(3, 3), x),
    **{name: lambda x, name=name: getattr(operator, name)(counting(3, 3), x) for name in OPERATORS},
    "masked_fill": lambda x: counting(3, 3).masked_fill(x, -1),
    "masked_select": lambda x: counting(3, 3).masked_select(x),
    "condition": lambda x: pyth.where(x, counting(3, 3), -1),
    "index_select": lambda x: counting(3, 3).index_select(1, x),
    "gather": lambda x: counting(3, 3).gather(1, x),
    "index_put_": lambda x: counting(3, 3).index_put_([x], pyth.tensor(-1.0)),
    "sparse product": lambda x: counting(3, 3).to_sparse() @ x,
    "and_": lambda x: counting(3, 3, name="int64") & x,
}


def outcome(take, data):
    try:
        result = np.asarray(take(data))
    except (TypeError, ValueError, IndexError, OverflowError) as error:
        return type(error)
    return result.view("uint8") != 0 if result.dtype == bool else result


@pytest.mark.parametrize("taker", TAKERS)
@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_the_same_as_for_the_plain_array(wrapper, taker):
    for array in ARRAYS:
        foreign = WRAPPERS[wrapper](array.copy())
        if foreign is None or (array.ndim == 0 and taker == "FloatStorage"):
            continue  # which reads such a thing as a size
        if wrapper == "PyTorch" and array.size == 1 and taker.endswith(("a list", "a tuple")):
            array = array.reshape(())  # there, as in PyTorch, a tensor stands for its one element
        expected, found = outcome(TAKERS[taker], array), outcome(TAKERS[taker], foreign)
        if isinstance(expected, type) or isinstance(found, type):
            assert found is expected, array
        else:
            assert_same(found, expected, repr(array))


@pytest.mark.parametrize("taker", TAKERS)
def test_the_sweep_compares_results_and_not_only_refusals(taker):
    assert not all(isinstance(outcome(TAKERS[taker], array), type) for array in ARRAYS)


def test_a_sorted_series_is_read_by_position():
    column = pd.Series([30, 10, 20]).sort_values()
    assert pyth.tensor(column).tolist() == [10, 20, 30]
    assert pyth.arange(40)[column].tolist() == [10, 20, 30]
    assert pyth.arange(3)[column > 10].tolist() == [1, 2]
    assert assigned(0, column)[0].tolist() == [10, 20, 30]


def test_a_frame_is_its_table():
    assert pyth.tensor(pd.DataFrame([[1, 2, 3], [4, 5, 6]])).tolist() == [[1, 2, 3], [4, 5, 6]]


def test_columns_of_python_objects_are_read_by_position():
    assert pyth.tensor(pd.Series([[1, 2], [3, 4]], [1, 0])).tolist() == [[1, 2], [3, 4]]
    assert pyth.tensor(pd.DataFrame({"a": [True], "b": [2.5]})).tolist() == [[1, 2.5]]
    with pytest.raises(TypeError, match="expected a number, got str"):
        pyth.tensor(pd.Series(["a"]))


def test_a_mapping_is_not_read_by_key():
    with pytest.raises(TypeError, match="UserDict"):
        pyth.tensor(UserDict({1: 5, 0: 7}))


def test_pytorch_s_tensors_keep_shape_type_and_values(torch):
    assert_same(pyth.tensor(torch.ones(1, 1, dtype=torch.float64)), np.ones((1, 1)))
    assert_same(pyth.tensor(torch.tensor(True)), np.array(True))
    assert_same(pyth.tensor(torch.arange(6).view(2, 3).T), np.arange(6).reshape(2, 3).T)
    narrow = pyth.tensor(torch.tensor([1.5], dtype=torch.bfloat16))
    assert (narrow.dtype, narrow.tolist()) == (pyth.bfloat16, [1.5])
    assert pyth.tensor(torch.tensor([1 + 2j]).conj().imag).tolist() == [-2]
    wide = torch.tensor([65535], dtype=torch.uint16)
    assert pyth.tensor(wide, dtype=pyth.int32).tolist() == [65535]


def test_only_as_tensor_and_the_classes_share(torch):
    theirs = torch.ones(3)
    assert pyth.as_tensor(theirs).data_ptr() == pyth.Tensor(theirs).data_ptr() == theirs.data_ptr()
    assert pyth.tensor(theirs).data_ptr() != theirs.data_ptr()


def test_an_operand_is_saved_as_it_was_for_the_gradient(torch):
    leaf, theirs = pyth.ones(2, requires_grad=True), torch.tensor([2.0, 3.0])
    product = leaf * theirs
    theirs.zero_()
    product.sum().backward()
    assert leaf.grad.tolist() == [2, 3]


def test_an_unsigned_index_has_a_gradient():
    assert gradient(lambda leaf: leaf[np.array([2, 2], "uint32")])[:, 0].tolist() == [0, 0, 2]


def test_dlpack_that_cannot_be_shared_is_copied():
    backwards = with_only("__dlpack__")(np.arange(3)[::-1])
    assert pyth.as_tensor(backwards).tolist() == [2, 1, 0]
    with pytest.raises(TypeError, match="tensor: cannot read this Only: "):
        pyth.tensor(with_only("__dlpack__")(np.zeros(2, "datetime64[s]")))


def test_a_one_bit_image_counts_its_pixels():
    """Pillow stores True as 255."""
    pixels = pyth.as_tensor(Image.new("1", (3, 2), 255))
    assert (pixels.sum().item(), (~pixels).any().item()) == (6, False)
    assert (pixels == pyth.ones(2, 3, dtype=pyth.bool)).all()


# These change the process, take files or addresses, or give uninitialised elements.
UNSWEPT = ("set_", "load", "save", "from_", "tensors_from", "print", "release", "manual_seed")
UNSWEPT += ("empty", "new_empty", "resize", "grad_set", "seed", "data_ptr", "frombuffer", "copy_")


def values_of(function, arguments):
    """What a call gives, as text, or None if it is refused."""
    pyth.manual_seed(0)
    if isinstance(result := attempt(function, *arguments), Exception):
        return None
    parts = result if isinstance(result, (tuple, list)) else [result]
    return [repr(part) for part in parts if isinstance(part, pyth.Tensor)]


@pytest.mark.parametrize("wrapper", ["Series", "DataFrame", "image", "PyTorch"])
def test_no_public_function_gives_other_values_than_for_the_array(wrapper):
    calls = [
        lambda x: [x],
        lambda x: [x, x],
        lambda x: [[x, x]],
        lambda x: [counting(3, 3), x],
        lambda x: [counting(3, 3, 3), x],
        lambda x: [counting(3, 3), 0, x],
        lambda x: [counting(3, 3), x, 0],
        lambda x: [counting(3, 3, 3), x, x],
    ]
    arrays = [np.array([2, 0, 1]), np.array([2, 1]), ARRAYS[2] / 10 + 0.3, ARRAYS[4], ARRAYS[5]]
    functions, compared, wrong = distinct_functions(("_", *UNSWEPT)), 0, set()
    for array in arrays:
        if WRAPPERS[wrapper](array) is None:
            continue
        for (function, name), call in itertools.product(functions.items(), calls):
            found = values_of(function, call(WRAPPERS[wrapper](array.copy())))
            compared += bool(found)
            if found and found != values_of(function, call(array.copy())):
                wrong.add(name)
    wrong.discard("to")  # which takes any object for a flag, where an array has no truth value
    assert (wrong, compared > 100) == (set(), True)
