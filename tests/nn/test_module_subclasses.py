"""What programs do in their subclasses of `Module`, and the names that they import."""

import abc
import copy
import importlib
import typing

import pytest
from support import run_python
from support.layers import error_of, same_in_pytorch

from pyth import nn


@same_in_pytorch
def test_abstract_and_generic_bases(m):
    class Base(m.nn.Linear, abc.ABC, typing.Generic[typing.AnyStr]):
        @abc.abstractmethod
        def describe(self): ...

    class Net(Base):
        def describe(self):
            return self.state_dict()

    yield error_of(Base, 1, 1), Net(2, 1).describe()


@same_in_pytorch
def test_a_member_that_is_named_like_a_slot(m):
    class Net(m.nn.Module):
        __slots__ = ("layer",)

    net = Net()
    net.layer = m.nn.Linear(1, 1)
    yield net.layer.weight


@same_in_pytorch
def test_getattr_sees_the_members(m):
    class Doubled(m.nn.Linear):
        def __getattr__(self, name):
            return super().__getattr__(name) * 2 if name == "bias" else super().__getattr__(name)

    layer = Doubled(2, 2)
    layer.load_state_dict(m.nn.Linear(2, 2).state_dict())
    yield layer(m.ones(2)), copy.deepcopy(layer).bias, layer.state_dict()


@same_in_pytorch
def test_overrides_and_private_methods(m):
    seen = []

    class Net(m.nn.Linear):
        _assign = _register = _overrides = _load_tensor = None

        def parameters(self):
            return [self.weight]

        def register_parameter(self, name, param):
            seen.append(name)
            super().register_parameter(name, param)

    class Reversed(m.nn.Sequential):
        def __iter__(self):
            return reversed(self._modules.values())

    net = Net(1, 1).double()
    net.load_state_dict(net.state_dict())
    yield seen, net.bias, Reversed(m.nn.ReLU(), net)(-m.ones(1).double())
    yield [error_of(setattr, net, name, net.bias) for name in ("a.b", "train")]


def test_an_error_in_extra_state_undoes_the_load():
    class Net(nn.Linear):
        def set_extra_state(self, state):
            self.inverse = 1 / state

    net, state = Net(1, 1), nn.Linear(1, 1).state_dict()
    before = net.weight.item()
    with pytest.raises(ZeroDivisionError):
        net.load_state_dict(state | {"_extra_state": 0})
    assert net.weight.item() == before
    net.load_state_dict(state | {"_extra_state": 2})
    assert (net.inverse, net.weight.item()) == (0.5, state["weight"].item())


@pytest.mark.parametrize("path", ["nn", "nn.modules", "nn.functional"])
def test_all_lists_the_public_names(path):
    module = importlib.import_module(f"pyth.{path}")
    public = {name for name, value in vars(module).items() if name[0] != "_" and callable(value)}
    assert set(module.__all__) - {"functional", "init", "utils"} == public
    assert nn.utils.__name__ == "pyth.nn.utils"


def test_cloudpickle_sends_a_package_that_has_not_loaded():
    pytest.importorskip("cloudpickle")
    code = """
        import cloudpickle
        from pyth import nn
        print(cloudpickle.loads(cloudpickle.dumps(lambda: nn.ReLU()))())
    """
    assert run_python(code) == "ReLU()"
