"""NumPy's protocols: `__array__`, `__array_function__`, `__array_priority__` and the like."""

from pyth._core.dtypes cimport dtype as DType
from pyth._core.runtime cimport install
from pyth._core.dispatch cimport grad_enabled
from pyth._core.tensor cimport Tensor, device_of
from pyth._core.version_counter cimport bump_version, watch_count

import sys

from pyth._core.declare import method


cdef extern from "Python.h":
    ctypedef struct PyFrameObject:
        pass

    PyFrameObject *PyEval_GetFrame()
    object code_of "(PyObject *)PyFrame_GetCode"(PyFrameObject *frame)


# These read no element, so they work on a tensor that cannot be converted to an array.
cdef tuple SHAPE_FUNCTIONS = ("ndim", "shape", "size")
# These mutate their first argument.
cdef tuple MUTATING = ("copyto", "fill_diagonal", "place", "put", "put_along_axis", "putmask")
cdef dict PARAMETERS = {}  # of the functions seen so far
# The `__array_priority__` of NumPy's scalars is -1e6, of memory maps -100, of plain arrays 0, and
# of masked arrays, which must keep their masks, 15.
cdef object BELOW_ARRAYS = -1000.0, ABOVE_PLAIN_ARRAYS = 1.0
# From Python 3.11, the arguments of BINARY_OP that stand for `+` to `^`.
cdef object PLAIN_OPERATORS = range(13)
cdef tuple SUBSCRIPTS = ("BINARY_SLICE", "BINARY_SUBSCR")
# A cache of one call site, for loops.
cdef object last_code = None, last_offset = None
cdef bint last_answer = False


@method
def numpy(Tensor self not None, *, force: bool = False) -> NDArray[Any]:
    """Return a NumPy array that shares this tensor's memory, and keeps it alive.

    The storage cannot be resized while the array, or any view of it, lives. A tensor that
    requires gradients needs `force=True`, `detach()` or `no_grad`. One on a GPU needs `force=True`,
    and is then copied. The array is read-only if the tensor is.
    """
    import numpy

    source = self.detach().cpu() if force else self if grad_enabled() else self.detach()
    return numpy.asarray(memoryview(source))


@method
def to_numpy(Tensor self not None) -> NDArray[Any]:
    """`numpy()`, under the name that matplotlib and others look for."""
    return self.numpy()


@method
def __array__(Tensor self not None, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
    # NumPy tries the buffer first, and swallows its errors. They are raised again from here.
    array = self.numpy()
    if dtype is None and not copy:
        return array
    if copy is False and array.dtype != dtype:
        raise ValueError(f"__array__: cannot convert {self.dtype} to {dtype} without a copy")
    return array.astype(array.dtype if dtype is None else dtype, copy=bool(copy))


cdef object tensors_to_arrays(value, list found, bint needs_elements):
    """An argument with arrays in place of its tensors, which are added to `found`."""
    if isinstance(value, Tensor):
        found.append(value)
        if needs_elements:
            return value.numpy()
        return sys.modules["numpy"].broadcast_to(False, tuple(value.shape))
    if not isinstance(value, (tuple, list)):
        return value
    cdef Py_ssize_t before = len(found)
    items = [tensors_to_arrays(item, found, needs_elements) for item in value]
    if len(found) == before:
        return value
    return tuple(items) if isinstance(value, tuple) else items


cdef tuple parameters_of(func):
    if func not in PARAMETERS:
        from inspect import signature

        try:
            PARAMETERS[func] = tuple(signature(func).parameters)
        except ValueError:  # older releases describe none of their compiled functions
            PARAMETERS[func] = ("dst",)
    return PARAMETERS[func]


cdef int bump_mutated(func, args, kwargs) except -1:
    """Bump the version counters of the tensors that a call mutates."""
    names = parameters_of(func)
    given = dict(zip(names, args), **kwargs)
    written = [given.get("out")]
    in_place = func.__name__ == "nan_to_num" and not given.get("copy", True)
    if in_place or func.__name__ in MUTATING or given.get("overwrite_input"):
        written.append(given.get(names[0]))
    for target in written:
        if isinstance(target, Tensor):
            bump_version((<Tensor>target).ref)
    return 0


@method(composite=True)
def __array_function__(
    Tensor self not None,
    func: Callable[..., Any],
    types: Iterable[type],
    args: Sequence[Any],
    kwargs: dict[str, Any],
) -> Any:
    # Otherwise np.max and the like call the method of their name, which has PyTorch's semantics.
    cdef list found = []
    cdef bint needs_elements = getattr(func, "__name__", None) not in SHAPE_FUNCTIONS
    arrays = tensors_to_arrays(args, found, needs_elements)
    cdef dict given = kwargs
    named = {key: tensors_to_arrays(value, found, needs_elements) for key, value in given.items()}
    if watch_count and found:
        bump_mutated(func, args, kwargs)
    # With nothing replaced, the function would only come back here.
    return (func if found else getattr(func, "_implementation", func))(*arrays, **named)


cdef bint is_at_plain_operator(PyFrameObject *caller) except -1:
    """Whether the caller's bytecode is a binary operator. Not in pandas, which needs an array."""
    global last_code, last_offset, last_answer
    code, offset = code_of(caller), (<object>caller).f_lasti
    if code is last_code and offset == last_offset:
        return last_answer
    from opcode import opname

    start = max(offset, 0)
    name, argument = opname[code.co_code[start]], code.co_code[start + 1]
    cdef bint answer
    if name == "BINARY_OP":
        answer = argument in PLAIN_OPERATORS
    else:
        answer = name.startswith(("BINARY_", "COMPARE_OP")) and name not in SUBSCRIPTS
    if str((<object>caller).f_globals.get("__name__")).startswith("pandas."):
        answer = False
    last_offset, last_answer, last_code = offset, answer, code
    return answer


def __array_priority__(Tensor self not None) -> float:
    """Makes NumPy defer `array + tensor` to the tensor, but not `array += tensor`."""
    # NumPy asks the same way for both, so only the caller's code can tell them apart. In doubt
    # NumPy does the work: left to the tensor, `+=` would rebind the name and not change the array.
    cdef PyFrameObject *caller = PyEval_GetFrame()
    return ABOVE_PLAIN_ARRAYS if caller != NULL and is_at_plain_operator(caller) else BELOW_ARRAYS


def __numpy_dtype__(self) -> Any:
    """NumPy's dtype of this name. `numpy.ma` passes it any array's `dtype`."""
    import numpy

    return numpy.dtype((<DType?>self)._name)


install(Tensor, "__array_priority__", property(__array_priority__))
install(DType, "__numpy_dtype__", property(__numpy_dtype__))


def __cuda_array_interface__(Tensor self not None) -> dict[str, Any]:
    """Describes a tensor on a GPU to CuPy, Numba and others. Do not resize it while they use it."""
    if device_of(self) == NULL:
        raise AttributeError("only a tensor on a GPU has __cuda_array_interface__")
    from pyth._interop.dlpack import cuda_array_interface

    return cuda_array_interface(self)


install(Tensor, "__cuda_array_interface__", property(__cuda_array_interface__))
