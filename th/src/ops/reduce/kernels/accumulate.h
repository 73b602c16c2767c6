/* Loops that fold a block of elements into running totals. Elements need no alignment. */
#pragma once

#include "core/dtype.h"
#include "simd/dispatch.h"

enum {
    TH_MOST_TOTALS = 1024,
    /* Arrays with a cell for each total need this many more, which kernels use as they please. */
    TH_SPARE_TOTALS = 16,
    /* Cutting a block at multiples of this many rows does not change the totals of its columns. */
    TH_ROWS_PER_GROUP = 8,
    /* Memory serves several runs of reads at once faster than it serves one. */
    TH_STREAMS = 4,
};

typedef enum {
    /* Of Float and Double, into doubles. The first two also fold Long into Long, and the first
     * takes the 16-bit floats. */
    TH_FOLD_SUM,
    TH_FOLD_PRODUCT,
    TH_FOLD_MAGNITUDES,
    TH_FOLD_SQUARES,
    TH_FOLD_DEVIATIONS,
    TH_FOLD_SQUARED_DEVIATIONS,
    /* Of Float alone, with each element widened first. */
    TH_FOLD_WIDE_SUM,
    TH_FOLD_WIDE_SQUARES,
    /* Of any type, into keys of the elements' size. */
    TH_FOLD_BEST,
    TH_FOLD_FIRST_BEST,
} th_fold_kind;

/* Maps elements to signed integers, their keys, so that the best element has the largest. One loop
 * for each size then serves every type, and the order of its steps cannot show. A key is
 * `((bits & keep) ^ flip) - offset`, which wraps. */
typedef struct {
    bool sign_magnitude; /* instead of `keep`, first invert the magnitude of a negative element */
    int64_t keep, flip, offset;
    bool stops_early; /* a row may stop at a key that is as large as `enough` */
    int64_t enough;
} th_ranking;

typedef struct {
    th_fold_kind kind;
    th_dtype dtype; /* of the elements */
    th_ranking ranking;
} th_fold;

typedef struct {
    void *values;
    void *extras; /* the rounding errors of sums of Double, or the positions of first bests */
    const double *centres; /* what deviations are measured from */
} th_totals;

typedef struct {
    const char *data;
    long pitch; /* between rows, in bytes; a row's elements are adjacent */
    long rows, columns;
    bool across;           /* there is a total for each column, not for each row */
    long position, stride; /* of the first element that a total takes, and from one to the next */
} th_block;

TH_INLINE bool th_fold_squares(th_fold_kind kind)
{
    return kind == TH_FOLD_SQUARES || kind == TH_FOLD_WIDE_SQUARES ||
           kind == TH_FOLD_SQUARED_DEVIATIONS;
}

/* A kernel that goes along long rows may take one from each of TH_STREAMS shares at a time. */
static inline long th_rows_per_stream(const th_block *block, long size)
{
    return block->columns * size < 1024 ? 0 : block->rows / TH_STREAMS;
}

/* It also asks for the bytes that it will read this much later. 0 leaves that to the processor. */
static inline long th_distance_ahead(const th_block *block, long size)
{
    enum { LEAD = 8 << 10 };
    long bytes = block->columns * size;
    if (block->rows == 1 || block->pitch == bytes || bytes > LEAD)
        return th_cpu.reads_ahead ? 0 : LEAD;
    return th_ceil_div(LEAD, bytes) * block->pitch;
}

TH_INLINE void th_prefetch_ahead(const char *src, long bytes, long ahead)
{
    if (!ahead)
        return;
#pragma GCC unroll 8
    for (long at = 0; at < bytes; at += TH_CACHE_LINE)
        __builtin_prefetch((const void *)((uintptr_t)src + at + ahead));
}

static inline bool th_fold_ranks(const th_fold *fold)
{
    return fold->kind >= TH_FOLD_BEST;
}

TH_INLINE bool th_fold_keeps_errors(th_fold_kind kind, th_dtype dtype)
{
    return dtype == TH_Double && kind != TH_FOLD_PRODUCT && kind < TH_FOLD_BEST;
}

TH_KERNEL(void, th_fold_sums, const th_fold *fold, const th_totals *totals, const th_block *block);
TH_KERNEL(void, th_fold_keys, const th_fold *fold, const th_totals *totals, const th_block *block);

/* Turns keys back into elements, less any bits that the ranking dropped. `dst` may be `keys`. */
TH_KERNEL(void, th_restore_elements, const th_fold *fold, char *dst, const void *keys, long count);

TH_INLINE int64_t th_lowest_key(long size)
{
    return INT64_MIN >> (64 - 8 * size);
}

/* The lowest key that ties with `key`. All NaNs tie, as do the two zeros. */
TH_INLINE int64_t th_lowest_tie(const th_ranking *ranking, long size, int64_t key)
{
    if (!ranking->sign_magnitude)
        return key;
    int64_t first_nan = ~th_lowest_key(size) - 2 * ranking->offset + 1;
    return key > first_nan ? first_nan : key - (key == -ranking->offset);
}
