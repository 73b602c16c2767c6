"""State dicts, and files that hold them or whole modules."""

import gc
import io
import sys
import warnings

import pytest
from support.layers import assert_same_entries, error_of, same_in_pytorch
from support.oracle import assert_matches, torch

import pyth
from pyth import nn


def network(m):
    class Counter(m.nn.Module):
        count = 0

        def get_extra_state(self):
            return self.count

        def set_extra_state(self, state):
            self.count = state

    net = m.nn.Sequential(m.nn.Linear(2, 3), Counter(), m.nn.Linear(3, 1))
    net.register_buffer("steps", m.tensor(0))
    return net


@same_in_pytorch
def test_loading(m):
    net, state = network(m), network(m).double().state_dict()
    state.update({"1._extra_state": 5, "steps": m.tensor([7])})
    yield repr(net.load_state_dict(state)), net.state_dict()
    state.update({"other": 1, "0.weight.x": 2, "9.bias": 3, "2": 4})
    del state["2.bias"]
    yield error_of(net.load_state_dict, state), error_of(net.load_state_dict, [])
    yield [sorted(keys) for keys in net.load_state_dict(state, strict=False, assign=True)]
    yield net[0].weight, net[0].weight.data_ptr() == state["0.weight"].data_ptr()
    yield net[0].weight.requires_grad, net.state_dict(keep_vars=True)["0.bias"] is net[0].bias


@same_in_pytorch
def test_state_hooks(m):
    net, seen = network(m), []
    net[0].register_state_dict_pre_hook(lambda _, *rest: seen.append(rest))
    net[0].register_state_dict_post_hook(lambda _, s, p, __: s.update(old=s.pop(f"{p}bias") + 1))
    net.register_load_state_dict_pre_hook(lambda _, s, *__: s.update({"0.bias": s.pop("old")}))
    net[2]._register_load_state_dict_pre_hook(lambda s, prefix, *_: seen.append((s, prefix)))
    net.register_load_state_dict_post_hook(lambda _, keys: keys.missing_keys.clear())
    net[0].register_load_state_dict_post_hook(lambda layer, _: seen.append(layer.bias.clone()))
    state = net.state_dict()
    del state["steps"]
    yield net.load_state_dict(state), state, seen


class Doubling(nn.Linear):
    def _load_from_state_dict(self, *args):
        super()._load_from_state_dict(*args)
        self.doubled = self.bias * 2


@pytest.mark.parametrize("assign", [False, True])
@pytest.mark.parametrize("last", [nn.Linear, Doubling])
@pytest.mark.parametrize("bad", [{"4.bias": pyth.ones(2)}, {"4.bias": 1}, {"extra": 1}])
def test_a_failed_load_changes_nothing(bad, last, assign):
    net = network(pyth).extend([last(1, 1), nn.Linear(1, 1)])
    before = repr(net.state_dict())
    state = {key: value + 1 for key, value in net.state_dict().items()}
    with pytest.raises(RuntimeError, match=next(iter(bad))):
        net.load_state_dict(state | bad, assign=assign)
    assert repr(net.state_dict()) == before
    net.load_state_dict(state, assign=assign)
    assert last is nn.Linear or net[3].doubled == state["3.bias"] * 2


def through_file(writer, reader, value, **options):
    file = io.BytesIO()
    writer.save(value, file)
    file.seek(0)
    return reader.load(file, **options)


@pytest.mark.parametrize(("writer", "reader"), [(pyth, torch), (torch, pyth), (pyth, pyth)])
def test_checkpoints_pass_between_the_libraries(writer, reader):
    net = network(writer)
    net[0].bias.note = "kept"
    saved = {"model": net.state_dict(), "parameters": [net[0].weight, net[0].bias, net[0].weight]}
    found = through_file(writer, reader, saved, weights_only=True, map_location="cpu")
    other = network(reader)
    other.load_state_dict(found["model"])
    assert found["model"]._metadata == saved["model"]._metadata
    weight, bias, tied = found["parameters"]
    assert other[0].weight.tolist() == weight.tolist() == net[0].weight.tolist()
    assert (weight is tied, weight.requires_grad, bias.note) == (True, True, "kept")
    assert isinstance(weight, reader.nn.Parameter) == (writer is pyth)


@pytest.mark.parametrize(("writer", "reader"), [(pyth, torch), (torch, pyth)])
def test_training_resumes_in_the_other_library(writer, reader):
    def start(m):
        net = m.nn.Linear(2, 2)
        optimizer = m.optim.Adam(net.parameters(), 0.1)
        return net, optimizer, m.optim.lr_scheduler.MultiStepLR(optimizer, [1, 3])

    def train(m, net, optimizer, scheduler):
        for _ in range(2):
            optimizer.zero_grad()
            net(m.eye(2)).square().sum().backward()
            optimizer.step()
            scheduler.step()
        return net.weight.flatten().tolist()

    first, second = start(writer), start(reader)
    train(writer, *first)
    states = through_file(writer, reader, [part.state_dict() for part in first], weights_only=True)
    for part, state in zip(second, states, strict=True):
        part.load_state_dict(state)
    assert train(reader, *second) == pytest.approx(train(writer, *first), abs=1e-6)


