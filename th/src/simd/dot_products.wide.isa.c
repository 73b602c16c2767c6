#include "simd/dot_products.h"

#include "simd/fused.h"
#include "simd/shuffle.h"

/* A tile's sums fill the registers. It has as many columns as a segment has floats. */
enum { COLUMNS = 4, MAX_ROWS = VECTOR_REGISTERS == 32 ? 6 : 3 };

/* Or the compiler loads a vector again for each instruction that uses it. */
#ifdef __AVX2__
#define KEEP_IN_REGISTER(lanes) __asm__("" : "+v"(lanes))
#else
#define KEEP_IN_REGISTER(lanes) (void)(lanes)
#endif

/* The rows of the weight that give one strip of the result's columns. */
typedef struct {
    const char *weights[COLUMNS];
    long first, count;
    /* The next strip is prefetched at an even pace, over all the tiles of this one. */
    long ahead, pace;
} strip;

/* Interleaves groups of `bytes` from two vectors, and adds the halves of each segment. */
TH_INLINE floats sum_pairs(long size, long bytes, floats a, floats b)
{
    return add_reals(size, (floats)ZIP(bytes, a, b, lo), (floats)ZIP(bytes, a, b, hi));
}

/* Sums the lanes of each vector, and stores `count` of the sums. */
TH_INLINE void store_sums(long size, char *result, const char *addend, const floats *sums,
                          long count)
{
    floats totals = sum_pairs(size, size, sums[0], sums[1]);
    if (size == 4)
        totals = sum_pairs(4, 8, totals, sum_pairs(4, 4, sums[2], sums[3]));
#pragma GCC unroll 2
    for (long half = VECTOR_BYTES / 2; half >= SEGMENT_BYTES; half /= 2)
        totals = add_reals(size, totals, (floats)shift_down((vector)totals, half));
    if (count * size >= SEGMENT_BYTES) {
        if (addend) {
            vector terms = {th_load_bits(8, addend), th_load_bits(8, addend + 8)};
            totals = add_reals(size, totals, (floats)terms);
        }
        memcpy(result, &totals, SEGMENT_BYTES);
    } else if (count > 0) {
        if (addend)
            totals = add_reals(size, totals, load_reals(size, addend, count));
        store_reals(size, result, totals, count);
    }
}

TH_INLINE void accumulate(long size, int rows, floats sums[][COLUMNS], const char *input,
                          long input_step, const strip *strip, long at, long bytes)
{
#define READ(src) (bytes == VECTOR_BYTES ? (floats)load(src) : load_reals(size, src, bytes / size))
    floats inputs[MAX_ROWS];
#pragma GCC unroll 6
    for (int r = 0; r < rows; r++) {
        inputs[r] = READ(input + r * input_step + at);
        KEEP_IN_REGISTER(inputs[r]);
    }
#pragma GCC unroll 4
    for (int c = 0; c < COLUMNS; c++) {
        floats weights = READ(strip->weights[c] + at);
        KEEP_IN_REGISTER(weights);
#pragma GCC unroll 6
        for (int r = 0; r < rows; r++)
            sums[r][c] = multiply_add(size, inputs[r], weights, sums[r][c]);
    }
}

TH_INLINE void compute_tile(long size, int rows, const th_dot_products_args *args, strip *strip,
                            long row)
{
    long input_step = args->input_stride * size, bytes = args->k * size, at = 0;
    const char *input = (const char *)args->input + row * input_step;
    floats sums[MAX_ROWS][COLUMNS];
#pragma GCC unroll 24
    for (int i = 0; i < rows * COLUMNS; i++)
        sums[i / COLUMNS][i % COLUMNS] = (floats){0};
    for (; at + VECTOR_BYTES <= bytes; at += VECTOR_BYTES, strip->ahead += strip->pace) {
#pragma GCC unroll 4
        for (int c = 0; c < COLUMNS; c++)
            th_prefetch(strip->weights[c], strip->ahead);
        accumulate(size, rows, sums, input, input_step, strip, at, VECTOR_BYTES);
    }
    if (at < bytes)
        accumulate(size, rows, sums, input, input_step, strip, at, (bytes - at) % VECTOR_BYTES);

#pragma GCC unroll 6
    for (int r = 0; r < rows; r++)
#pragma GCC unroll 2
        for (int c = 0; c < COLUMNS; c += SEGMENT_BYTES / size) {
            long column = strip->first + c;
            char *result = (char *)args->result + ((row + r) * args->result_stride + column) * size;
            const char *addend = args->addend;
            if (addend)
                addend += ((row + r) * args->addend_stride + column) * size;
            store_sums(size, result, addend, &sums[r][c], strip->count - c);
        }
}

TH_INLINE void compute_strips(long size, const th_dot_products_args *args)
{
    /* Doubles make do with fewer shapes of tile. */
    const int max_rows = size == 4 ? MAX_ROWS : 3;
    long tiles = th_ceil_div(args->m, max_rows), weight_step = args->weight_stride * size;
    long least_rows = args->m / tiles, taller_tiles = args->m % tiles;
    strip strip = {.pace = th_ceil_div(VECTOR_BYTES, tiles)};
    for (; strip.first < args->n; strip.first += COLUMNS) {
        strip.count = th_min(COLUMNS, args->n - strip.first);
        strip.ahead = COLUMNS * weight_step;
#pragma GCC unroll 4
        for (int c = 0; c < COLUMNS; c++) /* the last strip repeats its last row */
            strip.weights[c] = (const char *)args->weight +
                               (strip.first + th_min(c, strip.count - 1)) * weight_step;
        for (long tile = 0, row = 0; tile < tiles; tile++) {
            long rows = least_rows + (tile < taller_tiles);
#define TILE_OF(ROWS)                                                                              \
    if (ROWS <= max_rows && rows == ROWS)                                                          \
    compute_tile(size, th_min(ROWS, max_rows), args, &strip, row)
            TILE_OF(1);
            TILE_OF(2);
            TILE_OF(3);
            TILE_OF(4);
            TILE_OF(5);
            TILE_OF(6);
            row += rows;
        }
    }
}

void TH_OWN(th_dot_products)(const th_dot_products_args *args)
{
    const th_dot_products_args copy = *args; /* which no store can alias */
    if (copy.m == 0)
        return;
    if (copy.dtype == TH_Float)
        compute_strips(4, &copy);
    else
        compute_strips(8, &copy);
}
