from collections.abc import Sequence

from pyth import Tensor

_Sizes = tuple[int, ...]
_Settings = tuple[_Sizes, _Sizes, _Sizes, int]

def per_dim(value: int | Sequence[int] | str, dims: int, least: int, name: str) -> _Sizes: ...
def count_windows(
    size: _Sizes, kernel: _Sizes, stride: _Sizes, padding: _Sizes, dilation: _Sizes
) -> _Sizes: ...
def check_operands(
    input: Tensor, weight: Tensor, bias: Tensor | None, groups: int, transposed: bool
) -> None: ...
def conv_output(
    input: Tensor, weight: Tensor, bias: Tensor | None, size: _Sizes, settings: _Settings
) -> Tensor: ...
def conv_input(
    output: Tensor, weight: Tensor, bias: Tensor | None, size: _Sizes, settings: _Settings
) -> Tensor: ...
def conv_weight(input: Tensor, output: Tensor, size: _Sizes, settings: _Settings) -> Tensor: ...
