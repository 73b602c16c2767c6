/* Pointwise kernels of up to three inputs. They work a line at a time: as many elements as fill a
 * cache line in the narrowest operand, or two cache lines if that is complex. */
#pragma once

#include "simd/dispatch.h"

enum { TH_MAX_INPUTS = 3, TH_MAX_PARAMETERS = 2 };

/* Operand 0 is the result, which may alias an input exactly. Elements are aligned, and contiguous
 * within a line. Steps are in bytes. */
typedef struct {
    char *data[1 + TH_MAX_INPUTS];
    long line_step[1 + TH_MAX_INPUTS]; /* 0 repeats one line of an input */
    long row_step[1 + TH_MAX_INPUTS];
    long lines, rows;
    bool strided;                 /* a line is one element; needs has_strided_loop */
    const th_element *parameters; /* numbers of the kernel's type */
    const th_cache_hints *hints;  /* it streams only a result that starts on a cache line */
} th_map_block;

typedef void th_map(const th_map_block *block);

typedef struct {
    int inputs;
    bool returns_bool;     /* the result is Bool */
    bool returns_real;     /* the result has the type of the inputs' parts */
    bool returns_complex;  /* the inputs have the type of the result's parts */
    bool has_condition;    /* the first input is Bool */
    bool divides;          /* integers in the second input must not be 0 */
    bool has_strided_loop; /* the kernel can also step through elements one at a time */
    int cost;              /* the time per element, relative to a copy */
} th_op_traits;

/* An operation may have several entries, for different dtypes. Half precision needs no kernels, and
 * a signed integer that has none takes that of the unsigned one. */
typedef struct {
    const char *name;
    th_op_traits traits;
    th_map *kernels[TH_DTYPE_COUNT];
    const char *formula; /* the text of its result, for a device to compile, or NULL */
} th_op_entry;

/* Each returns a table, which ends with an entry that has no name. */
TH_KERNEL(const th_op_entry *, th_arithmetic_ops, void);
TH_KERNEL(const th_op_entry *, th_division_ops, void);
TH_KERNEL(const th_op_entry *, th_logic_ops, void);
TH_KERNEL(const th_op_entry *, th_function_ops, void);
TH_KERNEL(const th_op_entry *, th_activation_ops, void);
TH_KERNEL(const th_op_entry *, th_rare_activation_ops, void);
TH_KERNEL(const th_op_entry *, th_torch7_ops, void);
TH_KERNEL(const th_op_entry *, th_special_ops, void);
TH_KERNEL(const th_op_entry *, th_host_special_ops, void);
TH_KERNEL(const th_op_entry *, th_complex_arithmetic_ops, void);
TH_KERNEL(const th_op_entry *, th_complex_function_ops, void);
const th_op_entry *th_scalar_ops_baseline(void);
/* These have only names and kernels. */
TH_KERNEL(const th_op_entry *, th_half_ops, void);
