"""Plots the log-mel spectrogram of a WAV file. It needs SciPy and Matplotlib."""

from __future__ import annotations

import argparse
import math
import struct
import sys
import warnings
from pathlib import Path

from matplotlib.figure import Figure
from scipy.io import wavfile

import pyth

WINDOW_SECONDS, HOP_SECONDS = 0.025, 0.010
BANDS = 64
FLOOR = 1e-10  # the least power, since silence has no logarithm


def read_mono(path: Path) -> tuple[pyth.Tensor, int]:
    """Return the mean of the channels, from -1 to 1, and the sample rate."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Chunk .* not understood")  # tags and the like
        rate, array = wavfile.read(path)
    stored = pyth.tensor(array)
    if stored.numel() == 0 or rate == 0:
        raise ValueError(f"it has {len(stored)} samples at {rate} Hz")
    samples = stored.double()  # float32 would leave rounding noise in the quiet bands
    if not stored.is_floating_point():
        limits = pyth.iinfo(stored.dtype)
        samples = (samples - limits.min) / ((limits.max - limits.min + 1) / 2) - 1
    if not samples.isfinite().all():
        raise ValueError("some samples are infinite or NaN")
    return samples.reshape(len(samples), -1).mean(1), rate


def mel_edges(rate: int) -> pyth.Tensor:
    """Return frequencies up to half the rate, evenly spaced on HTK's mel scale."""
    top = math.log1p(rate / 2 / 700)
    return 700 * pyth.linspace(0, top, BANDS + 2, dtype=pyth.float64).expm1()


def log_mel(samples: pyth.Tensor, rate: int) -> pyth.Tensor:
    """Return the power in decibels, by band and frame."""
    width, hop = max(round(rate * WINDOW_SECONDS), 2), max(round(rate * HOP_SECONDS), 1)
    size = 1 << width.bit_length()  # padded to a power of two
    window = pyth.hann_window(width, dtype=samples.dtype)
    spectra = samples.stft(size, hop, width, window, pad_mode="constant", return_complex=True)

    # Each band's weight rises from the centre of the band below, and falls to that of the next.
    bins = pyth.fft.rfftfreq(size, 1 / rate, dtype=samples.dtype)
    edges = mel_edges(rate)[:, None]
    below, centre, above = edges[:-2], edges[1:-1], edges[2:]
    weights = pyth.minimum((bins - below) / (centre - below), (above - bins) / (above - centre))
    return 10 * (weights.relu() @ spectra.abs().square()).clamp(min=FLOOR).log10()


def plot(decibels: pyth.Tensor, rate: int, seconds: float, title: str) -> Figure:
    figure = Figure(figsize=(10, 4), layout="constrained")
    axes = figure.subplots()
    loudest = max(decibels.max().item(), -20)
    image = axes.imshow(
        decibels.numpy(),
        origin="lower",
        aspect="auto",
        extent=(0, seconds, -0.5, BANDS - 0.5),
        vmin=loudest - 80,
        vmax=loudest,
    )
    bands, centres = range(0, BANDS, 9), mel_edges(rate)[1:].tolist()
    axes.set_yticks(bands, [f"{centres[band]:.0f}" for band in bands])
    axes.set(xlabel="Time (s)", ylabel="Frequency (Hz)")
    axes.set_title(title, parse_math=False)
    figure.colorbar(image, label="Power (dB)")
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sound", type=Path, help="a WAV file of PCM or float samples")
    parser.add_argument("image", type=Path, nargs="?", default="spectrogram.png")
    options = parser.parse_args()
    try:
        samples, rate = read_mono(options.sound)
    except (OSError, ValueError) as error:
        sys.exit(f"cannot use {options.sound}: {error}")
    except (struct.error, UnboundLocalError, ZeroDivisionError):  # how SciPy trips on these
        sys.exit(f"cannot use {options.sound}: its header is incomplete or damaged")
    decibels = log_mel(samples, rate)
    try:
        plot(decibels, rate, len(samples) / rate, options.sound.name).savefig(options.image)
    except (OSError, ValueError) as error:
        sys.exit(f"cannot write {options.image}: {error}")
    print(f"{BANDS} bands by {decibels.size(1)} frames, plotted in {options.image}")


if __name__ == "__main__":
    main()
