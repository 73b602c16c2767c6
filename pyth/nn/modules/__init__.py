"""The layers, in files that are named as in PyTorch, since programs import some by their path."""

import typing as _typing

from pyth.nn.modules.activation import *
from pyth.nn.modules.attention import *
from pyth.nn.modules.batchnorm import *
from pyth.nn.modules.channelshuffle import *
from pyth.nn.modules.container import *
from pyth.nn.modules.conv import *
from pyth.nn.modules.distance import *
from pyth.nn.modules.dropout import *
from pyth.nn.modules.flatten import *
from pyth.nn.modules.fold import *
from pyth.nn.modules.instancenorm import *
from pyth.nn.modules.linear import *
from pyth.nn.modules.loss import *
from pyth.nn.modules.module import Module as Module
from pyth.nn.modules.normalization import *
from pyth.nn.modules.padding import *
from pyth.nn.modules.pixelshuffle import *
from pyth.nn.modules.pooling import *
from pyth.nn.modules.rnn import *
from pyth.nn.modules.sparse import *
from pyth.nn.modules.transformer import *
from pyth.nn.modules.upsampling import *

if not _typing.TYPE_CHECKING:  # a type checker follows the imports, and cannot compute a list
    __all__ = sorted(name for name in globals() if name[0].isupper())
