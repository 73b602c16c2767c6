"""The operations behind the layers, gathered from their families."""

from pyth._ops.normalization.softmax import *
from pyth._ops.pointwise.activations import *
from pyth._ops.pointwise.randomized_relu import *
from pyth._ops.random.dropout import *
from pyth._ops.linalg.linear import *
from pyth._ops.rearrange.padding import *
from pyth._ops.rearrange.shuffles import *
from pyth._ops.convolution.convolutions import *
from pyth._ops.convolution.patches import *
