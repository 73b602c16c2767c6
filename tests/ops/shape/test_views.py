"""Each view operation by example: its values, its sharing, its keywords and its refusals."""

import numpy as np
import pytest
from support import TYPES, assert_same, counting, every_type, noise, snapshot

import pyth

windows = np.lib.stride_tricks.sliding_window_view

# On shape (2, 3, 4): pyth's call, and NumPy's.
VIEWS = {
    "narrow": (lambda x: x.narrow(2, 1, 2), lambda a: a[:, :, 1:3]),
    "narrow from the end": (lambda x: x.narrow(-1, -3, 2), lambda a: a[:, :, 1:3]),
    "select": (lambda x: x.select(1, -1), lambda a: a[:, -1]),
    "transpose": (lambda x: x.transpose(0, -1), lambda a: a.swapaxes(0, 2)),
    "t": (lambda x: x[1].t(), lambda a: a[1].T),
    "T": (lambda x: x.T, lambda a: a.T),
    "permute": (lambda x: x.permute(2, 0, 1), lambda a: a.transpose(2, 0, 1)),
    "unfold": (lambda x: x.unfold(2, 2, 2), lambda a: windows(a, 2, 2, writeable=True)[:, :, ::2]),
    "view": (lambda x: x.view(4, -1), lambda a: a.reshape(4, 6)),
    "view_as": (lambda x: x.view_as(counting(6, 4)), lambda a: a.reshape(6, 4)),
    "reshape": (lambda x: x.reshape([-1, 2]), lambda a: a.reshape(12, 2)),
    "reshape_as": (lambda x: x.reshape_as(counting(6, 4)), lambda a: a.reshape(6, 4)),
    "flatten": (lambda x: x.flatten(1), lambda a: a.reshape(2, 12)),
    "squeeze": (lambda x: x[:1, :1].squeeze(), lambda a: a[0, 0]),
    "squeeze one": (lambda x: x[:1, :1].squeeze(1), lambda a: a[:1, 0]),
    "unsqueeze": (lambda x: x.unsqueeze(-1), lambda a: a[..., None]),
    "as_strided": (lambda x: x.as_strided((2, 2), (1, 4), 1), lambda a: a[0, :2, 1:3].T),
    "diagonal": (lambda x: x[1].diagonal(1), lambda a: a.reshape(-1)[13::5]),
    "split": (lambda x: x.split(3, 2)[1], lambda a: a[:, :, 3:]),
    "chunk": (lambda x: x.chunk(2, 1)[1], lambda a: a[:, 2:]),
    "unbind": (lambda x: x.unbind(1)[2], lambda a: a[:, 2]),
}


@pytest.mark.parametrize("op", VIEWS)
def test_view_reads_and_writes_the_elements_that_numpy_selects(op):
    ours, theirs = VIEWS[op]
    tensor, array = counting(2, 3, 4), np.arange(24, dtype="float32").reshape(2, 3, 4)
    assert_same(ours(tensor), theirs(array))
    ours(tensor).fill_(-1)
    theirs(array)[...] = -1
    assert_same(tensor, array)


def test_expand_repeats_by_stride_zero():
    column = counting(2, 1)
    for view in column.expand(2, -1, 3), column.expand_as(counting(2, 2, 3)):
        assert view.tolist() == [[[0, 0, 0], [1, 1, 1]]] * 2
        assert (view.stride(), view.data_ptr()) == ((0, 1, 0), column.data_ptr())


@pytest.mark.parametrize("call", [lambda x: x.reshape(6), lambda x: x.flatten()])
def test_reshape_copies_when_no_view_exists(call):
    tensor = counting(2, 3)
    flat = call(tensor.t())
    tensor.zero_()
    assert flat.tolist() == [0, 3, 1, 4, 2, 5]


@pytest.mark.parametrize(
    ("call", "lengths"),
    [
        (lambda x: x.split(3), [3, 3, 1]),
        (lambda x: x.split(9), [7]),
        (lambda x: x.split([2, 0, 5]), [2, 0, 5]),
        (lambda x: x.chunk(3), [3, 3, 1]),
        (lambda x: x.chunk(6), [2, 2, 2, 1]),
    ],
)
def test_chunks_cover_the_dimension_in_order(call, lengths):
    pieces = call(counting(7))
    assert [len(piece) for piece in pieces] == lengths
    assert [value for piece in pieces for value in piece.tolist()] == list(range(7))


