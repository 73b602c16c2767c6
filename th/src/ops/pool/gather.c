#include "ops/pool/gather.h"

#include "base/memory.h"
#include "core/parallel.h"
#include "ops/pool/filters.h"
#include "ops/pool/layout.h"

typedef struct {
    char *dst;
    const char *src;
    long bytes, plane_bytes;          /* in a position, and in a plane of `src` */
    long sizes[TH_MAX_AXES];          /* of a plane of `dst` */
    const long *offsets[TH_MAX_AXES]; /* of the source of each output, in bytes */
    long run_start, run_end;          /* the outputs in a row whose sources are consecutive */
} job;

static long source_of(const th_pool_axis *axis, long j)
{
    if (axis->kind == TH_NEAREST || axis->kind == TH_NEAREST_EXACT)
        return th_nearest_source(axis, j);
    long i = j - axis->padding, last = axis->input - 1;
    if (axis->kind == TH_REFLECT)
        i = i < 0 ? -i : i > last ? 2 * last - i : i;
    if (axis->kind == TH_CIRCULAR)
        i = i < 0 ? i + axis->input : i > last ? i - axis->input : i;
    return th_min(th_max(i, 0), last);
}

TH_INLINE void gather_row(const job *job, char *dst, const char *src, long bytes)
{
    const long *offsets = job->offsets[2];
    long start = job->run_start, end = job->run_end, count = job->sizes[2];
    for (long j = 0; j < start; j++)
        memcpy(dst + j * bytes, src + offsets[j], bytes);
    if (start < end)
        memcpy(dst + start * bytes, src + offsets[start], (end - start) * bytes);
#pragma GCC unroll 4
    for (long j = end; j < count; j++)
        memcpy(dst + j * bytes, src + offsets[j], bytes);
}

static void gather_rows(void *context, long begin, long end)
{
    const job *job = context;
    long height = job->sizes[1], depth = job->sizes[0], row_bytes = job->sizes[2] * job->bytes;
    long h = begin % height, d = begin / height % depth, plane = begin / height / depth;
    const char *previous = NULL;
    for (char *dst = job->dst + begin * row_bytes; begin < end; begin++, dst += row_bytes) {
        const char *src =
            job->src + plane * job->plane_bytes + job->offsets[0][d] + job->offsets[1][h];
        if (src == previous)
            memcpy(dst, dst - row_bytes, row_bytes);
        else if (job->bytes == 4)
            gather_row(job, dst, src, 4);
        else if (job->bytes == 1)
            gather_row(job, dst, src, 1);
        else if (job->bytes == 2)
            gather_row(job, dst, src, 2);
        else if (job->bytes == 3)
            gather_row(job, dst, src, 3);
        else if (job->bytes == 8)
            gather_row(job, dst, src, 8);
        else
            gather_row(job, dst, src, job->bytes);
        previous = src;
        h = h + 1 < height ? h + 1 : 0;
        d = h ? d : d + 1 < depth ? d + 1 : 0;
        plane += h == 0 && d == 0;
    }
}

th_status th_gather_positions(const th_view *dst, const th_view *src, const th_pooling *pooling,
                              bool channels_last)
{
    static const long unused_axis = 0;
    th_plane_layout layout = th_plane_layout_of(src, pooling->dims, channels_last);
    long bytes = layout.inner * th_item_size(src->dtype), total = 0, *table;
    job job = {
        .dst = th_view_data(dst),
        .src = th_view_data(src),
        .bytes = bytes,
        .plane_bytes = layout.positions * bytes,
        .sizes = {1, 1, 1},
        .offsets = {&unused_axis, &unused_axis},
    };
    for (int a = 0; a < pooling->dims; a++)
        total += pooling->axes[a].output;
    TH_TRY(th_alloc_array(&table, total, sizeof *table));
    long *offsets = table, stride = bytes;
    for (int a = pooling->dims - 1, slot = TH_MAX_AXES - 1; a >= 0; a--, slot--) {
        const th_pool_axis *axis = &pooling->axes[a];
        job.sizes[slot] = axis->output;
        job.offsets[slot] = offsets;
        for (long j = 0; j < axis->output; j++)
            *offsets++ = source_of(axis, j) * stride;
        stride *= axis->input;
    }
    const th_pool_axis *width = &pooling->axes[pooling->dims - 1];
    if (width->kind >= TH_REFLECT) {
        job.run_start = width->padding;
        job.run_end = width->padding + width->input;
    }
    th_parallel_for(layout.planes * job.sizes[0] * job.sizes[1],
                    th_work(th_view_count(dst), 2 * th_item_size(dst->dtype)), gather_rows, &job);
    th_free(table);
    return TH_OK;
}
