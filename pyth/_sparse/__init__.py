"""Sparse tensors. Each is a pair of dense ones, and most operations are dense ones on the pair."""
