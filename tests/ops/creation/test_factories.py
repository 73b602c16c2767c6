"""Factories of constants, and the keywords that every factory shares."""

import copy
import inspect
import pickle

import numpy as np
import pytest
from support import FLOATS, assert_same, counting, every_type, geometry, snapshot

import pyth

SIZES = [(), (0,), (1,), (2, 0, 3), (3, 1, 4), (70_001,)]
FACTORIES = {
    "empty": ((2, 3),),
    "zeros": (2, 3),
    "ones": ([2, 3],),
    "full": ((2, 3), 4),
    "empty_strided": ((2, 3), (1, 2)),
    "scalar_tensor": (3,),
    "eye": (2,),
    "arange": (3,),
    "range": (1, 3),
    "linspace": (0, 1, 3),
    "logspace": (0, 1, 3),
    "tensor": ([1, 2],),
    **dict.fromkeys(["empty_like", "zeros_like", "ones_like"], (counting(2),)),
    "full_like": (counting(2), 1),
    **{f"{kind}_window": (4,) for kind in ("bartlett", "hann", "hamming", "blackman", "kaiser")},
}
every_factory = pytest.mark.parametrize("factory", FACTORIES)
WITH_OUT = ["zeros", "ones", "full", "eye", "arange", "range", "linspace", "logspace"]


def make(factory, **options):
    return getattr(pyth, factory)(*FACTORIES[factory], **options)


@every_type
@pytest.mark.parametrize("size", SIZES)
def test_constants_equal_pytorch_s(torch, name, size):
    for call in (
        lambda lib, **o: lib.zeros(size, **o),
        lambda lib, **o: lib.ones(size=size, **o),
        lambda lib, **o: lib.full(size, 2.7, **o),
        lambda lib, **o: lib.full(size, fill_value=lib.tensor(3), **o),
        lambda lib, **o: lib.full_like(lib.empty(size, **o), True),
        lambda lib, **o: lib.zeros_like(lib.empty(size), **o),
        lambda lib, **o: lib.ones_like(input=lib.empty(size, **o)),
        lambda lib, **o: lib.scalar_tensor(5, **o),
    ):
        ours, theirs = (call(lib, dtype=getattr(lib, name)) for lib in (pyth, torch))
        assert_same(ours, theirs.numpy())
        assert geometry(ours) == geometry(theirs)


@every_type
@pytest.mark.parametrize("size", [(0,), (1,), (4,), (2, 5), (5, 2), (3, 0), (300, 301)])
def test_eye_equals_numpy_s(name, size):
    assert_same(pyth.eye(*size, dtype=getattr(pyth, name)), np.eye(*size, dtype=name))


@pytest.mark.parametrize(
    ("value", "dtype"),
    [
        (True, pyth.bool),
        (3, pyth.int64),
        (3.0, pyth.float32),
        (np.int8(3), pyth.int64),
        (np.True_, pyth.bool),
    ],
)
def test_the_type_of_full_follows_its_value(value, dtype):
    assert pyth.full([1], value).dtype is dtype


def test_scalar_tensor_is_float_even_for_an_int_and_exact_as_int64():
    assert pyth.scalar_tensor(3).dtype is pyth.float32
    assert pyth.scalar_tensor(2**63 - 1, dtype=4).item() == 2**63 - 1


def test_large_zeros_are_zero_in_memory_that_was_used_before():
    for size in (9_000_001, 9_000_001, 2_000_003, 2_000_003):
        tensor = pyth.zeros(size)
        assert not tensor.numpy().any()
        tensor.fill_(7)
    assert pyth.zeros(9_000_001).fill_(3).resize_(9_000_002)[-2].item() == 3
    assert np.signbit(pyth.full([9_000_001], -0.0).numpy()).all()


@pytest.mark.parametrize(
    ("size", "stride"),
    [((2, 3), (1, 2)), ((2, 3), (0, 0)), ((2, 3), (10, 2)), ((0, 3), (5, 1)), ((), ())],
)
def test_empty_strided_takes_just_the_storage_it_needs(torch, size, stride):
    ours, theirs = (lib.empty_strided(size, stride) for lib in (pyth, torch))
    assert geometry(ours) == geometry(theirs)
    assert ours.storage().nbytes() == theirs.untyped_storage().nbytes()


