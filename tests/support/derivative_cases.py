"""Expressions that exercise every derivative, written so that pyth and PyTorch both run them."""

import re
from typing import NamedTuple

import numpy as np

import pyth


class Case(NamedTuple):
    """`m` is the library, and `a`, `b` and `c` are float64 tensors of the `shapes`."""

    text: str
    shapes: tuple
    low: float = -2
    high: float = 2

    def __str__(self):
        return f"{self.text} {self.shapes}".replace(" ", "")

    def values(self, rng):
        return [np.asarray(rng.uniform(self.low, self.high, shape)) for shape in self.shapes]

    def results(self, library, operands):
        """The float tensors that it gives."""
        place = {"device": operands[0].device}
        names = {
            "m": library,
            "ix": lambda *data: library.tensor(data, **place),
            "mask": library.tensor([[True, False, True], [False, False, True]], **place),
            "spd": lambda x: (
                x @ x.transpose(-2, -1) + library.eye(x.size(-1), dtype=x.dtype, **place)
            ),
            "inf": float("inf"),
            **dict(zip("abc", operands, strict=False)),
        }
        found = eval(self.text, names)
        found = found if isinstance(found, tuple) else (found,)
        return [item for item in found if item.is_floating_point()]


def cases(texts, *shapes, **limits):
    return [Case(text.strip(), shapes, **limits) for text in texts.split(";") if text.strip()]


def calls(names, arguments=""):
    return ";".join(f"a.{name}({arguments})" for name in names.split())


M = (2, 3)
CUBE = (2, 3, 4)

POINTWISE = [
    *cases(calls("neg abs sign relu floor ceil trunc frac round square exp expm1"), M),
    *cases(calls("sigmoid erf sin cos atan sinh cosh tanh asinh"), M),
    *cases(calls("reciprocal sqrt rsqrt log log1p log2 log10 lgamma"), M, low=0.3, high=3),
    *cases(calls("tan asin acos atanh"), M, low=-0.8, high=0.8),
    *cases("a.acosh()", M, low=1.3, high=3),
    *cases("a.lgamma(); (a - 3).lgamma(); (a * 50).lgamma()", M, low=0.2, high=0.8),
    *cases("-a; +a; abs(a); a + 2; 2 + a; 2 - a; a - 2; a * 3; 3 * a; a / 3; a % 0.7", M),
    *cases("a ** 2; a ** 3; a ** 1; a ** 0; 2 ** a; m.pow(2, a); a.round(decimals=1)", M),
    *cases("3 / a; 3 % a; a ** -1; a ** 0.5; a ** -2.5; a.fmod(0.7)", M, low=0.3),
    *cases("a * ix(1, 2, 3); ix(1, 2, 3) / a; a ** ix(0, 1, 2); ix(0, 1, 2) ** a", M, low=0.3),
    *cases("a.clamp(-1, 1); a.clamp(min=0); a.clamp(max=1); a.clamp_min(0); a.clamp_max(0)", M),
    *cases("a.clamp(1, -1); a.where(mask, 1.0); m.where(mask, 1.0, a)", M),
    *cases("a.lerp(b, 0.3); a.lerp(b, 0.8)", M, M),
]
for pair in ((M, M), (M, (3,)), ((2, 1), (1, 3)), (M, ()), ((), ()), ((0, 3), (1, 3))):
    POINTWISE += [
        *cases(calls("add sub mul maximum minimum max min atan2 clamp_min clamp_max", "b"), *pair),
        *cases("a + b; a - b; a * b; a.add(b, alpha=3); m.sub(other=b, input=a, alpha=2)", *pair),
        *cases("m.max(a, other=b); a.clamp(b); a.clamp(max=b); a.dist(b); a.dist(b, 3)", *pair),
        *cases(calls("div remainder fmod pow", "b") + "; a / b; a % b; a ** b", *pair, low=0.3),
        *cases("a.div(b, rounding_mode='floor'); a.div(b, rounding_mode='trunc')", *pair, low=0.3),
    ]
