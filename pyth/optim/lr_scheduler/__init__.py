"""Schedules of learning rates. Call a scheduler's `step` after the optimizer's."""

from pyth.optim.lr_scheduler.base import *
from pyth.optim.lr_scheduler.base import _LRScheduler
from pyth.optim.lr_scheduler.combined import *
from pyth.optim.lr_scheduler.cycles import *
from pyth.optim.lr_scheduler.factors import *
from pyth.optim.lr_scheduler.plateau import *
from pyth.optim.optimizer import Optimizer
