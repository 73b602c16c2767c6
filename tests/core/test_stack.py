"""Every call fits a thread with a 128 KB stack, and endless recursion is a RecursionError."""

from support import run_python

# The ways in that have large frames, and the calls that go deepest.
CALLS = """
    import copy, io, pickle, pyth, sys, threading
    t = pyth.ones(300, 300, dtype=pyth.float16).t()
    u, wide, mask, index = t.clone(), t.double(), t > 0, pyth.arange(300)
    leaf, storage, array = wide.clone().requires_grad_(), u.storage(), wide.numpy()[::-1]
    loss, state = leaf.gather(0, index[None]).sum(), pyth.get_rng_state().repeat(2, 1).t().clone()
    deep = pyth.ones([1] * 127 + [2])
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
        pyth.linalg.lstsq(wide, wide); pyth.linalg.det(wide); pyth.linalg.pinv(wide); wide @ wide
        pyth.tensor(deep.tolist()); repr(deep); deep.sum(list(range(128))); deep[(0,) * 128]
        pyth.cdist(wide, wide); pyth.cov(wide); t.quantile(0.3, 0); t.logsumexp(0); t.cumsum(0)
        pyth.where(mask, t, wide); t.addcmul(u, wide); t.mode(0); t.char().sort(); t.norm(3, 0)
        pickle.dumps(t); pickle.loads(pickled); copy.deepcopy(t); pyth.from_dlpack(t)
        pyth.save(t, io.BytesIO()); pyth.load(io.BytesIO(file.getvalue()))
    '''.strip().replace(";", "\\n").splitlines()
    calls = [compile(call.strip(), call, "eval") for call in calls]

    def run_all():
        print(len([eval(call) for call in calls]) == len(calls))

    threading.stack_size(128 << 10)
    thread = threading.Thread(target=run_all)
    thread.start()
    thread.join()
"""


def test_the_deepest_calls_fit_a_small_thread_stack():
    assert run_python(CALLS) == "True"


def test_an_argument_that_calls_back_without_end_is_a_recursion_error():
    program = """
        import pyth, sys
        sys.setrecursionlimit(10**6)  # so that only the stack's size limits it
        x = pyth.ones(3)
        storage = x.storage()

        def again(*arguments, **keywords):
            return call()

        def endless(*methods):
            return type("Endless", (), dict.fromkeys(methods, again))()

        calls = '''
            x.narrow(0, y, 1); x.sum(y); x[y]; x[[y]]; x[0, y:]; x.__setitem__(0, y); x.copy_(y)
            x.__setitem__(y, 0); pyth.tensor([y]); pyth.FloatTensor(y); pyth.FloatStorage(y)
            storage[y]; storage.fill_(y); storage.__setitem__(y, 0); storage.resize_(y); x + y
            pyth.zeros(y); x.tile(y); x.repeat(y); x.roll(y); x.flip(y); pyth.cat([x], y)
            x.take(y); x.gather(0, y); x.masked_select(y); pyth.eye(y); x.fill_(y); x.cumsum(y)
        '''.strip().replace(";", "\\n").splitlines()
        arguments = endless("__index__"), endless("__array__"), endless("__len__", "__getitem__")
        recursed = set()
        for text in calls:
            call = eval(f"lambda: {text}")
            for y in arguments:
                try:
                    call()
                except RecursionError:
                    recursed.add(text)
                except (IndexError, TypeError):
                    pass
        print(len(recursed), len(calls), x.sum().item())
    """
    assert run_python(program).split() == ["28", "28", "3.0"]