POINTWISE += [
    *cases("m.where(mask, a, b); a.where(mask, b); m.where(mask, other=a, input=b)", M, (3,)),
    *cases("a.addcmul(b, c, value=2); a.lerp(b, c); a.clamp(b, c)", M, (3,), (2, 1)),
    *cases("a.addcdiv(b, c, value=2); a.addcdiv(b, c)", M, (3,), (2, 1), low=0.3),
]
POINTWISE += [
    *cases(calls("erfc exp2 sinc i0 angle deg2rad rad2deg nan_to_num conj positive"), M),
    *cases("m.special.erfcx(a); m.special.ndtr(a); m.special.log_ndtr(a); a.frexp()", M),
    *cases("m.special.i1(a); m.special.i0e(a); m.special.i1e(a)", M),
    *cases("a.erfinv(); a.logit(); a.logit(0.3); m.special.ndtri(a)", M, low=0.1, high=0.9),
    *cases(
        "(a * a + 0.1).digamma(); a.polygamma(2); (a + 4).mvlgamma(3); m.special.entr(a)",
        M,
        low=0.3,
    ),
    *cases(calls("copysign fmax fmin hypot ldexp logaddexp2 nextafter", "b"), M, (3,)),
    *cases("a.xlogy(b); m.special.xlog1py(a, b); a.float_power(b)", M, (3,), low=0.3),
]
# Checked by finite differences alone: PyTorch lacks some, and has finite values at digamma's poles.
OTHER_POINTWISE = [
    *cases("a.sgn(); a.digamma(); (a - 3).digamma()", M, low=0.2, high=0.8),
    *cases("m.igamma(2.5, a); m.igammac(2.5, a); m.special.zeta(2.5, a)", M, low=0.3),
    *cases("(a * mask).heaviside(b); m.complex(a, b).sgn().real; m.polar(a, b).conj().imag", M, M),
    *cases("m.complex(a, b).angle(); m.complex(a, b).nan_to_num().abs()", M, M),
]

REDUCTIONS = [
    *cases(calls("sum mean prod var std norm max min amax amin median"), CUBE),
    *cases(calls("sum mean prod norm max min amax median"), ()),
    *cases(calls("sum prod amax logsumexp max sort cumsum cumprod softmax log_softmax", "0"), ()),
    *cases(calls("sum prod cumsum cumprod softmax sort", "1"), (2, 0)),
    *cases("a.var(False); a.std(unbiased=False); a.var(1, correction=2); a.std(1, False)", CUBE),
    *cases("a.sum(axis=1, keepdims=True); a.max(axis=-2); a.cumsum(axis=1); a.sum([])", CUBE),
    *cases(
        "a.norm(1); a.norm(3, 1); a.norm(inf, 0); a.norm(-inf); a.norm(1.5, (0, 2), True)", CUBE
    ),
    *cases("a.norm(0.5); a.norm(-1, 1); a.norm('fro', (0, 1))", CUBE, low=0.3),
    *cases("a.norm('nuc'); a.sort(); a.topk(2); a.kthvalue(2); a.mode()", M),
    *cases("a.norm('nuc', (2, 0)); a.sort(0, True); a.topk(2, 1, False); a.kthvalue(2, 1)", CUBE),
]
for dim in ("0", "-1", "1, keepdim=True"):
    names = "sum mean prod var std logsumexp amax amin max min median mode"
    REDUCTIONS += cases(calls(names, dim), CUBE)
for dim in ("0", "-1", "1"):
    REDUCTIONS += cases(calls("cumsum cumprod softmax log_softmax", dim), CUBE)
REDUCTIONS += [
    *cases(calls("sum mean var std logsumexp amax amin", "(2, 0)"), CUBE),
    *cases("(a * mask).prod(); (a * mask).prod(1); (a * mask).cumprod(1)", M),
    *cases("(a * ix(1, 1, 0, 1, 1, 0, 1)).cumprod(0)", (7,)),
    *cases(calls("nansum nanmean nanmedian cummax cummin logcumsumexp", "1"), CUBE),
    *cases("a.nanmedian(); a.msort(); a.nanquantile(0.3, 1); a.renorm(2, 0, 1.5)", M),
    *cases("(a + ix(-300, 0, 0, 1, 1)).logcumsumexp(0); m.trapezoid(a, a * a)", (5,)),
]

