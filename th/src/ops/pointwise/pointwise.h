/* Pointwise (elementwise) operations, with broadcasting. */
#pragma once

#include "core/view.h"
#include "ops/pointwise/kernels/pointwise.h"

/* An operation's kernel for each dtype, on this CPU. NULL where the dtype is not supported. */
typedef struct {
    const char *name;
    th_op_traits traits;
    th_map *kernels[TH_DTYPE_COUNT];
    const char *formulas[TH_DTYPE_COUNT];
} th_op;

/* Returns false if no operation has this name. */
TH_ENGINE bool th_find_op(th_op *op, const char *name);

/* The dtype that the kernel computes in, and takes its parameters in. */
static inline th_dtype th_kernel_type(th_dtype dtype)
{
    return th_is_floating(dtype) && th_item_size(dtype) == 2 ? TH_Float : dtype;
}

typedef struct th_pointwise {
    const th_op *op;
    th_dtype dtype;     /* the inputs are converted to this, and most results have it */
    bool exact_scalars; /* a 0-dim input is not rounded to half precision first */
    const th_view *inputs[TH_MAX_INPUTS];
    th_element parameters[TH_MAX_PARAMETERS];
    /* Set by th_pointwise_describe. */
    long fast_count;   /* the element count if the fast path applies, or else 0 */
    th_device *device; /* a 0-dim input may still be on the host */
} th_pointwise;

/* Describes new memory for the result: the shape that the inputs broadcast to, with the dimensions
 * in their order in memory. Fails too if the operation has no kernel for the type. */
TH_ENGINE th_status th_pointwise_describe(th_view *result, th_pointwise *call);

/* For a call that has just been described, and a `dst` of that shape and any type. Inputs are read
 * as they were before the call, however they overlap it. Nothing is written on failure. */
TH_ENGINE th_status th_pointwise_run(const th_view *dst, const th_pointwise *call);

/* The same on the host, for a `dst` with internal overlap. Elements are computed one by one in
 * row-major order, and an input that aliases `dst` exactly sees the earlier results. */
th_status th_pointwise_run_in_order(const th_view *dst, const th_pointwise *call);

/* Whether a predicate gives `wanted` for any element. It stops at the first. */
TH_ENGINE th_status th_pointwise_find(bool *found, bool wanted, th_pointwise *call);
