/* Operations that make each element of a result from the same element of their inputs. */
#pragma once

#include "core/view.h"
#include "ops/pointwise/kernels/pointwise.h"

/* Every kernel of one name, for this machine. */
typedef struct {
    const char *name;
    th_map_form form;
    th_map *kernels[TH_DTYPE_COUNT];
    const char *formulas[TH_DTYPE_COUNT];
} th_op;

/* Gives false if no kernel has this name. */
TH_ENGINE bool th_find_op(th_op *op, const char *name);

/* The type of the kernel that serves `dtype`, and of its parameters. */
static inline th_dtype th_kernel_type(th_dtype dtype)
{
    return th_is_floating(dtype) && th_item_size(dtype) == 2 ? TH_Float : dtype;
}

typedef struct {
    const th_op *op;
    th_dtype dtype; /* the inputs are converted to this, and the result has it unless it is Bool */
    bool exact_scalars; /* a 0-dim input goes straight to the working type */
    const th_view *inputs[TH_MAX_INPUTS];
    th_element parameters[TH_MAX_PARAMETERS];
    long plain_count;  /* set by describing: the elements, if they are few and need no packing */
    th_device *device; /* set by describing. A 0-dim input may be on the host all the same */
} th_pointwise;

/* Describes new memory for the result: the shape that the inputs broadcast to, with the dimensions
 * in their order in memory. Fails too if the operation has no kernel for the type. */
TH_ENGINE th_status th_pointwise_describe(th_view *result, th_pointwise *call);

/* For a call that has just been described, and a `dst` of that shape and any type. Inputs are read
 * as they were before the call, however they overlap it. Nothing is written on failure. */
TH_ENGINE th_status th_pointwise_run(const th_view *dst, const th_pointwise *call);

/* The same on the host, for a `dst` whose elements may share cells. They are computed one by one in
 * row-major order, and an input that lies exactly on `dst` is read as it then stands. */
th_status th_pointwise_run_in_order(const th_view *dst, const th_pointwise *call);

/* Says whether a test gives `wanted` anywhere, and stops when it does. */
TH_ENGINE th_status th_pointwise_find(bool *found, bool wanted, th_pointwise *call);
