"""pyth 0.1 stored tensors of up to 1,024 dimensions. They load, though new ones stop at 128."""

import copy
import io
import json
import pickle
import struct
from multiprocessing.reduction import ForkingPickler

import numpy as np
import pytest
from support.pickle_bytes import called, named, pickled, pushed, stream, with_state
from support.t7_bytes import float_storage, float_tensor, ints, longs, string, table

import pyth

LIMIT = "the limit is 128 dimensions; squeeze.. or reshape"
VALUES = [0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0]
DATA = struct.pack("<7f", *VALUES)
# A transposed view, which starts at the second element.
MATRIX = [[1.0, 3.0, 5.0], [2.0, 4.0, 6.0]]


def per_dim(first, second, rank=1024, others=1):
    """`first` for dimension 3, and `second` for dimension 100."""
    return tuple({3: first, 100: second}.get(dim, others) for dim in range(rank))


SHAPE, STRIDES = per_dim(2, 3), per_dim(1, 2, others=7)


class Tagged(pyth.FloatTensor):
    __slots__ = ("slot",)


def pickled_tensor(shape=SHAPE, strides=STRIDES, offset=1, extras=None, dtype="float32", data=DATA):
    storage = called("pyth._rebuild_storage", 1, dtype, b"C%c" % len(data) + data)
    return called("pyth._rebuild_tensor", 1, storage, offset, shape, strides, extras or {})


def as_pickle(shape, strides):
    return pickled(pickled_tensor(shape, strides))


def as_t7(shape, strides):
    return float_tensor(1, shape, strides, 2, float_storage(2, VALUES))


def as_text_t7(shape, strides):
    lines = [4, 1, 3, "V 1", 17, "torch.FloatTensor", len(shape)]
    lines += [" ".join(map(str, shape)), " ".join(map(str, strides)), 2]
    lines += [4, 2, 3, "V 1", 18, "torch.FloatStorage", 7, "0 1 2 3 4 5 6"]
    return "".join(f"{line}\n" for line in lines).encode()


def as_checkpoint(shape, strides):
    storage = pushed(("storage", named("torch.FloatStorage"), "0", "cpu", 7)) + b"Q"
    tensor = called("torch._utils._rebuild_tensor", storage, 1, shape, strides)
    return stream(tensor, ("0",)) + longs(7) + DATA


def load(data):
    return pyth.load(io.BytesIO(data))


def unpickle(*args, **options):
    return pickle.loads(pickled(pickled_tensor(*args, **options)))


def saved(value, **options):
    pyth.save(value, file := io.BytesIO(), **options)
    return load(file.getvalue())


def assert_intact(tensor, shape=SHAPE, strides=STRIDES):
    assert isinstance(tensor, pyth.FloatTensor) and tensor.dtype is pyth.float32
    assert tensor.shape == tensor.size() == shape and tensor.ndim == tensor.dim() == len(shape)
    assert tensor.stride() == strides and tensor.storage_offset() == 1
    assert tensor.storage().tolist() == VALUES and tensor.squeeze().tolist() == MATRIX


every_format = pytest.mark.parametrize("make", [as_pickle, as_t7, as_text_t7, as_checkpoint])


def test_new_tensors_stop_at_128_dimensions():
    assert pyth.empty([1] * 128).ndim == 128
    with pytest.raises(ValueError, match="128 dimensions"):
        pyth.empty([1] * 129)


@every_format
@pytest.mark.parametrize("rank", [128, 129, 1024])
def test_it_loads_intact(make, rank):
    tensor = load(make(SHAPE[:rank], STRIDES[:rank]))
    assert_intact(tensor, SHAPE[:rank], STRIDES[:rank])
    assert (type(tensor) is pyth.FloatTensor) == (rank == 128)


@every_format
@pytest.mark.parametrize(
    ("shape", "strides"),
    [
        ((*SHAPE, 1), (*STRIDES, 1)),
        (per_dim(2, 4), STRIDES),
        ((*SHAPE[:-1], -1), STRIDES),
        (SHAPE, (*STRIDES[:-1], -1)),
        ((2,) * 200, (0,) * 200),
    ],
    ids=["rank", "bounds", "size", "stride", "overflow"],
)
def test_what_was_invalid_stays_refused(make, shape, strides):
    with pytest.raises(pyth.FormatError):
        load(make(shape, strides))


