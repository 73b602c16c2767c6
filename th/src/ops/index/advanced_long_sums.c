/* A long sum of Floats drifts, and stalls at 2^24 terms. So the terms are added, in order, to a
 * Double copy of the indexed view. The copy has the same strides, which lets it share the offsets.
 */
#include "base/threads.h"
#include "ops/copy/strided_copy.h"
#include "ops/index/advanced_job.h"

enum { COLUMNS = 256 };

typedef struct {
    const th_pick_job *job;
    double *totals;
    th_tile tile;
} summing;

long th_pick_long_sum_longs(const th_selection *selection)
{
    const th_view *whole = selection->whole;
    long last = 0;
    for (int d = 0; d < whole->rank; d++)
        last += (whole->dim[d].size - 1) * whole->dim[d].stride;
    return last + 1;
}

/* The offsets and steps are in bytes of Floats. */
TH_INLINE void add_lines(double *restrict totals, const long *offsets, long count,
                         const char *restrict terms, long pitch, th_line line, double factor)
{
    for (long i = 0; i < count; i++)
        for (long j = 0; j < line.count; j++)
            totals[offsets[i] / sizeof(float) + j * (line.to_step / sizeof(float))] +=
                factor * th_load_double(TH_Float, terms + i * pitch + j * line.from_step);
}

static void add_tile(void *context, char *const *data, th_tile tile)
{
    const summing *all = context;
    const th_pick_job *job = all->job;
    const char *start = th_view_data(job->selection->whole);
    double *totals = all->totals + (data[TH_PICKED] - start) / sizeof(float);
    double factor = th_load_double(TH_Float, &job->update.factor);
    const long *step = job->kept.axis[0].step;
    th_line line = {tile.columns, step[TH_PICKED], step[TH_PACKED]};
    long run = job->packed.axis[0].size, pitch = job->packed.axis[0].step[0];
    _Alignas(TH_CACHE_LINE) long offsets[TH_MOST_OFFSETS];
    for (long first = 0, count; first < job->selection->count; first += count) {
        count = th_min(TH_MOST_OFFSETS, run - first % run);
        th_selection_offsets(offsets, job->selection, first, count);
        const char *terms = data[TH_PACKED] + th_pick_source_offset(&job->packed, first);
        if (line.count == 1)
            add_lines(totals, offsets, count, terms, pitch, (th_line){1, 0, 0}, factor);
        else if (th_pick_has_blocks(&job->kept))
            add_lines(totals, offsets, count, terms, pitch,
                      (th_line){line.count, sizeof(float), sizeof(float)}, factor);
        else
            add_lines(totals, offsets, count, terms, pitch, line, factor);
    }
}

static void add_tiles(void *context, long begin, long end)
{
    const summing *all = context;
    th_loop_visit(&all->job->kept, all->tile, begin, end, add_tile, context);
}

static TH_NOINLINE void convert(const th_view *dst, const th_view *src)
{
    th_loop loop;
    th_loop_start(&loop, dst);
    th_loop_add_broadcast(&loop, dst, src);
    th_transfer(&loop);
}

void th_pick_long_sum(const th_pick_job *job, double *scratch)
{
    const th_selection *selection = job->selection;
    th_storage storage = th_storage_over(scratch, th_pick_long_sum_longs(selection));
    th_view totals;
    th_view_copy(&totals, selection->whole);
    totals.dtype = TH_Double;
    totals.storage = &storage;
    totals.offset = 0;
    convert(&totals, selection->whole);

    /* The terms are read in the order that they lie in. */
    bool by_lines = job->kept.axis[0].step[TH_PACKED] <= job->packed.axis[0].step[0] ||
                    job->packed.axis[0].step[0] == 0;
    summing all = {job, scratch, {by_lines ? COLUMNS : 1, 1}};
    long work = th_min(th_view_count(&selection->shape), LONG_MAX / 8) * 8;
    th_parallel_for(th_loop_tile_count(&job->kept, all.tile), job->threaded ? work : 0, add_tiles,
                    &all);
    convert(selection->whole, &totals);
}
