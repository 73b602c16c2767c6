"""Recurrent layers, their cells and packed sequences, against PyTorch's."""

import io

import pytest
from support import layers
from support.layers import check_layer, tensors_in
from support.oracle import assert_matches, ours, torch

import pyth

KINDS = {
    "tanh": lambda nn, *sizes, **options: nn.RNN(*sizes, **options),
    "relu": lambda nn, *sizes, **options: nn.RNN(*sizes, nonlinearity="relu", **options),
    "gru": lambda nn, *sizes, **options: nn.GRU(*sizes, **options),
    "lstm": lambda nn, *sizes, **options: nn.LSTM(*sizes, **options),
}
every_kind = pytest.mark.parametrize("kind", KINDS)


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture
def any_signature(monkeypatch):
    """PyTorch's layers declare only `*args` and `**kwargs`."""
    monkeypatch.setattr(layers, "signature_of", lambda function: None)


def state_for(kind, *shape, **options):
    hidden, cell = torch.randn(2, *shape, **options)
    return (hidden, cell) if kind == "lstm" else hidden


def assert_same(program, **tolerances):
    results = []
    for m in pyth, torch:
        m.manual_seed(1)
        results.append(tuple(x.detach() for x in tensors_in(program(m))))
    assert_matches(*results, **({"rtol": 1e-9, "atol": 1e-10} | tolerances))


@every_kind
@pytest.mark.parametrize(
    ("options", "shape", "state"),
    [
        ({}, (4, 2, 3), None),
        ({"bias": False, "batch_first": True}, (4, 3), (1, 5)),
        ({"num_layers": 3, "dropout": 0.4, "batch_first": True}, (2, 4, 3), (3, 2, 5)),
        ({"num_layers": 2, "dropout": 0.4, "bidirectional": True}, (4, 2, 3), (4, 2, 5)),
    ],
    ids=str,
)
def test_layers(any_signature, kind, options, shape, state):
    hx = state and state_for(kind, *state)
    check_layer(lambda nn: KINDS[kind](nn, 3, 5, **options), torch.randn(shape), hx)


@pytest.mark.filterwarnings("ignore:LSTM with projections")
@pytest.mark.parametrize("bias", [False, True])
def test_projections(any_signature, bias):
    hx = torch.randn(4, 2, 3), torch.randn(4, 2, 5)
    options = {"bias": bias, "bidirectional": True, "proj_size": 3}
    check_layer(lambda nn: nn.LSTM(4, 5, 2, **options), torch.randn(6, 2, 4), hx)


@pytest.mark.parametrize("batch", [(), (3,), (50,)])
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("RNNCell", {}),
        ("RNNCell", {"nonlinearity": "relu", "bias": False}),
        ("GRUCell", {}),
        ("LSTMCell", {}),
    ],
)
def test_cells(name, options, batch):
    hx = state_for(name[:-4].lower(), *batch, 19) if batch else None
    check_layer(lambda nn: getattr(nn, name)(4, 19, **options), torch.randn(*batch, 4), hx)


def results_and_gradients(m, layer, call, *leaves):
    results = [x for x in tensors_in(call(*leaves)) if x.requires_grad]
    loss = sum((x * m.rand_like(x.contiguous())).sum() for x in results)
    return results, m.autograd.grad(loss, [*leaves, *layer.parameters()])


@pytest.mark.kernels
@every_kind
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(("steps", "batch", "width"), [(37, 1, 150), (3, 2, 131), (5, 53, 64)])
def test_sizes_that_take_several_tiles(kind, dtype, steps, batch, width):
    def program(m):
        layer = KINDS[kind](m.nn, 7, width, bidirectional=True, dtype=getattr(m, dtype))
        x = m.rand(steps, batch, 14, dtype=getattr(m, dtype))[..., ::2].requires_grad_()
        with m.no_grad():
            inferred = layer(x)
        return inferred, results_and_gradients(m, layer, layer, x)

    assert_same(program, **({"rtol": 1e-4, "atol": 1e-4} if dtype == "float32" else {}))


