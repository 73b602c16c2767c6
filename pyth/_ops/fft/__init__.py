"""`pyth.fft`'s transforms, `stft` and `istft`. All load on first use."""

from pyth._core.declare import declare_lazily

declare_lazily("pyth._ops.fft.short_time", "istft stft")
