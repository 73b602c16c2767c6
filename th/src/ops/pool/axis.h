/* How one dimension is pooled, resized or padded: each output combines a window of inputs. */
#pragma once

#include "core/view.h"

enum { TH_MAX_AXES = 3 };

typedef enum {
    TH_SLIDING,
    TH_ADAPTIVE,
    TH_NEAREST,
    TH_NEAREST_EXACT,
    TH_LINEAR,
    TH_CUBIC,
    TH_LANCZOS,
    /* Borders, of which `padding` outputs come before the input. They have no transpose. */
    TH_REFLECT,
    TH_REPLICATE,
    TH_CIRCULAR,
} th_window_kind;

typedef struct {
    th_window_kind kind;
    long input, output; /* sizes */

    /* Sliding windows. Only maxima can be dilated. */
    long kernel, stride, padding, dilation;
    bool count_padding;
    long divisor; /* of each sum, or 0 for the size of its window */

    /* Interpolation. */
    double factor; /* the scale factor, or 0 for output / input */
    bool align_corners, antialias;
} th_pool_axis;

/* Whether each output is a copy of one input. */
static inline bool th_axis_copies(const th_pool_axis *axis)
{
    return axis->kind == TH_NEAREST || axis->kind == TH_NEAREST_EXACT || axis->kind >= TH_REFLECT;
}
