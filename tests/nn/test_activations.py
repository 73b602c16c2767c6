"""The activation functions and their layers."""

import math

import mpmath
import pytest
from support.layers import check_layer
from support.oracle import assert_matches, ours, torch

import pyth
from pyth.nn import functional as F

LAYERS = """
    Threshold(0.3,2) ReLU() RReLU(0.1,0.4) Hardtanh(-0.5,2) ReLU6() LeakyReLU(0.2) ELU(0.7) SELU()
    CELU(0.7) SiLU() Mish() Hardsigmoid() Hardswish() PReLU() PReLU(4,0.1) GELU() GELU('tanh')
    Sigmoid() LogSigmoid() Tanh() Softplus(2,3) Softsign() Hardshrink() Softshrink(0.2) Tanhshrink()
    GLU(1) Softmax(1) Softmin(-1) LogSoftmax(0) Softmax2d()
""".split()  # noqa: SIM905
IN_PLACE = [f"{text[:-1]},inplace=True)".replace("(,", "(") for text in LAYERS[:13]]


def sigmoid(x):
    return 1 / (1 + mpmath.exp(-x))


def softplus(x):
    return mpmath.log1p(mpmath.exp(x))


SMOOTH = {
    "gelu": (F.gelu, lambda x: x * mpmath.ncdf(x), 12.5),
    "silu": (F.silu, lambda x: x * sigmoid(x), 87),
    "mish": (F.mish, lambda x: x * mpmath.tanh(softplus(x)), 87),
    "softplus": (lambda x: F.softplus(x, 1, math.inf), softplus, 87),
    "logsigmoid": (F.logsigmoid, lambda x: -softplus(-x), 87),
    "elu": (F.elu, lambda x: x if x > 0 else mpmath.expm1(x), 87),
}


@pytest.mark.parametrize("text", LAYERS + IN_PLACE)
def test_a_layer_matches_pytorchs(text):
    x = torch.randn(3, 4, 37, generator=torch.Generator().manual_seed(0)) * 3
    check_layer(lambda nn: eval(text, dict(vars(nn))), x)


@pytest.mark.kernels
@pytest.mark.parametrize("dtype", [pyth.float32, pyth.float64])
@pytest.mark.parametrize("name", SMOOTH)
def test_values_and_slopes_keep_their_relative_accuracy_in_the_tails(name, dtype):
    function, exact, reach = SMOOTH[name]
    sizes = pyth.cat([pyth.linspace(2, reach, 20), pyth.tensor([1e-20, 1e-4, 0.3])]).to(dtype)
    x = pyth.cat([sizes, -sizes]).requires_grad_()
    y = function(x)
    y.sum().backward()
    tolerance = {"rel": 8 * pyth.finfo(dtype).eps, "abs": 0}
    with mpmath.workdps(80):
        points = [mpmath.mpf(point) for point in x.tolist()]
        assert y.tolist() == pytest.approx([float(exact(p)) for p in points], **tolerance)
        slopes = [float(mpmath.diff(exact, p)) for p in points]
    assert x.grad.tolist() == pytest.approx(slopes, **tolerance)


@pytest.mark.kernels
@pytest.mark.parametrize("create_graph", [False, True])
@pytest.mark.parametrize("dtype", [pyth.float32, pyth.float64])
@pytest.mark.parametrize(
    "function", [F.gelu, lambda x: F.gelu(x, "tanh"), F.silu, F.mish, F.hardswish, F.softplus]
)
def test_extremes_give_the_limits(function, dtype, create_graph):
    huge = 2.0**127
    x = pyth.tensor([-math.inf, -huge, huge, math.inf, math.nan], dtype=dtype, requires_grad=True)
    y = function(x)
    (slopes,) = pyth.autograd.grad(y.sum(), x, create_graph=create_graph)
    assert y.tolist()[:4] == [0, 0, huge, math.inf]
    assert slopes.tolist()[:4] == [0, 0, 1, 1]
    assert y[4].isnan()
    assert slopes[4].isnan()


@pytest.mark.parametrize("name", ["relu", "relu6", "hardtanh", "hardswish", "hardsigmoid", "elu"])
def test_corners_have_pytorchs_slopes(name):
    x = torch.tensor([-3.0, -1, 0, 1, 3, 6, 0.5], requires_grad=True)
    own = ours(x.detach()).requires_grad_()
    getattr(torch.nn.functional, name)(x).sum().backward()
    for create_graph in (False, True):
        (slopes,) = pyth.autograd.grad(getattr(F, name)(own).sum(), own, None, None, create_graph)
        assert_matches(slopes.detach(), x.grad)


