"""Lookups in tables of vectors, and `one_hot`. All load on first use."""

from pyth._core.declare import declare_lazily

declare_lazily("pyth._ops.embedding.lookup", functions="embedding")
