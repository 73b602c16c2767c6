"""Decides how another library's object becomes a tensor, for everything that takes data.

An array's `[]` may index by label, and its `item()` may drop its shape and dtype. So the array
protocols are tried before anything is treated as a sequence or a number.
"""

from cpython.buffer cimport PyObject_CheckBuffer

from pyth._core.elements cimport is_array, store_element
from pyth._core.engine cimport TH_Double, th_dtype, th_element, th_is_integer
from pyth._core.runtime cimport check_recursion, wait_for
from pyth._core.tensor cimport Tensor, device_of
from pyth._interop.buffers cimport is_ndarray, is_numpy_scalar, read_buffer, share_if_possible

cdef tuple NUMPY_PROTOCOLS = ("__array__", "__array_interface__", "__array_struct__")


cdef object unwrap(data, str op, int wanted=-1):
    """A tensor or a buffer in place of an array, sharing its memory if possible. Else `data`.

    An array of Python objects that are not all numbers gives its nested lists. `wanted` is the
    dtype that the elements will be converted to, if that is known.
    """
    if type(data) is list or type(data) is float or type(data) is int or isinstance(data, Tensor):
        return data
    check_recursion()
    if PyObject_CheckBuffer(data):
        # CuPy's arrays have a buffer, but refuse to fill it.
        if not hasattr(data, "__cuda_array_interface__") and not holds_objects(data):
            return data
    elif not is_array(data):
        return data
    if getattr(data, "requires_grad", None) is True:
        data = data.detach()  # PyTorch exports no other way, and pyth cannot join its graph
    if hasattr(type(data), "resolve_neg"):
        data = data.resolve_neg()  # every protocol below needs this of PyTorch
    if hasattr(type(data), "resolve_conj"):
        data = data.resolve_conj()

    dlpack_error = None
    if hasattr(data, "__dlpack__") and not is_ndarray(data):
        from pyth._interop.dlpack import share_or_copy

        try:
            return share_or_copy(data)
        except (BufferError, TypeError) as error:
            dlpack_error = str(error)  # another protocol may have the dtype, or fill in nulls
    interface = getattr(data, "__cuda_array_interface__", None)
    if isinstance(interface, dict):
        from pyth._interop.cuda import from_cuda_array

        return from_cuda_array(data, interface)
    if not any([hasattr(data, name) for name in NUMPY_PROTOCOLS]):
        reason = dlpack_error or "its __cuda_array_interface__ is not a dict"
        raise TypeError(f"{op}: cannot read this {type(data).__name__}: {reason}")
    import numpy

    array = numpy.asanyarray(data)
    found = from_objects(array) if holds_objects(array) else array
    if wanted >= 0 and th_is_integer(<th_dtype>wanted):
        check_range(found, <th_dtype>wanted, op)
    return found


cdef inline bint holds_objects(data) except -1:
    return is_ndarray(data) and data.dtype.kind == "O"


cdef int check_range(array, th_dtype dtype, str op) except -1:
    """As in a list, each value must fit. pandas gives NaN for a missing integer."""
    cdef th_element scratch
    if is_ndarray(array) and array.size and array.dtype.kind in "iuf":
        for bound in array.min(), array.max():
            store_element(dtype, &scratch, bound, op)
    return 0


cdef object from_objects(array):
    """pandas gives objects for columns of mixed dtypes. As lists, their floats would be rounded."""
    from numbers import Integral, Number

    import numpy

    items = array.ravel().tolist()
    types = set(map(type, items))
    fractional = [cls for cls in types if not issubclass(cls, (Integral, numpy.bool_))]
    if not all([issubclass(cls, Number) for cls in fractional]):
        return array.tolist()
    if any([issubclass(cls, (complex, numpy.complexfloating)) for cls in fractional]):
        return array.astype("complex128")
    if fractional or not items:
        return array.astype("float64")
    integers = numpy.array(items).reshape(array.shape)
    return integers if integers.dtype.kind in "bi" else array.tolist()


cdef inline bint is_on_gpu(data, unwrapped) noexcept:
    return unwrapped is not data and isinstance(unwrapped, Tensor) and device_of(unwrapped) != NULL


cdef int sync_after_read(data, unwrapped, str op) except -1:
    """Wait for a queued copy, since the array's owner may next write it from another stream."""
    return wait_for(device_of(unwrapped), op) if is_on_gpu(data, unwrapped) else 0


cdef object unwrap_to_read(data, str op, int wanted=-1):
    """As `unwrap`, for a caller that does not call `sync_after_read`."""
    found = unwrap(data, op, wanted)
    if not is_on_gpu(data, found):
        return found
    copy = found.clone()
    sync_after_read(data, found, op)
    return copy


cdef int refuse_requires_grad(data, str op) except -1:
    """Only a constructor may silently detach from another library's graph."""
    if getattr(data, "requires_grad", None) is True:
        raise TypeError(
            f"{op}: gradients cannot reach another library's {type(data).__name__}; detach() it"
        )
    return 0


cpdef bint is_foreign_array(data) except -1:
    """Whether it is an array that is neither pyth's nor NumPy's."""
    if isinstance(data, Tensor) or is_numpy_scalar(data) or is_ndarray(data):
        return False
    return is_array(data)


cdef object defer_to_numpy(str name, left, right):
    """An operator with an array whose dtype pyth lacks. NumPy has deferred to the tensor."""
    if not (is_ndarray(left) or is_ndarray(right)):
        return NotImplemented
    import operator

    operands = [side.numpy() if isinstance(side, Tensor) else side for side in (left, right)]
    return getattr(operator, name)(*operands)


cdef Tensor array_argument(data, str name, str op):
    if not is_array(data):
        raise TypeError(f"{op}: {name} must be a tensor or an array, got {type(data).__name__}")
    refuse_requires_grad(data, op)
    found = unwrap_to_read(data, op)
    if isinstance(found, Tensor):
        return found
    if not PyObject_CheckBuffer(found):
        raise TypeError(f"{op}: {name} must hold numbers, but this {type(data).__name__} does not")
    shared = share_if_possible(found, op)
    return read_buffer(found, TH_Double, op).clone() if shared is None else shared


def copy_if_array(data, str name, str op):
    """Copy another library's array into a tensor. Anything else is returned as it is."""
    if isinstance(data, Tensor) or is_numpy_scalar(data) or not is_array(data):
        return data
    return array_argument(data, name, op).clone()


def snapshot_array(array):
    """A copy of an argument, to save for backward: a tensor, a number, or nested lists."""
    if is_numpy_scalar(array):
        return array.item()
    found = unwrap_to_read(array, "tensor")
    if isinstance(found, Tensor):
        return found.clone()
    if PyObject_CheckBuffer(found):
        return read_buffer(found, TH_Double, "tensor").clone()
    return found