@pytest.mark.parametrize("inplace", [False, True])
@pytest.mark.parametrize("name", ["elu", "selu", "celu"])
def test_an_exponential_unit_has_pytorchs_curvature_at_0(name, inplace):
    def curvature(lib):
        x = lib.tensor([-1.0, 0, 1], requires_grad=True)
        y = getattr(lib.nn.functional, name)(x * 1, inplace=inplace)
        (slopes,) = lib.autograd.grad(y.sum(), x, create_graph=True)
        return lib.autograd.grad(slopes.sum(), x)

    assert_matches(curvature(pyth), curvature(torch))


@pytest.mark.parametrize("name", ["logsigmoid", "rrelu", "dropout1d", "feature_alpha_dropout"])
def test_a_result_has_pytorchs_strides(name):
    x = torch.ones(3, 4, 5).transpose(0, 2)
    options = {"training": True} if "dropout" in name else {}
    expected = getattr(torch.nn.functional, name)(x, **options)
    assert getattr(F, name)(ours(x), **options).stride() == expected.stride()


def test_a_negative_slope_has_its_gradient_in_place_too():
    x = pyth.tensor([-1.0, 2.0], requires_grad=True)
    F.leaky_relu_(x * 1, -3).sum().backward()
    assert x.grad.tolist() == [-3, 1]


@pytest.mark.parametrize("hard", [False, True])
def test_gumbel_softmax_draws_as_pytorch_does(hard):
    logits = torch.linspace(-2, 2, 35).view(5, 7).t()
    torch.manual_seed(3), pyth.manual_seed(3)
    expected = torch.nn.functional.gumbel_softmax(logits, 0.7, hard)
    assert_matches(F.gumbel_softmax(ours(logits), 0.7, hard), expected)


@pytest.mark.parametrize(("rank", "dim"), [(1, 0), (2, 1), (3, 0), (4, 1)])
def test_softmax_warns_of_an_implicit_dimension(rank, dim):
    x = pyth.arange(2.0**rank).view([2] * rank)
    with pytest.warns(UserWarning, match="Implicit dimension"):
        assert_matches(F.softmax(x), torch.from_dlpack(x).softmax(dim))


@pytest.mark.kernels
@pytest.mark.parametrize("name", ["softmax", "log_softmax"])
@pytest.mark.parametrize("shape", [(700, 3, 1), (70, 129, 1), (3, 21, 531), (1, 9000, 7)])
def test_the_fused_softmax_derivative_matches_pytorchs(name, shape):
    x, grad = torch.randn(2, *shape, generator=torch.Generator().manual_seed(0))
    x[0, :, 0], grad[0, :, 0] = -math.inf, 0
    own, exact = ours(x).requires_grad_(), x.double().requires_grad_()
    getattr(own, name)(1).backward(ours(grad))
    getattr(exact, name)(1).backward(grad.double())
    assert_matches(own.grad, exact.grad.float().nan_to_num())


@pytest.mark.parametrize(
    ("text", "error", "message"),
    [
        ("F.gelu(x, 'erf')", ValueError, "approximate must be one of"),
        ("F.gelu(x.long())", TypeError, "must hold floats, got pyth.int64"),
        ("F.selu(x.long())", TypeError, "must hold floats, got pyth.int64"),
        ("F.hardtanh(x, 2, 1)", ValueError, "got 2 and 1"),
        ("F.hardtanh(x.byte())", ValueError, "negative limit"),
        ("F.silu([1.0])", TypeError, "input must be a tensor"),
        ("F.prelu(x, x[0, :2])", ValueError, r"\(1,\) or \(3,\), got \(2,\)"),
        ("F.glu(x)", ValueError, "cannot be halved"),
        ("F.celu(x, 0)", ValueError, "alpha must not be 0"),
        ("F.softshrink(x, -1)", ValueError, "lambd must be 0 or more"),
        ("F.rrelu(x, 2, 1)", ValueError, "got 2 and 1"),
        ("F.elu_(x.requires_grad_())", RuntimeError, "leaf"),
    ],
)
def test_bad_arguments_are_named(text, error, message):
    with pytest.raises(error, match=message):
        eval(text, {"F": F, "x": pyth.ones(2, 3)})
