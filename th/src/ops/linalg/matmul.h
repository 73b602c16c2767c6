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
    th_element alpha, beta; /* `floating` if `dst` is, and otherwise `integer` */
    bool sums_batch;        /* both factors have 3 dimensions, and their products are added up */
} th_product;

/* Checks that the operands fit, and gives `shape` the rank and sizes of the result. */
TH_ENGINE th_status th_product_shape(th_view *shape, const th_product *args);
/* `dst` has that shape. */
TH_ENGINE th_status th_multiply(const th_view *dst, const th_product *args);

/* Cross products along `dim`, of size 3. The three views have one shape and one compute type, are
 * aligned, and `dst` overlaps neither of the others. */
TH_ENGINE void th_cross(const th_view *dst, const th_view *a, const th_view *b, int dim);