SHAPING = [
    *cases("a.view(6, 4); a.reshape(-1); a.transpose(0, 2).reshape(-1); a.flatten(1)", CUBE),
    *cases("a.unsqueeze(1); a[:1].squeeze(); a[:, :1].squeeze(1); a.transpose(-1, 0)", CUBE),
    *cases("a.permute(1, 2, 0); a.permute((-1, 0, 1)); m.permute(a, dims=[2, 0, 1])", CUBE),
    *cases("a.narrow(1, 1, 2); a.narrow(dim=-1, start=-2, length=1); a.select(2, -1)", CUBE),
    *cases("a.diagonal(); a.diagonal(1, 2, 1); a.unfold(2, 2, 1); a.unfold(1, 1, 2)", CUBE),
    *cases("a.as_strided((3, 2), (1, 5), 2); a.as_strided((3, 3), (1, 1))", CUBE),
    *cases(
        "a[1].as_strided((2, 2), (0, 1), 13); a[:, :1].expand(2, 3, 4).as_strided((3,), (1,))", CUBE
    ),
    *cases("a.unbind(1); a.chunk(2, 1); a.split(3, 2); a.split([1, 2], dim=1); tuple(a)", CUBE),
    *cases(
        "a.unbind(2)[1]; a.chunk(3, -1)[0]; m.split(a, split_size_or_sections=1)[1]; a.chunk(1)",
        CUBE,
    ),
    *cases("a.flip(0, 2); m.flip(a, dims=[1]); a.roll(2); a.roll((1, -1), (1, 2))", CUBE),
    *cases("a.tril(); a.triu(1); a.repeat(2, 1, 3); a.repeat(2, 1, 2, 1); a.repeat(0, 1, 1)", CUBE),
    *cases("a.t(); a.T; a.diag(); a.diag(1); a.trace(); a.clone(); a.t().contiguous()", M),
    *cases("a.to(m.float64, copy=True); a.double(); a.cpu(); m.as_tensor(a); a.type_as(a)", M),
    *cases("a.diag(); a.diag(-1); a.expand(2, 3); a[:, None].expand(-1, 2); a.t()", (3,)),
    *cases("a.view(1); a.expand(2); a.repeat(2); a.flatten(); a[None]; a[...]; a.t()", ()),
    *cases("a.expand_as(b.detach()); a.view_as(b[0].detach()); a.reshape_as(b[0]) * b", (3,), M),
    *cases("m.cat([a, b]); m.concat((a, b, a), 1); m.cat([a, mask, b], axis=-1)", M, M),
    *cases("m.stack([a, b]); m.stack([a, b], -1); m.stack(tensors=[b, a], dim=1)", M, M),
    *cases("m.cat([a, b], 1)", M, (0,)),
    *cases("m.view_as_real(m.view_as_complex(a).t()); m.view_as_complex(a).imag", (2, 3, 2)),
    *cases("a.tensor_split(3, 2); a.tensor_split([3, 1], -1); a.tensor_split([1], dim=1)[1]", CUBE),
]

