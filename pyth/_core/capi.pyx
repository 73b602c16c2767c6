"""What native code sees of pyth: the capsule that extensions call through, and raw pointers."""

from cpython.object cimport PyObject
from cpython.pycapsule cimport PyCapsule_New
from libc.stdlib cimport free
from libc.string cimport strcmp
from posix.dlfcn cimport RTLD_NOW, dlopen, dlsym

from pyth._core cimport engine as th
from pyth._core.dispatch cimport grad_enabled
from pyth._core.dtypes cimport as_dtype, dtype_object
from pyth._core.generator cimport Generator
from pyth._core.runtime cimport install, raise_last_error
from pyth._core.shapes cimport as_long
from pyth._core.storage cimport Storage, adopt_storage
from pyth._core.tensor cimport Tensor, is_tracked, read, share_struct
from pyth._core.version_counter cimport bump_storage_version, bump_version

import pyth


cdef extern from "capi.h":
    enum: PYTH_ABI_VERSION, PYTH_SYMBOL_COUNT, PYTH_TENSOR, PYTH_STORAGE, PYTH_GENERATOR
    const char *PYTH_CAPSULE

    ctypedef struct pyth_api:
        void *find
        void *call_catching
        void *raise_caught
        void *native
        void *adopt
        void *declare_write


cdef extern from "Python.h" nogil:
    void *PyGILState_GetThisThreadState()
    int PyGILState_Ensure()
    void *PyEval_SaveThread()


cdef tuple KINDS = ("Tensor", "Storage", "Generator")
# It is loaded already, so this only finds its handle.
cdef void *library = dlopen(b"libTH.so.0", RTLD_NOW)


cdef void *find(const char *symbol) except NULL with gil:
    cdef void *address = dlsym(library, symbol)
    if address == NULL:
        raise ImportError(f"this pyth has no {symbol.decode()}; upgrade pyth")
    return address


cdef void keep_thread_state() noexcept nogil:
    """An exception lives in a thread state, which a foreign thread has only while it holds the GIL.

    So such a thread is given one for good, on its first error.
    """
    if PyGILState_GetThisThreadState() == NULL:
        PyGILState_Ensure()
        PyEval_SaveThread()


cdef int raise_caught(const char *symbol) except -1 nogil:
    keep_thread_state()
    with gil:
        return raise_last_error(symbol.decode())


cdef int refuse(PyObject *owner, int kind, const char *element) except -1 with gil:
    expected = element.decode() + KINDS[kind]
    if isinstance(<object>owner, getattr(pyth, expected)):
        raise ValueError(f"native: this {expected} was released, or never constructed")
    raise TypeError(f"native: expected a {expected}, got {type(<object>owner).__name__}")


cdef inline bint is_named(th.th_dtype dtype, const char *element) noexcept nogil:
    return strcmp(th.th_dtypes[<int>dtype].legacy_name, element) == 0


cdef int refuse_read_only(const char *op) except -1 with gil:
    raise ValueError(
        f"{op.decode()}: this memory is read-only, and C code could write to it; clone() it first"
    )


cdef inline int check_writable(const th.th_storage *storage, const char *op) except -1 nogil:
    if th.th_storage_is_read_only(storage):
        keep_thread_state()
        refuse_read_only(op)
    return 0


cdef th.th_tensor *checked_struct(th.th_ref ref, const char *op) except NULL nogil:
    """Native code indexes without checks, so it gets only a tensor that is safe to index."""
    cdef th.th_view view
    if th.th_tensor_read(&view, ref) or th.th_view_check_addressable(&view):
        raise_caught(op)
    check_writable(view.storage, op)
    return ref.tensor


cdef th.th_storage *checked_storage(th.th_storage *storage, th.th_dtype dtype) except NULL nogil:
    cdef th.th_view view
    th.th_view_of_storage(&view, dtype, storage)
    if th.th_view_device(&view) != NULL and th.th_view_check_on_host(&view):
        raise_caught(b"native")
    check_writable(storage, b"native")
    return storage


cdef void *native(PyObject *owner, int kind, const char *element) except NULL nogil:
    # Cython has checked the class, but lets None through.
    if owner != <PyObject *>None:
        if kind == PYTH_GENERATOR:
            return (<Generator>owner).state
        if kind == PYTH_STORAGE:
            if (<Storage>owner).storage != NULL and is_named((<Storage>owner).type_num, element):
                return checked_storage((<Storage>owner).storage, (<Storage>owner).type_num)
        elif (<Tensor>owner).ref.tensor != NULL and is_named((<Tensor>owner).ref.dtype, element):
            return checked_struct((<Tensor>owner).ref, b"native")
    keep_thread_state()
    refuse(owner, kind, element)


