/* The best element of each row or column, found by its key. */
#include "ops/reduce/kernels/minmax_keys.h"

enum {
    GROUP = TH_ROWS_PER_GROUP,
    QUAD_BYTES = 4 * VECTOR_BYTES,
    GLANCE_BYTES = 2 * VECTOR_BYTES,
};

/* Where vector `i` of a quad starts. None starts after `last`, so at a row's end they overlap. */
TH_INLINE long within_quad(int i, long last)
{
    return th_min(i * VECTOR_BYTES, last);
}

TH_INLINE vector best_of_quad(ranker by, const char *src, long last)
{
    vector x[4];
#pragma GCC unroll 4
    for (int i = 0; i < 4; i++) {
        x[i] = keys_at(by, src + within_quad(i, last), WHOLE);
        th_keep_loads_in_order();
    }
    return larger(by.size, larger(by.size, x[0], x[1]), larger(by.size, x[2], x[3]));
}

TH_INLINE int64_t best_key(ranker by, const char *src, long bytes, long ahead)
{
    if (bytes < VECTOR_BYTES)
        return largest_lane(by.size, keys_of_short_row(by, src, bytes));
    const char *last = src + bytes - VECTOR_BYTES;
    vector best = splat(by.size, th_lowest_key(by.size));
    for (; last - src >= QUAD_BYTES - VECTOR_BYTES; src += QUAD_BYTES) {
        th_prefetch_ahead(src, QUAD_BYTES, ahead);
        best = larger(by.size, best, best_of_quad(by, src, QUAD_BYTES));
    }
#pragma GCC unroll 1
    for (; src < last; src += VECTOR_BYTES)
        best = larger(by.size, best, keys_at(by, src, WHOLE));
    /* Read any sooner, the row's end would throw the processor's prefetcher off. */
    return largest_lane(by.size, larger(by.size, best, keys_at(by, last, WHOLE)));
}

/* For rows of a quad or more, each `apart` after the last. */
TH_INLINE void best_side_by_side(ranker by, char *bests, th_block block, long first, long apart,
                                 long ahead)
{
    long size = by.size, last = block.columns * size - QUAD_BYTES;
    const char *src = block.data + first * block.pitch;
    vector best[TH_STREAMS];
    for (int i = 0; i < TH_STREAMS; i++)
        best[i] = splat(size, th_load_bits(size, bests + (first + i * apart) * size));
    for (long at = 0; at < last + QUAD_BYTES; at += QUAD_BYTES)
#pragma GCC unroll 4
        for (int i = 0; i < TH_STREAMS; i++) {
            const char *quad = src + i * apart * block.pitch + th_min(at, last);
            th_prefetch_ahead(quad, QUAD_BYTES, ahead);
            best[i] = larger(size, best[i], best_of_quad(by, quad, QUAD_BYTES));
        }
    for (int i = 0; i < TH_STREAMS; i++)
        th_store_bits(size, bests + (first + i * apart) * size, largest_lane(size, best[i]));
}

TH_INLINE void best_along(ranker by, th_ranking ranking, char *bests, th_block block)
{
    long size = by.size, bytes = block.columns * size;
    long ahead = th_distance_ahead(&block, size);
    int64_t enough = ranking.stops_early ? ranking.enough : INT64_MAX;
    long share = ranking.stops_early ? 0 : th_rows_per_stream(&block, size);
    for (long row = 0; row < share; row++)
        best_side_by_side(by, bests, block, row, share, ahead);
    for (long row = TH_STREAMS * share; row < block.rows; row++) {
        const char *src = block.data + row * block.pitch;
        int64_t best = th_load_bits(size, bests + row * size);
        long stretch = ranking.stops_early ? GLANCE_BYTES : bytes;
        for (long at = 0; at < bytes && best < enough; at += stretch, stretch *= 2)
            best = th_max(best, best_key(by, src + at, th_min(stretch, bytes - at), ahead));
        th_store_bits(size, bests + row * size, best);
    }
}

/* Lanes as narrow as the keys can number this many quads or rows. */
TH_INLINE long most_marks(long size)
{
    return ~th_lowest_key(th_min(size, 4));
}

typedef struct {
    int64_t key;
    long from; /* the first quad that holds it */
} finding;