INDEXING = [
    *cases("a[ix(1, 1), :]; a[mask, ...]; a[ix(0, 1)[1], [2, 2]]; a[False]; a[range(2)]", CUBE),
    *cases("a.permute(*ix(2, 0, 1)); a.unfold(-1, 3, 1); a.unfold(0, 2, 3)", CUBE),
    *cases("a[1]; a[:, 1:]; a[..., ::2, None]; a[1, 2, 3]; a[:0]; a[True]; a[ix(1)[0]]", CUBE),
    *cases("a[[0, 0, 1]]; a[ix(1, 1), ix(0, 0)]; a[:, ix(2, 2, -1)]; a[mask]; a[mask, 1:]", CUBE),
    *cases("a[ix(0, 1), :, ix(3, 3)]; a[1, [0, 0]]; a[None, ..., ix([0], [0])]", CUBE),
    *cases("a.take(ix(0, -1, 0)); a.t().take(ix([1, 2])); a.index_select(1, ix(2, 0, 2))", M),
    *cases("a.gather(1, ix([0, 0], [2, 1])); a.gather(0, ix([1, 1])); a.masked_select(mask)", M),
    *cases(
        "a.scatter(1, ix([0], [2]), 5.0); a.index_fill(1, ix(0, 0), 2); a.masked_fill(mask, 1)", M
    ),
    *cases("a.masked_select(mask); a.masked_fill(mask, 1)", (3,)),
    *cases("a.index_select(0, ix(0)); a.gather(0, ix(0, 0)); a.take(ix(0, 0))", ()),
    *cases(
        "a.scatter(1, ix([0, 1], [2, 0]), b); a.scatter_add(1, ix([0, 0], [2, 0]), b)", M, (2, 2)
    ),
    *cases("a.index_add(1, ix(2, 2), b, alpha=3); a.index_copy(1, ix(2, 0), b)", M, (2, 2)),
    *cases("a.masked_scatter(mask, b)", M, (2, 2)),
    *cases("a.index_fill(1, ix(0, 0), b); a.masked_fill(mask, b); a.clone().fill_(b)", M, ()),
    *cases(
        "a.index_put((ix(1),), b); a.index_put((ix(1, 1),), b, True); a.index_put((mask,), b)",
        M,
        (3,),
    ),
    *cases("a.clone().copy_(b); a.clone().zero_() + b; a.clone().fill_(2) + b", M, (3,)),
    *cases("a.take_along_dim(ix([2, -1]), 1); a[:1].take_along_dim(ix([0], [-1]), 1)", M),
    *cases("a.diag_embed(); a.diag_embed(-1, 2, 0); a.clone().fill_diagonal_(2)", M),
]
for how in ("'prod'", "'mean'", "'amax'", "'amin', include_self=False"):
    INDEXING += cases(
        f"a.scatter_reduce(1, ix([0, 0], [2, 0]), b, {how}); a.index_reduce(1, ix(2, 2), b, {how})",
        M,
        (2, 2),
    )

PRODUCTS = [
    *cases("a.dot(b); a.outer(b); a.cross(b, 0); a @ b", (3,), (3,)),
    *cases("a.mv(b); a @ b", M, (3,)),
    *cases("a.mm(b); a @ b", M, (3, 4)),
    *cases("a.mm(b.t()); a.t() @ b; a.cross(b, dim=1)", M, M),
    *cases("a.cross(b, -1)", M, (1, 3)),
    *cases("a.bmm(b); a @ b; a.transpose(1, 2) @ b.transpose(1, 2)", CUBE, (2, 4, 3)),
    *cases("a @ b", (3,), (3, 4)),
    *cases("a.matmul(b)", (3,), CUBE),
    *cases("a @ b", CUBE, (4,)),
    *cases("a @ b", CUBE, (4, 2)),
    *cases("a @ b", M, CUBE),
    *cases("a @ b", (3, 1, 2, 3), CUBE),
    *cases("a @ b", CUBE, (1, 4, 2)),
    *cases("a @ b", (1, 1, 2, 3), CUBE),
    *cases("a @ b", (2, 0), (0, 3)),
    *cases("a @ b", (0, 2, 3), (3,)),
]
for factors in ("", ", beta=2, alpha=3", ", beta=0"):
    PRODUCTS += [
        *cases(f"a.addmm(b, c{factors}); a[0].addmm(b, c{factors})", (2, 4), M, (3, 4)),
        *cases(f"a.addmv(b, c{factors})", (2,), M, (3,)),
        *cases(f"a.addr(b, c{factors})", M, (2,), (3,)),
        *cases(f"a.addbmm(b, c{factors})", (3, 2), CUBE, (2, 4, 2)),
        *cases(f"a.baddbmm(b, c{factors})", (2, 3, 2), CUBE, (2, 4, 2)),
    ]


