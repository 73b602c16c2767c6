"""Checks the options of the built-in optimizers."""

from __future__ import annotations

from typing import Any

from pyth import Tensor

NOT_NEGATIVE = ["lr", "eps", "weight_decay", "momentum", "alpha", "rho", "lr_decay"]
NOT_NEGATIVE += ["initial_accumulator_value", "momentum_decay"]

# The options that older versions of PyTorch did not save, and the values that they behaved as.
LATER_OPTIONS = {
    **dict.fromkeys(("amsgrad", "capturable", "centered", "decoupled_weight_decay"), False),
    **dict.fromkeys(("differentiable", "maximize", "nesterov"), False),
    **dict.fromkeys(("foreach", "fused")),
    "momentum": 0,
}


def as_number(value: Any, name: str) -> float:
    if isinstance(value, Tensor) and value.numel() != 1:
        raise ValueError(f"{name} must have one element, got shape {tuple(value.shape)}")
    if not hasattr(value, "__float__"):
        raise TypeError(f"{name} must be a number, got {value!r:.80}")
    return float(value)


def check_options(options: dict[str, Any]) -> None:
    for name in NOT_NEGATIVE:
        if name in options and not as_number(options[name], name) >= 0:
            raise ValueError(f"{name} must be at least 0, got {options[name]}")
    if options.get("rho", 0) > 1:
        raise ValueError(f"rho must be at most 1, got {options['rho']}")
    betas = options.get("betas", (0, 0))
    if len(betas) != 2 or not all(0 <= as_number(beta, "a beta") < 1 for beta in betas):
        raise ValueError(f"betas must be two numbers of at least 0 and below 1, got {betas}")
    refuse_differentiable(options)


def refuse_differentiable(options: dict[str, Any]) -> None:
    if options.get("differentiable"):
        raise NotImplementedError(
            "differentiable=True is not supported: autograd does not record an optimizer's step"
        )
