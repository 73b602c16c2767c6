/* Moves single elements straight from their positions, in order. Nothing needs alignment, and
 * operands must not overlap. Vectors gain nothing here, so there is one build. */
#pragma once

#include "ops/index/kernels/update.h"

/* Element i of `packed` pairs with the one at `table + position * step + i * drift`. */
typedef struct {
    char *table;
    long step, drift;
    const char *positions;
    long position_step;
    th_bounds bounds;
    char *packed;
    long packed_step;
    long count;
    /* Short lines are best given together. There are this many more, each a pitch further on. */
    long more_lines, table_pitch, position_pitch, packed_pitch;
    long positions_ahead, packed_ahead; /* how many bytes on to prefetch */
    bool distant;                       /* the table is not in the cache */
} th_picks;

/* Each position is read once, whoever else is writing it. One that does not fit counts as the
 * first, and makes the answer false. */
bool th_picks_read(long size, const th_picks *picks);
bool th_picks_write(long size, const th_picks *picks);
bool th_picks_add(th_dtype dtype, const th_element *factor, const th_picks *picks);

/* The one that suits `update`, which is NULL for a read and does not multiply. */
static inline bool th_picks_move(th_dtype dtype, const th_update *update, const th_picks *picks)
{
    if (!update)
        return th_picks_read(th_item_size(dtype), picks);
    if (update->operation == TH_UPDATE_REPLACE)
        return th_picks_write(th_item_size(dtype), picks);
    return th_picks_add(dtype, &update->factor, picks);
}
