/* Writes to the elements that an index or a mask selects. */
#pragma once

#include "legacy/input.h"
#include "ops/index/kernels/update.h"
#include "ops/index/selection.h"

typedef struct {
    enum { LEGACY_SLICES, LEGACY_SCATTERED, LEGACY_MASKED } indexing;
    const th_view *dst;
    th_index index;     /* or the mask, which has the shape of `dst` */
    const th_view *src; /* or NULL, to fill with `value` */
    const void *value;
    th_update_kind kind;
} legacy_update;

/* The views have been read, and their ranks and sizes checked. */
th_status legacy_run_update(const legacy_update *update);