def test_safetensors():
    entry = {"dtype": "F32", "shape": SHAPE, "data_offsets": [0, 24]}
    header = json.dumps({"t": entry}).encode()
    tensor = load(longs(len(header)) + header + DATA[:24])["t"]
    assert tensor.shape == SHAPE and tensor.flatten().tolist() == VALUES[:6]


COPIES = {
    "pt": saved,
    "t7": lambda value: saved(value, format="t7"),
    "text": lambda value: saved(value, text=True),
    "pickle 2": lambda value: pickle.loads(pickle.dumps(value, 2)),
    "pickle 5": lambda value: pickle.loads(pickle.dumps(value, 5)),
    "multiprocessing": lambda value: pickle.loads(ForkingPickler.dumps(value)),
    "deepcopy": copy.deepcopy,
    "state_dict": pyth.state_dict,
}


@pytest.mark.parametrize("how", COPIES)
def test_it_is_stored_again_unchanged_and_still_shares(how):
    second = float_tensor(4, per_dim(2, 1), STRIDES, 2, ints(4, 3))
    first = float_tensor(2, SHAPE, STRIDES, 2, float_storage(3, VALUES))
    copied = COPIES[how](load(table(1, string("a"), first, string("b"), second)))
    assert_intact(copied["a"])
    assert copied["a"].storage() is copied["b"].storage()


@pytest.mark.parametrize("how", ["pt", "pickle 2", "deepcopy"])
def test_names_gradients_and_attributes_are_kept(how):
    extras = {"names": ("first", *[None] * 1023), "requires_grad": True}
    tensor = pickle.loads(pickled(with_state(pickled_tensor(extras=extras), {"note": 1})))
    copied = COPIES[how](tensor)
    assert copied.names == extras["names"] and copied.requires_grad and vars(copied) == {"note": 1}
    (copied.squeeze() ** 2).sum().backward()
    assert copied.grad.shape == SHAPE
    assert copied.grad.squeeze().tolist() == (2 * np.array(MATRIX)).tolist()


def test_a_subclass_is_kept():
    extras = b"}" + pushed("class") + named(f"{__name__}.Tagged") + b"s"
    state = {"note": 1}, {"slot": 2}
    tensor = pickle.loads(pickled(with_state(pickled_tensor(extras=extras), state)))
    assert tensor.__reduce__()[1][-1] == {"class": Tagged} and tensor.__reduce__()[2] == state
    for each in (tensor, copy.deepcopy(tensor)):
        assert isinstance(each, Tagged) and (each.note, each.slot) == (1, 2)
        assert_intact(each)


def test_empty_and_expanded_tensors():
    empty = unpickle((3, 1, *[0] * 500), (1,) * 502, 0)
    assert empty.tolist() == [[[]]] * 3 and empty.flatten().shape == (0,)
    assert saved(empty).shape == (3, 1, *[0] * 500) and empty.sum().item() == 0
    expanded = unpickle(per_dim(2**20, 2**20), (0,) * 1024, 2)
    assert expanded.numel() == 2**40 and expanded.squeeze().stride() == (0, 0)
    assert saved(expanded)[(-1,) * 1024].item() == 2


def test_views_and_reductions_are_ordinary_tensors():
    tensor, matrix = unpickle(), np.array(MATRIX)
    results = [
        (tensor.flatten(), matrix.ravel()),
        (tensor.flatten(4), matrix.reshape(1, 1, 1, 2, 3)),
        (tensor.reshape(3, 2), matrix.reshape(3, 2)),
        (tensor.view(2, 1, 3), matrix.reshape(2, 1, 3)),
        (tensor.squeeze(list(range(1, 1024))), matrix[None]),
        (tensor[per_dim(1, -1, others=0)], matrix[1, -1]),
        (tensor[per_dim(1, 0, 1022, others=0)], matrix[1:, :1]),
        (tensor.norm(1), matrix.sum()),
        *((getattr(pyth, n)(tensor), getattr(np, n)(matrix)) for n in ("sum", "argmax", "mean")),
        *((getattr(tensor, n)(), getattr(np, n)(matrix)) for n in ("min", "max", "prod", "all")),
    ]
    for result, expected in results:
        assert np.array_equal(result.numpy(), expected)
    tensor.squeeze()[0, 0] = 9
    assert tensor.storage()[1] == 9 and tensor[0].shape == SHAPE[1:]
    with pytest.raises(IndexError, match="out of bounds"):
        tensor[1]