/* Each lane marks the quad that last improved it, so that no branch depends on the elements. */
TH_INLINE finding find_best(ranker by, const char *src, long bytes, long ahead)
{
    long size = by.size, last = bytes - VECTOR_BYTES;
    if (bytes <= QUAD_BYTES) {
        vector keys = last < 0 ? keys_of_short_row(by, src, bytes) : best_of_quad(by, src, last);
        return (finding){largest_lane(size, keys), 0};
    }
    /* Marks count down from 0, so that the largest is the first. */
    vector best = best_of_quad(by, src, QUAD_BYTES), marks = {0}, mark = {0};
    th_prefetch_ahead(src, QUAD_BYTES, ahead);
    for (long at = QUAD_BYTES; at < bytes; at += QUAD_BYTES) {
        th_prefetch_ahead(src + at, QUAD_BYTES, ahead);
        vector keys = best_of_quad(by, src + th_min(at, bytes - QUAD_BYTES), QUAD_BYTES);
        mark = LANEWISE(uint, size, mark, -, splat(size, 1));
        marks = if_exceeds(size, keys, best, mark, marks);
        best = larger(size, best, keys);
    }
    int64_t key = largest_lane(size, best);
    marks = if_equals(size, best, splat(size, key), marks, splat(size, th_lowest_key(size)));
    return (finding){key, th_min(-largest_lane(size, marks) * QUAD_BYTES, bytes - QUAD_BYTES)};
}

/* The offset of what was found. It stays inside the row even if another thread has changed that. */
TH_INLINE long pinpoint(ranker by, const char *src, long bytes, finding found)
{
    long size = by.size, from = 0;
    vector wanted = elements_of(by, splat(size, found.key));
    uint64_t hits = 0;
    if (bytes < VECTOR_BYTES)
        hits = equal_lanes(size, wanted, load_first(size, src, bytes));
    else
#pragma GCC unroll 4
        for (int i = 3; i >= 0; i--) {
            long at = found.from + within_quad(i, bytes - VECTOR_BYTES);
            uint64_t bits = equal_lanes(size, wanted, load(src + at)),
                     kept = (uint64_t)(bits != 0) - 1;
            from = at ^ ((at ^ from) & kept);
            hits = bits | (hits & kept);
        }
    return th_min(from + offset_of_first(size, hits), bytes - size);
}

/* Likewise, where a zero or a NaN was found, which an earlier one with other bits may tie with. */
TH_INLINE long find_tie(ranker by, const char *src, long bytes, int64_t tie)
{
    long size = by.size;
    for (long at = 0; at < bytes; at += VECTOR_BYTES) {
        vector keys =
            keys_at(by, src + at, th_min(bytes - at, VECTOR_BYTES) & (2 * VECTOR_BYTES - 1));
        uint64_t hits = equal_lanes(size, keys, larger(size, keys, splat(size, tie)));
        if (hits)
            return th_min(at + offset_of_first(size, hits), bytes - size);
    }
    return 0;
}

/* Finding and pinpointing each end in a long wait, so each is done for a batch of rows in turn. */
TH_INLINE void first_best_along(ranker by, th_ranking ranking, th_totals totals, th_block block)
{
    long size = by.size, whole = block.columns * size, *positions = totals.extras;
    long stretch = most_marks(size) * QUAD_BYTES, ahead = th_distance_ahead(&block, size);
    for (long first = 0; first < block.rows; first += GROUP)
        for (long at = 0; at < whole; at += stretch) {
            const char *src = block.data + first * block.pitch + at;
            long rows = th_min(GROUP, block.rows - first), bytes = th_min(stretch, whole - at);
            finding found[GROUP];
#pragma GCC unroll 1
            for (long i = 0; i < rows; i++)
                found[i] = find_best(by, src + i * block.pitch, bytes, ahead);
#pragma GCC unroll 1
            for (long i = 0, row = first; i < rows; i++, row++, src += block.pitch) {
                char *total = (char *)totals.values + row * size;
                int64_t key = found[i].key, tie = th_lowest_tie(&ranking, size, key);
                int64_t before = th_lowest_tie(&ranking, size, th_load_bits(size, total));
                long offset;
                if (TH_UNLIKELY(tie != key)) {
                    offset = find_tie(by, src, bytes, tie);
                    key = first_lane(size, keys_of(by, (vector){th_load_bits(size, src + offset)}));
                } else {
                    offset = pinpoint(by, src, bytes, found[i]);
                }
                long position = block.position + (unsigned long)(at + offset) / size * block.stride;
                if (tie > before || (tie == before && position < positions[row])) {
                    th_store_bits(size, total, key);
                    positions[row] = position;
                }
            }
        }
}

TH_INLINE void best_of_strip(ranker by, char *bests, const char *src, long pitch, long rows,
                             long bytes)
{
    vector best = load(bests);
    if (rows == GROUP && bytes == WHOLE) {
#pragma GCC unroll 8
        for (long row = 0; row < GROUP; row++)
            best = larger(by.size, best, keys_at(by, src + row * pitch, bytes));
    } else {
#pragma GCC unroll 1
        for (long row = 0; row < rows; row++)
            best = larger(by.size, best, keys_at(by, src + row * pitch, bytes));
    }
    store(bests, best);
}

