"""Compare a layer with PyTorch's, built from the same seed."""

import inspect
import pickle
import warnings

import pyth
from support.oracle import assert_matches, ours, torch

TOLERANCES = {"rtol": 1e-4, "atol": 1e-5}


def signature_of(function):
    parameters = inspect.signature(function).parameters.values()
    return [(p.name, p.kind, getattr(p.default, "__name__", repr(p.default))) for p in parameters]


def tensors_in(value):
    if isinstance(value, (tuple, list)):
        return [tensor for item in value for tensor in tensors_in(item)]
    return [value] if isinstance(value, (torch.Tensor, pyth.Tensor)) else []


def fresh_copy(library, value, differentiable):
    """PyTorch's tensors as new ones of the library, which a layer may overwrite."""
    if isinstance(value, (tuple, list)):
        return type(value)(fresh_copy(library, item, differentiable) for item in value)
    if not isinstance(value, torch.Tensor):
        return value
    made = ours(value.detach()) if library is pyth else value.detach().clone()
    if differentiable is None or not made.is_floating_point():
        return made
    differentiable.append(made.requires_grad_())
    return made.clone()


def train_step(library, layer, inputs, keywords, input_grads, seed):
    """One step of SGD on a random weighting of the outputs. Return all there is to compare."""
    leaves = []
    arguments = [
        fresh_copy(library, value, leaves if input_grads is True or i in input_grads else None)
        for i, value in enumerate(inputs)
    ]
    keywords = {key: fresh_copy(library, value, None) for key, value in keywords.items()}
    library.manual_seed(seed)
    outputs = tensors_in(layer(*arguments, **keywords))
    found = {"generator": library.rand(3), "outputs": tuple(x.detach() for x in outputs)}
    found["requires_grad"] = tuple(x.requires_grad for x in outputs)
    layer.zero_grad()
    terms = [(x * (library.rand(x.shape) - 0.5)).sum() for x in outputs if x.requires_grad]
    if terms:
        sum(terms).backward()
    found["input gradients"] = tuple(leaf.grad for leaf in leaves)
    for name, parameter in layer.named_parameters():
        found[f"gradient of {name}"] = parameter.grad
        if parameter.grad is not None:
            parameter.detach().sub_(parameter.grad.clamp(-1, 1), alpha=0.05)
    return found | {f"buffer {name}": value.detach() for name, value in layer.named_buffers()}


def assert_same_entries(actual, expected, note, **tolerances):
    assert list(actual) == list(expected), note
    for key, value in expected.items():
        assert_matches(actual[key], value, f"{note}: {key}", **tolerances)


def check_layer(build, *inputs, steps=2, input_grads=True, tolerances=None, seed=0, **keywords):
    """Check `build(pyth.nn)` against `build(torch.nn)`, and return the two, pyth's first.

    `inputs` and `keywords` are the arguments of a call, with PyTorch's tensors. The gradients of
    all floating-point `inputs` are compared, or of those whose positions `input_grads` lists.
    """
    layers, draws = [], []
    for library in (pyth, torch):
        library.manual_seed(seed)
        layers.append(build(library.nn))
        draws.append(library.rand(3))
    layer, peer = layers
    assert repr(layer) == repr(peer).replace("torch.", "pyth.")
    assert signature_of(type(layer)) == signature_of(type(peer))
    assert_same_entries(layer.state_dict(), peer.state_dict(), "at first", rtol=1e-5, atol=1e-6)
    assert_matches(*draws, "the generator after construction")

    tolerances = TOLERANCES | (tolerances or {})
    call = inputs, keywords, input_grads or ()
    for step, training in enumerate([True] * steps + [False]):
        actual = train_step(pyth, layer.train(training), *call, seed + step)
        expected = train_step(torch, peer.train(training), *call, seed + step)
        assert_same_entries(actual, expected, f"step {step}, {training=}", **tolerances)

    copy = pickle.loads(pickle.dumps(layer))
    assert repr(copy) == repr(layer)
    actual, expected = train_step(pyth, copy, *call, seed), train_step(torch, peer, *call, seed)
    assert_same_entries(actual, expected, "after pickling", **tolerances)
    return copy, peer


def plain(value):
    """Nested tensors as lists, so that the two libraries' results compare with `==`."""
    if isinstance(value, (torch.Tensor, pyth.Tensor)):
        return str(value.dtype).partition(".")[2], (value.detach().double() * 1e4).round().tolist()
    if isinstance(value, dict):
        return [(key, plain(item)) for key, item in value.items()]
    if isinstance(value, (tuple, list)):
        return [plain(item) for item in value]
    return value


def same_in_pytorch(scenario):
    """Make a test of a generator that takes a library, and must yield the same for both."""

    def test():
        found = []
        for library in (pyth, torch):
            library.manual_seed(0)
            with warnings.catch_warnings():
                warnings.simplefilter("ignore" if library is torch else "error")
                found.append([plain(value) for value in scenario(library)])
        assert found[1]
        assert found[0] == found[1]

    return test


def error_of(function, *args, **kwargs):
    try:
        function(*args, **kwargs)
    except Exception as error:
        return type(error)
    return None
