from collections.abc import Sequence

from pyth import Tensor

class Settings:
    scale: float
    kept_scale: float
    is_causal: bool
    enable_gqa: bool
    def __init__(
        self, scale: float, kept_scale: float, is_causal: bool, enable_gqa: bool
    ) -> None: ...

def shape_of_scores(
    query: Tensor, key: Tensor, value: Tensor, attn_mask: Tensor | None, enable_gqa: bool
) -> tuple[int, ...]: ...
def attention(
    operands: Sequence[Tensor], mask: Tensor | None, kept: Tensor | None, settings: Settings
) -> Tensor: ...
def attention_backward(
    grad: Tensor,
    operands: Sequence[Tensor],
    mask: Tensor | None,
    kept: Tensor | None,
    output: Tensor,
    settings: Settings,
) -> list[Tensor]: ...
