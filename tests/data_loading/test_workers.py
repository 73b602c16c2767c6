"""Worker processes: what they deliver, how they fail, and that they leave nothing behind."""

import multiprocessing
import os
import resource
import select
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import pyth
from pyth.utils.data import DataLoader, Dataset, TensorDataset

pytestmark = pytest.mark.timeout(60)


class Calls(Dataset):
    def __init__(self, function, length=8):
        self.function, self.length = function, length

    def __getitem__(self, index):
        return self.function(index)

    def __len__(self):
        return self.length


def loader_of(function, length=8, **options):
    options = {"num_workers": 2, "multiprocessing_context": "fork"} | options
    return DataLoader(Calls(function, length), None, collate_fn=lambda x: x, **options)


def open_descriptors():
    return len(os.listdir("/proc/self/fd"))


@pytest.fixture
def no_leaks():
    before = open_descriptors(), set(multiprocessing.active_children())
    yield
    assert open_descriptors() <= before[0]
    assert set(multiprocessing.active_children()) <= before[1]


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_every_start_method(method):
    values = pyth.arange(60_000.0).view(6, -1)
    loader = DataLoader(TensorDataset(values), 2, num_workers=1, multiprocessing_context=method)
    assert pyth.equal(pyth.cat([batch for (batch,) in loader]), values)


@pytest.mark.parametrize("prefetch", [1, 3, 1000])
def test_kept_batches_of_any_size_stay_intact_and_hold_no_descriptors(no_leaks, prefetch):
    sizes = np.random.default_rng(0).integers(0, 30_000, 300).tolist()
    loader = loader_of(lambda i: pyth.full([sizes[i]], i), len(sizes), prefetch_factor=prefetch)
    for i, batch in enumerate(list(loader)):
        assert pyth.equal(batch, pyth.full([sizes[i]], i))


def test_every_kind_of_value_arrives():
    table = pyth.arange(1_000_000.0).view(1000, 1000)

    def sample(index):
        return {
            "column": table[:, 3],
            "empty": table[:0],
            "half": table[:40].bfloat16(),
            "leaf": pyth.ones(2, requires_grad=True),
            "sparse": pyth.eye(2).to_sparse(),
            "array": np.arange(50_000),
            "text": "a" * 1_000_000,
        }

    (got,), expected = loader_of(sample, 1), sample(0)
    for key in "column", "empty", "half", "leaf":
        assert pyth.equal(got[key], expected[key])
    assert got["column"].untyped_storage().nbytes() == 4000
    assert got["leaf"].requires_grad
    assert got["sparse"].to_dense().tolist() == [[1, 0], [0, 1]]
    assert np.array_equal(got["array"], expected["array"])
    assert got["array"].flags.writeable
    assert got["text"] == expected["text"]


def test_out_of_order_batches_overtake_a_slow_one():
    released = multiprocessing.get_context("fork").Event()
    batches = iter(loader_of(lambda i: (i or released.wait(), i)[1], in_order=False))
    early = [next(batches) for _ in range(6)]
    released.set()
    assert (early, list(batches)) == ([1, 3, 4, 5, 6, 7], [0, 2])


def local_error():
    class Local(LookupError):
        pass

    return Local("why")


@pytest.mark.parametrize(
    ("error", "expected"),
    [
        (ValueError("why"), ValueError),
        (KeyError("why"), KeyError),
        (FileNotFoundError(2, "why"), FileNotFoundError),
        (subprocess.CalledProcessError(1, "why"), subprocess.SubprocessError),
        (UnicodeDecodeError("ascii", b"a", 0, 1, "why"), UnicodeError),
        (local_error(), LookupError),
        (StopIteration("why"), RuntimeError),
        (SystemExit("why"), RuntimeError),
    ],
)
def test_an_exception_keeps_its_type_and_traceback_and_the_epoch_goes_on(no_leaks, error, expected):
    def faulty_sample(index):
        if index == 1:
            raise error
        return index

    batches = iter(loader_of(faulty_sample, 6))
    assert next(batches) == 0
    with pytest.raises(expected, match=r"(?s)worker 1:\nTraceback.*in faulty_sample\n.*why"):
        next(batches)
    assert list(batches) == [2, 3, 4, 5]


def test_a_failing_init_function_and_an_unpicklable_sample():
    with pytest.raises(ZeroDivisionError, match="worker 0"):
        list(loader_of(int, worker_init_fn=lambda number: 1 / number))
    with pytest.raises(TypeError, match=r"(?s)worker 0.*pickle 'generator'"):
        list(loader_of(lambda _: (x for x in ())))


def die_while_sending(index):
    def send_half(connection, buffer):
        os.write(connection.fileno(), buffer[: len(buffer) // 2])
        signal.raise_signal(signal.SIGKILL)

    multiprocessing.connection.Connection._send = send_half


def die_leaving_a_child(index):
    if os.fork() == 0:
        time.sleep(4)
    os._exit(3)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda _: signal.raise_signal(signal.SIGKILL), "killed by signal 9"),
        (lambda _: os._exit(0), "exited with code 0"),
        (die_while_sending, "killed by signal 9"),
        (die_leaving_a_child, "exited with code 3"),
    ],
)
def test_a_dead_worker_is_an_error_even_while_another_is_awaited(no_leaks, function, message):
    batches = iter(loader_of(lambda i: function(i) if i else time.sleep(100)))
    for _ in range(2):
        with pytest.raises(RuntimeError, match=message):
            next(batches)


