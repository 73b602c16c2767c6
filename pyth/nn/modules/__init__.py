"""The layers, in files that are named as in PyTorch, since programs import some by their path."""
