"""What an operation declares is all that the dispatcher knows of it."""

import inspect
import pickle

import pytest
from pyth._core.dispatch import declaration_of
from support import load_every_operation

import pyth
from pyth._autograd.derivatives import rule_for
from pyth._core import declare
from pyth._core.declare import DERIVATIVES, OPERATIONS, derivative, operation

# These end like the in-place methods, but write no element.
METADATA_ONLY = {"detach_", "requires_grad_", "resize_", "resize_as_", "set_", "share_memory_"}


@pytest.fixture
def scratch(monkeypatch):
    """Forgets the operations and derivatives that a test declares."""
    every_operation()  # which loads the real derivatives first
    monkeypatch.setattr(declare, "OPERATIONS", [])
    known = set(DERIVATIVES)
    yield
    for name in set(DERIVATIVES) - known:
        del DERIVATIVES[name]


def every_operation():
    load_every_operation()
    for op in list(OPERATIONS):
        rule_for(op)  # a family's derivatives may declare more
    return OPERATIONS


def leaf(*values):
    return pyth.tensor(values, requires_grad=True)


def test_every_derivative_fits_its_operation():
    operations = every_operation()
    assert sum(rule_for(op) is not None for op in operations) > 250
    names = {declaration_of(op)["name"] for op in operations}
    assert {name.removesuffix(".named") for name in DERIVATIVES} <= names
    assert names >= declare.HALF_PRECISION_DERIVATIVES


@pytest.mark.parametrize(
    "formulas", [{"imput": lambda grad: grad}, {"input": lambda grad, facter: grad * facter}]
)
def test_a_misspelt_parameter_is_refused_before_any_call(scratch, formulas):
    @operation(module=None)
    def scale(input, factor):
        return input * factor

    derivative("scale", **formulas)
    with pytest.raises(TypeError, match=r"(imput|facter)`, which is no parameter"):
        rule_for(scale)
    with pytest.raises(TypeError, match="has no parameter 'imput'"):
        operation(module=None, mutates="imput")(lambda input: input)


def test_every_in_place_method_declares_that_it_mutates():
    for declared in map(declaration_of, every_operation()):
        name = declared["name"]
        if name.endswith("_") and not name.endswith("__") and not declared["composite"]:
            assert bool(declared["mutates"]) == (name not in METADATA_ONLY), name


def test_a_variant_has_the_parameters_of_what_it_varies():
    for op in every_operation():
        base = declaration_of(op)["variant_of"]
        if base and not op.__name__.startswith("__"):
            ours, theirs = (list(inspect.signature(f).parameters)[1:] for f in (op, base))
            assert ours == [name for name in theirs if name != "out"], op


def test_a_name_says_nothing_about_writes(scratch):
    @operation(module=None)
    def copysign_(input, other):
        return input.abs() * other.sign()

    derivative("copysign_", input=lambda grad, input, result: grad * result / input, other=None)
    x = leaf(2.0, -3.0)
    y = x * 1
    (copysign_(y, pyth.tensor([-1.0, -1.0])).sum() + (y * y).sum()).backward()
    assert x.grad.tolist() == [-1 + 4, 1 - 6]


@pytest.mark.parametrize("by_name", [False, True])
def test_a_write_to_a_later_argument_is_seen(scratch, by_name):
    @operation(module=None, mutates="running_mean")
    def center(input, running_mean):
        memoryview(running_mean)[0] = input.mean().item()  # which nothing else reports
        return input - running_mean

    def call(input, mean):
        return center(input, running_mean=mean) if by_name else center(input, mean)

    derivative("center", input=lambda grad: grad)
    x, mean = leaf(1.0, 3.0), pyth.zeros(1)
    for input in (x, x.detach()):
        earlier = (x * mean).sum()
        assert call(input, mean).tolist() == [-1, 1]
        with pytest.raises(RuntimeError, match="in-place operation"):
            earlier.backward()
    with pytest.raises(RuntimeError, match="running_mean is changed in place"):
        call(x, leaf(0.0))


