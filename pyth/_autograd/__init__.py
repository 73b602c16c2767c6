"""The graph, the backward pass and grad mode. Most of it loads on first use."""

from pyth._autograd import attributes, grad_mode
