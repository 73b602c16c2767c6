#include "ops/index/kernels/gather_scatter.h"

#include "ops/index/kernels/update_element.h"

enum { DENSE_GROUP = 8, GROUP = 4, ELEMENTS_AHEAD = 128, LINES_AHEAD = 32 };

typedef struct {
    enum { READ, WRITE, ADD } verb;
    long size;
    th_dtype type;
    scale factor;
} action;

/* Registers are few. A loop keeps its own copy of the picks in them, and moves that on. What it
 * needs less often it reads from the caller's. */
typedef struct {
    const volatile th_picks *given;
    volatile bool fit;
} spare;

TH_INLINE unsigned long position_at(const char *positions)
{
    return *(const volatile th_int64_cell *)positions;
}

/* Loading all of a group's positions first lets the processor work on them together. */
TH_INLINE void move_group(action act, th_picks *at, long count, spare *rest)
{
    unsigned long places[DENSE_GROUP], size = at->bounds.size;
#pragma GCC unroll 8
    for (long j = 0; j < count; j++, at->positions += at->position_step) {
        places[j] = position_at(at->positions) - at->bounds.base;
        if (TH_UNLIKELY(places[j] >= size) &&
            TH_UNLIKELY((places[j] += rest->given->bounds.wrap) >= size)) {
            rest->fit = false;
            places[j] = 0;
        }
    }
#pragma GCC unroll 8
    for (long j = 0; j < count; j++, at->table += at->drift, at->packed += at->packed_step) {
        char *cell = at->table + places[j] * at->step;
        if (act.verb == ADD)
            combine(act.type, true, act.factor, cell, at->packed);
        else if (act.verb == READ)
            th_move_element(act.size, at->packed, cell);
        else
            th_move_element(act.size, cell, at->packed);
    }
}

/* A position from the end, or a wild one, only wastes its prefetch. */
TH_INLINE void prefetch_group(const th_picks *at, long count)
{
    const char *positions = at->positions + ELEMENTS_AHEAD * at->position_step;
    const char *table = at->table + ELEMENTS_AHEAD * at->drift;
#pragma GCC unroll 8
    for (long j = 0; j < count; j++, positions += at->position_step, table += at->drift)
        th_prefetch(table, position_at(positions) * at->step);
}

TH_INLINE void move_groups(action act, th_picks *at, long group, spare *rest)
{
    for (; at->count >= group; at->count -= group) {
        th_prefetch(at->positions, rest->given->positions_ahead);
        th_prefetch(at->packed, rest->given->packed_ahead);
        if (rest->given->distant && at->count >= ELEMENTS_AHEAD + group)
            prefetch_group(at, group);
        move_group(act, at, group, rest);
    }
}

/* The steps are said again as constants, so that the compiler folds them into addresses. */
TH_INLINE void move_dense_groups(action act, th_picks *at, long packed_step, spare *rest)
{
    at->step = act.size;
    at->drift = at->bounds.base = 0;
    at->position_step = sizeof(long);
    at->packed_step = packed_step;
    move_groups(act, at, DENSE_GROUP, rest);
}

TH_INLINE void move_singly(action act, th_picks line, spare *rest)
{
    for (;; line.more_lines--) {
        bool prefetches = rest->given->distant && line.more_lines >= LINES_AHEAD;
        long table_ahead = LINES_AHEAD * line.table_pitch,
             positions_ahead = LINES_AHEAD * line.position_pitch;
        for (th_picks at = line; at.count > 0; at.count--) {
            if (prefetches)
                th_prefetch(at.table,
                            table_ahead + position_at(at.positions + positions_ahead) * at.step);
            move_group(act, &at, 1, rest);
        }
        if (line.more_lines == 0)
            return;
        line.table += rest->given->table_pitch;
        line.positions += rest->given->position_pitch;
        line.packed += rest->given->packed_pitch;
    }
}

TH_INLINE bool move_all(action act, const th_picks *given)
{
    spare rest = {given, true};
    th_picks at = *given;
    /* For the 16-bit floats, converting is what takes the time. */
    bool converts = act.verb == ADD && (act.type == TH_Half || act.type == TH_BFloat16);
    if (!converts && at.more_lines == 0) {
        bool dense = at.step == act.size && at.drift == 0 && at.position_step == sizeof(long) &&
                     at.bounds.base == 0;
        if (dense && at.packed_step == act.size)
            move_dense_groups(act, &at, act.size, &rest);
        else if (dense && at.packed_step == 0 && act.verb == WRITE)
            move_dense_groups(act, &at, 0, &rest);
        else
            move_groups(act, &at, GROUP, &rest);
    }
    move_singly(act, at, &rest);
    return rest.fit;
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

TH_INLINE bool add_all(th_dtype type, const th_element *factor, const th_picks *picks)
{
    return move_all((action){ADD, th_item_size(type), type, scale_of(type, factor)}, picks);
}

bool th_picks_add(th_dtype dtype, const th_element *factor, const th_picks *picks)
{
#define ADD_CASE(Name, ...)                                                                        \
    case TH_##Name: return add_all(TH_##Name, factor, picks);
    switch (dtype) {
        TH_FOR_EACH_DTYPE(ADD_CASE)
    case TH_DTYPE_COUNT: break;
    }
    __builtin_unreachable();
}
