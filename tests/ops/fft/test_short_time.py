"""`stft` and `istft`, against PyTorch."""

import numpy as np
import pytest

import pyth

pytestmark = pytest.mark.filterwarnings("ignore:.*(window|length|return_complex):UserWarning")


def outcome(library, name, array, window, keywords):
    """The result and the gradients of both operands, or None if the call is refused."""
    leaves = [library.tensor(a, requires_grad=True) for a in (array, window) if a is not None]
    try:
        result = getattr(leaves[0], name)(window=[*leaves, None][1], **keywords)
    except (RuntimeError, ValueError):
        return None
    weights = np.random.default_rng(0).standard_normal(result.shape)
    gradients = library.autograd.grad(result, leaves, result.detach() * library.tensor(weights))
    return [(each.detach() * 1).numpy() for each in (result, *gradients)]


def agrees(torch, *call):
    """Whether it gives a result."""
    found, expected = outcome(pyth, *call), outcome(torch, *call)
    assert (found is None) == (expected is None), call
    for ours, theirs in zip(found or (), expected or (), strict=True):
        assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype), call
        np.testing.assert_allclose(ours, theirs, atol=1e-9, err_msg=str(call))
    return found is not None


def framings(count):
    rng = np.random.default_rng(0)

    def pick(*choices):
        return choices[rng.integers(len(choices))]

    def values(shape, is_complex):
        real, imaginary = rng.uniform(0.5, 2, (2, *shape))
        return real + 1j * imaginary if is_complex else real

    for _ in range(count):
        size = pick(2, 5, 8, 9, 16)
        width = pick(None, size, max(size - 4, 1), size - 1)
        keywords = {
            "n_fft": size,
            "hop_length": pick(None, 1, 2, 3, 7),
            "win_length": width,
            "center": pick(True, False),
            "normalized": pick(True, False),
            "onesided": pick(None, None, True, False),
        }
        yield pick, values, pick(None, *(values((width or size,), c) for c in (0, 0, 1))), keywords


def test_stft(torch):
    results = 0
    for pick, values, window, keywords in framings(400):
        keywords["pad_mode"] = pick("reflect", "constant", "replicate", "circular")
        keywords["return_complex"] = pick(True, True, False, None)
        if (keywords["n_fft"] - (keywords["win_length"] or keywords["n_fft"])) % 2 == 0:
            keywords["align_to_window"] = pick(None, None, True)
        signal = values((*pick((), (2,)), pick(4, 8, 21, 40)), pick(0, 0, 1))
        results += agrees(torch, "stft", signal, window, keywords)
    assert results > 100


def test_istft(torch):
    results = 0
    for pick, values, window, keywords in framings(500):
        size, frames = keywords["n_fft"], pick(2, 3, 12)
        keywords["length"] = pick(None, None, 3, 50)
        keywords["return_complex"] = pick(False, False, True)
        spectra = values((*pick((), (2,)), pick(size, size // 2 + 1), frames), True)
        results += agrees(torch, "istft", spectra, window, keywords)
    assert results > 50


@pytest.mark.parametrize("dtype", [pyth.float32, pyth.float16])
def test_a_long_signal_survives_the_round_trip(dtype):
    signal = pyth.tensor(np.random.default_rng(0).standard_normal((2, 30_001)), dtype=dtype)
    window = pyth.hann_window(400, dtype=dtype)
    spectra = signal.stft(512, 160, 400, window, return_complex=True)
    assert (spectra.shape, spectra.dtype) == ((2, 257, 188), pyth.complex64)
    restored = spectra.istft(512, 160, 400, window, length=30_001)
    np.testing.assert_allclose(restored.numpy(), signal.float().numpy(), atol=1e-5)


def test_an_empty_batch():
    spectra = pyth.stft(pyth.ones(0, 20), 8, return_complex=True)
    assert (spectra.shape, spectra.istft(8).shape) == ((0, 5, 11), (0, 20))


@pytest.mark.parametrize(
    ("call", "error", "text"),
    [
        ("x.stft(8)", ValueError, "return_complex must be given"),
        ("x.long().stft(8)", TypeError, "pyth.int64"),
        ("x.stft(8, window=x)", ValueError, r"shape \(8,\).*got \(20,\)"),
        ("x.stft(8, pad_mode='wrap')", ValueError, "pad_mode must be one of"),
        ("x.stft(40)", ValueError, r"at least 21 samples, got shape \(20,\)"),
        ("x.to_sparse().stft(8)", TypeError, "sparse"),
        ("x.istft(8)", TypeError, "must be complex"),
        ("z.istft(10)", ValueError, r"expected 6 frequencies.*\(5, 3\)"),
        ("z.istft(8, window=pyth.hann_window(8), center=False)", RuntimeError, "add up to only 0"),
    ],
)
def test_bad_arguments(call, error, text):
    with pytest.raises(error, match=text):
        eval(call, {"pyth": pyth, "x": pyth.ones(20), "z": pyth.ones(5, 3, dtype=pyth.complex64)})
