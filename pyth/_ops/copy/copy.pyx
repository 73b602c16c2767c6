"""Copies, casts and fills, and pinned memory."""

from cpython.sequence cimport PySequence_Check

from pyth._core cimport engine as th
from pyth._core.dtypes cimport as_dtype, dtype as DType
from pyth._core.elements cimport check_cast, is_array, nested_lists, only_element
from pyth._core.engine cimport th_device, th_dtype, th_view
from pyth._core.operands cimport converted, moved
from pyth._core.runtime cimport as_device, chosen_gpu, install, prepare_pinning
from pyth._core.shapes cimport has_format
from pyth._core.storage cimport Storage
from pyth._core.tensor cimport Tensor, assign, device_of, read
from pyth._core.tensor_options cimport parse_options
from pyth._core.writing cimport copy_paired, move_view
from pyth._interop.buffers cimport is_numpy_scalar

from pyth._core import options
from pyth._core.declare import inplace, method, operation
from pyth._core.dtypes import CAST_NAMES
from pyth._core.options import contiguous_format, preserve_format


cdef Tensor maybe_convert(
    Tensor source, th_dtype dtype, th_device *device, memory_format, bint non_blocking, str op
):
    """The tensor itself if it already has this dtype, device and format, otherwise a copy."""
    cdef th_view view
    if memory_format is None:
        memory_format = preserve_format
    read(source, &view)
    if dtype == view.dtype and device == th.th_view_device(&view):
        if memory_format is preserve_format or has_format(&view, memory_format, op):
            return source
    return moved(source, dtype, device, memory_format, non_blocking, op)


cdef inline Tensor cast(Tensor source, th_dtype dtype, memory_format, str op):
    return maybe_convert(source, dtype, device_of(source), memory_format, False, op)


@method(mutates="self")
def copy_(Tensor self not None, src: Operand, non_blocking: bool = False) -> Self:
    """Copy `src` into this tensor, casting its dtype and broadcasting its shape.

    The two may overlap: `src` is read as it was before the call. They may be on different devices,
    and with `non_blocking` a copy between a GPU and pinned memory returns before it is done.
    """
    cdef th_view dst, source
    cdef bint is_async = non_blocking
    if not isinstance(src, Tensor):
        if is_array(src) and not is_numpy_scalar(src):
            Tensor.__setitem__(self, Ellipsis, src)
            return self
        if PySequence_Check(src):
            raise TypeError(f"copy_: expected a tensor or a number, got {type(src).__name__}")
        assign(self, Ellipsis, src, "copy_")
        return self
    check_cast((<Tensor>src).ref.dtype, self.ref.dtype)
    read(self, &dst)
    read(src, &source)
    move_view(&dst, &source, is_async, "copy_")
    return self


cdef Tensor copy_flat(Tensor self, Tensor src):
    cdef th_view dst, source
    check_cast(src.ref.dtype, self.ref.dtype)
    read(self, &dst)
    read(src, &source)
    copy_paired(&dst, &source, "copy")
    return self


@method(mutates="self")
def copy(Tensor self not None, Tensor src not None) -> Self:
    """Copy by Torch7's rule: element counts must be equal, and shapes need not be.

    Each side is taken in its own row-major order. The dtype is cast.
    """
    return copy_flat(self, src)


@operation(method=True)
def clone(Tensor input not None, *, memory_format: memory_format = preserve_format) -> Tensor:
    """Return a copy in new memory. By default it keeps the memory format."""
    return converted(input, input.ref.dtype, memory_format, "clone")


@method
def contiguous(Tensor self not None, memory_format: memory_format = contiguous_format) -> Tensor:
    """Return this tensor if it is contiguous in `memory_format`, otherwise a copy that is."""
    if memory_format is preserve_format or memory_format is None:
        raise ValueError(f"contiguous: expected a specific memory format, got {memory_format}")
    return cast(self, self.ref.dtype, memory_format, "contiguous")


cdef dict parse_to_arguments(tuple target, dict given):
    """Add the positional arguments of `to`, whose first says which overload is meant."""
    names = ["dtype", "non_blocking", "copy"]
    if isinstance(target[0], Tensor):
        target = (target[0].device, target[0].dtype, *target[1:])
        names.insert(0, "device")
    elif target[0] is None or isinstance(target[0], (str, options.device)):
        names.insert(0, "device")
    if len(target) > len(names):
        raise TypeError(f"to: expected at most {names}, got {target}")
    for name, value in zip(names, target):
        if given[name] is not None and given[name] is not False:
            raise TypeError(f"to: got {name} twice, as {value!r} and {given[name]!r}")
        given[name] = value
    return given


@method
def to(
    Tensor self not None,
    *target: Any,
    dtype: DTypeLike | None = None,
    device: DeviceLike | None = None,
    layout: layout | None = None,
    non_blocking: bool = False,
    copy: bool = False,
    memory_format: memory_format = preserve_format,
) -> Tensor:
    """Return this tensor with another dtype, device or memory format.

    Call it as `to(dtype)`, `to(device)`, `to(device, dtype)` or `to(other_tensor)`. If nothing
    changes and `copy` is false, the result is this tensor itself. `non_blocking` is as in `copy_`.
    A lone int is a dtype code, so a device index needs `device=`.
    """
    if len(target) == 1 and dtype is None and type(target[0]) is DType:
        dtype = target[0]
    elif target:
        given = dict(dtype=dtype, device=device, non_blocking=non_blocking, copy=copy)
        given = parse_to_arguments(target, given)
        dtype, device, copy = given["dtype"], given["device"], given["copy"]
        non_blocking = given["non_blocking"]
    cdef bint is_async = non_blocking, must_copy = copy
    if layout is not None and layout is not options.strided:
        raise TypeError(f"to: expected the layout pyth.strided, got {layout!r}")
    cdef th_dtype type_num = self.ref.dtype if dtype is None else as_dtype(dtype, "to")
    cdef th_device *new_device = device_of(self) if device is None else as_device(device, "to")
    if must_copy:
        return moved(self, type_num, new_device, memory_format, is_async, "to")
    return maybe_convert(self, type_num, new_device, memory_format, is_async, "to")


