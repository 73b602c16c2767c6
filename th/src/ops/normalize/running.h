/* The running statistics of batch and instance normalization. Each is a vector of any floating type
 * with an element for each channel, whose bounds have been checked. */
#pragma once

#include "ops/normalize/normalize.h"

/* Makes them the fixed statistics of a job that has one sample. */
TH_ENGINE void th_load_running(const th_normalization *job, const th_view *mean,
                               const th_view *variance);
/* Moves them towards the average of the samples' means and unbiased variances. */
TH_ENGINE void th_update_running(const th_normalization *job, const th_view *mean,
                                 const th_view *variance, double momentum);
