/* Loops that make each result from the same element of up to three inputs. They work a line at a
 * time: as many elements as fill a cache line in the narrowest operand. */
#pragma once

#include "core/dtype.h"
#include "simd/dispatch.h"

enum { TH_MAX_INPUTS = 3, TH_MAX_PARAMETERS = 2 };

/* Operand 0 is the result, which may lie exactly on an input. Elements are aligned, and dense
 * within a line. Steps are in bytes. */
typedef struct {
    char *data[1 + TH_MAX_INPUTS];
    long line_step[1 + TH_MAX_INPUTS]; /* 0 repeats one line of an input */
    long row_step[1 + TH_MAX_INPUTS];
    long lines, rows;
    bool singly;                  /* a line is one element; only if th_can_map_singly */
    const th_element *parameters; /* numbers of the kernel's type */
    const th_traffic *traffic;    /* advice; it streams only a result that starts on a cache line */
} th_map_block;

typedef void th_map(const th_map_block *block);

typedef struct {
    int inputs;
    bool tests;   /* the result is Bool */
    bool selects; /* the first input is Bool */
    bool divides; /* whole numbers in the second input must not be 0 */
    int effort;   /* an element's time, as a multiple of moving it */
} th_map_form;

/* Gathering strided elements takes longer than a light operation, which can do without. */
static inline bool th_can_map_singly(th_map_form form)
{
    return form.effort == 1 && !form.selects;
}

/* An operation may have several rows, for different types. Half and BFloat16 need no kernels. */
typedef struct {
    const char *name;
    th_map_form form;
    th_map *kernels[TH_DTYPE_COUNT];
    const char *formula; /* the text of its result, for a device to compile */
} th_map_row;

/* Each gives its rows, which end with one that has no name. */
TH_KERNEL(const th_map_row *, th_arithmetic_rows, void);
TH_KERNEL(const th_map_row *, th_division_rows, void);
TH_KERNEL(const th_map_row *, th_logic_rows, void);
TH_KERNEL(const th_map_row *, th_function_rows, void);
TH_KERNEL(const th_map_row *, th_torch7_rows, void);
/* These have only names and kernels. */
TH_KERNEL(const th_map_row *, th_narrow_float_rows, void);
