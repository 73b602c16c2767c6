"""The kernels of pooling, interpolation, grid sampling and padding, as private operations."""

cimport cython
from libc.limits cimport INT_MAX, LONG_MAX

from pyth._core cimport engine as th
from pyth._core.dtypes cimport dtype_object
from pyth._core.engine cimport th_dtype, th_status, th_view
from pyth._core.operands cimport HOST_ONLY, Released, acquire_gil, release_gil
from pyth._core.shapes cimport as_long, has_format, read_shape, sizes_of
from pyth._core.tensor cimport Tensor, read
from pyth._ops.bindings cimport (
    as_dense, as_ints, as_tensor, as_type, compute_type, new_dense, read_ints
)

from collections import namedtuple

from pyth._core.declare import operation
from pyth._core.options import channels_last, channels_last_3d, contiguous_format


cdef extern from "ops/pool/pool.h" nogil:
    enum: TH_MAX_AXES
    ctypedef enum th_window_kind:
        TH_SLIDING, TH_ADAPTIVE, TH_NEAREST, TH_NEAREST_EXACT, TH_LINEAR, TH_CUBIC, TH_LANCZOS
        TH_REFLECT, TH_REPLICATE, TH_CIRCULAR
    ctypedef struct th_pool_axis:
        th_window_kind kind
        long input, output, kernel, stride, padding, dilation, divisor
        double factor
        bint count_padding, align_corners, antialias
    ctypedef struct th_pooling:
        int dims
        th_pool_axis axes[TH_MAX_AXES]
    bint th_axis_copies(th_pool_axis *)
    th_status th_max_pool(th_view *, th_view *, th_view *, th_pooling *, bint)
    th_status th_max_unpool(th_view *, th_view *, th_view *, int, bint, bint)
    th_status th_resample(th_view *, th_view *, th_pooling *, bint, bint)

cdef extern from "ops/pool/grid_sample.h" nogil:
    ctypedef enum th_grid_mode:
        TH_GRID_LINEAR, TH_GRID_NEAREST, TH_GRID_CUBIC
    ctypedef enum th_grid_padding:
        TH_GRID_ZEROS, TH_GRID_BORDER, TH_GRID_REFLECTION
    ctypedef struct th_sampling:
        th_grid_mode mode
        th_grid_padding padding
        bint align_corners
        int orders[TH_MAX_AXES]
    void th_grid_sample(th_view *, th_view *, th_view *, th_sampling *, bint)


cdef str OP = "pool"  # which the dispatcher replaces with the name that was called
cdef dict KINDS = {
    "area": TH_ADAPTIVE, "nearest": TH_NEAREST, "nearest-exact": TH_NEAREST_EXACT,
    "linear": TH_LINEAR, "cubic": TH_CUBIC, "lanczos": TH_LANCZOS,
}
cdef dict BORDERS = {"reflect": TH_REFLECT, "replicate": TH_REPLICATE, "circular": TH_CIRCULAR}
cdef dict GRID_MODES = {
    "bilinear": TH_GRID_LINEAR, "nearest": TH_GRID_NEAREST, "bicubic": TH_GRID_CUBIC
}
cdef dict GRID_PADDINGS = {
    "zeros": TH_GRID_ZEROS, "border": TH_GRID_BORDER, "reflection": TH_GRID_REFLECTION
}

Maxima = namedtuple("Maxima", "values indices")


@cython.final
@cython.auto_pickle(False)
cdef class Windows:
    """Where the outputs along each of the last dimensions come from. They are checked once made."""

    cdef th_pooling of

    @property
    def dims(self):
        return self.of.dims


def per_dim(value, int dims, long least, str name):
    return as_ints(value, dims, least, OP, name)


cdef Windows new_windows(input, int dims, th_window_kind kind):
    """With the sizes of the last dimensions, which follow the channels and perhaps a batch."""
    cdef th_view view
    cdef int a
    read(as_tensor(input, OP, "input"), &view)
    if not 1 <= dims <= TH_MAX_AXES or not dims < view.rank <= dims + 2:
        raise ValueError(
            f"expected {dims + 1} dimensions, or {dims + 2} with a batch, "
            f"got shape {sizes_of(&view)}"
        )
    if kind == TH_SLIDING and view.dim[view.rank - dims - 1].size == 0:
        raise ValueError(f"expected at least one channel, got shape {sizes_of(&view)}")
    cdef Windows windows = Windows.__new__(Windows)
    windows.of.dims = dims
    for a in range(dims):
        windows.of.axes[a].kind = kind
        windows.of.axes[a].input = view.dim[view.rank - dims + a].size
        if not 0 < windows.of.axes[a].input < LONG_MAX // 2:
            raise ValueError(f"cannot take windows of the last {dims} sizes of {sizes_of(&view)}")
    return windows


