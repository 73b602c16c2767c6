"""Torch7's classes, written against PyTorch's API.

`torch_layers` runs these same files with PyTorch as `library`, so their imports of each other are
relative. Saved modules name their classes and attributes, so those cannot change.
"""

import pyth as library

__all__ = ["library"]
