"""What must hold for every public function and method, found by trying arguments on each."""

import inspect
import itertools
import re

import pytest
from support.sweeps import attempt, failed, public_functions

import pyth

# These change a setting of the process, or are for files or the terminal.
SKIPPED = ("set_", "grad_set", "manual_seed", "seed", "save", "load", "from_file", "state_dict")
SKIPPED += ("print", "_rebuild")
NEEDS_KEYWORDS = {"solve_triangular": {"upper": True}, "round": {"decimals": 1}}
NEEDS_KEYWORDS |= {"nonzero_static": {"size": 2}}


def matrix():
    return pyth.tensor([[0.75, 0.25], [0.25, 0.5]])


def one():
    return 1


def indices():
    return pyth.tensor([1, 0])


def index_matrix():
    return pyth.tensor([[1, 0], [0, 1]])


def batch():
    return matrix()[None].clone()


def pivots():
    return pyth.tensor([1, 2], dtype=pyth.int32)


OPERANDS = [
    *(matrix, one, indices, index_matrix, batch),
    lambda: matrix()[0].clone(),
    lambda: matrix() > 0.3,
    lambda: 2,
    lambda: 0.5,
    lambda: (2, 2),
    lambda: [matrix(), matrix()],
    lambda: (indices(),),
]
# Too long or too particular for a search to find.
FULL_CALLS = [
    (matrix, one, indices, matrix),
    (matrix, one, index_matrix, matrix),
    (matrix, one, indices, one),
    (matrix, one, indices, matrix, lambda: "prod"),
    (matrix, one, index_matrix, matrix, lambda: "prod"),
    (matrix, one, one, lambda: 0.5),
    (matrix, lambda: 0.5, lambda: True),
    (matrix, pivots),
    (matrix, lambda: lambda value: value + 1),
    (matrix, pivots, matrix),
    (matrix, matrix, pivots),
    (lambda: matrix().double(), lambda: 2),
    (matrix,) * 4,
    (batch,) * 4,
    (lambda: pyth.tensor([1.0, 2, 3]), lambda: pyth.tensor([3.0, 1, 1])),
]


def working_call(function):
    """Makers of arguments that `function` accepts, or None."""
    parameters = inspect.signature(function).parameters.values()
    required = sum(p.default is p.empty and p.kind <= p.POSITIONAL_OR_KEYWORD for p in parameters)
    choices = (itertools.product(OPERANDS, repeat=n) for n in range(required, 4))
    for makers in itertools.chain(*choices, FULL_CALLS):
        result = attempt(call, function, [make() for make in makers])
        if takes_out(function) and not failed(result):
            out = outputs_like(result)[1]
            result = attempt(call, function, [make() for make in makers], out=out)
        if not failed(result) and result is not False:
            return makers
    return None


def call(function, arguments, **keywords):
    return function(*arguments, **NEEDS_KEYWORDS.get(function.__name__, {}), **keywords)


def takes_out(function):
    out = inspect.signature(function).parameters.get("out")
    return out is not None and out.default is None


@pytest.fixture(scope="module")
def calls():
    found = {name: (each, working_call(each)) for name, each in public_functions(SKIPPED).items()}
    writers = [
        name for name, (f, _) in found.items() if takes_out(f) or re.search("[a-z]_$|_out_", name)
    ]
    assert [name for name in writers if found[name][1] is None] == []
    return {name: pair for name, pair in found.items() if pair[1] is not None}


class Saves(pyth.autograd.Function):
    @staticmethod
    def forward(ctx, leaf, tensor):
        ctx.save_for_backward(tensor)
        return leaf.clone()

    @staticmethod
    def backward(ctx, grad):
        return grad, None


def unnoticed_writes(tensors, write):
    """For each tensor whose elements `write` changed, whether a pass that saved it still ran."""
    # A 0-dim integer is saved as a copy.
    before = [tensor.detach() for tensor in tensors if tensor.ndim or tensor.is_floating_point()]
    values = [repr(tensor.tolist()) for tensor in before]
    results = [Saves.apply(pyth.ones((), requires_grad=True), tensor) for tensor in before]
    write()
    for tensor, old, result in zip(before, values, results, strict=True):
        if repr(tensor.tolist()) != old:
            try:
                result.backward()
                yield True
            except RuntimeError as error:
                assert "in-place" in str(error)
                yield False


def outputs_like(result):
    parts = result if isinstance(result, tuple) else (result,)
    outputs = tuple(part.eq(0).to(part.dtype) for part in parts)
    return outputs, outputs if isinstance(result, tuple) else outputs[0]


