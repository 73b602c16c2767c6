"""Methods that read or change a tensor's shape, strides and storage, but not its elements.

Those of ATen's C++ tensor handle come last: `defined`, `release`, `use_count`, `type` and so on.
"""

from pyth._core cimport engine as th
from pyth._core.arguments cimport read_dim
from pyth._core.dispatch cimport grad_enabled
from pyth._core.dtypes cimport as_dtype, default_dtype, dtype_object
from pyth._core.engine cimport th_view
from pyth._core.runtime cimport check
from pyth._core.shapes cimport (
    apply_format, as_long, existing_dim, has_format, read_shape, read_strides, shape_argument,
    sizes_of, strides_of
)
from pyth._core.storage cimport Storage, adopt_storage, new_storage, read_storage
from pyth._core.tensor cimport Tensor, device_of, is_tracked, read

from _weakref import getweakrefcount

import pyth
from pyth import _printed_name
from pyth._core.declare import method, operation
from pyth._core.namespace import public
from pyth._core.options import Size, contiguous_format, preserve_format
from pyth._core.storage import UntypedStorage


@method
def size(Tensor self not None, dim: int | None = None, *, axis: int | None = None) -> Any:
    """Return the shape as a `Size`, or the size of `dim`."""
    cdef th_view view
    cdef bint all_dims = dim is None and axis is None
    cdef long d = 0 if all_dims else read_dim(dim, axis, None, "size")
    read(self, &view)
    if all_dims:
        return Size(sizes_of(&view))
    return view.dim[existing_dim(d, view.rank, "size")].size


@method
def stride(Tensor self not None, dim: int | None = None, *, axis: int | None = None) -> Any:
    """Return the strides, in elements, or the stride of `dim`."""
    cdef th_view view
    cdef bint all_dims = dim is None and axis is None
    cdef long d = 0 if all_dims else read_dim(dim, axis, None, "stride")
    read(self, &view)
    if all_dims:
        return strides_of(&view)
    return view.dim[existing_dim(d, view.rank, "stride")].stride


@method
def dim(Tensor self not None) -> int:
    """Return the number of dimensions."""
    cdef th_view view
    read(self, &view)
    return view.rank


@operation(method=True)
def numel(Tensor input not None) -> int:
    """Return the number of elements."""
    cdef th_view view
    read(input, &view)
    return th.th_view_count(&view)


@method
def element_size(Tensor self not None) -> int:
    """Return the size of one element in bytes."""
    return th.th_item_size(self.ref.dtype)


@operation(method=True)
def is_floating_point(Tensor input not None) -> bool:
    """Return whether the dtype is a floating-point one."""
    return th.th_is_floating(input.ref.dtype)


@operation(method=True)
def is_complex(Tensor input not None) -> bool:
    """Return whether the dtype is a complex one."""
    return th.th_is_complex(input.ref.dtype)


@public
def is_tensor(obj: object) -> bool:
    """Return whether `obj` is a pyth tensor."""
    return isinstance(obj, Tensor)


@public
def is_storage(obj: object) -> bool:
    """Return whether `obj` is a pyth storage."""
    return isinstance(obj, (Storage, UntypedStorage))


cdef Storage ensure_storage(Tensor self):
    cdef th_view view
    cdef Storage created
    read(self, &view)
    if view.storage != NULL:
        th.th_storage_retain(view.storage)
        return adopt_storage(view.storage, view.dtype)
    # As in Torch7, an empty tensor has no storage until it needs one.
    created = new_storage(view.dtype, 0, "storage")
    view.storage = created.storage
    check(th.th_tensor_assign(self.ref.tensor, &view), "storage")
    return created


@method
def storage(Tensor self not None) -> Storage:
    """Return the storage that this tensor views."""
    return ensure_storage(self)


@method
def untyped_storage(Tensor self not None) -> UntypedStorage:
    """Return the memory that this tensor views, as bytes."""
    return ensure_storage(self).untyped()


@method
def storage_offset(Tensor self not None) -> int:
    """Return the offset of the first element in the storage, in elements."""
    cdef th_view view
    read(self, &view)
    return view.offset


@method
def data_ptr(Tensor self not None) -> int:
    """Return the address of the first element, or 0 if there is none. A resize may move it."""
    cdef th_view view
    read(self, &view)
    check(th.th_view_check_bounds(&view), "data_ptr")
    return <size_t>th.th_view_data(&view) if th.th_view_count(&view) else 0


@method
def is_contiguous(Tensor self not None, memory_format: memory_format = contiguous_format) -> bool:
    """Return whether the tensor is contiguous in `memory_format`."""
    cdef th_view view
    read(self, &view)
    return has_format(&view, memory_format, "is_contiguous")


