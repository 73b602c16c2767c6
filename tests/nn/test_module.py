"""Members, conversions, containers and copies of modules."""

import copy
import gc
import pickle
import sys
import weakref
from collections import OrderedDict

import pytest
from support.layers import check_layer, error_of, same_in_pytorch
from support.oracle import torch

import pyth
from pyth import nn


def network(m):
    """With a shared child, a tied weight, empty places, and buffers of each kind."""
    net = m.nn.Module()
    net.scale = m.nn.Parameter(m.rand(2, 2, 2, 2))
    net.first = net.again = m.nn.Linear(2, 2)
    net.body = m.nn.Sequential(m.nn.Linear(2, 2, bias=False), m.nn.Flatten())
    net.body[0].weight = net.first.weight
    net.add_module("absent", None)
    net.register_buffer("steps", m.tensor(3))
    net.cache = m.nn.Buffer(m.rand(2), persistent=False)
    return net


def names(pairs):
    return [name for name, _ in pairs]


@same_in_pytorch
def test_members_are_listed_in_order(m):
    net = network(m)
    yield repr(net), net.state_dict(), net.state_dict()._metadata, names(net.named_children())
    for options in ({}, {"remove_duplicate": False}, {"prefix": "net"}):
        for method in (net.named_parameters, net.named_buffers, net.named_modules):
            yield names(method(**options))
    yield list(net.parameters(recurse=False)), list(net.buffers()), len(list(net.modules()))
    visited = []
    net.apply(lambda module: visited.append(type(module).__name__))
    yield visited, net.get_parameter("body.0.weight"), net.get_buffer("steps")
    net.set_submodule("body.1", m.nn.Flatten(0))
    yield repr(net.get_submodule("body")), net.eval().body[0].training, "first" in dir(net)


@same_in_pytorch
def test_attributes_and_tables_agree(m):
    net = network(m)
    net._parameters["scale"] = m.ones(1)
    net._buffers.update(more=m.zeros(1))
    net._modules.pop("again")
    net.steps += 1
    del net.cache
    yield net.scale, net.more, hasattr(net, "again"), net._buffers, net.__getattr__("steps")
    net.plain = 1
    net.plain = m.nn.Parameter(m.ones(1))
    net.more = m.nn.Parameter(m.ones(2))
    net.first = None
    net.body._modules = OrderedDict(only=m.nn.Flatten())
    yield repr(net), net.state_dict(), net.plain, hasattr(net.body, "0"), repr(net.body.only)
    net.train = m.nn.Flatten()
    yield net.train(False).training, names(net.named_children())


@same_in_pytorch
def test_a_module_may_take_over_the_attributes_of_another(m):
    net = m.nn.Module()
    net.__dict__.update(network(m).__dict__)
    net.first, children = m.nn.Flatten(), net._modules
    yield net.double().cache, repr(net.first), repr(copy.copy(net))
    net._modules = {}
    yield hasattr(net, "body"), list(children)


@same_in_pytorch
def test_bad_members_are_refused(m):
    net, x = network(m), m.ones(1)
    for name in ("a.b", "", "scale", "forward", 1):
        yield error_of(net.register_buffer, name, x)
    yield error_of(net.register_parameter, "new", x), error_of(net.add_module, "new", x)
    yield [error_of(setattr, net, name, 1.0) for name in ("scale", "first", "steps")]
    yield error_of(setattr, m.nn.Module.__new__(m.nn.Module), "child", net), error_of(net)
    yield error_of(net.get_submodule, "scale"), error_of(net.get_parameter, "steps")
    yield error_of(net.set_submodule, "new", net, strict=True), error_of(net.get_buffer, "scale")
    yield error_of(net.train, 1), error_of(net.to, m.int64), error_of(m.nn.Module, 1)
    yield net.state_dict()


@same_in_pytorch
def test_conversions_keep_parameters_and_their_gradients(m):
    net = network(m)
    weight = net.first.weight
    for convert in (
        net.double,
        net.half,
        net.bfloat16,
        lambda: net.to("cpu", m.float64, True),
        lambda: net.to(m.ones(1)).cpu().share_memory(),
        lambda: net.to(memory_format=m.channels_last),
    ):
        convert()
        (weight * 2).sum().backward()
        yield net.first.weight is weight, weight.grad, net.state_dict(), net.scale.stride()
    net.zero_grad(set_to_none=False)
    yield weight.grad, weight.is_shared()
    yield net.type(m.DoubleTensor).steps
    net.zero_grad()
    yield weight.grad, net.requires_grad_(False).scale.requires_grad
    yield net.to_empty(device="cpu").first.weight.shape