def test_it_prints_and_converts():
    assert repr(unpickle()) == f"tensor(<size {SHAPE}>)"
    one = unpickle((1,) * 1024, (1,) * 1024, 3)
    assert one.item() == float(one) == 3
    nested = unpickle().tolist()
    for size, index in zip(SHAPE, per_dim(1, 2, others=0), strict=True):
        assert len(nested) == size
        nested = nested[index]
    assert nested == MATRIX[1][2]


@pytest.mark.parametrize(
    "call",
    [
        lambda t: t + 1,
        lambda t: pyth.ones(1) * t,
        lambda t: t.sum(0),
        lambda t: t.sum(dim=0),
        lambda t: t.sum(keepdim=True),
        lambda t: t.view(pyth.uint8),
        lambda t: t[:1],
        lambda t: pyth.cat([t, t]),
        lambda t: t.numpy(),
        lambda t: t.T,
        memoryview,
    ],
)
def test_other_operations_name_the_limit(call):
    with pytest.raises(ValueError, match=LIMIT):
        call(unpickle())


@pytest.mark.parametrize("extension", ["pt", "t7", "safetensors"])
def test_the_commands(extension, tmp_path, command, listing):
    (source := tmp_path / "f.t7").write_bytes(table(3, string("t"), as_t7(SHAPE, STRIDES)))
    assert str(list(SHAPE)) in command("inspect", source).out
    target = tmp_path / f"g.{extension}"
    assert command("convert", source, target).error is None
    assert listing(target)["tensors"] == listing(source)["tensors"]
    converted = pyth.load(target)["t"]
    assert converted.shape == SHAPE and converted.squeeze().tolist() == MATRIX


def vector(dtype, values):
    data = np.array(values, dtype).tobytes()
    return pickled_tensor((len(values),), (1,), 0, None, dtype, data)


@pytest.mark.parametrize("sparse_dim", [4, 1024])
@pytest.mark.parametrize("how", ["pt", "pickle 2"])
def test_sparse_tensors(sparse_dim, how):
    indices = pickled_tensor((sparse_dim, 1), (0, 1), 0, None, "int64", longs(0))
    values = pickled_tensor((1, *SHAPE[sparse_dim:]), (1, *STRIDES[sparse_dim:]))
    rebuild = called("pyth._rebuild_sparse_coo", 1, indices, values, SHAPE, {"is_coalesced": True})
    tensor = COPIES[how](pickle.loads(pickled(rebuild)))
    assert tensor.is_sparse and tensor.shape == SHAPE and "nnz=1" in repr(tensor)
    row = MATRIX[0] if sparse_dim == 4 else [1, 0, 0]
    assert tensor.values().flatten().tolist() == [value for value in row if value]
    assert tensor.to_dense().shape == SHAPE and tensor.to_dense().squeeze().tolist() == [
        row,
        [0] * 3,
    ]


@pytest.mark.parametrize("scales", [0.5, [0.5, 1.0, 2.0]], ids=["per tensor", "per channel"])
@pytest.mark.parametrize("how", ["pt", "pickle 2"])
def test_quantized_tensors(scales, how):
    integers = pickled_tensor(dtype="int8", data=bytes(range(7)))
    parameters = (scales, 0)
    if type(scales) is list:
        parameters = vector("float64", scales), vector("int64", [0, 0, 0]), 100
    rebuild = called("pyth._rebuild_quantized", 1, integers, *parameters)
    tensor = COPIES[how](pickle.loads(pickled(rebuild)))
    assert tensor.dtype is pyth.qint8 and (tensor.shape, tensor.stride()) == (SHAPE, STRIDES)
    expected = (np.array(MATRIX) * scales).tolist()
    assert tensor.squeeze().dequantize().tolist() == expected
    assert tensor.dequantize().squeeze().tolist() == expected and "qint8" in repr(tensor)
