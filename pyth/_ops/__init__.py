"""The operations, a folder for each family. Families call each other only through `pyth`."""

from pyth._ops import (
    convolution,
    copy,
    creation,
    fft,
    indexing,
    linalg,
    pointwise,
    random,
    rearrange,
    reduction,
    shape,
    sorting,
)
