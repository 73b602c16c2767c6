#include "ops/copy/kernels/transpose.h"

#include "core/element.h"
#include "ops/copy/kernels/move.h"
#include "simd/shuffle.h"

_Static_assert(sizeof(th_element) <= LANE_BYTES, "a lane must hold at least one element");

/* Transposes one square in each lane; the second is `apart` columns after the first. Interleaving
 * the top half of the rows with the bottom half, log2(side) times, does it. */
TH_INLINE void transpose_squares(long size, char *dst, long dst_pitch, const char *src,
                                 long src_pitch, long apart)
{
    const int side = LANE_BYTES / size, rounds = __builtin_ctz(side);
    vector rows[LANE_BYTES], zipped[LANE_BYTES];
#pragma GCC unroll 16
    for (int r = 0; r < side; r++)
        rows[r] = load_lanes(src + r * src_pitch, apart * src_pitch);
#pragma GCC unroll 4
    for (int round = 0; round < rounds; round++) {
#pragma GCC unroll 8
        for (int r = 0; r < side / 2; r++) {
            zipped[2 * r] = ZIP(size, rows[r], rows[r + side / 2], lo);
            zipped[2 * r + 1] = ZIP(size, rows[r], rows[r + side / 2], hi);
        }
#pragma GCC unroll 16
        for (int r = 0; r < side; r++)
            rows[r] = zipped[r];
    }
#pragma GCC unroll 16
    for (int r = 0; r < side; r++)
        store_lanes(dst + r * dst_pitch, apart * size, rows[r]);
}

/* Goes along a few source rows at a time. The last step in each direction moves back to fit, and
 * so does a few elements twice. */
TH_INLINE void transpose_by_squares(long size, th_transposition t, long apart, long ahead)
{
    long side = LANE_BYTES / size, width = side + apart;
    for (long next = 0; next < t.columns; next += width) {
        long column = th_min(next, t.columns - width);
        char *dst = t.dst + column * size;
        const char *src = t.src + column * t.src_pitch;
        for (long row = 0;; row = th_min(row + side, t.rows - side)) {
            if (ahead && row * size % TH_CACHE_LINE == 0)
                for (long c = 0; c < width; c++)
                    th_prefetch(src + c * t.src_pitch, row * size + ahead);
            transpose_squares(size, dst + row * t.dst_pitch, t.dst_pitch, src + row * size,
                              t.src_pitch, apart);
            if (row == t.rows - side)
                break;
        }
    }
}

/* With a constant `planes` the compiler vectorises this with shuffles. */
TH_INLINE void interleave(long size, char *restrict dst, const char *restrict src, long src_pitch,
                          long count, long planes)
{
    for (long i = 0; i < count; i++)
        for (long p = 0; p < planes; p++)
            th_move_element(size, dst + (i * planes + p) * size, src + p * src_pitch + i * size);
}

TH_INLINE void transpose_thin(long size, th_transposition t)
{
    if (t.rows <= t.columns) {
        for (long r = 0; r < t.rows; r++)
            TH_OWN(th_gather)(size, t.dst + r * t.dst_pitch, t.src + r * size, t.src_pitch,
                              t.columns);
        return;
    }
    for (long c = 0; c < t.columns; c++)
        for (long r = 0; r < t.rows; r++)
            th_move_element(size, t.dst + r * t.dst_pitch + c * size,
                            t.src + c * t.src_pitch + r * size);
}

static void prefetch_source(long size, th_transposition t, long ahead)
{
    bool dense = t.src_pitch == t.rows * size;
    for (long c = 0; c < (dense ? 1 : t.columns); c++)
        for (long at = 0; at < (dense ? t.columns : 1) * t.rows * size; at += TH_CACHE_LINE)
            th_prefetch(t.src + c * t.src_pitch, at + ahead);
}

TH_INLINE void transpose(long size, th_transposition t, long ahead)
{
    long side = LANE_BYTES / size;
    long planes = t.dst_pitch == t.columns * size && t.columns <= 4 ? t.columns : 0;
    if (!planes && t.rows >= side && t.columns >= side) {
        if (t.columns >= LANES * side)
            transpose_by_squares(size, t, (LANES - 1) * side, ahead);
        else
            transpose_by_squares(size, t, t.columns - side, ahead);
        return;
    }
    if (ahead)
        prefetch_source(size, t, ahead);
    switch (planes) {
    case 2: interleave(size, t.dst, t.src, t.src_pitch, t.rows, 2); break;
    case 3: interleave(size, t.dst, t.src, t.src_pitch, t.rows, 3); break;
    case 4: interleave(size, t.dst, t.src, t.src_pitch, t.rows, 4); break;
    default: transpose_thin(size, t);
    }
}

void TH_OWN(th_transpose)(long size, const th_transposition *block, long ahead)
{
    TH_WITH_SIZE(size, transpose(SIZE, *block, ahead));
}

/* Writes the `bytes` that a strip adds to a row. `held` is the row's previous strip and then this
 * one, so that whole cache lines can be streamed however the row is aligned. */
TH_INLINE void write_strip(char *dst, char *held, long bytes, bool first, bool last)
{
    long skew = (uintptr_t)dst % TH_CACHE_LINE;
    char *fresh = held + TH_CACHE_LINE;
    if (!first && !last)
        stream_line(dst - skew, fresh - skew);
    else if (first)
        memcpy(dst, fresh, last ? bytes : TH_CACHE_LINE - skew);
    else
        memcpy(dst - skew, fresh - skew, skew + bytes);
    if (skew)
        memcpy(held, fresh, TH_CACHE_LINE);
}

/* Memory is fastest when only a few rows are read at once and reads and writes alternate often. So
 * this takes strips one cache line of the destination wide, in short chunks. */
void TH_OWN(th_transpose_streaming)(long size, const th_transposition *block, char *scratch)
{
    const th_transposition t = *block;
    const long width = TH_CACHE_LINE / size, chunk_rows = 4 * width;
    /* If every row is aligned, nothing is held over, and the scratch stays in the L1 cache. */
    const bool aligned = ((uintptr_t)t.dst | t.dst_pitch) % TH_CACHE_LINE == 0;
    for (long column = 0; column < t.columns; column += width) {
        long columns = th_min(width, t.columns - column);
        bool first = column == 0, last = column + width >= t.columns;
        for (long row = 0; row < t.rows; row += chunk_rows) {
            char *held = scratch + (aligned ? 0 : row * TH_STRIP_PITCH);
            th_transposition chunk = {
                held + TH_CACHE_LINE,
                TH_STRIP_PITCH,
                t.src + column * t.src_pitch + row * size,
                t.src_pitch,
                th_min(chunk_rows, t.rows - row),
                columns,
            };
            long ahead = 2 * chunk_rows * size;
            if (row + 2 * chunk_rows >= t.rows)
                ahead += width * t.src_pitch - t.rows * size;
            TH_OWN(th_transpose)(size, &chunk, ahead);

            char *dst = t.dst + row * t.dst_pitch + column * size;
            for (long r = 0; r < chunk.rows; r++)
                write_strip(dst + r * t.dst_pitch, held + r * TH_STRIP_PITCH, columns * size, first,
                            last);
        }
    }
}
