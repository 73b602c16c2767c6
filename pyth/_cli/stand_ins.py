"""Submodules that programs import at the top and seldom need. They exist only under `pyth run`."""

from __future__ import annotations

import contextlib
import enum
import warnings
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, NoReturn

import pyth


def _refused(module: str, names: str) -> dict[str, Callable[..., NoReturn]]:
    def refusal(name: str) -> Callable[..., NoReturn]:
        def refuse(*args: object, **kwargs: object) -> NoReturn:
            raise NotImplementedError(f"pyth, which stands for torch here, has no {name}")

        return refuse

    return {name: refusal(f"{module}.{name}") for name in names.split()}


def _no_effect(*args: object, **kwargs: object) -> contextlib.nullcontext[None]:
    return contextlib.nullcontext()


class SummaryWriter(contextlib.nullcontext[Any]):
    def __init__(self, *args: object, **kwargs: object) -> None:
        super().__init__(self)
        warnings.warn("pyth has no TensorBoard writer, so nothing is logged", stacklevel=2)

    def __getattr__(self, name: str) -> object:
        if name.startswith("add_") or name in ("close", "flush"):
            return _no_effect
        raise AttributeError(f"pyth's SummaryWriter has no attribute {name!r}")


_COMPILER = {
    **dict.fromkeys(["allow_in_graph", "compile", "disable"], pyth.compile),
    "is_compiling": lambda: False,
}
_BACKENDS = "MATH FLASH_ATTENTION EFFICIENT_ATTENTION CUDNN_ATTENTION"

MEMBERS: dict[str, dict[str, Any]] = {
    "torch._dynamo": {**_COMPILER, "config": SimpleNamespace()},
    "torch.compiler": _COMPILER,
    "torch.functional": {name: vars(pyth)[name] for name in ("Tensor", "einsum", "norm")},
    "torch.hub": _refused("hub", "download_url_to_file load load_state_dict_from_url"),
    "torch.nn.attention": {
        "SDPBackend": enum.Enum("SDPBackend", _BACKENDS),
        "sdpa_kernel": _no_effect,
    },
    "torch.nn.common_types": {
        f"_size_{rank}_t": int | tuple[int, ...] for rank in (1, 2, 3, 4, 5, 6, "any")
    },
    "torch.onnx": {**_refused("onnx", "export"), "is_in_onnx_export": lambda: False},
    "torch.serialization": dict.fromkeys(["add_safe_globals", "safe_globals"], _no_effect),
    "torch.types": {"Device": pyth.device | str | int | None, "Number": int | float | bool},
    "torch.utils.model_zoo": _refused("utils.model_zoo", "load_url"),
    "torch.utils.tensorboard": {"SummaryWriter": SummaryWriter},
}
