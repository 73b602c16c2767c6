"""Too little stack is a RecursionError, never a crash."""

import sys

import pytest
from support import run_python

# The ways in that have large frames, and the calls that go deepest.
CALLS = """
    import copy, io, pickle, pyth, sys, threading
    t = pyth.ones(300, 300, dtype=pyth.float16).t()
    u, wide, mask, index = t.clone(), t.double(), t > 0, pyth.arange(300)
    leaf, storage, array = wide.clone().requires_grad_(), u.storage(), wide.numpy()[::-1]
    loss, state = leaf.gather(0, index[None]).sum(), pyth.get_rng_state().repeat(2, 1).t().clone()
    pyth.save(t, file := io.BytesIO())
    pickled = pickle.dumps([t, pyth.Generator()])
    calls = '''
        t + wide; 2 * t; t / t; t[index]; t[mask]; 1 in t; t.T; repr(t); float(t[0, 0]); t.numpy()
        u.__setitem__(..., wide); u.__setitem__(mask, t[mask]); u.add_(u.t()); u.addmm_(u, u)
        t.dist(t.t()); u.masked_scatter_(mask, t); u.index_add_(0, index, t); t.unique(dim=0)
        t.sort(0); t.var(0); t.softmax(0); t.long() // t.int(); pyth.normal(t, t)
        pyth.FloatTensor(array); pyth.Tensor(array); pyth.tensor([[1.0]]); pyth.IntStorage(index)
        storage.double(); storage.clone(); storage.fill_(1); storage[0]; storage.tolist()
        storage.copy_(wide.storage()); storage.__setitem__(slice(None, None, 2), 1)
        storage.clone().share_memory_(); pyth.Generator().set_state(state[:, 0])
        loss.backward(retain_graph=True); setattr(leaf, "grad", wide); setattr(u, "data", u)
        pyth.linalg.svd(wide[:3, :3]); wide.to_sparse() @ wide; pyth.fft.fftfreq(9)
        pickle.dumps(t); pickle.loads(pickled); copy.deepcopy(t); pyth.from_dlpack(t)
        pyth.save(t, io.BytesIO()); pyth.load(io.BytesIO(file.getvalue()))
    '''.strip().replace(";", "\\n").splitlines()
    calls = [compile(call.strip(), call, "eval") for call in calls]

    def attempt_all():
        refused = 0
        for call in calls:
            try:
                eval(call)
            except RecursionError as error:
                refused += "threading.stack_size" in str(error)
        print(refused)

    # In rising order, since a new thread may be given a larger stack that is left over.
    least = 64 if sys.version_info < (3, 14) else 112  # Python itself has come to need more
    for kilobytes in least, 128, 192, 320, 512:
        threading.stack_size(kilobytes << 10)
        thread = threading.Thread(target=attempt_all)
        thread.start()
        thread.join()
"""


def test_the_documented_stack_is_enough_and_a_smaller_one_is_refused():
    *small, barely_accepted, documented = map(int, run_python(CALLS).split())
    assert documented == 0
    # Only calls that nest are refused, so the others fit in about the least that is let through.
    assert barely_accepted < 15
    assert len(small) == 3
    assert min(small) > 40


def test_an_argument_that_calls_back_without_end_is_a_recursion_error():
    program = """
        import pyth
        x = pyth.ones(3)
        storage = x.storage()

        class Endless:
            def __index__(self):
                return eval(call)

        calls = '''
            x.narrow(0, self, 1); x.sum(self); x[self]; x.__setitem__(0, self); pyth.tensor([self])
            pyth.FloatTensor(self); pyth.FloatStorage(self); storage[self]; storage.fill_(self)
            storage.__setitem__(self, 0); storage.resize_(self); pyth.zeros(self)
        '''.strip().replace(";", "\\n").splitlines()
        for call in map(str.strip, calls):
            try:
                Endless().__index__()
            except RecursionError:
                print(x.sum().item())
    """
    assert run_python(program).split() == ["3.0"] * 12


@pytest.mark.skipif(
    sys.version_info >= (3, 14), reason="Python keeps to the limit that it started with"
)
def test_the_main_thread_may_raise_its_limit_later():
    resource = pytest.importorskip("resource")
    if resource.getrlimit(resource.RLIMIT_STACK) != (8 << 20, resource.RLIM_INFINITY):
        pytest.skip("needs the usual limits")
    program = """
        import resource, sys, pyth
        sys.setrecursionlimit(10**6)

        class Deeper:
            depth = 0
            def __index__(self):
                self.depth += 1
                return pyth.zeros(self)

        def depth():
            try:
                pyth.zeros(found := Deeper())
            except RecursionError:
                return found.depth

        before = depth()
        resource.setrlimit(resource.RLIMIT_STACK, (16 << 20, -1))
        print(round(depth() / before))
    """
    assert run_python(program) == "2"
