"""The vendored OpenBLAS: loading it, and sharing a process with peers, threads and forks."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from support import run_python

import pyth

WORK = """
        def work(size=300):
            a = pyth.eye(size, dtype=pyth.float64).fill_(1)
            assert a.mm(a)[-1, 0].item() == size
            a.diagonal().fill_(2)  # the identity plus ones
            assert abs(pyth.linalg.det(a).item() - (size + 1)) < 1e-6
            assert abs(pyth.linalg.inv(a)[0, 1].item() + 1 / (size + 1)) < 1e-9
"""


def test_nothing_loads_until_it_is_needed_and_nothing_leaks_out():
    program = f"""{WORK}
        import ctypes, os, sys, pyth
        def loaded():
            maps = open("/proc/self/maps").read()
            return "openblas" in maps, "pyth._ops.linalg.solve" in sys.modules
        pyth.ones(3, 3).mm(pyth.ones(3, 3)), pyth.ones(99, 99).int().mm(pyth.ones(99, 99).int())
        assert loaded() == (False, False) and "solve" in dir(pyth.linalg)
        cores = os.sched_getaffinity(0)
        pyth.set_num_threads(1)
        work()
        assert loaded() == (True, True) and os.sched_getaffinity(0) == cores
        assert not hasattr(ctypes.CDLL(None), "scipy_sgemm_") and "numpy" not in sys.modules
        print(len(os.listdir("/proc/self/task")))
    """
    assert run_python(program) == "1"


def test_the_thread_setting_overrides_the_environment():
    program = f"""{WORK}
        import os, pyth
        pyth.set_num_threads(3)
        work()
        os.chdir("/proc/self/task")
        names = [open(f"{{thread}}/comm").read() for thread in os.listdir()]
        print(names.count("pyth-worker\\n"), len(names))
    """
    openblas_workers = min(3, len(os.sched_getaffinity(0))) - 1
    assert run_python(program, OPENBLAS_NUM_THREADS="1") == f"2 {3 + openblas_workers}"


def test_more_threads_than_cores_do_not_spin_against_each_other():
    program = f"""{WORK}
        import os, pyth
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        pyth.set_num_threads(8)
        work()
        os.chdir("/proc/self/task")
        print(sum(open(f"{{thread}}/comm").read() != "pyth-worker\\n" for thread in os.listdir()))
    """
    assert run_python(program) == "1"


def test_threads_with_small_stacks_can_factor():
    program = f"""{WORK}
        import threading, pyth
        from concurrent.futures import ThreadPoolExecutor
        def solve(size):
            work(size)
            a = pyth.eye(size) * 2
            return pyth.linalg.solve(a, a[0])[0].item()
        pyth.set_num_threads(2)
        threading.stack_size(1 << 20)
        with ThreadPoolExecutor(2) as pool:
            print(set(pool.map(solve, [300, 99, 100, 150, 260])))
    """
    assert run_python(program) == "{1.0}"


USES = {
    "pyth": "import pyth; work()",
    "numpy": "import numpy as np; assert np.linalg.inv(2 * np.eye(300))[0, 0] == 0.5",
    "scipy": "import numpy, scipy.linalg; assert scipy.linalg.det(numpy.eye(300)[::-1]) == 1",
    "torch": "import torch; assert (torch.ones(300, 300) @ torch.ones(300, 300))[0, 0] == 300",
}


@pytest.mark.parametrize("order", [list(USES), ["torch", "scipy", "pyth", "numpy"]], ids="-".join)
def test_it_lives_beside_other_copies_of_blas(torch, order):
    uses = "; ".join(USES[name] for name in order)
    assert run_python(f"{WORK}\n        {uses}; {uses}; print('done')") == "done"


def test_forks_and_an_exit_during_threaded_work():
    program = f"""{WORK}
        import os, signal, threading, pyth
        pyth.set_num_threads(2)
        pyth.linalg.inv  # a child cannot finish an import that another thread began
        errors = []
        threading.excepthook = errors.append
        def keep_working(size):
            while True:
                work(size)
        threads = [threading.Thread(target=keep_working, args=[n], daemon=True) for n in (40, 260)]
        for thread in threads:
            thread.start()
        statuses = set()
        for _ in range(4):
            if (child := os.fork()) == 0:
                signal.alarm(60)
                work(260)
                os._exit(0)
            statuses.add(os.waitpid(child, 0)[1])
        print(statuses, errors)
    """
    assert run_python(program) == "{0} []"


def test_more_callers_than_openblas_has_buffers():
    program = f"""{WORK}
        import threading, pyth
        from concurrent.futures import ThreadPoolExecutor
        start = threading.Barrier(150)
        def together(index):
            start.wait()
            work(220 if index % 50 == 0 else 90)
        with ThreadPoolExecutor(150) as pool:
            print(len(list(pool.map(together, range(150)))))
    """
    assert run_python(program) == "150"


def test_a_missing_library_is_an_error_that_names_it(tmp_path):
    ignored = shutil.ignore_patterns("*openblas*", "include")
    shutil.copytree(Path(pyth.__file__).parent, tmp_path / "pyth", ignore=ignored)
    program = f"""
        import sys
        sys.path.insert(0, {os.fspath(tmp_path)!r})
        import pyth
        try:
            pyth.ones(99, 99).mm(pyth.ones(99, 99))
        except RuntimeError as error:
            print(error)
    """
    assert run_python(program).startswith(f"mm: cannot load OpenBLAS: {tmp_path}/pyth/lib/libpyth")


def test_a_c_program_finds_it_through_a_relative_link(tmp_path):
    (tmp_path / "libTH.so.0").symlink_to(pyth.get_library())
    (tmp_path / "main.c").write_text(
        "int chdir(const char *), th_blas_open(void);"
        'int main(void) { return chdir("/") || th_blas_open(); }'
    )
    subprocess.run(["cc", "main.c", "libTH.so.0"], cwd=tmp_path, check=True)
    assert subprocess.run(["./a.out"], cwd=tmp_path, env={"LD_LIBRARY_PATH": "."}).returncode == 0