@pytest.mark.parametrize(
    "view",
    [
        lambda t: t,
        lambda t: t.permute(2, 0, 3, 1),
        lambda t: t.permute(3, 1, 0, 2)[:, ::2],
        lambda t: t[:1].expand(4, 3, 4, 5),
        lambda t: t.transpose(0, 2)[:0],
    ],
)
@pytest.mark.parametrize("form", ["preserve_format", "contiguous_format", "channels_last"])
def test_like_lays_out_memory_as_pytorch_does(torch, view, form):
    ours, theirs = (
        lib.zeros_like(view(lib.empty(2, 3, 4, 5)), memory_format=getattr(lib, form))
        for lib in (pyth, torch)
    )
    assert ours.shape == theirs.shape
    assert ours.numel() == 0 or ours.stride() == theirs.stride()


def test_memory_formats():
    assert pyth.empty(2, 3, 4, 5, memory_format=pyth.channels_last).stride() == (60, 1, 15, 3)
    assert pyth.empty(2, 3, 4, 5, 6, memory_format=pyth.channels_last_3d).stride() == (
        360,
        1,
        90,
        18,
        3,
    )


@pytest.mark.parametrize(
    ("call", "error"),
    [
        (lambda lib: lib.zeros(), TypeError),
        (lambda lib: lib.zeros(2, -1), ValueError),
        (lambda lib: lib.zeros(2.0), TypeError),
        (lambda lib: lib.zeros(2, size=(2,)), TypeError),
        (lambda lib: lib.zeros(2**40, 2**40), OverflowError),
        (lambda lib: lib.zeros(2**58), MemoryError),
        (lambda lib: lib.full(3, 1), TypeError),
        (lambda lib: lib.full([1], 300, dtype=lib.uint8), OverflowError),
        (lambda lib: lib.full([2], "1"), TypeError),
        (lambda lib: lib.full([2], lib.ones(1)), TypeError),
        (lambda lib: lib.eye(-1), ValueError),
        (lambda lib: lib.eye(2, -1), ValueError),
        (lambda lib: lib.empty_strided((2,), (-1,)), ValueError),
        (lambda lib: lib.empty_strided((2,), (1, 1)), ValueError),
        (lambda lib: lib.empty(2, 3, memory_format=lib.channels_last), ValueError),
        (lambda lib: lib.empty(2, memory_format=lib.preserve_format), ValueError),
        (lambda lib: lib.zeros(2, memory_format=lib.contiguous_format), TypeError),
        (lambda lib: lib.zeros_like([1]), TypeError),
        (lambda lib: lib.zeros(2, dtype=lib.int32, out=lib.zeros(2)), TypeError),
    ],
)
def test_we_refuse_what_pytorch_refuses(torch, call, error):
    with pytest.raises(error):
        call(pyth)
    with pytest.raises((RuntimeError, TypeError)):
        call(torch)


@every_factory
def test_every_factory_takes_the_common_keywords(factory):
    options = {
        "dtype": 7,
        "layout": pyth.strided,
        "device": "cpu",
        "requires_grad": True,
        "pin_memory": True,
    }
    result = make(factory, **options)
    assert (result.dtype, result.requires_grad, result.is_pinned()) == (pyth.float64, True, True)
    assert set(options) <= set(inspect.signature(getattr(pyth, factory)).parameters)
    plain = make(factory, **dict.fromkeys(options))
    assert (plain.requires_grad, plain.is_pinned()) == (False, False)


@every_factory
@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"dtype": pyth.int32, "requires_grad": True}, TypeError),
        ({"device": "cuda"}, RuntimeError),
        ({"layout": "strided"}, TypeError),
        ({"requires_grad": 1}, TypeError),
        ({"dtpye": pyth.int32}, TypeError),
    ],
)
def test_every_factory_refuses_bad_keywords(factory, options, error):
    with pytest.raises(error, match=factory):
        make(factory, **options)


@pytest.mark.parametrize("factory", WITH_OUT)
def test_out_is_resized_or_keeps_its_strides(factory):
    expected = make(factory, dtype=pyth.int16)
    fresh = pyth.ShortTensor()
    assert make(factory, out=fresh) is fresh
    assert_same(fresh, expected)

    whole = pyth.full((*expected.shape, 2), -7, dtype=pyth.int16)
    make(factory, out=whole[..., 0])
    assert_same(whole, np.stack([expected, np.full_like(expected, -7)], axis=-1))


