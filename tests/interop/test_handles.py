"""Handles, their counts and descriptions, and Torch7-style tables."""

import weakref

import pytest
from support import LEGACY_NAMES, counting, every_type

import pyth

CODES = dict(zip(LEGACY_NAMES, [0, 1, 2, 3, 4, 5, 6, 7, 11], strict=True))


def released():
    tensor = counting(2)
    tensor.release()
    return tensor


def test_an_undefined_handle_is_not_an_empty_tensor():
    assert pyth.empty(0).defined()
    for handle in (pyth.undefined(), released()):
        handle.release()
        assert (handle.defined(), handle.use_count(), handle.weak_use_count()) == (False, 0, 0)
        assert "undefined" in repr(handle)
        assert "undefined" in handle.to_string()


def test_using_an_undefined_handle_raises():
    for use in (pyth.zeros_like, counting(2).copy_, len, memoryview, lambda t: pyth.ones(2, out=t)):
        with pytest.raises(ValueError, match="undefined"):
            use(released())


def test_release_leaves_views_and_exports_valid():
    tensor = counting(2, 2)
    row, array = tensor[1], tensor.numpy()
    tensor.release()
    row[0] = 9
    assert array.tolist() == [[0, 1], [9, 3]]


def test_release_lets_the_memory_go_at_once():
    memory = bytearray(8)
    tensor = pyth.frombuffer(memory, dtype=pyth.uint8)
    with pytest.raises(BufferError):
        memory.clear()
    tensor.release()
    memory.clear()


def test_an_argument_that_releases_the_tensor_is_an_error_not_a_crash():
    class Releasing:
        def __index__(self):
            tensor.release()
            return 1

    for call in (
        lambda t: t.narrow(0, Releasing(), 1),
        lambda t: t.fill_(Releasing()),
        lambda t: t.resize_(Releasing()),
        lambda t: t[Releasing()],
        lambda t: pyth.zeros(Releasing(), out=t),
        lambda t: t.copy_data(bytearray(8), Releasing()),
    ):
        tensor = counting(4)
        with pytest.raises(ValueError, match="undefined"):
            call(tensor)


def test_release_all_is_all_or_nothing():
    tensors = [counting(1), counting(2)]
    with pytest.raises(TypeError, match="None"):
        pyth.release_all([*tensors, None])
    assert all(tensor.defined() for tensor in tensors)
    pyth.release_all(iter(tensors))
    assert not any(tensor.defined() for tensor in tensors)


def test_use_count_counts_owners_of_the_tensor_not_of_its_storage():
    tensor = counting(2)
    view = tensor[:1]
    assert (tensor.use_count(), view.use_count()) == (1, 1)
    other = pyth.Tensor.from_cptr(tensor.cptr, tensor.dtype)
    assert tensor.use_count() == 2
    other.release()
    assert tensor.use_count() == 1


def test_weak_use_count_is_one_more_than_the_weak_references():
    tensor = counting(2)
    assert tensor.weak_use_count() == 1
    reference = weakref.ref(tensor)
    assert tensor.weak_use_count() == 2
    del reference
    assert tensor.weak_use_count() == 1


@every_type
def test_a_tensor_describes_its_type_and_device(name):
    tensor = counting(2, name=name)
    assert (tensor.scalar_type(), tensor.get_device(), tensor.is_cuda) == (CODES[name], -1, False)
    assert tensor.type() == f"pyth.{LEGACY_NAMES[name]}Tensor"
    assert (
        pyth.zeros(3, **tensor.options()).dtype
        is counting(1).to(**tensor.options()).dtype
        is tensor.dtype
    )
    assert tensor.cpu() is tensor
    for target in (tensor.type(), type(tensor), tensor.dtype):
        assert counting(2).type(target).dtype is tensor.dtype


def test_type_refuses_what_names_no_type():
    for target in ("pyth.zeros", "FloatStorage", pyth.Tensor):
        with pytest.raises(TypeError, match="expected a dtype"):
            counting(1).type(target)


@pytest.mark.parametrize(
    ("values", "lines"),
    [
        ([[1, -20], [3, 4]], ["  1 -20", "  3   4", "[pyth.LongTensor of size 2x2]"]),
        ([0.5, -1.25], [" 0.5000", "-1.2500", "[pyth.FloatTensor of size 2]"]),
        ([[1.0, float("nan")]], ["   1  nan", "[pyth.FloatTensor of size 1x2]"]),
        ([1e-7, 1.0], [" 1.0000e-07", " 1.0000e+00", "[pyth.FloatTensor of size 2]"]),
        (2**63 - 1, [" 9223372036854775807", "[pyth.LongTensor with no dimension]"]),
        ([[], []], ["[pyth.FloatTensor of size 2x0]"]),
        (
            [[[True]], [[False]]],
            ["(1,.,.) =", " 1", "", "(2,.,.) =", " 0", "[pyth.BoolTensor of size 2x1x1]"],
        ),
    ],
)
def test_tables(values, lines, capsys):
    pyth.tensor(values).print()
    assert capsys.readouterr().out.splitlines() == lines


def test_a_wide_matrix_splits_into_blocks_that_fit():
    assert counting(2, 4).to_string(line_size=9).splitlines()[:-1] == [
        *["Columns 1 to 3", " 0  1  2", " 4  5  6", ""],
        *["Columns 4 to 4", " 3", " 7"],
    ]
    lines = [line for line in counting(2, 900).to_string().splitlines() if line[:1] == " "]
    assert max(map(len, lines)) <= 80
    assert sorted(int(word) for line in lines for word in line.split()) == list(range(1800))


def test_a_table_too_large_to_build_is_refused():
    with pytest.raises(ValueError, match="use repr"):
        counting(1).expand(10**12).to_string()
    with pytest.raises(ValueError, match="line_size"):
        counting(1).to_string(0)
