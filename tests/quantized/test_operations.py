"""Views, copies and writes, and the refusal of everything else."""

import inspect

import numpy as np
import pytest
from support import assert_same, geometry
from support.quantized_cases import AXES, assert_equal, parameters, sample
from support.sweeps import attempt

import pyth

VIEWS = [
    "q[1]",
    "q[:, 1]",
    "q[1, 2, 3]",
    "q[..., 1::2]",
    "q[None, 1:]",
    "q[:, :0]",
    "q.narrow(2, 1, 2)",
    "q.select(2, 1)",
    "q.transpose(0, 2)",
    "q.permute(2, 0, 1)",
    "q.unsqueeze(1).squeeze()",
    "q[:, :1].expand(2, 5, 4)",
    "q.unfold(1, 2, 1)",
    "q.view(2, 3, 1, 4)",
    "q.split(3, 2)[1]",
    "q.unbind(0)[1]",
    "q.detach()",
]
PER_TENSOR_ONLY = [
    "q.view(-1)",
    "q.transpose(0, 1).reshape(4, 6)",
    "q.as_strided((2, 2), (1, 5), 3)",
    "q[[1, 0]]",
    "q.flip(1)",
    "q.repeat(2, 1, 1)",
    "q.index_select(1, library.tensor([2, 0]))",
]


@pytest.mark.parametrize("view", VIEWS + PER_TENSOR_ONLY)
def test_per_tensor_views_are_pytorchs(view, name, torch):
    ours, theirs = (eval(view, {"q": sample(lib, name), "library": lib}) for lib in (pyth, torch))
    assert_equal(ours, theirs)
    if view in VIEWS:
        assert geometry(ours) == geometry(theirs)


@pytest.mark.parametrize("axis", AXES)
@pytest.mark.parametrize("view", VIEWS)
def test_views_share_and_keep_each_elements_value(view, axis, torch):
    tensor = sample(pyth, axis=axis)
    found = eval(view, {"q": tensor})
    expected = eval(view, {"q": sample(torch, axis=axis).dequantize()})
    # A view of one channel is quantized per tensor, which rounds its scale to float32.
    np.testing.assert_allclose(found.dequantize().numpy(), expected.numpy(), rtol=2e-7, strict=True)
    assert found.storage() is tensor.storage()


@pytest.mark.parametrize("view", ["q[1]", "q[..., 1::2]", "q[1:]", "q.unsqueeze(0)"])
@pytest.mark.parametrize("axis", [0, 2])
def test_per_channel_views_are_pytorchs(view, axis, torch):
    assert_equal(*(eval(view, {"q": sample(lib, axis=axis)}) for lib in (pyth, torch)))


@pytest.mark.parametrize("view", PER_TENSOR_ONLY)
def test_channels_are_never_mixed(view):
    with pytest.raises((IndexError, NotImplementedError, ValueError), match="per channel"):
        eval(view, {"q": sample(pyth, axis=0), "library": pyth})


@pytest.mark.parametrize("axis", AXES)
def test_clone_and_contiguous(name, axis, torch):
    tensor = sample(pyth, name, axis)
    assert tensor.contiguous() is tensor.to(tensor.dtype) is tensor.cpu() is tensor
    packed = tensor.transpose(0, 1).contiguous()
    assert (packed.is_contiguous(), packed.transpose(0, 1).equal(tensor)) == (True, True)
    assert parameters(pyth.empty_like(tensor)) == parameters(tensor)
    copy = tensor.clone()
    tensor.fill_(0)
    assert_equal(copy, sample(torch, name, axis))


@pytest.mark.parametrize("axis", AXES)
def test_copy_from_floats(name, axis, torch):
    values = np.random.default_rng(1).uniform(-99, 99, (2, 3, 4)).astype("float32")
    ours, theirs = sample(pyth, name, axis), sample(torch, name, axis)
    view = ours[1]
    assert ours.copy_(pyth.from_numpy(values)) is ours
    assert_equal(ours, theirs.copy_(torch.from_numpy(values)))
    assert_same(view.int_repr().numpy(), theirs.int_repr()[1].numpy())
    ours.copy_(pyth.from_numpy(values[0, 0]).double())
    assert_equal(ours, theirs.copy_(torch.from_numpy(values[0, 0]).repeat(2, 3, 1)))


def test_copy_between_quantized_tensors_takes_the_parameters(torch):
    def copied(library):
        target = library._empty_affine_quantized((2, 3, 4), scale=9, dtype=library.qint8)
        return target.copy_(sample(library))

    assert_equal(copied(pyth), copied(torch))
    for other in (sample(pyth, "quint8"), sample(pyth, axis=0)):
        with pytest.raises(TypeError, match="cannot copy"):
            sample(pyth).copy_(other)


