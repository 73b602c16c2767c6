/* Elements that a kernel cannot take where they lie pass through a small buffer, tile by tile. Each
 * `step` is the bytes between a block's columns. */
#pragma once

#include "ops/reduce/kernels/accumulate.h"

/* The type that kernels work in for a result of type `dtype`. */
static inline th_dtype th_working_type(th_dtype dtype)
{
    return !th_is_floating(dtype) ? TH_Long : dtype == TH_Double ? TH_Double : TH_Float;
}

/* Converts `count` elements, with whichever kernel suits the steps. */
void th_convert_run(th_dtype to, void *dst, long dst_step, th_dtype from, const void *src,
                    long src_step, long count);

/* `buffer` holds the tile as the type that was asked for, and has spare room after it. */
typedef void th_staging_function(const void *context, th_block *tile, long first_total,
                                 char *buffer);
/* Each total meets its tiles in order. */
void th_visit_tiles(th_dtype dtype, const th_block *block, long step, th_staging_function *function,
                    const void *context);

/* Packs a tile into the buffer, which it then describes. */
void th_stage(th_dtype to, char *buffer, th_dtype from, th_block *tile, long step);
/* Likewise, less the centre of each element's total. */
void th_stage_distances(th_dtype to, char *buffer, th_dtype from, th_block *tile, long step,
                        const double *centres);
/* Writes out a tile that is in the buffer. */
void th_unstage(th_dtype to, char *dst, long pitch, long step, th_dtype from, const th_block *tile);
