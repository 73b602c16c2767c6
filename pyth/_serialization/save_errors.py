"""The errors for what a format cannot hold."""

from __future__ import annotations

from typing import Any

import pyth
from pyth._serialization.tensors import is_foreign_tensor
from pyth._serialization.traversal import Paths

USE_PT = "save a .pt file, which keeps everything"


def type_name(value: Any) -> str:
    return f"{type(value).__module__}.{type(value).__name__}".removeprefix("builtins.")


def unsupported_type(value: Any, reason: str) -> TypeError:
    if isinstance(value, pyth.Tensor):
        hint = "detach() it, or use pickle"
    elif is_foreign_tensor(value):
        hint = "convert it with pyth.from_dlpack"
    elif hasattr(value, "state_dict"):
        hint = "save its state_dict()"
    else:
        hint = "save plain data in its place, such as a dict or a str, or use pickle"
    return TypeError(f"{reason} the type {type_name(value)}; {hint}")


def with_path(error: Exception, root: Any, values: list[Any]) -> Exception:
    """An error of `save`, with the path to the last of `values` that `root` holds."""
    paths = Paths(root)
    path = next(filter(None, map(paths.path, reversed(values))), "")
    kind = TypeError if isinstance(error, TypeError) else ValueError
    return kind(f"save: {f'at {path!r}, ' * bool(path)}{error}")


def densify_hint(tensor: pyth.Tensor) -> tuple[str, str]:
    """For a message: what a tensor is, and the method that makes it dense."""
    return ("sparse", "to_dense") if tensor.is_sparse else ("quantized", "dequantize")
