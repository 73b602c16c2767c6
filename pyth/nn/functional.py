"""The operations behind the layers, gathered from their families."""

from pyth._ops.linalg.linear import *
