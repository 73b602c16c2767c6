/* Loops that make each result from the same element of up to three inputs. Their operands are dense
 * and aligned, and the result may lie exactly on an input. */
#pragma once

#include "core/dtype.h"
#include "kernels/isa.h"

enum { TH_MAX_INPUTS = 3, TH_MAX_PARAMETERS = 2 };

/* data[0] is the result. `count` fills a whole number of cache lines in every operand, so that no
 * loop needs an ending. `parameters` are numbers of the kernel's type. */
typedef void th_map(char *const *data, long count, const th_element *parameters);

typedef struct {
    int inputs;
    bool tests;   /* the result is Bool */
    bool selects; /* the first input is Bool */
    bool divides; /* whole numbers in the second input must not be 0 */
    int effort;   /* an element's time, as a multiple of moving it */
} th_map_form;

/* An operation may have several rows, for different types. Half and BFloat16 have no kernels. */
typedef struct {
    const char *name;
    th_map_form form;
    th_map *kernels[TH_DTYPE_COUNT];
} th_map_row;

/* Each gives its rows, which end with one that has no name. */
TH_KERNEL(const th_map_row *, th_arithmetic_rows, void);
TH_KERNEL(const th_map_row *, th_division_rows, void);
TH_KERNEL(const th_map_row *, th_logic_rows, void);
TH_KERNEL(const th_map_row *, th_function_rows, void);
