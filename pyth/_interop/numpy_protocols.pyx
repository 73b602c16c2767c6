"""How NumPy, and the libraries that follow it, see a tensor: as the array of its elements."""

from pyth._core.dtypes cimport dtype as ElementType
from pyth._core.runtime cimport install
from pyth._core.tensor cimport Tensor
from pyth._core.version_counter cimport bump_version, watch_count

import sys

from pyth._core.declare import method


cdef extern from "Python.h":
    ctypedef struct PyFrameObject:
        pass

    PyFrameObject *PyEval_GetFrame()
    object code_of "(PyObject *)PyFrame_GetCode"(PyFrameObject *frame)


# These read no element, so they serve a tensor that has no array.
cdef tuple SHAPE_FUNCTIONS = ("ndim", "shape", "size")
# These change their first argument.
cdef tuple WRITERS = ("copyto", "fill_diagonal", "place", "put", "put_along_axis", "putmask")
cdef dict PARAMETERS = {}  # of the functions seen so far
# NumPy's scalars have -1e6, memory maps -100, plain arrays 0 and masked ones, which must keep their
# masks, 15.
cdef object BELOW_ARRAYS = -1000.0, ABOVE_PLAIN_ARRAYS = 1.0
# From Python 3.11, the arguments of BINARY_OP that stand for `+` to `^`.
cdef object PLAIN_OPERATORS = range(13)
cdef tuple SUBSCRIPTS = ("BINARY_SLICE", "BINARY_SUBSCR")
# A loop asks again and again from one place.
cdef object last_code = None, last_place = None
cdef bint last_answer = False


@method
def numpy(Tensor self not None, *, force: bool = False) -> NDArray[Any]:
    """Return a NumPy array that shares this tensor's memory, and keeps it alive.

    The storage cannot be resized while the array, or any view of it, lives. A tensor that
    requires gradients needs `force=True`, or `detach()` first. So does one on a GPU, which is
    then copied. The array is read-only if the tensor is.
    """
    import numpy

    return numpy.asarray(memoryview(self.detach().cpu() if force else self))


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
        raise ValueError(f"__array__: cannot give {self.dtype} as {dtype} without a copy")
    return array.astype(array.dtype if dtype is None else dtype, copy=bool(copy))


cdef object with_arrays(value, list found, bint needs_elements):
    """An argument with arrays in place of its tensors, which are added to `found`."""
    if isinstance(value, Tensor):
        found.append(value)
        if needs_elements:
            return value.numpy()
        return sys.modules["numpy"].broadcast_to(False, tuple(value.shape))
    if not isinstance(value, (tuple, list)):
        return value
    cdef Py_ssize_t before = len(found)
    items = [with_arrays(item, found, needs_elements) for item in value]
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


cdef int count_writes(func, args, kwargs) except -1:
    """Mark the saved values that a call overwrites, so that `backward` refuses them."""
    names = parameters_of(func)
    given = dict(zip(names, args), **kwargs)
    written = [given.get("out")]
    in_place = func.__name__ == "nan_to_num" and not given.get("copy", True)
    if in_place or func.__name__ in WRITERS or given.get("overwrite_input"):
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
    cdef bint needs_elements = func.__name__ not in SHAPE_FUNCTIONS
    arrays = with_arrays(args, found, needs_elements)
    named = {name: with_arrays(value, found, needs_elements) for name, value in kwargs.items()}
    if watch_count and found:
        count_writes(func, args, kwargs)
    # With nothing replaced, the function would only come back here.
    return (func if found else getattr(func, "_implementation", func))(*arrays, **named)


cdef bint is_at_plain_operator(PyFrameObject *caller) except -1:
    """Whether the caller is seen to be at a `+` or the like. pandas needs an array back anyway."""
    global last_code, last_place, last_answer
    code, place = code_of(caller), (<object>caller).f_lasti
    if code is last_code and place == last_place:
        return last_answer
    from opcode import opname

    start = max(place, 0)
    name, argument = opname[code.co_code[start]], code.co_code[start + 1]
    cdef bint answer
    if name == "BINARY_OP":
        answer = argument in PLAIN_OPERATORS
    else:
        answer = name.startswith(("BINARY_", "COMPARE_OP")) and name not in SUBSCRIPTS
    if str((<object>caller).f_globals.get("__name__")).startswith("pandas."):
        answer = False
    last_place, last_answer, last_code = place, answer, code
    return answer


def __array_priority__(Tensor self not None) -> float:
    """Has NumPy leave `array + tensor` to the tensor, but keep `array += tensor` for itself."""
    # NumPy asks the same way for both, so only the caller's code can tell them apart. In doubt
    # NumPy does the work: left to the tensor, `+=` would rebind the name and not change the array.
    cdef PyFrameObject *caller = PyEval_GetFrame()
    return ABOVE_PLAIN_ARRAYS if caller != NULL and is_at_plain_operator(caller) else BELOW_ARRAYS


def __numpy_dtype__(self) -> Any:
    """NumPy's type of this name. `numpy.ma` passes it any array's `dtype`."""
    import numpy

    return numpy.dtype((<ElementType?>self)._name)


install(Tensor, "__array_priority__", property(__array_priority__))
install(ElementType, "__numpy_dtype__", property(__numpy_dtype__))
