#include "ops/random/multinomial.h"

#include <float.h>

#include "base/memory.h"
#include "core/element.h"
#include "core/overlap.h"
#include "ops/random/categorical.h"
#include "ops/random/kernels/random.h"
#include "ops/random/sampling.h"

enum {
    /* A float's running total stalls beyond this many equal weights, and PyTorch refuses more. */
    MAX_FLOAT_CATEGORIES = 1 << FLT_MANT_DIG,
    MAX_INSERTION_SORTED = 64,
    MAX_SCALAR_READS = 8,
};

/* `matrix` is laid out like the weights. */
static const char *address_of(const th_multinomial_job *job, const char *matrix, long row,
                              long category)
{
    long index = job->by_columns ? category * job->rows + row : row * job->categories + category;
    return matrix + index * th_item_size(job->weights.dtype);
}

TH_INLINE void read_row_as(th_dtype to, char *values, const th_multinomial_job *job,
                           const char *matrix, long row, long first, long count)
{
    th_dtype dtype = job->weights.dtype;
    const char *src = address_of(job, matrix, row, first);
    long step = th_item_size(dtype) * (job->by_columns ? job->rows : 1);
    if (count <= MAX_SCALAR_READS)
        for (long i = 0; i < count; i++)
            th_convert_element(to, values + i * th_item_size(to), dtype, src + i * step);
    else
        th_copy_1d(to, values, th_item_size(to), dtype, src, step, count);
}

static void read_row(double *values, const th_multinomial_job *job, const char *matrix, long row,
                     long first, long count)
{
    read_row_as(TH_Double, (char *)values, job, matrix, row, first, count);
}

static void store_sample(const th_multinomial_job *job, long row, long sample, long category)
{
    char *dst = job->results + row * job->row_step + sample * job->sample_step;
    memcpy(dst, &category, sizeof category);
}

static th_status check_row(const th_multinomial_job *job, long row)
{
    long needed = job->replacement ? 1 : job->samples, positive = 0;
    double weights[TH_BATCH], total = 0;
    for (long done = 0; done < job->categories; done += TH_BATCH) {
        long count = th_min(TH_BATCH, job->categories - done);
        read_row(weights, job, job->weights.data, row, done, count);
        long bad = TH_BEST(th_first_outside)(weights, count, 0, DBL_MAX);
        if (bad < count)
            return th_fail(
                TH_EVALUE,
                "weights must be finite and not negative, but weight %ld of row %ld is %g",
                done + bad, row, weights[bad]);
        for (long i = 0; i < count; i++) {
            positive += weights[i] > 0;
            total += weights[i];
        }
    }
    if (isinf(total))
        return th_fail(TH_EVALUE, "weights must have a finite sum, but row %ld adds up to inf",
                       row);
    if (positive < needed)
        return th_fail(TH_EVALUE, "this draw needs %ld weights above zero, but row %ld has %ld",
                       needed, row, positive);
    return TH_OK;
}

static bool has_enough_weights(const th_multinomial_job *job, long row)
{
    long missing = job->replacement ? 1 : job->samples;
    for (long i = 0; i < job->categories && missing > 0; i++)
        missing -=
            th_load_double(job->weights.dtype, address_of(job, job->weights.data, row, i)) > 0;
    return missing == 0;
}

/* One pass over the whole matrix usually shows that no row needs a close look. */
th_status th_check_multinomial(const th_multinomial_job *job)
{
    long count = job->rows * job->categories;
    double summable = DBL_MAX / 2 / th_max(1, job->categories);
    bool ordinary = th_check_param_range(job->weights, count, "weight", 0, summable) == TH_OK;
    for (long row = 0; row < job->rows; row++)
        if (!ordinary || !has_enough_weights(job, row))
            TH_TRY(check_row(job, row));
    return TH_OK;
}

/* Torch7's method. The scratch holds a row of weights, its samples and a tree of sums. */
static void run_torch7(th_plan *plan)
{
    const th_multinomial_job *job = plan->details;
    double *weights = plan->scratch, *workspace = weights + job->categories + job->samples;
    long *samples = (long *)(weights + job->categories);
    for (long row = 0; row < job->rows; row++) {
        read_row(weights, job, job->weights.data, row, 0, job->categories);
        th_multinomial(samples, job->samples, job->source.rng, weights, job->categories,
                       job->replacement, workspace);
        for (long i = 0; i < job->samples; i++)
            store_sample(job, row, i, samples[i]);
    }
}

