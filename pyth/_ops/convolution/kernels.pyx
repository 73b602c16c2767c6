"""The three sides of a convolution, each of which is computed from the other two.

`size` is the spatial size of the result. `settings` has the stride, the padding before the first
element and the dilation, each a tuple, and then the number of groups.
"""

from pyth._core cimport engine as th
from pyth._core.dtypes cimport dtype_object
from pyth._core.engine cimport th_dtype, th_status, th_view
from pyth._core.operands cimport (
    HOST_ONLY, Released, acquire_gil, as_aligned, converted, release_gil
)
from pyth._core.runtime cimport MIN_ELEMENTS_WITHOUT_GIL
from pyth._core.shapes cimport as_long, sizes_of
from pyth._core.tensor cimport Tensor, read
from pyth._ops.bindings cimport as_ints, compute_type, new_dense, read_ints

from pyth._core.declare import operation
from pyth._core.options import channels_last, channels_last_3d, contiguous_format


cdef extern from "ops/conv/multichannel.h" nogil:
    ctypedef struct th_conv:
        const th_view *input
        const th_view *weight
        const th_view *output
        const th_view *bias
        long stride[3]
        long dilation[3]
        long padding[3]
        long groups

    ctypedef enum th_conv_operand:
        TH_CONV_OUTPUT
        TH_CONV_INPUT
        TH_CONV_WEIGHT

    th_status th_conv_compute(const th_conv *conv, th_conv_operand written)


cdef str OP = "convolution"
cdef double MAX_INDEX = 2.0**60


def per_dim(value, int dims, long least, str name):
    return as_ints(value, dims, least, OP, name)


