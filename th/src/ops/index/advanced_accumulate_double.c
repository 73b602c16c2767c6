/* A long sum of Floats drifts, and stalls at 2^24 terms. So the terms are added, in order, to a
 * Double copy of the indexed view. The copy has the same strides, so the same offsets serve. */
#include "core/overlap.h"
#include "core/parallel.h"
#include "ops/copy/strided_copy.h"
#include "ops/index/advanced_job.h"

enum { COLUMNS = 256 };

typedef struct {
    const th_indexing_job *job;
    double *totals;
} sum_job;

long th_accumulate_double_scratch(const th_selection *selection)
{
    const th_view *indexed = selection->indexed;
    return (th_view_end(indexed) - (uintptr_t)th_view_data(indexed)) / sizeof(float);
}

/* The offsets and steps are in bytes of Floats. */
TH_INLINE void add_slices(double *restrict totals, const long *offsets, long count,
                          const char *restrict terms, long pitch, th_slice_layout slice,
                          double factor)
{
    for (long i = 0; i < count; i++)
        for (long j = 0; j < slice.count; j++)
            totals[offsets[i] / sizeof(float) + j * (slice.to_step / sizeof(float))] +=
                factor * th_load_double(TH_Float, terms + i * pitch + j * slice.from_step);
}

static void add_tile(void *context, char *const *data, th_tile tile)
{
    const sum_job *all = context;
    const th_indexing_job *job = all->job;
    const char *start = th_view_data(job->selection->indexed);
    double *totals = all->totals + (data[TH_INDEXED] - start) / sizeof(float);
    double factor = th_load_double(TH_Float, &job->update.factor);
    const long *step = job->kept.axis[0].step;
    th_slice_layout slice = {tile.columns, step[TH_INDEXED], step[TH_VALUES]};
    long length = job->values.axis[0].size, pitch = job->values.axis[0].step[0];
    _Alignas(TH_CACHE_LINE) long offsets[TH_MAX_OFFSETS];
    for (long first = 0, count; first < job->selection->count; first += count) {
        count = th_min(TH_MAX_OFFSETS, length - first % length);
        th_selection_offsets(offsets, job->selection, first, count);
        const char *terms = data[TH_VALUES] + th_value_offset(&job->values, first);
        if (th_is_complex(job->kept.dtype[TH_INDEXED]))
            for (int part = 0; part < 2; part++)
                add_slices(totals + part, offsets, count, terms + part * sizeof(float), pitch,
                           slice, factor);
        else if (slice.count == 1)
            add_slices(totals, offsets, count, terms, pitch, (th_slice_layout){1, 0, 0}, factor);
        else if (th_has_blocks(&job->kept))
            add_slices(totals, offsets, count, terms, pitch,
                       (th_slice_layout){slice.count, sizeof(float), sizeof(float)}, factor);
        else
            add_slices(totals, offsets, count, terms, pitch, slice, factor);
    }
}

static TH_NOINLINE void convert(const th_view *dst, const th_view *src)
{
    th_loop loop;
    th_loop_start(&loop, dst);
    th_loop_add_broadcast(&loop, dst, src);
    th_strided_copy(&loop);
}

void th_accumulate_double(const th_indexing_job *job, double *scratch)
{
    const th_selection *selection = job->selection;
    th_storage storage =
        th_storage_wrap(scratch, th_accumulate_double_scratch(selection) * sizeof(float) /
                                     th_item_size(selection->indexed->dtype));
    th_view totals;
    th_view_copy(&totals, selection->indexed);
    totals.dtype = th_promote(totals.dtype, TH_Double);
    totals.storage = &storage;
    totals.offset = 0;
    convert(&totals, selection->indexed);

    /* The terms are read in memory order. */
    bool by_slices = job->kept.axis[0].step[TH_VALUES] <= job->values.axis[0].step[0] ||
                     job->values.axis[0].step[0] == 0;
    long work = job->threaded ? th_work(th_view_count(&selection->shape), sizeof(double)) : 0;
    th_parallel_tiles(&job->kept, (th_tile){by_slices ? COLUMNS : 1, 1}, work, add_tile,
                      &(sum_job){job, scratch});
    convert(selection->indexed, &totals);
}
