#include "ops/reduce/scan.h"

#include "core/parallel.h"
#include "ops/backend.h"
#include "ops/reduce/kernels/scan.h"
#include "ops/reduce/kernels/transform.h"
#include "ops/reduce/staging.h"

enum { TILE_ELEMENTS = 4096, COLUMN_GRAIN = 64 };

/* The tensor is `outer` by `length` by `inner`. A tile is `width` adjacent slices, which are the
 * columns of a block, or its rows if `inner` is 1. */
typedef struct {
    char *dst;
    const char *src;
    th_dtype to, from, compute;
    bool product;
    long outer, length, inner, width;
} scan;

typedef struct {
    const scan *job;
    th_element *carries;
} scan_tile;

/* Converts a byte offset in the source to one in the destination. */
static long dst_bytes(const scan *job, long bytes)
{
    return (bytes >> __builtin_ctz(th_item_size(job->from))) * th_item_size(job->to);
}

static void scan_batch(const void *context, th_block *batch, long first, char *buffer)
{
    const scan_tile *tile = context;
    const scan *job = tile->job;
    char *dst = job->dst + dst_bytes(job, batch->data - job->src);
    long pitch = dst_bytes(job, batch->pitch);
    if (job->from != job->compute)
        th_stage(job->compute, buffer, job->from, batch, th_item_size(job->from));
    if (job->to == job->compute) {
        TH_BEST(th_scan_block)(job->product, job->compute, dst, pitch, batch,
                               tile->carries + first);
        return;
    }
    long packed = batch->columns * th_item_size(job->compute);
    TH_BEST(th_scan_block)(job->product, job->compute, buffer, packed, batch,
                           tile->carries + first);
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

static void scan_tiles(void *context, long begin, long end)
{
    const scan *job = context;
    _Alignas(TH_CACHE_LINE) th_element carries[TH_MAX_ACCS + TH_ACC_PADDING];
    th_element initial = {.integer = job->product};
    if (job->compute != TH_Long)
        initial.floating = job->product;
    scan_tile tile = {job, carries};
    for (long number = begin; number < end; number++) {
        th_block block = block_of(job, number);
        TH_WIDEST(th_fill_accumulators)(8, carries, job->width, initial.integer);
        if (job->from == job->compute && job->to == job->compute)
            scan_batch(&tile, &block, 0, NULL);
        else
            th_visit_batches(job->compute, &block, th_item_size(job->from), scan_batch, &tile);
    }
}

void th_scan(const th_view *dst, const th_view *src, int dim, bool product)
{
    long count = th_view_count(src);
    if (count == 0)
        return;
    scan job = {th_view_data(dst), th_view_data(src), dst->dtype, src->dtype, .product = product};
    job.compute = th_compute_dtype(dst->dtype);
    job.outer = job.length = job.inner = 1;
    for (int d = 0; d < src->rank; d++)
        *(d < dim ? &job.outer : d == dim ? &job.length : &job.inner) *= src->dim[d].size;

    long tiles;
    if (job.inner == 1) {
        job.width = th_min(th_min(job.outer, TH_MAX_ACCS), th_ceil_div(TILE_ELEMENTS, job.length));
        job.width += job.width % 2 && job.outer >= 2 * th_thread_count(); /* rows go in pairs */
        tiles = th_ceil_div(job.outer, job.width);
    } else {
        long splits =
            th_max(th_ceil_div(job.inner, TH_MAX_ACCS), th_ceil_div(th_thread_count(), job.outer));
        job.width = th_min(job.inner, th_part_size(job.inner, splits, COLUMN_GRAIN));
        tiles = job.outer * tiles_per_slab(&job);
    }
    th_parallel_for(tiles, count * (th_item_size(job.to) + th_item_size(job.from)), scan_tiles,
                    &job);
}

th_status th_scan_any_device(const th_view *dst, const th_view *src, int dim, bool product)
{
    if (th_view_device(src) && th_view_count(src) > 0)
        return th_view_device(src)->backend->scan(dst, src, dim, product);
    th_scan(dst, src, dim, product);
    return TH_OK;
}
