/* Convolution and correlation in three dimensions, for Torch7's arithmetic types. */
#pragma once

#include "core/view.h"

typedef enum {
    TH_VALID,   /* no padding: the kernel stays inside the input, and moves by the strides */
    TH_DILATED, /* the same, but it moves by 1 and the strides are its dilation */
    TH_FULL,    /* transposed: each input element adds a copy of the kernel, a stride apart */
} th_convolution_mode;

/* The operands' dimensions. The first two broadcast to those of the result, which lacks the third:
 * the planes are added up. */
enum { TH_OUTER, TH_INNER, TH_PLANES, TH_SPACE, TH_CONVOLUTION_RANK = TH_SPACE + 3 };

/* dst = beta * dst + alpha * (input with kernel). The views may have any strides, alignment and
 * overlap. None is empty, and their bounds have been checked. */
typedef struct {
    const th_view *input, *kernel;
    th_convolution_mode mode;
    bool flipped;             /* the kernel is flipped first: convolution, not cross-correlation */
    long steps[3];            /* each at least 1 */
    const void *alpha, *beta; /* elements; `dst` is not read if beta is NULL */
} th_convolution;

/* The result's spatial sizes. Fails if the kernel does not fit, or a size overflows. */
th_status th_convolution_sizes(long *sizes, const th_convolution *convolution);
/* `dst` has 5 dimensions, and no internal overlap. A failure writes nothing. */
th_status th_convolve(const th_view *dst, const th_convolution *convolution);
