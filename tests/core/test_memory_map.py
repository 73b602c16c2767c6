"""Tensors mapped onto files."""

import multiprocessing
import os
import pickle
from pathlib import Path

import numpy as np
import pytest
from support import assert_same, every_type, noise, run_python

import pyth

DATA = noise(3 * 4096 + 3, "uint8").tobytes()


@pytest.fixture
def path(tmp_path):
    file = tmp_path / "données 1.bin"
    file.write_bytes(DATA)
    return file


def is_mapped(path):
    return str(path) in Path("/proc/self/maps").read_text()


@every_type
def test_a_private_map_reads_the_file_and_never_changes_it(torch, path, name):
    values = noise(50, name)
    path.write_bytes(values.tobytes() + b"x")
    tensor = pyth.from_file(path, size=40, dtype=getattr(pyth, name))
    assert_same(tensor, torch.from_file(str(path), size=40, dtype=getattr(torch, name)).numpy())
    assert not tensor.zero_().numpy().any()
    assert path.read_bytes() == values.tobytes() + b"x"
    assert not tensor.is_shared()


def test_a_shared_map_writes_through_and_extends_with_zeros(path):
    path.write_bytes(b"abc")
    tensor = pyth.from_file(str(path), True, 4, dtype=pyth.int16)
    tensor[3] = 0x6665
    assert path.read_bytes() == b"abc\0\0\0ef"
    pyth.from_file(os.fsencode(path), shared=True, size=1, dtype=pyth.uint8).fill_(65)
    assert path.read_bytes() == b"Abc\0\0\0ef"


def test_a_shared_map_creates_its_file_and_crosses_processes(tmp_path):
    tensor = pyth.from_file(tmp_path / "new", True, 3, dtype=pyth.uint8)
    assert tensor.is_shared() and tensor.share_memory_() is tensor
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        pool.apply(pyth.Tensor.fill_, [tensor[1:], 7])
    assert (tmp_path / "new").read_bytes() == bytes(tensor.tolist()) == b"\0\7\7"


def test_no_size_gives_an_empty_tensor(path):
    assert pyth.from_file(path).shape == pyth.from_file(path, True, 0).shape == (0,)
    assert path.read_bytes() == DATA


def test_a_map_cannot_be_resized(path):
    for tensor in (pyth.from_file(path, size=4), pyth.from_file(path, offset=4096, length=16)):
        with pytest.raises(ValueError, match="not resizable"):
            tensor.resize_(5)


def test_a_range_of_bytes(path):
    tensor = pyth.from_file(path, offset=8192, length=4098, dtype=pyth.int16)
    assert_same(tensor, np.frombuffer(DATA[8192:-1], "int16"))
    tensor.zero_()
    assert path.read_bytes() == DATA
    assert not tensor.is_pinned()
    assert pyth.from_file(path, offset=4096, length=8, pin_memory=True).is_pinned()


@pytest.mark.parametrize(
    ("options", "error", "text"),
    [
        ({"size": 4000}, ValueError, "only 12291"),
        ({"size": -1}, ValueError, "negative"),
        ({"size": 2**62, "shared": True}, OverflowError, "overflow"),
        ({"size": 2**60, "shared": True}, OSError, "cannot map"),
        ({"size": 4000, "shared": True, "dtype": 4, "requires_grad": True}, TypeError, "gradients"),
        ({"offset": 100, "length": 4}, ValueError, "multiple of 4096"),
        ({"offset": -4096, "length": 4}, ValueError, "negative"),
        ({"offset": 0, "length": 0}, ValueError, "above 0"),
        ({"offset": 0, "length": 6}, ValueError, "6, is not a multiple"),
        ({"offset": 12288, "length": 4}, ValueError, "only 12291"),
        ({"size": 4000, "shared": True, "pin_memory": True}, TypeError, "cannot be pinned"),
        ({"offset": 0.0, "length": 4}, TypeError, "must be an int"),
        ({"offset": 4096}, TypeError, "needs a length"),
        ({"offset": 0, "length": 4, "shared": True}, TypeError, "neither shared"),
    ],
)
def test_a_refused_map_leaves_the_file_alone_and_holds_nothing(path, options, error, text):
    descriptors = len(os.listdir("/proc/self/fd"))
    with pytest.raises(error, match=text):
        pyth.from_file(path, **options)
    assert path.read_bytes() == DATA
    assert not is_mapped(path)
    assert len(os.listdir("/proc/self/fd")) == descriptors


def test_what_is_not_a_file_is_named_with_the_reason(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for name, error in [("absent", FileNotFoundError), (".", IsADirectoryError), ("pipe", OSError)]:
        with pytest.raises(error, match=str(tmp_path)):
            pyth.from_file(tmp_path / name, size=1)
    with pytest.raises(ValueError, match="NUL"):
        pyth.from_file("a\0b", size=1)


def test_a_file_without_permission_is_named(path):
    path.chmod(0)
    program = f"""
        import os, pyth
        if os.geteuid() == 0:
            os.seteuid(65534)  # permissions do not bind root
        try:
            pyth.from_file({str(path)!r}, size=1)
        except PermissionError as error:
            print(error)
    """
    assert str(path) in run_python(program)


def test_a_storage_maps_a_whole_file_of_whole_elements(path):
    assert bytes(pyth.ByteStorage.from_file(path).tolist()) == DATA
    assert len(pyth.FloatStorage.from_file(path, size=7)) == 7
    with pytest.raises(ValueError, match="12291, is not a multiple"):
        pyth.FloatStorage.from_file(path)
    path.write_bytes(b"")
    assert len(pyth.FloatStorage.from_file(path)) == 0


def test_one_map_is_cut_into_tensors_and_lasts_as_long_as_any(path):
    words, raw, nothing = pyth.tensors_from_file(
        path, 4096, 64, False, [pyth.int32, 0, pyth.float64], [8, 10, 64], [16, 3, 0]
    )
    assert_same(words, np.frombuffer(DATA[4104:4120], "int32"))
    assert nothing.shape == (0,)
    words.zero_()
    del words, nothing
    assert (raw.tolist(), is_mapped(path), path.read_bytes()) == ([0, 0, 0], True, DATA)
    del raw
    assert not is_mapped(path)


@pytest.mark.parametrize(
    ("offsets", "lengths", "text"),
    [
        ([0, 4], [4], "2 offsets"),
        ([2], [4], "offset, 2"),
        ([0], [6], "length, 6"),
        ([60], [8], "past the 64"),
        ([-4], [4], "negative"),
    ],
)
def test_chunks_that_do_not_fit_are_refused(path, offsets, lengths, text):
    with pytest.raises(ValueError, match=text):
        pyth.tensors_from_file(path, 0, 64, False, [pyth.float32], offsets, lengths)
    assert not is_mapped(path)


def test_a_private_map_is_pickled_and_shared_without_the_rest_of_its_file(tmp_path):
    (path := tmp_path / "f").write_bytes(bytes(range(256)) * 4096)
    chunks = pyth.tensors_from_file(path, 0, 1 << 20, False, [pyth.uint8] * 2, [0, 4], [4, 9000])
    for tensor in (pyth.from_file(path, offset=1 << 19, length=4, dtype=pyth.uint8), chunks[0]):
        assert len(pickle.dumps(tensor)) < 500
        assert (tensor.share_memory_().tolist(), tensor.is_shared()) == ([0, 1, 2, 3], True)
