/* max, min, argmax and argmin of each row or column, as the maximum of its keys. A quad is four
 * vectors, which a loop takes at once. */
#include "ops/reduce/kernels/accumulate.h"
#include "simd/shuffle.h"

enum {
    GROUP = TH_ROWS_PER_GROUP,
    QUAD_BYTES = 4 * VECTOR_BYTES,
    FIRST_PROBE_BYTES = 2 * VECTOR_BYTES,
    FULL = -1,
};

/* A th_key_map as vectors. The first two are constants, on which each loop specialises. */
typedef struct {
    long size;
    bool sign_magnitude;
    vector mask, flip, offset, first_nan;
} encoder;

TH_INLINE encoder encoder_of(long size, bool sign_magnitude, const th_key_map *key_map)
{
    return (encoder){size,
                     sign_magnitude,
                     splat(size, key_map->mask),
                     splat(size, key_map->flip),
                     splat(size, key_map->offset),
                     splat(size, th_lowest_tie(key_map, size, ~th_min_key(size)))};
}

/* Its own inverse. */
TH_INLINE vector invert_negatives(long size, vector x)
{
    return x ^ (sign_mask(size, x) & splat(size, ~th_min_key(size)));
}

TH_INLINE vector encode(encoder enc, vector x)
{
    x = enc.sign_magnitude ? invert_negatives(enc.size, x) : x & enc.mask;
    return LANEWISE(uint, enc.size, x ^ enc.flip, -, enc.offset);
}

TH_INLINE vector decode(encoder enc, vector keys)
{
    vector x = LANEWISE(uint, enc.size, keys, +, enc.offset) ^ enc.flip;
    return enc.sign_magnitude ? invert_negatives(enc.size, x) : x;
}

/* `bytes` is FULL, or else how many may be read. */
TH_INLINE vector load_keys(encoder enc, const char *src, long bytes)
{
    return encode(enc, bytes == FULL ? load(src) : load_partial(enc.size, src, bytes));
}

/* th_lowest_tie, in every lane. */
TH_INLINE vector lowest_ties(encoder enc, vector keys)
{
    if (!enc.sign_magnitude)
        return keys;
    vector upper_zero = LANEWISE(uint, enc.size, (vector){0}, -, enc.offset);
    return select_equal(enc.size, keys, upper_zero, ~enc.offset,
                        min_lanes(enc.size, keys, enc.first_nan));
}

/* For a row shorter than a vector. */
TH_INLINE vector load_short_row(encoder enc, const char *src, long bytes)
{
    vector keys = load_keys(enc, src, bytes & (VECTOR_BYTES - 1));
    return select_lanes(prefix_mask(bytes), keys, splat(enc.size, th_min_key(enc.size)));
}

/* Where vector `i` of a quad starts. None starts after `last`, so at a row's end they overlap. */
TH_INLINE long within_quad(int i, long last)
{
    return th_min(i * VECTOR_BYTES, last);
}

TH_INLINE vector max_of_quad(encoder enc, const char *src, long last)
{
    vector x[4];
#pragma GCC unroll 4
    for (int i = 0; i < 4; i++) {
        x[i] = load_keys(enc, src + within_quad(i, last), FULL);
        th_keep_loads_in_order();
    }
    return max_lanes(enc.size, max_lanes(enc.size, x[0], x[1]), max_lanes(enc.size, x[2], x[3]));
}

TH_INLINE int64_t max_of_row(encoder enc, const char *src, long bytes, long ahead)
{
    if (bytes < VECTOR_BYTES)
        return reduce_max(enc.size, load_short_row(enc, src, bytes));
    const char *last = src + bytes - VECTOR_BYTES;
    vector best = splat(enc.size, th_min_key(enc.size));
    for (; last - src >= QUAD_BYTES - VECTOR_BYTES; src += QUAD_BYTES) {
        th_prefetch_ahead(src, QUAD_BYTES, ahead);
        best = max_lanes(enc.size, best, max_of_quad(enc, src, QUAD_BYTES));
    }
#pragma GCC unroll 1
    for (; src < last; src += VECTOR_BYTES)
        best = max_lanes(enc.size, best, load_keys(enc, src, FULL));
    /* Read any sooner, the row's end would throw the processor's prefetcher off. */
    return reduce_max(enc.size, max_lanes(enc.size, best, load_keys(enc, last, FULL)));
}

