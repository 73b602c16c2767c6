/* One pass over a panel: brings its elements to a fold's kernels, whatever their type and layout.
 */
#pragma once

#include "ops/reduce/kernels/transform.h"
#include "ops/reduce/tiling.h"

typedef struct {
    th_fold fold;
    /* Applied to each element first. TH_MAP_EXP takes its distance from its total's centre. */
    th_map_kind map;
    double power;
    ptrdiff_t keep_at; /* if `keeps`, each mapped element is stored this many bytes from its own */
    bool keeps;
} th_pass;

/* Room for a number of totals of any kind. */
#define TH_TOTALS_ROOM(count)                                                                      \
    struct {                                                                                       \
        _Alignas(TH_CACHE_LINE) double values[(count) + TH_SPARE_TOTALS];                          \
        double extras[(count) + TH_SPARE_TOTALS];                                                  \
    }

/* Leaves one finished total for each of the panel's results. */
void th_fold_panel(const th_panel *panel, const th_pass *pass, const th_totals *totals);

/* The pass that finds the largest or the smallest element, where NaN beats them all. */
th_pass th_extreme_pass(th_dtype dtype, bool smallest);
/* The same for magnitudes, of a floating type. */
th_pass th_magnitude_pass(th_dtype dtype, bool smallest);

/* Decodes a panel's keys, and widens them to doubles. */
void th_keys_to_doubles(double *dst, const th_pass *pass, void *keys, long count);