def test_a_copy_into_memory_that_others_view_keeps_the_parameters():
    base = pyth.quantize_per_tensor(pyth.zeros(2, 2), 0.5, 3, pyth.qint8)
    base[0].copy_(pyth.quantize_per_tensor(pyth.tensor([2.0, 4.0]), 2, 0, pyth.qint8))
    assert base.dequantize().tolist() == [[2, 4], [0, 0]]
    row = base[1]
    base.copy_(pyth.quantize_per_tensor(pyth.full((2, 2), 8.0), 4, 0, pyth.qint8))
    assert row.dequantize().tolist() == [8, 8]


@pytest.mark.parametrize("axis", AXES)
def test_a_refused_copy_changes_nothing(axis):
    tensor = sample(pyth, axis=axis)
    for source in (pyth.ones(5), sample(pyth, axis=axis, shape=(3, 3, 5))):
        with pytest.raises(ValueError):
            tensor.copy_(source)
    assert tensor.equal(sample(pyth, axis=axis))


def test_assignment_uses_the_targets_parameters():
    scales, zeros = pyth.tensor([0.5, 2.0]), pyth.tensor([0, 10])
    rows = pyth.quantize_per_channel(pyth.zeros(2, 3), scales, zeros, 0, pyth.quint8)
    rows[:, 0] = 4
    rows[1, 1:] = pyth.tensor([-6.0, 1e9])
    assert rows.int_repr().tolist() == [[8, 0, 0], [12, 7, 255]]
    whole = pyth.quantize_per_tensor(pyth.zeros(3), 0.25, 1, pyth.qint8)
    whole[[0, 2]] = rows[:, 0]
    whole[1] = -1e300
    assert (whole.int_repr().tolist(), whole[0].item(), float(whole[1])) == (
        [17, -128, 17],
        4,
        -32.25,
    )


def test_comparing_and_joining(torch):
    def results(library):
        tensor = sample(library)
        other = library.quantize_per_tensor(tensor.dequantize(), 0.7, 3, library.qint8)
        facts = (tensor > other).tolist(), (tensor <= 1).tolist(), tensor.equal(other)
        return facts, library.cat([tensor, tensor[:1]]), library.stack([tensor, tensor], 1)

    (ours, *joined), (theirs, *expected) = results(pyth), results(torch)
    assert ours == theirs
    for pair in zip(joined, expected, strict=True):
        assert_equal(*pair)


@pytest.mark.parametrize(
    "call",
    [
        "q + 1",
        "x * q",
        "q.sum()",
        "q.float()",
        "q.to(pyth.int8)",
        "q.view(pyth.int8)",
        "q.numpy()",
        "q.resize_(9)",
        "x.copy_(q)",
        "x[q]",
        "x.__setitem__(0, q)",
        "pyth.cat([x, q])",
        "pyth.tensor([q])",
        "memoryview(q)",
        "q.cptr",
    ],
)
def test_the_rest_is_refused_with_advice(call):
    names = {"q": sample(pyth), "x": pyth.ones(2, 3, 4), "pyth": pyth}
    with pytest.raises((NotImplementedError, TypeError), match=r"dequantize\(\)"):
        eval(call, names)


@pytest.mark.parametrize("axis", [None, 0])
@pytest.mark.filterwarnings("ignore")
def test_no_call_crashes(axis, tmp_path, monkeypatch, capsys):
    """A quantized tensor has no struct, which any compiled function might try to read."""
    monkeypatch.chdir(tmp_path)
    members = [getattr(pyth, name) for name in pyth.__all__ if not name.startswith("set_")]
    skipped = "from_cptr", "__cuda_array_interface__"  # whose protocol is to raise AttributeError
    members += [
        getattr(m, "fget", m) for name, m in vars(pyth.Tensor).items() if name not in skipped
    ]
    members += [getattr(pyth.linalg, name) for name in pyth.linalg.__all__]
    pristine = sample(pyth, axis=axis, shape=(2, 2))
    assert not hasattr(pristine, "__cuda_array_interface__")
    for member in members:
        if not callable(member) or (
            inspect.isclass(member) and not issubclass(member, pyth.Tensor)
        ):
            continue
        for pattern in ("q", "qq", "qx", "xq", "qi", "qii", "xxq", "xiq", "xixq", "l", "xl"):
            q = pristine.clone()
            values = {"q": q, "x": pyth.ones(2, 2), "i": 0, "l": [q, q]}
            attempt(member, *map(values.get, pattern))
