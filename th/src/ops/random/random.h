/* Fills from a distribution, in either random stream. The caller gives the generator to one thread
 * at a time. */
#pragma once

#include <TH/THRandom.h>

#include "core/plan.h"

typedef enum { TH_STREAM_PYTORCH, TH_STREAM_TORCH7 } th_stream;

typedef enum {
    TH_UNIFORM,     /* from a, below b */
    TH_NORMAL,      /* mean a, standard deviation b */
    TH_LOG_NORMAL,  /* the exponential of that */
    TH_EXPONENTIAL, /* rate a */
    TH_CAUCHY,      /* median a, scale b */
    TH_GEOMETRIC,   /* probability a of failure in Torch7's stream, of success in PyTorch's */
    TH_BERNOULLI,   /* probability a of a 1 */
    TH_INTEGER,     /* `range` values from `low`; a range of 0 stands for 2^64 */
    TH_ANY_INTEGER, /* from 0, as many as the stream draws from for the type */
} th_law;

/* One parameter for each element, contiguous, in the order in which the stream visits elements. */
typedef struct {
    const void *data; /* NULL if the parameter does not vary */
    th_dtype dtype;
} th_each;

typedef struct {
    THGenerator *rng;
    th_stream stream;
    th_law law;
    double a, b;
    long low;
    unsigned long range;
    /* For TH_NORMAL and TH_BERNOULLI, these replace a and b. Drawing advances them. */
    th_each each_a, each_b;
    /* A device uses these in place of `rng` and `stream`. Each fill needs a Philox counter of its
     * own. */
    unsigned long seed, turn;
} th_source;

/* The caller has checked the parameters by its own rules, and keeps `source` until the plan has
 * run. PyTorch's stream visits elements in memory order, and Torch7's in index order. */
TH_ENGINE th_status th_plan_random(th_plan *plan, const th_view *dst, th_source *source);

/* Fills a view on a device, which is not empty and has been checked. */
th_status th_random_on_device(const th_view *dst, const th_source *source, bool permutes);

/* Checks that each of `count` parameters lies from `low` to `high`. */
TH_ENGINE th_status th_check_each(th_each parameters, long count, const char *name, double low,
                                  double high);
