#include "ops/index/kernels/gather_scatter.h"

#include "ops/index/kernels/update_element.h"

enum { CONTIGUOUS_GROUP = 8, GROUP = 4, ELEMENTS_AHEAD = 128, ROWS_AHEAD = 32 };

typedef struct {
    enum { GATHER, SCATTER, COMBINE } kind;
    long size;
    th_dtype type;
    th_update_kind operation;
    scale factor;
} action;

/* Registers are few. A loop keeps its own copy of the row in them, and advances that. What it needs
 * less often it reads from the caller's. */
typedef struct {
    const volatile th_indexed_row *given;
    volatile bool in_bounds;
} spilled;

TH_INLINE unsigned long load_index(const char *indices)
{
    return *(const volatile th_int64_unaligned *)indices;
}

/* Loading all of a group's indices first lets the processor work on them together. */
TH_INLINE void move_group(action act, th_indexed_row *at, long count, spilled *rest)
{
    unsigned long normalized[CONTIGUOUS_GROUP], size = at->bounds.size;
#pragma GCC unroll 8
    for (long j = 0; j < count; j++, at->indices += at->index_step) {
        normalized[j] = load_index(at->indices) - at->bounds.base;
        if (TH_UNLIKELY(normalized[j] >= size) &&
            TH_UNLIKELY((normalized[j] += rest->given->bounds.wrap) >= size)) {
            rest->in_bounds = false;
            normalized[j] = 0;
        }
    }
#pragma GCC unroll 8
    for (long j = 0; j < count; j++, at->indexed += at->drift, at->values += at->values_step) {
        char *element = at->indexed + normalized[j] * at->step;
        if (act.kind == COMBINE)
            combine(act.type, act.operation, act.factor, element, at->values);
        else if (act.kind == GATHER)
            th_move_element(act.size, at->values, element);
        else
            th_move_element(act.size, element, at->values);
    }
}

/* A negative or wild index only wastes its prefetch. */
TH_INLINE void prefetch_group(const th_indexed_row *at, long count)
{
    const char *indices = at->indices + ELEMENTS_AHEAD * at->index_step;
    const char *indexed = at->indexed + ELEMENTS_AHEAD * at->drift;
#pragma GCC unroll 8
    for (long j = 0; j < count; j++, indices += at->index_step, indexed += at->drift)
        th_prefetch(indexed, load_index(indices) * at->step);
}

TH_INLINE void move_groups(action act, th_indexed_row *at, long group, spilled *rest)
{
    for (; at->count >= group; at->count -= group) {
        th_prefetch(at->indices, rest->given->indices_ahead);
        th_prefetch(at->values, rest->given->values_ahead);
        if (rest->given->uncached && at->count >= ELEMENTS_AHEAD + group)
            prefetch_group(at, group);
        move_group(act, at, group, rest);
    }
}

/* The steps are restated as constants, so that the compiler folds them into addresses. */
TH_INLINE void move_contiguous_groups(action act, th_indexed_row *at, long values_step,
                                      spilled *rest)
{
    at->step = act.size;
    at->drift = at->bounds.base = 0;
    at->index_step = sizeof(long);
    at->values_step = values_step;
    move_groups(act, at, CONTIGUOUS_GROUP, rest);
}

TH_INLINE void move_singly(action act, th_indexed_row row, spilled *rest)
{
    for (;; row.more_rows--) {
        bool prefetches = rest->given->uncached && row.more_rows >= ROWS_AHEAD;
        long indexed_ahead = ROWS_AHEAD * row.indexed_pitch,
             indices_ahead = ROWS_AHEAD * row.index_pitch;
        for (th_indexed_row at = row; at.count > 0; at.count--) {
            if (prefetches)
                th_prefetch(at.indexed,
                            indexed_ahead + load_index(at.indices + indices_ahead) * at.step);
            move_group(act, &at, 1, rest);
        }
        if (row.more_rows == 0)
            return;
        row.indexed += rest->given->indexed_pitch;
        row.indices += rest->given->index_pitch;
        row.values += rest->given->values_pitch;
    }
}

TH_INLINE bool move_all(action act, const th_indexed_row *given)
{
    spilled rest = {given, true};
    th_indexed_row at = *given;
    /* Unrolled loops are large, so the rarer updates have none. For the 16-bit floats, converting
     * is what takes the time. */
    bool adds = act.kind == COMBINE && act.operation == TH_UPDATE_ADD;
    bool unrolls = act.kind != COMBINE || act.type == TH_Float || act.type == TH_Double ||
                   act.type == TH_Long || act.type == TH_Int ||
                   (adds && !th_accumulates_as_float(TH_UPDATE_ADD, act.type));
    if (unrolls && at.more_rows == 0) {
        bool contiguous = at.step == act.size && at.drift == 0 && at.index_step == sizeof(long) &&
                          at.bounds.base == 0;
        if (contiguous && at.values_step == act.size)
            move_contiguous_groups(act, &at, act.size, &rest);
        else if (contiguous && at.values_step == 0 &&
                 (act.kind == SCATTER || (adds && (act.type == TH_Long || act.type == TH_Int))))
            move_contiguous_groups(act, &at, 0, &rest);
        else
            move_groups(act, &at, GROUP, &rest);
    }
    move_singly(act, at, &rest);
    return rest.in_bounds;
}

TH_INLINE bool combine_all(th_dtype type, const th_update *update, const th_indexed_row *row)
{
    scale factor = scale_of(type, &update->factor);
    WITH_OPERATION(
        update->operation,
        return move_all((action){COMBINE, th_item_size(type), type, OPERATION, factor}, row));
    __builtin_unreachable();
}

/* These are kept apart, since the compiler allocates registers badly in one huge function. */
static TH_NOINLINE bool gather(long size, const th_indexed_row *row)
{
    TH_WITH_SIZE(size, return move_all((action){.kind = GATHER, .size = SIZE}, row));
    __builtin_unreachable();
}

static TH_NOINLINE bool scatter(long size, const th_indexed_row *row)
{
    TH_WITH_SIZE(size, return move_all((action){.kind = SCATTER, .size = SIZE}, row));
    __builtin_unreachable();
}

#define DEFINE_COMBINE(Name, ...)                                                                  \
    static TH_NOINLINE bool combine_##Name(const th_update *update, const th_indexed_row *row)     \
    {                                                                                              \
        return combine_all(TH_##Name, update, row);                                                \
    }
TH_FOR_EACH_DTYPE(DEFINE_COMBINE)

bool th_gather_scatter_row(th_dtype dtype, const th_update *update, const th_indexed_row *row)
{
    if (!update)
        return gather(th_item_size(dtype), row);
    if (update->operation == TH_UPDATE_REPLACE)
        return scatter(th_item_size(dtype), row);
#define COMBINE_CASE(Name, ...)                                                                    \
    case TH_##Name: return combine_##Name(update, row);
    TH_SWITCH_DTYPE(dtype, COMBINE_CASE);
    __builtin_unreachable();
}
