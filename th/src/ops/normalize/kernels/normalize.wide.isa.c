/* Vectors lie along a run, or across the cells if each run is one element. */
#include "ops/normalize/kernels/normalize.h"

#include "simd/lanes.h"
#include "simd/math.h"

enum {
    DOUBLES = VECTOR_BYTES / sizeof(double),
    /* Every instruction set keeps this many partial sums of a run, and so rounds alike. */
    SUM_LANES = 16,
    PARTS = SUM_LANES / DOUBLES,
    FLOAT_PARTS = SUM_LANES * sizeof(float) / VECTOR_BYTES,
    TERMS_PER_FLOAT_SUM = 16 * SUM_LANES,
    ROWS_PER_GROUP = 8,
    STRIP = 512,
    PREFETCH_BYTES = 2048,
};

#define ARITHMETIC(name, operator)                                                                 \
    TH_INLINE vector name(th_dtype dtype, vector a, vector b)                                      \
    {                                                                                              \
        return dtype == TH_Float ? (vector)((floats)a operator(floats) b)                          \
                                 : (vector)((doubles)a operator(doubles) b);                       \
    }
ARITHMETIC(add, +)
ARITHMETIC(sub, -)
ARITHMETIC(mul, *)

TH_INLINE vector broadcast(th_dtype dtype, double value)
{
    return dtype == TH_Float ? (vector)((float)value - (floats){0})
                             : (vector)(value - (doubles){0});
}

TH_INLINE vector exponential(th_dtype dtype, vector x)
{
    union {
        vector all;
        float narrow[2 * DOUBLES];
        double wide[DOUBLES];
    } lanes = {x};
    const int count = lane_count(th_item_size(dtype));
    /* Kept as a loop, this becomes one vector; unrolled, it would not. */
#pragma GCC unroll 1
    for (int i = 0; i < count; i++)
        if (dtype == TH_Float)
            lanes.narrow[i] = th_expf(lanes.narrow[i]);
        else
            lanes.wide[i] = th_exp(lanes.wide[i]);
    return lanes.all;
}

/* In place of a count of elements: as many as fit. */
enum { WHOLE = -1 };

TH_INLINE vector load_some(th_dtype dtype, const char *src, long count)
{
    return count == WHOLE ? load(src) : (vector)load_reals(th_item_size(dtype), src, count);
}

typedef enum { DISTANCES, GRADIENTS, PLAIN_PRODUCTS } summand;

typedef struct {
    doubles sum, product;
} totals;

/* Elements for one vector of doubles. */
TH_INLINE vector load_few(th_dtype dtype, const char *src, long count)
{
    return dtype == TH_Float && count == WHOLE ? load_half(src) : load_some(dtype, src, count);
}

TH_INLINE doubles widen(th_dtype dtype, vector lanes)
{
    return (doubles)(dtype == TH_Float ? to_doubles(lanes) : lanes);
}

/* Adds up to a vector of doubles, from the offset `at`. */
TH_INLINE totals accumulate(th_dtype dtype, summand what, totals so_far, const th_cell_block *row,
                            long at, doubles center, long count)
{
    vector src = load_few(dtype, row->src + at, count);
    vector grad = what == DISTANCES ? src : load_few(dtype, row->grad + at, count);
    if (what == PLAIN_PRODUCTS)
        return (totals){so_far.sum, so_far.product + widen(dtype, mul(dtype, src, grad))};
    doubles distance = widen(dtype, src) - center;
    if (count != WHOLE)
        distance = (doubles)((vector)distance & prefix_mask(count * sizeof(double)));
    if (what == GRADIENTS && row->weight)
        grad = mul(dtype, grad, load_few(dtype, row->weight + at, count));
    doubles term = what == GRADIENTS ? widen(dtype, grad) : distance;
    return (totals){so_far.sum + term, so_far.product + term * distance};
}

TH_INLINE double add_lanes(doubles lanes)
{
    return ((doubles)fold_lanes(8, (floats)lanes))[0];
}

