from pyth cimport FloatTensor
from pyth.th.Float cimport THFloatTensor, THFloatTensor_data, THFloatTensor_newWithSize2d


cdef void slide(float *out, const float *row, long step, long count, long width) noexcept nogil:
    cdef double total = 0
    cdef long i
    for i in range(width - 1):
        total += row[i * step]
    for i in range(count):
        total += row[(i + width - 1) * step]
        out[i] = total / width
        total -= row[i * step]


def moving_average(FloatTensor matrix, long width):
    """Return the mean of each window of `width` elements along the rows, for any strides."""
    cdef THFloatTensor *src = matrix.native()  # borrowed
    if src.nDimension != 2 or not 1 <= width <= src.size[1]:
        raise ValueError(f"cannot take windows of {width} from size {tuple(matrix.shape)}")
    cdef long row, rows = src.size[0], count = src.size[1] - width + 1
    cdef long row_step = src.stride[0], step = src.stride[1]

    # Adopted at once, so that it is freed if anything below raises.
    cdef FloatTensor result = FloatTensor.adopt(THFloatTensor_newWithSize2d(rows, count))
    cdef float *out = THFloatTensor_data(result.native())
    cdef float *data = THFloatTensor_data(src)
    # The memoryview stops other threads from resizing or freeing the memory meanwhile.
    with memoryview(matrix), nogil:
        for row in range(rows):
            slide(out + row * count, data + row * row_step, step, count, width)
    return result
