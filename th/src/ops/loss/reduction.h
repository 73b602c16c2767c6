/* The sum or the mean of many losses. */
#pragma once

#include "core/view.h"

typedef enum { TH_LOSS_NONE, TH_LOSS_MEAN, TH_LOSS_SUM } th_loss_reduction;

typedef double th_partial_sum(const void *context, long begin, long end);

/* Adds up what `function` gives for ranges that cover 0..count. The ranges depend on `count` alone,
 * so the number of threads never changes the sum. */
double th_parallel_sum(long count, long work, th_partial_sum *function, const void *context);

/* A power of two for each of `count` terms of a mean, so that their sum cannot overflow. */
double th_term_scale(th_loss_reduction reduction, long count);

/* Element `i` of an aligned array of Float or Double. */
static inline double th_get_real(th_dtype dtype, const char *data, long i)
{
    return dtype == TH_Float ? ((const float *)data)[i] : ((const double *)data)[i];
}

static inline void th_set_real(th_dtype dtype, char *data, long i, double value)
{
    if (dtype == TH_Float)
        ((float *)data)[i] = value;
    else
        ((double *)data)[i] = value;
}

/* NULL if there is no view, or it has no elements. */
static inline char *th_data_or_null(const th_view *view)
{
    return view && th_view_count(view) ? th_view_data(view) : NULL;
}
