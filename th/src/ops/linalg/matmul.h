/* Matrix multiplication. Operands may have any dtypes, strides and alignment, and may overlap
 * `dst`. They are converted to the compute type of `dst`, so a Long result sums Byte operands
 * exactly. */
#pragma once

#include "core/view.h"

/* dst = beta * addend + alpha * left * right, by the rules of matmul: the last two dimensions are
 * matrices, the others broadcast, and a vector is a row on the left or a column on the right. */
typedef struct {
    const th_view *left, *right;
    const th_view *addend;  /* broadcasts to `dst`; unread if NULL, or if beta is 0 */
    th_element alpha, beta; /* `integer`, `floating` or `parts`, by the kind of `dst` */
    bool sums_batch;        /* both factors have 3 dimensions, and their products are added up */
} th_matmul_args;

static inline bool th_is_zero_scale(th_dtype dtype, const th_element *scale)
{
    if (!th_is_inexact(dtype))
        return scale->integer == 0;
    return scale->floating == 0 && (!th_is_complex(dtype) || scale->parts[1] == 0);
}

/* Checks that the operands fit, and gives `shape` the rank and sizes of the result. */
TH_ENGINE th_status th_matmul_shape(th_view *shape, const th_matmul_args *args);
/* `dst` has that shape. */
TH_ENGINE th_status th_matmul(const th_view *dst, const th_matmul_args *args);
/* The same for two vectors, of which the left one is conjugated. */
TH_ENGINE th_status th_vdot(const th_view *dst, const th_matmul_args *args);

/* Cross products along `dim`, of size 3. The three views have one shape and one compute type, are
 * aligned, and `dst` overlaps neither of the others. */
TH_ENGINE void th_cross(const th_view *dst, const th_view *a, const th_view *b, int dim);
