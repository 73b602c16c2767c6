"""The .t7 files that `save` writes, and what it refuses to put in one."""

import io
from fractions import Fraction

import numpy as np
import pytest
from support import TYPES, assert_same, counting, noise
from support.object_graphs import shrunken
from support.t7_bytes import dumps, instance, loads, number

import pyth

TORCH7_TYPES = [name for name in TYPES if name != "bool"]


@pytest.mark.parametrize("name", TORCH7_TYPES)
def test_text_keeps_every_bit(name):
    values = np.random.default_rng(0).integers(256, size=8 * 70_000, dtype="uint8").view(name)
    assert_same(loads(dumps(pyth.from_numpy(values), text=True)), values)


def test_torchfile_reads_it(tmp_path):
    torchfile = pytest.importorskip("torchfile")
    arrays = {name: noise(24, name).reshape(4, 6) for name in TORCH7_TYPES if name != "float16"}
    views = {name: pyth.tensor(array).t()[1:] for name, array in arrays.items()}
    pyth.save(
        {"views": views, "list": [1, 2.5, "x", True], "net": pyth.Record("nn.A", {"k": 3})},
        tmp_path / "f.t7",
    )
    found = torchfile.load(tmp_path / "f.t7")
    assert (found[b"list"], found[b"net"][b"k"]) == ([1, 2.5, b"x", True], 3)
    for name, array in arrays.items():
        assert_same(found[b"views"][name.encode()], array.T[1:])


def test_lua_has_one_type_of_number_of_string_and_of_sequence():
    found = loads(dumps([np.arange(3.0)[::-1], np.int8(4), 2.0, (1, None, b"x"), [], pyth.ones(0)]))
    assert (found[0].dtype, found[0].tolist()) == (pyth.float64, [2, 1, 0])
    assert found[1:5] == [4, 2, [1, None, "x"], {}]
    assert found[5].shape == (0,)


@pytest.mark.parametrize("text", [False, True])
def test_objects_that_were_saved_one_after_another(text):
    data = b"".join(dumps({"step": counting(count)}, text=text) for count in (1, 2, 3))
    assert [len(each["step"]) for each in pyth.load_all(io.BytesIO(data))] == [1, 2, 3]
    file = io.BytesIO(data)
    for count in (1, 2):
        with pytest.warns(UserWarning, match=f"first of {4 - count}"):
            assert len(pyth.load(file)["step"]) == count


def test_a_refusal_of_the_outermost_object_names_no_path():
    with pytest.raises(ValueError, match="save: a dict with the keys"):
        dumps({1: "a", 2: None})


@pytest.mark.parametrize("text", [False, True])
def test_a_generator_goes_on_where_it_was(text):
    generator = pyth.Generator(stream="torch7").manual_seed(3)
    pyth.randn(3, generator=generator)
    again = loads(dumps(generator, text=text))
    assert_same(pyth.randn(5, generator=again), pyth.randn(5, generator=generator))


def test_a_class_may_be_called_function():
    data = instance(1, "function", number(5))
    assert dumps(loads(data)) == data


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: pyth.tensor([True]), r"at '1', .*no bool type.*to\(pyth.uint8\).*\.pt file"),
        (lambda: pyth.tensor([True]).storage(), "no bool type"),
        (lambda: np.ones(2, bool), "no bool type"),
        (lambda: pyth.ones(2).bfloat16(), r"no bfloat16 type.*to\(pyth.float32\)"),
        (lambda: pyth.tensor(2), r"no 0-dim tensors; use view\(1\)"),
        (lambda: pyth.zeros(0, 4), r"\[0, 4\]"),
        (lambda: {1: "cat", 2: "dog"}, "keys 1 to 2 is a list in Torch7"),
        (lambda: {2.0: "dog", np.int64(1): "cat"}, "keys 1 to 2"),
        (lambda: pyth.Record("a", pyth.Table([(1, "cat")])), "keys 1 to 1"),
        (lambda: {b"a": 1, "a": 2}, "b'a' and 'a' are one key"),
        (lambda: {"é": 1, "\udcc3\udca9": 2}, "are one key"),
        (lambda: {(1, 2): 3}, r"could not look up the key \(1, 2\)"),
        (lambda: np.ma.array([1.0], mask=[True]), "MaskedArray"),
        (lambda: np.datetime64(1, "ns"), "datetime64"),
        (lambda: np.timedelta64(1, "ns"), "timedelta64"),
        (lambda: Fraction(1, 3), "cannot hold 1/3"),
        (lambda: {1, 2}, "nothing that holds the type set"),
        (lambda: 2**53 + 1, "cannot hold 9007199254740993"),
        (lambda: 10**400, "save: .* cannot hold 1329 bits"),
        (lambda: np.ones(2, "complex64"), "save: .* holds pyth.complex64"),
        (lambda: pyth.UInt16Storage(2), "save: .* holds pyth.uint16"),
        (lambda: np.ones(2, "S3"), r"save: .* an array of \|S3"),
        (lambda: {None: 1}, "None cannot be a key"),
        (lambda: {float("nan"): 1}, "nan cannot be a key"),
        (pyth.Generator, "'pytorch' stream"),
        (lambda: pyth.Record("torch.FloatTensor"), "cannot be named"),
        (lambda: pyth.Record("a", args=(1,)), "no place for the args"),
        (lambda: pyth.Record("function", args=("text",)), "not a function"),
        (shrunken, "storage"),
    ],
)
def test_what_would_come_back_with_another_meaning_is_refused(make, message):
    file = io.BytesIO()
    with pytest.raises((TypeError, ValueError), match=message):
        pyth.save([counting(100_000), make()], file, format="t7")
    assert file.getvalue() == b""


def test_two_storages_on_the_same_elements_are_refused():
    array, numbers = np.ones((3, 2)), pyth.ones(4)
    for pair in [numbers, numbers.view(pyth.int32)], [pyth.from_numpy(array) for _ in range(2)]:
        with pytest.raises(ValueError, match="share memory"):
            pyth.save(pair, io.BytesIO(), format="t7")
    pyth.save([pyth.from_numpy(column) for column in array.T], file := io.BytesIO(), format="t7")
    assert [column.tolist() for column in loads(file.getvalue())] == array.T.tolist()
