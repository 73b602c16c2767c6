"""Asks for each formula, cast, reduction and distribution in each type, and each layout."""

import contextlib
import itertools
import re

import pyth

NAMES = "bool uint8 int8 int16 int32 int64 float16 bfloat16 float32 float64"
TYPES = [getattr(pyth, name) for name in NAMES.split()]
# The 16-bit floats compute by float32's formulas, and the conversions cover the rest.
FORMULA_TYPES = [dtype for dtype in TYPES if dtype.itemsize != 2 or not dtype.is_floating_point]

INTEGER_OR_FLOAT = """
    a + a; a - a; a * a; a.add(a, alpha=2); a.addcmul(a, a); a.square(); a ** 3; a ** a; -a; a.abs()
    a.sign(); a.relu(); a.floor(); a // a; a % a; a.fmod(a); a.div(a, rounding_mode="trunc")
    a == a; a != a; a < a; a <= a; a > a; a >= a; a.isclose(a); a.isnan(); a.isinf(); a.isfinite()
    a.logical_not(); a.maximum(a); a.minimum(a); a.clamp(a, a); pyth.where(a == a, a, a)
    a.isposinf(); a.isneginf(); a.signbit(); a.heaviside(a)
    a & a; a | a; a ^ a; ~a; a << a; a >> a
"""
REAL = """
    a / a; a.addcdiv(a, a); a.lerp(a, a); a.ceil(); a.trunc(); a.frac(); a.round(); a ** -2
    a.round(decimals=1); a.round(decimals=-1); a.reciprocal(); a.sqrt(); a.rsqrt(); a.exp()
    a.expm1(); a.sigmoid(); a.log(); a.log2(); a.log10(); a.log1p(); a.sin(); a.cos(); a.tan()
    a.asin(); a.acos(); a.atan(); a.atan2(a); a.sinh(); a.cosh(); a.tanh(); a.asinh(); a.acosh()
    a.logaddexp(a); a.copysign(a); a.angle(); a.fmax(a); a.fmin(a); a.nan_to_num(); a.hypot(a)
    a.nextafter(a); a.exp2(); a.logaddexp2(a); a.xlogy(a); a.logit(); a.erfc(); a.erfinv()
    a.digamma(); a.polygamma(1); pyth.special.xlog1py(a, a); pyth.special.entr(a)
    pyth.special.erfcx(a); pyth.special.ndtr(a); pyth.special.ndtri(a)
    a.atanh(); a.erf(); a.lgamma(); a.isclose(a, equal_nan=True); a.outer(a); a.addr(a, a)
    a.prod(); a.mean(); a.var(); a.std(); a.logsumexp(0); a.cumprod(0); a.all()
    a.norm(0); a.norm(1); a.norm(2); a.norm(3); a.norm(float("inf")); a.norm(-float("inf"))
    a.uniform_(); a.normal_(); a.log_normal_(); a.exponential_(); a.cauchy_(); a.geometric_(0.5)
    a.bernoulli_(); a.random_(); pyth.randperm(9, out=a); a.scatter_(0, i, 2, reduce="multiply")
"""
ACTIVATIONS = """
    F.gelu(x); F.gelu(x, "tanh"); F.silu(x); F.mish(x); F.hardswish(x); F.hardsigmoid(x); F.elu(x)
    F.hardtanh(x); F.leaky_relu(x); F.threshold(x, 0, 1); F.prelu(x, a[:1]); F.elu_(x * 1)
    F.celu(x); F.softplus(x); F.logsigmoid(x); F.softsign(x); F.hardshrink(x); F.softshrink(x)
    x.sigmoid(); x.tanh(); F.dropout(x)
"""
ANY_TYPE = """
    a.fill_(1); a.sum(); a.min(0); a.any(); a.cumsum(0); a.gather(0, i); a.scatter_add_(0, i, a)
    square.t().contiguous()
"""
LAYOUTS = """
    cube[::2, ::2, ::2] + 1; cube + cube[:, :, :1]; cube.permute(0, 2, 1).double().contiguous()
    cube.sum((0, 2)); cube.argmax(); cube[:, ::2].normal_(); cube.equal(cube); a.scatter_(0, i, a)
    cube.half() + cube.bfloat16(); a[0].expand(2**32).sum()
    a.expand(2**26, 64).equal(a.expand(2**26, 64))
"""


def evaluate(texts, dtype):
    def filled(*shape, dtype):
        return pyth.ones(shape, dtype=dtype).cuda()

    names = {
        "pyth": pyth,
        "a": filled(64, dtype=dtype),
        "i": filled(64, dtype=pyth.int64),
        "square": filled(64, 64, dtype=dtype),
        "cube": filled(4, 32, 32, dtype=dtype),
    }
    for text in re.split(r"[;\n]\s*", texts.strip()):
        with contextlib.suppress(TypeError):  # not every type has every operation
            eval(text, names)


for dtype in FORMULA_TYPES:
    evaluate(INTEGER_OR_FLOAT + REAL * dtype.is_floating_point, dtype)
for dtype in pyth.float32, pyth.float64:
    ones = pyth.ones(64, dtype=dtype).cuda()
    names = {"F": pyth.nn.functional, "a": ones, "x": ones.clone().requires_grad_()}
    for text in re.split(r"[;\n]\s*", ACTIVATIONS.strip()):
        eval(text, names).backward(ones)
for dtype in TYPES:
    evaluate(ANY_TYPE, dtype)
for source, target in itertools.product(TYPES, repeat=2):
    pyth.empty(64, dtype=source, device="cuda").to(target, copy=True)
evaluate(LAYOUTS, pyth.float32)
for text in ("a.i0()", "a.igamma(2)", "i.gcd(i)", "pyth.complex(a, a)", "a * 1j"):
    try:
        eval(text, {"pyth": pyth, "a": pyth.ones(9).cuda(), "i": pyth.arange(9).cuda()})
    except NotImplementedError:
        continue
    raise AssertionError(f"{text} has no GPU kernel, but was not refused")
