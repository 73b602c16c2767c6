/* How a reduction is split. A reduction tile is a range of adjacent results, with all the elements
 * that go into them. Where results are few, their elements are split into chunks too. Whatever can
 * change a result's bits depends only on the layout, never on the number of threads. */
#pragma once

#include "core/loop.h"
#include "ops/reduce/kernels/accumulate.h"

enum {
    TH_MAX_CHUNKS = 64,
    TH_MAX_CHUNK_ACCS = 2048, /* accumulators, for all the chunks of a tile */
    TH_NARROW_TILE_WIDTH = 64,
};

/* The operands of the kept axes. A reduced axis has steps for the first and the last, and its step
 * for the indices is counted in elements. */
enum { TH_TILE_INPUT, TH_TILE_VALUES, TH_TILE_INDICES };

typedef struct {
    th_loop kept;    /* a tile lies along axis 0 */
    th_loop reduced; /* kernels take spans of axis 0 */
    bool across;     /* a kernel's row goes across the results, not along the reduced axis */
    long width;      /* results in a full tile */
    long chunk;      /* elements of each result in a full chunk */
} th_tiling;

typedef struct {
    const th_tiling *tiling;
    char *const *data; /* of each operand */
    long width;
} th_reduction_tile;

/* Takes the operands of th_reduce, which has at least one result, and fills in the loops, each in
 * the source's memory order. */
void th_tiling_start(th_tiling *tiling, const th_view *values, const th_view *indices,
                     const th_view *src, const bool *reduced);
/* Reads a complex source as real numbers, with both parts going into the same result. */
void th_tiling_reduce_parts(th_tiling *tiling);
/* Fills in the rest. `converts` says that even contiguous elements will be staged. */
void th_tiling_split(th_tiling *tiling, bool has_indices, bool converts);

/* A span of each result's elements as a block, except that its columns are `step` apart. */
static inline th_block th_block_of_span(const th_reduction_tile *tile, const char *src, long length,
                                        long index, long *step)
{
    const long *kept = tile->tiling->kept.axis[0].step, *span = tile->tiling->reduced.axis[0].step;
    bool across = tile->tiling->across;
    *step = (across ? kept : span)[TH_TILE_INPUT];
    long pitch = (across ? span : kept)[TH_TILE_INPUT];
    long rows = across ? length : tile->width, columns = across ? tile->width : length;
    return (th_block){src, pitch, rows, columns, across, index, span[TH_TILE_INDICES]};
}

typedef void th_reduce_function(const void *context, const th_reduction_tile *tile);
void th_tiling_run(const th_tiling *tiling, th_reduce_function *function, const void *context);
