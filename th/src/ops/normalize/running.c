#include "ops/normalize/running.h"

#include <string.h>

#include "ops/copy/strided_copy.h"

enum { BATCH = 256 };

static long step_of(const th_view *vector)
{
    return vector->dim[0].stride * th_item_size(vector->dtype);
}

static void load_doubles(double *values, const th_view *vector, long first, long count)
{
    th_copy_1d(TH_Double, values, sizeof *values, vector->dtype,
               th_view_data(vector) + first * step_of(vector), step_of(vector), count);
}

void th_load_running(const th_normalization *job, const th_view *mean, const th_view *variance)
{
    long count = job->channels;
    load_doubles(job->statistics + TH_CENTERS * count, mean, 0, count);
    memset(job->statistics + TH_OFFSETS * count, 0, count * sizeof(double));
    load_doubles(job->statistics + TH_VARIANCES * count, variance, 0, count);
}

/* Adds `factor` times each sample's values of the statistics from `kind` to `last_kind`. */
static void update(const th_normalization *job, const th_view *running, double momentum,
                   double factor, int kind, int last_kind)
{
    for (long first = 0; first < job->channels; first += BATCH) {
        long count = th_min(job->channels - first, BATCH);
        double values[BATCH];
        load_doubles(values, running, first, count);
        for (long i = 0; i < count; i++)
            values[i] *= 1 - momentum;
        for (long row = kind * job->samples; row < (last_kind + 1) * job->samples; row++)
            for (long i = 0; i < count; i++)
                values[i] += factor * job->statistics[row * job->channels + first + i];
        th_copy_1d(running->dtype, th_view_data(running) + first * step_of(running),
                   step_of(running), TH_Double, values, sizeof *values, count);
    }
}

void th_update_running(const th_normalization *job, const th_view *mean, const th_view *variance,
                       double momentum)
{
    double share = momentum / job->samples, size = th_set_size(job);
    update(job, mean, momentum, share, TH_CENTERS, TH_OFFSETS);
    update(job, variance, momentum, share * size / (size - 1), TH_VARIANCES, TH_VARIANCES);
}
