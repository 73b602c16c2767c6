"""Cut, corrupt and hostile files."""

import io
import pickle
import random
import sys
import tarfile
import zipfile

import pytest
from support.pickle_bytes import called, expanded, named, pickled, pushed, stream, with_state
from support.sweeps import suppress_format_error
from support.t7_bytes import (
    dumps,
    float_storage,
    float_tensor,
    instance,
    ints,
    loads,
    longs,
    number,
    table,
)

import pyth

SAMPLES = [
    *("cuda_model.t7", "types_ascii.t7", "strings_ascii_crlf.t7", "types_long4.t7"),
    *("types_bigendian.t7", "tds_nested.t7", "function_upvalues.t7", "generator.t7"),
    *("views_zip.pt", "views_legacy.pt", "state_dict_tar.pth"),
]


@pytest.mark.parametrize("name", SAMPLES)
def test_every_prefix_is_called_truncated(name, made):
    data = (made / name).read_bytes()
    # A tar ends in two blocks of zeros, and then in padding that means nothing.
    end = -(-len(data.rstrip(b"\0")) // 512) * 512 + 1024 if "tar" in name else len(data)
    for size in range(1, end, 1 + end // 2500):
        cause = "truncated at byte" if "tar" not in name or size >= 262 else "the file is"
        with pytest.raises(pyth.FormatError, match=cause):
            loads(data[:size])


@pytest.mark.parametrize("name", [*SAMPLES, "whole_module_zip.pt", "namespace_zip.pt"])
@pytest.mark.filterwarnings("ignore:load")
def test_changed_bytes_load_or_raise_a_format_error(name, made):
    rng, data, loaded = random.Random(name), (made / name).read_bytes(), 0
    positions = [place for place, byte in enumerate(data) if byte or len(data) < 5000]
    for _ in range(300):
        changed = bytearray(data)
        for _ in range(rng.randint(1, 3)):
            changed[rng.choice(positions)] = rng.choice([0, 1, 4, 255, rng.randrange(256)])
        with suppress_format_error():
            pyth.state_dict(loads(bytes(changed)))
            loaded += 1
    assert loaded < 300


TWO = float_storage(2, [1, 2])


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (float_storage(1, [1], count=2**60), f"truncated at byte 49: .* needs {2**62} bytes"),
        (float_storage(1, [1], count=-1), "negative length"),
        (ints(2, 2**31 - 1), "truncated at byte 8: a string"),
        (ints(3, 1, 2**31 - 1), "truncated at byte 12: a table"),
        (instance(1, "tds.Hash", longs(2**62)), "truncated"),
        (float_tensor(1, [3], [1], 1, TWO), r"shape \(3,\).*out of bounds for its storage of 2"),
        (float_tensor(1, [2], [1], 2, TWO), "offset 1, is out of bounds"),
        (float_tensor(1, [2], [-1], 2, TWO), "is out of bounds"),
        (float_tensor(1, [1], [1], 0, TWO), "is out of bounds"),
        (float_tensor(1, [2**62, 2**62], [0, 0], 1, TWO), "is out of bounds"),
        (float_tensor(1, [1], [1], 1, ints(0)), "storage of 0 elements"),
        (float_tensor(1, [1], [1], 1, ints(4, 1)), "truncated"),
        (instance(1, "torch.IntTensor", ints(1) + longs(1, 1, 1) + TWO), "storage of int32"),
        (instance(1, "torch.IntTensor", ints(5000)), "5000 dimensions"),
        (table(1, ints(0), number(1)), "None for a key"),
        (table(1, table(2), number(1), ints(0), number(2)), "None for a key"),
        (table(1, ints(5, 1), number(1), number(float("nan")), number(2)), "nan for a key"),
        (instance(1, "torch.Generator", bytes(5048)), "no valid state"),
        (bytes(4096), "nothing but zeros"),
        (bytes(100), "nothing but zeros"),
        (b"3\nreasons to read this\n", "plain text"),
        (b"\x1f\x8b\x08", "compressed"),
        (b"\x89PNG\r\n\x1a\n", "neither Torch7's nor PyTorch's"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals(data, message):
    with pytest.raises(pyth.FormatError, match=message):
        loads(data)


def nested(depth):
    return b"".join(ints(3, i + 1, 1) + number(1) for i in range(depth)) + number(0)


def test_nesting_has_a_limit(tmp_path, command):
    deepest = loads(nested(100_000))
    assert dumps(deepest) == nested(100_000)
    with pytest.raises(ValueError, match="100,000 deep"):
        dumps([deepest])
    with pytest.raises(pyth.FormatError, match="100,000 deep"):
        loads(nested(100_001))
    (tmp_path / "f").write_bytes(nested(100_000))
    assert len(command("inspect", tmp_path / "f").out) < 2000


def test_readers_cannot_exhaust_the_stack():
    data = b"".join(instance(i + 1, "a", b"") for i in range(5000)) + number(0)
    with pytest.raises(pyth.FormatError, match="200 deep"):
        loads(data, readers={"a": lambda file, _: file.read_object()})


def test_a_huge_stride_0_tensor_is_a_view_that_cannot_be_packed(tmp_path, command):
    (tmp_path / "f").write_bytes(float_tensor(1, [10**6, 10**6], [0, 0], 1, TWO))
    assert pyth.load(tmp_path / "f")[999_999, 999_999].item() == 1
    assert "4.0 TB" in command("inspect", tmp_path / "f").out
    assert "past the limit" in command("inspect", tmp_path / "f", "--sha256").error
    assert "past the limit" in command("convert", tmp_path / "f", tmp_path / "f.npz").error


def test_doubling_references_cost_no_more_than_the_file(tmp_path, command, listing):
    level = pyth.ones(1)
    for _ in range(200):
        level = [level, level]
    pyth.save(level, tmp_path / "f")
    assert len(listing(tmp_path / "f")["tensors"]) == 1
    assert "the same as" in command("inspect", tmp_path / "f").out
    with pytest.raises(pyth.FormatError, match="limit"):
        pyth.state_dict(level)


def test_names_cannot_grow_quadratically():
    level = []
    for _ in range(50_000):
        level = {"a long enough name": level, "t": pyth.ones(1)}
    with pytest.raises(pyth.FormatError, match="characters"):
        pyth.state_dict(level)


class Calls:
    def __init__(self, *reduced):
        self.reduced = reduced

    def __reduce__(self):
        return self.reduced


@pytest.mark.parametrize("protocol", range(2, 6))
def test_nothing_named_is_called(protocol, tmp_path):
    found = loads(pickle.dumps(Calls(exec, (f"open('{tmp_path}/ran', 'w')",)), protocol))
    assert found.name.endswith(".exec")
    assert list(tmp_path.iterdir()) == []


def test_nothing_named_is_imported():
    assert loads(b"\x80\x02cthis\ns\n)R.").name == "this.s"
    assert "this" not in sys.modules


@pytest.mark.parametrize(
    ("opcodes", "message"),
    [
        (b"})" + b"\x85" * 200_000 + b"Ns", "key has over"),
        (b"})" + b"2\x86" * 100 + b"Ns", "key has over"),
        (b"\x8e" + longs(2**60), "truncated"),
        (
            b"c__builtin__\nset\nq\x00]("
            + b"K\x01" * 50_000
            + b"e\x85q\x01"
            + b"h\x00h\x01R0" * 50_000,
            "16 times",
        ),
        (b"ctorch\nfloat32\n}b", "takes no state"),
        (b"\x82\x01", "outside the file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_hostile_pickles(opcodes, message):
    with pytest.raises(pyth.FormatError, match=message):
        loads(b"\x80\x04" + opcodes + b".")


def array_of(data=b"C\1x", byte_order="|", order="C", axes=None):
    dtype = with_state(called("numpy.dtype", "u1"), (3, byte_order))
    return called("numpy._core.numeric._frombuffer", data, dtype, (1,), order, axes)


@pytest.mark.parametrize("kind", ["Byte", "ComplexFloat"], ids=["tensor", "array"])
@pytest.mark.parametrize(
    "use",
    [
        lambda huge: called("torch.storage._load_from_bytes", huge),
        lambda huge: called("builtins.set", huge),
        lambda huge: called("collections.OrderedDict", (huge,)),
        lambda huge: array_of(data=huge),
        lambda huge: array_of(axes=huge),
    ],
    ids=["a file", "a set", "a pair", "data", "axes"],
)
def test_a_tensor_is_no_sequence(use, kind):
    with pytest.raises(pyth.FormatError, match="expected a sequence, got a tensor or an array"):
        loads(pickled(use(expanded(kind, 1, 2**50))))


def test_a_huge_array_is_never_compared_with_a_word():
    huge = expanded("ComplexFloat", 2**50)
    assert loads(pickled(array_of(byte_order=huge, order=huge))).tolist() == [ord("x")]
    assert loads(pickled(called("torch.device", huge))).name == "torch.device"
    assert loads(pickled(called("_codecs.encode", "x", huge))).name == "_codecs.encode"
    identity = pushed((huge, named("torch.ByteStorage"), "0", "cpu", 1)) + b"Q"
    assert loads(stream(identity, ("0",)) + longs(1) + b"\7").tolist() == [7]


def test_a_nested_file_must_be_bytes():
    with pytest.raises(pyth.FormatError, match="expected bytes, got a list"):
        loads(pickled(called("torch.storage._load_from_bytes", [1])))


@pytest.mark.timeout(20)
@pytest.mark.parametrize(
    ("style", "back"), [(tarfile.GNU_FORMAT, 512), (tarfile.PAX_FORMAT, 1536)], ids=["gnu", "pax"]
)
def test_a_tar_cannot_lead_back_to_its_own_header(style, back):
    first, second = tarfile.TarInfo("storages"), tarfile.TarInfo("tensors")
    second.size = -back
    with pytest.raises(pyth.FormatError, match="tar"):  # the cause depends on Python's version
        loads(first.tobuf(style) + second.tobuf(style) + bytes(1024))


def test_numbers_in_a_pickle_allocate_nothing():
    assert loads(b"\x80\x02K\x07r\xff\xff\xff\x7f.") == 7
    assert loads(pickle.dumps(Calls(bytearray, (10**15,)))).args == (10**15,)


def test_other_archives_are_named():
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("model.t7", b"")
    with pytest.raises(pyth.FormatError, match=r"zip of \['model.t7'\]"):
        loads(file.getvalue())
