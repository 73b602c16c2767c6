"""`asarray`, which lets the caller choose between sharing and copying."""

from __future__ import annotations

import pyth
from pyth._core.arguments import as_bool
from pyth._core.declare import operation

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from pyth import DeviceLike, DTypeLike, Tensor


def _is_raw_buffer(obj: Any) -> bool:
    if hasattr(obj, "dtype"):
        return False
    try:
        memoryview(obj).release()
    except TypeError:
        return False
    return True


def _shared(obj: Any) -> Tensor:
    if getattr(obj, "requires_grad", None) is True:
        obj = obj.detach()
    if not hasattr(obj, "__dlpack__"):
        raise ValueError(f"copy is False, but a {type(obj).__name__} cannot be shared")
    try:
        return pyth.from_dlpack(obj)
    except BufferError as error:
        raise ValueError(f"copy is False, but this array cannot be shared ({error})") from None


@operation(composite=True)
def asarray(
    obj: Any,
    *,
    dtype: DTypeLike | None = None,
    device: DeviceLike | None = None,
    copy: bool | None = None,
    requires_grad: bool | None = None,
) -> Tensor:
    """Convert a tensor, an array, a DLPack capsule, a buffer, a number or nested sequences.

    Memory is shared if it can be. With `copy=True` it never is, and with `copy=False` whatever
    needs a copy raises ValueError. An untyped storage, or a buffer that is not an array, holds raw
    elements of `dtype`.
    """
    for name, flag in ("copy", copy), ("requires_grad", requires_grad):
        if flag is not None:
            as_bool(flag, "asarray", name)
    if isinstance(obj, pyth.UntypedStorage):
        raw = pyth.empty(0, dtype=pyth.uint8, device=obj.device).set_(obj)
        obj = raw.view(pyth.empty(0, dtype=dtype).dtype)
    elif _is_raw_buffer(obj):
        obj = pyth.frombuffer(obj, dtype=pyth.get_default_dtype() if dtype is None else dtype)
    elif type(obj).__name__ == "PyCapsule":
        obj = pyth.from_dlpack(obj)
    elif copy is False and not isinstance(obj, pyth.Tensor):
        obj = _shared(obj)

    if isinstance(obj, pyth.Tensor):
        if copy is False:
            place = obj.device if device is None else device
            wanted = pyth.empty(0, dtype=obj.dtype if dtype is None else dtype, device=place)
            if (wanted.dtype, wanted.device) != (obj.dtype, obj.device):
                raise ValueError(
                    f"copy is False, but {obj.dtype} on {obj.device} cannot be shared as "
                    f"{wanted.dtype} on {wanted.device}"
                )
        result = obj.to(device=device, dtype=dtype, copy=bool(copy))
    elif copy:
        result = pyth.tensor(obj, dtype=dtype, device=device)
    else:
        result = pyth.as_tensor(obj, dtype, device)
    if requires_grad is None or requires_grad == result.requires_grad:
        return result
    return result.requires_grad_() if requires_grad else result.detach()
