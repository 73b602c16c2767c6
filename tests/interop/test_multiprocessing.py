"""Shared memory through multiprocessing. Scenarios run as a program, which spawn can import."""

import os
import pickle
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from support import child_environment, counting, every_type

import pyth

SCENARIOS = Path(__file__).with_name("scenarios.py")


def descriptors():
    return len(os.listdir("/proc/self/fd"))


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_every_scenario_under_each_start_method(method):
    command = [sys.executable, SCENARIOS, method]
    done = subprocess.run(
        command, env=child_environment(), capture_output=True, text=True, timeout=200
    )
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.split()[-1] == "late"


@every_type
def test_sharing_keeps_values_and_every_view_follows(name):
    tensor = counting(2, 3, name=name)
    row, values = tensor[1], tensor.tolist()
    assert not tensor.is_shared()
    assert tensor.share_memory_() is tensor
    assert row.is_shared() and tensor.storage().is_shared()
    assert tensor.tolist() == values
    assert row.data_ptr() == tensor[1].data_ptr()
    assert tensor.share_memory_()[1].data_ptr() == row.data_ptr()


def test_an_empty_tensor_can_be_shared():
    assert pyth.FloatTensor(0, 3).share_memory_().is_shared()


def test_shared_memory_cannot_be_resized_and_its_copies_are_private():
    tensor = counting(3).share_memory_()
    with pytest.raises(ValueError, match="not resizable"):
        tensor.resize_(9)
    assert not tensor.clone().is_shared()
    assert not pickle.loads(pickle.dumps(tensor)).is_shared()


def test_exported_memory_is_not_moved():
    tensor, before = counting(3), descriptors()
    array = tensor.numpy()
    with pytest.raises(BufferError, match="in use"):
        tensor.share_memory_()
    assert (tensor.is_shared(), tensor.data_ptr()) == (False, array.ctypes.data)
    assert descriptors() == before


def test_a_view_as_another_type_is_shared_only_through_its_source():
    with pytest.raises(BufferError, match="share that one"):
        counting(3).view(pyth.int32).share_memory_()
    assert counting(3).share_memory_().view(pyth.int32).is_shared()


def test_descriptors_are_closed_with_their_storages():
    before = descriptors()
    for _ in range(3000):
        counting(3).share_memory_()
    assert descriptors() == before


def test_a_killed_process_leaves_nothing_behind():
    code = "import pyth; t = pyth.FloatTensor(1 << 20).share_memory_(); print(flush=True); input()"
    before = set(os.listdir("/dev/shm"))
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", code], env=child_environment(), **pipes) as child:
        child.stdout.readline()
        assert "/memfd:pyth" in Path(f"/proc/{child.pid}/maps").read_text()
        child.kill()
    assert child.returncode == -signal.SIGKILL
    assert set(os.listdir("/dev/shm")) <= before
