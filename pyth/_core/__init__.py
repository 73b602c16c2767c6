"""Tensors, storages, dtypes and the dispatcher. Only what `pyth` exports is public."""

from pyth._core import capi
