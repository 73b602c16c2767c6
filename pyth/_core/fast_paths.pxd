# A function that takes *args or **options spends a third of a small call on packing them. Its
# fast path takes the commonest calls as they arrive, and passes the rest to the function.

from cpython.object cimport PyObject
from cpython.pycapsule cimport PyCapsule_GetPointer, PyCapsule_New
from cpython.tuple cimport PyTuple_GET_SIZE

from pyth._core.engine cimport th_view
from pyth._core.shapes cimport small_int


cdef extern from "Python.h":
    object PyObject_Vectorcall(object, PyObject **, size_t, PyObject *)
    Py_ssize_t PyVectorcall_NARGS(size_t count_and_flag)
    PyObject **PySequence_Fast_ITEMS(object)


# CPython's vector call. The values of keywords follow the positional arguments.
ctypedef object (*VectorCall)(object, PyObject **, size_t, PyObject *)

cdef enum:
    MAX_PLAIN_SIZES = 8


cdef inline object fast_path(VectorCall entry):
    """What `operation` takes as its `fast_path`."""
    return PyCapsule_New(<void *>entry, "pyth.fast_path", NULL)


cdef inline VectorCall entry_of(capsule) except NULL:
    return <VectorCall>PyCapsule_GetPointer(capsule, "pyth.fast_path")


cdef inline bint read_plain_sizes(th_view *view, PyObject **sizes, Py_ssize_t count) noexcept:
    """Set the rank and sizes, if they are a few small ints or one tuple of such."""
    cdef int d
    if count == 1 and type(<object>sizes[0]) is tuple:
        count = PyTuple_GET_SIZE(<object>sizes[0])
        sizes = PySequence_Fast_ITEMS(<object>sizes[0])
    if not 0 < count <= MAX_PLAIN_SIZES:
        return False
    view.rank = count
    for d in range(count):
        if not small_int(<object>sizes[d], &view.dim[d].size):
            return False
    return True
