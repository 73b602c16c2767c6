/* Several copies that fill one destination between them, carried out together. */
#pragma once

#include "core/loop.h"

/* A sorted and merged loop of two operands, without the room that it does not use. */
typedef struct {
    char *data[2];
    th_dtype dtype[2];
    long count;
    int rank;
    const th_axis *axis;
} th_piece;

/* Sorts and merges `loop`, and keeps its axes in `axes`. */
th_piece th_piece_of(th_loop *loop, th_axis *axes);

/* No destination overlaps a source, or another destination. */
void th_transfer_pieces(const th_piece *pieces, long count);
