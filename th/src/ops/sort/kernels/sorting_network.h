/* A sorting network over a few vectors, which unrolls into straight code on registers.
 *
 * The vectors are the rows of a matrix that is sorted column by column, because comparing two rows
 * takes no shuffle. It is transposed at the end. */
#pragma once

#include "ops/sort/kernels/key_vectors.h"

enum { MOST_ROWS = 16 };

#define UNROLLED _Pragma("GCC unroll 16")
#define FOR_EACH_ROW(r, rows) UNROLLED for (int r = 0; r < (rows); r++)
#define LOG2(power) __builtin_ctz(power)

/* Batcher's odd-even merges. */
TH_INLINE void sort_columns(long size, vector *v, int rows)
{
    UNROLLED for (int level = 0; level < LOG2(rows); level++)
    {
        UNROLLED for (int step = 0; step < LOG2(rows); step++)
        {
            int run = 1 << level, gap = run >> step;
            FOR_EACH_ROW(r, rows)
            {
                bool inside = r >> (level + 1) == (r + gap) >> (level + 1);
                if (gap && inside && !(r & gap) == (gap == run))
                    exchange(size, &v[r], &v[r + gap]);
            }
        }
    }
}

TH_INLINE vector exchange_lanes(long size, vector v, int flip, int bit)
{
    (void)flip, (void)bit;
    vector other = flip_lanes(size, v, flip);
    exchange(size, &v, &other);
    return blend(size, v, other, bit);
}

/* A bitonic merge of neighbouring runs, each of `run` sorted columns. */
TH_INLINE void merge_columns(long size, vector *v, int rows, int run)
{
    if (rows == 1)
        v[0] = exchange_lanes(size, v[0], 2 * run - 1, run);
    FOR_EACH_ROW(r, rows / 2)
    {
        vector low = v[r], high = flip_lanes(size, v[rows - 1 - r], 2 * run - 1);
        exchange(size, &low, &high);
        v[r] = blend(size, low, high, run);
        v[rows - 1 - r] = flip_lanes(size, blend(size, high, low, run), 2 * run - 1);
    }
    UNROLLED for (int step = 1; step < LOG2(lanes(size)); step++)
    {
        FOR_EACH_ROW(r, rows)
        {
            if (run >> step)
                v[r] = exchange_lanes(size, v[r], run >> step, run >> step);
        }
    }
    UNROLLED for (int step = 1; step <= LOG2(rows); step++)
    {
        FOR_EACH_ROW(r, rows)
        {
            if (!(r & rows >> step))
                exchange(size, &v[r], &v[r + (rows >> step)]);
        }
    }
}

TH_INLINE void transpose(long size, vector *v, int rows)
{
    (void)size;
    UNROLLED for (int step = 0; step < LOG2(rows); step++)
    {
        vector zipped[MOST_ROWS];
        FOR_EACH_ROW(r, rows)
        {
            zipped[r] = zip(size, v[r / 2], v[(r + rows) / 2], r & 1);
        }
        FOR_EACH_ROW(r, rows)
        {
            v[r] = zipped[r];
        }
    }
}

/* For words that fill more than half of `rows` vectors, which is a constant power of two. */
TH_INLINE void sort_rows(long size, char *words, long count, int rows)
{
    vector v[MOST_ROWS];
    long pitch = lanes(size) * size;
    FOR_EACH_ROW(r, rows)
    {
        v[r] = r < rows / 2 ? load(size, words + r * pitch)
                            : load_some(size, words + r * pitch, count - r * lanes(size));
    }
    sort_columns(size, v, rows);
    UNROLLED for (int level = 0; level < LOG2(lanes(size)); level++)
    {
        merge_columns(size, v, rows, 1 << level);
    }
    transpose(size, v, rows);
    FOR_EACH_ROW(r, rows)
    {
        if (r < rows / 2)
            store(size, words + r * pitch, v[r]);
        else
            store_some(size, words + r * pitch, v[r], count - r * lanes(size));
    }
}

/* For up to MOST_ROWS vectors of words. */
TH_INLINE void sort_by_network(long size, char *words, long count)
{
    if (count <= lanes(size))
        sort_rows(size, words, count, 1);
    else if (count <= 2 * lanes(size))
        sort_rows(size, words, count, 2);
    else if (count <= 4 * lanes(size))
        sort_rows(size, words, count, 4);
    else if (count <= 8 * lanes(size))
        sort_rows(size, words, count, 8);
    else
        sort_rows(size, words, count, MOST_ROWS);
}