KEYWORD_CALLS = [
    lambda m, x: x.narrow(dim=1, start=1, length=2),
    lambda m, x: m.narrow(input=x, dim=1, start=m.tensor(1), length=np.int8(2)),
    lambda m, x: m.select(x, dim=1, index=-1),
    lambda m, x: m.transpose(x, dim0=0, dim1=1),
    lambda m, x: m.t(input=x),
    lambda m, x: m.permute(x, dims=(1, 0)),
    lambda m, x: x.unfold(dimension=1, size=2, step=1),
    lambda m, x: x.view(size=(3, 2)),
    lambda m, x: x.view(dtype=m.int32),
    lambda m, x: x.view_as(other=x.t()),
    lambda m, x: m.reshape(input=x, shape=(3, 2)),
    lambda m, x: m.flatten(x, start_dim=0, end_dim=1),
    lambda m, x: x.expand(size=(2, 2, 3)),
    lambda m, x: x[:1].expand_as(other=x),
    lambda m, x: m.squeeze(x[:1, :1], dim=(0, 1)),
    lambda m, x: m.unsqueeze(x, dim=1),
    lambda m, x: m.as_strided(x, size=(2,), stride=(2,), storage_offset=1),
    lambda m, x: m.diagonal(x, offset=-1, dim1=1, dim2=0),
    lambda m, x: x.split(split_size=2, dim=1)[1],
    lambda m, x: m.split(tensor=x, split_size_or_sections=[1, 2], dim=1)[1],
    lambda m, x: m.chunk(x, chunks=2, dim=1)[1],
    lambda m, x: m.unbind(x, dim=1)[1],
]


@pytest.mark.parametrize("call", KEYWORD_CALLS)
def test_keywords_are_pytorchs(torch, call):
    data = [[0.0, 1.0, 2.0], [3.0, 4.0, 5.0]]
    assert_same(call(pyth, pyth.tensor(data)), call(torch, torch.tensor(data)).numpy())


# On shape (2, 3): method, arguments, exception, and a value that the message must name.
REFUSALS = [
    ("narrow", (2, 0, 1), IndexError, "dimension 2"),
    ("narrow", (1, 2, 2), IndexError, "size 3"),
    ("narrow", (1, -4, 1), IndexError, "-4"),
    ("narrow", (1, 0, -1), IndexError, "-1"),
    ("narrow", (1, 2**63 - 1, 2**63 - 1), IndexError, str(2**63 - 1)),
    ("narrow", (1, 2**63, 1), OverflowError, str(2**63)),
    ("narrow", (2**32, 0, 1), IndexError, str(2**32)),
    ("narrow", (1, 0.5, 1), TypeError, "0.5"),
    ("select", (1, 3), IndexError, "size 3"),
    ("select", (1, -(2**63)), IndexError, str(2**63)),
    ("transpose", (0, -3), IndexError, "-3"),
    ("permute", (0,), ValueError, "(0,)"),
    ("permute", (1, -1), ValueError, "(1, -1)"),
    ("permute", (0, 2), IndexError, "dimension 2"),
    ("permute", (), TypeError, "()"),
    ("unfold", (1, 0, 1), ValueError, "size 0"),
    ("unfold", (1, 4, 1), ValueError, "size 4"),
    ("unfold", (1, 2, 0), ValueError, "step 0"),
    ("view", (4,), ValueError, "6 elements"),
    ("view", (-1, -1), ValueError, "(-1, -1)"),
    ("view", (-2, -3), ValueError, "(-2, -3)"),
    ("view", (2**63 - 3, 2**63 - 2), OverflowError, str(2**63 - 3)),
    ("view", (), TypeError, "()"),
    ("view", ("ab",), TypeError, "ab"),
    ("reshape", (0, -1), ValueError, "(0, -1)"),
    ("flatten", (1, 0), ValueError, "start_dim 1"),
    ("expand", (3,), ValueError, "(2, 3)"),
    ("expand", (4, 3), ValueError, "(4, 3)"),
    ("expand", (-1, 2, 3), ValueError, "-1"),
    ("expand", (-2, 2, 3), ValueError, "-2"),
    ("expand", (2**32, 2**32, 2, 3), OverflowError, str(2**32)),
    ("expand", (), TypeError, "()"),
    ("squeeze", (2,), IndexError, "dimension 2"),
    ("squeeze", (0, -2), ValueError, "(0, -2)"),
    ("unsqueeze", (3,), IndexError, "dimension 3"),
    ("as_strided", ((7,), (1,)), ValueError, "has 6"),
    ("as_strided", ((1,), (1,), 6), ValueError, "offset 6"),
    ("as_strided", ((1,), (1,), -1), ValueError, "-1"),
    ("as_strided", ((2,), (-1,)), ValueError, "-1"),
    ("as_strided", ((2,), (1, 1)), ValueError, "(1, 1)"),
    ("as_strided", ((5,), (2**62,)), OverflowError, str(2**62)),
    ("diagonal", (0, 1, -1), ValueError, "-1"),
    ("split", (0,), ValueError, "split_size 0"),
    ("split", ([1, 2],), ValueError, "[1, 2]"),
    ("split", ([3, -1],), ValueError, "[3, -1]"),
    ("chunk", (0,), ValueError, "got 0"),
    ("unbind", (2,), IndexError, "dimension 2"),
]