@pytest.mark.parametrize(
    "call",
    [
        lambda out: pyth.full([9], 300, out=out),
        lambda out: pyth.zeros(9, out=out, names=["a", "b"]),
        lambda out: pyth.zeros(9, out=out, requires_grad=True),
        lambda out: pyth.arange(0, 9, -1, out=out),
        lambda out: pyth.arange(900, out=out),
        lambda out: pyth.linspace(0, 900, 9, out=out),
        lambda out: pyth.fft.fftfreq(9, out=out),
    ],
)
def test_a_refusal_leaves_out_alone(call):
    out = counting(2, name="uint8")
    before = snapshot(out)
    with pytest.raises((TypeError, ValueError, OverflowError)):
        call(out)
    assert snapshot(out) == before


@pytest.mark.parametrize("factory", ["eye", "arange", "linspace"])
def test_out_with_several_elements_at_one_location_is_refused(factory):
    out = pyth.full([], 9.0).expand(make(factory).shape)
    with pytest.raises(ValueError, match="share one memory location"):
        make(factory, out=out)
    assert out.storage().tolist() == [9]


def test_names_are_read_back_and_follow_copies_but_not_views():
    named = pyth.zeros(2, 3, names=["rows", None], requires_grad=True)
    for same in (named, pickle.loads(pickle.dumps(named)), copy.deepcopy(named)):
        assert (same.names, same.requires_grad) == (("rows", None), True)
    assert named.clone().names == named.int().names == named.detach().names == ("rows", None)
    assert named.t().names == pyth.zeros(2, 3).names == (None, None)
    assert "names=('rows', None), requires_grad=True" in repr(named)
    assert named.detach().resize_(6).resize_(2, 3).names == (None, None)
    assert pyth.ones(3, 3, out=pyth.ones(4, out=named.detach())).names == (None, None)
    assert named.detach().set_(pyth.ones(2, 3)).names == (None, None)


@pytest.mark.parametrize(
    ("names", "error"),
    [
        (["a"], ValueError),
        (["a", "a"], ValueError),
        (["a", "1b"], ValueError),
        (["a", 1], TypeError),
        ("ab", TypeError),
    ],
)
def test_bad_names_are_refused(names, error):
    with pytest.raises(error, match="name"):
        pyth.ones(2, 3, names=names)


def test_a_new_tensor_inherits_nothing_from_a_dead_one():
    for _ in range(40):
        pyth.zeros(2, names=["a"]), pyth.zeros(2, requires_grad=True)
    assert {(t.names, t.requires_grad) for t in [pyth.zeros(2) for _ in range(40)]} == {
        ((None,), False)
    }


def test_a_tensor_that_requires_gradients_is_exported_only_after_detach():
    tensor = pyth.ones(2).requires_grad_()
    for export in (pyth.Tensor.numpy, memoryview, np.asarray, np.from_dlpack):
        with pytest.raises(RuntimeError, match="detach"):
            export(tensor)
    assert tensor.detach().numpy().ctypes.data == tensor.numpy(force=True).ctypes.data
    with pytest.raises(TypeError, match="floating-point"):
        pyth.tensor([1]).requires_grad = True


@pytest.mark.parametrize("name", FLOATS)
def test_the_default_type_reaches_every_default(name):
    dtype = getattr(pyth, name)
    pyth.set_default_dtype(dtype)
    try:
        made = [
            pyth.zeros(1),
            pyth.tensor(0.5),
            pyth.full([1], 0.5),
            pyth.arange(0.5),
            pyth.Tensor(1),
        ]
        made += [pyth.hann_window(2), pyth.linspace(0, 1, 2), pyth.eye(1), pyth.fft.fftfreq(2)]
        assert {tensor.dtype for tensor in made} == {pyth.get_default_dtype()} == {dtype}
        assert repr(pyth.ones(1)) == "tensor([1.])"
        with pytest.raises(TypeError, match="floating-point"):
            pyth.set_default_dtype(pyth.int32)
    finally:
        pyth.set_default_dtype(pyth.float32)
