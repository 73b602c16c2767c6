"""The tensor classes. Only slots and properties are here; other modules install the methods."""

from cpython.number cimport PyIndex_Check
from cpython.object cimport PyObject, PyTypeObject
from cpython.ref cimport Py_INCREF
from cpython.sequence cimport PySequence_Check

from pyth._core cimport engine as th
from pyth._core.dtypes cimport default_tag, dtype_of, make_typed_classes, tag_of_class
from pyth._core.elements cimport only_element, store_element
from pyth._core.exports cimport export_buffer, release_buffer
from pyth._core.indexing cimport apply_key, basic_key
from pyth._core.runtime cimport check, install
from pyth._core.shapes cimport read_shape, sizes_of
from pyth._core.writing cimport copy_view, fill_view

from pyth._core import options


cdef extern from "Python.h":
    void Py_SET_TYPE(object instance, PyTypeObject *cls)


cdef object Size = options.Size

# Makes a tensor from (data, dtype), sharing memory where PyTorch's constructors do. It belongs to
# a higher module, which registers it.
cdef object tensor_builder


cdef void set_tensor_builder(builder) noexcept:
    global tensor_builder
    tensor_builder = builder


cdef class Tensor:
    """Tensor(*source)\n--\n
    A strided view of a storage.

    Ints, or a `Size`, give uninitialised elements of that shape; no arguments give an empty
    tensor. A storage, a tensor or a NumPy array of the same element type is shared. Nested
    sequences and other buffers are copied.

    Use `pyth.tensor` or a typed class such as `FloatTensor`; this one makes the default type.
    """

    def __init__(self, *source: Any) -> None:
        cdef int typed = tag_of_class(type(self), TYPED)
        cdef th.th_dtype tag = default_tag() if typed < 0 else <th.th_dtype>typed
        cdef th.th_tensor *made = construct(tag, source)
        if self.ref.tensor != NULL:
            th.th_tensor_release(made)
            raise TypeError("Tensor: this tensor has already been constructed")
        self.ref = th_ref(made, tag)
        if type(self) is Tensor:
            Py_INCREF(TYPED[<int>tag])
            Py_SET_TYPE(self, <PyTypeObject *>TYPED[<int>tag])

    def __dealloc__(self):
        if not keep_spare(self.ref):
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
        """The element type."""
        return dtype_of(self.ref.dtype)

    @property
    def device(self) -> device:
        """Where the memory is."""
        return options.CPU

    @property
    def layout(self) -> layout:
        """How the elements are stored."""
        return options.strided

    @property
    def itemsize(self) -> int:
        """The bytes in one element."""
        return th.th_item_size(self.ref.dtype)

    @property
    def nbytes(self) -> int:
        """The bytes that the elements would take if packed."""
        return self.numel() * self.itemsize

    @property
    def T(self) -> Tensor:
        """A view with the dimensions in reverse order."""
        cdef th_view view
        cdef int d
        read(self, &view)
        for d in range(view.rank // 2):
            th.th_view_transpose(&view, d, view.rank - 1 - d)
        return wrap(&view, "T")

    def __len__(self) -> int:
        cdef th_view view
        read(self, &view)
        if view.rank == 0:
            raise TypeError("a 0-dim tensor has no length and cannot be iterated; use item()")
        return view.dim[0].size

    def __iter__(self) -> Iterator[Tensor]:
        return map(self.__getitem__, range(len(self)))

    def __getitem__(self, key: Any) -> Tensor:
        cdef th_view view
        key = basic_key(key)
        read(self, &view)
        apply_key(&view, key)
        return wrap(&view, "index")

    def __setitem__(self, key: Any, value: Any) -> None:
        if type(value) is not float and type(value) is not int and not isinstance(value, Tensor):
            if PySequence_Check(value) and getattr(value, "ndim", 1) != 0:
                value = tensor_builder(value, dtype_of(self.ref.dtype))
        assign(self, basic_key(key), value, "index")

    def __delitem__(self, key: Never) -> None:
        raise TypeError("elements cannot be deleted from a tensor")

    def __bool__(self) -> bool:
        return bool(number_in(self, "bool"))

    def __float__(self) -> float:
        return float(number_in(self, "float"))

    def __int__(self) -> int:
        return int(number_in(self, "int"))

    def __index__(self) -> int:
        cdef th_view view
        read(self, &view)
        if th.th_is_floating(view.dtype) or th.th_view_count(&view) != 1:
            raise TypeError(
                "only an integer tensor of one element can be used as an int, "
                f"got {dtype_of(view.dtype)._name} of size {sizes_of(&view)}"
            )
        return int(only_element(&view, "index"))

    def __getbuffer__(self, Py_buffer *buffer, int flags):
        cdef th_view view
        read(self, &view)
        export_buffer(buffer, self, &view, flags)

    def __releasebuffer__(self, Py_buffer *buffer):
        release_buffer(buffer)

    def __repr__(self) -> str:
        from pyth._printing import tensor_repr

        return tensor_repr(self) if self.ref.tensor != NULL else "tensor(undefined)"

    def __format__(self, spec: str) -> str:
        if self.ref.tensor != NULL and self.ndim == 0:
            return format(number_in(self, "format"), spec)
        return object.__format__(self, spec)


cdef tuple TYPED = make_typed_classes(
    Tensor,
    "{name}(*source)\n--\n\n"
    "A `Tensor` of {dtype}, made from sizes, nested sequences, a storage or a buffer.",
)
TENSOR_CLASSES = TYPED


def method(function):
    """Install a function, whose first argument is a tensor, as a method too."""
    install(Tensor, function.__name__, function)
    return function


cdef object number_in(Tensor tensor, str op):
    cdef th_view view
    read(tensor, &view)
    return only_element(&view, op)


cdef inline bint is_size(value) except -1:
    return type(value) is int or (PyIndex_Check(value) and not PySequence_Check(value))


cdef th.th_tensor *construct(th.th_dtype tag, tuple source) except NULL:
    cdef th.th_tensor *made
    cdef th_view view
    cdef Tensor built
    if len(source) == 1 and type(source[0]) is Size:
        sizes = source[0]
    elif len(source) != 1 or is_size(source[0]):
        sizes = source or (0,)
    else:
        built = tensor_builder(source[0], dtype_of(tag))
        made, built.ref.tensor = built.ref.tensor, NULL
        return made
    th.th_view_init(&view, tag, NULL)
    read_shape(&view, sizes, "Tensor")
    return new_struct(&view, True, "Tensor")


# Most views die young, and three calls each to malloc and free would be half their cost. So a few
# dead structs of low rank are kept, with their arrays but no storage. The GIL guards them.
cdef enum:
    MOST_SPARES = 16
cdef th.th_tensor *spares[MOST_SPARES]
cdef int spare_count = 0


cdef inline bint keep_spare(th_ref ref) noexcept:
    global spare_count
    cdef th.th_storage *storage
    if spare_count == MOST_SPARES or not th.th_tensor_vacate(ref.tensor, &storage):
        return False
    spares[spare_count] = ref.tensor
    spare_count += 1
    th.th_storage_release(storage)
    return True


cdef inline th.th_tensor *new_struct(th_view *view, bint growing, str op) except NULL:
    global spare_count
    cdef th.th_tensor *made
    cdef th.th_status status
    if spare_count == 0:
        status = th.th_tensor_new_growing(&made, view) if growing else th.th_tensor_new(&made, view)
    else:
        spare_count -= 1
        made = spares[spare_count]
        if growing:
            status = th.th_tensor_assign_growing(made, view)
        else:
            status = th.th_tensor_assign(made, view)
        if status != TH_OK:
            th.th_tensor_release(made)
    check(status, op)
    return made


cdef tuple NO_ARGUMENTS = ()


cdef Tensor adopt_tensor(th_ref ref):
    """Wrap a tensor, taking over one reference to it even on failure."""
    cdef Tensor wrapper = None
    cls = TYPED[<int>ref.dtype]
    try:
        wrapper = <Tensor>(<PyTypeObject *>cls).tp_new(<type>cls, <PyObject *>NO_ARGUMENTS, NULL)
    finally:
        if wrapper is None:
            th.th_tensor_release(ref.tensor)
    wrapper.ref = ref
    return wrapper


cdef Tensor wrap(const th_view *view, str op):
    """A new tensor that shares the view's storage."""
    return adopt_tensor(th_ref(new_struct(<th_view *>view, False, op), view.dtype))


cdef Tensor allocate(th_view *view, str op):
    """A new tensor with the view's type, sizes and strides. Points the view at its new memory."""
    view.storage = NULL
    view.offset = 0
    return adopt_tensor(th_ref(new_struct(view, True, op), view.dtype))


cdef int assign(Tensor tensor, key, value, str op) except -1:
    """Write a number or a tensor to what a basic key picks out."""
    cdef th_view dst, src
    cdef th.th_element element
    cdef bint is_tensor = isinstance(value, Tensor)
    if not is_tensor:
        store_element(tensor.ref.dtype, &element, value, op)
    read(tensor, &dst)
    if key is not Ellipsis:
        apply_key(&dst, key)
    if not is_tensor:
        return fill_view(&dst, &element, op)

    read(value, &src)
    while src.rank > dst.rank and src.dim[0].size == 1:
        th.th_view_select(&src, 0, 0)
    if src.rank > 0:
        return copy_view(&dst, &src, op)
    check(th.th_view_check_reach(&src), op)
    th.th_convert_element(dst.dtype, &element, src.dtype, th.th_view_data(&src))
    return fill_view(&dst, &element, op)
