"""Sparse COO tensors: dense indices and values, on which most operations are dense ones."""
