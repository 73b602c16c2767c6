/* Kernels for elements that are a function of their index, k, alone. */
#pragma once

#include "simd/dispatch.h"

typedef enum {
    TH_WHOLE_STEPS, /* arange of integers: integer_start + k integer_step, as Long */
    TH_STEPS,       /* arange: a + k b */
    TH_SPACED,      /* linspace: from a to b, both exactly */
    TH_POWERS,      /* logspace: c to the power of that */
    TH_FREQUENCIES, /* fftfreq: k a, less `count` a from k = b on */
    /* Windows, whose last element would be at k = period. */
    TH_TRIANGLE, /* Bartlett */
    TH_COSINES,  /* Hann and the like: a + b cos(2 pi k / period) + c cos(4 pi k / period) */
    TH_KAISER,   /* of beta a */
} th_formula;

typedef struct {
    th_formula formula;
    long count;
    long whole_start, whole_step;
    double a, b, c, period;
} th_sequence;

/* Batches start at multiples of this, so that no value depends on the number of threads. */
enum { TH_SEQUENCE_BATCH = 256 };

/* What all batches share, so that each element costs a product where it would cost a call. */
typedef struct {
    bool in_use;
    double first[TH_SEQUENCE_BATCH], second[TH_SEQUENCE_BATCH];
} th_sequence_table;

/* `count` elements from k = `first`: longs for TH_ARANGE_INTEGERS, otherwise doubles. */
TH_KERNEL(void, th_sequence_batch, void *out, const th_sequence *sequence,
          const th_sequence_table *table, long first, int count);

TH_INLINE double th_spacing(const th_sequence *sequence)
{
    double gaps = th_max(sequence->count - 1, 1), span = sequence->b - sequence->a;
    /* The span alone can overflow. */
    return __builtin_isinf(span) ? sequence->b / gaps - sequence->a / gaps : span / gaps;
}

/* The elements of a matrix on one side of a diagonal, itself included. `offset` is from -rows - 1
 * to columns + 1. */
typedef struct {
    long rows, columns, offset;
    bool upper;
} th_triangle;

/* Their rows if `dim` is 0, and otherwise their columns, as integers of 4 or 8 bytes. */
TH_KERNEL(void, th_triangle_indices, long size, char *out, const th_triangle *triangle, long dim);
