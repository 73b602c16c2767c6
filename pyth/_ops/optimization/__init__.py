"""The fused steps of `pyth.optim`, which loads them."""
