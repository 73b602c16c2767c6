"""Libraries that follow the standard take pyth's tensors and return them."""

import pytest
from support import run_python
from support.pytorch import import_peer

import pyth

einops = import_peer("einops.array_api")

# SciPy reads SCIPY_ARRAY_API as it is imported, so these run in a process of their own.
PRELUDE = """
    import numpy as np, pyth

    def check(function, *arrays, tolerance=1e-9):
        found, expected = function(*map(pyth.tensor, arrays)), function(*arrays)
        assert isinstance(found, pyth.Tensor), (function, type(found))
        assert found.numpy().dtype == expected.dtype, (function, found.dtype)
        np.testing.assert_allclose(found.numpy(), expected, tolerance, tolerance)

    rng = np.random.default_rng(0)
    labels = np.arange(90) % 3
    x = rng.normal(size=(90, 6)) * np.arange(1, 7) + labels[:, None]
    y = x @ rng.normal(size=6) + rng.normal(size=90)
"""


def test_scikit_learn():
    program = """
    import sklearn
    from sklearn.decomposition import PCA
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis as LDA
    from sklearn.linear_model import Ridge

    sklearn.set_config(array_api_dispatch=True)
    for dtype, tolerance in ("float64", 1e-9), ("float32", 2e-3):
        x, y = x.astype(dtype), y.astype(dtype)
        for solver in "full", "covariance_eigh":
            pca = PCA(3, svd_solver=solver, whiten=True)
            check(lambda x: pca.fit(x).components_, x, tolerance=tolerance)
            check(lambda x: pca.inverse_transform(pca.fit_transform(x)), x, tolerance=tolerance)
        ridge = Ridge(solver="svd")
        check(lambda x, y: ridge.fit(x, y).predict(x), x, y, tolerance=tolerance)
        check(lambda x, y: ridge.fit(x, y).coef_, x, y, tolerance=tolerance)
        check(lambda x, y: LDA().fit(x, y).predict(x), x, labels)
        check(lambda x, y: LDA().fit(x, y).predict_proba(x), x, labels, tolerance=tolerance)
        check(lambda x, y: abs(LDA().fit_transform(x, y)), x, labels, tolerance=tolerance)
    """
    run_python(PRELUDE + program, SCIPY_ARRAY_API="1")


def test_scipy():
    program = """
    from scipy import cluster, fft, signal, special, stats

    for name in "erf expit ndtr log_ndtr i0e logsumexp softmax log_softmax".split():
        check(getattr(special, name), x)
    for function in stats.zscore, stats.skew, signal.hilbert, cluster.vq.whiten:
        check(function, x)
    check(special.gammaln, abs(x))
    check(special.xlogy, x, abs(x))
    check(lambda x: special.logsumexp(x, axis=1), x.astype("float32"), tolerance=1e-5)
    for name in "fft ifft rfft irfft hfft ihfft fftn rfftn fft2 dct fftshift".split():
        check(getattr(fft, name), x)
    check(lambda x: fft.irfft(fft.rfft(x, axis=0), axis=0), x.astype("float32"), tolerance=1e-5)
    """
    run_python(PRELUDE + program, SCIPY_ARRAY_API="1")


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        (lambda x: einops.rearrange(x, "a b c -> c (a b)"), lambda a: a.reshape(6, 4).T),
        (lambda x: einops.reduce(x, "a b c -> b", "max"), lambda a: a.max((0, 2))),
        (
            lambda x: einops.reduce(x, "a b (c 2) -> a c", "mean"),
            lambda a: a.reshape(2, 3, 2, 2).mean((1, 3)),
        ),
        (lambda x: einops.repeat(x, "a b c -> a b (c 2)"), lambda a: a.repeat(2, 2)),
        (
            lambda x: einops.unpack(*einops.pack([x, x[:, 0]], "a * c"), "a * c")[1],
            lambda a: a[:, 0],
        ),
    ],
)
def test_einops(call, expected):
    x = pyth.arange(24.0).view(2, 3, 4)
    assert isinstance(call(x), pyth.Tensor)
    assert call(x).tolist() == expected(x.numpy()).tolist()
