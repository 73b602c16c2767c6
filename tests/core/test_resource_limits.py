"""Running short of address space, threads or disk is an exception, and the heap stays compact."""

import errno
import os
import shutil

import pytest
from support import run_python

import pyth

# Each child tries the work with some room left, and then again with no limit.
WITH_LITTLE_ROOM = """
    import os, resource, signal, pyth
    pyth.set_num_threads({threads})
    a = pyth.eye(300, dtype=pyth.float64).add_(1)  # whose determinant is 301
    linalg, _ = pyth.linalg, pyth.linalg.det
    def work():
        assert abs({value} - {expected}) < 1e-6
    {before}
    outcomes = []
    for megabytes in {rooms}:
        if (child := os.fork()) == 0:
            signal.alarm(60)
            used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
            unlimited = resource.getrlimit(resource.RLIMIT_AS)
            resource.setrlimit(resource.RLIMIT_AS, (used + int(megabytes * 2**20), unlimited[1]))
            try:
                work()
                os._exit(100)
            except MemoryError:
                resource.setrlimit(resource.RLIMIT_AS, unlimited)
                work()
                os._exit(101)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        outcomes.append({{100: "ran", 101: "MemoryError"}}.get(status, f"{{megabytes}}:{{status}}"))
    print(*outcomes)
"""
BLAS_CALLS = {
    "product": ("a.mm(a)[0, 1].item()", 302),
    "lu": ("linalg.det(a).item()", 301),
    "batch": ("linalg.det(a[:90, :90].expand(8, 90, 90))[7].item()", 91),
    "cholesky": ("linalg.cholesky(a)[0, 0].item() ** 2", 2),
    "eigh": ("linalg.eigvalsh(a)[-1].item()", 301),
}


def outcomes(call, threads, rooms, before=""):
    value, expected = BLAS_CALLS[call]
    return run_python(WITH_LITTLE_ROOM.format(**locals())).split()


@pytest.mark.parametrize("call", BLAS_CALLS)
@pytest.mark.parametrize("threads", [1, 4])
def test_loading_openblas_with_little_address_space(call, threads):
    found = outcomes(call, threads, [4, 30, 50, 70, 90, 100, 110, 125, 400])
    assert set(found) == {"MemoryError", "ran"}
    assert (found[:4], found[-1]) == (["MemoryError"] * 4, "ran")


@pytest.mark.parametrize("call", BLAS_CALLS)
@pytest.mark.parametrize("before", ["a.mm(a)", "work()"])
def test_threads_take_turns_where_each_cannot_have_a_buffer(call, before):
    found = outcomes(call, 4, [0, 1, 3, 9, 12, 18, 30, 42, 70], before)
    assert set(found) <= {"MemoryError", "ran"}
    assert found[-3:] == ["ran"] * 3


def test_work_goes_on_where_no_thread_can_start():
    program = """
        import ctypes, pyth
        libc, attributes = ctypes.CDLL(None), ctypes.create_string_buffer(256)
        libc.pthread_attr_init(attributes)
        libc.pthread_attr_setstacksize(attributes, ctypes.c_size_t(2**60))
        assert libc.pthread_setattr_default_np(attributes) == 0
        pyth.set_num_threads(2)
        print(round(pyth.linalg.det(pyth.eye(400, dtype=pyth.float64) + 1).item()))
    """
    assert run_python(program) == "401"


@pytest.mark.parametrize(("rows", "columns", "count"), [(32, 32000, 60), (32, 800, 2000)])
def test_small_results_do_not_strand_their_temporaries(rows, columns, count):
    program = f"""
        import os, random, pyth
        def resident():
            return int(open("/proc/self/statm").read().split()[1]) * os.sysconf("SC_PAGESIZE")
        for seed in range(10):
            if os.fork() == 0:
                rng = random.Random(seed)
                clutter = [bytes(rng.randrange(600, 70_000)) for _ in range(rng.randrange(60))]
                del clutter[::2]
                x = pyth.ones({rows}, {columns})
                before = resident()
                kept = [(x * 2).sum(0) for _ in range({count})]
                print((resident() - before) / (x.nbytes + len(kept) * kept[0].nbytes), flush=True)
                os._exit(0)
            os.wait()
    """
    ratios = list(map(float, run_python(program).split()))
    assert len(ratios) == 10
    assert max(ratios) < 2