def sliding(
    input, int dims, kernel_size, stride, padding, dilation, bint ceil_mode,
    bint count_padding=False, divisor=None,
):
    """A stride that is None or empty is the kernel's size."""
    cdef long kernels[TH_MAX_AXES]
    cdef long strides[TH_MAX_AXES]
    cdef long paddings[TH_MAX_AXES]
    cdef long dilations[TH_MAX_AXES]
    cdef Windows windows = new_windows(input, dims, TH_SLIDING)
    if stride is None or (isinstance(stride, (tuple, list)) and not stride):
        stride = kernel_size
    read_ints(kernels, kernel_size, dims, 1, OP, "kernel_size")
    read_ints(strides, stride, dims, 1, OP, "stride")
    read_ints(paddings, padding, dims, 0, OP, "padding")
    read_ints(dilations, dilation, dims, 1, OP, "dilation")
    cdef th_pool_axis *axis = NULL
    cdef long room
    cdef int a
    for a in range(dims):
        axis = &windows.of.axes[a]
        axis.kernel, axis.stride, axis.padding = kernels[a], strides[a], paddings[a]
        axis.dilation, axis.count_padding = dilations[a], count_padding
        axis.divisor = divisor is not None
        if axis.padding > axis.kernel // 2:
            raise ValueError(f"padding {padding} is more than half of kernel_size {kernel_size}")
        room = axis.input + 2 * axis.padding - (axis.kernel - 1) * axis.dilation - 1
        room += axis.stride - 1 if ceil_mode else 0
        if room < 0:
            raise ValueError(
                f"no window of kernel_size {kernel_size} and dilation {dilation} fits in shape "
                f"{tuple(input.shape)} with padding {padding}"
            )
        axis.output = room // axis.stride + 1
        if ceil_mode and (axis.output - 1) * axis.stride >= axis.input + axis.padding:
            axis.output -= 1  # which would start in the padding
    if divisor is not None:
        axis.divisor = as_long(divisor, OP, "divisor_override")
        if axis.divisor == 0:
            raise ValueError("divisor_override cannot be 0")
    return windows


def resizing(
    input, int dims, size, str kind="area", factors=None, bint align_corners=False,
    bint antialias=False,
):
    """Windows that give `size`. Those of the kind "area" are adaptive pooling's."""
    cdef long sizes[TH_MAX_AXES]
    cdef Windows windows = new_windows(input, dims, KINDS[kind])
    read_ints(sizes, size, dims, 0, OP, "each output size")
    cdef int a
    for a in range(dims):
        windows.of.axes[a].output = sizes[a]
        windows.of.axes[a].factor = factors[a] if factors and factors[a] > 0 else 0
        windows.of.axes[a].align_corners, windows.of.axes[a].antialias = align_corners, antialias
    return windows


cdef object format_of(Tensor tensor, int dims):
    """Channels stay last if they are nearer each other than pixels are."""
    cdef th_view view
    cdef int d
    read(tensor, &view)
    if dims < 2 or view.rank != dims + 2 or view.dim[1].size < 2 or view.dim[1].stride == 0:
        return contiguous_format
    for d in range(2, view.rank):
        if view.dim[d].stride <= view.dim[1].stride:
            return contiguous_format
    return channels_last if dims == 2 else channels_last_3d


cdef int read_dense(Tensor tensor, th_view *view, th_dtype dtype, layout) except -1:
    """What `as_dense` gave, unless another thread has changed it since."""
    read(tensor, view)
    if view.dtype != dtype or not has_format(view, layout, OP):
        raise RuntimeError(f"a tensor changed to shape {sizes_of(view)} during the call")
    return 0


cdef int size_result(th_view *dst, th_view *src, Windows windows, bint transposed) except -1:
    cdef th_pool_axis *axis
    cdef int a, first = src.rank - windows.of.dims
    th.th_view_copy(dst, src)
    for a in range(windows.of.dims):
        axis = &windows.of.axes[a]
        if first < 0 or src.dim[first + a].size != (axis.output if transposed else axis.input):
            break
        dst.dim[first + a].size = axis.input if transposed else axis.output
        if a == windows.of.dims - 1:
            return 0
    raise ValueError(f"the windows were not made for shape {sizes_of(src)}")


