"""After Ctrl-C, nothing stays pinned, locked, switched or half imported."""

from support import run_python


def test_a_signal_ends_long_work_and_leaves_everything_usable():
    program = """
        import io, signal, pyth
        pyth.set_num_threads(2)
        x, generator = pyth.ones(1 << 10, 1 << 10), pyth.Generator()
        leaf = pyth.ones(1 << 10, requires_grad=True)

        def without_gradients():
            with pyth.no_grad():
                x.sort(0)

        works = [
            lambda: x.t().double(),
            lambda: x.uniform_(1, 1, generator=generator),
            lambda: x[:200] @ x,
            lambda: x[:1, :1].expand(1 << 12, 1 << 12).tolist(),
            lambda: pyth.tensor([[[1] * 1000] * 1000] * 100, dtype=pyth.uint8),
            lambda: (x * leaf).exp().sum().backward(),
            lambda: pyth.save(x, io.BytesIO(), text=True),
            without_gradients,
        ]
        # A timer's signal, like a terminal's, needs no thread that could be waiting for the GIL.
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        for work in works:
            try:
                signal.setitimer(signal.ITIMER_REAL, 0.03)
                while True:
                    work()
            except KeyboardInterrupt:
                pass
            leaf.grad = None
            (x.uniform_(1, 1, generator=generator) * leaf).sum().backward()
            x.storage().resize_(len(x.storage()) + 1)
            print(leaf.grad.unique().item())
    """
    assert run_python(program).split() == ["1024.0"] * 8


def test_an_interrupted_first_use_can_be_repeated():
    program = """
        import io, sys, pyth

        def first_uses():
            x = pyth.eye(2, requires_grad=True)
            (pyth.linalg.det(x * 3) + x[0].cumsum(0).max()).backward()
            pyth.save(x.grad.to_sparse().to_dense(), file := io.BytesIO())
            loaded = pyth.load(io.BytesIO(file.getvalue()))
            return str(pyth.quantize_per_tensor(loaded, 1, 0, pyth.qint8).dequantize()[1])

        # Each module is interrupted once, at its end, when all that it registers is there.
        interrupted = set()

        def trace(frame, event, _):
            name = frame.f_globals.get("__name__", "")
            if frame.f_code.co_name != "<module>" or name in interrupted or name[:5] != "pyth.":
                return None
            if event == "return":
                interrupted.add(name)
                raise KeyboardInterrupt
            return trace

        result = None
        while result is None:
            sys.settrace(trace)
            try:
                result = first_uses()
            except KeyboardInterrupt:
                pass
        print(len(interrupted) > 20, result)
    """
    assert run_python(program) == "True tensor([0., 9.])"
