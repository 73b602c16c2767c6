"""Tools for training."""

from pyth.utils import data
