/* Hands each line of an ordering to a function as dense arrays, and shares the lines out. */
#pragma once

#include "ops/sort/key_reader.h"
#include "ops/sort/sort.h"

typedef struct {
    th_elements src; /* always dense */
    char *values;    /* possibly NULL */
    int64_t *indices;
    long results; /* in each output */
} th_order_line;

typedef struct th_line_method th_line_method;

struct th_line_method {
    void (*function)(const th_order_line *line, char *scratch, const th_line_method *method);
    long scratch_words; /* of 8 bytes */
    bool shares_work;   /* it can use many threads on one line */
    bool descending;
    /* Whether the results are those of a sort from `first_rank` on, unless a NaN wins. */
    bool goes_by_rank;
    long first_rank;
    bool nan_wins;
};

th_status th_order_lines(const th_ordering *operands, const th_line_method *method);

enum { TH_SOURCE, TH_INDICES, TH_VALUES, TH_LINE_OPERANDS };

typedef struct {
    th_loop loop;  /* over the lines, and merged */
    th_axis along; /* one of them */
    long results;
} th_lines;

/* Does the work of a method that goes by rank if the lines are many and short, and says whether. */
bool th_order_short_lines(th_lines *lines, const th_line_method *method);

/* A stable sort, which takes no memory beyond its outputs. */
void th_sort_line(const th_order_line *line);
/* Likewise, for only the elements whose positions are already in `indices`, in any order. */
void th_sort_chosen(const th_order_line *line);
/* Sorts keys in place, with many threads. */
void th_sort_keys(long size, char *keys, long count);
