/* Kernels that combine windows of positions. A position is a run of elements that never mix, such
 * as channels, and those fill the lanes of a vector. So no kernel depends on the windows' shape. */
#pragma once

#include "ops/pool/windows.h"
#include "simd/dispatch.h"

/* The outputs from `begin` to `end` along each axis, which are consecutive in `dst`. */
typedef struct {
    th_dtype dtype;
    const th_windows *axes; /* TH_MAX_AXES of them, the unused ones first */
    long begin[TH_MAX_AXES], end[TH_MAX_AXES];
    long bytes;  /* in a position */
    long origin; /* the position in the plane at which `src` starts */
    const char *src;
    char *dst;
    char *indices; /* like `dst`, in integers as wide as its elements; or NULL */
} th_band;

typedef void th_band_kernel(const th_band *band);

/* For TH_Float, TH_Double and TH_Long. */
TH_KERNEL(void, th_band_maxima, const th_band *band);
/* Along the last axis, for TH_Float, TH_Double and TH_Byte. */
TH_KERNEL(void, th_band_sums, const th_band *band);
