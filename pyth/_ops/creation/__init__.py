"""Factories: `tensor`, `zeros`, `arange`, windows, `from_file`."""

from pyth._core.declare import declare_lazily
from pyth._ops.creation import constants, from_data, from_file, ranges  # type: ignore[attr-defined]

declare_lazily(
    "pyth._ops.creation.composites",
    functions="empty_permuted",
    methods="new_empty new_empty_strided new_full new_ones new_tensor new_zeros",
)
declare_lazily(
    "pyth._ops.creation.windows",
    functions="bartlett_window blackman_window hamming_window hann_window kaiser_window",
)
