/* What the strided_copy files share. A tile's columns and rows are the destination's. */
#pragma once

#include "core/loop.h"
#include "simd/dispatch.h"

enum { MIN_STREAMED_BYTES = 256 };

typedef struct {
    const th_loop *loop;
    th_dtype to, from;
    long to_size, from_size;
    th_axis column, row; /* the steps from one column, and one row, to the next */
    bool uncached;       /* too much for a core's own cache, so worth prefetching */
    bool large;          /* too much for the shared cache too */
    bool streams_spans;  /* streaming stores would pay for long spans */

    /* Chosen for the layout. */
    th_tile_function *copy_tile;
    th_tile tile;
    bool downwards; /* the loop's first two axes are swapped, and so are those of each tile */
    bool stream;
    long dst_ahead, src_ahead; /* prefetch distances, if uncached */
    long scratch_bytes;        /* what each task allocates, in whole cache lines */
    char *scratch;
} th_copy_job;

/* For a source that is contiguous from row to row, as the destination is along a row. */
void th_choose_transpose(th_copy_job *job);
/* For any layout. `crosswise` says that the source's smallest step is from row to row. */
void th_choose_rows(th_copy_job *job, bool crosswise);

/* Suits any job. */
th_tile_function th_copy_tile_elementwise;

/* The hints for a kernel that writes the destination, and reads `src_ahead` ahead. */
#define CACHE_HINTS(job, src_ahead)                                                                \
    ((job)->uncached                                                                               \
         ? &(th_cache_hints){(job)->stream, (job)->stream ? 0 : (job)->dst_ahead, src_ahead}       \
         : NULL)

/* About `elements` of them, `columns` wide unless the loop is too small one way or the other. */
static inline th_tile th_fit_tile(const th_copy_job *job, long elements, long columns)
{
    columns = th_min(th_min(columns, elements), job->column.size);
    long rows = th_min(elements / columns, job->row.size);
    if (rows == job->row.size && columns < job->column.size)
        columns = th_max(columns, elements / rows & -TH_CACHE_LINE);
    else if (rows > TH_CACHE_LINE && rows < job->row.size)
        rows &= -TH_CACHE_LINE;
    return (th_tile){columns, rows};
}
