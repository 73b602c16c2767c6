/* A sparse matrix times a dense one, and the derivative of that with respect to the entries.
 *
 * Entry i joins row `rows[i]` of `left` to row `columns[i]` of `right`. Every view is contiguous
 * and aligned, and has elements. The indices are Long; the rest share a type. An entry that is out
 * of range is skipped, so a thread that changes the indices meanwhile does no harm. */
#pragma once

#include "core/view.h"

typedef struct {
    const th_view *rows, *columns, *values, *left, *right;
} th_sparse_operands;

/* left[rows[i]] += values[i] * right[columns[i]], for integers, Float or Double. */
TH_ENGINE void th_sparse_product(const th_sparse_operands *operands);

/* values[i] = left[rows[i]] . right[columns[i]], for Float or Double. */
TH_ENGINE void th_sampled_product(const th_sparse_operands *operands);
