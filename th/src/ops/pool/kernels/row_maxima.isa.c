#include "ops/pool/kernels/row_maxima.h"

#include <math.h>

TH_INLINE void take_larger(float *restrict dst, const float *restrict src, long count, long stride)
{
    for (long j = 0; j < count; j++) {
        float next = src[j * stride];
        dst[j] = next > dst[j] || next != next ? next : dst[j];
    }
}

void TH_OWN(th_row_maxima)(float *dst, const float *src, const th_pool_axis *axis, long begin,
                           long end)
{
    long stride = axis->stride;
    for (long j = begin; j < end; j++)
        dst[j] = -INFINITY;
    for (long t = 0; t < axis->kernel; t++) {
        long offset = t * axis->dilation - axis->padding;
        if (offset >= axis->input)
            break;
        long first = th_max(begin, offset < 0 ? th_ceil_div(-offset, stride) : 0);
        long count = th_min(end, th_ceil_div(axis->input - offset, stride)) - first;
        if (count > 0 && stride == 1)
            take_larger(dst + first, src + first + offset, count, 1);
        else if (count > 0 && stride == 2)
            take_larger(dst + first, src + first * 2 + offset, count, 2);
        else if (count > 0)
            take_larger(dst + first, src + first * stride + offset, count, stride);
    }
}