def linalg(texts, *shapes):
    return cases(texts.replace("L.", "m.linalg."), *shapes)


# Squaring a vector removes the choice of its sign.
LINALG = []
for square in ((3, 3), (2, 3, 3), (1, 1)):
    LINALG += [
        *linalg(
            "L.cholesky(spd(a)); L.cholesky(spd(a), upper=True); L.inv(spd(a) + a / 4)", square
        ),
        *linalg(
            "L.det(a); L.slogdet(a)[1]; L.eigh(spd(a))[0]; L.eigh(spd(a), 'U')[1] ** 2", square
        ),
        *linalg("L.matrix_power(a, 3); L.matrix_power(a, 0); L.matrix_power(spd(a), -2)", square),
        *linalg("L.pinv(spd(a), hermitian=True); L.qr(a, 'complete')", square),
    ]
for shape in ((3, 3), (4, 2), (2, 4), (2, 3, 2)):
    LINALG += [
        *linalg("L.qr(a); L.qr(a).Q; L.qr(a).R; L.pinv(a); L.svd(a).S", shape),
        *linalg("L.svd(a, False).U ** 2; L.svd(a, False).Vh ** 2", shape),
        *linalg("(lambda u, s, vh: u * s[..., None, :] ** 2 @ vh)(*L.svd(a, False))", shape),
        *linalg(
            "L.norm(a); L.norm(a, 'nuc', (-2, -1)); L.norm(a, 2, (-1, -2)); L.norm(a, 3, 0)", shape
        ),
        *linalg("L.norm(a, -2, (0, 1)); L.norm(a, 1, (0, 1)); L.norm(a, -inf, (0, 1))", shape),
    ]
for pair in (((3, 3), (3,)), ((3, 3), (3, 2)), ((2, 3, 3), M), ((2, 3, 3), (3,)), ((3, 3), CUBE)):
    LINALG += linalg("L.solve(spd(a) + a / 4, b)", *pair)
LINALG += [
    *linalg("L.solve(spd(a) + a / 4, b)", (3, 3, 3), (1, 3, 3)),
    *linalg("L.solve(spd(a) + a / 4, b, left=False)", (2, 3, 3), (4, 3)),
    *linalg("L.solve_triangular(spd(a), b, upper=True)", (3, 3), CUBE),
    *linalg("L.solve_triangular(a, b, upper=False, left=False, unitriangular=True)", (2, 3, 3), M),
    *linalg("L.lstsq(a, b).solution; L.lstsq(a, b, driver='gelsd')[:2]", (4, 2), (4, 3)),
    *linalg("L.lstsq(a, b, driver='gelss').singular_values + b.sum()", (4, 2), (4, 3)),
    *linalg("L.lstsq(a, b).solution", (2, 4), (2,)),
    *linalg("L.pinv(a @ b, rtol=1e-9)", (4, 2), M),
    *linalg("L.det(a * ix([1], [0], [1]) + b * 0); L.det(a * ix([0], [0], [1]))", (3, 3), ()),
]

LINALG += cases("a.det(); m.inverse(spd(a) + a / 4)", (2, 3, 3))
LINALG += linalg("L.eigvalsh(spd(a)); L.svdvals(a); L.vector_norm(a, 3, (0, 2))", (2, 3, 3))
LINALG += [
    *linalg("L.inv_ex(spd(a) + a / 4); L.cholesky_ex(spd(a)); L.matrix_exp(a)", (2, 3, 3)),
    *linalg("L.eig(a).eigenvalues.abs().sum(); L.eig(a).eigenvectors.abs().sum(-1)", (3, 3)),
    *linalg("L.solve_ex(spd(a) + a / 4, b); b.cholesky_solve(L.cholesky(spd(a)))", (3, 3), CUBE),
    *linalg("L.cholesky(spd(a), upper=True).cholesky_inverse(True)", (2, 3, 3)),
    *linalg("L.lu_factor(a); L.lu_factor_ex(a.mT); L.lu(a[..., :3])[1:]", CUBE),
    *linalg("a.vdot(b)", (3,), (3,)),
    *linalg("a.kron(b); b.kron(a); m.tensordot(a, b, ([1, 0], [1, 0]))", CUBE, M),
]


