/* Batch, group, instance, layer and RMS normalization, which differ only in their geometry. */
#pragma once

#include "core/view.h"

/* The elements are contiguous, as [samples][rows][channels][plane], and there is at least one. A
 * set, which is standardized together, is all that a sample has of `group` adjacent channels. */
typedef struct {
    th_dtype dtype; /* Float or Double, for all but the statistics */
    long samples, rows, channels, plane, group;
    bool is_layer;    /* the parameters vary along the plane; samples, rows and group are 1 */
    bool is_centered; /* or else the mean counts as 0 */
    bool is_fixed;    /* the statistics are given, and do not depend on the input */
    double eps;
    char *dst; /* it may be `src` or `grad` */
    const char *src, *grad;
    const char *weight, *bias;     /* either may be NULL */
    char *weight_grad, *bias_grad; /* likewise */
    /* Three arrays with a value for each set. Its mean is the sum of a center, which the dtype
     * holds exactly, and a small offset. The third has its biased variance. */
    double *statistics;
} th_normalization;

enum { TH_CENTERS, TH_OFFSETS, TH_VARIANCES, TH_STATISTICS };

/* Writes `dst`, and the statistics unless they are fixed. */
TH_ENGINE th_status th_normalize(const th_normalization *job);
/* Writes the gradients: that of `src` to `dst`. */
TH_ENGINE th_status th_normalize_backward(const th_normalization *job);

static inline long th_set_count(const th_normalization *job)
{
    return job->samples * (job->channels / job->group);
}

static inline long th_set_size(const th_normalization *job)
{
    return job->rows * job->group * job->plane;
}