@operation(module=None)
def window_maxima(Tensor input not None, Windows windows not None, bint with_indices):
    """Gradients need the indices, which are int32 where the kernel computes in float32."""
    cdef th_view src, dst, places
    cdef Released gil
    cdef th_dtype dtype = input.ref.dtype, wide = th.TH_Long
    cdef int a
    if not (th.th_is_floating(dtype) or th.th_is_integer(dtype)) or dtype == th.TH_UInt64:
        raise TypeError(f"needs floats or integers that fit int64, got {dtype_object(dtype)}")
    if windows.of.axes[0].kind not in (TH_SLIDING, TH_ADAPTIVE):
        raise ValueError("the windows were made for interpolation")
    cdef double positions = 1
    for a in range(windows.of.dims):
        positions *= windows.of.axes[a].input
    if positions <= INT_MAX and (dtype == th.TH_Float or th.th_item_size(dtype) < 4):
        wide = th.TH_Float
    elif th.th_is_floating(dtype):
        wide = th.TH_Double
    layout = format_of(input, windows.of.dims)
    cdef bint is_last = layout is not contiguous_format
    input = as_dense(input, wide, layout, OP)
    read_dense(input, &src, wide, layout)
    size_result(&dst, &src, windows, False)
    th.th_view_copy(&places, &dst)
    values, indices = new_dense(&dst, wide, layout, OP), None
    if with_indices:
        indices = new_dense(&places, th.TH_Int if wide == th.TH_Float else th.TH_Long, layout, OP)
    cdef th_view *wanted = &places if with_indices else NULL
    if th.th_view_count(&dst):
        release_gil(&gil, th.th_view_count(&src), OP, HOST_ONLY, &src, &dst, wanted)
        acquire_gil(&gil, th_max_pool(&dst, wanted, &src, &windows.of, is_last), OP)
    values = as_type(values, dtype, OP)
    return tuple.__new__(Maxima, (values, indices)) if with_indices else values


@operation(module=None)
def unpool(Tensor input not None, Tensor indices not None, shape, int dims, bint accumulate):
    """Zeros of `shape`, with each element put at its index in the last `dims` dimensions."""
    cdef th_view src, dst, places
    cdef Released gil
    cdef int d
    read_shape(&dst, shape, OP)
    cdef th_dtype dtype = input.ref.dtype, wide = compute_type(dtype, OP)
    cdef th_dtype index_type = th.TH_Int if indices.ref.dtype == th.TH_Int else th.TH_Long
    layout = format_of(indices if accumulate else input, dims)
    input, indices = as_dense(input, wide, layout, OP), as_dense(indices, index_type, layout, OP)
    read_dense(input, &src, wide, layout)
    read_dense(indices, &places, index_type, layout)
    cdef bint fits = th.th_view_same_shape(&src, &places) and 0 < dims <= src.rank == dst.rank
    for d in range(src.rank if fits else 0):
        fits &= dst.dim[d].size == src.dim[d].size if d < src.rank - dims else dst.dim[d].size > 0
    if not fits:
        raise ValueError(
            f"cannot unpool shape {sizes_of(&src)} into {sizes_of(&dst)} "
            f"with indices of shape {sizes_of(&places)}"
        )
    cdef bint is_last = layout is not contiguous_format
    result = new_dense(&dst, wide, layout, OP)
    if th.th_view_count(&src) == 0:
        return as_type(result, dtype, OP).zero_()
    release_gil(&gil, th.th_view_count(&dst), OP, HOST_ONLY, &src, &dst, &places)
    acquire_gil(&gil, th_max_unpool(&dst, &places, &src, dims, accumulate, is_last), OP)
    return as_type(result, dtype, OP)


cdef Tensor resampled(Tensor input, Windows windows, bint transposed):
    cdef th_view src, dst
    cdef Released gil
    cdef th_dtype dtype = input.ref.dtype, wide = dtype
    cdef th_window_kind kind = windows.of.axes[0].kind
    if transposed or kind in (TH_SLIDING, TH_ADAPTIVE):
        wide = compute_type(dtype, OP)
    elif dtype != th.TH_Byte and not th_axis_copies(windows.of.axes):
        wide = compute_type(dtype, OP)
    layout = format_of(input, windows.of.dims)
    cdef bint is_last = layout is not contiguous_format
    input = as_dense(input, wide, layout, OP)
    read_dense(input, &src, wide, layout)
    size_result(&dst, &src, windows, transposed)
    result = new_dense(&dst, wide, layout, OP)
    if th.th_view_count(&src) == 0 or th.th_view_count(&dst) == 0:
        return as_type(result, dtype, OP).zero_()
    cdef long count = max(th.th_view_count(&src), th.th_view_count(&dst))
    release_gil(&gil, count, OP, HOST_ONLY, &src, &dst)
    acquire_gil(&gil, th_resample(&dst, &src, &windows.of, transposed, is_last), OP)
    return as_type(result, dtype, OP)