cdef Generator adopt_generator(th.THGenerator *state):
    cdef Generator made
    try:
        made = Generator(stream="torch7")
        made.state, state = state, made.state
    finally:
        free(state)
    return made


cdef object adopt(void *pointer, int kind, const char *element):
    """Wrap a struct, taking over one reference to it even on failure."""
    cdef int dtype = 0
    if pointer == NULL:
        raise ValueError("adopt: the pointer is NULL")
    if kind == PYTH_GENERATOR:
        return adopt_generator(<th.THGenerator *>pointer)
    while not is_named(<th.th_dtype>dtype, element):
        dtype += 1
    if kind == PYTH_STORAGE:
        return adopt_storage(<th.th_storage *>pointer, <th.th_dtype>dtype)
    try:
        return share_struct(th.th_ref(<th.th_tensor *>pointer, <th.th_dtype>dtype))
    finally:
        th.th_tensor_release(<th.th_tensor *>pointer)


def adopt_address(size_t address, str kind, str element):
    """`adopt` for pyth.ffi."""
    return adopt(<void *>address, KINDS.index(kind), element.encode())


def declare_write(target):
    cdef th.th_view view
    if isinstance(target, Storage):
        bump_storage_version((<Storage>target).storage)
        return
    if not isinstance(target, Tensor):
        raise TypeError(
            f"declare_write: expected a pyth tensor or storage, got {type(target).__name__}"
        )
    read(target, &view)  # raises for a tensor that has no struct
    if is_tracked(target) and grad_enabled():
        raise RuntimeError(unrecorded("declare_write", "this tensor"))
    bump_version((<Tensor>target).ref)


def unrecorded(op, subject):
    """The refusal of a tensor that requires gradients."""
    return (
        f"{op}: {subject} requires gradients, but native code is not recorded; detach() it, use "
        "no_grad(), or make the call in an autograd.Function"
    )


cdef int declare_write_on_any_thread(PyObject *target) except -1 nogil:
    keep_thread_state()
    with gil:
        declare_write(<object>target)
    return 0


cdef pyth_api table = pyth_api(
    <void *>find,
    <void *>th.th_catch,
    <void *>raise_caught,
    <void *>native,
    <void *>adopt,
    <void *>declare_write_on_any_thread,
)
api_1 = PyCapsule_New(&table, PYTH_CAPSULE, NULL)

# Cython fetches a method table for each class that has C methods. Ours are all inline, so any
# address will do.
for public_class in list(vars(pyth).values()):
    if isinstance(public_class, type) and issubclass(public_class, (Tensor, Storage, Generator)):
        install(public_class, "__pyx_vtable__", PyCapsule_New(&table, NULL, NULL))


def __getattr__(name):
    """An extension asks for abi_<version>_with_<count>_symbols as it is imported."""
    if not name.startswith("abi_"):
        raise AttributeError(name)
    version, symbols = [int(word) for word in name.split("_") if word.isdigit()]
    if version != PYTH_ABI_VERSION or symbols > PYTH_SYMBOL_COUNT:
        raise ImportError(
            f"this extension was built for pyth's ABI {version} with {symbols} C symbols, but the "
            f"installed pyth has ABI {PYTH_ABI_VERSION} with {PYTH_SYMBOL_COUNT}; upgrade "
            "pyth, or rebuild the extension against the installed one"
        )
    return object


cdef int check_c_dtype(th.th_dtype dtype, str op) except -1:
    if dtype > th.TH_BFloat16:
        raise TypeError(
            f"{op}: TH has no tensor of {dtype_object(dtype)}; "
            "use the tensor's buffer, or view() it as another dtype"
        )
    return 0


def cptr(Tensor self not None) -> int:
    """The address of the C struct, such as a THFloatTensor. It is a borrowed reference."""
    cdef th.th_view view
    read(self, &view)  # raises for a tensor that has no struct
    check_c_dtype(view.dtype, "cptr")
    return <size_t>checked_struct(self.ref, b"cptr")


def from_cptr(pointer: Any, dtype: DTypeLike) -> Tensor:
    """Return a tensor that retains the C struct at `pointer`, an int or a ctypes.c_void_p.

    The caller vouches for the address and the dtype, and keeps its own reference.
    """
    cdef th.th_dtype type_num = as_dtype(dtype, "from_cptr")
    check_c_dtype(type_num, "from_cptr")
    address = getattr(pointer, "value", pointer)
    cdef long number = 0 if address is None else as_long(address, "from_cptr", "the pointer")
    if number <= 0 or number % sizeof(void *):
        raise ValueError(f"from_cptr: {number:#x} cannot be the address of a tensor")
    return share_struct(th.th_ref(<th.th_tensor *>number, type_num))


install(Tensor, "cptr", property(cptr))
install(Tensor, "from_cptr", staticmethod(from_cptr))
