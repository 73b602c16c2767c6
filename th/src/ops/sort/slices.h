/* Calls a function on each slice along a dimension, as contiguous arrays and in parallel. */
#pragma once

#include "ops/sort/key_reader.h"
#include "ops/sort/sort.h"

typedef struct th_slice_method th_slice_method;

typedef struct {
    th_elements src; /* always contiguous */
    char *values;    /* possibly NULL */
    int64_t *indices;
    long results; /* in each output */
    const th_slice_method *method;
    char *scratch;
} th_sort_slice;

struct th_slice_method {
    void (*function)(const th_sort_slice *slice);
    long scratch_count; /* of 8 bytes */
    bool is_parallel;   /* it can use many threads on one slice */
    bool descending;
    /* Whether the results are those of a sort from `first_rank` on, unless a NaN propagates. */
    bool selects_ranks;
    long first_rank;
    bool propagates_nan;
    bool skips_nan; /* the rank is then the median of the rest */
};

th_status th_for_each_slice(const th_sort_operands *operands, const th_slice_method *method);

enum { TH_SOURCE, TH_INDICES, TH_VALUES, TH_SORT_OPERANDS };

typedef struct {
    th_loop loop;  /* over the slices, and merged */
    th_axis along; /* within a slice */
    long results;
} th_sort_slices;

/* The fast path for many short slices, if the method selects ranks. Returns whether it applied. */
bool th_sort_short_slices(th_sort_slices *slices, const th_slice_method *method);

/* Takes no memory beyond its outputs. */
void th_stable_sort(const th_sort_slice *slice);
/* Likewise, for only the elements that `indices` already lists, in any order. */
void th_sort_selected(const th_sort_slice *slice);
