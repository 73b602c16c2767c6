/* Sums and products. Terms are combined eight at a time, pairwise, and each result joins a total
 * that loses next to nothing: a double for Float, and for Double one that keeps its rounding
 * errors. A row is dealt into the lanes of a cache line, however many vectors that takes, so every
 * instruction set does the same arithmetic. */
#include "ops/reduce/kernels/accumulate.h"
#include "simd/vector.h"

enum { PARTS = TH_CACHE_LINE / VECTOR_BYTES, GROUP = TH_ROWS_PER_GROUP, WHOLE = -1 };

/* Constants, on which each loop specialises. */
typedef struct {
    th_fold_kind kind;
    th_dtype from;
    th_dtype term;
} recipe;

TH_INLINE bool deviates(recipe how)
{
    return how.kind == TH_FOLD_DEVIATIONS || how.kind == TH_FOLD_SQUARED_DEVIATIONS;
}

/* The bytes of elements that make one vector of terms. */
TH_INLINE long consumed(recipe how)
{
    return how.from == how.term ? VECTOR_BYTES : VECTOR_BYTES / 2;
}

TH_INLINE vector identity(recipe how)
{
    if (how.kind != TH_FOLD_PRODUCT)
        return (vector){0};
    return how.term == TH_Long ? splat(8, 1) : (vector)((doubles){0} + 1);
}

TH_INLINE vector combine(recipe how, vector a, vector b)
{
    if (how.kind == TH_FOLD_PRODUCT)
        return how.term == TH_Long ? a * b : (vector)((doubles)a * (doubles)b);
    return how.term == TH_Long    ? a + b
           : how.term == TH_Float ? (vector)((floats)a + (floats)b)
                                  : (vector)((doubles)a + (doubles)b);
}

/* `bytes` is WHOLE, or else how many may be read. */
TH_INLINE vector terms(recipe how, const char *src, long bytes, vector centre)
{
    vector x = bytes != WHOLE         ? load_first(th_item_size(how.from), src, bytes)
               : how.from == how.term ? load(src)
                                      : load_half(src);
    if (how.from != how.term)
        x = how.from == TH_Float ? widened(x) : floats_from(how.from, x);
    if (deviates(how))
        x = (vector)((doubles)x - (doubles)centre);
    if (how.kind == TH_FOLD_MAGNITUDES)
        return x & (how.term == TH_Float ? splat(4, INT32_MAX) : splat(8, INT64_MAX));
    if (th_fold_squares(how.kind))
        return how.term == TH_Float ? (vector)((floats)x * (floats)x)
                                    : (vector)((doubles)x * (doubles)x);
    return x;
}

TH_INLINE vector group_of_terms(recipe how, const char *src, long apart, long bytes, vector centre)
{
    vector x[GROUP];
#pragma GCC unroll 8
    for (int i = 0; i < GROUP; i++) {
        x[i] = terms(how, src + i * apart, bytes, centre);
        th_keep_loads_in_order();
    }
    return combine(how, combine(how, combine(how, x[0], x[1]), combine(how, x[2], x[3])),
                   combine(how, combine(how, x[4], x[5]), combine(how, x[6], x[7])));
}

/* Knuth's two-sum, for doubles or vectors of them. The error is NaN once the total is not finite.
 */
#define ADD_EXACTLY(total, error, term)                                                            \
    do {                                                                                           \
        __typeof__(total) sum = total + term, added = sum - total;                                 \
        error += (total - (sum - added)) + (term - added);                                         \
        total = sum;                                                                               \
    } while (0)

/* Terms of Float fill two vectors of totals, and the second is `extra`. */
TH_INLINE void accumulate(recipe how, vector *total, vector *extra, vector x)
{
    if (how.term == TH_Float) {
        *total = (vector)((doubles)*total + (doubles)widened(x));
        *extra = (vector)((doubles)*extra + (doubles)widened(second_run(x, VECTOR_BYTES / 2)));
    } else if (th_fold_keeps_errors(how.kind, how.from)) {
        doubles value = (doubles)*total, error = (doubles)*extra;
        ADD_EXACTLY(value, error, (doubles)x);
        *total = (vector)value, *extra = (vector)error;
    } else {
        *total = combine(how, *total, x);
    }
}

