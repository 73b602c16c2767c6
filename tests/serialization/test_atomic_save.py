"""Where the bytes of `save` go, and what is left when it fails."""

import errno
import io
import os
import signal
import stat
import subprocess
import sys
import tempfile
import threading

import pytest
from support import child_environment, counting

import pyth
from pyth._serialization.pytorch import writer as checkpoint_writer

NOBODY = 65534
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as another user")


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture(params=["unnamed", "hidden"])
def _drafts(request, monkeypatch):
    """Some file systems have no files without a name."""
    if request.param == "hidden":
        monkeypatch.setattr(os, "O_TMPFILE", os.O_DIRECTORY)


@pytest.mark.usefixtures("_drafts")
@pytest.mark.parametrize("before", [{}, {"f": b""}, {"f": b"old"}], ids=["absent", "empty", "full"])
def test_a_failure_midway_changes_nothing(before, tmp_path, monkeypatch):
    def encode(_):
        yield bytes(1 << 20)
        raise OSError(errno.ENOSPC, "full")

    for name, data in before.items():
        (tmp_path / name).write_bytes(data)
    monkeypatch.setattr(checkpoint_writer, "encode", encode)
    with pytest.raises(OSError, match="full"):
        pyth.save(1, tmp_path / "f")
    assert contents(tmp_path) == before


KILLED = """
import os, signal, sys, pyth
from pyth._serialization.pytorch import writer as checkpoint_writer

def encode(_):
    yield bytes(1 << 20)
    os.kill(os.getpid(), signal.SIGTERM)

checkpoint_writer.encode = encode
pyth.save(1, sys.argv[1])
"""


@pytest.mark.parametrize("name", ["f", "new"])
def test_a_killed_process_leaves_nothing(name, tmp_path):
    try:
        os.close(os.open(tmp_path, os.O_TMPFILE | os.O_RDWR))
    except OSError:
        pytest.skip("this file system has no files without a name")
    (tmp_path / "f").write_bytes(b"old")
    command = [sys.executable, "-c", KILLED, tmp_path / name]
    done = subprocess.run(command, env=child_environment(), timeout=60)
    assert (done.returncode, contents(tmp_path)) == (-signal.SIGTERM, {"f": b"old"})


def test_the_file_is_synced_before_it_appears_and_its_folder_after(tmp_path, monkeypatch):
    synced = []

    def fsync(descriptor):
        synced.append((stat.S_ISDIR(os.fstat(descriptor).st_mode), (tmp_path / "f").exists()))

    monkeypatch.setattr(os, "fsync", fsync)
    pyth.save(1, tmp_path / "f")
    assert synced == [(False, False), (True, True)]


@pytest.mark.usefixtures("_drafts")
def test_replacing_keeps_links_modes_and_live_maps(tmp_path):
    pyth.save(counting(100_000), tmp_path / "f")
    (tmp_path / "plain").touch()
    assert (tmp_path / "f").stat().st_mode == (tmp_path / "plain").stat().st_mode
    os.chmod(tmp_path / "f", 0o640)
    os.symlink("f", tmp_path / "link")
    mapped = pyth.load(tmp_path / "link", mmap=True)
    with open(tmp_path / "f", "r+b"):
        pyth.save([mapped[:1].clone()], tmp_path / "link")
    assert mapped[-1].item() == 99_999
    assert len(pyth.load(tmp_path / "f")) == 1
    assert os.stat(tmp_path / "f").st_mode & 0o777 == 0o640
    assert sorted(os.listdir(tmp_path)) == ["f", "link", "plain"]


@pytest.mark.parametrize("make", [tempfile.NamedTemporaryFile, tempfile.TemporaryFile])
def test_an_open_file_gets_the_data_each_time(make):
    with make() as file:
        for count in (5000, 3, 70_000):
            pyth.save(
                counting(count), file.name if type(file.name) is str else f"/dev/fd/{file.name}"
            )
            file.seek(0)
            assert [len(tensor) for tensor in pyth.load_all(file)] == [count]


def test_a_nameless_file_is_not_rewritten_under_its_tensors():
    with tempfile.TemporaryFile() as file:
        pyth.save(counting(100_000), path := f"/dev/fd/{file.fileno()}")
        mapped = pyth.load(path, mmap=True)
        with pytest.raises(OSError, match="while it is mapped"):
            pyth.save(1, path)
        assert mapped[-1].item() == 99_999


def test_a_pipe(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    writer = threading.Thread(target=pyth.save, args=(counting(100_000), tmp_path / "pipe"))
    writer.start()
    assert pyth.load(tmp_path / "pipe")[-1].item() == 99_999
    writer.join()


def test_a_protected_file_is_refused(tmp_path):
    (tmp_path / "f").write_bytes(b"old")
    os.chmod(tmp_path / "f", 0o444)
    with pytest.raises(PermissionError, match="/f'"):
        pyth.save(1, tmp_path / "f")
    assert contents(tmp_path) == {"f": b"old"}


@as_root
@pytest.mark.parametrize(
    ("user", "owner", "folder_mode"), [(0, NOBODY, 0o755), (NOBODY, 1, 0o777), (NOBODY, 1, 0o755)]
)
def test_the_owner_and_the_mode_stay(user, owner, folder_mode):
    with tempfile.TemporaryDirectory() as folder:
        pyth.save(1, path := f"{folder}/f")
        os.chmod(folder, folder_mode)
        os.chown(path, owner, owner)
        os.chmod(path, 0o606)
        os.seteuid(user)
        try:
            pyth.save(2, path)
        finally:
            os.seteuid(0)
        facts = os.stat(path)
        assert (facts.st_uid, facts.st_gid, stat.S_IMODE(facts.st_mode)) == (owner, owner, 0o606)
        assert (pyth.load(path), os.listdir(folder)) == (2, ["f"])


class Narrow(io.RawIOBase):
    """Takes a little at each call, and then nothing."""

    def __init__(self, room):
        self.data, self.room = bytearray(), room

    def write(self, data):
        taken = memoryview(data)[: min(1000, self.room - len(self.data))]
        self.data += taken
        return len(taken) or None


@pytest.mark.parametrize("format", ["pt", "t7", "safetensors", "npz"])
def test_a_file_that_takes_only_part(format):
    tensors = {"w": counting(100_000)}
    pyth.save(tensors, file := Narrow(10**6), format=format)
    assert pyth.load(io.BytesIO(file.data))["w"].tolist() == list(range(100_000))
    with pytest.raises(BlockingIOError, match="took none"):
        pyth.save(tensors, Narrow(5000), format=format)


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(FileNotFoundError, match="absent/f"):
        pyth.save(1, tmp_path / "absent" / "f")


def test_targets_that_cannot_take_a_file(tmp_path):
    for folder in (f"{tmp_path}/folder/", tmp_path):
        with pytest.raises(IsADirectoryError):
            pyth.save(1, folder)
    assert list(tmp_path.iterdir()) == []
    with open(tmp_path / "f", "w") as text, pytest.raises(TypeError, match="'wb'"):
        pyth.save(1, text, text=True)