/* A row's cumulative sum. Like PyTorch, it adds in floats and returns true unless the weights are
 * doubles; unlike it, not where floats would overflow or stall. */
static bool cumsum(double *totals, const th_multinomial_job *job, long row)
{
    long count = job->categories;
    if (job->weights.dtype != TH_Double && count <= MAX_FLOAT_CATEGORIES) {
        float total = 0;
        for (long done = 0; done < count; done += TH_BATCH) {
            float weights[TH_BATCH];
            long taken = th_min(TH_BATCH, count - done);
            read_row_as(TH_Float, (char *)weights, job, job->weights.data, row, done, taken);
            for (long i = 0; i < taken; i++)
                totals[done + i] = total += weights[i];
        }
        if (isfinite(total))
            return true;
    }
    double total = 0;
    read_row(totals, job, job->weights.data, row, 0, count);
    for (long i = 0; i < count; i++)
        totals[i] = total += totals[i];
    return false;
}

/* PyTorch's method with replacement: a binary search of the CDF for each uniform. A batch of
 * searches goes level by level, so that their loads overlap. */
static void run_inverse_cdf(th_plan *plan)
{
    const th_multinomial_job *job = plan->details;
    th_random_source uniform = {job->source.rng, TH_STREAM_PYTORCH, TH_UNIFORM, .b = 1};
    double *totals = plan->scratch, uniforms[TH_BATCH];
    long found[TH_BATCH], undrawn = job->rows * job->samples, drawn = 0, used = 0;
    for (long row = 0; row < job->rows; row++) {
        bool in_floats = cumsum(totals, job, row);
        double total = totals[job->categories - 1];
        /* Even a uniform of 0 must pass over categories without weight. */
        long first = 0;
        while (totals[first] == 0)
            first++;
        for (long done = 0, count; done < job->samples; done += count, used += count) {
            if (used == drawn) {
                drawn = th_min(TH_BATCH, undrawn);
                undrawn -= drawn;
                used = 0;
                th_random_fill((char *)uniforms, TH_Double, drawn, &uniform);
            }
            const double *targets = uniforms + used;
            count = th_min(drawn - used, job->samples - done);
            for (long i = 0; i < count; i++)
                found[i] = first;
            for (long span = job->categories - first, half; (half = span / 2) > 0; span -= half)
                for (long i = 0; i < count; i++) {
                    double share = totals[found[i] + half - 1] / total;
                    found[i] += half & -(long)((in_floats ? (float)share : share) < targets[i]);
                }
            for (long i = 0; i < count; i++)
                store_sample(job, row, done + i, found[i]);
        }
    }
}

typedef struct {
    union {
        double score;
        uint64_t bits; /* scores are not negative, so these sort alike */
    };
    long category;
} candidate;

static void insertion_sort(candidate *best, long count)
{
    for (long i = 1; i < count; i++) {
        candidate moving = best[i];
        long at = i;
        for (; at > 0 && best[at - 1].score < moving.score; at--)
            best[at] = best[at - 1];
        best[at] = moving;
    }
}

/* A stable radix sort, best first, over the bits in which the scores differ. `spare` is as long as
 * `best`. */
static void radix_sort(candidate *best, candidate *spare, long count)
{
    if (count <= MAX_INSERTION_SORTED) {
        insertion_sort(best, count);
        return;
    }
    uint64_t differing = 0;
    for (long i = 0; i < count; i++)
        differing |= best[i].bits ^ best[0].bits;
    candidate *from = best, *to = spare;
    for (int shift = differing ? __builtin_ctzl(differing) : 64; shift < 64 && differing >> shift;
         shift += 8) {
        long offsets[256] = {0}, next = 0;
        for (long i = 0; i < count; i++)
            offsets[from[i].bits >> shift & 255]++;
        for (int digit = 255; digit >= 0; digit--) {
            next += offsets[digit];
            offsets[digit] = next - offsets[digit];
        }
        for (long i = 0; i < count; i++)
            to[offsets[from[i].bits >> shift & 255]++] = from[i];
        candidate *sorted = to;
        to = from;
        from = sorted;
    }
    if (from != best)
        memcpy(best, from, count * sizeof *best);
}