TH_INLINE void fold_strip(recipe how, th_totals totals, long column, const char *src, long pitch,
                          long rows, long bytes)
{
    vector centre = deviates(how) ? load(totals.centres + column) : (vector){0}, x;
    if (rows == GROUP) {
        x = group_of_terms(how, src, pitch, bytes, centre);
    } else {
        x = terms(how, src, bytes, centre);
#pragma GCC unroll 1
        for (long row = 1; row < rows; row++)
            x = combine(how, x, terms(how, src + row * pitch, bytes, centre));
    }
    char *value = (char *)totals.values + 8 * column;
    char *other = how.term == TH_Float ? value + VECTOR_BYTES : (char *)totals.extras + 8 * column;
    bool has_extra = how.term == TH_Float || th_fold_keeps_errors(how.kind, how.from);
    vector total = load(value), extra = has_extra ? load(other) : (vector){0};
    accumulate(how, &total, &extra, x);
    store(value, total);
    if (has_extra)
        store(other, extra);
}

TH_INLINE void fold_across(recipe how, th_totals totals, th_block block)
{
    long size = th_item_size(how.from), lanes = consumed(how) / size;
    for (long row = 0; row < block.rows; row += GROUP) {
        const char *src = block.data + row * block.pitch;
        long rows = th_min(GROUP, block.rows - row), column = 0;
        for (; column + lanes <= block.columns; column += lanes)
            fold_strip(how, totals, column, src + column * size, block.pitch, rows, WHOLE);
        if (column < block.columns)
            fold_strip(how, totals, column, src + column * size, block.pitch, rows,
                       (block.columns - column) * size & (VECTOR_BYTES - 1));
    }
}

/* Halves a cache line of terms until the first lane holds them all. */
TH_INLINE vector collapse(recipe how, vector *line)
{
#pragma GCC unroll 2
    for (int half = PARTS / 2; half > 0; half /= 2)
        for (int part = 0; part < half; part++)
            line[part] = combine(how, line[part], line[part + half]);
    vector x = line[0];
#pragma GCC unroll 4
    for (long half = VECTOR_BYTES / 2; half >= th_item_size(how.term); half /= 2)
        x = combine(how, x, second_run(x, half));
    return x;
}

/* Deals less than a group into a line of terms. */
TH_INLINE void fold_rest(recipe how, vector *line, const char *src, long bytes, vector centre,
                         long ahead)
{
    long step = consumed(how);
    for (int part = 0; part < PARTS; part++)
        line[part] = identity(how);
#pragma GCC unroll 1
    for (; bytes >= PARTS * step; bytes -= PARTS * step, src += PARTS * step) {
        th_prefetch_ahead(src, 1, ahead);
#pragma GCC unroll 4
        for (int part = 0; part < PARTS; part++)
            line[part] = combine(how, line[part], terms(how, src + part * step, WHOLE, centre));
    }
#pragma GCC unroll 4
    for (int part = 0; part < PARTS; part++) {
        long left = th_min(bytes - part * step, step);
        if (left <= 0)
            break;
        vector x = terms(how, src + part * step, left, centre);
        if (deviates(how) || how.kind == TH_FOLD_PRODUCT)
            x = blend(first_bytes(left * (VECTOR_BYTES / step)), x, identity(how));
        line[part] = combine(how, line[part], x);
    }
}

/* The totals of a row's whole groups start from a line of terms. */
TH_INLINE void start_groups(recipe how, vector *totals, const vector *line)
{
#pragma GCC unroll 4
    for (int part = 0; part < PARTS; part++) {
        bool widens = how.term == TH_Float;
        totals[2 * part] = widens ? widened(line[part]) : line[part];
        totals[2 * part + 1] =
            widens ? widened(second_run(line[part], VECTOR_BYTES / 2)) : (vector){0};
    }
}

TH_INLINE void add_group(recipe how, vector *totals, const char *src, vector centre, long ahead)
{
    long line_bytes = PARTS * consumed(how);
    th_prefetch_ahead(src, GROUP * line_bytes, ahead);
#pragma GCC unroll 4
    for (int part = 0; part < PARTS; part++)
        accumulate(how, &totals[2 * part], &totals[2 * part + 1],
                   group_of_terms(how, src + part * consumed(how), line_bytes, WHOLE, centre));
}

/* The first lane of the result is a double or a Long. */
TH_INLINE vector finish_groups(recipe how, const vector *totals)
{
    recipe wide = {how.kind, how.from, how.term == TH_Float ? TH_Double : how.term};
    vector line[PARTS];
#pragma GCC unroll 4
    for (int part = 0; part < PARTS; part++) {
        doubles error = (doubles)totals[2 * part + 1];
        if (how.term == TH_Float)
            line[part] = combine(wide, totals[part], totals[part + PARTS]);
        else if (th_fold_keeps_errors(how.kind, how.from))
            line[part] = combine(wide, totals[2 * part], (vector)error & (vector)(error * 0 == 0));
        else
            line[part] = totals[2 * part];
    }
    return collapse(wide, line);
}

