#include "ops/copy/batched_copy.h"

#include "base/threads.h"
#include "ops/copy/kernels/blocks.h"
#include "ops/copy/kernels/convert.h"
#include "ops/copy/kernels/transpose.h"
#include "ops/copy/strided_copy.h"

enum {
    BAND_BYTES = 16 << 10,
    WIDE_BAND_BYTES = 512 << 10,
    FEWEST_WIDE_BANDS = 16,
    NARROW = 256, /* bytes; narrower pieces need several rows in a band, to pay for each call */
    ROWS_IF_NARROW = 64,
    MANY_PIECES = 8,
    LARGE_PIECE = 1 << 20, /* bytes; such a piece is shared out and prefetched well on its own */
};

th_piece th_piece_of(th_loop *loop, th_axis *axes)
{
    th_loop_sort(loop);
    th_loop_merge(loop);
    for (int a = 0; a < loop->rank; a++)
        axes[a] = loop->axis[a];
    return (th_piece){{loop->data[0], loop->data[1]},
                      {loop->dtype[0], loop->dtype[1]},
                      loop->count,
                      loop->rank,
                      axes};
}

static long bytes_of(const th_piece *piece)
{
    return piece->count * th_item_size(piece->dtype[0]);
}

/* A piece as evenly spaced rows of `width` bytes. There are no rows if it is anything else. */
typedef struct {
    long width;
    th_axis rows;
} strip;

static inline strip strip_of(const th_piece *piece)
{
    long size = th_item_size(piece->dtype[0]);
    const th_axis *axis = piece->axis, *end = axis + piece->rank;
    strip found = {size, {.size = 1}};
    if (axis < end && axis->step[0] == size && axis->step[1] == size)
        found.width *= axis++->size;
    if (axis < end)
        found.rows = *axis++;
    if (axis < end || piece->dtype[0] != piece->dtype[1])
        found.rows.size = 0;
    return found;
}

typedef struct {
    const th_piece *pieces;
    long count;
    long rows, band;
    bool distant;
} job;

static void copy_bands(void *context, long begin, long end)
{
    const job *job = context;
    for (long first = begin * job->band; begin < end; begin++, first += job->band)
        for (const th_piece *piece = job->pieces; piece < job->pieces + job->count; piece++) {
            strip part = strip_of(piece);
            const long *step = part.rows.step;
            /* The processor cannot follow so many short reads at once. */
            if (job->count > MANY_PIECES && part.width < NARROW && step[1] == part.width)
                th_prefetch_run(piece->data[1] + first * step[1], job->band * step[1],
                                job->band * step[1]);
            TH_BEST(th_move_blocks)(part.width,
                                    &(th_places){piece->data[0] + first * step[0], step[0], NULL},
                                    &(th_places){piece->data[1] + first * step[1], step[1], NULL},
                                    th_min(job->band, job->rows - first), job->distant);
        }
}

/* Whether each piece is dense, and gives one element to each row, next to that of the last piece.
 */
static bool are_columns(const job *job)
{
    const th_piece *first = job->pieces;
    long size = th_item_size(first->dtype[0]);
    for (long i = 0; i < job->count; i++)
        if (first[i].rank != 1 || first[i].axis->step[1] != size ||
            first[i].axis->step[0] != first->axis->step[0] ||
            first[i].data[0] != first->data[0] + i * size)
            return false;
    return true;
}

/* Collects a band of each piece as a row of a buffer, so that vector shuffles can interleave them.
 */
static void interleave_bands(void *context, long begin, long end)
{
    const job *job = context;
    _Alignas(TH_CACHE_LINE) char buffer[BAND_BYTES];
    long size = th_item_size(job->pieces->dtype[0]), pitch = job->band * size;
    long dst_pitch = job->pieces->axis->step[0];
    for (long first = begin * job->band; begin < end; begin++, first += job->band) {
        long rows = th_min(job->band, job->rows - first);
        for (long i = 0; i < job->count; i++)
            memcpy(buffer + i * pitch, job->pieces[i].data[1] + first * size, rows * size);
        th_transposition block = {
            job->pieces->data[0] + first * dst_pitch, dst_pitch, buffer, pitch, rows, job->count};
        TH_BEST(th_transpose)(size, &block, 0);
    }
}

static void transfer(const th_piece *piece)
{
    th_loop loop;
    loop.operands = 2;
    loop.rank = piece->rank;
    loop.count = piece->count;
    memcpy(loop.data, piece->data, sizeof piece->data);
    memcpy(loop.dtype, piece->dtype, sizeof piece->dtype);
    memcpy(loop.axis, piece->axis, piece->rank * sizeof(th_axis));
    th_transfer(&loop);
}

static void copy_small_pieces(void *context, long begin, long end)
{
    const job *job = context;
    for (const th_piece *piece = job->pieces + begin; piece < job->pieces + end; piece++) {
        if (bytes_of(piece) >= LARGE_PIECE)
            continue;
        if (strip_of(piece).rows.size == 1)
            TH_BEST(th_convert)(TH_Byte, piece->data[0], TH_Byte, piece->data[1], bytes_of(piece),
                                NULL);
        else
            transfer(piece);
    }
}

void th_transfer_pieces(const th_piece *pieces, long count)
{
    job job = {pieces, count, strip_of(pieces).rows.size, 0, false};
    long bytes = 0, small_bytes = 0;
    for (const th_piece *piece = pieces; piece < pieces + count; piece++) {
        strip part = strip_of(piece);
        if (part.rows.size != job.rows || part.rows.step[0] <= part.width)
            job.rows = 0;
        bytes += bytes_of(piece);
        small_bytes += bytes_of(piece) < LARGE_PIECE ? bytes_of(piece) : 0;
    }

    /* Pieces that lie side by side go a band of rows at a time, to pass over the destination once.
     */
    long row_bytes = job.rows ? bytes / job.rows : 0;
    if (job.rows && row_bytes < LARGE_PIECE) {
        job.band = th_max(BAND_BYTES / row_bytes, row_bytes < NARROW * count ? ROWS_IF_NARROW : 1);
        /* Wide pieces share few lines, and are read faster in long runs. */
        if (row_bytes >= NARROW * count)
            job.band =
                th_max(job.band, th_min(WIDE_BAND_BYTES, bytes / FEWEST_WIDE_BANDS) / row_bytes);
        job.distant = bytes > LARGE_PIECE;
        bool interleaves =
            row_bytes <= 4 * count && row_bytes * ROWS_IF_NARROW <= BAND_BYTES && are_columns(&job);
        if (interleaves)
            job.band &= -ROWS_IF_NARROW;
        th_parallel_for(th_ceil_div(job.rows, job.band), 2 * bytes,
                        interleaves ? interleave_bands : copy_bands, &job);
        return;
    }
    th_parallel_for(count, 2 * small_bytes, copy_small_pieces, &job);
    for (const th_piece *piece = pieces; small_bytes < bytes && piece < pieces + count; piece++)
        if (bytes_of(piece) >= LARGE_PIECE)
            transfer(piece);
}
