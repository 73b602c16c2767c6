"""Optimizers, and in `lr_scheduler` the schedules of their learning rates."""

from pyth.optim import lr_scheduler
from pyth.optim.adadelta import Adadelta
from pyth.optim.adagrad import Adagrad
from pyth.optim.adam import Adam
from pyth.optim.adamax import Adamax
from pyth.optim.adamw import AdamW
from pyth.optim.lbfgs import LBFGS
from pyth.optim.nadam import NAdam
from pyth.optim.optimizer import Optimizer
from pyth.optim.radam import RAdam
from pyth.optim.rmsprop import RMSprop
from pyth.optim.sgd import SGD
from pyth.optim.sparse_adam import SparseAdam

__all__ = [
    "LBFGS",
    "SGD",
    "Adadelta",
    "Adagrad",
    "Adam",
    "AdamW",
    "Adamax",
    "NAdam",
    "Optimizer",
    "RAdam",
    "RMSprop",
    "SparseAdam",
    "lr_scheduler",
]