TH_INLINE void best_across(ranker by, char *bests, th_block block)
{
    long bytes = block.columns * by.size, ragged = bytes & (VECTOR_BYTES - 1);
    for (long row = 0; row < block.rows; row += GROUP) {
        const char *src = block.data + row * block.pitch;
        long rows = th_min(GROUP, block.rows - row), at = 0;
        for (; at < bytes - ragged; at += VECTOR_BYTES)
            best_of_strip(by, bests + at, src + at, block.pitch, rows, WHOLE);
        if (ragged)
            best_of_strip(by, bests + at, src + at, block.pitch, rows, ragged);
    }
}

/* Marks each lane that improves with the number of its row, counted from 1. */
TH_INLINE void first_best_of_strip(ranker by, char *bests, char *marks, const char *src, long pitch,
                                   long row, long end, long bytes)
{
    long size = by.size;
    vector best = load(bests), mark = load(marks), number = splat(size, row);
#pragma GCC unroll 1
    for (; row < end; row++) {
        vector key = keys_at(by, src + row * pitch, bytes);
        th_prefetch(src + row * pitch, GROUP * pitch);
        vector tie = lowest_ties(by, key);
        number = LANEWISE(uint, size, number, +, splat(size, 1));
        mark = if_exceeds(size, tie, best, number, mark);
        best = if_exceeds(size, tie, best, key, best);
    }
    store(bests, best);
    store(marks, mark);
}

TH_INLINE void first_best_across(ranker by, th_totals totals, th_block block)
{
    long size = by.size, bytes = block.columns * size, ragged = bytes & (VECTOR_BYTES - 1);
    long batch = most_marks(size), *positions = totals.extras;
    _Alignas(TH_CACHE_LINE) char marks[(TH_MOST_TOTALS + TH_SPARE_TOTALS) * 8];
    char *bests = totals.values;
    for (long done = 0; done < block.rows; done += batch) {
        const char *src = block.data + done * block.pitch;
        long rows = th_min(batch, block.rows - done);
        memset(marks, 0, bytes + VECTOR_BYTES);
        for (long row = 0; row < rows; row += GROUP) {
            long end = th_min(row + GROUP, rows), at = 0;
            for (; at < bytes - ragged; at += VECTOR_BYTES)
                first_best_of_strip(by, bests + at, marks + at, src + at, block.pitch, row, end,
                                    WHOLE);
            if (ragged)
                first_best_of_strip(by, bests + at, marks + at, src + at, block.pitch, row, end,
                                    ragged);
        }
        long before = block.position + (done - 1) * block.stride;
        for (long i = 0; i < block.columns; i++) {
            long mark = th_load_bits(size, marks + i * size);
            positions[i] = mark ? before + mark * block.stride : positions[i];
        }
    }
}

TH_INLINE void fold_keys(long size, bool sign_magnitude, const th_fold *fold,
                         const th_totals *totals, const th_block *block)
{
    th_ranking ranking = fold->ranking;
    ranking.sign_magnitude = sign_magnitude;
    ranker by = ranker_of(size, sign_magnitude, &ranking);
    if (fold->kind == TH_FOLD_BEST && block->across)
        best_across(by, totals->values, *block);
    else if (fold->kind == TH_FOLD_BEST)
        best_along(by, ranking, totals->values, *block);
    else if (block->across)
        first_best_across(by, *totals, *block);
    else
        first_best_along(by, ranking, *totals, *block);
}

/* The size, and whether elements are a sign and a magnitude. */
#define FOR_EACH_RANKER(X) X(1, 0) X(2, 0) X(4, 0) X(8, 0) X(2, 1) X(4, 1) X(8, 1)

#define DEFINE_LOOP(size, floating)                                                                \
    static void fold_##size##_##floating(const th_fold *fold, const th_totals *totals,             \
                                         const th_block *block)                                    \
    {                                                                                              \
        fold_keys(size, floating, fold, totals, block);                                            \
    }
FOR_EACH_RANKER(DEFINE_LOOP)

#define LIST_LOOP(size, floating) [size][floating] = fold_##size##_##floating,
static void (*const loops[][2])(const th_fold *, const th_totals *,
                                const th_block *) = {FOR_EACH_RANKER(LIST_LOOP)};

void TH_OWN(th_fold_keys)(const th_fold *fold, const th_totals *totals, const th_block *block)
{
    loops[th_item_size(fold->dtype)][fold->ranking.sign_magnitude](fold, totals, block);
}

TH_INLINE void decode_keys(ranker by, char *dst, const char *keys, long count)
{
    for (long at = 0, bytes = count * by.size; at < bytes; at += VECTOR_BYTES) {
        vector x = elements_of(by, load(keys + at));
        if (at + VECTOR_BYTES <= bytes)
            store(dst + at, x);
        else
            store_first(dst + at, x, bytes - at);
    }
}

void TH_OWN(th_restore_elements)(const th_fold *fold, char *dst, const void *keys, long count)
{
    const th_ranking *ranking = &fold->ranking;
    TH_WITH_SIZE(th_item_size(fold->dtype),
                 decode_keys(ranker_of(SIZE, ranking->sign_magnitude, ranking), dst, keys, count))
}
