"""Helpers of the tests that need a GPU, or the stand-in for one."""

import ctypes
import os

import pytest

import pyth
from support import seeded

IS_STAND_IN = "STAND_IN_FOLDER" in os.environ
IS_BRIEF = IS_STAND_IN and "STAND_IN_TAKES_ALL" not in os.environ

needs_two_gpus = pytest.mark.skipif(pyth.cuda.device_count() < 2, reason="needs two GPUs")
needs_real_gpu = pytest.mark.skipif(IS_STAND_IN, reason="too much for the stand-in")


def some(choices, count, *words):
    """All of them on a GPU. The stand-in compiles slowly, so there each test takes a few."""
    if not IS_BRIEF:
        return list(choices)
    return [choices[i] for i in seeded(*words).permutation(len(choices))[:count]]


def on_gpu(array):
    """A tensor with the values and strides of a NumPy array."""
    base = pyth.from_numpy(array)
    return pyth.empty(0, dtype=base.dtype, device="cuda").set_(
        base.storage().cuda(), 0, base.shape, base.stride()
    )


def fetched(tensor):
    assert tensor.is_cuda
    return tensor.detach().cpu().numpy()


class StandIn:
    """What the stand-in lets a test see and do."""

    def __init__(self):
        self.library = ctypes.CDLL("libcuda.so.1")
        self.planned = set()

    def calls(self, function):
        return self.library.stand_in_calls(function.encode())

    def fail(self, function, error):
        self.planned.add(function)
        self.library.stand_in_plan_error(function.encode(), error)

    def clear_errors(self):
        for function in self.planned:
            self.library.stand_in_plan_error(function.encode(), 0)

    def last_wait(self):
        """The stream that last waited, and the one that it waited for. 0 is the default."""
        self.library.stand_in_last_wait.restype = ctypes.POINTER(ctypes.c_size_t)
        return tuple(self.library.stand_in_last_wait()[:2])

    def is_registered(self, address):
        self.library.stand_in_is_registered.restype = ctypes.c_bool
        return self.library.stand_in_is_registered(ctypes.c_void_p(address))
