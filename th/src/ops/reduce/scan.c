#include "ops/reduce/scan.h"

#include <math.h>

#include "core/parallel.h"
#include "ops/backend.h"
#include "ops/reduce/kernels/scan.h"
#include "ops/reduce/kernels/transform.h"
#include "ops/reduce/staging.h"

enum { TILE_ELEMENTS = 4096, COLUMN_GRAIN = 64, LOG_SUM_EXP_WORK = 64 };
_Static_assert(TH_BATCH_BYTES <= 8 * TH_MAX_LOG_SUM_EXP_BLOCK, "a batch must fit the kernel");

typedef enum { SUM, PRODUCT, LOG_SUM_EXP, MAX, MIN } scan_kind;

/* The tensor is `outer` by `length` by `inner`. A tile is `width` adjacent slices, which are the
 * columns of a block, or its rows if `inner` is 1. */
typedef struct {
    char *dst;
    const char *src;
    th_dtype to, from, compute;
    scan_kind kind;
    int64_t *indices; /* of the extrema */
    long outer, length, inner, width;
} scan;

typedef struct {
    const scan *job;
    th_carry *carries;
} scan_tile;

/* Converts a byte offset in the source to one in the destination. */
static long dst_bytes(const scan *job, long bytes)
{
    return (bytes >> __builtin_ctz(th_item_size(job->from))) * th_item_size(job->to);
}

static long carries_per_slice(const scan *job)
{
    return job->kind == LOG_SUM_EXP ? 2 : th_accs_per_result(job->compute);
}

static void run_kernel(const scan *job, char *dst, long pitch, const th_block *batch,
                       th_carry *carries)
{
    if (job->kind == LOG_SUM_EXP)
        TH_BEST(th_scan_log_sum_exp)(job->compute, dst, pitch, batch, carries);
    else
        TH_BEST(th_scan_block)(job->kind == PRODUCT, job->compute, dst, pitch, batch, carries);
}

static void scan_batch(const void *context, th_block *batch, long first, char *buffer)
{
    const scan_tile *tile = context;
    const scan *job = tile->job;
    char *dst = job->dst + dst_bytes(job, batch->data - job->src);
    long pitch = dst_bytes(job, batch->pitch);
    th_carry *carries = tile->carries + first * carries_per_slice(job);
    if (job->from != job->compute || job->kind == LOG_SUM_EXP)
        th_stage(job->compute, buffer, job->from, batch, th_item_size(job->from));
    if (job->to == job->compute) {
        run_kernel(job, dst, pitch, batch, carries);
        return;
    }
    long packed = batch->columns * th_item_size(job->compute);
    run_kernel(job, buffer, packed, batch, carries);
    batch->data = buffer;
    batch->pitch = packed;
    th_unstage(job->to, dst, pitch, th_item_size(job->to), job->compute, batch);
}

static long tiles_per_slab(const scan *job)
{
    return th_ceil_div(job->inner, job->width);
}

static th_block block_of(const scan *job, long number)
{
    long size = th_item_size(job->from), slab = job->length * job->inner * size;
    if (job->inner == 1) {
        long first = number * job->width;
        return (th_block){.data = job->src + first * slab,
                          .pitch = slab,
                          .rows = th_min(job->width, job->outer - first),
                          .columns = job->length};
    }
    long tiles = tiles_per_slab(job), first = tiles == 1 ? 0 : number % tiles * job->width;
    return (th_block){.data =
                          job->src + (tiles == 1 ? number : number / tiles) * slab + first * size,
                      .pitch = job->inner * size,
                      .rows = job->length,
                      .columns = th_min(job->width, job->inner - first),
                      .across = true};
}

static void initialize(const scan *job, th_carry *carries)
{
    th_carry initial = {.integer = job->kind == PRODUCT};
    if (job->compute != TH_Long)
        initial.floating = job->kind == LOG_SUM_EXP ? -INFINITY : job->kind == PRODUCT;
    if (carries_per_slice(job) == 1 || initial.integer == 0)
        TH_WIDEST(th_fill_accumulators)(8, carries, job->width * carries_per_slice(job),
                                        initial.integer);
    else
        for (long i = 0; i < job->width; i++)
            carries[2 * i] = initial, carries[2 * i + 1].floating = 0;
}

