"""The thread pool, the GIL and fork."""

import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support import assert_same, noise, run_python

import pyth

REPORT = "import pyth; print(pyth.get_num_threads())"


def test_thread_count_reads_back(set_threads):
    for count in 3, np.int8(1):
        set_threads(count)
        assert pyth.get_num_threads() == count


@pytest.mark.parametrize(
    ("count", "error"),
    [(0, ValueError), (-1, ValueError), (2**70, ValueError), (1.0, TypeError), (True, TypeError)],
)
def test_bad_thread_count_is_refused(set_threads, count, error):
    set_threads(3)
    with pytest.raises(error, match=str(count)):
        set_threads(count)
    assert pyth.get_num_threads() == 3


@pytest.mark.parametrize(("setting", "count"), [("1", "1"), ("5", "5"), ("3,2", "3")])
def test_default_count_follows_omp_num_threads(setting, count):
    assert run_python(REPORT, OMP_NUM_THREADS=setting) == count


@pytest.mark.parametrize("setting", [None, "", "0", "-2", "many"])
@pytest.mark.parametrize("wanted", [1, 2])
def test_default_count_otherwise_follows_the_affinity(setting, wanted):
    cores = sorted(os.sched_getaffinity(0))[:wanted]
    program = f"import os; os.sched_setaffinity(0, {cores}); {REPORT}"
    assert run_python(program, OMP_NUM_THREADS=setting) == str(len(cores))


def test_workers_start_only_for_large_work_and_within_the_count():
    program = """
        import os, pyth
        def threads_after_fill(count, size):
            pyth.set_num_threads(count)
            pyth.ByteTensor(size).fill_(1)
            return len(os.listdir("/proc/self/task"))
        print([threads_after_fill(*case) for case in [(3, 100), (1, 1 << 24), (3, 1 << 24)]])
    """
    assert run_python(program) == "[1, 1, 3]"


@pytest.fixture
def voluntary_switches():
    """Another thread then runs only when this one gives up the GIL."""
    before = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    yield
    sys.setswitchinterval(before)


def during(work, intrusion):
    """Repeat `work` until another thread has run `intrusion` in the middle of it."""
    gate, outcome = threading.Lock(), []

    def intrude():
        with gate:
            try:
                outcome.append(intrusion())
            except Exception as error:
                outcome.append(error)

    thread = threading.Thread(target=intrude)
    with gate:
        thread.start()
    for _ in range(2000):
        work()
        if outcome:
            break
    interrupted = bool(outcome)
    thread.join()
    assert interrupted, "the GIL was never released"
    return outcome[0]


LARGE = 1 << 22


@pytest.mark.usefixtures("voluntary_switches")
@pytest.mark.parametrize(
    "work",
    [
        lambda x, other: x.copy_(other),
        lambda x, other: other.copy_(x),
        lambda x, other: other.copy(x),
        lambda x, other: other.storage().copy_(x.storage()),
        lambda x, other: x.double(),
        lambda x, other: x.fill_(1),
        lambda x, other: x.uniform_(),
    ],
    ids=["copy_ into", "copy_ from", "copy", "storage copy_", "cast", "fill_", "uniform_"],
)
def test_large_work_releases_the_gil_and_pins_its_storages_meanwhile(work):
    def is_refused():
        tensor, other = pyth.FloatTensor(LARGE).zero_(), pyth.IntTensor(LARGE).zero_()
        storage = tensor.storage()
        outcome = during(lambda: work(tensor, other), lambda: storage.resize_(0))
        assert len(storage.resize_(0)) == 0
        return isinstance(outcome, BufferError)

    # The other thread may take the GIL just as the work ends.
    assert any(is_refused() for _ in range(50))


@pytest.mark.usefixtures("voluntary_switches")
def test_copy_survives_losing_its_source_to_another_thread():
    # Large enough that freeing it would unmap it.
    source, target = pyth.LongTensor(2 * LARGE).fill_(7), pyth.ByteTensor(2 * LARGE)
    during(lambda: target.copy_(source), source.set_)
    assert source.numel() == 0
    assert_same(target, np.full(2 * LARGE, 7, "uint8"))


def test_python_threads_can_copy_at_once(set_threads):
    def transposes(seed):
        values = noise(700 * 900, "float32", seed).reshape(700, 900)
        for threads in [1, 2, 3] * 5:
            set_threads(threads)
            assert_same(pyth.from_numpy(values).t().contiguous(), values.T)
        return seed

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(transposes, range(4))) == [0, 1, 2, 3]


def test_child_forked_amid_threaded_work_computes_correctly():
    program = """
        import os, signal, threading, pyth
        pyth.set_num_threads(3)
        count, done = 1 << 22, threading.Event()

        def churn():
            tensor = pyth.FloatTensor(count)
            while not done.is_set():
                tensor.uniform_().double()

        def child():
            signal.alarm(60)
            values = pyth.FloatTensor(count).uniform_(7, 7).byte()
            os._exit(bytes(memoryview(values)) != b"\\7" * count)

        threading.Thread(target=churn).start()
        statuses = []
        for _ in range(6):
            pyth.FloatTensor(count).fill_(1)
            statuses.append(os.waitpid(os.fork() or child(), 0)[1])
        done.set()
        print(statuses)
    """
    assert run_python(program) == str([0] * 6)


def test_a_woken_worker_may_again_run_on_every_core():
    script = """
import os, time, pyth
pyth.set_num_threads(2)
large = pyth.empty(1 << 22)
for _ in range(5):
    large.fill_(1)
    time.sleep(0.05)
threads = [int(name) for name in os.listdir("/proc/self/task")]
print(len(threads), all(os.sched_getaffinity(each) == os.sched_getaffinity(0) for each in threads))
"""
    assert run_python(script) == "2 True"


def test_forks_during_backward_passes_leave_the_child_a_working_autograd():
    program = """
        import os, signal, threading, pyth
        leaf, done = pyth.ones(1 << 20, requires_grad=True), threading.Event()

        def churn():
            while not done.is_set():
                (leaf * 2).sum().backward()  # adds to grad without the GIL, but under a lock

        def child():
            signal.alarm(60)
            leaf.grad = None
            (leaf * 3).sum().backward()
            os._exit(leaf.grad.unique().tolist() != [3])

        class Forking(pyth.autograd.Function):
            forward = staticmethod(lambda ctx, x: x * 5)

            @staticmethod
            def backward(ctx, grad):
                global forked
                forked = os.fork()
                return grad * 5

        churning = threading.Thread(target=churn)
        churning.start()
        while leaf.grad is None:
            done.wait(0.01)
        statuses = [os.waitpid(os.fork() or child(), 0)[1] for _ in range(12)]

        # Both processes finish a pass that forks.
        own = pyth.ones(1, requires_grad=True)
        Forking.apply(own * 2).backward()
        if not forked:
            os._exit(own.grad.item() != 10)
        done.set()
        print(own.grad.item(), {*statuses, os.waitpid(forked, 0)[1]})
    """
    assert run_python(program) == "10.0 {0}"
