/* The softmax over the classes of a few positions, in the two forms that the cross entropy needs.
 */
#pragma once

#include "simd/dispatch.h"

enum { TH_MAX_POSITIONS = 128, TH_MAX_SHORT_ROW = 15 };

/* With a `class_stride` of 1, each position is a row. Otherwise the positions are adjacent. */
typedef struct {
    th_dtype dtype; /* Float or Double */
    const char *data;
    long count, classes, class_stride;
} th_logit_tile;

typedef struct {
    double maxima[TH_MAX_POSITIONS];
    double logs[TH_MAX_POSITIONS]; /* of the sums of exp(x - maximum) */
    double sums[TH_MAX_POSITIONS]; /* of the logits, if asked for */
} th_logit_statistics;

/* A position whose weight is 0 may be skipped. */
TH_KERNEL(void, th_measure_logits, th_logit_statistics *found, const th_logit_tile *tile,
          const double *weights, bool with_sums);

/* Writes (softmax - shift) * scale, laid out as the tile is. A scale of 0 gives 0, even for NaN. */
TH_KERNEL(void, th_scaled_softmax, char *dst, const th_logit_tile *tile, const double *scales,
          double shift);
