"""The keywords that factories share, such as `dtype=` and `device=`, read in one place.

A factory calls `parse_options`, describes a view, checks its own arguments, and calls `create`
last, since that may resize `out`.
"""

cimport cython

from pyth._core cimport engine as th
from pyth._core.arguments cimport as_flag
from pyth._core.dtypes cimport as_dtype, dtype_object
from pyth._core.operands cimport as_output, fit_output
from pyth._core.runtime cimport as_device, check, device_object, prepare_pinning
from pyth._core.shapes cimport apply_format, read_shape, sizes_of, unpack_ints
from pyth._core.tensor cimport allocate_on, check_gradient_type, check_on, device_of, read, wrap

import pyth
from pyth._core import declare
from pyth._core.options import preserve_format, sparse_coo, strided

# Each keyword's type and default, for signatures.
KEYWORDS = {
    "size": ("Sequence[int] | None", None),
    "generator": ("Generator | None", None),
    "out": ("Tensor | None", None),
    "names": ("Sequence[str | None] | None", None),
    "dtype": ("DTypeLike | None", None),
    "layout": ("layout | None", None),
    "device": ("DeviceLike | None", None),
    "requires_grad": ("bool", False),
    "pin_memory": ("bool", False),
    "memory_format": ("memory_format | None", None),
}
cdef tuple COMMON = ("dtype", "layout", "device", "requires_grad", "pin_memory")
cdef tuple SPARSE_FACTORIES = ("empty", "empty_like", "zeros", "zeros_like")
cdef dict ACCEPTED = {}


class KeywordSignature:
    """Shows `inspect` a factory's keywords in place of `**options`, without importing it early."""

    def __init__(self, function, keywords):
        self.function = function
        self.keywords = {name: KEYWORDS[name] for name in keywords}

    def __call__(self, *arguments, **options):
        return self.function(*arguments, **options)

    @property
    def __signature__(self):
        from inspect import Parameter, signature

        written = signature(self.function, follow_wrapped=False)
        keywords = [
            Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=annotation)
            for name, (annotation, default) in self.keywords.items()
            if name not in written.parameters
        ]
        return written.replace(parameters=[*list(written.parameters.values())[:-1], *keywords])


def takes(*extra):
    """Declare which keywords a function's `**options` holds, besides the common ones."""

    def decorate(function):
        keywords = [name for name in KEYWORDS if name in COMMON or name in extra]
        ACCEPTED[function.__name__] = keywords
        function.__wrapped__ = KeywordSignature(function, keywords)
        return function

    return decorate


def factory(*extra, **declared):
    """`takes`, and then `operation`."""
    return lambda function: declare.operation(takes(*extra)(function), **declared)


cdef tuple checked_names(names, const th_view *view, str op):
    if not isinstance(names, (list, tuple)):
        raise TypeError(f"{op}: names must be a list or a tuple, got {names!r:.80}")
    names = tuple(names)
    given = [name for name in names if name is not None]
    if not all([isinstance(name, str) for name in given]):
        raise TypeError(f"{op}: each name must be a str or None, got {names!r:.80}")
    if not all([name.isidentifier() for name in given]) or len(set(given)) < len(given):
        raise ValueError(f"{op}: names must be identifiers, and all different, got {names}")
    if len(names) != view.rank:
        raise ValueError(f"{op}: got {len(names)} names, {names}, for shape {sizes_of(view)}")
    return tuple([name and str.__str__(name) for name in names])


