"""The quantize and dequantize kernel, and the declarations of quantized tensors' methods.

The bodies here are for dense tensors. `operations` implements the methods for quantized ones.
"""

from pyth._core cimport engine as th
from pyth._core.dtypes cimport as_dtype
from pyth._core.engine cimport th_dtype, th_view
from pyth._core.operands cimport HOST_ONLY, Released, acquire_gil, as_aligned, release_gil
from pyth._core.shapes cimport has_format
from pyth._core.tensor cimport Tensor, allocate, read, storage_of, wrap

from pyth._core.declare import method, operation
from pyth._core.options import channels_last, channels_last_3d, contiguous_format


cdef extern from "ops/quantize/quantize.h" nogil:
    ctypedef struct th_quantizer:
        th_dtype stored
        bint per_tensor
        long channels
        long run
        const double *scales
        const double *zero_points

    void th_quantize(const th_view *dst, const th_view *src, const th_quantizer *quantizer)


def shares_storage(Tensor tensor not None):
    """Whether anything but this tensor refers to its storage."""
    return storage_of(tensor) != NULL and storage_of(tensor).refcount > 1


def suggest_memory_format(Tensor tensor not None):
    """Channels last if the tensor has that memory format, and otherwise contiguous."""
    cdef th_view view
    read(tensor, &view)
    if view.rank in (4, 5) and not th.th_view_is_contiguous(&view):
        last = channels_last if view.rank == 4 else channels_last_3d
        if has_format(&view, last, "clone"):
            return last
    return contiguous_format


def convert(Tensor source not None, to, scale, zero_point, axis, str op):
    """Quantize float32 as the integer dtype `to`, or the reverse.

    `scale` and `zero_point` are numbers if `axis` is None, and otherwise vectors.
    """
    cdef th_view dst, src, scales, zeros
    cdef Released gil
    cdef double one_scale, one_zero
    cdef th_dtype dtype = as_dtype(to, op), source_dtype = source.ref.dtype
    cdef th_quantizer quantizer = th_quantizer(
        source_dtype if dtype == th.TH_Float else dtype, axis is None, 1, 1, &one_scale, &one_zero
    )
    cdef int dim = 0 if axis is None else axis
    if th.TH_Float not in (dtype, source_dtype) or quantizer.stored not in (
        th.TH_Byte, th.TH_Char, th.TH_Int
    ):
        raise TypeError(f"{op}: cannot convert {source.dtype} to {to}")
    if axis is None:
        one_scale, one_zero = scale, zero_point
    else:
        scale = as_aligned(scale.contiguous(), th.TH_Double, op)
        zero_point = as_aligned(zero_point.contiguous(), th.TH_Double, op)
    # An alias, whose strides no other thread can change.
    read(source, &src)
    source = wrap(&src, op)
    source = as_aligned(source.contiguous(suggest_memory_format(source)), source_dtype, op)

    read(source, &src)
    th.th_view_copy(&dst, &src)
    dst.dtype = dtype
    result = allocate(&dst, op)
    if th.th_view_count(&src) == 0:
        return result
    if axis is None:
        release_gil(&gil, th.th_view_count(&src), op, HOST_ONLY, &dst, &src)
    else:
        read(scale, &scales)
        read(zero_point, &zeros)
        quantizer.channels = th.th_view_count(&scales)
        if not (0 <= dim < src.rank and src.dim[dim].size == quantizer.channels) or (
            th.th_view_count(&zeros) != quantizer.channels
        ):
            raise ValueError(f"{op}: the scales do not match axis {axis} of {tuple(source.shape)}")
        # A dimension of size 1 may have any stride.
        quantizer.run = src.dim[dim].stride if quantizer.channels > 1 else th.th_view_count(&src)
        release_gil(&gil, th.th_view_count(&src), op, HOST_ONLY, &dst, &src, &scales, &zeros)
        quantizer.scales = <const double *>th.th_view_data(&scales)
        quantizer.zero_points = <const double *>th.th_view_data(&zeros)
    th_quantize(&dst, &src, &quantizer)
    acquire_gil(&gil, th.TH_OK, op)
    return result


@operation(method=True)
def dequantize(input: Tensor | Sequence[Tensor]) -> Any:
    """Return the real values of a quantized tensor, as float32.

    Any other real tensor is converted to float32, and a list of tensors gives a tuple.
    """
    if isinstance(input, Tensor):
        if input.is_complex():
            raise TypeError(f"dequantize: expected a real tensor, got {input.dtype}")
        return input.float()
    if not isinstance(input, (list, tuple)) or not all([isinstance(t, Tensor) for t in input]):
        raise TypeError(f"dequantize: expected a tensor or a list of them, got {input!r:.80}")
    return tuple([tensor.dequantize() for tensor in input])


cdef object not_quantized(Tensor tensor, str op):
    return TypeError(f"{op}: expected a quantized tensor, got one of {tensor.dtype}")


@operation(method=True)
def int_repr(Tensor input not None) -> Tensor:
    """Return a copy of a quantized tensor's integers, as int8, uint8 or int32."""
    raise not_quantized(input, "int_repr")


@method
def qscheme(Tensor self not None) -> qscheme:
    """Return a quantized tensor's quantization scheme, such as `per_tensor_affine`."""
    raise not_quantized(self, "qscheme")


@operation(method=True)
def q_scale(Tensor input not None) -> float:
    """Return the scale of a tensor that is quantized per tensor."""
    raise not_quantized(input, "q_scale")


@operation(method=True)
def q_zero_point(Tensor input not None) -> int:
    """Return the zero point of a tensor that is quantized per tensor."""
    raise not_quantized(input, "q_zero_point")


@operation(method=True)
def q_per_channel_scales(Tensor input not None) -> Tensor:
    """Return a copy of each channel's scale: float64, or float32 if the zero points are."""
    raise not_quantized(input, "q_per_channel_scales")


@operation(method=True)
def q_per_channel_zero_points(Tensor input not None) -> Tensor:
    """Return a copy of each channel's zero point: int64, or float32 if floats were given."""
    raise not_quantized(input, "q_per_channel_zero_points")


@operation(method=True)
def q_per_channel_axis(Tensor input not None) -> int:
    """Return the dimension that has a scale and a zero point for each index."""
    raise not_quantized(input, "q_per_channel_axis")
