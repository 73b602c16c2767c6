/* A sparse matrix times a dense one (SpMM), and its derivative with respect to the entries (SDDMM).
 *
 * Entry i joins row `rows[i]` of `left` to row `columns[i]` of `right`. Every view is contiguous,
 * aligned and not empty. The indices are Long; the rest share a dtype. An entry that is out of
 * bounds is skipped, so a thread that changes the indices meanwhile does no harm. */
#pragma once

#include "core/view.h"

typedef struct {
    const th_view *rows, *columns, *values, *left, *right;
} th_sparse_operands;

/* left[rows[i]] += values[i] * right[columns[i]], for integers, Float or Double. Float terms may
 * also be added to a Double `left`. */
TH_ENGINE void th_sparse_product(const th_sparse_operands *operands);

/* values[i] = left[rows[i]] . right[columns[i]], for Float or Double. */
TH_ENGINE void th_sampled_product(const th_sparse_operands *operands);
