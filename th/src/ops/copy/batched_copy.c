#include "ops/copy/batched_copy.h"

#include "base/threads.h"
#include "ops/copy/kernels/blocks.h"
#include "ops/copy/kernels/move.h"
#include "ops/copy/kernels/transpose.h"
#include "ops/copy/strided_copy.h"

enum {
    BAND_BYTES = 16 << 10,
    WIDE_BAND_BYTES = 512 << 10,
    MIN_WIDE_BANDS = 16,
    NARROW = 256, /* bytes; narrower items need several rows in a band, to pay for each call */
    ROWS_IF_NARROW = 64,
    MANY_ITEMS = 8,
    LARGE_ITEM = 1 << 20, /* bytes; such an item is threaded and prefetched well on its own */
};

th_copy_item th_copy_item_of(th_loop *loop, th_axis *axes)
{
    th_loop_sort(loop);
    th_loop_merge(loop);
    for (int a = 0; a < loop->rank; a++)
        axes[a] = loop->axis[a];
    return (th_copy_item){{loop->data[0], loop->data[1]},
                          {loop->dtype[0], loop->dtype[1]},
                          loop->count,
                          loop->rank,
                          axes};
}

static long bytes_of(const th_copy_item *item)
{
    return item->count * th_item_size(item->dtype[0]);
}

/* An item as evenly spaced rows of `width` bytes. There are no rows if it is anything else. */
typedef struct {
    long width;
    th_axis rows;
} row_layout;

static inline row_layout row_layout_of(const th_copy_item *item)
{
    long size = th_item_size(item->dtype[0]);
    const th_axis *axis = item->axis, *end = axis + item->rank;
    row_layout found = {size, {.size = 1}};
    if (axis < end && axis->step[0] == size && axis->step[1] == size)
        found.width *= axis++->size;
    if (axis < end)
        found.rows = *axis++;
    if (axis < end || item->dtype[0] != item->dtype[1])
        found.rows.size = 0;
    return found;
}

typedef struct {
    const th_copy_item *items;
    long count;
    long rows, band;
    bool uncached;
} job;

static void copy_bands(void *context, long begin, long end)
{
    const job *job = context;
    for (long first = begin * job->band; begin < end; begin++, first += job->band)
        for (const th_copy_item *item = job->items; item < job->items + job->count; item++) {
            row_layout part = row_layout_of(item);
            const long *step = part.rows.step;
            /* The processor cannot follow so many short reads at once. */
            if (job->count > MANY_ITEMS && part.width < NARROW && step[1] == part.width)
                th_prefetch_span(item->data[1] + first * step[1], job->band * step[1],
                                 job->band * step[1]);
            TH_BEST(th_move_blocks)(
                part.width, &(th_block_array){item->data[0] + first * step[0], step[0], NULL},
                &(th_block_array){item->data[1] + first * step[1], step[1], NULL},
                th_min(job->band, job->rows - first), job->uncached);
        }
}

/* Whether the items are contiguous, and are successive columns of the destination. */
static bool are_columns(const job *job)
{
    const th_copy_item *first = job->items;
    long size = th_item_size(first->dtype[0]);
    for (long i = 0; i < job->count; i++)
        if (first[i].rank != 1 || first[i].axis->step[1] != size ||
            first[i].axis->step[0] != first->axis->step[0] ||
            first[i].data[0] != first->data[0] + i * size)
            return false;
    return true;
}

/* Stages a band of each item as a row of a buffer, so that a transpose interleaves them. */
static void interleave_bands(void *context, long begin, long end)
{
    const job *job = context;
    _Alignas(TH_CACHE_LINE) char buffer[BAND_BYTES];
    long size = th_item_size(job->items->dtype[0]), pitch = job->band * size;
    long dst_pitch = job->items->axis->step[0];
    for (long first = begin * job->band; begin < end; begin++, first += job->band) {
        long rows = th_min(job->band, job->rows - first);
        for (long i = 0; i < job->count; i++)
            th_copy_bytes(buffer + i * pitch, job->items[i].data[1] + first * size, rows * size);
        th_transposition block = {
            job->items->data[0] + first * dst_pitch, dst_pitch, buffer, pitch, rows, job->count};
        TH_BEST(th_transpose)(size, &block, 0);
    }
}

static void copy_item(const th_copy_item *item)
{
    th_copy_nd(item->dtype[0], item->data[0], item->dtype[1], item->data[1], item->axis,
               item->rank);
}

static void copy_small_items(void *context, long begin, long end)
{
    const job *job = context;
    for (const th_copy_item *item = job->items + begin; item < job->items + end; item++) {
        if (bytes_of(item) >= LARGE_ITEM)
            continue;
        if (row_layout_of(item).rows.size == 1)
            th_copy_bytes(item->data[0], item->data[1], bytes_of(item));
        else
            copy_item(item);
    }
}

void th_batched_copy(const th_copy_item *items, long count)
{
    job job = {items, count, row_layout_of(items).rows.size, 0, false};
    long bytes = 0, small_bytes = 0;
    for (const th_copy_item *item = items; item < items + count; item++) {
        row_layout part = row_layout_of(item);
        if (part.rows.size != job.rows || part.rows.step[0] <= part.width)
            job.rows = 0;
        bytes += bytes_of(item);
        small_bytes += bytes_of(item) < LARGE_ITEM ? bytes_of(item) : 0;
    }

    /* Items that lie side by side go a band of rows at a time, in one pass over the destination. */
    long row_bytes = job.rows ? bytes / job.rows : 0;
    if (job.rows && row_bytes < LARGE_ITEM) {
        job.band = th_max(BAND_BYTES / row_bytes, row_bytes < NARROW * count ? ROWS_IF_NARROW : 1);
        /* Wide items share few cache lines, and are read faster in long spans. */
        if (row_bytes >= NARROW * count)
            job.band =
                th_max(job.band, th_min(WIDE_BAND_BYTES, bytes / MIN_WIDE_BANDS) / row_bytes);
        job.uncached = bytes > LARGE_ITEM;
        bool interleaves =
            row_bytes <= 4 * count && row_bytes * ROWS_IF_NARROW <= BAND_BYTES && are_columns(&job);
        if (interleaves)
            job.band &= -ROWS_IF_NARROW;
        th_parallel_for(th_ceil_div(job.rows, job.band), 2 * bytes,
                        interleaves ? interleave_bands : copy_bands, &job);
        return;
    }
    th_parallel_for(count, 2 * small_bytes, copy_small_items, &job);
    for (const th_copy_item *item = items; small_bytes < bytes && item < items + count; item++)
        if (bytes_of(item) >= LARGE_ITEM)
            copy_item(item);
}