@pytest.mark.parametrize("by_name", [False, True])
def test_a_list_of_tensors_may_be_any_argument(scratch, by_name):
    @operation(module=None, tensor_lists="terms")
    def scaled_sum(scale, terms, shift):
        return scale * sum(terms) + shift

    derivative(
        "scaled_sum",
        scale=lambda grad, terms: grad * sum(terms),
        terms=lambda grad, scale, terms_shape: [grad * scale] * len(terms_shape),
        shift=lambda grad: grad,
    )
    for wanted in ([0], [2], [0, 1, 2, 3]):
        scale, a, b, shift = inputs = [pyth.tensor(value) for value in (2.0, 3.0, 5.0, 7.0)]
        chosen = [inputs[i].requires_grad_() for i in wanted]
        rest = {"terms": [a, b], "shift": shift}
        result = scaled_sum(scale, **rest) if by_name else scaled_sum(scale, *rest.values())
        assert result.grad_fn.name() == "ScaledSumBackward"
        found = [grad.item() for grad in pyth.autograd.grad(result, chosen)]
        assert found == [(8, 2, 2, 1)[i] for i in wanted]
    with pytest.raises(NotImplementedError, match="scaled_sum: not supported for sparse"):
        scaled_sum(pyth.ones(2), [pyth.ones(2).to_sparse()], 0)


@pytest.mark.parametrize(
    "call",
    [
        "hstack([pyth.ones(2, 2), pyth.ones(3, 3)])",
        "concatenate([pyth.ones(2, 2), pyth.ones(3)])",
        "clip(pyth.ones(2))",
        "sum('text')",
        "swapaxes(pyth.ones(2), 0, 5)",
        "inverse(pyth.zeros(2, 2))",
        "linalg.vector_norm(pyth.ones(2), dim=3)",
        "Tensor.numpy(leaf(1.0))",
        "Tensor.view_as(pyth.ones(2), pyth.ones(3))",
        "Tensor.multiply_(pyth.ones(2), pyth.ones(3))",
    ],
)
def test_an_error_starts_with_the_name_that_was_called(call):
    with pytest.raises((IndexError, RuntimeError, TypeError, ValueError)) as raised:
        eval(f"pyth.{call}")
    assert str(raised.value).startswith(call.partition("(")[0].removeprefix("Tensor.") + ": ")


def test_an_error_from_the_callers_own_code_is_left_alone():
    class Index:
        def __index__(self):
            raise ValueError("mine: untouched")

    with pytest.raises(ValueError, match=r"^mine: untouched$"):
        pyth.ones(3).narrow(0, Index(), 1)


def test_a_wrong_signature_is_blamed_on_the_function_that_has_it():
    class Square(pyth.autograd.Function):
        forward = staticmethod(lambda ctx, x: x * x)

        @staticmethod
        def backward(ctx):
            pass

    Square.backward.__qualname__ = "Square.backward"  # as at the top of a module
    with pytest.raises(TypeError, match=r"Square\.backward\(\) takes 1 positional"):
        Square.apply(leaf(1.0)).backward()
    for name in ("concatenate", "multiply", "exp", "rsub"):
        with pytest.raises(TypeError, match=rf"^{name}\(\) "):
            getattr(pyth, name)()
    with pytest.raises(TypeError, match=r"^greater\(\) "):  # which is dispatched twice
        pyth.greater(pyth.quantize_per_tensor(pyth.ones(1), 0.5, 0, pyth.qint8))


def test_a_cast_is_not_called_a_clone_in_the_graph():
    x = leaf(1.0).float()
    assert x.half().grad_fn.name() == "HalfBackward"
    assert (1 - x).grad_fn.name() == (x * 1).sub_(1).grad_fn.name() == "SubBackward"


def test_every_public_operation_and_class_pickles_by_a_public_name():
    members = [getattr(pyth, name) for name in pyth.__all__]
    members += [op for op in vars(pyth.Tensor).values() if type(op) is type(pyth.add)]
    for member in filter(callable, [*members, pyth.linalg.det, pyth.fft.fftfreq]):
        assert b"pyth._" not in pickle.dumps(member), member
        assert pickle.loads(pickle.dumps(member)) is member
