/* A sorting network over a few vectors, which unrolls into straight code on registers.
 *
 * The vectors are the rows of a matrix that is sorted column by column, because comparing two rows
 * takes no shuffle. It is transposed at the end. */
#pragma once

#include "ops/sort/kernels/key_vectors.h"

enum { MAX_ROWS = 16 };

#define LOG2(power) __builtin_ctz(power)

/* Batcher's odd-even merges. */
TH_INLINE void sort_columns(long size, vector *v, int rows)
{
#pragma GCC unroll 16
    for (int level = 0; level < LOG2(rows); level++)
#pragma GCC unroll 16
        for (int step = 0; step < LOG2(rows); step++) {
            int run = 1 << level, gap = run >> step;
#pragma GCC unroll 16
            for (int r = 0; r < rows; r++) {
                bool inside = r >> (level + 1) == (r + gap) >> (level + 1);
                if (gap && inside && !(r & gap) == (gap == run))
                    compare_exchange(size, &v[r], &v[r + gap]);
            }
        }
}

TH_INLINE vector compare_exchange_lanes(long size, vector v, int flip, int bit)
{
    (void)flip, (void)bit;
    vector other = xor_lanes(size, v, flip);
    compare_exchange(size, &v, &other);
    return blend_by_bit(size, v, other, bit);
}

/* A bitonic merge of neighbouring runs, each of `run` sorted columns. */
TH_INLINE void merge_columns(long size, vector *v, int rows, int run)
{
    if (rows == 1)
        v[0] = compare_exchange_lanes(size, v[0], 2 * run - 1, run);
#pragma GCC unroll 16
    for (int r = 0; r < rows / 2; r++) {
        vector low = v[r], high = xor_lanes(size, v[rows - 1 - r], 2 * run - 1);
        compare_exchange(size, &low, &high);
        v[r] = blend_by_bit(size, low, high, run);
        v[rows - 1 - r] = xor_lanes(size, blend_by_bit(size, high, low, run), 2 * run - 1);
    }
#pragma GCC unroll 16
    for (int step = 1; step < LOG2(lane_count(size)); step++)
#pragma GCC unroll 16
        for (int r = 0; r < rows; r++)
            if (run >> step)
                v[r] = compare_exchange_lanes(size, v[r], run >> step, run >> step);
#pragma GCC unroll 16
    for (int step = 1; step <= LOG2(rows); step++)
#pragma GCC unroll 16
        for (int r = 0; r < rows; r++)
            if (!(r & rows >> step))
                compare_exchange(size, &v[r], &v[r + (rows >> step)]);
}

TH_INLINE void transpose(long size, vector *v, int rows)
{
    (void)size;
#pragma GCC unroll 16
    for (int step = 0; step < LOG2(rows); step++) {
        vector zipped[MAX_ROWS];
#pragma GCC unroll 16
        for (int r = 0; r < rows; r++)
            zipped[r] = zip(size, v[r / 2], v[(r + rows) / 2], r & 1);
#pragma GCC unroll 16
        for (int r = 0; r < rows; r++)
            v[r] = zipped[r];
    }
}

/* For keys that fill more than half of `rows` vectors, which is a constant power of two. */
TH_INLINE void sort_rows(long size, char *keys, long count, int rows)
{
    vector v[MAX_ROWS];
    long pitch = lane_count(size) * size;
#pragma GCC unroll 16
    for (int r = 0; r < rows; r++)
        v[r] = r < rows / 2 ? load_keys(size, keys + r * pitch)
                            : load_padded(size, keys + r * pitch, count - r * lane_count(size));
    sort_columns(size, v, rows);
#pragma GCC unroll 16
    for (int level = 0; level < LOG2(lane_count(size)); level++)
        merge_columns(size, v, rows, 1 << level);
    transpose(size, v, rows);
#pragma GCC unroll 16
    for (int r = 0; r < rows; r++)
        if (r < rows / 2)
            store_keys(size, keys + r * pitch, v[r]);
        else
            store_masked(size, keys + r * pitch, v[r], count - r * lane_count(size));
}

/* For up to MAX_ROWS vectors of keys. */
TH_INLINE void sort_by_network(long size, char *keys, long count)
{
    if (count <= lane_count(size))
        sort_rows(size, keys, count, 1);
    else if (count <= 2 * lane_count(size))
        sort_rows(size, keys, count, 2);
    else if (count <= 4 * lane_count(size))
        sort_rows(size, keys, count, 4);
    else if (count <= 8 * lane_count(size))
        sort_rows(size, keys, count, 8);
    else
        sort_rows(size, keys, count, MAX_ROWS);
}
