"""The tensor classes: their slots, and how their objects are made. The operations add methods."""

cimport cython
from cpython.number cimport PyIndex_Check
from cpython.object cimport PyObject, PyTypeObject, destructor, visitproc
from cpython.ref cimport Py_XDECREF
from cpython.sequence cimport PySequence_Check

from pyth._core cimport engine as th
from pyth._core.basic_indexing cimport apply_key, is_plain_key
from pyth._core.buffer_protocol cimport export_buffer, release_buffer
from pyth._core.dtypes cimport (
    become, default_dtype, dtype_object, dtype_of_class, make_typed_classes
)
from pyth._core.elements cimport check_cast, is_array, only_element, store_element
from pyth._core.runtime cimport check, check_self, device_object
from pyth._core.shapes cimport read_shape, sizes_of, small_int
from pyth._core.version_counter cimport watch_count
from pyth._core.writing cimport fill_view, move_view

from pyth._core import options


cdef extern from "Python.h":
    """
    static void pyth_set_fast_slots(PyObject *cls, void *call, void *dealloc, void *traverse)
    {
        ((PyTypeObject *)cls)->tp_vectorcall = (vectorcallfunc)call;
        ((PyTypeObject *)cls)->tp_dealloc = (destructor)dealloc;
        ((PyTypeObject *)cls)->tp_traverse = (traverseproc)traverse;
    }

    #define pyth_field_at(instance, offset) ((PyObject **)((char *)(instance) + (offset)))

    /* PyObject_Init, without its calls where they only serve debugging. */
    static inline PyObject *pyth_revive(PyObject *dead, PyTypeObject *cls)
    {
    #if defined(Py_REF_DEBUG) || defined(Py_TRACE_REFS) || defined(Py_GIL_DISABLED)
        PyObject_Init(dead, cls);
    #else
        Py_INCREF(cls);
        Py_SET_TYPE(dead, cls);
        Py_SET_REFCNT(dead, 1);
    #endif
        PyObject_GC_Track(dead);
        return dead;
    }
    """
    ctypedef struct TypeOffsets "PyTypeObject":
        Py_ssize_t tp_dictoffset, tp_weaklistoffset

    void set_fast_slots "pyth_set_fast_slots"(object cls, void *call, void *free, void *traverse)
    PyObject **field_at "pyth_field_at"(PyObject *instance, Py_ssize_t offset)
    object revive "pyth_revive"(PyObject *dead, PyTypeObject *cls)
    void PyObject_GC_UnTrack(void *instance)
    Py_ssize_t PyDict_GET_SIZE(PyObject *dict)
    Py_ssize_t Py_REFCNT(PyObject *instance)
    Py_ssize_t PyVectorcall_NARGS(size_t count_and_flag)


cdef tuple NO_ARGUMENTS = ()
cdef object Size = options.Size

# Makes a tensor from (data, dtype), sharing memory where PyTorch's constructors do. It belongs to
# a higher module, which registers it.
cdef object tensor_builder


cdef void set_tensor_builder(builder) noexcept:
    global tensor_builder
    tensor_builder = builder


# Advanced indexing, and the dispatched `__getitem__` and `__setitem__`. Also registered.
cdef object key_reader, key_writer, getitem_op, setitem_op


cdef void set_indexers(reader, writer, getitem, setitem) noexcept:
    global key_reader, key_writer, getitem_op, setitem_op
    key_reader, key_writer, getitem_op, setitem_op = reader, writer, getitem, setitem


