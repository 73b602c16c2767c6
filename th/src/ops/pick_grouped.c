/* Adding into 16-bit floats one term at a time soon stalls. So a hash table groups the positions
 * that are equal, and each group is accumulated as Float, in order, and rounded once. */
#include "base/threads.h"
#include "ops/pick_job.h"
#include "ops/staging.h"

enum { CHUNK = 1024, NONE = -1 };

typedef struct {
    long offset;
    long next; /* the following position of the same group */
} member;

typedef struct {
    const th_pick_job *job;
    member *members; /* one for each position */
    long *heads;     /* the table: each group's first position */
    long head;       /* of the group in hand */
} groups;

static int table_bits(const th_selection *selection)
{
    long most = th_min(selection->count, selection->span / selection->finest_step + 1);
    return 65 - __builtin_clzl(most);
}

long th_pick_grouping_longs(const th_selection *selection)
{
    if (selection->count > LONG_MAX / 8)
        return LONG_MAX; /* which cannot be allocated */
    return 2 * selection->count + (1L << table_bits(selection));
}

static void group_positions(const groups *all, th_selection *selection, int bits)
{
    for (long first = 0; first < selection->count; first += TH_MOST_OFFSETS) {
        _Alignas(TH_CACHE_LINE) long offsets[TH_MOST_OFFSETS];
        long count = th_min(TH_MOST_OFFSETS, selection->count - first);
        th_selection_offsets(offsets, selection, first, count);
        for (long i = 0; i < count; i++)
            all->members[first + i].offset = offsets[i];
    }
    memset(all->heads, NONE, sizeof(long) << bits);
    for (long position = selection->count - 1; position >= 0; position--) {
        long offset = all->members[position].offset;
        long slot = offset * 0x9E3779B97F4A7C15UL >> (64 - bits);
        while (all->heads[slot] != NONE && all->members[all->heads[slot]].offset != offset)
            slot = (slot + 1) & ((1L << bits) - 1);
        all->members[position].next = all->heads[slot];
        all->heads[slot] = position;
    }
}

static long source_offset(const th_loop *packed, long position)
{
    long offset = 0;
    int a = 0;
    for (; a < packed->rank - 1; position /= packed->axis[a++].size)
        offset += position % packed->axis[a].size * packed->axis[a].step[0];
    return offset + position * packed->axis[a].step[0];
}

static void accumulate_chunk(void *context, char *const *data, th_tile tile)
{
    const groups *all = context;
    const th_pick_job *job = all->job;
    th_dtype dtype = job->kept.dtype[TH_PICKED];
    const long *step = job->kept.axis[0].step;
    float totals[CHUNK], terms[CHUNK], factor = th_load_float(dtype, &job->update.factor);
    bool adds = job->update.operation == TH_UPDATE_ADD;
    char *dst = data[TH_PICKED] + all->members[all->head].offset;
    th_convert_run(TH_Float, totals, sizeof(float), dtype, dst, step[TH_PICKED], tile.columns);
    for (long position = all->head; position != NONE; position = all->members[position].next) {
        th_convert_run(TH_Float, terms, sizeof(float), dtype,
                       data[TH_PACKED] + source_offset(&job->packed, position), step[TH_PACKED],
                       tile.columns);
        for (long i = 0; i < tile.columns; i++)
            totals[i] = adds ? totals[i] + factor * terms[i] : totals[i] * terms[i];
    }
    th_convert_run(dtype, dst, step[TH_PICKED], TH_Float, totals, sizeof(float), tile.columns);
}

static void accumulate_groups(void *context, long begin, long end)
{
    groups own = *(const groups *)context;
    th_tile tile = {CHUNK, 1};
    long chunks = th_loop_tile_count(&own.job->kept, tile);
    for (long slot = begin; slot < end; slot++)
        if ((own.head = own.heads[slot]) != NONE)
            th_loop_visit(&own.job->kept, tile, 0, chunks, accumulate_chunk, &own);
}

void th_pick_grouped(const th_pick_job *job, long *scratch)
{
    long count = job->selection->count;
    int bits = table_bits(job->selection);
    groups all = {job, (member *)scratch, scratch + 2 * count, NONE};
    group_positions(&all, job->selection, bits);
    long work = th_min(count * job->kept.count, LONG_MAX / 8) * 8;
    th_parallel_for(1L << bits, work, accumulate_groups, &all);
}
