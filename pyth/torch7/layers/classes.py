"""Imports every family, each of which adds its classes to the table."""

from . import (  # noqa: F401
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

__all__ = ["BUILDERS"]
