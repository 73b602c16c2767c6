#include "ops/multinomial.h"

#include <float.h>

#include "base/memory.h"
#include "core/overlap.h"
#include "kernels/random_laws.h"
#include "ops/categorical.h"
#include "ops/sampling.h"

/* A float's running total is sure to stall beyond this many weights, which PyTorch refuses. */
enum { MOST_FLOAT_CATEGORIES = 1 << FLT_MANT_DIG };

/* Part of a row of `matrix`, which is laid out like the weights. */
static void read_row(double *values, const th_lottery *lottery, const char *matrix, long row,
                     long first, long count)
{
    th_dtype dtype = lottery->weights.dtype;
    long size = th_item_size(dtype), rows = lottery->rows;
    if (lottery->by_columns)
        TH_BEST(th_convert_strided)(TH_Double, (char *)values, sizeof *values, dtype,
                                    matrix + (first * rows + row) * size, rows * size, count);
    else
        TH_BEST(th_convert)(TH_Double, (char *)values, dtype,
                            matrix + (row * lottery->categories + first) * size, count, NULL);
}

static void store_sample(const th_lottery *lottery, long row, long sample, long category)
{
    char *cell = lottery->results + row * lottery->row_step + sample * lottery->sample_step;
    memcpy(cell, &category, sizeof category);
}

static th_status check_row(const th_lottery *lottery, long row)
{
    long needed = lottery->replacement ? 1 : lottery->samples, positive = 0;
    double weights[TH_BATCH], total = 0;
    for (long done = 0; done < lottery->categories; done += TH_BATCH) {
        long count = th_min(TH_BATCH, lottery->categories - done);
        read_row(weights, lottery, lottery->weights.data, row, done, count);
        long bad = TH_BEST(th_first_outside)(weights, count, 0, DBL_MAX);
        if (bad < count)
            return th_fail(
                TH_EVALUE,
                "weights must be finite and not negative, but weight %ld of row %ld is %g",
                done + bad, row, weights[bad]);
        for (long i = 0; i < count && positive < needed; i++)
            positive += weights[i] > 0;
        /* Narrower weights cannot add up to a double's infinity. */
        if (lottery->weights.dtype == TH_Double)
            for (long i = 0; i < count; i++)
                total += weights[i];
    }
    if (isinf(total))
        return th_fail(TH_EVALUE, "weights must have a finite sum, but row %ld adds up to inf",
                       row);
    if (positive < needed)
        return th_fail(TH_EVALUE, "this draw needs %ld weights above zero, but row %ld has %ld",
                       needed, row, positive);
    return TH_OK;
}

th_status th_check_lottery(const th_lottery *lottery)
{
    for (long row = 0; row < lottery->rows; row++)
        TH_TRY(check_row(lottery, row));
    return TH_OK;
}

/* Torch7's way. The scratch holds a row of weights, its samples and a tree of sums. */
static void run_torch7(th_plan *plan)
{
    const th_lottery *lottery = plan->details;
    double *weights = plan->scratch, *room = weights + lottery->categories + lottery->samples;
    long *samples = (long *)(weights + lottery->categories);
    for (long row = 0; row < lottery->rows; row++) {
        read_row(weights, lottery, lottery->weights.data, row, 0, lottery->categories);
        th_multinomial(samples, lottery->samples, lottery->source.rng, weights, lottery->categories,
                       lottery->replacement, room);
        for (long i = 0; i < lottery->samples; i++)
            store_sample(lottery, row, i, samples[i]);
    }
}

/* Replaces a row's weights by the share of its total that each one reaches. Like PyTorch, it
 * works in floats unless the weights are doubles; unlike it, not where floats would fail. */
static void accumulate(double *shares, const th_lottery *lottery, long row)
{
    long count = lottery->categories;
    bool narrow = lottery->weights.dtype != TH_Double && count <= MOST_FLOAT_CATEGORIES;
    if (narrow) {
        float total = 0;
        read_row(shares, lottery, lottery->weights.data, row, 0, count);
        for (long i = 0; i < count; i++)
            shares[i] = total += (float)shares[i];
        narrow = isfinite(total);
    }
    if (!narrow) {
        double total = 0;
        read_row(shares, lottery, lottery->weights.data, row, 0, count);
        for (long i = 0; i < count; i++)
            shares[i] = total += shares[i];
    }
    TH_BEST(th_combine)(TH_OVER, shares, NULL, shares[count - 1], count);
    for (long done = 0; narrow && done < count; done += TH_BATCH)
        th_round_to(TH_Float, shares + done, th_min(TH_BATCH, count - done));
}

/* PyTorch's way with replacement: the first category whose share reaches a uniform. A batch of
 * searches goes level by level, so that their loads overlap. */
