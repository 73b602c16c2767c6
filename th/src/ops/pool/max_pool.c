#include <stdatomic.h>

#include "core/parallel.h"
#include "ops/pool/kernels/row_maxima.h"
#include "ops/pool/layout.h"
#include "ops/pool/pool.h"
#include "ops/pool/tiling.h"

enum { SHORTEST_ROW = 48, ROW_CHUNK = 2048, FEW_ROWS = 4 };

typedef struct {
    float *dst;
    const float *src;
    const th_pool_axis *axis;
    long chunks;
} rows;

/* Larger strides are not vectorized along a row, and so do better across enough rows. */
static bool goes_along_rows(const th_pool_axis *axis, long count)
{
    return axis->kind == TH_SLIDING && axis->output >= SHORTEST_ROW &&
           (axis->stride <= 2 || count <= FEW_ROWS);
}

static void pool_rows(void *context, long begin, long end)
{
    const rows *job = context;
    const th_pool_axis *axis = job->axis;
    for (long task = begin; task < end; task++) {
        long row = task / job->chunks, first = task % job->chunks * ROW_CHUNK;
        TH_BEST(th_row_maxima)(job->dst + row * axis->output, job->src + row * axis->input, axis,
                               first, th_min(first + ROW_CHUNK, axis->output));
    }
}

th_status th_max_pool(const th_view *dst, const th_view *indices, const th_view *src,
                      const th_pooling *pooling, bool channels_last)
{
    th_plane_layout layout = th_plane_layout_of(src, pooling->dims, channels_last);
    const th_pool_axis *axis = pooling->axes;
    if (pooling->dims == 1 && src->dtype == TH_Float && !indices &&
        goes_along_rows(axis, layout.planes)) {
        rows job = {(float *)th_view_data(dst), (float *)th_view_data(src), axis,
                    th_ceil_div(axis->output, ROW_CHUNK)};
        th_parallel_for(layout.planes * job.chunks, th_work(th_view_count(src), sizeof(float)),
                        pool_rows, &job);
        return TH_OK;
    }
    th_planes planes = {
        .kernel = TH_BEST(th_band_maxima),
        .dtype = src->dtype,
        .dims = pooling->dims,
        .planes = layout.planes,
        .inner = layout.inner,
        .src = th_view_data(src),
        .dst = th_view_data(dst),
        .indices = indices ? th_view_data(indices) : NULL,
    };
    th_windows *tables = planes.axes + TH_MAX_AXES - pooling->dims;
    th_status status = TH_OK;
    for (int a = 0; status == TH_OK && a < pooling->dims; a++)
        status = th_windows_place(&tables[a], &pooling->axes[a]);
    if (status == TH_OK)
        status = th_run_in_bands(&planes);
    for (int a = 0; a < pooling->dims; a++)
        th_windows_free(&tables[a]);
    return status;
}

typedef struct {
    char *dst;
    const char *src, *indices;
    long size, index_size;
    long positions, count, inner; /* `count` positions of `src` go among those of `dst` */
    bool accumulate;
    atomic_long bad_index; /* or 0, which is never bad */
} unpooling;

TH_INLINE void unpool_plane(unpooling *job, long plane, long size, long index_size, long inner,
                            bool accumulate)
{
    long positions = job->positions, count = job->count * inner;
    char *dst = job->dst + plane * positions * inner * size;
    const char *src = job->src + plane * count * size;
    const char *indices = job->indices + plane * count * index_size;
    memset(dst, 0, positions * inner * size);
    for (long first = 0; first < count; first += inner)
        for (long c = 0, i = first; c < inner; c++, i++) {
            long index = index_size == 4 ? ((int32_t *)indices)[i] : ((int64_t *)indices)[i];
            if (TH_UNLIKELY((unsigned long)index >= (unsigned long)positions)) {
                if (!accumulate || index != -1)
                    job->bad_index = index;
                continue;
            }
            long at = index * inner + c;
            if (size == 4)
                ((float *)dst)[at] = ((float *)src)[i] + (accumulate ? ((float *)dst)[at] : -0.f);
            else
                ((double *)dst)[at] = ((double *)src)[i] + (accumulate ? ((double *)dst)[at] : -0.);
        }
}

static void unpool_planes(void *context, long begin, long end)
{
    unpooling *job = context;
    bool is_float_gradient = job->accumulate && job->size == 4 && job->index_size == 4;
    for (long plane = begin; plane < end; plane++)
        if (is_float_gradient && job->inner == 1)
            unpool_plane(job, plane, 4, 4, 1, true);
        else if (is_float_gradient)
            unpool_plane(job, plane, 4, 4, job->inner, true);
        else
            unpool_plane(job, plane, job->size, job->index_size, job->inner, job->accumulate);
}

th_status th_max_unpool(const th_view *dst, const th_view *indices, const th_view *src, int dims,
                        bool accumulate, bool channels_last)
{
    th_plane_layout layout = th_plane_layout_of(dst, dims, channels_last);
    unpooling job = {
        .dst = th_view_data(dst),
        .src = th_view_data(src),
        .indices = th_view_data(indices),
        .size = th_item_size(src->dtype),
        .index_size = th_item_size(indices->dtype),
        .positions = layout.positions,
        .count = th_plane_layout_of(src, dims, channels_last).positions,
        .inner = layout.inner,
        .accumulate = accumulate,
    };
    th_parallel_for(layout.planes, th_work(th_view_count(dst), 2 * job.size), unpool_planes, &job);
    if (job.bad_index)
        return th_fail(TH_EINDEX, "index %ld is out of range for an output of shape %s",
                       (long)job.bad_index, th_view_text(dst).str);
    return TH_OK;
}