TH_INLINE void add_to_total(recipe how, th_totals totals, long row, vector x)
{
    uint64_t *whole = (uint64_t *)totals.values + row;
    double *real = (double *)totals.values + row, term = ((doubles)x)[0];
    if (how.term == TH_Long)
        *whole = how.kind == TH_FOLD_PRODUCT ? *whole * x[0] : *whole + x[0];
    else if (th_fold_keeps_errors(how.kind, how.from))
        ADD_EXACTLY(*real, ((double *)totals.extras)[row], term);
    else
        *real = how.kind == TH_FOLD_PRODUCT ? *real * term : *real + term;
}

/* Folds a constant number of rows side by side, each `apart` after the last. */
TH_INLINE void fold_rows(recipe how, th_totals totals, th_block block, long first, int count,
                         long apart, long ahead)
{
    long bytes = block.columns * th_item_size(how.from),
         group_bytes = GROUP * PARTS * consumed(how), rest = bytes % group_bytes;
    const char *src[TH_STREAMS];
    vector centres[TH_STREAMS] = {0}, sums[TH_STREAMS][2 * PARTS], line[PARTS];
#pragma GCC unroll 4
    for (long i = 0, row = first; i < count; i++, row += apart) {
        src[i] = block.data + row * block.pitch;
        if (deviates(how))
            centres[i] = splat(8, th_load_bits(8, totals.centres + row));
        fold_rest(how, line, src[i], rest, centres[i], ahead);
        if (count == 1 && bytes == rest) {
            vector x = collapse(how, line);
            add_to_total(how, totals, row, how.term == TH_Float ? widened(x) : x);
            return;
        }
        start_groups(how, sums[i], line);
    }
    for (long at = rest; at < bytes; at += group_bytes)
#pragma GCC unroll 4
        for (int i = 0; i < count; i++)
            add_group(how, sums[i], src[i] + at, centres[i], ahead);
#pragma GCC unroll 4
    for (int i = 0; i < count; i++)
        add_to_total(how, totals, first + i * apart, finish_groups(how, sums[i]));
}

TH_INLINE void fold_along(recipe how, th_totals totals, th_block block)
{
    long size = th_item_size(how.from), ahead = th_distance_ahead(&block, size);
    bool is_light = how.kind == TH_FOLD_SUM || how.kind == TH_FOLD_SQUARES;
    long share = is_light ? th_rows_per_stream(&block, size) : 0;
    for (long row = 0; row < share; row++)
        fold_rows(how, totals, block, row, TH_STREAMS, share, ahead);
    for (long row = TH_STREAMS * share; row < block.rows; row++)
        fold_rows(how, totals, block, row, 1, 0, ahead);
}

/* The kind, the type of the elements, and that of the terms. */
#define FOR_EACH_RECIPE(X)                                                                         \
    X(SUM, Long, Long)                                                                             \
    X(SUM, Half, Float)                                                                            \
    X(SUM, BFloat16, Float)                                                                        \
    X(SUM, Float, Float)                                                                           \
    X(SUM, Double, Double)                                                                         \
    X(PRODUCT, Long, Long)                                                                         \
    X(PRODUCT, Float, Double)                                                                      \
    X(PRODUCT, Double, Double)                                                                     \
    X(MAGNITUDES, Float, Float)                                                                    \
    X(MAGNITUDES, Double, Double)                                                                  \
    X(SQUARES, Float, Float)                                                                       \
    X(SQUARES, Double, Double)                                                                     \
    X(DEVIATIONS, Float, Double)                                                                   \
    X(DEVIATIONS, Double, Double)                                                                  \
    X(SQUARED_DEVIATIONS, Float, Double)                                                           \
    X(SQUARED_DEVIATIONS, Double, Double)                                                          \
    X(WIDE_SUM, Float, Double)                                                                     \
    X(WIDE_SQUARES, Float, Double)

#define DEFINE_LOOP(KIND, From, Term)                                                              \
    static void fold_##KIND##_##From(const th_totals *totals, const th_block *block)               \
    {                                                                                              \
        recipe how = {TH_FOLD_##KIND, TH_##From, TH_##Term};                                       \
        if (block->across)                                                                         \
            fold_across(how, *totals, *block);                                                     \
        else                                                                                       \
            fold_along(how, *totals, *block);                                                      \
    }
FOR_EACH_RECIPE(DEFINE_LOOP)

#define LIST_LOOP(KIND, From, Term) [TH_FOLD_##KIND][TH_##From] = fold_##KIND##_##From,
static void (*const loops[][TH_DTYPE_COUNT])(const th_totals *,
                                             const th_block *) = {FOR_EACH_RECIPE(LIST_LOOP)};

void TH_OWN(th_fold_sums)(const th_fold *fold, const th_totals *totals, const th_block *block)
{
    loops[fold->kind][fold->dtype](totals, block);
}