/* Room for the top k, and as many candidates again. */
static long top_k_capacity(const th_multinomial_job *job)
{
    return th_min(2 * job->samples, job->categories + 1);
}

static void top_k_of_row(const th_multinomial_job *job, long row, const char *noise,
                         candidate *best)
{
    long capacity = top_k_capacity(job), kept = 0;
    double weights[TH_BATCH], scores[TH_BATCH], row_noise[TH_BATCH], threshold = -1;
    for (long done = 0; done < job->categories; done += TH_BATCH) {
        long count = th_min(TH_BATCH, job->categories - done);
        read_row(weights, job, job->weights.data, row, done, count);
        read_row(row_noise, job, noise, row, done, count);
        memcpy(scores, weights, count * sizeof *scores);
        TH_BEST(th_combine)(TH_COMBINE_DIV, scores, row_noise, 0, count);
        th_round_to(job->weights.dtype, scores, count);
        for (long i = 0; i < count; i++) {
            /* A score can underflow, so only the weight says what may be drawn. */
            if (!(scores[i] > threshold) || weights[i] == 0)
                continue;
            best[kept++] = (candidate){.score = scores[i], .category = done + i};
            if (kept == capacity) {
                radix_sort(best, best + capacity, kept);
                kept = job->samples;
                threshold = best[kept - 1].score;
            }
        }
    }
    radix_sort(best, best + capacity, kept);
    for (long i = 0; i < job->samples; i++)
        store_sample(job, row, i, best[i].category);
}

/* PyTorch's method otherwise: the top k of the weights divided by exponential noise. The scratch
 * holds two arrays of candidates, then the noise. */
static void run_top_k(th_plan *plan)
{
    const th_multinomial_job *job = plan->details;
    th_random_source exponential = {job->source.rng, TH_STREAM_PYTORCH, TH_EXPONENTIAL, .a = 1};
    candidate *best = plan->scratch;
    char *noise = (char *)(best + 2 * top_k_capacity(job));
    th_random_fill(noise, job->weights.dtype, job->rows * job->categories, &exponential);
    for (long row = 0; row < job->rows; row++)
        top_k_of_row(job, row, noise, best);
}

th_status th_plan_multinomial(th_plan *plan, const th_view *dst, th_multinomial_job *job)
{
    long rows = job->rows, categories = job->categories, samples = job->samples;
    TH_TRY(th_view_check_on_host(dst));
    TH_TRY(th_check_no_internal_overlap(dst));
    if (dst->rank < 1 || dst->rank > 2 || dst->dim[dst->rank - 1].size != samples ||
        th_view_count(dst) / samples != rows)
        return th_fail(TH_EVALUE, "shape %s does not hold %ld rows of %ld samples",
                       th_view_text(dst).str, rows, samples);
    th_plan_init(plan, dst->storage, NULL);
    if (rows == 0)
        return TH_OK;

    /* All of these count things that are already in memory, so nothing overflows. */
    long bytes;
    if (job->source.stream == TH_STREAM_TORCH7) {
        plan->run = run_torch7;
        bytes = (categories + samples + th_multinomial_workspace(categories)) * sizeof(double);
    } else if (job->replacement && samples > 1) {
        plan->run = run_inverse_cdf;
        bytes = categories * sizeof(double);
    } else {
        plan->run = run_top_k;
        bytes = 2 * top_k_capacity(job) * sizeof(candidate) +
                rows * categories * th_item_size(job->weights.dtype);
    }
    job->results = th_view_data(dst);
    job->row_step = dst->dim[0].stride * sizeof(long);
    job->sample_step = dst->dim[dst->rank - 1].stride * sizeof(long);
    plan->loop.count = rows * (categories + samples);
    plan->details = job;
    return th_alloc(&plan->scratch, bytes);
}
