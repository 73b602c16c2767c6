# The other functions are described as members of `pyth`.
from pyth import Tensor

def linear(input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor: ...