static void run_searches(th_plan *plan)
{
    const th_lottery *lottery = plan->details;
    th_source uniform = {lottery->source.rng, TH_STREAM_PYTORCH, TH_UNIFORM, .b = 1};
    double *shares = plan->scratch, targets[TH_BATCH];
    long found[TH_BATCH];
    for (long row = 0; row < lottery->rows; row++) {
        accumulate(shares, lottery, row);
        /* Even a uniform of 0 must pass over categories without weight. */
        long first = 0;
        while (shares[first] == 0)
            first++;
        for (long done = 0; done < lottery->samples; done += TH_BATCH) {
            long count = th_min(TH_BATCH, lottery->samples - done);
            th_fill_run((char *)targets, TH_Double, count, &uniform);
            for (long i = 0; i < count; i++)
                found[i] = first;
            for (long span = lottery->categories - first, half; (half = span / 2) > 0; span -= half)
                for (long i = 0; i < count; i++)
                    found[i] += half & -(long)(shares[found[i] + half - 1] < targets[i]);
            for (long i = 0; i < count; i++)
                store_sample(lottery, row, done + i, found[i]);
        }
    }
}

typedef struct {
    double score;
    long category;
} runner;

/* A stable merge sort, best first. `spare` is as long as `field`. */
static void rank(runner *field, runner *spare, long count)
{
    if (count < 2)
        return;
    long middle = count / 2, left = 0, right = middle;
    rank(field, spare, middle);
    rank(field + middle, spare, count - middle);
    memcpy(spare, field, middle * sizeof *field);
    while (left < middle && right < count) {
        bool overtakes = field[right].score > spare[left].score;
        const runner *next[] = {spare + left, field + right};
        field[left + right - middle] = *next[overtakes];
        right += overtakes;
        left += !overtakes;
    }
    memcpy(field + left + right - middle, spare + left, (middle - left) * sizeof *field);
}

/* Room for the winners, and as many challengers again. */
static long field_size(const th_lottery *lottery)
{
    return th_min(2 * lottery->samples, lottery->categories + 1);
}

static void race_row(const th_lottery *lottery, long row, const char *times, runner *field)
{
    long capacity = field_size(lottery), entered = 0;
    double weights[TH_BATCH], scores[TH_BATCH], own_times[TH_BATCH], to_beat = -1;
    for (long done = 0; done < lottery->categories; done += TH_BATCH) {
        long count = th_min(TH_BATCH, lottery->categories - done);
        read_row(weights, lottery, lottery->weights.data, row, done, count);
        read_row(own_times, lottery, times, row, done, count);
        memcpy(scores, weights, count * sizeof *scores);
        TH_BEST(th_combine)(TH_OVER, scores, own_times, 0, count);
        th_round_to(lottery->weights.dtype, scores, count);
        for (long i = 0; i < count; i++) {
            /* A score can underflow, so only the weight says who may run. */
            if (!(scores[i] > to_beat) || weights[i] == 0)
                continue;
            field[entered++] = (runner){scores[i], done + i};
            if (entered == capacity) {
                rank(field, field + capacity, entered);
                entered = lottery->samples;
                to_beat = field[entered - 1].score;
            }
        }
    }
    rank(field, field + capacity, entered);
    for (long i = 0; i < lottery->samples; i++)
        store_sample(lottery, row, i, field[i].category);
}

/* PyTorch's way otherwise: each weight is divided by an exponential time, and the largest win.
 * The scratch holds two fields, then the times. */
static void run_races(th_plan *plan)
{
    const th_lottery *lottery = plan->details;
    th_source exponential = {lottery->source.rng, TH_STREAM_PYTORCH, TH_EXPONENTIAL, .a = 1};
    runner *field = plan->scratch;
    char *times = (char *)(field + 2 * field_size(lottery));
    th_fill_run(times, lottery->weights.dtype, lottery->rows * lottery->categories, &exponential);
    for (long row = 0; row < lottery->rows; row++)
        race_row(lottery, row, times, field);
}

th_status th_plan_multinomial(th_plan *plan, const th_view *dst, th_lottery *lottery)
{
    long rows = lottery->rows, categories = lottery->categories, samples = lottery->samples;
    TH_TRY(th_view_check_reach(dst));
    TH_TRY(th_check_distinct_cells(dst));
    if (dst->rank < 1 || dst->rank > 2 || dst->dim[dst->rank - 1].size != samples ||
        th_view_count(dst) / samples != rows)
        return th_fail(TH_EVALUE, "size %s does not hold %ld rows of %ld samples",
                       th_view_text(dst).str, rows, samples);
    th_plan_init(plan, dst->storage, NULL);
    if (rows == 0)
        return TH_OK;

    /* All of these count things that are already in memory, so nothing overflows. */
    long bytes;
    if (lottery->source.stream == TH_STREAM_TORCH7) {
        plan->run = run_torch7;
        bytes = (categories + samples + th_multinomial_room(categories)) * sizeof(double);
    } else if (lottery->replacement && samples > 1) {
        plan->run = run_searches;
        bytes = categories * sizeof(double);
    } else {
        plan->run = run_races;
        bytes = 2 * field_size(lottery) * sizeof(runner) +
                rows * categories * th_item_size(lottery->weights.dtype);
    }
    lottery->results = th_view_data(dst);
    lottery->row_step = dst->dim[0].stride * sizeof(long);
    lottery->sample_step = dst->dim[dst->rank - 1].stride * sizeof(long);
    plan->loop.count = rows * (categories + samples);
    plan->details = lottery;
    return th_alloc(&plan->scratch, bytes);
}