def test_persistent_workers_are_kept_and_replaced_after_a_death():
    loader = loader_of(lambda _: os.getpid(), persistent_workers=True)
    pids = list(loader)
    assert list(loader) == pids
    os.kill(pids[0], signal.SIGKILL)
    with pytest.raises(RuntimeError, match=f"pid {pids[0]}"):
        list(loader)
    assert len(set(loader) - set(pids)) == 2


def test_a_forked_process_starts_its_own_persistent_workers():
    loader = loader_of(int, persistent_workers=True)
    assert list(loader) == list(range(8))
    child = multiprocessing.get_context("fork").Process(target=lambda: sys.exit(sum(loader)))
    child.start()
    child.join()
    assert child.exitcode == sum(loader) == 28


def test_timeout():
    with pytest.raises(RuntimeError, match=r"timed out after 0\.05"):
        list(loader_of(lambda _: time.sleep(100), timeout=0.05))


def test_a_lack_of_shared_memory_is_an_error():
    def limit(_):
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    with pytest.raises(OSError, match=r"cannot put \d+ bytes in shared memory"):
        list(loader_of(lambda _: pyth.ones(100_000), worker_init_fn=limit))


@pytest.mark.parametrize("persistent", [False, True])
def test_workers_end_on_break(no_leaks, persistent):
    for pid in loader_of(lambda _: os.getpid(), 100, persistent_workers=persistent):
        assert os.path.exists(f"/proc/{pid}")
        break
    assert not os.path.exists(f"/proc/{pid}")


STUCK = """
import os, signal, time
from pyth.utils.data import DataLoader

def stuck(batch):
    os.write(1, b"x")
    time.sleep(100)

signal.signal(signal.SIGINT, signal.default_int_handler)
list(DataLoader(range(9), num_workers=2, collate_fn=stuck, multiprocessing_context="fork"))
"""


@pytest.mark.parametrize(
    ("send", "number"), [(os.kill, signal.SIGKILL), (os.killpg, signal.SIGINT)]
)
def test_stuck_workers_end_with_their_parent(send, number):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen([sys.executable, "-c", STUCK], start_new_session=True, **pipes) as parent:
        assert parent.stdout.read(1) + parent.stdout.read(1) == b"xx"
        send(parent.pid, number)
        assert select.select([parent.stdout], [], [], 20)[0]  # it ends when no process holds it
        assert parent.stderr.read().count(b"KeyboardInterrupt") == (number == signal.SIGINT)


SHARING = """
import pyth, pyth.multiprocessing as mp

tensor, exported = pyth.zeros(4), pyth.zeros(2)
array = exported.numpy()
with mp.get_context("fork").Pool(1) as pool:
    pool.starmap(pyth.Tensor.fill_, [(tensor[1:3], 7), (exported, 7)])
print(tensor.tolist(), tensor.is_shared(), exported.tolist())
"""


def test_pyth_multiprocessing_shares_what_it_sends():
    output = subprocess.check_output([sys.executable, "-c", SHARING], text=True)
    assert output == "[0.0, 7.0, 7.0, 0.0] True [0.0, 0.0]\n"


def test_threads_may_share_an_iterator():
    batches = iter(loader_of(lambda i: i, 300))
    with ThreadPoolExecutor(3) as threads:
        shares = list(threads.map(lambda _: [*batches], range(3)))
    assert sorted(i for share in shares for i in share) == list(range(300))


@pytest.mark.skipif(not hasattr(np.random, "get_bit_generator"), reason="needs NumPy 1.24")
def test_workers_start_while_a_thread_draws_from_numpy():
    with np.random.get_bit_generator().lock, ThreadPoolExecutor(1) as thread:
        assert thread.submit(list, loader_of(lambda i: i, 2, timeout=10)).result() == [0, 1]


def test_a_forked_process_cannot_disturb_an_iterator():
    batches = iter(loader_of(lambda i: i))
    with pytest.raises(RuntimeError, match="belong to process"):
        list(loader_of(lambda _: next(batches), 1))
    assert list(batches) == list(range(8))


SPAWNING = """
import time
import pyth, pyth.multiprocessing as mp

def work(index, tensor, fails):
    tensor[index] = index + 1
    if fails:
        time.sleep(100 * index)
        raise KeyError("lost")

if __name__ == "__main__":
    tensor = pyth.zeros(2)
    mp.spawn(work, (tensor, False), nprocs=2)
    print(tensor.tolist())
    mp.spawn(work, (tensor, True), nprocs=2)
"""


def test_spawn_waits_for_all_or_stops_at_the_first_failure(tmp_path):
    (script := tmp_path / "script.py").write_text(SPAWNING)
    done = subprocess.run([sys.executable, script], capture_output=True, text=True, check=False)
    assert done.stdout == "[1.0, 2.0]\n"
    assert "KeyError: 'lost'" in done.stderr
    assert done.stderr.endswith("RuntimeError: spawn: process 0 ended with exit code 1\n")
