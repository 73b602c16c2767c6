/* A shortcut for reading a few rows through one index, where planning would take most of the time.
 */
#pragma once

#include "core/view.h"

enum { TH_FEW_PICKS = 256 };

typedef struct {
    long count, row_bytes;
    long rows[TH_FEW_PICKS];
} th_few_picks;

/* For positions in the first dimension, or a Bool mask over the first few. Gives the rows and the
 * result's shape. It gives false for anything else, and for whatever would be an error. */
TH_ENGINE bool th_list_few(th_few_picks *picks, th_view *result, const th_view *whole,
                           const th_view *index);
TH_ENGINE void th_take_few(const th_view *result, const th_view *whole, const th_few_picks *picks);
