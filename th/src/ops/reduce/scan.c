#include "ops/reduce/scan.h"

#include "base/threads.h"
#include "ops/backend.h"
#include "ops/reduce/kernels/scan.h"
#include "ops/reduce/kernels/transform.h"
#include "ops/reduce/staging.h"

enum { BAND_ELEMENTS = 4096, COLUMN_GRAIN = 64 };

/* The tensor is `outer` by `length` by `inner`. A band is `width` neighbouring lines, which lie
 * side by side unless `inner` is 1. */
typedef struct {
    char *dst;
    const char *src;
    th_dtype to, from, working;
    bool product;
    long outer, length, inner, width;
} scan;

typedef struct {
    const scan *job;
    th_element *carries;
} band;

/* The bytes of the destination that match so many of the source. */
static long in_dst(const scan *job, long bytes)
{
    return (bytes >> __builtin_ctz(th_item_size(job->from))) * th_item_size(job->to);
}

static void scan_tile(const void *context, th_block *tile, long first, char *buffer)
{
    const band *own = context;
    const scan *job = own->job;
    char *dst = job->dst + in_dst(job, tile->data - job->src);
    long pitch = in_dst(job, tile->pitch);
    if (job->from != job->working)
        th_stage(job->working, buffer, job->from, tile, th_item_size(job->from));
    if (job->to == job->working) {
        TH_BEST(th_scan_block)(job->product, job->working, dst, pitch, tile, own->carries + first);
        return;
    }
    long packed = tile->columns * th_item_size(job->working);
    TH_BEST(th_scan_block)(job->product, job->working, buffer, packed, tile, own->carries + first);
    tile->data = buffer;
    tile->pitch = packed;
    th_unstage(job->to, dst, pitch, th_item_size(job->to), job->working, tile);
}

static long bands_per_slab(const scan *job)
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
    long bands = bands_per_slab(job), first = bands == 1 ? 0 : number % bands * job->width;
    return (th_block){.data =
                          job->src + (bands == 1 ? number : number / bands) * slab + first * size,
                      .pitch = job->inner * size,
                      .rows = job->length,
                      .columns = th_min(job->width, job->inner - first),
                      .across = true};
}

static void scan_bands(void *context, long begin, long end)
{
    const scan *job = context;
    _Alignas(TH_CACHE_LINE) th_element carries[TH_MOST_TOTALS + TH_SPARE_TOTALS];
    th_element initial = {.integer = job->product};
    if (job->working != TH_Long)
        initial.floating = job->product;
    band own = {job, carries};
    for (long number = begin; number < end; number++) {
        th_block block = block_of(job, number);
        TH_WIDEST(th_start_totals)(8, carries, job->width, initial.integer);
        if (job->from == job->working && job->to == job->working)
            scan_tile(&own, &block, 0, NULL);
        else
            th_visit_tiles(job->working, &block, th_item_size(job->from), scan_tile, &own);
    }
}

void th_scan(const th_view *dst, const th_view *src, int dim, bool product)
{
    long count = th_view_count(src);
    if (count == 0)
        return;
    scan job = {th_view_data(dst),
                th_view_data(src),
                dst->dtype,
                src->dtype,
                th_working_type(dst->dtype),
                product,
                1,
                1,
                1,
                0};
    for (int d = 0; d < src->rank; d++)
        *(d < dim ? &job.outer : d == dim ? &job.length : &job.inner) *= src->dim[d].size;

    long bands;
    if (job.inner == 1) {
        job.width =
            th_min(th_min(job.outer, TH_MOST_TOTALS), th_ceil_div(BAND_ELEMENTS, job.length));
        job.width += job.width % 2 && job.outer >= 2 * th_thread_count(); /* rows go in pairs */
        bands = th_ceil_div(job.outer, job.width);
    } else {
        long cuts = th_max(th_ceil_div(job.inner, TH_MOST_TOTALS),
                           th_ceil_div(th_thread_count(), job.outer));
        job.width = th_min(job.inner,
                           th_ceil_div(th_ceil_div(job.inner, cuts), COLUMN_GRAIN) * COLUMN_GRAIN);
        bands = job.outer * bands_per_slab(&job);
    }
    th_parallel_for(bands, count * (th_item_size(job.to) + th_item_size(job.from)), scan_bands,
                    &job);
}

th_status th_scan_anywhere(const th_view *dst, const th_view *src, int dim, bool product)
{
    if (th_view_device(src) && th_view_count(src) > 0)
        return th_view_device(src)->backend->scan(dst, src, dim, product);
    th_scan(dst, src, dim, product);
    return TH_OK;
}
