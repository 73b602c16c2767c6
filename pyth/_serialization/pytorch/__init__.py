"""PyTorch's checkpoints, and the pickles in them."""
