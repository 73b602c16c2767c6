"""Layers, losses and the other parts of neural networks."""

import sys as _sys

from pyth.nn import functional, init, utils
from pyth.nn.modules import *
from pyth.nn.parallel import DataParallel
from pyth.nn.parameter import Buffer, Parameter

# The star brought `modules.utils` under the same name.
globals()["utils"] = _sys.modules["pyth.nn.utils"]
