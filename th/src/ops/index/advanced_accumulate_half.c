/* Adding into 16-bit floats one term at a time soon stalls. So a hash table groups duplicate
 * indices, and each group is accumulated as Float, in order, and rounded once. */
#include "core/parallel.h"
#include "ops/copy/strided_copy.h"
#include "ops/index/advanced_job.h"

enum { CHUNK = 1024, SHORT_SLICE = 16, NONE = -1 };

/* A slot of the table. */
typedef struct {
    long offset; /* or NONE */
    union {
        long first;  /* for slices: the number of the group's first index */
        float total; /* for single elements */
    };
} group;

typedef struct {
    const th_indexing_job *job;
    int bits;
    group *slots;
    long *next; /* for slices: the index that follows each one in its group, or NONE */
    const group *own;
} grouping;

static long slice_length(const th_selection *selection)
{
    return th_view_count(&selection->shape) / selection->count;
}

/* The table is never more than two thirds full. */
static int table_bits(const th_selection *selection)
{
    long groups =
        th_min(selection->count, th_view_count(selection->indexed) / slice_length(selection));
    return 64 - __builtin_clzl(groups + groups / 2);
}

static bool has_short_slices(const th_selection *selection)
{
    return slice_length(selection) < SHORT_SLICE;
}

long th_accumulate_half_scratch(const th_selection *selection)
{
    if (selection->count > LONG_MAX / 8)
        return LONG_MAX; /* which cannot be allocated */
    return (2L << table_bits(selection)) + (has_short_slices(selection) ? 0 : selection->count);
}

/* The group of an offset, or the empty slot where that belongs. */
static group *find(const grouping *all, long offset)
{
    long slot = offset * 0x9E3779B97F4A7C15UL >> (64 - all->bits);
    while (all->slots[slot].offset != NONE && all->slots[slot].offset != offset)
        slot = (slot + 1) & ((1L << all->bits) - 1);
    return &all->slots[slot];
}

TH_INLINE float updated(th_update_kind operation, float factor, float total, float term)
{
    return operation == TH_UPDATE_ADD ? total + factor * term : total * term;
}

/* Takes one element of every slice, and keeps the totals in the table. */
static void accumulate_elements(void *context, char *const *data, th_tile tile)
{
    (void)tile;
    const grouping *all = context;
    const th_indexing_job *job = all->job;
    th_dtype dtype = job->kept.dtype[TH_INDEXED];
    float factor = th_load_float(dtype, &job->update.factor);
    memset(all->slots, NONE, sizeof(group) << all->bits);
    for (long first = 0; first < job->selection->count; first += TH_MAX_OFFSETS) {
        _Alignas(TH_CACHE_LINE) long offsets[TH_MAX_OFFSETS];
        long count = th_min(TH_MAX_OFFSETS, job->selection->count - first);
        th_selection_offsets(offsets, job->selection, first, count);
        for (long i = 0; i < count; i++) {
            group *own = find(all, offsets[i]);
            if (own->offset == NONE)
                *own = (group){offsets[i],
                               .total = th_load_float(dtype, data[TH_INDEXED] + offsets[i])};
            const char *term = data[TH_VALUES] + th_value_offset(&job->values, first + i);
            own->total =
                updated(job->update.operation, factor, own->total, th_load_float(dtype, term));
        }
    }
    for (const group *own = all->slots; own < all->slots + (1L << all->bits); own++)
        if (own->offset != NONE)
            th_convert_element(dtype, data[TH_INDEXED] + own->offset, TH_Float, &own->total);
}

static void link_duplicates(const grouping *all, th_selection *selection)
{
    memset(all->slots, NONE, sizeof(group) << all->bits);
    for (long end = selection->count; end > 0; end -= TH_MAX_OFFSETS) {
        _Alignas(TH_CACHE_LINE) long offsets[TH_MAX_OFFSETS];
        long first = th_max(end - TH_MAX_OFFSETS, 0);
        th_selection_offsets(offsets, selection, first, end - first);
        for (long n = end - 1; n >= first; n--) {
            group *own = find(all, offsets[n - first]);
            all->next[n] = own->first;
            *own = (group){offsets[n - first], .first = n};
        }
    }
}

static void accumulate_chunk(void *context, char *const *data, th_tile tile)
{
    const grouping *all = context;
    const th_indexing_job *job = all->job;
    th_dtype dtype = job->kept.dtype[TH_INDEXED];
    const long *step = job->kept.axis[0].step;
    float totals[CHUNK], terms[CHUNK], factor = th_load_float(dtype, &job->update.factor);
    char *dst = data[TH_INDEXED] + all->own->offset;
    th_copy_1d(TH_Float, totals, sizeof(float), dtype, dst, step[TH_INDEXED], tile.columns);
    for (long n = all->own->first; n != NONE; n = all->next[n]) {
        th_copy_1d(TH_Float, terms, sizeof(float), dtype,
                   data[TH_VALUES] + th_value_offset(&job->values, n), step[TH_VALUES],
                   tile.columns);
        for (long i = 0; i < tile.columns; i++)
            totals[i] = updated(job->update.operation, factor, totals[i], terms[i]);
    }
    th_copy_1d(dtype, dst, step[TH_INDEXED], TH_Float, totals, sizeof(float), tile.columns);
}

static void accumulate_slices(void *context, long begin, long end)
{
    grouping all = *(const grouping *)context;
    th_tile tile = {CHUNK, 1};
    long chunks = th_loop_tile_count(&all.job->kept, tile);
    for (all.own = all.slots + begin; all.own < all.slots + end; all.own++)
        if (all.own->offset != NONE)
            th_loop_visit(&all.job->kept, tile, 0, chunks, accumulate_chunk, &all);
}

void th_accumulate_half(const th_indexing_job *job, long *scratch)
{
    int bits = table_bits(job->selection);
    grouping all = {job, bits, (group *)scratch, scratch + (2L << bits), NULL};
    if (has_short_slices(job->selection)) {
        th_loop_visit(&job->kept, (th_tile){1, 1}, 0, job->kept.count, accumulate_elements, &all);
        return;
    }
    link_duplicates(&all, job->selection);
    long work = th_work(job->selection->count * job->kept.count, 8);
    th_parallel_for(1L << bits, work, accumulate_slices, &all);
}
