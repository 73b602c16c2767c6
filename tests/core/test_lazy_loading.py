"""Most operations are published at import, and declared when their module is first used."""

import pickle

from support import run_python

import pyth
from pyth._core.declare import LAZY_OPERATIONS


def test_each_published_name_is_declared_by_its_module():
    for name, op in LAZY_OPERATIONS.items():
        assert callable(op) and op.__name__, name


def test_loading_adds_no_name_and_replaces_none():
    run_python("""
        import pyth
        spaces = pyth, pyth.Tensor
        before = [dict(vars(space)) for space in spaces]
        for members in before:
            for member in members.values():
                getattr(member, "__name__", None)
        for space, members in zip(spaces, before):
            now = {name: value for name, value in vars(space).items() if name[0] != "_"}
            changed = [name for name in now if now[name] is not members.get(name)]
            assert not changed, changed
    """)


def test_a_name_taken_before_loading_is_the_operation_itself():
    run_python("""
        import sys
        from pyth import Tensor, tensor, tile
        assert "pyth._ops.shape.composites" not in sys.modules
        assert tile(tensor([1, 2]), (2,)).tolist() == [1, 2, 1, 2]
        assert tile is Tensor.tile is sys.modules["pyth._ops.shape.composites"].tile
    """)


def test_loading_keeps_what_the_user_put_in_an_operations_place():
    run_python("""
        import pyth
        originals = {name: op for name, op in vars(pyth).items() if type(op) is type(pyth.add)}
        vars(pyth).update(dict.fromkeys(originals, "patched"))
        assert all(op.__doc__ for op in originals.values())
        assert originals["divide"](pyth.Tensor([6.0]), 2).tolist() == [3]
        assert {getattr(pyth, name) for name in originals} == {"patched"}
    """)


def test_threads_may_race_to_the_first_call():
    run_python("""
        import sys, threading, pyth
        sys.setswitchinterval(1e-6)
        start, found = threading.Barrier(8), []
        def call():
            start.wait()
            found.append(pyth.tensor([1, 2]).repeat_interleave(pyth.tensor([2, 1])).tolist())
        threads = [threading.Thread(target=call) for _ in range(8)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        assert found == [[1, 1, 2]] * 8, found
    """)


def test_an_unloaded_operation_pickles_by_name():
    run_python(f"""
        import pickle, pyth
        assert pickle.dumps(pyth.tile) == {pickle.dumps(pyth.tile)!r}
        assert pickle.loads(pickle.dumps(pyth.Tensor.cumsum_)) is pyth.Tensor.cumsum_
    """)


def test_a_subclass_made_before_loading_keeps_its_operators():
    run_python("""
        import pyth
        class Own(pyth.Tensor):
            def __add__(self, other):
                return "own"
        assert (pyth.ones(1) + 1).tolist() == (Own([1.0]) * 2).tolist() == [2]
        assert Own([1.0]) + 1 == "own"
    """)


def test_an_interrupted_import_leaves_the_operation_usable():
    run_python("""
        import pyth
        from pyth import svd_lowrank
        from pyth._core import declare
        define = declare.define
        def interrupt(op, function, name, *arguments, **declared):
            if name == "pca_lowrank":
                declare.define = define
                raise KeyboardInterrupt
            define(op, function, name, *arguments, **declared)
        declare.define = interrupt
        try:
            svd_lowrank(pyth.eye(2))
        except KeyboardInterrupt:
            pass
        assert declare.define is define
        assert svd_lowrank(pyth.eye(2))[1].allclose(pyth.ones(2))
        assert svd_lowrank is pyth.svd_lowrank
    """)


def test_a_fork_waits_for_a_thread_that_is_loading_a_module():
    run_python("""
        import os, signal, threading, time, warnings, pyth
        from pyth._core import declare
        warnings.simplefilter("ignore", DeprecationWarning)  # of forking with threads
        define, started = declare.define, threading.Event()
        def dawdle(*arguments, **declared):
            declare.define = define
            started.set()
            time.sleep(0.1)
            define(*arguments, **declared)
        values = pyth.tensor([1, 2])
        declare.define = dawdle
        threading.Thread(target=pyth.tile, args=(values, (2,))).start()
        started.wait()
        if (child := os.fork()) == 0:
            signal.alarm(10)
            os._exit(len(pyth.tile(values, (2,))))
        assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 4
    """)
