"""The operations behind the layers, gathered from their families."""

from pyth._ops.linalg.linear import *
from pyth._ops.rearrange.padding import *
from pyth._ops.rearrange.shuffles import *
