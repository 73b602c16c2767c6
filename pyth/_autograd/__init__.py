"""The graph, the backward pass and grad mode. Most of it loads on first use."""

from pyth._autograd import attributes, grad_mode
from pyth._core.declare import declare_lazily

declare_lazily("pyth._autograd.hooks", methods="register_hook register_post_accumulate_grad_hook")
