/* Hands each line of an ordering to a function as dense arrays, and shares the lines out. */
#pragma once

#include "ops/order.h"
#include "ops/order_reader.h"

typedef struct {
    th_elements src; /* always dense */
    char *values;    /* possibly NULL */
    int64_t *indices;
    long results; /* in each output */
} th_order_line;

typedef struct {
    void (*function)(const th_order_line *line, char *scratch, const void *context);
    const void *context;
    long scratch_words; /* of 8 bytes */
    bool descending;
    bool shares_work; /* it can use many threads on one line */
} th_line_method;

th_status th_order_lines(const th_ordering *operands, const th_line_method *method);

/* A stable sort, which takes no memory beyond its outputs. */
void th_sort_line(const th_order_line *line);
/* Likewise, for only the elements whose positions are already in `indices`, in any order. */
void th_sort_chosen(const th_order_line *line);
/* Sorts keys in place, with many threads. */
void th_sort_keys(long size, char *keys, long count);