# Every cycle passes through a dict or the like, and clearing that one breaks it.
@cython.no_gc_clear
cdef class Tensor:
    """Tensor(*source, size=None, device=None)\n--\n
    A strided view of a storage.

    Ints, or a `Size`, give uninitialized elements of that shape; no arguments give an empty
    tensor. A storage, a tensor or an array of the same dtype is shared. Nested
    sequences and other buffers are copied.

    Use `pyth.tensor` or a typed class such as `FloatTensor`; this one makes the default type,
    unless it is given a tensor.
    """

    def __init__(
        self, *source: Any, size: Sequence[int] | None = None, device: DeviceLike | None = None
    ) -> None:
        if size is not None:
            if source:
                raise TypeError(f"Tensor: got size {size} as well as other arguments")
            source = (Size(size),)
        cdef int typed = dtype_of_class(type(self), TYPED)
        cdef th.th_dtype dtype = default_dtype() if typed < 0 else <th.th_dtype>typed
        if typed < 0 and len(source) == 1 and isinstance(source[0], Tensor):
            dtype = (<Tensor>source[0]).ref.dtype
        cdef Tensor made = construct(dtype, source)
        if device is not None:
            made = made.to(device=device)
        if self.ref.tensor != NULL:
            raise TypeError("Tensor: this tensor has already been constructed")
        self.ref = made.ref
        made.ref.tensor = NULL
        self.base, self.autograd_meta = made.base, made.autograd_meta
        self.needs_grad, self.no_grad_view = made.needs_grad, made.no_grad_view
        if type(self) is Tensor:
            become(self, TYPED[<int>dtype])

    def __dealloc__(self):
        th.th_tensor_release(self.ref.tensor)

    @property
    def shape(self) -> Size:
        """The size of each dimension."""
        cdef th_view view
        read(self, &view)
        return Size(sizes_of(&view))

    @property
    def ndim(self) -> int:
        """The number of dimensions."""
        cdef th_view view
        read(self, &view)
        return view.rank

    @property
    def dtype(self) -> dtype:
        """The dtype."""
        return dtype_object(self.ref.dtype)

    @property
    def device(self) -> device:
        """Where the memory is."""
        return device_object(device_of(self))

    @property
    def layout(self) -> layout:
        """How the elements are stored."""
        return options.strided

    @property
    def is_cpu(self) -> bool:
        """Whether the memory is the host's."""
        return not self.is_cuda

    @property
    def is_cuda(self) -> bool:
        """Whether the memory is on a GPU."""
        return device_of(self) != NULL

    @property
    def is_mps(self) -> bool:
        """Always False: pyth has no backend for Apple's GPUs."""
        return False

    @property
    def is_meta(self) -> bool:
        """Always False: every tensor has memory."""
        return False

    @property
    def is_nested(self) -> bool:
        """Always False: every tensor has one shape."""
        return False

    @property
    def is_sparse(self) -> bool:
        """Whether the layout is sparse COO."""
        return False

    @property
    def is_quantized(self) -> bool:
        """Whether the dtype is a quantized one."""
        return False

    @property
    def names(self) -> tuple[str | None, ...]:
        """The name that a factory gave each dimension, or None. Views have none."""
        rank = self.ndim
        # C code can change the rank without Python's knowing.
        if self.dim_names is None or len(self.dim_names) != rank:
            return (None,) * rank
        return self.dim_names

    @property
    def itemsize(self) -> int:
        """The bytes in one element."""
        return th.th_item_size(self.ref.dtype)

    @property
    def nbytes(self) -> int:
        """The bytes that the elements take if contiguous."""
        return self.numel() * self.itemsize

    def __len__(self) -> int:
        cdef th_view view
        read(self, &view)
        if view.rank == 0:
            raise TypeError("a 0-dim tensor has no length and cannot be iterated; use item()")
        return view.dim[0].size

    def __iter__(self) -> Iterator[Tensor]:
        cdef Py_ssize_t count = len(self)
        # One node for all the slices keeps the cost of their gradients linear.
        return iter(self.unbind()) if is_tracked(self) else map(self.__getitem__, range(count))

    def __getitem__(self, key: Any) -> Tensor:
        if needs_dispatch(self):
            return getitem_op(self, key)
        cdef Tensor made = read_item(self, key)
        link_view(made, self, False)
        return made

    def __setitem__(self, key: Any, value: Any) -> None:
        if watch_count or needs_dispatch(self) or (
            is_tensor(<PyObject *>value) and needs_dispatch(value)
        ):
            setitem_op(self, key, value)
        else:
            write_item(self, key, value)

    def __delitem__(self, key: Never) -> None:
        raise TypeError("elements cannot be deleted from a tensor")

    def __bool__(self) -> bool:
        return bool(to_scalar(self, "bool"))

    def __float__(self) -> float:
        return float(to_real_scalar(self, "float"))

    def __complex__(self) -> complex:
        check_self(self, Tensor)
        return complex(to_scalar(self, "complex"))

    def __int__(self) -> int:
        return int(to_real_scalar(self, "int"))

    def __index__(self) -> int:
        cdef th_view view
        read(self, &view)
        # NumPy asks this first, and would take a mask of one element for index 0 or 1.
        cdef bint is_mask = view.dtype == th.TH_Bool and view.rank > 0
        if is_mask or th.th_is_inexact(view.dtype) or th.th_view_count(&view) != 1:
            raise TypeError(
                "only an integer tensor of one element can be used as an int, "
                f"got {dtype_object(view.dtype)} of shape {sizes_of(&view)}"
            )
        return int(only_element(&view, "index"))

    def __getbuffer__(self, Py_buffer *buffer, int flags):
        cdef th_view view
        read(self, &view)
        check_exportable(self, "buffer")
        export_buffer(buffer, self, &view, flags)

    def __releasebuffer__(self, Py_buffer *buffer):
        release_buffer(buffer)

    def __format__(self, spec: str) -> str:
        check_self(self, Tensor)
        if self.ref.tensor != NULL and self.ndim == 0:
            return format(to_scalar(self, "format"), spec)
        return object.__format__(self, spec)


