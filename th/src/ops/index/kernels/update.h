/* Kernels that combine indexed elements with others, strictly in order. Nothing needs
 * alignment, and operands must not overlap. */
#pragma once

#include "core/element.h"
#include "ops/copy/kernels/blocks.h"

typedef enum {
    TH_UPDATE_REPLACE,
    TH_UPDATE_ADD,
    TH_UPDATE_MULTIPLY,
    /* These two are for real elements on the host. NaN wins. */
    TH_UPDATE_MAXIMUM,
    TH_UPDATE_MINIMUM,
} th_update_kind;

typedef struct th_update {
    th_update_kind operation;
    th_element factor; /* index_add's alpha, in the elements' dtype */
} th_update;

#define TH_OVERWRITE ((th_update){.operation = TH_UPDATE_REPLACE})

/* Whether repeated updates of one element must be accumulated as Float, or else they stall. */
TH_INLINE bool th_accumulates_as_float(th_update_kind operation, th_dtype dtype)
{
    return (operation == TH_UPDATE_ADD || operation == TH_UPDATE_MULTIPLY) &&
           th_is_floating(dtype) && th_item_size(dtype) < 4;
}

/* With a factor of 1. */
static inline th_update th_update_of(th_update_kind operation, th_dtype dtype)
{
    th_update update = {.operation = operation};
    th_convert_element(dtype, &update.factor, TH_Long, &(long){1});
    return update;
}

/* The elements that each offset stands for. Steps are in bytes. */
typedef struct {
    long count;
    long to_step, from_step;
} th_slice_layout;

/* Updates `count` slices, but not by replacing. `to` has offsets. Integers wrap, and the 16-bit
 * floats are rounded after each step. */
TH_KERNEL(void, th_update_slices, th_dtype dtype, const th_update *update, const th_block_array *to,
          const th_block_array *from, long count, const th_slice_layout *slice, bool uncached);
