"""Small, fast tensors with PyTorch's semantics, on a C core compatible with Torch7's TH."""

# Each package puts its own names here as it is imported.
from pyth import (
    _autograd,
    _core,
    _deferred,
    _interop,
    _ops,
    _printing,
    _quantized,
    _serialization,
    _sparse,
    array_api,
    autograd,
    backends,
    cuda,
    extension,
    ffi,
    fft,
    linalg,
    return_types,
    signal,
    sparse,
    special,
)

_deferred.defer("nn", "optim", "utils")

__version__ = "0.1.0"
__all__ = sorted(
    name
    for name, value in globals().items()
    if name[0] != "_" and not isinstance(value, type(_core))
)
