"""Layers, losses and the other parts of neural networks."""

import typing as _typing

from pyth.nn import functional as functional
from pyth.nn import init as init
from pyth.nn import modules as modules
from pyth.nn import parallel as parallel
from pyth.nn import utils as utils
from pyth.nn.modules import *
from pyth.nn.parallel import DataParallel as DataParallel
from pyth.nn.parameter import *

if not _typing.TYPE_CHECKING:  # a type checker follows the imports, and cannot compute a list
    __all__ = sorted([*modules.__all__, "Buffer", "DataParallel", "Parameter"])
    __all__ += ["functional", "init", "utils"]