cdef tuple TYPED = make_typed_classes(
    Tensor,
    "{name}(*source, size=None, device=None)\n--\n\n"
    "A `Tensor` of {dtype}, made from sizes, nested sequences, a storage or a buffer.",
)


cdef Tensor read_item(Tensor tensor, key):
    cdef th_view view
    if not is_plain_key(key):
        return key_reader(tensor, key)
    read(tensor, &view)
    apply_key(&view, key)
    return wrap(&view, "index")


cdef bint is_data(value) except -1:
    """Whether an assigned value is more than a number. A 0-dim array may have a graph or a mask."""
    if not (PySequence_Check(value) or is_array(value)):
        return False
    if getattr(value, "ndim", 1) != 0:
        return True
    return getattr(value, "requires_grad", None) is True or getattr(value, "mask", None)


cdef int write_item(Tensor tensor, key, value) except -1:
    if type(value) is not float and type(value) is not int and not isinstance(value, Tensor):
        if is_data(value):
            value = tensor_builder(value, dtype_object(tensor.ref.dtype), True)
    if is_plain_key(key):
        return assign(tensor, key, value, "index")
    key_writer(tensor, key, value)
    return 0


cdef int refuse_without_struct(Tensor tensor) except -1:
    if tensor.is_sparse:
        raise TypeError("a sparse tensor cannot be used here; convert it with to_dense()")
    if tensor.is_quantized:
        raise TypeError("a quantized tensor cannot be used here; convert it with dequantize()")
    if hasattr(tensor, "_squeezed"):  # see _interop/high_rank.py
        raise ValueError(
            f"the limit is {th.TH_MAX_RANK} dimensions; squeeze() or reshape() the tensor first"
        )
    raise ValueError("this tensor is undefined: it was released, or never constructed")


cdef int refuse_device(Tensor tensor, const th_device *device, str op) except -1:
    cdef th_view view
    read(tensor, &view)
    return check(th.th_check_device(&view, device), op)


cdef int refuse_read_only(Tensor tensor, str op) except -1:
    cdef th_view view
    read(tensor, &view)
    return check(th.th_view_check_writable(&view), op)


cdef int check_gradient_type(th.th_dtype dtype, str op) except -1:
    if not th.th_is_inexact(dtype):
        raise TypeError(
            f"{op}: only floating-point or complex types can require gradients: "
            f"{dtype_object(dtype)}"
        )
    return 0


cdef int check_exportable(Tensor tensor, str op) except -1:
    if is_tracked(tensor):
        raise RuntimeError(f"{op}: detach() a tensor that requires gradients before exporting it")
    return 0


cdef object to_scalar(Tensor tensor, str op):
    cdef th_view view
    read(tensor, &view)
    return only_element(&view, op)


cdef inline object to_real_scalar(Tensor tensor, str op):
    number = to_scalar(tensor, op)
    if type(number) is not complex:
        return number
    if number.imag != 0:
        raise TypeError(f"{op}: {number} has an imaginary part; take real or abs() first")
    return number.real


cdef bint share_root(Tensor a, Tensor b) noexcept:
    """Whether their storages are the same, or windows on the same."""
    cdef th.th_dtype dtype
    cdef th_storage *first = storage_of(a)
    cdef th_storage *second = storage_of(b)
    if first == NULL or second == NULL:
        return False
    return (th.th_window_root(first, &dtype) or first) == (
        th.th_window_root(second, &dtype) or second
    )


cdef inline bint is_size(value) except -1:
    return type(value) is int or (PyIndex_Check(value) and not hasattr(value, "__len__"))


