"""Imports every family, each of which adds its classes to the table."""

from . import (
    activation,
    container,
    convolution,
    dropout,
    gradient,
    linear,
    normalization,
    pooling,
    recurrent,
    resizing,
    sequence,
    shape,
    table,
)
from .base import BUILDERS

FAMILIES = (
    *(activation, container, convolution, dropout, gradient, linear, normalization, pooling),
    *(recurrent, resizing, sequence, shape, table),
)
__all__ = ["BUILDERS", "FAMILIES"]
