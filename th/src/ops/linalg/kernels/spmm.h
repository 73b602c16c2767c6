/* SpMM and SDDMM, one sparse entry at a time. Everything is contiguous, aligned and in bounds. */
#pragma once

#include "simd/dispatch.h"

enum { TH_ENTRY_BATCH = 512 };

/* Entry i joins a row of the left matrix to one of the right, which start at these elements. */
typedef struct {
    long count;
    long left[TH_ENTRY_BATCH], right[TH_ENTRY_BATCH];
    long index[TH_ENTRY_BATCH]; /* its index in the values */
} th_entries;

typedef struct {
    th_dtype dtype;
    bool widens; /* the dtype is Float, but `left` is Double */
    long width;  /* of both matrices */
    char *left, *right, *values;
} th_entry_operands;

/* Adds each value times its right row to its left row, in order. */
TH_KERNEL(void, th_spmm_entries, const th_entry_operands *operands, const th_entries *entries);

/* Sets each value, a float or a double, to the inner product of its rows. */
TH_KERNEL(void, th_sddmm_entries, const th_entry_operands *operands, const th_entries *entries);
