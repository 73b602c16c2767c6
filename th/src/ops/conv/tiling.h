/* Cuts the positions of a correlation's output into boxes, and its work into tasks. */
#pragma once

#include "core/blocking.h"
#include "ops/conv/correlation.h"

/* A box has planes, rows and columns. The planes of all the images are numbered together. */
typedef struct {
    long first[3], count[3];
} th_box;

typedef struct {
    long size[3], most[3], parts[3]; /* of the whole, of one box, and their quotient */
    long boxes, positions;           /* how many boxes, and the most positions in one */
} th_tiling;

/* A plane this large is a box by itself, which can then be used where it lies. */
enum { TH_LONG_RUN = 256 };

/* Boxes of about `most` positions, each of which is a square with `side` outputs on a side. A box
 * has several rows only if they are whole, and likewise planes. */
static inline th_tiling th_tile_output(const th_correlation *problem, long side, long most)
{
    const long *size = problem->output.size;
    th_tiling tiling = {{problem->batch * size[TH_DEPTH], th_ceil_div(size[TH_HEIGHT], side),
                         th_ceil_div(size[TH_WIDTH], side)},
                        .boxes = 1,
                        .positions = 1};
    for (int d = TH_WIDTH; d >= 0; d--) {
        long grain = d == TH_WIDTH && side == 1 ? 16 : 1;
        tiling.most[d] = th_even_part(tiling.size[d], most, grain);
        tiling.parts[d] = th_ceil_div(tiling.size[d], tiling.most[d]);
        tiling.boxes *= tiling.parts[d];
        tiling.positions *= tiling.most[d];
        most /= tiling.size[d];
        if (d == TH_HEIGHT && tiling.positions >= TH_LONG_RUN)
            most = 1;
    }
    return tiling;
}

/* Planes vary fastest, so that successive boxes meet the same padding. */
static inline th_box th_box_at(const th_tiling *tiling, long index)
{
    th_box box;
    for (int d = 0; d < 3; index /= tiling->parts[d++]) {
        box.first[d] = index % tiling->parts[d] * tiling->most[d];
        box.count[d] = th_min(tiling->most[d], tiling->size[d] - box.first[d]);
    }
    return box;
}

static inline long th_box_positions(const th_box *box)
{
    return box->count[0] * box->count[1] * box->count[2];
}

/* The output channels for one task, `most` at most. They are fewer where there would otherwise be
 * too few tasks to share evenly among the threads. */
static inline long th_outputs_per_task(const th_correlation *problem, const th_tiling *tiling,
                                       long most, long grain)
{
    long threads = th_thread_count(), parts = th_ceil_div(problem->outputs, most);
    long tasks = tiling->boxes * problem->groups;
    while (tasks * parts < 4 * threads && tasks * parts % threads && parts < threads)
        parts++;
    return th_min(problem->outputs, th_part_size(problem->outputs, parts, grain));
}

/* Adds a buffer to a task's scratch memory, and returns its offset. The total saturates. */
static inline long th_reserve(long *total, long count, long bytes)
{
    const long limit = LONG_MAX / 4;
    long offset = *total;
    *total = th_min(limit, offset + th_round_to_cache_line(th_min(limit, th_work(count, bytes))));
    return offset;
}
