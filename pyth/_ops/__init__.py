"""The operations, a folder for each family. Families call each other only through `pyth`."""

from pyth._ops import (
    convolution,
    copy,
    creation,
    embedding,
    fft,
    indexing,
    linalg,
    loss,
    normalization,
    pointwise,
    pooling,
    random,
    reduction,
    shape,
    sorting,
)