/* For TH_STREAMS rows of a quad or more, `spacing` rows apart. */
TH_INLINE void max_of_streams(encoder enc, char *maxima, th_block block, long first, long spacing,
                              long ahead)
{
    long size = enc.size, last = block.columns * size - QUAD_BYTES;
    const char *src = block.data + first * block.pitch;
    vector best[TH_STREAMS];
    for (int i = 0; i < TH_STREAMS; i++)
        best[i] = splat(size, th_load_bits(size, maxima + (first + i * spacing) * size));
    for (long at = 0; at < last + QUAD_BYTES; at += QUAD_BYTES)
#pragma GCC unroll 4
        for (int i = 0; i < TH_STREAMS; i++) {
            const char *quad = src + i * spacing * block.pitch + th_min(at, last);
            th_prefetch_ahead(quad, QUAD_BYTES, ahead);
            best[i] = max_lanes(size, best[i], max_of_quad(enc, quad, QUAD_BYTES));
        }
    for (int i = 0; i < TH_STREAMS; i++)
        th_store_bits(size, maxima + (first + i * spacing) * size, reduce_max(size, best[i]));
}

TH_INLINE void max_along(encoder enc, th_key_map key_map, char *maxima, th_block block)
{
    long size = enc.size, bytes = block.columns * size;
    long ahead = th_prefetch_distance(&block, size);
    int64_t stop_key = key_map.short_circuits ? key_map.stop_key : INT64_MAX;
    long per_stream = key_map.short_circuits ? 0 : th_rows_per_stream(&block, size);
    for (long row = 0; row < per_stream; row++)
        max_of_streams(enc, maxima, block, row, per_stream, ahead);
    for (long row = TH_STREAMS * per_stream; row < block.rows; row++) {
        const char *src = block.data + row * block.pitch;
        int64_t best = th_load_bits(size, maxima + row * size);
        long span = key_map.short_circuits ? FIRST_PROBE_BYTES : bytes;
        for (long at = 0; at < bytes && best < stop_key; at += span, span *= 2)
            best = th_max(best, max_of_row(enc, src + at, th_min(span, bytes - at), ahead));
        th_store_bits(size, maxima + row * size, best);
    }
}

/* Counters as narrow as the keys can number this many quads or rows. */
TH_INLINE long max_counter(long size)
{
    return ~th_min_key(th_min(size, 4));
}

typedef struct {
    int64_t key;
    long from; /* the first quad that holds it */
} maximum;

/* Each lane records the quad that last improved it, so that no branch depends on the elements. */
TH_INLINE maximum find_max(encoder enc, const char *src, long bytes, long ahead)
{
    long size = enc.size, last = bytes - VECTOR_BYTES;
    if (bytes <= QUAD_BYTES) {
        vector keys = last < 0 ? load_short_row(enc, src, bytes) : max_of_quad(enc, src, last);
        return (maximum){reduce_max(size, keys), 0};
    }
    /* Counters go down from 0, so that the largest is the first. */
    vector best = max_of_quad(enc, src, QUAD_BYTES), counters = {0}, counter = {0};
    th_prefetch_ahead(src, QUAD_BYTES, ahead);
    for (long at = QUAD_BYTES; at < bytes; at += QUAD_BYTES) {
        th_prefetch_ahead(src + at, QUAD_BYTES, ahead);
        vector keys = max_of_quad(enc, src + th_min(at, bytes - QUAD_BYTES), QUAD_BYTES);
        counter = LANEWISE(uint, size, counter, -, splat(size, 1));
        counters = select_greater(size, keys, best, counter, counters);
        best = max_lanes(size, best, keys);
    }
    int64_t key = reduce_max(size, best);
    counters = select_equal(size, best, splat(size, key), counters, splat(size, th_min_key(size)));
    return (maximum){key, th_min(-reduce_max(size, counters) * QUAD_BYTES, bytes - QUAD_BYTES)};
}

/* The byte offset of the maximum. It stays inside the row even if another thread writes there. */
TH_INLINE long locate(encoder enc, const char *src, long bytes, maximum found)
{
    long size = enc.size, from = 0;
    vector wanted = decode(enc, splat(size, found.key));
    uint64_t hits = 0;
    if (bytes < VECTOR_BYTES)
        hits = equal_bits(size, wanted, load_partial(size, src, bytes));
    else
#pragma GCC unroll 4
        for (int i = 3; i >= 0; i--) {
            long at = found.from + within_quad(i, bytes - VECTOR_BYTES);
            uint64_t bits = equal_bits(size, wanted, load(src + at)),
                     kept = (uint64_t)(bits != 0) - 1;
            from = at ^ ((at ^ from) & kept);
            hits = bits | (hits & kept);
        }
    return th_min(from + offset_of_first(size, hits), bytes - size);
}

