"""The operations behind the layers, gathered from their families."""

import typing as _typing

from pyth._ops.attention.multi_head import *
from pyth._ops.attention.scaled_dot_product import *
from pyth._ops.convolution.convolutions import *
from pyth._ops.convolution.patches import *
from pyth._ops.embedding.bags import *
from pyth._ops.embedding.lookup import *
from pyth._ops.linalg.linear import *
from pyth._ops.loss.binary import *
from pyth._ops.loss.ctc import *
from pyth._ops.loss.margins import *
from pyth._ops.loss.multiclass import *
from pyth._ops.loss.regression import *
from pyth._ops.normalization.norms import *
from pyth._ops.normalization.softmax import *
from pyth._ops.pointwise.activations import *
from pyth._ops.pointwise.randomized_relu import *
from pyth._ops.pooling.averages import *
from pyth._ops.pooling.fractional import *
from pyth._ops.pooling.grids import *
from pyth._ops.pooling.interpolation import *
from pyth._ops.pooling.maxima import *
from pyth._ops.pooling.padding import *
from pyth._ops.pooling.unpooling import *
from pyth._ops.random.dropout import *
from pyth._ops.reduction.distances import *
from pyth._ops.shape.shuffles import *

if not _typing.TYPE_CHECKING:  # a type checker follows the imports, and cannot compute a list
    __all__ = sorted(name for name in globals() if name[0] != "_")