@pytest.mark.parametrize(("method", "arguments", "error", "named"), REFUSALS)
def test_refusal_names_the_values_and_changes_nothing(method, arguments, error, named):
    tensor = counting(2, 3)
    before = snapshot(tensor)
    with pytest.raises(error, match=f"^{method}: ") as refusal:
        getattr(tensor, method)(*arguments)
    assert named in str(refusal.value)
    assert snapshot(tensor) == before


def test_view_never_copies():
    with pytest.raises(ValueError, match="reshape"):
        counting(2, 3).t().view(6)


def test_t_needs_at_most_two_dimensions():
    with pytest.raises(ValueError, match=r"\(1, 2, 3\)"):
        counting(1, 2, 3).t()


def test_extreme_steps_and_offsets_do_not_wrap():
    tensor, huge = counting(2, 3), 2**63 - 1
    assert tensor.unfold(0, 1, huge).tolist() == [[[0], [1], [2]]]
    assert tensor[::huge].tolist() == [[0, 1, 2]]
    assert tensor.diagonal(huge).shape == tensor.diagonal(-huge - 1).shape == (0,)


@every_type
def test_view_as_another_type_reads_the_same_bytes(name):
    array = noise(48, name).reshape(3, 16)
    tensor = pyth.tensor(array)
    for target in set(TYPES) - {"bool"}:
        assert_same(
            tensor[1:, 8:].view(getattr(pyth, target)),
            array[1:].view(target).reshape(2, 2, -1)[:, 1],
        )


def test_view_as_another_type_writes_through():
    tensor = pyth.FloatTensor([0])
    tensor.view(pyth.int32).fill_(0x3F800000)
    assert tensor.item() == 1


@pytest.mark.parametrize(
    "pick",
    [lambda x: x[0, 0], lambda x: x.t(), lambda x: x[:, :3], lambda x: x[:, 1:3]],
    ids=["scalar", "last stride", "last size", "offset"],
)
def test_view_as_a_wider_type_needs_whole_elements(pick):
    with pytest.raises(ValueError, match="float64"):
        pick(counting(4, 4)).view(pyth.float64)


def test_view_and_reshape_of_a_subclass_agree_however_the_size_is_given():
    class Image(pyth.FloatTensor):
        pass

    image = Image([[0, 1, 2], [3, 4, 5]])
    for view in (image.view(3, 2), image.reshape((3, -1)), image.view(size=[3, 2])):
        assert type(view) is pyth.FloatTensor
        assert (view.tolist(), view.data_ptr()) == ([[0, 1], [2, 3], [4, 5]], image.data_ptr())
