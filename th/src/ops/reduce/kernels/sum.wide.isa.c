/* Sums and products. Terms are combined eight at a time, pairwise, and each result goes into an
 * accurate accumulator: a double for Float, and a compensated sum for Double. A row is distributed
 * over the lanes of a cache line, however many vectors that takes, so every instruction set does
 * the same arithmetic. */
#include "ops/reduce/kernels/accumulate.h"
#include "simd/shuffle.h"

enum { PARTS = TH_CACHE_LINE / VECTOR_BYTES, GROUP = TH_ROWS_PER_GROUP, FULL = -1 };

/* Constants, on which each loop specialises. */
typedef struct {
    th_acc_kind kind;
    th_dtype from;
    th_dtype term;
    bool is_complex; /* lanes go in pairs, and the two dtypes are those of the parts */
} variant;

TH_INLINE bool is_centered(variant v)
{
    return v.kind == TH_ACC_DEVIATIONS || v.kind == TH_ACC_SQUARED_DEVIATIONS;
}

/* The bytes of elements that make one vector of terms. */
TH_INLINE long input_bytes(variant v)
{
    return v.from == v.term ? VECTOR_BYTES : VECTOR_BYTES / 2;
}

TH_INLINE vector identity(variant v)
{
    if (v.kind != TH_ACC_PRODUCT)
        return (vector){0};
    vector ones = v.term == TH_Long ? splat(8, 1) : (vector)((doubles){0} + 1);
    return v.is_complex ? ZIP(8, ones, (vector){0}, lo) : ones;
}

/* A sign is flipped in place of a subtraction, which compilers would fuse with the product. */
TH_INLINE vector complex_product(vector a, vector b)
{
    vector turned = ZIP(8, ZIP(8, b, b, hi), b, lo) ^ ZIP(8, splat(8, INT64_MIN), (vector){0}, lo);
    return (vector)((doubles)ZIP(8, a, a, lo) * (doubles)b +
                    (doubles)ZIP(8, a, a, hi) * (doubles)turned);
}

/* The product of a group. With the real and imaginary parts apart, most steps need no shuffles. */
TH_INLINE vector complex_group_product(const vector *x)
{
    doubles re[GROUP / 2], im[GROUP / 2];
#pragma GCC unroll 4
    for (int i = 0; i < GROUP / 2; i++) {
        re[i] = (doubles)ZIP(8, x[2 * i], x[2 * i + 1], lo);
        im[i] = (doubles)ZIP(8, x[2 * i], x[2 * i + 1], hi);
    }
#pragma GCC unroll 4
    for (int i = GROUP / 2 - 1; i > 0; i--) {
        int parent = (i - 1) / 2;
        doubles a = re[parent], b = im[parent];
        re[parent] = a * re[i] - b * im[i];
        im[parent] = a * im[i] + b * re[i];
    }
    vector real = (vector)re[0], imaginary = (vector)im[0];
    return complex_product(ZIP(8, real, imaginary, lo), ZIP(8, real, imaginary, hi));
}

TH_INLINE vector combine(variant v, vector a, vector b)
{
    if (v.kind == TH_ACC_PRODUCT && v.is_complex)
        return complex_product(a, b);
    if (v.kind == TH_ACC_PRODUCT)
        return v.term == TH_Long ? a * b : (vector)((doubles)a * (doubles)b);
    return v.term == TH_Long    ? a + b
           : v.term == TH_Float ? (vector)((floats)a + (floats)b)
                                : (vector)((doubles)a + (doubles)b);
}

/* `bytes` is FULL, or else how many may be read. */
TH_INLINE vector load_terms(variant v, const char *src, long bytes, vector center)
{
    vector x = bytes != FULL      ? load_partial(th_item_size(v.from), src, bytes)
               : v.from == v.term ? load(src)
                                  : load_half(src);
    if (v.from != v.term)
        x = v.from == TH_Float ? to_doubles(x) : to_floats(v.from, x);
    if (is_centered(v))
        x = (vector)((doubles)x - (doubles)center);
    if (v.kind == TH_ACC_NAN_SUM)
        return x & (v.term == TH_Float ? (vector)((floats)x == (floats)x)
                                       : (vector)((doubles)x == (doubles)x));
    if (v.kind == TH_ACC_ABS_SUM)
        return x & (v.term == TH_Float ? splat(4, INT32_MAX) : splat(8, INT64_MAX));
    if (th_acc_is_squared(v.kind))
        return v.term == TH_Float ? (vector)((floats)x * (floats)x)
                                  : (vector)((doubles)x * (doubles)x);
    return x;
}