TH_INLINE totals sum_cell(th_dtype dtype, summand what, th_cell_block cell, doubles center)
{
    long size = th_item_size(dtype), rest = cell.length % SUM_LANES;
    totals parts[PARTS]; /* an initializer would clear them in memory, which is slow */
    TH_UNROLLED
    for (int i = 0; i < PARTS; i++)
        parts[i].sum = parts[i].product = (doubles){0};
    for (long row = 0; row < cell.rows; row++) {
        long at = 0;
        for (; at < (cell.length - rest) * size; at += SUM_LANES * size) {
            /* Each pass on its own would leave memory idle while the other ran. */
            th_prefetch_span(cell.dst + at, SUM_LANES * size, 0);
            th_prefetch_span(cell.src + at, SUM_LANES * size, PREFETCH_BYTES);
            if (what != DISTANCES)
                th_prefetch_span(cell.grad + at, SUM_LANES * size, PREFETCH_BYTES);
            TH_UNROLLED
            for (int i = 0; i < PARTS; i++)
                parts[i] = accumulate(dtype, what, parts[i], &cell, at + i * DOUBLES * size, center,
                                      WHOLE);
        }
        TH_UNROLLED
        for (int i = 0; i < PARTS; i++)
            if (rest > i * DOUBLES)
                parts[i] = accumulate(dtype, what, parts[i], &cell, at + i * DOUBLES * size, center,
                                      th_min(rest - i * DOUBLES, DOUBLES));
        cell.dst += cell.pitch, cell.src += cell.pitch;
        cell.grad += what != DISTANCES ? cell.pitch : 0;
    }
    TH_UNROLLED
    for (int half = PARTS / 2; half > 0; half /= 2) {
        TH_UNROLLED
        for (int i = 0; i < half; i++)
            parts[i].sum += parts[i + half].sum, parts[i].product += parts[i + half].product;
    }
    return parts[0];
}

TH_INLINE void accumulate_floats(summand what, floats *sum, floats *product,
                                 const th_cell_block *run, long at, float center, long count)
{
    floats src = (floats)load_some(TH_Float, run->src + at, count);
    floats grad = (floats)load_some(TH_Float, run->grad + at, count);
    if (what == GRADIENTS && run->weight)
        grad *= (floats)load_some(TH_Float, run->weight + at, count);
    *sum += grad;
    *product += grad * (what == GRADIENTS ? src - center : src);
}

TH_INLINE float add_float_lanes(floats *parts)
{
    TH_UNROLLED
    for (int half = FLOAT_PARTS / 2; half > 0; half /= 2)
        TH_REPEAT (i, half)
            parts[i] += parts[i + half];
    return fold_lanes(4, parts[0])[0];
}

/* Widening every term takes longer than the rest of a derivative, so a single run of gradients
 * adds a few at a time as floats. Returns false if those may have overflowed or underflowed. */
TH_INLINE bool sum_floats(summand what, const th_cell_block *run, float center, double *sum,
                          double *product)
{
    double all_sums = 0, all_products = 0;
    for (long first = 0; first < run->length; first += TERMS_PER_FLOAT_SUM) {
        long count = th_min(run->length - first, TERMS_PER_FLOAT_SUM), at = first * 4;
        floats sums[FLOAT_PARTS], products[FLOAT_PARTS];
        TH_REPEAT (i, FLOAT_PARTS)
            sums[i] = products[i] = (floats){0};
        for (; count >= SUM_LANES; count -= SUM_LANES, at += SUM_LANES * 4) {
            th_prefetch(run->dst + at, 0);
            th_prefetch(run->src + at, PREFETCH_BYTES);
            th_prefetch(run->grad + at, PREFETCH_BYTES);
            TH_REPEAT (i, FLOAT_PARTS)
                accumulate_floats(what, &sums[i], &products[i], run, at + i * VECTOR_BYTES, center,
                                  WHOLE);
        }
        TH_REPEAT (i, FLOAT_PARTS)
            if (count > i * lane_count(4))
                accumulate_floats(what, &sums[i], &products[i], run, at + i * VECTOR_BYTES, center,
                                  th_min(count - i * lane_count(4), lane_count(4)));
        all_sums += what == GRADIENTS ? add_float_lanes(sums) : 0;
        all_products += add_float_lanes(products);
    }
    *sum = all_sums, *product = all_products;
    return isfinite(all_sums + all_products) && (what != GRADIENTS || fabs(all_products) > 0x1p-80);
}

