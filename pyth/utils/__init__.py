"""Tools for training."""

from pyth.utils import checkpoint, data, hooks
