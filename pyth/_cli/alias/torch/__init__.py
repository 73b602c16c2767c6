"""pyth, under PyTorch's name. Each submodule is the very same object as pyth's."""

import sys as _sys

import pyth as _pyth
from pyth import _printed_name
from pyth._cli import torch_module as _torch_module


def __getattr__(name: str) -> object:
    from pyth._cli.stand_ins import MEMBERS

    if name == "multiprocessing" or f"torch.{name}" in MEMBERS:
        __import__(f"torch.{name}")
        return _sys.modules[f"torch.{name}"]
    raise AttributeError(f"pyth, which stands for torch here, has no attribute {name!r}")


def _assert(condition: object, message: str) -> None:
    if not condition:
        raise AssertionError(message)


_printed_name.package = "torch"
globals().update({name: value for name, value in vars(_pyth).items() if name[:2] != "__"})
__all__ = vars(_pyth)["__all__"]
# The release whose interface pyth follows, since scripts choose their code by it.
__version__ = _torch_module.Version(f"2.13.0+pyth.{_pyth.__version__}")
_sys.meta_path.insert(0, _torch_module.Submodules())  # type: ignore[arg-type]
