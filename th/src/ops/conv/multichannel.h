/* The convolution of neural networks, and its two gradients. */
#pragma once

#include "core/view.h"

/* The operands are PyTorch's: (batch, channels, ...) and (outputs, inputs / groups, ...), with 1 to
 * 3 spatial dimensions. They are aligned, all float or all double, and not empty. Input elements
 * outside the view count as 0, so any spatial sizes are safe. */
typedef struct {
    const th_view *input, *weight, *output;
    const th_view *bias; /* NULL, or contiguous with an element for each channel that is written */
    long stride[3], dilation[3];
    long padding[3]; /* before the first element */
    long groups;
} th_conv;

/* The three operands are the sides of one trilinear form, so any two give the third. */
typedef enum { TH_CONV_OUTPUT, TH_CONV_INPUT, TH_CONV_WEIGHT } th_conv_operand;

/* Writes the output, the gradient of the input (a transposed convolution), or that of the weight,
 * which has no bias. The one that it writes is new, dense memory. */
TH_ENGINE th_status th_conv_compute(const th_conv *conv, th_conv_operand written);