@same_in_pytorch
def test_parameters(m):
    data = m.ones(2)
    parameter = m.nn.Parameter(data)
    data += 1
    parameter.sum().backward()
    yield repr(parameter), repr(m.nn.Parameter()), repr(m.nn.Parameter(data, False))
    yield isinstance(parameter * 2, m.nn.Parameter), isinstance(data, m.nn.Buffer)
    for made in (copy.deepcopy(parameter), pickle.loads(pickle.dumps(parameter))):
        yield repr(made), made.grad, made.data_ptr() == data.data_ptr()


@same_in_pytorch
def test_sequences_of_modules(m):
    def layers(*dims):
        return [m.nn.Flatten(dim) for dim in dims]

    for chain in (m.nn.Sequential(*layers(0, 1, 1, 2)), m.nn.ModuleList(layers(0, 1, 1, 2))):
        yield repr(chain), repr(chain[1:]), repr(chain[-1]), repr(chain + chain), len(chain)
        chain.insert(3, *layers(5))
        chain[0] = chain.pop(2)
        del chain[1:2]
        chain.append(*layers(6)).extend(layers(7, 8))
        yield repr(chain), error_of(chain.__getitem__, 9), error_of(chain.append, 1)
    chain = m.nn.Sequential(OrderedDict(zip("ab", layers(0, 1), strict=True)))
    yield repr(chain[1:]), repr(2 * chain), repr(chain.b), error_of(chain.__mul__, 0)


@same_in_pytorch
def test_dicts_and_lists_of_parameters(m):
    def shown(module):
        return repr(module).replace("torch.", "pyth."), module.state_dict()

    modules = m.nn.ModuleDict({"b": m.nn.Linear(1, 1), "a": m.nn.Flatten()})
    modules.update([("c", modules.pop("b"))])
    yield shown(modules), list(modules), "b" in modules, error_of(modules.update, {"keys": modules})
    listed = m.nn.ParameterList([m.ones(2, 3), 1])
    listed += [m.zeros(1)]
    listed[0] = m.ones(4)
    yield shown(listed), shown(listed[::-1]), listed[-1], error_of(listed.extend, m.ones(2))
    named = m.nn.ParameterDict({"b": m.ones(2), "a": 3})
    named.setdefault("c", m.zeros(()))
    yield shown(named), shown(named | named.fromkeys("z")), list(reversed(named)), named.get("x")
    yield named.popitem(), named.pop("a"), list(named.items()), shown(named.copy())


@pytest.mark.parametrize(
    "build",
    [
        lambda nn: nn.Flatten(),
        lambda nn: nn.Unflatten(-1, (2, 2)),
        lambda nn: nn.DataParallel(nn.Linear(4, 2)),
        lambda nn: nn.Sequential(nn.Linear(4, 2), nn.Flatten(0)),
    ],
)
def test_layers(build):
    check_layer(build, torch.arange(24.0).view(2, 3, 4) / 10)


class OwnState(nn.Module):
    def __setstate__(self, state):
        self.__dict__.update(state)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_copy_keeps_ties_and_cycles_and_is_independent(duplicate):
    net = network(pyth)
    net.inner = OwnState()
    net.inner.bias, net.inner.owner = net.first.bias, [net]
    made = duplicate(net)
    assert made.first is made.again is not net.first
    assert made.first.weight is made.body[0].weight is made.first._parameters["weight"]
    assert made.inner.bias is made.first.bias
    assert made.inner.owner == [made]
    made.inner._parameters["bias"] = made._parameters["scale"] = None
    assert (made.inner.bias, made.scale) == (None, None)
    assert list(net.state_dict()) == [*network(pyth).state_dict(), "inner.bias"]


def test_a_module_is_freed_without_the_collector():
    gc.disable()
    try:
        net = network(pyth)
        net.load_state_dict(net.state_dict())
        weight = weakref.ref(net.first.weight)
        del net
        assert weight() is None
    finally:
        gc.enable()


def test_a_subclass_may_have_its_own_getattr():
    class Wrapper(nn.DataParallel):
        def __getattr__(self, name):
            try:
                return super().__getattr__(name)
            except AttributeError:
                return getattr(self.module, name)

    assert type("Derived", (Wrapper,), {})(nn.Linear(3, 2)).in_features == 3


def test_dask_weighs_and_tokenizes_a_module_by_its_tensors():
    tokenize = pytest.importorskip("dask.base").tokenize
    layer = nn.Linear(100, 100)
    assert 40_400 < sys.getsizeof(layer) < 42_000
    assert tokenize(layer) == tokenize(copy.deepcopy(layer)) != tokenize(nn.Linear(100, 100))
