"""Storages over ranges of a mapped file."""

from pyth._core.dtypes cimport as_tag
from pyth._core.loans cimport borrow_storage
from pyth._core.storage cimport Storage

from pyth._core.storage import checked_window


def mapped_range(Storage mapping not None, offset, size, dtype):
    """Unlike a window, it is pickled, shared and watched for writes apart from the mapping."""
    cdef Storage lender = checked_window(mapping, offset, size, dtype)
    return borrow_storage(as_tag(dtype, "load"), lender.storage.data, size, lender, "load")
