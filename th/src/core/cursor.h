/* Iterates over operand 0 of a merged loop from any position, one span of axis 0 at a time. */
#pragma once

#include "core/loop.h"

typedef struct {
    const th_loop *loop;
    long offset; /* in bytes, from the loop's data */
    long position[TH_MAX_LOOP_RANK];
} th_cursor;

typedef struct {
    long offset;
    long step;
    long count;
} th_strided_span;

static inline void th_cursor_start(th_cursor *cursor, const th_loop *loop, long first)
{
    cursor->loop = loop;
    cursor->offset = cursor->position[0] = 0;
    for (int a = 0; a < loop->rank; a++) {
        long size = loop->axis[a].size;
        cursor->position[a] = first < size ? first : first % size;
        cursor->offset += cursor->position[a] * loop->axis[a].step[0];
        first = first < size ? 0 : first / size;
    }
}

/* Returns the next span, of at most `limit` elements, and moves past it. */
static inline th_strided_span th_cursor_next(th_cursor *cursor, long limit)
{
    const th_axis *axis = cursor->loop->axis;
    th_strided_span span = {cursor->offset, axis->step[0],
                            th_min(limit, axis->size - cursor->position[0])};
    long distance = span.count;
    for (int a = 0; a < cursor->loop->rank; a++, distance = 1) {
        bool wraps = cursor->position[a] + distance == axis[a].size;
        distance = wraps ? -cursor->position[a] : distance;
        cursor->position[a] += distance;
        cursor->offset += distance * axis[a].step[0];
        if (!wraps)
            break;
    }
    return span;
}