cdef Tensor construct(th.th_dtype dtype, tuple source):
    cdef th_view view
    if len(source) == 1 and type(source[0]) is Size:
        sizes = source[0]
    elif len(source) != 1 or is_size(source[0]):
        sizes = source or (0,)
    elif isinstance(source[0], Tensor) and (<Tensor>source[0]).ref.dtype == dtype:
        return Tensor.__getitem__(source[0], Ellipsis)
    else:
        return tensor_builder(source[0], dtype_object(dtype))
    th.th_view_init(&view, dtype, NULL)
    read_shape(&view, sizes, "Tensor")
    return allocate(&view, "Tensor")


cdef object call_with_keywords(cls, PyObject **arguments, Py_ssize_t count, tuple names):
    cdef Py_ssize_t i
    values = [<object>arguments[i] for i in range(count + len(names))]
    return type.__call__(cls, *values[:count], **dict(zip(names, values[count:])))


cdef object call_typed_class(cls, PyObject **arguments, size_t count_and_flag, PyObject *keywords):
    """`FloatTensor(...)`, without going through __new__ and __init__."""
    cdef Py_ssize_t i, count = PyVectorcall_NARGS(count_and_flag)
    cdef th.th_dtype dtype = <th.th_dtype>dtype_of_class(cls, TYPED)
    cdef th_view view
    if keywords != NULL:
        return call_with_keywords(cls, arguments, count, <tuple>keywords)
    th.th_view_init(&view, dtype, NULL)
    for i in range(min(count, th.TH_MAX_RANK)):
        if not small_int(<object>arguments[i], &view.dim[i].size) or view.dim[i].size < 0:
            break
        view.rank += 1
    if count == 0 or view.rank != count:
        return construct(dtype, tuple([<object>arguments[i] for i in range(count)]))
    check(th.th_view_pack(&view), "Tensor")
    return allocate(&view, "Tensor")


cdef destructor free_fields = (<PyTypeObject *>Tensor).tp_dealloc


cdef inline PyObject *take_dict(PyObject *tensor) noexcept:
    cdef PyObject **field = field_at(tensor, (<TypeOffsets *>Tensor).tp_dictoffset)
    cdef PyObject *attributes = field[0]
    field[0] = NULL
    return attributes


cdef void free_tensor(PyObject *dead) noexcept:
    """Cython would empty the dict, though others may hold it, and recurse without a limit."""
    global streak
    cdef PyObject *attributes = take_dict(dead)
    streak = 0
    free_fields(dead)
    Py_XDECREF(attributes)


(<PyTypeObject *>Tensor).tp_dealloc = <destructor>free_tensor


cdef int traverse_typed(PyObject *tensor, visitproc visit, void *context) noexcept:
    """An instance of a heap type must show the collector its class, which `Tensor`'s do not."""
    return visit(<PyObject *>tensor.ob_type, context) or (<PyTypeObject *>Tensor).tp_traverse(
        tensor, visit, context
    )


cdef PyTypeObject *CLASSES[th.TH_DTYPE_COUNT]
for type_num, typed_class in enumerate(TYPED):
    CLASSES[type_num] = <PyTypeObject *>typed_class
    set_fast_slots(typed_class, <void *>call_typed_class, <void *>recycle, <void *>traverse_typed)


# Most views die young, and allocating their parts would be half their cost. So some dead tensor
# objects are kept, each with its struct and its empty dict but no storage. The GIL guards them.
cdef enum:
    MAX_FREE_LIST = 256
cdef PyObject *free_list[MAX_FREE_LIST]
cdef int free_count = 0


cdef inline bint holds_no_extras(PyObject *tensor) noexcept:
    """No names, weak references or attributes, and a dict that nothing else holds."""
    cdef TypeOffsets *cls = <TypeOffsets *>tensor.ob_type
    cdef PyObject *attributes = field_at(tensor, cls.tp_dictoffset)[0]
    return (
        (<Tensor>tensor).dim_names is None
        and field_at(tensor, cls.tp_weaklistoffset)[0] == NULL
        and attributes != NULL
        and Py_REFCNT(attributes) == 1
        and PyDict_GET_SIZE(attributes) == 0
    )


cdef void recycle(PyObject *dead) noexcept:
    """The deallocator of the typed classes."""
    global free_count
    cdef PyTypeObject *cls = dead.ob_type
    cdef th.th_storage *storage
    if (
        free_count < MAX_FREE_LIST
        and cls == CLASSES[<int>(<Tensor>dead).ref.dtype]
        and holds_no_extras(dead)
        and th.th_tensor_detach_storage((<Tensor>dead).ref.tensor, &storage)
    ):
        PyObject_GC_UnTrack(dead)
        # Letting go can run any code, which may use the free list, so this joins it last.
        th.th_storage_release(storage)
        if (<Tensor>dead).base is not None:
            (<Tensor>dead).base = None
        if (<Tensor>dead).autograd_meta is not None:
            (<Tensor>dead).autograd_meta = None
        if free_count < MAX_FREE_LIST:
            free_list[free_count] = dead
            free_count += 1
            Py_XDECREF(<PyObject *>cls)
            return
    free_tensor(dead)
    Py_XDECREF(<PyObject *>cls)