@method
def cpu(Tensor self not None, memory_format: memory_format = preserve_format) -> Tensor:
    """Return this tensor if it is on the CPU and has `memory_format`, otherwise such a copy."""
    return maybe_convert(self, self.ref.dtype, NULL, memory_format, False, "cpu")


@method
def cuda(
    Tensor self not None,
    device: DeviceLike | None = None,
    non_blocking: bool = False,
    memory_format: memory_format = preserve_format,
) -> Tensor:
    """Return this tensor if it is on that GPU, otherwise a copy that is; see `to`.

    With no `device`, any GPU will do, and a copy goes to the first.
    """
    cdef th_device *gpu = chosen_gpu(device, device_of(self), "cuda")
    return maybe_convert(self, self.ref.dtype, gpu, memory_format, non_blocking, "cuda")


@method
def type_as(Tensor self not None, Tensor other not None) -> Tensor:
    """Return this tensor with the dtype and device of `other`; see `to`."""
    return maybe_convert(self, other.ref.dtype, device_of(other), preserve_format, False, "type_as")


@method(mutates="self")
def fill_(Tensor self not None, value: Tensor | Number) -> Self:
    """Set every element to `value`. A number that does not fit raises OverflowError."""
    if isinstance(value, Tensor) and value.ndim != 0:
        raise ValueError(f"fill_: expected a number or a 0-dim tensor, got {value.shape}")
    assign(self, Ellipsis, value, "fill_")
    return self


@method(mutates="self")
def zero_(Tensor self not None) -> Self:
    """Set every element to zero."""
    assign(self, Ellipsis, 0, "zero_")
    return self


@method
def item(Tensor self not None) -> Any:
    """Return the only element, as a Python number."""
    cdef th_view view
    read(self, &view)
    return only_element(&view, "item")


@method
def tolist(Tensor self not None) -> Any:
    """Return the elements as nested lists of Python numbers; a 0-dim tensor gives one number."""
    cdef th_view view
    read(self, &view)
    return nested_lists(&view)


@method
def is_pinned(Tensor self not None) -> bool:
    """Return whether the tensor is in pinned (page-locked) memory."""
    cdef th_view view
    read(self, &view)
    return view.storage != NULL and th.th_storage_is_page_locked(view.storage)


@method
def pin_memory(Tensor self not None) -> Tensor:
    """Return a copy in pinned memory, or this tensor if it is there already.

    With a GPU, this starts CUDA and its driver locks the pages. Otherwise it raises OSError if the
    system refuses to lock that much; see `ulimit -l`.
    """
    cdef th_view view
    if is_pinned(self):
        return self
    opts = parse_options("pin_memory", {})
    opts.pin_memory, opts.names = True, self.dim_names and self.names
    opts.describe_like(&view, self)
    return opts.create(&view).copy_(self)


@operation
def set_pinned_memory_allocator() -> None:
    """Allocate every later tensor in pinned memory, in the whole process."""
    prepare_pinning()
    th.th_page_lock_new_storages(True)


@operation
def set_default_allocator() -> None:
    """Undo `set_pinned_memory_allocator`. Memory that is pinned already stays so."""
    th.th_page_lock_new_storages(False)


cdef int install_on_storage(str name, function, str doc) except -1:
    function.__name__, function.__qualname__, function.__doc__ = name, f"Storage.{name}", doc
    return install(Storage, name, function)


cdef int check_source_dtype(source, DType element) except -1:
    if source.dtype is not element:
        raise TypeError(f"copy{element._legacy_name}: expected {element}, got {source.dtype}")
    return 0


def install_typed_methods(DType element, str cast_name):
    """Give tensors and storages `float()`, `copyFloat()` and the like for one dtype."""
    cdef str copy_name = f"copy{element._legacy_name}"

    def cast_tensor(
        Tensor self not None, *, memory_format: memory_format = preserve_format
    ) -> Tensor:
        return cast(self, element.type_num, memory_format, cast_name)

    def cast_storage(Storage self not None) -> Storage:
        return self.to(element)

    def copy_tensor(Tensor self not None, Tensor src not None) -> Self:
        check_source_dtype(src, element)
        return copy_flat(self, src)

    def copy_storage(Storage self not None, Storage src not None) -> Self:
        check_source_dtype(src, element)
        return self.copy_(src)

    cast_doc = f"Return the values as {element}, without a copy if the dtype is already that."
    copy_doc = f"Copy as `copy` does, from a source that must be {element}."
    cast_tensor.__doc__, copy_tensor.__doc__ = cast_doc, copy_doc
    method(cast_tensor, name=cast_name, variant_of=clone)
    install_on_storage(cast_name, cast_storage, cast_doc)
    if not element.is_complex:
        inplace(copy, name=copy_name)(copy_tensor)
        install_on_storage(copy_name, copy_storage, copy_doc)


def copy_any_storage(Storage self not None, Storage src not None) -> Self:
    return self.copy_(src)


install_on_storage("copy", copy_any_storage, "Copy and convert a storage of the same size.")
for each_dtype, each_name in CAST_NAMES.items():
    install_typed_methods(each_dtype, each_name)
