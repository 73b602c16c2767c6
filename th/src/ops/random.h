/* Fills from a distribution, in either random stream. The caller gives the generator to one thread
 * at a time. */
#pragma once

#include <TH/THRandom.h>

#include "core/plan.h"

typedef enum { TH_STREAM_PYTORCH, TH_STREAM_TORCH7 } th_stream;

typedef enum {
    TH_UNIFORM,     /* from a, below b */
    TH_NORMAL,      /* mean a, deviation b */
    TH_LOG_NORMAL,  /* the exponential of that */
    TH_EXPONENTIAL, /* rate a */
    TH_CAUCHY,      /* median a, scale b */
    TH_GEOMETRIC,   /* chance a of failure in Torch7's stream, of success in PyTorch's */
    TH_BERNOULLI,   /* chance a of a 1 */
    TH_INTEGER,     /* `range` values from `low`; a range of 0 stands for 2^64 */
} th_law;

typedef struct {
    THGenerator *rng;
    th_stream stream;
    th_law law;
    double a, b;
    long low;
    unsigned long range;
    /* Where not NULL, these give a and b for each element. Drawing advances them. */
    const double *each_a, *each_b;
} th_source;

/* The caller has checked the parameters by its own rules, and keeps `source` until the plan has
 * run. */
TH_ENGINE th_status th_plan_random(th_plan *plan, const th_view *dst, th_source *source);

/* How many values Torch7's plain `random` fill draws from: all that the type holds exactly and
 * that are not negative, up to 2^32. */
TH_ENGINE unsigned long th_torch7_integer_range(th_dtype dtype);
