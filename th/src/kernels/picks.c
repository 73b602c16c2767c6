#include "kernels/picks.h"

#include "kernels/update_element.h"

enum { DENSE_GROUP = 8, GROUP = 4, ELEMENTS_AHEAD = 96 };

typedef struct {
    enum { READ, WRITE, ADD } verb;
    long size;
    th_dtype type;
    th_element factor;
} action;

TH_INLINE long position_at(const th_picks *picks, long i)
{
    return *(const volatile th_int64_cell *)(picks->positions + i * picks->position_step);
}

/* Moves elements `first` to `first + count`. Loading all their positions first lets the processor
 * work on them together. `given` has what only a position from the end needs, to spare registers.
 */
TH_INLINE void move_group(action act, const th_picks *picks, const volatile th_picks *given,
                          long first, long count, volatile bool *fit)
{
    unsigned long places[DENSE_GROUP], size = picks->bounds.size;
#pragma GCC unroll 8
    for (long j = 0; j < count; j++) {
        places[j] = (unsigned long)position_at(picks, first + j) - picks->bounds.base;
        if (TH_UNLIKELY(places[j] >= size) &&
            TH_UNLIKELY((places[j] += given->bounds.wrap) >= size)) {
            *fit = false;
            places[j] = 0;
        }
    }
#pragma GCC unroll 8
    for (long j = 0; j < count; j++) {
        char *cell = picks->table + (first + j) * picks->drift + places[j] * picks->step;
        char *packed = picks->packed + (first + j) * picks->packed_step;
        if (act.verb == ADD)
            combine(act.type, true, act.factor, cell, packed);
        else
            th_move_element(act.size, act.verb == READ ? packed : cell,
                            act.verb == READ ? cell : packed);
    }
}

/* A wild position does no harm here. */
TH_INLINE void prefetch_cell(const th_picks *picks, long i)
{
    long position = position_at(picks, i);
    unsigned long place = position + (picks->bounds.wrap & position >> 63);
    th_prefetch(picks->table, place * picks->step + i * picks->drift);
}

static TH_NOINLINE void prefetch_cells(const th_picks *picks, long begin, long end)
{
    for (long i = begin; i < th_min(end, picks->count); i++)
        prefetch_cell(picks, i);
}

TH_INLINE long move_groups(action act, th_picks picks, const th_picks *given, long group,
                           volatile bool *fit)
{
    const volatile th_picks *seldom = given;
    long i = 0;
    for (; i + group <= picks.count; i += group) {
        th_prefetch(picks.positions + i * picks.position_step, seldom->positions_ahead);
        th_prefetch(picks.packed + i * picks.packed_step, seldom->packed_ahead);
        if (seldom->distant)
            prefetch_cells(given, i + ELEMENTS_AHEAD, i + ELEMENTS_AHEAD + group);
        move_group(act, &picks, given, i, group, fit);
    }
    return i;
}

TH_INLINE bool move_all(action act, const th_picks *given)
{
    volatile bool fit = true;
    th_picks picks = *given;
    long done = 0;
    if (picks.distant)
        prefetch_cells(given, 0, ELEMENTS_AHEAD);
    /* For the 16-bit floats, converting is what takes the time. */
    bool slow = act.verb == ADD && (act.type == TH_Half || act.type == TH_BFloat16);
    if (slow || picks.more_lines > 0) {
        /* One at a time, below. */
    } else if (picks.step == act.size && picks.packed_step == act.size && picks.drift == 0 &&
               picks.position_step == sizeof(long) && picks.bounds.base == 0) {
        /* Said again, so that the compiler folds them into addresses. */
        th_picks dense = picks;
        dense.step = dense.packed_step = act.size;
        dense.drift = dense.bounds.base = 0;
        dense.position_step = sizeof(long);
        done = move_groups(act, dense, given, DENSE_GROUP, &fit);
    } else {
        done = move_groups(act, picks, given, GROUP, &fit);
    }
    for (;; picks.more_lines--) {
        for (long i = done; i < picks.count; i++)
            move_group(act, &picks, given, i, 1, &fit);
        if (picks.more_lines == 0)
            return fit;
        picks.table += picks.table_pitch;
        picks.positions += picks.position_pitch;
        picks.packed += picks.packed_pitch;
    }
}

bool th_picks_read(long size, const th_picks *picks)
{
    TH_WITH_SIZE(size, return move_all((action){.verb = READ, .size = SIZE}, picks));
    __builtin_unreachable();
}

bool th_picks_write(long size, const th_picks *picks)
{
    TH_WITH_SIZE(size, return move_all((action){.verb = WRITE, .size = SIZE}, picks));
    __builtin_unreachable();
}

bool th_picks_add(th_dtype dtype, th_element factor, const th_picks *picks)
{
#define ADD_CASE(Name, ...)                                                                        \
    case TH_##Name:                                                                                \
        return move_all((action){ADD, th_item_size(TH_##Name), TH_##Name, factor}, picks);
    switch (dtype) {
        TH_FOR_EACH_DTYPE(ADD_CASE)
    case TH_DTYPE_COUNT: break;
    }
    __builtin_unreachable();
}
