/* Loops that update elements with others, strictly in order. Nothing needs alignment, and operands
 * must not overlap. */
#pragma once

#include "core/element.h"
#include "ops/copy/kernels/blocks.h"

typedef enum { TH_UPDATE_REPLACE, TH_UPDATE_ADD, TH_UPDATE_MULTIPLY } th_update_kind;

typedef struct {
    th_update_kind operation;
    th_element factor; /* of the elements' type; it scales what is added */
} th_update;

#define TH_OVERWRITE ((th_update){.operation = TH_UPDATE_REPLACE})

/* With a factor of 1. */
static inline th_update th_update_of(th_update_kind operation, th_dtype dtype)
{
    th_update update = {.operation = operation};
    th_convert_element(dtype, &update.factor, TH_Long, &(long){1});
    return update;
}

/* The elements that each place stands for. Steps are in bytes. */
typedef struct {
    long count;
    long to_step, from_step;
} th_line;

/* Adds or multiplies a line for each of `count` places. `to` has offsets. Integers wrap, and the
 * 16-bit floats are rounded after each step. */
TH_KERNEL(void, th_update_lines, th_dtype dtype, const th_update *update, const th_places *to,
          const th_places *from, long count, const th_line *line, bool distant);
