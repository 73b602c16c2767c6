/* Python's multinomial: rows of categories drawn by weight, in either stream. */
#pragma once

#include "ops/random/random.h"

typedef struct {
    th_source source; /* only the generator and the stream are read */
    th_each weights;  /* rows x categories, row-major unless `by_columns` */
    bool by_columns;
    long rows, categories, samples;
    bool replacement;
    /* Set by planning. */
    char *results;
    long row_step, sample_step;
} th_lottery;

/* Checks that every row of weights can give the samples asked for. */
TH_ENGINE th_status th_check_lottery(const th_lottery *job);
/* `dst` is Long. The caller keeps `job` and its weights, unchanged, until the plan has run. */
TH_ENGINE th_status th_plan_multinomial(th_plan *plan, const th_view *dst, th_lottery *job);
