/* The sum or the mean of many losses. */
#pragma once

#include "core/view.h"
#include "simd/reals.h"

typedef enum { TH_LOSS_NONE, TH_LOSS_MEAN, TH_LOSS_SUM } th_loss_reduction;

typedef double th_partial_sum(const void *context, long begin, long end);

/* Adds up what `function` gives for ranges that cover 0..count. The ranges depend on `count` alone,
 * so the number of threads never changes the sum. */
double th_parallel_sum(long count, long work, th_partial_sum *function, const void *context);

/* A power of two for each of `count` terms of a mean, so that their sum cannot overflow. */
double th_term_scale(th_loss_reduction reduction, long count);

/* NULL if there is no view, or it has no elements. */
static inline char *th_data_or_null(const th_view *view)
{
    return view && th_view_count(view) ? th_view_data(view) : NULL;
}