/* Likewise for a zero or a NaN, which may tie with an earlier one that has other bits. */
TH_INLINE long find_tie(encoder enc, const char *src, long bytes, int64_t tie)
{
    long size = enc.size;
    for (long at = 0; at < bytes; at += VECTOR_BYTES) {
        vector keys =
            load_keys(enc, src + at, th_min(bytes - at, VECTOR_BYTES) & (2 * VECTOR_BYTES - 1));
        uint64_t hits = equal_bits(size, keys, max_lanes(size, keys, splat(size, tie)));
        if (hits)
            return th_min(at + offset_of_first(size, hits), bytes - size);
    }
    return 0;
}

/* find_max and locate both have a long latency, so each is done for a group of rows in turn. */
TH_INLINE void argmax_along(encoder enc, th_key_map key_map, th_accumulators acc, th_block block)
{
    long size = enc.size, row_bytes = block.columns * size, *indices = acc.extras;
    long span = max_counter(size) * QUAD_BYTES, ahead = th_prefetch_distance(&block, size);
    for (long first = 0; first < block.rows; first += GROUP)
        for (long at = 0; at < row_bytes; at += span) {
            const char *src = block.data + first * block.pitch + at;
            long rows = th_min(GROUP, block.rows - first), bytes = th_min(span, row_bytes - at);
            maximum found[GROUP];
#pragma GCC unroll 1
            for (long i = 0; i < rows; i++)
                found[i] = find_max(enc, src + i * block.pitch, bytes, ahead);
#pragma GCC unroll 1
            for (long i = 0, row = first; i < rows; i++, row++, src += block.pitch) {
                char *current = (char *)acc.values + row * size;
                int64_t key = found[i].key, tie = th_lowest_tie(&key_map, size, key);
                int64_t before = th_lowest_tie(&key_map, size, th_load_bits(size, current));
                long offset;
                if (TH_UNLIKELY(tie != key)) {
                    offset = find_tie(enc, src, bytes, tie);
                    key = first_lane(size, encode(enc, (vector){th_load_bits(size, src + offset)}));
                } else {
                    offset = locate(enc, src, bytes, found[i]);
                }
                long index = block.index + (unsigned long)(at + offset) / size * block.index_step;
                if (tie > before || (tie == before && index < indices[row])) {
                    th_store_bits(size, current, key);
                    indices[row] = index;
                }
            }
        }
}

TH_INLINE void max_of_strip(encoder enc, char *maxima, const char *src, long pitch, long rows,
                            long bytes)
{
    vector best = load(maxima);
    if (rows == GROUP && bytes == FULL) {
#pragma GCC unroll 8
        for (long row = 0; row < GROUP; row++)
            best = max_lanes(enc.size, best, load_keys(enc, src + row * pitch, bytes));
    } else {
#pragma GCC unroll 1
        for (long row = 0; row < rows; row++)
            best = max_lanes(enc.size, best, load_keys(enc, src + row * pitch, bytes));
    }
    store(maxima, best);
}

TH_INLINE void max_across(encoder enc, char *maxima, th_block block)
{
    long bytes = block.columns * enc.size, remainder = bytes & (VECTOR_BYTES - 1);
    for (long row = 0; row < block.rows; row += GROUP) {
        const char *src = block.data + row * block.pitch;
        long rows = th_min(GROUP, block.rows - row), at = 0;
        for (; at < bytes - remainder; at += VECTOR_BYTES)
            max_of_strip(enc, maxima + at, src + at, block.pitch, rows, FULL);
        if (remainder)
            max_of_strip(enc, maxima + at, src + at, block.pitch, rows, remainder);
    }
}

