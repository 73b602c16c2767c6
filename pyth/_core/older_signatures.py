"""Calls from before PyTorch 1.5, which put scale factors ahead of the tensors that they scale."""

from __future__ import annotations

from typing import Any

from pyth import Tensor

# How many tensors each operation takes, and the keywords of its factors.
_SIGNATURES = {
    **dict.fromkeys(["add", "sub"], (2, ["alpha"])),
    **dict.fromkeys(["addcmul", "addcdiv"], (3, ["value"])),
    **dict.fromkeys(["addmm", "addmv", "addr", "addbmm", "baddbmm"], (3, ["beta", "alpha"])),
}


def modernize(name: str, args: list[Any]) -> tuple[list[Any], dict[str, Any]] | None:
    """For `add(a, 2, b)`, return `[a, b]` and `{"alpha": 2}`. For any newer call, return None."""
    tensor_count, keywords = _SIGNATURES.get(name.removesuffix("_"), (0, []))
    count = len(args) - tensor_count
    if not 0 < count <= len(keywords) or not isinstance(args[-1], Tensor):
        return None
    if "beta" in keywords and not isinstance(args[0], Tensor):  # `addmm(beta, input, ...)`
        args = [args[1], args[0], *args[2:]]
    return [args[0], *args[1 + count :]], dict(zip(keywords[:count], args[1:], strict=False))
