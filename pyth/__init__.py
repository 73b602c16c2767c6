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
    extension,
    return_types,
    sparse,
)

# Not `multiprocessing`: loading it changes how tensors are sent, so that takes an explicit import.
_deferred.defer(
    "accelerator amp backends cuda distributed distributions ffi fft jit linalg mps "
    "nn optim random signal special testing torch7 utils version xpu"
)
_core.declare.declare_lazily("pyth.backends.cudnn", functions="_cudnn_init_dropout_state")
_core.declare.declare_lazily(
    "pyth._settings",
    functions="are_deterministic_algorithms_enabled autocast compile get_default_device "
    "get_float32_matmul_precision is_autocast_enabled set_default_device set_default_tensor_type "
    "set_float32_matmul_precision set_num_interop_threads use_deterministic_algorithms",
)

__version__ = "0.1.0"
__all__ = sorted(
    name
    for name, value in globals().items()
    if name[0] != "_" and not isinstance(value, type(_core))
)