def count_windows(tuple size, tuple kernel, tuple stride, tuple padding, tuple dilation):
    """How often the kernel fits along each dimension, which is padded at both ends."""
    cdef Py_ssize_t d
    cdef list counts = []
    for d in range(len(size)):
        room = size[d] + 2 * padding[d] - dilation[d] * (kernel[d] - 1)
        if room < 1:
            raise ValueError(
                f"a kernel of size {kernel} and dilation {dilation} does not fit in size {size} "
                f"with padding {padding}"
            )
        counts.append((room - 1) // stride[d] + 1)
    return tuple(counts)


def check_operands(
    Tensor input not None, Tensor weight not None, Tensor bias, long groups, bint transposed
):
    """Check the dtypes and the channels of a batch."""
    cdef th_view src, kernel, added
    read(input, &src)
    read(weight, &kernel)
    if bias is not None:
        read(bias, &added)
    check_channels(&src, &kernel, NULL if bias is None else &added, groups, transposed)


cdef long check_channels(
    const th_view *src, const th_view *weight, const th_view *bias, long groups, bint transposed
) except -1:
    """Return how many the result has."""
    if weight.dtype != src.dtype or (bias != NULL and bias.dtype != src.dtype):
        name, other = "weight", dtype_object(weight.dtype)
        if weight.dtype == src.dtype:
            name, other = "bias", dtype_object(bias.dtype)
        raise TypeError(f"the input is {dtype_object(src.dtype)}, but the {name} is {other}")
    if weight.rank < 3 or groups < 1 or weight.dim[0].size % groups or src.rank != weight.rank:
        raise ValueError(f"a weight of shape {sizes_of(weight)} cannot have {groups} groups")
    whole, grouped = <object>weight.dim[0].size, <object>weight.dim[1].size * groups
    taken, given = (whole, grouped) if transposed else (grouped, whole)
    if src.dim[1].size != taken:
        raise ValueError(
            f"with groups={groups}, a weight of shape {sizes_of(weight)} takes {taken} channels, "
            f"but the input of shape {sizes_of(src)} has {src.dim[1].size}"
        )
    if bias != NULL and (bias.rank != 1 or bias.dim[0].size != given):
        raise ValueError(f"expected a bias of shape ({given},), got {sizes_of(bias)}")
    return given


cdef bint has_channels_last(const th_view *view) noexcept:
    """Whether the strides grow from the channels through the width and the height to the batch."""
    if view.rank < 4 or view.dim[1].stride == 0 or th.th_view_count(view) == 0:
        return False
    cdef int d, inner = 1
    for d in range(view.rank - 1, 1, -1):
        if view.dim[d].stride // view.dim[inner].size < view.dim[inner].stride:
            return False
        inner = d
    # A single element of each image has the same strides in both formats.
    return view.dim[0].stride > view.dim[1].stride and (
        view.dim[0].stride // view.dim[2].size >= view.dim[2].stride
    )


cdef Tensor as_operand(Tensor tensor, th_dtype dtype, bint is_weight):
    """The kernels need adjacent elements along the rows or the channels, except in a weight."""
    cdef th_view view
    read(tensor, &view)
    if view.rank == 0 or is_weight or view.dim[view.rank - 1].stride == 1 or (
        view.rank > 1 and view.dim[1].stride == 1
    ):
        return as_aligned(tensor, dtype, OP)
    return converted(tensor, dtype, contiguous_format, OP)


cdef int read_settings(th_conv *conv, tuple settings, int dims) except -1:
    stride, padding, dilation, conv.groups = settings
    read_ints(conv.stride, stride, dims, 1, OP, "stride")
    read_ints(conv.dilation, dilation, dims, 1, OP, "dilation")
    read_ints(conv.padding, padding, dims, 0, OP, "padding")
    return 0


cdef int describe_result(
    th_view *dst, const th_view *a, const th_view *b, th_conv *conv, th_conv_operand written
) except -1:
    """Give it its first two sizes, and each view its role."""
    if written != TH_CONV_WEIGHT:
        dst.dim[0].size = a.dim[0].size
        dst.dim[1].size = check_channels(a, b, conv.bias, conv.groups, written == TH_CONV_INPUT)
        conv.input, conv.weight, conv.output = a, b, dst
        if written == TH_CONV_INPUT:
            conv.input, conv.output = dst, a
        return 0
    if conv.groups < 1 or a.dim[0].size != b.dim[0].size:
        raise ValueError(f"shapes {sizes_of(a)} and {sizes_of(b)} are not of one convolution")
    dst.dim[0].size, dst.dim[1].size = b.dim[1].size, a.dim[1].size // conv.groups
    conv.input, conv.output, conv.weight = a, b, dst
    check_channels(a, dst, NULL, conv.groups, False)
    return 0


cdef Tensor compute(
    th_conv_operand written, Tensor first, Tensor second, Tensor bias, tuple size, tuple settings
):
    cdef th_view a, b, added, dst
    cdef th_conv conv
    cdef Released gil
    cdef Py_ssize_t d, dims = len(size)
    if not 1 <= dims <= 3:
        raise ValueError(f"expected 1 to 3 spatial dimensions, got size {size}")
    read_settings(&conv, settings, dims)
    for d in range(dims):
        dst.dim[2 + d].size = as_long(size[d], OP, "size")

    cdef th_dtype dtype = first.ref.dtype
    if not th.th_is_floating(dtype) or second.ref.dtype != dtype or (
        bias is not None and bias.ref.dtype != dtype
    ):
        check_operands(first, second, bias, conv.groups, written == TH_CONV_INPUT)
        raise TypeError(f"expected floats, got {dtype_object(dtype)}")
    read(first, &a)
    read(second, &b)
    layout = contiguous_format
    if has_channels_last(&a) or has_channels_last(&b):
        layout = channels_last if dims == 2 else channels_last_3d
    cdef th_dtype wide = compute_type(dtype, OP)
    first = as_operand(first, wide, False)
    second = as_operand(second, wide, written != TH_CONV_WEIGHT)
    if bias is not None:
        bias = as_operand(bias, wide, False)
        read(bias, &added)
    conv.bias = NULL if bias is None else &added

    read(first, &a)
    read(second, &b)
    if a.rank != dims + 2 or b.rank != dims + 2:
        raise ValueError(f"expected {dims + 2} dimensions, got {sizes_of(&a)} and {sizes_of(&b)}")
    if a.dtype != wide or b.dtype != wide:
        raise RuntimeError("another thread changed the dtype of an operand")
    dst.storage, dst.offset, dst.dtype, dst.rank = NULL, 0, wide, a.rank
    describe_result(&dst, &a, &b, &conv, written)
    for d in range(dims):
        if <double>conv.output.dim[2 + d].size * conv.stride[d] > MAX_INDEX or (
            <double>conv.weight.dim[2 + d].size * conv.dilation[d] > MAX_INDEX
        ):
            raise OverflowError(f"the indices overflow for an output of {sizes_of(conv.output)}")
    cdef Tensor result = new_dense(&dst, wide, layout, OP)

    cdef bint has_sums = th.th_view_count(&a) and th.th_view_count(&b) and th.th_view_count(&dst)
    cdef double work = <double>th.th_view_count(conv.output) * th.th_view_count(conv.weight)
    work = min(work / (16.0 * max(conv.weight.dim[0].size, 1)), MIN_ELEMENTS_WITHOUT_GIL)
    release_gil(&gil, <long>work, OP, HOST_ONLY, &dst, &a, &b, conv.bias)
    acquire_gil(&gil, th_conv_compute(&conv, written) if has_sums else th.TH_OK, OP)
    if not has_sums:
        result.zero_() if bias is None else result.copy_(bias.detach().view(-1, *[1] * dims))
    return result if dtype == wide else converted(result, dtype, layout, OP)


@operation(module=None)
def conv_output(
    Tensor input not None, Tensor weight not None, Tensor bias, tuple size, tuple settings
):
    return compute(TH_CONV_OUTPUT, input, weight, bias, size, settings)


@operation(module=None)
def conv_input(
    Tensor output not None, Tensor weight not None, Tensor bias, tuple size, tuple settings
):
    return compute(TH_CONV_INPUT, output, weight, bias, size, settings)


@operation(module=None)
def conv_weight(Tensor input not None, Tensor output not None, tuple size, tuple settings):
    return compute(TH_CONV_WEIGHT, input, output, None, size, settings)
