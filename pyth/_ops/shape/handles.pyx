"""The methods of ATen's C++ tensor handle: `defined`, `release`, `use_count`, `type` and so on."""

from pyth._core cimport engine as th
from pyth._core.dtypes cimport as_dtype, default_dtype, dtype_object
from pyth._core.tensor cimport Tensor, device_of

from _weakref import getweakrefcount

import pyth
from pyth._core.declare import method, operation


@operation
def undefined() -> Tensor:
    """Return an undefined tensor. Unlike an empty tensor, it has no shape, and using it raises."""
    cdef Tensor tensor = Tensor.__new__(Tensor)
    tensor.ref.dtype = default_dtype()
    return tensor


@method
def defined(Tensor self not None) -> bool:
    """Return whether this tensor is defined: neither `undefined()` nor released."""
    return self.ref.tensor != NULL


@method
def release(Tensor self not None) -> None:
    """Drop this tensor's reference now, leaving it undefined. Views and exports stay valid."""
    cdef th.th_tensor *struct_ptr = self.ref.tensor
    self.ref.tensor, self.needs_grad = NULL, False
    self.dim_names = self.base = self.autograd_meta = None
    th.th_tensor_release(struct_ptr)


@operation(composite=True)
def release_all(tensors: Iterable[Tensor]) -> None:
    """Release every tensor. If any item is not a tensor, none is released."""
    if isinstance(tensors, Tensor):
        raise TypeError("release_all: expected several tensors; one has release()")
    items = list(tensors)
    for item in items:
        if not isinstance(item, Tensor):
            raise TypeError(f"release_all: expected tensors, got {item!r:.80}")
    for item in items:
        Tensor.release(item)


@method
def use_count(Tensor self not None) -> int:
    """Return how many owners the C tensor has, not counting other views of its storage."""
    return 0 if self.ref.tensor == NULL else self.ref.tensor.refcount


@method
def weak_use_count(Tensor self not None) -> int:
    """Return the number of weak references plus one, or 0 if undefined."""
    return 0 if self.ref.tensor == NULL else getweakrefcount(self) + 1


@method
def scalar_type(Tensor self not None) -> int:
    """Return the dtype's integer code, which is accepted wherever a dtype is."""
    self.dim()  # raises if undefined
    return th.th_dtypes[<int>self.ref.dtype].code


@method
def get_device(Tensor self not None) -> int:
    """Return the device index, which is -1 for the CPU."""
    self.dim()  # raises if undefined
    return -1 if device_of(self) == NULL else device_of(self).index


@method
def options(Tensor self not None) -> dict[str, Any]:
    """Return the dtype, device and layout, as in `pyth.zeros(3, **t.options())`."""
    self.dim()  # raises if undefined
    return {"dtype": dtype_object(self.ref.dtype), "device": self.device, "layout": self.layout}


@method(name="type")
def type_name(Tensor self not None, dtype: Any = None, non_blocking: bool = False) -> Any:
    """Return the name of the typed class, such as "pyth.FloatTensor" or "pyth.cuda.FloatTensor".

    Given such a name or such a class, convert to its dtype and device. A dtype keeps the device.
    A name may start with "torch" in place of "pyth".
    """
    if dtype is None:
        prefix = dtype_object(self.ref.dtype)._legacy_name if self.ref.tensor != NULL else ""
        return f"pyth.{'cuda.' * self.is_cuda}{prefix}Tensor"
    named = dtype
    if isinstance(dtype, str):
        module, _, name = dtype.rpartition(".")
        if module in ("pyth.cuda", "torch.cuda"):
            return self.cuda().to(getattr(vars(pyth).get(name), "dtype", dtype))
        if module in ("", "pyth", "torch"):
            named = vars(pyth).get(name)
    is_typed_class = isinstance(named, type) and issubclass(named, Tensor) and named is not Tensor
    if is_typed_class:
        return self.to("cpu", named.dtype)
    return self.to(dtype_object(as_dtype(dtype, "type")))
