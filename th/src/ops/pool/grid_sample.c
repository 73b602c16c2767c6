#include "ops/pool/grid_sample.h"

#include "core/parallel.h"
#include "ops/pool/kernels/grid.h"

typedef struct {
    th_grid_block whole; /* of the first image */
    long size, blocks, group, groups;
} job;

static void run_block(const job *job, long n, long block, long channel, long channels)
{
    const th_grid_block *whole = &job->whole;
    long point = block * TH_GRID_POINTS, plane = n * whole->channels + channel;
    th_grid_block part = *whole;
    part.image += plane * whole->image_pitch * job->size;
    part.samples += (plane * whole->samples_pitch + point) * job->size;
    part.grid += (n * whole->points + point) * whole->dims * job->size;
    part.points = th_min(TH_GRID_POINTS, whole->points - point);
    part.channels = channels;
    TH_BEST(th_sample_block)(&part);
}

static void sample(void *context, long begin, long end)
{
    const job *job = context;
    for (long task = begin; task < end; task++)
        run_block(job, task / job->blocks, task % job->blocks, 0, job->whole.channels);
}

/* One thread adds up each plane, in the order of the points, so threads never change a sum. */
static void spread(void *context, long begin, long end)
{
    const job *job = context;
    long plane_bytes = job->whole.image_pitch * job->size;
    for (long task = begin; task < end; task++) {
        long n = task / job->groups, first = task % job->groups * job->group;
        long channels = th_min(job->group, job->whole.channels - first);
        char *planes = job->whole.image + (n * job->whole.channels + first) * plane_bytes;
        memset(planes, 0, channels * plane_bytes);
        for (long block = 0; block < job->blocks; block++)
            run_block(job, n, block, first, channels);
    }
}

void th_grid_sample(const th_view *samples, const th_view *image, const th_view *grid,
                    const th_sampling *sampling, bool transposed)
{
    long batch = image->dim[0].size, channels = image->dim[1].size;
    long points = th_view_count(samples) / (batch * channels);
    th_grid_block whole = {
        .sampling = sampling,
        .dtype = image->dtype,
        .dims = image->rank - 2,
        .transposed = transposed,
        .points = points,
        .channels = channels,
        .image_pitch = th_view_count(image) / (batch * channels),
        .samples_pitch = points,
        .grid = th_view_data(grid),
        .image = th_view_data(image),
        .samples = th_view_data(samples),
    };
    for (int a = 0; a < whole.dims; a++)
        whole.sizes[a] = image->dim[image->rank - 1 - a].size;
    job job = {whole, th_item_size(image->dtype), .blocks = th_ceil_div(points, TH_GRID_POINTS)};
    job.group = th_ceil_div(channels, th_ceil_div(th_thread_count(), batch));
    job.groups = th_ceil_div(channels, job.group);
    long work = th_work(th_view_count(samples), 8 * job.size);
    th_parallel_for(batch * (transposed ? job.groups : job.blocks), work,
                    transposed ? spread : sample, &job);
}