def losses(texts, *shapes, **limits):
    return cases(texts.replace("F.", "m.nn.functional."), *shapes, **limits)


LOSSES = [
    *losses("F.cross_entropy(a, ix(2, 0), label_smoothing=0.2); F.nll_loss(a, ix(2, 0))", M),
    *losses("F.cross_entropy(a, ix(-100, 1), a.new_tensor([1, 2, 3]), reduction='none')", M),
    *losses("F.mse_loss(a, b); F.l1_loss(a, b); F.huber_loss(a, b, 'none', 0.7)", M, M),
    *losses("F.smooth_l1_loss(a, b, beta=1.5); F.binary_cross_entropy_with_logits(a, b)", M, M),
    *losses("F.binary_cross_entropy_with_logits(a, b, pos_weight=b.new_tensor([1, 2, 3]))", M, M),
    *losses("F.binary_cross_entropy(a, b, reduction='sum')", M, M, low=0.1, high=0.9),
    *losses("F.embedding(ix(1, 0, 1)[None], a); F.embedding_bag(ix(1, 0, 1), a, ix(0, 1))", M),
]

CONVOLUTIONS = [
    *cases(
        "m.conv1d(a, b, c, 2, 1); m.conv_transpose1d(a, b, c, 2, 1, 1)", (2, 2, 5), (2, 2, 3), (2,)
    ),
    *cases("m.conv2d(a, b, None, 1, (1, 0), (2, 1), 2)", (1, 2, 4, 3), (4, 1, 2, 2)),
    *cases("m.nn.functional.unfold(a, 2, 1, 1); m.nn.functional.fold(a.mT, (2, 4), 2)", CUBE),
]

FOURIER = [
    *cases("m.fft.fft(a, 5, 1).imag; m.fft.ihfft2(a).imag; m.fft.irfft(m.fft.rfft(a), 3)", CUBE),
    *cases("m.fft.hfftn(a, (3, 5), norm='ortho'); m.fft.fftshift(a)", CUBE),
    *cases("a.stft(4, 2, window=b, return_complex=True).istft(4, 1, window=b + 3)", (9,), (4,)),
]


def functional(texts, *shapes):
    return cases(texts.replace("F.", "m.nn.functional."), *shapes)


IMAGE = (1, 2, 3, 4)
POOLING = [
    *functional("F.max_pool2d(a, 2, 1, 1); F.avg_pool2d(a, 2, 1, 1, False, False)", IMAGE),
    *functional("F.max_unpool1d(*F.max_pool1d_with_indices(a, 2), 2)", CUBE),
    *functional("F.interpolate(a, (2, 7), mode='bicubic')", IMAGE),
    *functional("F.pad(a, (2, 1), 'reflect'); F.pad(a, (2, -1), 'replicate')", CUBE),
    *functional("F.grid_sample(a, b, 'bicubic', 'reflection', False)", IMAGE, (1, 2, 2, 2)),
    *functional("F.grid_sample(a, b / 2, align_corners=True)", IMAGE, (1, 2, 2, 2)),
]

ATTENTION = [
    *functional("F.linear(a, b, b[:, 0]); F.linear(a, b[0]); F.linear(a[0, 0], b)", CUBE, (5, 4)),
    *functional("F.bilinear(a, a * a, b)", M, (2, 3, 3)),
    *functional("F.scaled_dot_product_attention(a, b, b * b, is_causal=True)", CUBE, (5, 4)),
]