def test_results_freed_together_are_not_faulted_in_again():
    program = """
        import resource, pyth
        x = pyth.ones(300_000, dtype=pyth.float64)
        for _ in range(10):
            before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
            x.cummax(0)
        print(resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before)
    """
    assert int(run_python(program)) < 100


def test_nothing_stays_cached_after_many_tensors_are_freed():
    program = """
        import ctypes, os, pyth
        def resident():
            ctypes.CDLL(None).malloc_trim(0)
            return int(open("/proc/self/statm").read().split()[1]) * os.sysconf("SC_PAGESIZE")
        before = resident()
        tensors = [pyth.ones(1 << 20) for _ in range(12)]
        del tensors
        print(resident() - before)
    """
    assert int(run_python(program)) < 3 << 20


STEPS = """
    import os, resource, pyth
    def faults():
        return resource.getrusage(resource.RUSAGE_SELF).ru_minflt
    def megabytes():
        return int(open("/proc/self/statm").read().split()[1]) * os.sysconf("SC_PAGESIZE") >> 20
    def step(count):
        tensors = [None] * count
        for i in range(count):
            tensors[i] = pyth.ones(1 << 18)  # 1 MB
    pyth.set_num_threads(1)
    holes = [pyth.ones(1) for _ in range(8000)][::2]  # where small blocks will go, low in the heap
    for _ in range(4):
        step(30)
    before = {measure}()
    {then}
    print({measure}() - before)
"""


def change_in(measure, then):
    # The small blocks that glibc caches would stop its heap shrinking, by chance.
    tunables = "glibc.malloc.tcache_count=0:glibc.malloc.mxfast=0"
    return int(run_python(STEPS.format(measure=measure, then=then), GLIBC_TUNABLES=tunables))


def test_a_loop_with_many_temporaries_does_not_fault_them_in_again():
    assert change_in("faults", "step(30); step(30)") < 500


@pytest.mark.parametrize(
    ("then", "growth"),
    [("step(100)", 0), ("[step(300) for _ in range(3)]", 0), ("x = pyth.ones(10 << 20)", 40)],
)
def test_a_loop_gives_its_memory_back_when_more_is_freed_or_needed(then, growth):
    assert change_in("megabytes", then) < growth - 20


SHARED_MAPS = [
    lambda path, size: pyth.from_file(path, True, size, dtype=pyth.uint8),
    lambda path, size: pyth.ByteStorage.from_file(path, True, size),
]


@pytest.mark.parametrize("map_shared", SHARED_MAPS)
@pytest.mark.parametrize("existing", ["absent", "short", "holes"])
def test_a_shared_map_larger_than_the_free_disk_is_refused(map_shared, existing, tmp_path):
    path, size = tmp_path / "file", shutil.disk_usage(tmp_path).total + 2**20
    length = {"absent": None, "short": 3, "holes": size}[existing]
    if length:
        path.write_bytes(b"abc")
        os.truncate(path, length)
    with pytest.raises(OSError, match=f"{size} bytes") as caught:
        map_shared(path, size)
    assert caught.value.errno == errno.ENOSPC
    assert (path.stat().st_size if path.exists() else None) == length


@pytest.mark.parametrize("map_shared", SHARED_MAPS)
@pytest.mark.parametrize("length", [3, 2**20])
def test_a_shared_map_has_every_block_allocated(map_shared, length, tmp_path):
    path = tmp_path / "file"
    path.write_bytes(b"abc")
    os.truncate(path, length)
    map_shared(path, 2**20)
    assert path.stat().st_blocks * 512 >= 2**20
    assert path.read_bytes() == b"abc".ljust(2**20, b"\0")
