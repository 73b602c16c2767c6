/* The categorical distribution, in Torch7's stream. Categories count from 0. */
#pragma once

#include <TH/THRandom.h>

#include "base/error.h"

/* Checks one row of weights: finite, not negative, and at least `needed` of them above zero. */
th_status th_check_weights(const double *weights, long categories, long needed);

/* The doubles of workspace that th_multinomial needs. */
long th_multinomial_room(long categories);
/* Each sample is the first category whose share of the cumulative weight reaches a uniform. */
void th_multinomial(long *samples, long count, THGenerator *rng, const double *weights,
                    long categories, bool replacement, double *workspace);

/* Walker's alias table. `thresholds` holds the weights on entry; `work` has one long a category. */
void th_alias_setup(long *aliases, double *thresholds, long categories, long *work);
th_status th_check_alias_table(const long *aliases, const double *thresholds, long categories);
void th_alias_draw(long *samples, long count, THGenerator *rng, const long *aliases,
                   const double *thresholds, long categories);
