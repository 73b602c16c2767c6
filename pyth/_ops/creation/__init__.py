"""Factories: `tensor`, `zeros`, `arange`, windows, `from_file`."""

from pyth._core.declare import declare_lazily
from pyth._ops.creation import constants, from_data, from_file  # type: ignore[attr-defined]

declare_lazily(
    "pyth._ops.creation.ranges",
    functions="arange linspace logspace range tril_indices triu_indices",
)
declare_lazily(
    "pyth._ops.creation.composites",
    functions="empty_permuted",
    methods="new_empty new_empty_strided new_full new_ones new_tensor new_zeros",
)
declare_lazily(
    "pyth._ops.creation.windows",
    functions="bartlett_window blackman_window hamming_window hann_window kaiser_window",
)
