#include "ops/random/categorical.h"

#include "ops/random/sampling.h"

th_status th_check_weights(const double *weights, long categories, long needed)
{
    long positive = 0;
    double total = 0;
    for (long i = 0; i < categories; i++) {
        if (!(weights[i] >= 0))
            return th_fail(TH_EVALUE, "weights cannot be negative or NaN, but weight %ld is %g", i,
                           weights[i]);
        positive += weights[i] > 0;
        total += weights[i];
    }
    if (!isfinite(total))
        return th_fail(TH_EVALUE, "weights must have a finite sum, got %g", total);
    if (positive < needed)
        return th_fail(TH_EVALUE, "this draw needs %ld weights above zero, but only %ld of %ld are",
                       needed, positive, categories);
    return TH_OK;
}

static long leaf_count(long categories)
{
    long leaves = 1;
    while (leaves < categories)
        leaves *= 2;
    return leaves;
}

long th_multinomial_room(long categories)
{
    return 2 * leaf_count(categories);
}

/* The weights are the leaves of a tree of sums, so finding a category and removing it both take
 * log time. Sums are recomputed, never subtracted from, so no rounding builds up. */
void th_multinomial(long *samples, long count, THGenerator *rng, const double *weights,
                    long categories, bool replacement, double *sums)
{
    long leaves = leaf_count(categories);
    for (long i = 0; i < leaves; i++)
        sums[leaves + i] = i < categories ? weights[i] : 0;
    for (long node = leaves - 1; node > 0; node--)
        sums[node] = sums[2 * node] + sums[2 * node + 1];

    for (long i = 0; i < count; i++) {
        double target = th_torch7_value(rng, TH_UNIFORM, 0, sums[1]);
        long node = 1;
        while (node < leaves) {
            node *= 2;
            /* Whatever the rounding, never enter a branch without weight. */
            if (sums[node] == 0 || (target > sums[node] && sums[node + 1] > 0))
                target -= sums[node++];
        }
        samples[i] = node - leaves;
        if (!replacement)
            for (sums[node] = 0; (node /= 2) > 0;)
                sums[node] = sums[2 * node] + sums[2 * node + 1];
    }
}

void th_alias_setup(long *aliases, double *thresholds, long categories, long *work)
{
    double total = 0;
    for (long i = 0; i < categories; i++)
        total += thresholds[i];

    /* Columns under a full share stack up from the front of `work`, the others from the back. */
    long small_end = 0, large_begin = categories;
    for (long i = 0; i < categories; i++) {
        aliases[i] = i;
        thresholds[i] = thresholds[i] / total * categories;
        work[thresholds[i] < 1 ? small_end++ : --large_begin] = i;
    }
    while (small_end > 0 && large_begin < categories) {
        long small = work[--small_end], large = work[large_begin];
        aliases[small] = large;
        thresholds[large] -= 1 - thresholds[small];
        if (thresholds[large] < 1)
            work[small_end++] = work[large_begin++];
    }
    /* What never got an alias is full, up to rounding. */
    for (long i = 0; i < categories; i++)
        if (aliases[i] == i)
            thresholds[i] = 1;
}

th_status th_check_alias_table(const long *aliases, const double *thresholds, long categories)
{
    for (long i = 0; i < categories; i++)
        if (aliases[i] < 0 || aliases[i] >= categories ||
            !(thresholds[i] >= 0 && thresholds[i] <= 1))
            return th_fail(TH_EVALUE,
                           "entry %ld of an alias table of %ld has alias %ld and threshold %g", i,
                           categories, aliases[i], thresholds[i]);
    return TH_OK;
}

void th_alias_draw(long *samples, long count, THGenerator *rng, const long *aliases,
                   const double *thresholds, long categories)
{
    for (long i = 0; i < count; i++) {
        long column = th_torch7_value(rng, TH_UNIFORM, 0, categories);
        bool kept = th_torch7_value(rng, TH_BERNOULLI, thresholds[column], 0);
        samples[i] = kept && thresholds[column] > 0 ? column : aliases[column];
    }
}