class Tied(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.second = nn.Linear(2, 2), nn.Linear(2, 2)
        self.second.weight = self.first.weight
        self.activation, self.listed = nn.functional.relu, [(self.first, self.first.bias)]

    def forward(self, x):
        return self.second(self.activation(self.first(x)))


def test_a_whole_module_comes_back_only_when_asked_for():
    net, x = Tied().eval(), pyth.rand(3, 2)
    found = through_file(pyth, pyth, {"net": net}, weights_only=False)["net"]
    assert (type(found), repr(found), found.training) == (Tied, repr(net), False)
    assert found(x).equal(net(x))
    assert found.second.weight is found.first.weight
    assert found.listed[0][0] is found.first and found.listed[0][1] is found.first.bias
    assert list(pyth.state_dict(found)) == list(net.state_dict())
    for options in ({}, {"weights_only": True}):
        record = through_file(pyth, pyth, net, **options)
        assert type(record) is pyth.Record
        assert list(pyth.state_dict(record)) == list(net.state_dict())


def test_whole_modules_pass_between_the_libraries():
    def build(m):
        m.manual_seed(0)
        return m.nn.Sequential(m.nn.Linear(2, 3), m.nn.Flatten(0), m.nn.ParameterList([m.ones(1)]))

    ours = through_file(torch, pyth, build(torch), weights_only=False)
    theirs = through_file(pyth, torch, build(pyth), weights_only=False)
    assert_same_entries(ours.state_dict(), theirs.state_dict(), "loaded")
    assert_matches(ours[:2](pyth.ones(2)).detach(), theirs[:2](torch.ones(2)).detach())
    assert {type(parameter) for parameter in ours.parameters()} == {nn.Parameter}


def test_a_class_that_is_not_imported_stays_a_record(tmp_path, monkeypatch):
    (tmp_path / "my_layers.py").write_text("from pyth import nn\nclass Mine(nn.Linear): pass")
    monkeypatch.syspath_prepend(tmp_path)
    pyth.save(nn.Sequential(__import__("my_layers").Mine(1, 1)), tmp_path / "net.pt")
    del sys.modules["my_layers"]
    with pytest.warns(UserWarning, match="my_layers.Mine"):
        assert type(pyth.load(tmp_path / "net.pt", weights_only=False)) is pyth.Record
    assert "my_layers" not in sys.modules


def test_hooks_and_local_classes_are_not_stored():
    with pytest.raises(TypeError, match="Counter, which is not at the top"):
        pyth.save(network(pyth), io.BytesIO())
    with pytest.raises(TypeError, match="_forward_pre_hooks"):
        pyth.save(nn.utils.weight_norm(nn.Linear(1, 1)), io.BytesIO())
    layer = torch.nn.utils.spectral_norm(torch.nn.Linear(1, 1))
    with pytest.warns(UserWarning, match="has hooks"):
        assert type(through_file(torch, pyth, layer, weights_only=False)) is pyth.Record


@pytest.mark.parametrize(("writer", "reader"), [(pyth, torch), (torch, pyth)])
def test_a_whole_transformer_passes_between_the_libraries(writer, reader):
    net = writer.nn.Transformer(4, 2, 1, 1, 8, batch_first=True).eval()
    found = through_file(writer, reader, net, weights_only=False)
    results = [
        layer(m.eye(4)[None], m.ones(1, 2, 4)).flatten().tolist()
        for m, layer in [(writer, net), (reader, found)]
    ]
    assert results[0] == pytest.approx(results[1], abs=1e-5)


def test_pytorch_runs_a_saved_convolution_with_a_padding_mode():
    layer = nn.Conv1d(1, 1, 3, padding=1, padding_mode="circular")
    found = through_file(pyth, torch, layer, weights_only=False)
    assert_matches(layer(pyth.eye(1, 4)).detach(), found(torch.eye(1, 4)).detach())


class Target(nn.Module):
    pass


class Logged:
    def __init__(self, log):
        self.log = log

    def __get__(self, instance, owner):
        self.log.append("descriptor")


@pytest.mark.parametrize(
    "name", ["__del__", "__getattribute__", "__setstate__", "__hash__", "__setattr__", "size"]
)
def test_load_runs_no_method_of_a_class_that_the_file_names(name, monkeypatch):
    net, file, log = Target(), io.BytesIO(), []
    net.size = 3
    pyth.save([net, {net: 1}], file)
    members = {name: Logged(log) if name == "size" else lambda *args: log.append(name)}
    monkeypatch.setitem(globals(), "Target", type("Target", (nn.Module,), members))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for options in ({}, {"weights_only": False}):
            pyth.load(io.BytesIO(file.getvalue()), **options)
    gc.collect()
    assert log == []


def test_load_does_not_wake_a_lazy_module(monkeypatch):
    class Lazy(type(sys)):
        def __getattribute__(self, name):
            raise AssertionError(name)

    file = io.BytesIO()
    pyth.save(Target(), file)
    with monkeypatch.context() as patch, pytest.warns(UserWarning, match="Target"):
        patch.setitem(sys.modules, __name__, Lazy(__name__))
        pyth.load(io.BytesIO(file.getvalue()), weights_only=False)


def test_a_child_cannot_pose_as_the_hooks():
    net = torch.nn.Module()
    net._modules["_forward_hooks"] = torch.nn.ModuleDict({"0": torch.nn.Identity()})
    with pytest.warns(UserWarning, match="would hide"):
        assert type(through_file(torch, pyth, net, weights_only=False)) is pyth.Record
