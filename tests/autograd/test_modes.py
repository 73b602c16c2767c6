"""The switches that turn recording on and off."""

import threading

import pytest

import pyth


def records():
    return (pyth.ones(1, requires_grad=True) * 2).requires_grad


def test_blocks_nest_and_survive_errors():
    quiet = pyth.no_grad()
    with quiet:
        with pyth.enable_grad():
            assert records()
            with quiet:
                assert not records()
            assert records()
        assert not records()
    with pytest.raises(ZeroDivisionError), pyth.set_grad_enabled(False):
        assert not records()
        _ = 1 / 0
    assert records()


def test_the_plain_switches():
    assert pyth.grad_set_enabled(False) is True
    assert (pyth.is_grad_enabled(), pyth.grad_set_enabled(False)) == (False, False)
    pyth.set_grad_enabled(True)
    assert pyth.is_grad_enabled()
    with pytest.raises(TypeError, match="bool"):
        pyth.set_grad_enabled("no")


@pytest.mark.parametrize("switch", ["no_grad", "no_grad()", "set_grad_enabled(False)"])
def test_a_decorator_covers_only_the_function(switch):
    quiet = eval(f"pyth.{switch}")(records)
    assert (records(), quiet(), records(), quiet.__name__) == (True, False, True, "records")


def test_a_decorator_covers_each_step_of_a_generator():
    @pyth.no_grad()
    def steps():
        sent = yield records()
        try:
            yield sent, records()
        except KeyError:
            yield "caught", records()

    running = steps()
    seen = [next(running), records(), running.send(5), running.throw(KeyError), records()]
    assert seen == [False, True, (5, False), ("caught", False), True]
    assert list(running) == []


def test_each_thread_has_its_own_mode():
    seen = []

    def other():
        seen.append(records())
        pyth.set_grad_enabled(True)

    with pyth.no_grad():
        thread = threading.Thread(target=other)
        thread.start()
        thread.join()
        seen.append(records())
    assert seen == [True, False]


def test_a_pass_works_under_no_grad_and_restores_the_mode():
    x = pyth.tensor(3.0, requires_grad=True)
    y = x * x
    with pyth.no_grad():
        y.backward(create_graph=True)
        assert not pyth.is_grad_enabled()
    assert (x.grad.item(), x.grad.requires_grad) == (6, True)
