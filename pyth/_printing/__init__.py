"""Tensors as text."""

from pyth._printing import api
