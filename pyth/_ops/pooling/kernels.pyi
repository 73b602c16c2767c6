from collections.abc import Sequence
from typing import Any

from pyth import Tensor
from pyth._ops.pooling.sizes import Ints

class Windows:
    @property
    def dims(self) -> int: ...

def per_dim(value: object, dims: int, least: int, name: str) -> tuple[int, ...]: ...
def sliding(
    input: Tensor,
    dims: int,
    kernel_size: Ints,
    stride: Ints | None,
    padding: Ints,
    dilation: Ints,
    ceil_mode: bool,
    count_padding: bool = False,
    divisor: int | None = None,
) -> Windows: ...
def resizing(
    input: Tensor,
    dims: int,
    size: Ints,
    kind: str = "area",
    factors: Sequence[float] | None = None,
    align_corners: bool | None = False,
    antialias: bool = False,
) -> Windows: ...
def window_maxima(input: Tensor, windows: Windows, with_indices: bool) -> Any: ...
def unpool(
    input: Tensor, indices: Tensor, shape: Sequence[int], dims: int, accumulate: bool
) -> Tensor: ...
def resample(input: Tensor, windows: Windows, transposed: bool) -> Tensor: ...
def add_borders(input: Tensor, widths: tuple[int, ...], mode: str) -> Tensor: ...
def sample_grid(
    input: Tensor,
    grid: Tensor,
    options: tuple[str, str, bool],
    orders: Sequence[int],
    spread_to: Sequence[int] | None,
) -> Tensor: ...