/* Each lane that improves records the number of its row, counted from 1. */
TH_INLINE void argmax_of_strip(encoder enc, char *maxima, char *counters, const char *src,
                               long pitch, long row, long end, long bytes)
{
    long size = enc.size;
    vector best = load(maxima), counter = load(counters), number = splat(size, row);
#pragma GCC unroll 1
    for (; row < end; row++) {
        vector key = load_keys(enc, src + row * pitch, bytes);
        th_prefetch(src + row * pitch, GROUP * pitch);
        vector tie = lowest_ties(enc, key);
        number = LANEWISE(uint, size, number, +, splat(size, 1));
        counter = select_greater(size, tie, best, number, counter);
        best = select_greater(size, tie, best, key, best);
    }
    store(maxima, best);
    store(counters, counter);
}

TH_INLINE void argmax_across(encoder enc, th_accumulators acc, th_block block)
{
    long size = enc.size, bytes = block.columns * size, remainder = bytes & (VECTOR_BYTES - 1);
    long batch = max_counter(size), *indices = acc.extras;
    _Alignas(TH_CACHE_LINE) char counters[(TH_MAX_ACCS + TH_ACC_PADDING) * 8];
    char *maxima = acc.values;
    for (long done = 0; done < block.rows; done += batch) {
        const char *src = block.data + done * block.pitch;
        long rows = th_min(batch, block.rows - done);
        memset(counters, 0, bytes + VECTOR_BYTES);
        for (long row = 0; row < rows; row += GROUP) {
            long end = th_min(row + GROUP, rows), at = 0;
            for (; at < bytes - remainder; at += VECTOR_BYTES)
                argmax_of_strip(enc, maxima + at, counters + at, src + at, block.pitch, row, end,
                                FULL);
            if (remainder)
                argmax_of_strip(enc, maxima + at, counters + at, src + at, block.pitch, row, end,
                                remainder);
        }
        long before = block.index + (done - 1) * block.index_step;
        for (long i = 0; i < block.columns; i++) {
            long counter = th_load_bits(size, counters + i * size);
            indices[i] = counter ? before + counter * block.index_step : indices[i];
        }
    }
}

TH_INLINE void accumulate_keys(long size, bool sign_magnitude, const th_acc_op *op,
                               const th_accumulators *acc, const th_block *block)
{
    th_key_map key_map = op->key_map;
    key_map.sign_magnitude = sign_magnitude;
    encoder enc = encoder_of(size, sign_magnitude, &key_map);
    if (op->kind == TH_ACC_MAX && block->across)
        max_across(enc, acc->values, *block);
    else if (op->kind == TH_ACC_MAX)
        max_along(enc, key_map, acc->values, *block);
    else if (block->across)
        argmax_across(enc, *acc, *block);
    else
        argmax_along(enc, key_map, *acc, *block);
}

/* The size, and whether elements are a sign and a magnitude. */
#define FOR_EACH_ENCODER(X) X(1, 0) X(2, 0) X(4, 0) X(8, 0) X(2, 1) X(4, 1) X(8, 1)

#define DEFINE_LOOP(size, floating)                                                                \
    static void accumulate_##size##_##floating(const th_acc_op *op, const th_accumulators *acc,    \
                                               const th_block *block)                              \
    {                                                                                              \
        accumulate_keys(size, floating, op, acc, block);                                           \
    }
FOR_EACH_ENCODER(DEFINE_LOOP)

#define LIST_LOOP(size, floating) [size][floating] = accumulate_##size##_##floating,
static void (*const loops[][2])(const th_acc_op *, const th_accumulators *,
                                const th_block *) = {FOR_EACH_ENCODER(LIST_LOOP)};

void TH_OWN(th_accumulate_keys)(const th_acc_op *op, const th_accumulators *acc,
                                const th_block *block)
{
    loops[th_item_size(op->dtype)][op->key_map.sign_magnitude](op, acc, block);
}

TH_INLINE void decode_keys(encoder enc, char *dst, const char *keys, long count)
{
    for (long at = 0, bytes = count * enc.size; at < bytes; at += VECTOR_BYTES) {
        vector x = decode(enc, load(keys + at));
        if (at + VECTOR_BYTES <= bytes)
            store(dst + at, x);
        else
            store_partial(dst + at, x, bytes - at);
    }
}

void TH_OWN(th_keys_to_elements)(const th_acc_op *op, char *dst, const void *keys, long count)
{
    const th_key_map *key_map = &op->key_map;
    TH_WITH_REAL_SIZE(
        th_item_size(op->dtype),
        decode_keys(encoder_of(SIZE, key_map->sign_magnitude, key_map), dst, keys, count))
}