@every_kind
@pytest.mark.parametrize("lengths", [[2, 5, 1, 5], [9, 3, 3] * 20])
def test_packed_input(kind, lengths):
    def program(m):
        layer = KINDS[kind](m.nn, 3, 35, 2, bidirectional=True, dtype=m.float64)
        rnn = m.nn.utils.rnn

        def call(x, h):
            packed = rnn.pack_padded_sequence(x, lengths, enforce_sorted=False)
            output, state = layer(packed, (h, h * 2) if kind == "lstm" else h)
            return rnn.pad_packed_sequence(output, total_length=10), state

        shapes = (9, len(lengths), 3), (4, len(lengths), 35)
        leaves = [m.rand(shape, dtype=m.float64, requires_grad=True) for shape in shapes]
        return results_and_gradients(m, layer, call, *leaves)

    assert_same(program)


@every_kind
def test_second_derivatives_when_operands_depend_on_each_other(kind):
    def program(m):
        layer = KINDS[kind](m.nn, 3, 3, bidirectional=True, dtype=m.float64)
        x = m.rand(3, 2, 3, dtype=m.float64, requires_grad=True)
        hx = (x[:2],) * 2 if kind == "lstm" else x[:2]
        _, state = layer(m.nn.utils.rnn.pack_padded_sequence(x, [3, 2]), hx)
        loss = layer(x, state)[0].square().sum()
        leaves = [x, *layer.parameters()]
        slopes = m.autograd.grad(loss, leaves, create_graph=True)
        return slopes, m.autograd.grad(sum(slope.square().sum() for slope in slopes), leaves)

    assert_same(program)


@every_kind
def test_extreme_and_empty_inputs(kind):
    def program(m):
        layer = KINDS[kind](m.nn, 1, 5, dtype=m.float64)
        x = m.tensor([[m.nan, m.inf, -m.inf, 1e300, 1e-310], [1] * 5], dtype=m.float64)[..., None]
        return layer(x), layer(x[:, :0])

    assert_same(program)


@pytest.mark.parametrize(("dtype", "tolerance"), [("bfloat16", 2e-2), ("complex128", 1e-10)])
def test_other_dtypes(dtype, tolerance):
    def program(m):
        layer = m.nn.GRU(3, 4, dtype=getattr(m, dtype))
        return layer(m.rand(5, 2, 3).to(getattr(m, dtype)))

    assert_same(program, rtol=tolerance, atol=tolerance)


@every_kind
def test_results_do_not_depend_on_the_threads(kind, set_threads):
    def run(threads):
        set_threads(threads)
        pyth.manual_seed(0)
        layer, x = KINDS[kind](pyth.nn, 5, 200), pyth.rand(4, 60, 5, requires_grad=True)
        return tensors_in(results_and_gradients(pyth, layer, layer, x))

    assert all(map(pyth.equal, run(1), run(3)))


@every_kind
def test_a_saved_layer_opens_in_the_other_library(kind):
    x = torch.randn(4, 2)
    for saver, loader in (pyth, torch), (torch, pyth):
        layer, file = KINDS[kind](saver.nn, 2, 3, 2, bidirectional=True), io.BytesIO()
        saver.save(layer, file)
        both = {saver: layer, loader: loader.load(io.BytesIO(file.getvalue()), weights_only=False)}
        actual, expected = both[pyth](ours(x))[0], both[torch](x)[0]
        assert_matches(actual.detach(), expected.detach(), rtol=1e-4, atol=1e-5)


def test_results_may_be_changed_in_place_and_the_graph_used_twice():
    def program(m):
        layer, x = m.nn.GRU(3, 4, dtype=m.float64), m.rand(5, 2, 3, dtype=m.float64)
        loss = layer(x)[0].relu_().sum()
        loss.backward(retain_graph=True)
        loss.backward()
        return [parameter.grad for parameter in layer.all_weights[0]]

    assert_same(program)


