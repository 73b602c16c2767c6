"""Runs the networks of Torch7 files, as modules of pyth or of PyTorch."""

from pyth.torch7._conversion import to_module
from pyth.torch7._saved_layer import SavedLayer
from pyth.torch7._state import carry_state, reset_state

__all__ = ["SavedLayer", "carry_state", "reset_state", "to_module"]