@method
def is_set_to(Tensor self not None, Tensor tensor not None) -> bool:
    """Return whether both tensors have the same storage, offset, sizes and strides."""
    cdef th_view a, b
    read(self, &a)
    read(tensor, &b)
    return th.th_view_same(&a, &b) and (a.storage != NULL or self is tensor)


cdef int check_metadata_mutable(Tensor tensor, str op) except -1:
    if is_tracked(tensor) and (grad_enabled() or not tensor.is_leaf):
        raise RuntimeError(f"{op}: this tensor requires gradients; detach() it first")
    return 0


@method
def set_(
    Tensor self not None,
    source: Tensor | Storage | UntypedStorage | None = None,
    storage_offset: int = 0,
    size: Sequence[int] | None = None,
    stride: Sequence[int] | None = None,
) -> Self:
    """Make this tensor view `source`, a tensor or a storage of its dtype, or an untyped storage.

    With no source it becomes empty. With a `size` it takes that shape, `storage_offset` elements
    into the source, and a resizable storage grows to fit.
    """
    cdef th_view view, origin
    cdef long offset = as_long(storage_offset, "set_", "storage_offset")
    if size is not None:
        read_shape(&view, size, "set_")
        if stride is not None and not (type(stride) is tuple and len(stride) == 0):
            read_strides(&view, stride, "set_")
    elif offset != 0 or stride is not None:
        raise TypeError(f"set_: storage_offset {offset} and stride {stride} need a size too")
    if offset < 0:
        raise ValueError(f"set_: storage_offset cannot be negative, got {offset}")

    if type(source) is UntypedStorage:
        source = source._as_typed(self.dtype)
    check_metadata_mutable(self, "set_")
    if isinstance(source, Tensor) and is_tracked(source) and grad_enabled():
        raise RuntimeError("set_: the source requires gradients; detach() it first")
    read(self, &origin)
    if source is None and device_of(self) != NULL:
        source = new_storage(self.ref.dtype, 0, "set_").cuda(self.device)
    if source is None:
        th.th_view_of_storage(&origin, self.ref.dtype, NULL)
    elif isinstance(source, Tensor):
        ensure_storage(source)  # an empty tensor may have none to share yet
        read(source, &origin)
    elif isinstance(source, Storage):
        read_storage(source, &origin)
    else:
        raise TypeError(f"set_: expected a tensor or a storage, got {type(source).__name__}")
    if origin.dtype != self.ref.dtype:
        raise TypeError(f"set_: a tensor of {self.dtype} cannot view {dtype_object(origin.dtype)}")
    check(th.th_check_device(&origin, device_of(self)), "set_")

    if size is None:
        check(th.th_tensor_assign(self.ref.tensor, &origin), "set_")
    else:
        view.storage, view.dtype = origin.storage, origin.dtype
        view.offset = <object>origin.offset + offset
        check(th.th_tensor_assign_growing(self.ref.tensor, &view), "set_")
    self.dim_names = self.base = None
    return self


@method
def resize_(
    Tensor self not None,
    *sizes: Shape,
    size: Shape | None = None,
    memory_format: memory_format | None = None,
) -> Self:
    """Give this tensor a new shape over the same memory; its storage grows if it must.

    The strides become contiguous unless the shape is unchanged. New elements are uninitialized.
    """
    return resize(self, shape_argument(sizes, size, "resize_"), memory_format)


cdef Tensor resize(Tensor self, shape, memory_format):
    cdef th_view view, current
    if memory_format is preserve_format:
        raise ValueError("resize_: a new shape has no format to preserve")
    read_shape(&view, shape, "resize_")
    if memory_format is not None:
        apply_format(&view, memory_format, "resize_")
    if is_tracked(self) and (memory_format is not None or self.shape != sizes_of(&view)):
        check_metadata_mutable(self, "resize_")
    read(self, &current)
    if memory_format is None and th.th_view_same_shape(&view, &current):
        th.th_view_copy(&view, &current)
    view.storage, view.offset, view.dtype = current.storage, current.offset, current.dtype
    check(th.th_tensor_assign_growing(self.ref.tensor, &view), "resize_")
    if view.rank != current.rank:
        self.dim_names = None
    return self


@operation(method=True)
def resize_as_(
    Tensor self not None,
    Tensor the_template not None,
    *,
    memory_format: memory_format | None = None,
) -> Tensor:
    """Resize to the shape of another tensor; see `resize_`."""
    return resize(self, the_template.shape, memory_format)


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
        return f"{_printed_name.package}.{'cuda.' * self.is_cuda}{prefix}Tensor"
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
