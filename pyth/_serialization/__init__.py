"""Torch7's and PyTorch's files. Only `api` and `objects` load with the package."""