TH_INLINE void sum_along(th_dtype dtype, summand what, th_cell_block block, const double *centers,
                         double *sums, double *products)
{
    long step = block.length * th_item_size(dtype);
    for (long cell = 0; cell < block.cells; cell++) {
        double center = what == PLAIN_PRODUCTS ? 0 : centers[cell];
        if (dtype != TH_Float || what == DISTANCES || block.rows != 1 ||
            !sum_floats(what, &block, center, &sums[cell], &products[cell])) {
            totals all = sum_cell(dtype, what, block, center - (doubles){0});
            if (what != PLAIN_PRODUCTS)
                sums[cell] = add_lanes(all.sum);
            products[cell] = add_lanes(all.product);
        }
        block.dst += step, block.src += step;
        block.grad += what != DISTANCES ? step : 0;
    }
}

TH_INLINE void sum_across(th_dtype dtype, summand what, th_cell_block block, const double *centers,
                          double *sums, double *products)
{
    block.weight = NULL;
    for (long first = 0; first < block.rows; first += ROWS_PER_GROUP)
        for (long cell = 0; cell < block.cells; cell += DOUBLES) {
            long rows = th_min(block.rows - first, ROWS_PER_GROUP), count = block.cells - cell;
            long at = first * block.pitch + cell * th_item_size(dtype);
            doubles center = what == PLAIN_PRODUCTS ? (doubles){0} : (doubles)load(centers + cell);
            totals group = {0};
            if (count >= DOUBLES)
                for (; rows > 0; rows--, at += block.pitch)
                    group = accumulate(dtype, what, group, &block, at, center, WHOLE);
            else
                for (; rows > 0; rows--, at += block.pitch)
                    group = accumulate(dtype, what, group, &block, at, center, count);
            if (first > 0) {
                group.sum += (doubles)load(sums + cell);
                group.product += (doubles)load(products + cell);
            }
            store(sums + cell, (vector)group.sum);
            store(products + cell, (vector)group.product);
        }
}

static inline bool is_across(const th_cell_block *block)
{
    return block->length == 1 && !block->weight && !block->bias;
}

TH_INLINE void sum_cells(th_dtype dtype, summand what, const th_cell_block *block,
                         const double *centers, double *sums, double *products)
{
    if (is_across(block))
        sum_across(dtype, what, *block, centers, sums, products);
    else
        sum_along(dtype, what, *block, centers, sums, products);
}

TH_INLINE void sum_cells_of(th_dtype dtype, const th_cell_block *block, const double *centers,
                            double *sums, double *products)
{
    if (!block->grad)
        sum_cells(dtype, DISTANCES, block, centers, sums, products);
    else if (centers)
        sum_cells(dtype, GRADIENTS, block, centers, sums, products);
    else
        sum_cells(dtype, PLAIN_PRODUCTS, block, centers, sums, products);
}

void TH_OWN(th_cell_sums)(const th_cell_block *block, const double *centers, double *sums,
                          double *products)
{
    if (block->dtype == TH_Float)
        sum_cells_of(TH_Float, block, centers, sums, products);
    else
        sum_cells_of(TH_Double, block, centers, sums, products);
}

typedef union {
    _Alignas(TH_CACHE_LINE) float narrow[STRIP];
    double wide[STRIP];
} strip;

/* Where a span lies in its block, and its coefficients: a strip of each, or else one value. */
typedef struct {
    long start;
    const strip *varying;
    vector fixed[TH_COEFFICIENTS];
} span;

TH_INLINE int coefficient_count(th_cell_formula formula)
{
    return formula == TH_STANDARDIZE ? 3 : formula == TH_STANDARDIZE_BACKWARD ? 5 : 1;
}