TH_INLINE vector reduce_group(variant v, const char *src, long spacing, long bytes, vector center)
{
    vector x[GROUP];
#pragma GCC unroll 8
    for (int i = 0; i < GROUP; i++) {
        x[i] = load_terms(v, src + i * spacing, bytes, center);
        th_keep_loads_in_order();
    }
    if (v.kind == TH_ACC_PRODUCT && v.is_complex)
        return complex_group_product(x);
    return combine(v, combine(v, combine(v, x[0], x[1]), combine(v, x[2], x[3])),
                   combine(v, combine(v, x[4], x[5]), combine(v, x[6], x[7])));
}

/* Terms of Float fill two vectors of accumulators, and the second is `extra`. */
TH_INLINE void accumulate(variant v, vector *sum, vector *extra, vector x)
{
    if (v.term == TH_Float) {
        *sum = (vector)((doubles)*sum + (doubles)to_doubles(x));
        *extra = (vector)((doubles)*extra + (doubles)to_doubles(shift_down(x, VECTOR_BYTES / 2)));
    } else if (th_acc_is_compensated(v.kind, v.from)) {
        doubles value = (doubles)*sum, error = (doubles)*extra;
        TH_TWO_SUM(value, error, (doubles)x);
        *sum = (vector)value, *extra = (vector)error;
    } else {
        *sum = combine(v, *sum, x);
    }
}

TH_INLINE void accumulate_strip(variant v, th_accumulators acc, long column, const char *src,
                                long pitch, long rows, long bytes)
{
    vector center = is_centered(v) ? load(acc.centers + column) : (vector){0}, x;
    if (rows == GROUP) {
        x = reduce_group(v, src, pitch, bytes, center);
    } else {
        x = load_terms(v, src, bytes, center);
#pragma GCC unroll 1
        for (long row = 1; row < rows; row++)
            x = combine(v, x, load_terms(v, src + row * pitch, bytes, center));
    }
    char *value = (char *)acc.values + 8 * column;
    char *other = v.term == TH_Float ? value + VECTOR_BYTES : (char *)acc.extras + 8 * column;
    bool has_extra = v.term == TH_Float || th_acc_is_compensated(v.kind, v.from);
    vector sum = load(value), extra = has_extra ? load(other) : (vector){0};
    accumulate(v, &sum, &extra, x);
    store(value, sum);
    if (has_extra)
        store(other, extra);
}

TH_INLINE void accumulate_across(variant v, th_accumulators acc, th_block block)
{
    long size = th_item_size(v.from), lanes = input_bytes(v) / size;
    for (long row = 0; row < block.rows; row += GROUP) {
        const char *src = block.data + row * block.pitch;
        long rows = th_min(GROUP, block.rows - row), column = 0;
        for (; column + lanes <= block.columns; column += lanes)
            accumulate_strip(v, acc, column, src + column * size, block.pitch, rows, FULL);
        if (column < block.columns)
            accumulate_strip(v, acc, column, src + column * size, block.pitch, rows,
                             (block.columns - column) * size & (VECTOR_BYTES - 1));
    }
}

/* Halves a cache line of terms until the first lane, or pair, holds them all. */
TH_INLINE vector reduce_line(variant v, vector *line)
{
#pragma GCC unroll 2
    for (int half = PARTS / 2; half > 0; half /= 2)
        for (int part = 0; part < half; part++)
            line[part] = combine(v, line[part], line[part + half]);
    vector x = line[0];
    long size = th_item_size(v.term) << v.is_complex;
#pragma GCC unroll 4
    for (long half = VECTOR_BYTES / 2; half >= size; half /= 2)
        x = combine(v, x, shift_down(x, half));
    return x;
}

/* Accumulates less than a group into a cache line of terms. */
TH_INLINE void accumulate_remainder(variant v, vector *line, const char *src, long bytes,
                                    vector center, long ahead)
{
    long step = input_bytes(v);
    for (int part = 0; part < PARTS; part++)
        line[part] = identity(v);
#pragma GCC unroll 1
    for (; bytes >= PARTS * step; bytes -= PARTS * step, src += PARTS * step) {
        th_prefetch_ahead(src, 1, ahead);
#pragma GCC unroll 4
        for (int part = 0; part < PARTS; part++)
            line[part] = combine(v, line[part], load_terms(v, src + part * step, FULL, center));
    }
#pragma GCC unroll 4
    for (int part = 0; part < PARTS; part++) {
        long left = th_min(bytes - part * step, step);
        if (left <= 0)
            break;
        vector x = load_terms(v, src + part * step, left, center);
        if (is_centered(v) || v.kind == TH_ACC_PRODUCT)
            x = select_lanes(prefix_mask(left * (VECTOR_BYTES / step)), x, identity(v));
        line[part] = combine(v, line[part], x);
    }
}