COMPOSITES = [
    *cases("a.rot90(); m.std_mean(a, 1); m.var_mean(a); a.aminmax(dim=1); a.corrcoef()", M),
    *cases("a.quantile(0.3); a.quantile(b.sigmoid(), 1); a.cov(aweights=b.exp())", M, (3,)),
    *cases("a.logaddexp(b); m.logaddexp(a, a); m.cosine_similarity(a, b)", M, (3,)),
    *cases("m.cdist(a, b); m.cdist(a, b, 3); m.cdist(a, b, 2, 'use_mm_for_euclid_dist')", M, M),
    *cases("m.cdist(a, b, 1); m.cdist(b, a, 2, 'use_mm_for_euclid_dist')", CUBE, (3, 1, 2, 4)),
    *cases("a.chunk(2, axis=2); a.unbind(axis=1); a.select(axis=1, index=2)", CUBE),
    *cases("a.mT; a.mT.ravel(); a.unflatten(2, (2, -1)); a.swapaxes(0, 2); a.movedim(0, -1)", CUBE),
    *cases("a.broadcast_to((2, 2, 3)); a.tile(2); a.diff(); a.nan_to_num()", M),
    *cases("a.repeat_interleave(2, 0); a.repeat_interleave(ix(2, 0, 1), 1)", M),
    *cases("m.hstack([a, a * b]); m.vstack([a, b]); m.rsub(a, b, alpha=2)", M, (3,)),
    *cases("a * a.new_full((3,), 2) + a.new_ones(3) + a.new_zeros(3) + a.new_tensor(5)", M),
    *cases("m.meshgrid(a, b, indexing='xy')", (2,), (3,)),
    *cases("m.einsum('ijk,ij->kj', a, b); m.einsum('iij', a[:, :2]); a.__rmatmul__(b)", CUBE, M),
]

ACTIVATIONS = [
    *functional("F.gelu(a); F.gelu(a, approximate='tanh'); F.silu(a); F.mish(a); F.selu(a)", M),
    *functional("F.elu(a, 0.7); F.celu(a, 0.7); F.leaky_relu(a, 0.2); F.hardtanh(a)", M),
    *functional("F.elu_(a * 1, 0.7); F.leaky_relu_(a * 1, 0.2)", M),
    *functional("F.softplus(a, 2, 1); F.logsigmoid(a); F.softsign(a); F.threshold(a, 0.3, 2)", M),
    *functional("F.hardswish(a * 2); F.silu(a * 1, True)", M),
    *functional("F.hardshrink(a); F.softshrink(a); F.prelu(a, b)", M, (3,)),
]
NORMALIZATIONS = [
    *functional("F.layer_norm(a, (4,), b, c); F.rms_norm(a, (4,), b + c)", CUBE, (4,), (4,)),
    *functional("F.batch_norm(a, None, None, b, c, True)", CUBE, (3,), (3,)),
    *functional("F.group_norm(a, 2, b, c)", (3, 4, 2), (4,), (4,)),
    *functional("F.instance_norm(a, bias=b)", CUBE, (3,)),
    *functional("F.batch_norm(a, b.new_ones(3), b.new_ones(3) * 2, b)", CUBE, (3,)),
]

HOST_ONLY = [*LINALG, *FOURIER, *CONVOLUTIONS, *POOLING, *NORMALIZATIONS, *LOSSES, *ATTENTION]
OUT_OF_PLACE = [*POINTWISE, *ACTIVATIONS, *REDUCTIONS, *SHAPING, *INDEXING, *PRODUCTS, *COMPOSITES]
OUT_OF_PLACE += HOST_ONLY


def in_place_forms(case):
    """The same call in place: on a copy, and on a view, of which the whole base is then read."""
    found = re.fullmatch(r"a\.(\w+)\(([^.]*|[^a]*)\)", case.text)
    if not found or not hasattr(pyth.Tensor, f"{found[1]}_"):
        return []
    if (
        case.results(pyth, [pyth.ones(s, dtype=pyth.float64) for s in case.shapes])[0].shape
        != case.shapes[0]
    ):
        return []
    call = f"{found[1]}_({found[2]})"
    on_view = f"(lambda base: (base[..., 1].{call}, base))(m.stack([a * 2, a], -1))"
    return [case._replace(text=f"a.clone().{call}"), case._replace(text=on_view)]


CASES = [
    *OUT_OF_PLACE,
    *OTHER_POINTWISE,
    *(form for case in OUT_OF_PLACE for form in in_place_forms(case)),
]
