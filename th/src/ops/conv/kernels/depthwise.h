/* Correlates channels of floats one by one, where they lie. Dilations are positive. */
#pragma once

#include "ops/conv/correlation.h"

/* The kernel heights and strides that planes have code for. The stride is the same along a row. */
#define TH_DEPTHWISE_KERNELS(X) X(1, 1) X(3, 1) X(3, 2) X(5, 1) X(5, 2) X(7, 1)

enum { TH_DEPTHWISE_MAX_TAPS = 7, TH_BAND_ROWS = 64, TH_PIXEL_CHANNELS = 64 };

/* The output planes are cut into bands of rows. This one is the first of `count`. */
typedef struct {
    long image, channel, top, count;
} th_bands;

/* Computes bands in the order of memory. */
TH_KERNEL(void, th_depthwise_bands, const th_correlation *problem, th_bands bands);

/* Adds the products of one channel's bands to the gradient of each tap. One that is not finite may
 * be so because of an element that the tap does not meet. */
TH_KERNEL(void, th_depthwise_add_taps, double *sums, const th_correlation *problem, th_bands bands);

/* Computes row `y` of an image whose channels are adjacent, as those of the weight are too. */
TH_KERNEL(void, th_depthwise_pixels, const th_correlation *problem, long image, long y);

/* Adds the products of such a row to the gradient of `count` channels from `first` on. `sums` has
 * TH_PIXEL_CHANNELS floats for each tap. */
TH_KERNEL(void, th_depthwise_add_pixels, float *sums, const th_correlation *problem, long image,
          long y, long first, long count);
