"""The checks of arguments, for compiled and plain Python operations alike.

Each takes the name of the operation for its message, and gives back the value to use.
"""

from pyth._core cimport engine as th
from pyth._core.dtypes cimport dtype_object
from pyth._core.shapes cimport as_long, wrap_dim
from pyth._core.tensor cimport Tensor, check_not_read_only


def as_int(value, str op, str name):
    return as_long(value, op, name)


cpdef bint as_bool(value, str op, str name) except -1:
    if type(value) is not bool:
        raise TypeError(f"{op}: {name} must be a bool, got {value!r:.80}")
    return value is True


def check_choice(value, choices, str op, str name):
    if not (value is None or isinstance(value, str)) or value not in choices:
        raise ValueError(f"{op}: {name} must be one of {tuple(choices)}, got {value!r:.80}")


def check_fraction(value, str op, str name):
    if not 0 <= value <= 1:
        raise ValueError(f"{op}: {name} must be from 0 to 1, got {value}")


def normalize_dim(dim, int rank, str op):
    """A dimension from 0 up. As in PyTorch, a 0-dim tensor counts as having one."""
    return wrap_dim(as_long(dim, op, "dim"), rank, op)


def normalize_dims(dims, int rank, str op):
    """A list of distinct dimensions, from one or from a list or a tuple."""
    given = dims if isinstance(dims, (list, tuple)) else [dims]
    found = [normalize_dim(dim, rank, op) for dim in given]
    if len(set(found)) < len(found):
        raise ValueError(f"{op}: a dimension appears more than once in {tuple(given)}")
    return found


cpdef object dim_or_axis(dim, axis, str op, default=None):
    """`axis` is NumPy's name for `dim`, which PyTorch takes too."""
    if axis is not None and dim is not default:
        raise TypeError(f"{op}: got both dim={dim!r:.80} and axis={axis!r:.80}")
    return dim if axis is None else axis


cpdef bint read_keepdim(keepdim, keepdims, str op) except -1:
    return as_flag(keepdim, op, "keepdim") | as_flag(keepdims, op, "keepdims")


def broadcast_shapes(first, second):
    """The shape that both broadcast to, or None if there is none."""
    rank = max(len(first), len(second))
    sizes = []
    for a, b in zip((1,) * (rank - len(first)) + first, (1,) * (rank - len(second)) + second):
        if 1 != a != b != 1:
            return None
        sizes.append(b if a == 1 else a)
    return tuple(sizes)


def require_tensor(value, str op, str name):
    if not isinstance(value, Tensor):
        raise TypeError(f"{op}: {name} must be a tensor, got {type(value).__name__}")
    return value


def require_float_tensor(value, str op, str name):
    if not require_tensor(value, op, name).is_floating_point():
        raise TypeError(f"{op}: {name} must hold floats, got {value.dtype}; call float() first")
    return value


def require_writable(value, str op, str name):
    check_not_read_only(require_tensor(value, op, name), op)
    return value


cpdef tuple require_tensors(tensors, str op):
    if not isinstance(tensors, (list, tuple)):
        raise TypeError(f"{op}: expected a list or tuple of tensors, got {type(tensors).__name__}")
    cdef tuple inputs = tuple(tensors)
    if not inputs:
        raise ValueError(f"{op}: expected at least one tensor")
    cdef Py_ssize_t i
    for i in range(len(inputs)):
        if not isinstance(inputs[i], Tensor):
            require_tensor(inputs[i], op, f"input {i}")
    return inputs


cdef int require_numeric(th_dtype dtype, str op) except -1:
    if dtype == th.TH_Bool:
        raise TypeError(f"{op}: needs a numeric type, got pyth.bool")
    return 0


cdef int require_floating(th_dtype dtype, str op) except -1:
    if not th.th_is_floating(dtype):
        raise TypeError(f"{op}: needs a floating-point type, got {dtype_object(dtype)}")
    return 0


cdef int require_inexact(th_dtype dtype, str op) except -1:
    return 0 if th.th_is_complex(dtype) else require_floating(dtype, op)


cdef list fill_from_right(str op, tuple positional, dict named):
    """The values of `named`, where positional arguments take the last places that are None.

    That is how `randint(high, size)` leaves out `low`. Only the first may stay None.
    """
    vacant = [name for name, value in named.items() if value is None]
    if len(positional) > len(vacant):
        raise TypeError(f"{op}: got {len(positional)} positional arguments for {vacant}")
    named.update(zip(vacant[len(vacant) - len(positional):], positional))
    for name in list(named)[1:]:
        if named[name] is None:
            raise TypeError(f"{op}: {name} is missing; expected ({', '.join(named)})")
    return list(named.values())