TH_INLINE vector evaluate(th_cell_formula formula, th_dtype dtype, bool across,
                          const th_cell_block *block, const span *span, long at, long count)
{
#define COEFFICIENT(i) (across ? load((const char *)&span->varying[i] + at) : span->fixed[i])
    vector x = load_some(dtype, block->src + span->start + at, count);
    vector center = COEFFICIENT(TH_CENTER);
    if (formula == TH_STANDARDIZE) {
        x = mul(dtype, sub(dtype, x, center), COEFFICIENT(TH_SCALE));
        x = add(dtype, x, COEFFICIENT(TH_SHIFT));
        if (!across && block->weight)
            x = mul(dtype, x, load_some(dtype, block->weight + at, count));
        return !across && block->bias ? add(dtype, x, load_some(dtype, block->bias + at, count))
                                      : x;
    }
    vector grad = load_some(dtype, block->grad + span->start + at, count);
    if (formula == TH_SOFTMAX_BACKWARD)
        return mul(dtype, sub(dtype, grad, center), x);
    if (formula == TH_LOG_SOFTMAX_BACKWARD)
        return sub(dtype, grad, mul(dtype, exponential(dtype, x), center));
    bool has_weight = !across && block->weight;
    grad = mul(dtype, grad,
               has_weight ? load_some(dtype, block->weight + at, count) : COEFFICIENT(TH_GAIN));
    x = add(dtype, mul(dtype, sub(dtype, x, center), COEFFICIENT(TH_SLOPE)), COEFFICIENT(TH_SHIFT));
    return mul(dtype, add(dtype, grad, x), COEFFICIENT(TH_SCALE));
}

TH_INLINE void map_span(th_cell_formula formula, th_dtype dtype, bool across,
                        const th_cell_block *block, const span *span, long count)
{
    char *dst = block->dst + span->start;
    long last = count * th_item_size(dtype) - VECTOR_BYTES;
    if (last < 0) {
        vector few = evaluate(formula, dtype, across, block, span, 0, count);
        store_reals(th_item_size(dtype), dst, (floats)few, count);
        return;
    }
    /* The last vector overlaps the one before, so it is read before that is written. */
    vector end = evaluate(formula, dtype, across, block, span, last, WHOLE);
    for (long at = 0; at < last; at += VECTOR_BYTES)
        store(dst + at, evaluate(formula, dtype, across, block, span, at, WHOLE));
    store(dst + last, end);
}

TH_INLINE void map_along(th_cell_formula formula, th_dtype dtype, th_cell_block block,
                         double *const *coefficients)
{
    for (long row = 0; row < block.rows; row++)
        for (long cell = 0; cell < block.cells; cell++) {
            span run = {.start = row * block.pitch + cell * block.length * th_item_size(dtype)};
            TH_UNROLLED
            for (int i = 0; i < coefficient_count(formula); i++)
                run.fixed[i] = broadcast(dtype, coefficients[i][cell]);
            map_span(formula, dtype, false, &block, &run, block.length);
        }
}

static TH_NOINLINE void fill_strip(th_dtype dtype, strip *dst, const double *values, long count)
{
    store(dst, (vector){0}); /* for the lanes past a short strip */
    if (dtype == TH_Float)
        for (long i = 0; i < count; i++)
            dst->narrow[i] = values[i];
    else
        memcpy(dst, values, count * sizeof *values);
}

TH_INLINE void map_across(th_cell_formula formula, th_dtype dtype, th_cell_block block,
                          double *const *coefficients, strip *strips)
{
    for (long first = 0; first < block.cells; first += STRIP) {
        long count = th_min(block.cells - first, STRIP);
        for (int i = 0; i < coefficient_count(formula); i++)
            fill_strip(dtype, &strips[i], coefficients[i] + first, count);
        span cells = {.start = first * th_item_size(dtype), .varying = strips};
        for (long row = 0; row < block.rows; row++, cells.start += block.pitch)
            map_span(formula, dtype, true, &block, &cells, count);
    }
}