@pytest.mark.parametrize("batch_first", [False, True])
@pytest.mark.parametrize("tracked", [False, True])
def test_padding_and_packing(batch_first, tracked):
    given = [torch.randn(length, 2, 3, dtype=torch.float64) for length in (3, 5, 1)]

    def program(m):
        rnn = m.nn.utils.rnn
        sequences = [(ours(x) if m is pyth else x.clone()).requires_grad_(tracked) for x in given]
        padded = rnn.pad_sequence(sequences, batch_first, -1.5)
        packed = rnn.pack_sequence(sequences, enforce_sorted=False)
        results = [
            *(padded, rnn.pad_sequence(sequences, batch_first, padding_side="left")),
            rnn.unpad_sequence(padded.clone(), m.tensor([3, 5, 1]), batch_first),
            rnn.pack_padded_sequence(padded, m.tensor([3, 2, 1]), batch_first),
            *(packed.float(), rnn.unpack_sequence(packed)),
            rnn.pad_packed_sequence(packed, batch_first, 7.0),
        ]
        terms = [x.square().sum() for x in tensors_in(results) if x.requires_grad]
        return results, m.autograd.grad(sum(terms), sequences) if tracked else ()

    assert_same(program)


X = pyth.ones(4, 3, 2)
pack = pyth.nn.utils.rnn.pack_padded_sequence


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda nn: nn.LSTM(2, 3)(X[:0]), ValueError, "no steps"),
        (lambda nn: nn.LSTM(3, 3)(X), ValueError, r"size 3, got shape \(4, 3, 2\)"),
        (lambda nn: nn.GRUCell(2, 3)(X), ValueError, "1 or 2 dimensions"),
        (lambda nn: nn.GRU(2, 3)(X.double()), TypeError, "pyth.float64"),
        (lambda nn: nn.GRU(2, 3)(X, X), ValueError, r"hx of shape \(1, 3, 3\)"),
        (lambda nn: nn.LSTM(2, 2)(X, X[:1]), TypeError, "a pair"),
        (lambda nn: nn.LSTM(2, 3, proj_size=3), ValueError, "proj_size"),
        (lambda nn: nn.LSTM(2, 0), ValueError, "hidden_size must be positive"),
        (lambda nn: nn.LSTM(2, 2, 2, dropout=2), ValueError, "dropout"),
        (lambda nn: nn.RNN(2, 2, nonlinearity="gelu"), ValueError, "gelu"),
        (lambda nn: pack(X, [1, 2, 3]), ValueError, "enforce_sorted=False"),
        (lambda nn: pack(X, [5, 2, 1]), ValueError, "from 1 to 4"),
        (lambda nn: pack(X, [2, 1, 0]), ValueError, "from 1 to 4"),
        (lambda nn: nn.GRU(2, 2)(pack(X, [2, 1, 1])._replace(data=X[0])), ValueError, "sum to"),
        (lambda nn: nn.utils.rnn.pad_sequence([]), ValueError, "one or more"),
    ],
)
def test_bad_arguments(call, error, message):
    with pytest.raises(error, match=message):
        call(pyth.nn)


@pytest.mark.parametrize("name", ["weight_ih_l0", "weight_hh_l0", "bias_hh_l0"])
def test_a_replaced_weight_of_the_wrong_shape_is_refused(name):
    layer = pyth.nn.LSTM(2, 3)
    setattr(layer, name, pyth.nn.Parameter(getattr(layer, name).detach()[1:]))
    with pytest.raises(ValueError, match="11"):
        layer(X)


@pytest.mark.parametrize("batch", [16, 17, 64, 1000])
@pytest.mark.parametrize("longest", [1, 3, 40])
def test_equal_lengths_are_packed_in_pytorchs_order(batch, longest):
    lengths = torch.randint(1, longest + 1, (batch,)).tolist()
    found, expected = (
        m.nn.utils.rnn.pack_padded_sequence(m.ones(longest, batch), lengths, False, False)
        for m in (pyth, torch)
    )
    assert found.sorted_indices.tolist() == expected.sorted_indices.tolist()