/* The accumulators of a row's full groups start from a cache line of terms. */
TH_INLINE void start_groups(variant v, vector *acc, const vector *line)
{
#pragma GCC unroll 4
    for (int part = 0; part < PARTS; part++) {
        bool widens = v.term == TH_Float;
        acc[2 * part] = widens ? to_doubles(line[part]) : line[part];
        acc[2 * part + 1] =
            widens ? to_doubles(shift_down(line[part], VECTOR_BYTES / 2)) : (vector){0};
    }
}

TH_INLINE void add_group(variant v, vector *acc, const char *src, vector center, long ahead)
{
    long line_bytes = PARTS * input_bytes(v);
    th_prefetch_ahead(src, GROUP * line_bytes, ahead);
#pragma GCC unroll 4
    for (int part = 0; part < PARTS; part++)
        accumulate(v, &acc[2 * part], &acc[2 * part + 1],
                   reduce_group(v, src + part * input_bytes(v), line_bytes, FULL, center));
}

/* The first lane of the result is a double or a Long. */
TH_INLINE vector finish_groups(variant v, const vector *acc)
{
    variant wide = {v.kind, v.from, v.term == TH_Float ? TH_Double : v.term, v.is_complex};
    vector line[PARTS];
#pragma GCC unroll 4
    for (int part = 0; part < PARTS; part++) {
        doubles error = (doubles)acc[2 * part + 1];
        if (v.term == TH_Float)
            line[part] = combine(wide, acc[part], acc[part + PARTS]);
        else if (th_acc_is_compensated(v.kind, v.from))
            line[part] = combine(wide, acc[2 * part], (vector)error & (vector)(error * 0 == 0));
        else
            line[part] = acc[2 * part];
    }
    return reduce_line(wide, line);
}

TH_INLINE void update_part(variant v, th_accumulators acc, long row, vector x, int part)
{
    uint64_t *integer = (uint64_t *)acc.values + row;
    double *floating = (double *)acc.values + row, term = ((doubles)x)[part];
    if (v.term == TH_Long)
        *integer = v.kind == TH_ACC_PRODUCT ? *integer * x[0] : *integer + x[0];
    else if (th_acc_is_compensated(v.kind, v.from))
        TH_TWO_SUM(*floating, ((double *)acc.extras)[row], term);
    else
        *floating = v.kind == TH_ACC_PRODUCT ? *floating * term : *floating + term;
}

TH_INLINE void update_accumulator(variant v, th_accumulators acc, long row, vector x)
{
    if (!v.is_complex) {
        update_part(v, acc, row, x, 0);
    } else if (v.kind == TH_ACC_PRODUCT) {
        uint64_t *pair = (uint64_t *)acc.values + 2 * row;
        x = complex_product((vector){pair[0], pair[1]}, x);
        pair[0] = x[0], pair[1] = x[1];
    } else {
        update_part(v, acc, 2 * row, x, 0);
        update_part(v, acc, 2 * row + 1, x, 1);
    }
}

/* Accumulates a constant number of rows at once, `spacing` rows apart. */
TH_INLINE void accumulate_rows(variant v, th_accumulators acc, th_block block, long first,
                               int count, long spacing, long ahead)
{
    long bytes = block.columns * th_item_size(v.from), group_bytes = GROUP * PARTS * input_bytes(v),
         rest = bytes % group_bytes;
    const char *src[TH_STREAMS];
    vector centers[TH_STREAMS] = {0}, sums[TH_STREAMS][2 * PARTS], line[PARTS];
#pragma GCC unroll 4
    for (long i = 0, row = first; i < count; i++, row += spacing) {
        src[i] = block.data + row * block.pitch;
        if (is_centered(v))
            centers[i] = splat(8, th_load_bits(8, acc.centers + row));
        accumulate_remainder(v, line, src[i], rest, centers[i], ahead);
        if (count == 1 && bytes == rest) {
            vector x = reduce_line(v, line);
            update_accumulator(v, acc, row, v.term == TH_Float ? to_doubles(x) : x);
            return;
        }
        start_groups(v, sums[i], line);
    }
    for (long at = rest; at < bytes; at += group_bytes)
#pragma GCC unroll 4
        for (int i = 0; i < count; i++)
            add_group(v, sums[i], src[i] + at, centers[i], ahead);
#pragma GCC unroll 4
    for (int i = 0; i < count; i++)
        update_accumulator(v, acc, first + i * spacing, finish_groups(v, sums[i]));
}