def test_a_write_to_any_argument_is_detected(calls):
    outcomes = {}
    for name, (function, makers) in calls.items():
        arguments, keywords = [make() for make in makers], {}
        tensors = [item for item in arguments if isinstance(item, pyth.Tensor)]
        if takes_out(function):
            outputs, keywords["out"] = outputs_like(call(function, arguments))
            tensors += outputs
        write = lambda: call(function, arguments, **keywords)  # noqa: B023, E731
        outcomes[name] = list(unnoticed_writes(tensors, write))
    assert [name for name, unnoticed in outcomes.items() if any(unnoticed)] == []
    assert sum(map(bool, outcomes.values())) > 250
    assert outcomes["pyth.fft.fftfreq"] == outcomes["pyth.linalg.inv"] == [False]


def quantized():
    return pyth.quantize_per_tensor(matrix(), 0.25, 0, pyth.qint8)


@pytest.mark.parametrize(
    "write",
    [
        *(f"pyth.{name}(q, 0.5, out=t)" for name in ("eq", "ne", "lt", "le", "gt", "ge")),
        "pyth.lt(m, q, out=t)",
        "pyth.add(m, m.to_sparse(), out=t)",
        "pyth.mm(m.to_sparse(), m, out=t)",
        "t.add_(m.to_sparse())",
        "t.addmm_(m.to_sparse(), m)",
        "m.copy_data(t)",
        "m.copy_data(numel=4, buf=t)",
        "m.copy_to_array(t.view(-1))",
        "pyth.fft.rfftfreq(6, out=t.view(-1))",
    ],
)
def test_a_write_from_another_kind_of_operand_is_detected(write):
    names = {"pyth": pyth, "t": pyth.full((2, 2), 9.0), "m": matrix(), "q": quantized()}
    assert list(unnoticed_writes([names["t"]], lambda: eval(write, names))) == [False]


@pytest.mark.parametrize(
    "write", [lambda t: pyth.fft.fftfreq(2, out=t), lambda t: pyth.eq(quantized()[0], 1, out=t)]
)
def test_an_out_that_requires_gradients_is_refused(write):
    leaf = pyth.ones(2, requires_grad=True)
    with pytest.raises(RuntimeError, match="out cannot"):
        write(leaf)
    assert leaf.tolist() == [1, 1]


@pytest.mark.parametrize("kind", ["sparse", "quantized"])
def test_dense_operands_refuse_an_out_of_another_kind(kind, calls):
    for function, makers in calls.values():
        if takes_out(function):
            arguments = [make() for make in makers]
            other = matrix().to_sparse() if kind == "sparse" else quantized()
            result = call(function, arguments)
            out = (other,) * len(result) if isinstance(result, tuple) else other
            with pytest.raises(TypeError, match=f"out cannot be {kind}"):
                call(function, arguments, out=out)


def tracked(value):
    if isinstance(value, list):
        return list(map(tracked, value))
    is_float = isinstance(value, pyth.Tensor) and value.is_floating_point()
    return value.requires_grad_() * 1 if is_float else value


BAD_ARGUMENTS = [
    lambda: None,
    lambda: "text",
    lambda: object(),
    lambda: [tracked(matrix()), None],
    lambda: [None, 1, [tracked(matrix())]],
    lambda: iter([tracked(matrix())]),
    lambda: tracked(matrix()),
    lambda: pyth.undefined(),
    lambda: matrix().to_sparse(),
    quantized,
]


def test_a_bad_argument_beside_one_that_requires_gradients_gets_a_proper_error(calls):
    faults = set()
    for name, (function, makers) in calls.items():
        parameters = inspect.signature(function).parameters
        positions = [
            *range(name.startswith("Tensor."), len(makers)),
            *list(parameters)[len(makers) :],
        ]
        for place, bad, with_out in itertools.product(
            positions, BAD_ARGUMENTS, {False, takes_out(function)}
        ):
            arguments = [tracked(make()) for make in makers]
            keywords = {"out": matrix()} if with_out else {}
            (keywords if isinstance(place, str) else arguments)[place] = bad()
            try:
                function(*arguments, **keywords)
            except (TypeError, ValueError, IndexError, RuntimeError, BufferError):
                pass
            except Exception as error:
                faults.add(f"{name}, {place}: {error!r}")
    assert sorted(faults) == []


@pytest.mark.parametrize("join", [pyth.cat, pyth.concat, pyth.stack])
def test_joining_none_into_out_is_a_type_error(join):
    with pytest.raises(TypeError, match="input 1 must be a tensor, got NoneType"):
        join([tracked(matrix()), None], out=matrix())