@cython.final
@cython.no_gc
@cython.freelist(4)
cdef class TensorOptions:
    cdef int parse(self, dict options) except -1:
        op = self.op
        for name, value in options.items():
            if name not in ACCEPTED[op]:
                raise TypeError(f"{op}: got an unexpected keyword argument {name!r}")
            if value is None:
                continue
            if name == "dtype":
                self.wanted = as_dtype(value, op)
            elif name == "device":
                self.device, self.has_device = as_device(value, op), True
            elif name == "layout":
                self.sparse = value is sparse_coo and op in SPARSE_FACTORIES
                if value is not strided and not self.sparse:
                    raise TypeError(f"{op}: expected the layout pyth.strided, got {value!r}")
            elif name == "requires_grad":
                self.requires_grad = as_flag(value, op, name)
            elif name == "pin_memory":
                self.pin_memory = as_flag(value, op, name)
            elif name == "out":
                self.out = as_output(value, op)
            elif name == "size":
                self.size = value
            elif name == "names":
                self.names = value
            elif name == "generator":
                self.generator = value
            else:
                self.memory_format = value
        if self.out is not None:
            if self.pin_memory or self.memory_format is not None:
                raise TypeError(f"{op}: out cannot be combined with pin_memory or memory_format")
            if self.wanted >= 0 and self.wanted != self.out.ref.dtype:
                raise TypeError(f"{op}: dtype is {options['dtype']}, but out is {self.out.dtype}")
            self.wanted = self.out.ref.dtype
            if not self.has_device:
                self.device, self.has_device = device_of(self.out), True
        return 0

    cdef void follow(self, Tensor like) noexcept:
        """Take a tensor's device, unless one was asked for."""
        if not self.has_device:
            self.device = device_of(like)

    cdef th_dtype dtype_or(self, th_dtype fallback) noexcept:
        return fallback if self.wanted < 0 else <th_dtype>self.wanted

    cdef int describe(self, th_view *view, tuple size, th_dtype fallback) except -1:
        """Describe the result from `*size`: ints, one sequence, or none if size= was given."""
        if (self.size is None) == (len(size) == 0):
            raise TypeError(f"{self.op}: expected one size, got {size} and size={self.size}")
        th.th_view_init(view, self.dtype_or(fallback), NULL)
        if self.sparse:  # its size may be too large for any view
            if size:
                self.size = unpack_ints(size)
            return 0
        read_shape(view, unpack_ints(size) if size else self.size, self.op)
        if self.memory_format is preserve_format:
            raise ValueError(f"{self.op}: there is no format to preserve")
        if self.memory_format is not None:
            apply_format(view, self.memory_format, self.op)
        return 0

    cdef int describe_like(self, th_view *view, Tensor like) except -1:
        read(like, view)
        self.follow(like)
        view.dtype = self.dtype_or(view.dtype)
        view.storage, view.offset = NULL, 0
        if self.sparse:
            self.size = sizes_of(view)
        wanted = preserve_format if self.memory_format is None else self.memory_format
        return apply_format(view, wanted, self.op)

    cdef tuple checked_names_of(self, const th_view *view):
        """Check that a result can be what was asked for, and give its names or None."""
        if self.pin_memory and self.device != NULL:
            where = device_object(self.device)
            raise RuntimeError(f"{self.op}: only the CPU's memory can be pinned, not {where}'s")
        if self.requires_grad:
            check_gradient_type(view.dtype, self.op)
        return None if self.names is None else checked_names(self.names, view, self.op)

    cdef Tensor label(self, Tensor result, tuple names):
        if names is not None:
            result.dim_names = names
        result.needs_grad |= self.requires_grad
        return result

    cdef int check_no_internal_overlap(self, const th_view *view) except -1:
        """Refuse an `out` that would keep strides that give it internal overlap."""
        cdef th_view present
        if self.out is not None:
            read(self.out, &present)
            if th.th_view_same_shape(view, &present):
                check(th.th_check_no_internal_overlap(&present), self.op)
        return 0

    cdef Tensor create_sparse(self, th_dtype dtype):
        if self.out is not None or self.names is not None or self.memory_format is not None:
            raise TypeError(f"{self.op}: a sparse result takes no out, names or memory_format")
        return pyth.sparse_coo_tensor(
            size=self.size,
            dtype=dtype_object(dtype),
            device=device_object(self.device),
            requires_grad=self.requires_grad,
            pin_memory=self.pin_memory,
        )

    cdef Tensor create(self, th_view *view):
        """The result, its elements uninitialized. The view then describes it, if it is dense."""
        if self.sparse:
            return self.create_sparse(view.dtype)
        names = self.checked_names_of(view)
        if self.out is not None:
            check_on(self.out, self.device, self.op)
            fit_output(self.out, view, self.op)
            return self.label(self.out, names)
        if self.pin_memory:
            prepare_pinning()
            return self.label(allocate_by(th.th_storage_new_page_locked, view, self.op), names)
        return self.label(allocate_on(view, self.device, self.op), names)

    cdef Tensor create_zeroed(self, th_view *view):
        """Like `create`, but of zeros that cost nothing yet. Gives None where that cannot be."""
        cdef Py_ssize_t extent
        if self.sparse:
            return self.create_sparse(view.dtype)
        check(th.th_view_measure(view, &extent), self.op)
        if self.out is not None or self.pin_memory or self.device != NULL:
            return None
        if not th.th_prefers_zero_pages(view.dtype, extent):
            return None
        names = self.checked_names_of(view)
        return self.label(allocate_by(th.th_storage_new_zeroed, view, self.op), names)


cdef TensorOptions parse_options(str op, dict options):
    cdef TensorOptions made = TensorOptions.__new__(TensorOptions)
    made.op, made.wanted = op, -1
    if options:
        made.parse(options)
    return made


ctypedef th.th_status (*StorageMaker)(th.th_storage **, th_dtype, Py_ssize_t) noexcept nogil


cdef Tensor allocate_by(StorageMaker make, th_view *view, str op):
    cdef Py_ssize_t extent
    view.offset = 0
    check(th.th_view_measure(view, &extent), op)
    check(make(&view.storage, view.dtype, extent), op)
    try:
        return wrap(view, op)
    finally:
        th.th_storage_release(view.storage)