TH_INLINE void map_cells(th_cell_formula formula, const th_cell_block *block,
                         double *const *coefficients, strip *strips)
{
    if (is_across(block) && block->dtype == TH_Float)
        map_across(formula, TH_Float, *block, coefficients, strips);
    else if (is_across(block))
        map_across(formula, TH_Double, *block, coefficients, strips);
    else if (block->dtype == TH_Float)
        map_along(formula, TH_Float, *block, coefficients);
    else
        map_along(formula, TH_Double, *block, coefficients);
}

void TH_OWN(th_map_cells)(th_cell_formula formula, const th_cell_block *block,
                          double *const *coefficients)
{
    strip strips[TH_COEFFICIENTS];
#define CASE(name)                                                                                 \
    case name: map_cells(name, block, coefficients, strips); break;
    switch (formula) {
        CASE(TH_STANDARDIZE)
        CASE(TH_STANDARDIZE_BACKWARD)
        CASE(TH_SOFTMAX_BACKWARD)
        CASE(TH_LOG_SOFTMAX_BACKWARD)
    }
}

TH_INLINE void add_to_doubles(th_dtype dtype, double *sums, vector lanes)
{
    if (dtype == TH_Float) {
        vector upper = to_doubles(shift_down(lanes, VECTOR_BYTES / 2));
        store(sums + DOUBLES, add(TH_Double, load(sums + DOUBLES), upper));
        lanes = to_doubles(lanes);
    }
    store(sums, add(TH_Double, load(sums), lanes));
}

/* The cells are few, so their sum needs no wider type. */
TH_INLINE void add_columns(th_dtype dtype, int vectors, const th_cell_block *block,
                           const span *runs, long first, long count, double *weight_sums,
                           double *bias_sums)
{
    const long size = th_item_size(dtype);
    vector weight[2] = {{0}}, bias[2] = {{0}};
    for (const span *run = runs; run < runs + block->cells; run++)
        TH_REPEAT (v, vectors) {
            long at = first * size + v * VECTOR_BYTES;
            vector grad = load_some(dtype, block->grad + run->start + at, count);
            vector standard = evaluate(TH_STANDARDIZE, dtype, false, block, run, at, count);
            weight[v] = add(dtype, weight[v], mul(dtype, grad, standard));
            bias[v] = add(dtype, bias[v], grad);
        }
    TH_REPEAT (v, vectors) {
        add_to_doubles(dtype, weight_sums + first + v * lane_count(size), weight[v]);
        add_to_doubles(dtype, bias_sums + first + v * lane_count(size), bias[v]);
    }
}

TH_INLINE void add_weight_gradients(th_dtype dtype, th_cell_block block,
                                    double *const *coefficients, span *runs, double *weight_sums,
                                    double *bias_sums)
{
    long size = th_item_size(dtype), lanes = lane_count(size), first = 0;
    block.weight = block.bias = NULL;
    for (long cell = 0; cell < block.cells; cell++) {
        runs[cell].start = cell * block.length * size;
        for (int i = 0; i < coefficient_count(TH_STANDARDIZE); i++)
            runs[cell].fixed[i] = broadcast(dtype, coefficients[i][cell]);
    }
    for (; first + 2 * lanes <= block.length; first += 2 * lanes)
        add_columns(dtype, 2, &block, runs, first, WHOLE, weight_sums, bias_sums);
    for (; first < block.length; first += lanes)
        add_columns(dtype, 1, &block, runs, first, th_min(block.length - first, lanes), weight_sums,
                    bias_sums);
}

void TH_OWN(th_add_weight_gradients)(const th_cell_block *block, double *const *coefficients,
                                     double *weight_sums, double *bias_sums)
{
    span runs[TH_MAX_WEIGHTED_CELLS];
    if (block->dtype == TH_Float)
        add_weight_gradients(TH_Float, *block, coefficients, runs, weight_sums, bias_sums);
    else
        add_weight_gradients(TH_Double, *block, coefficients, runs, weight_sums, bias_sums);
}

void TH_OWN(th_inverse_deviations)(double *restrict dst, const double *restrict variances,
                                   long count, double eps)
{
    for (long i = 0; i < count; i++)
        dst[i] = 1 / sqrt(variances[i] + eps);
}
