"""Factories: `tensor`, `zeros`, `arange`, windows, `from_file`."""

from pyth._ops.creation import composites, constants, from_data, from_file, ranges, windows  # type: ignore[attr-defined]
