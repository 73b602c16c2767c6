"""For authors of native code: where libTH is, a kernel for every dtype, and in-place writes."""

from __future__ import annotations

import os
import sys

import pyth
from pyth._core import capi
from pyth._core.namespace import public

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

__all__ = ["declare_write", "elementwise"]
_PACKAGE = os.path.dirname(os.path.abspath(__file__))


def _is_pytorch_tensor(value: object) -> bool:
    peer = getattr(sys.modules.get("torch"), "Tensor", ())
    return peer is not pyth.Tensor and isinstance(value, peer)  # as it is under `pyth run`


def _check_no_grad(tensor: Any, op: str, subject: str) -> None:
    library = sys.modules["torch"] if _is_pytorch_tensor(tensor) else pyth
    if getattr(tensor, "requires_grad", None) is True and library.is_grad_enabled():
        raise RuntimeError(capi.unrecorded(op, subject))


def declare_write(target: Any) -> None:
    """Declare that native code writes in place to a tensor, pyth's or PyTorch's, or to a storage.

    This bumps its version counter, so a backward pass that saved any of its elements will raise. A
    tensor that requires gradients is refused in grad mode, so make the call before the write.
    """
    if _is_pytorch_tensor(target):
        _check_no_grad(target, "declare_write", "this tensor")
        sys.modules["torch"].autograd.graph.increment_version(target)
    else:
        capi.declare_write(target)


def elementwise(kernel: Callable[..., object]) -> Callable[..., pyth.Tensor]:
    """Turn `kernel(out, x, ...)`, which fills one flat buffer from another, into `f(x, ...)`.

    `f` takes any dense CPU tensor, and returns a new one of its shape and dtype. The kernel sees
    float16 and bfloat16 as float32, and bool as uint8. Other arguments are passed on as they are.
    """
    import functools  # which `import pyth` does not wait for

    name = kernel.__name__
    computed_as = {pyth.bool: pyth.uint8, pyth.float16: pyth.float32, pyth.bfloat16: pyth.float32}

    @functools.wraps(kernel)
    def apply(input: pyth.Tensor, /, *arguments: Any, **options: Any) -> pyth.Tensor:
        if not isinstance(input, pyth.Tensor):
            raise TypeError(f"{name}: expected a pyth tensor, got {type(input).__name__}")
        if input.is_cuda or input.is_sparse or input.is_quantized:
            raise TypeError(
                f"{name}: expected a dense, unquantized CPU tensor, got {input.dtype} with layout "
                f"{input.layout} on {input.device}"
            )
        _check_no_grad(input, name, "the input")
        computed = computed_as.get(input.dtype, input.dtype)
        flat = input.detach().to(computed).contiguous().view(-1)
        if flat.data_ptr() % flat.itemsize:
            flat = flat.clone()
        out = pyth.empty_like(flat)
        kernel(memoryview(out), memoryview(flat), *arguments, **options)
        return out.view(input.shape).to(input.dtype)

    del apply.__wrapped__  # or `inspect` would show the kernel's parameters
    return apply


@public
def get_include() -> str:
    """Return the folder to put on a compiler's include path, for `#include <TH/TH.h>`."""
    return os.path.join(_PACKAGE, "include")


@public
def get_library() -> str:
    """Return the path of the shared library, `libTH.so.0`."""
    return os.path.join(_PACKAGE, "lib", "libTH.so.0")
