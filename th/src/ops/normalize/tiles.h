/* How a normalization is split. A tile is a few whole sets of one sample, so that its second pass
 * finds them in the cache. Where tiles are few, threads share chunks of their rows. Whatever can
 * change a result's bits depends only on the geometry. */
#pragma once

#include "ops/normalize/kernels/normalize.h"
#include "ops/normalize/normalize.h"

typedef struct {
    const th_normalization *job;
    long repeat; /* cells in a channel: each element of a tiny plane is one */
    long width;  /* channels in a full tile */
    long chunk;  /* rows in a full chunk */
    long tiles;  /* in all the samples */
    long part;   /* tiles that one thread visits in order */
    void *context;
} th_norm_tiling;

typedef struct {
    const th_norm_tiling *tiling;
    long part, sample, first_channel, channels, first_set, sets;
    th_cell_block block;
    /* These have a value for each cell. */
    double *coefficients[TH_COEFFICIENTS], *sums, *products;
    double *inverse_deviations; /* for each set */
} th_norm_tile;

/* There will be at most `max_parts`, of at least `min_tiles` each. */
th_norm_tiling th_split_normalization(const th_normalization *job, long max_parts, long min_tiles);
th_status th_visit_norm_tiles(const th_norm_tiling *tiling, void (*visit)(const th_norm_tile *));

/* th_cell_sums about the tile's centers, and th_map_cells. */
void th_sum_tile(const th_norm_tile *tile);
void th_map_tile(const th_norm_tile *tile, th_cell_formula formula);