static void scan_tiles(void *context, long begin, long end)
{
    const scan *job = context;
    _Alignas(TH_CACHE_LINE) th_carry carries[TH_MAX_ACCS + TH_ACC_PADDING];
    scan_tile tile = {job, carries};
    for (long number = begin; number < end; number++) {
        th_block block = block_of(job, number);
        initialize(job, carries);
        if (job->from == job->compute && job->to == job->compute && job->kind != LOG_SUM_EXP)
            scan_batch(&tile, &block, 0, NULL);
        else
            th_visit_batches(job->compute, &block, th_item_size(job->from), scan_batch, &tile);
    }
}

static void scan_extrema_tiles(void *context, long begin, long end)
{
    const scan *job = context;
    for (long number = begin; number < end; number++) {
        th_block block = block_of(job, number);
        long offset = block.data - job->src;
        TH_BEST(th_scan_extrema)(job->kind == MIN, job->from, job->dst + offset,
                                 job->indices + offset / th_item_size(job->from), &block);
    }
}

static void run(scan_kind kind, th_dtype compute, const th_view *dst, const th_view *indices,
                const th_view *src, int dim)
{
    long count = th_view_count(src);
    if (count == 0)
        return;
    scan job = {th_view_data(dst), th_view_data(src), dst->dtype,
                src->dtype,        compute,           .kind = kind};
    job.indices = indices ? (int64_t *)th_view_data(indices) : NULL;
    /* UInt64 wraps as Long does, so it needs no staging. */
    if (compute == TH_Long) {
        job.to = job.to == TH_UInt64 ? TH_Long : job.to;
        job.from = job.from == TH_UInt64 ? TH_Long : job.from;
    }
    job.outer = job.length = job.inner = 1;
    for (int d = 0; d < src->rank; d++)
        *(d < dim ? &job.outer : d == dim ? &job.length : &job.inner) *= src->dim[d].size;

    long tiles, max_width = TH_MAX_ACCS / carries_per_slice(&job);
    if (job.inner == 1) {
        job.width = th_min(th_min(job.outer, max_width), th_ceil_div(TILE_ELEMENTS, job.length));
        job.width += job.width % 2 && job.outer >= 2 * th_thread_count(); /* rows go in pairs */
        tiles = th_ceil_div(job.outer, job.width);
    } else {
        long splits =
            th_max(th_ceil_div(job.inner, max_width), th_ceil_div(th_thread_count(), job.outer));
        job.width = th_min(job.inner, th_part_size(job.inner, splits, COLUMN_GRAIN));
        tiles = job.outer * tiles_per_slab(&job);
    }
    long work = kind == LOG_SUM_EXP
                    ? LOG_SUM_EXP_WORK
                    : th_item_size(job.to) + th_item_size(job.from) + (indices ? 8 : 0);
    th_parallel_for(tiles, count * work, indices ? scan_extrema_tiles : scan_tiles, &job);
}

void th_scan(const th_view *dst, const th_view *src, int dim, bool product)
{
    run(product ? PRODUCT : SUM, th_compute_dtype(dst->dtype), dst, NULL, src, dim);
}

void th_log_cumsum_exp(const th_view *dst, const th_view *src, int dim)
{
    run(LOG_SUM_EXP, th_promote(dst->dtype, TH_Double), dst, NULL, src, dim);
}

void th_running_extrema(const th_view *values, const th_view *indices, const th_view *src, int dim,
                        bool is_min)
{
    run(is_min ? MIN : MAX, src->dtype, values, indices, src, dim);
}

th_status th_scan_any_device(const th_view *dst, const th_view *src, int dim, bool product)
{
    if (th_view_device(src) && th_view_count(src) > 0)
        return th_view_device(src)->backend->scan(dst, src, dim, product);
    th_scan(dst, src, dim, product);
    return TH_OK;
}