@operation(module=None)
def resample(Tensor input not None, Windows windows not None, bint transposed):
    """Average or interpolate, or apply the transpose of that, which is its gradient."""
    cdef int a
    for a in range(windows.of.dims):
        if windows.of.axes[a].dilation > 1:
            raise ValueError("an average cannot be dilated")
    return resampled(input, windows, transposed)


@operation(module=None)
def add_borders(Tensor input not None, tuple widths not None, str mode):
    """`pad` in a mode that copies the input, by widths that are not negative."""
    cdef long pair[2]
    cdef int a, dims = len(widths) // 2
    cdef Windows windows = new_windows(input, dims, BORDERS[mode])
    for a in range(dims):
        read_ints(pair, widths[2 * (dims - 1 - a):2 * (dims - a)], 2, 0, OP, "each width")
        windows.of.axes[a].padding = pair[0]
        windows.of.axes[a].output = pair[0] + windows.of.axes[a].input + pair[1]
    return resampled(input, windows, False)


cdef int check_grid(th_view *image, th_view *grid, th_grid_mode mode) except -1:
    cdef double positions = 1
    cdef int d, dims = image.rank - 2
    if (
        dims not in (2, 3) or grid.rank != image.rank
        or grid.dim[0].size != image.dim[0].size or grid.dim[dims + 1].size != dims
    ):
        raise ValueError(
            "expected shapes (N, C, H, W) and (N, *, *, 2), or (N, C, D, H, W) and "
            f"(N, *, *, *, 3); got {sizes_of(image)} and {sizes_of(grid)}"
        )
    if mode == TH_GRID_CUBIC and dims == 3:
        raise ValueError(f"mode 'bicubic' needs 4 dimensions, got shape {sizes_of(image)}")
    for d in range(2, image.rank):
        positions *= image.dim[d].size
    if not 0 < positions <= INT_MAX:
        raise ValueError(f"a channel must have 1 to {INT_MAX} elements, got {sizes_of(image)}")
    return 0


@operation(module=None)
def sample_grid(Tensor input not None, Tensor grid not None, options, orders, spread_to):
    """The samples, differentiated `orders` times along each of the grid's coordinates.

    `options` has the mode, the padding and `align_corners`. Given `spread_to`, this is the
    transpose: it spreads `input`, which is shaped like the samples, over such an image.
    """
    cdef th_view image, points, samples, expected
    cdef th_sampling how
    cdef Released gil
    cdef bint transposed = spread_to is not None
    cdef int d
    how.mode, how.padding = GRID_MODES[options[0]], GRID_PADDINGS[options[1]]
    how.align_corners = options[2]
    for d in range(TH_MAX_AXES):
        how.orders[d] = <unsigned char>orders[d]
    if transposed:
        read_shape(&image, spread_to, OP)
    cdef th_dtype dtype = input.ref.dtype, wide = compute_type(dtype, OP)
    input = as_dense(input, wide, contiguous_format, OP)
    grid = as_dense(grid, wide, contiguous_format, OP)
    read_dense(input, &samples if transposed else &image, wide, contiguous_format)
    read_dense(grid, &points, wide, contiguous_format)
    check_grid(&image, &points, how.mode)
    th.th_view_copy(&expected, &image)
    for d in range(2, image.rank):
        expected.dim[d].size = points.dim[d - 1].size
    if not transposed:
        th.th_view_copy(&samples, &expected)
    elif not th.th_view_same_shape(&samples, &expected):
        raise ValueError(f"expected shape {sizes_of(&expected)}, got {sizes_of(&samples)}")
    result = new_dense(&image if transposed else &samples, wide, contiguous_format, OP)
    if th.th_view_count(&samples) == 0:
        return as_type(result, dtype, OP).zero_()
    release_gil(&gil, th.th_view_count(&samples), OP, HOST_ONLY, &samples, &image, &points)
    th_grid_sample(&samples, &image, &points, &how, transposed)
    acquire_gil(&gil, th.TH_OK, OP)
    return as_type(result, dtype, OP)