TH_INLINE void accumulate_along(variant v, th_accumulators acc, th_block block)
{
    long size = th_item_size(v.from), ahead = th_prefetch_distance(&block, size);
    bool is_memory_bound =
        v.kind == TH_ACC_SUM || v.kind == TH_ACC_NAN_SUM || v.kind == TH_ACC_SQUARES;
    long per_stream = is_memory_bound ? th_rows_per_stream(&block, size) : 0;
    for (long row = 0; row < per_stream; row++)
        accumulate_rows(v, acc, block, row, TH_STREAMS, per_stream, ahead);
    for (long row = TH_STREAMS * per_stream; row < block.rows; row++)
        accumulate_rows(v, acc, block, row, 1, 0, ahead);
}

/* The kind, the type of the elements, and that of the terms. */
#define FOR_EACH_VARIANT(X)                                                                        \
    X(TH_ACC_SUM, Long, Long)                                                                      \
    X(TH_ACC_SUM, Half, Float)                                                                     \
    X(TH_ACC_SUM, BFloat16, Float)                                                                 \
    X(TH_ACC_SUM, Float, Float)                                                                    \
    X(TH_ACC_SUM, Double, Double)                                                                  \
    X(TH_ACC_SUM, ComplexFloat, Float)                                                             \
    X(TH_ACC_SUM, ComplexDouble, Double)                                                           \
    X(TH_ACC_NAN_SUM, Float, Float)                                                                \
    X(TH_ACC_NAN_SUM, Double, Double)                                                              \
    X(TH_ACC_PRODUCT, ComplexFloat, Double)                                                        \
    X(TH_ACC_PRODUCT, ComplexDouble, Double)                                                       \
    X(TH_ACC_PRODUCT, Long, Long)                                                                  \
    X(TH_ACC_PRODUCT, Float, Double)                                                               \
    X(TH_ACC_PRODUCT, Double, Double)                                                              \
    X(TH_ACC_ABS_SUM, Float, Float)                                                                \
    X(TH_ACC_ABS_SUM, Double, Double)                                                              \
    X(TH_ACC_SQUARES, Float, Float)                                                                \
    X(TH_ACC_SQUARES, Double, Double)                                                              \
    X(TH_ACC_DEVIATIONS, Float, Double)                                                            \
    X(TH_ACC_DEVIATIONS, Double, Double)                                                           \
    X(TH_ACC_SQUARED_DEVIATIONS, Float, Double)                                                    \
    X(TH_ACC_SQUARED_DEVIATIONS, Double, Double)                                                   \
    X(TH_ACC_WIDE_SUM, Float, Double)                                                              \
    X(TH_ACC_WIDE_SQUARES, Float, Double)

TH_INLINE void accumulate_block(variant v, const th_accumulators *acc, th_block block)
{
    block.columns <<= v.is_complex;
    if (!block.across) {
        accumulate_along(v, *acc, block);
    } else if (v.is_complex && v.kind == TH_ACC_SUM) {
        th_block parts = block;
        TH_OWN(th_accumulate_sums)(&(th_acc_op){.kind = v.kind, .dtype = v.from}, acc, &parts);
    } else {
        accumulate_across(v, *acc, block);
    }
}

#define DEFINE_LOOP(KIND, From, Term)                                                              \
    static void accumulate_##KIND##_##From(const th_accumulators *acc, const th_block *block)      \
    {                                                                                              \
        variant v = {KIND, th_to_real(TH_##From), TH_##Term, th_is_complex(TH_##From)};            \
        accumulate_block(v, acc, *block);                                                          \
    }
FOR_EACH_VARIANT(DEFINE_LOOP)

#define LIST_LOOP(KIND, From, Term) [KIND][TH_##From] = accumulate_##KIND##_##From,
static void (*const loops[][TH_DTYPE_COUNT])(const th_accumulators *,
                                             const th_block *) = {FOR_EACH_VARIANT(LIST_LOOP)};

void TH_OWN(th_accumulate_sums)(const th_acc_op *op, const th_accumulators *acc,
                                const th_block *block)
{
    loops[op->kind][op->dtype](acc, block);
}