# Python 3.11 finds methods sooner on an object that has a dict, so a tensor starts with one. In a
# long streak of new tensors, such as a file's, memory matters more, and each waits until needed.
cdef enum:
    LONG_STREAK = 4096
cdef Py_ssize_t streak = 0  # of objects made since one was last freed


cdef Tensor new_object(PyTypeObject *cls):
    global streak
    made = cls.tp_new(<type>cls, <PyObject *>NO_ARGUMENTS, NULL)
    streak += 1
    if streak > LONG_STREAK:
        Py_XDECREF(take_dict(<PyObject *>made))
    return <Tensor>made


cdef inline Tensor new_handle(th.th_dtype dtype):
    """A tensor object whose struct is NULL, or a recycled one that must be assigned to."""
    global free_count
    cdef PyTypeObject *cls = CLASSES[<int>dtype]
    cdef Tensor made
    if free_count == 0:
        made = new_object(cls)
    else:
        free_count -= 1
        made = <Tensor>revive(free_list[free_count], cls)
    made.ref.dtype, made.needs_grad, made.no_grad_view = dtype, False, False
    return made


cdef Tensor wrap(const th_view *view, str op):
    """A new tensor that shares the view's storage."""
    cdef Tensor made = new_handle(view.dtype)
    if made.ref.tensor == NULL:
        check(th.th_tensor_new(&made.ref.tensor, view), op)
    else:
        check(th.th_tensor_assign(made.ref.tensor, view), op)
    return made


cdef Tensor allocate(th_view *view, str op):
    """A new tensor with the view's type, sizes and strides. Points the view at its new memory."""
    cdef Tensor made = new_handle(view.dtype)
    view.storage = NULL
    view.offset = 0
    if made.ref.tensor == NULL:
        check(th.th_tensor_new_growing(&made.ref.tensor, view), op)
    else:
        check(th.th_tensor_assign_growing(made.ref.tensor, view), op)
    if view.storage == NULL and th.th_is_inexact(view.dtype):
        # Even with no elements, a view needs a storage in common to follow its base's history.
        check(th.th_storage_new(&view.storage, view.dtype, 0), op)
        made.ref.tensor.storage = view.storage
    return made


cdef Tensor allocate_on_gpu(th_view *view, th_device *device, str op):
    """As `allocate`. Even an empty tensor gets a storage, since that is what has a device."""
    cdef Py_ssize_t extent
    view.offset = 0
    check(th.th_view_measure(view, &extent), op)
    check(th.th_storage_new_on(&view.storage, device, view.dtype, extent), op)
    try:
        return wrap(view, op)
    finally:
        th.th_storage_release(view.storage)


cdef Tensor share_struct(th_ref ref):
    """A tensor object that holds a new reference to an existing struct."""
    cdef Tensor made = new_handle(ref.dtype)
    th.th_tensor_retain(ref.tensor)
    th.th_tensor_release(made.ref.tensor)
    made.ref = ref
    return made


cdef int assign(Tensor tensor, key, value, str op) except -1:
    """Write a number or a tensor to what a basic index selects."""
    cdef th_view dst, src
    cdef th.th_element element
    cdef bint is_number = not isinstance(value, Tensor)
    if is_number:
        store_element(tensor.ref.dtype, &element, value, op)
    else:
        check_cast((<Tensor>value).ref.dtype, tensor.ref.dtype)
    read(tensor, &dst)
    if key is not Ellipsis:
        apply_key(&dst, key)
    if is_number:
        return fill_view(&dst, &element, op)

    read(value, &src)
    while src.rank > dst.rank and src.dim[0].size == 1:
        th.th_view_select(&src, 0, 0)
    if src.rank > 0 or th.th_view_device(&src) != NULL:
        return move_view(&dst, &src, False, op)
    check(th.th_view_check_on_host(&src), op)
    th.th_convert_element(dst.dtype, &element, src.dtype, th.th_view_data(&src))
    return fill_view(&dst, &element, op)
