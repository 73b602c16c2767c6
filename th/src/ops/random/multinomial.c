#include "ops/random/multinomial.h"

#include <float.h>

#include "base/memory.h"
#include "core/element.h"
#include "core/overlap.h"
#include "ops/random/categorical.h"
#include "ops/random/kernels/distributions.h"
#include "ops/random/sampling.h"

enum {
    /* A float's running total stalls beyond this many equal weights, and PyTorch refuses more. */
    MOST_FLOAT_CATEGORIES = 1 << FLT_MANT_DIG,
    MOST_RANKED_BY_INSERTION = 64,
    MOST_READ_SINGLY = 8,
};

/* `matrix` is laid out like the weights. */
static const char *cell_of(const th_lottery *lottery, const char *matrix, long row, long category)
{
    long index =
        lottery->by_columns ? category * lottery->rows + row : row * lottery->categories + category;
    return matrix + index * th_item_size(lottery->weights.dtype);
}

TH_INLINE void read_row_as(th_dtype to, char *values, const th_lottery *lottery, const char *matrix,
                           long row, long first, long count)
{
    th_dtype dtype = lottery->weights.dtype;
    const char *cells = cell_of(lottery, matrix, row, first);
    long step = th_item_size(dtype) * (lottery->by_columns ? lottery->rows : 1);
    if (count <= MOST_READ_SINGLY)
        for (long i = 0; i < count; i++)
            th_convert_element(to, values + i * th_item_size(to), dtype, cells + i * step);
    else if (lottery->by_columns)
        TH_BEST(th_convert_strided)(to, values, th_item_size(to), dtype, cells, step, count);
    else
        TH_BEST(th_convert)(to, values, dtype, cells, count, NULL);
}

static void read_row(double *values, const th_lottery *lottery, const char *matrix, long row,
                     long first, long count)
{
    read_row_as(TH_Double, (char *)values, lottery, matrix, row, first, count);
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

static bool has_enough_weights(const th_lottery *lottery, long row)
{
    long missing = lottery->replacement ? 1 : lottery->samples;
    for (long i = 0; i < lottery->categories && missing > 0; i++)
        missing -= th_load_double(lottery->weights.dtype,
                                  cell_of(lottery, lottery->weights.data, row, i)) > 0;
    return missing == 0;
}

/* One pass over the whole matrix usually shows that no row needs a close look. */
th_status th_check_lottery(const th_lottery *lottery)
{
    long count = lottery->rows * lottery->categories;
    double summable = DBL_MAX / 2 / th_max(1, lottery->categories);
    bool ordinary = th_check_each(lottery->weights, count, "weight", 0, summable) == TH_OK;
    for (long row = 0; row < lottery->rows; row++)
        if (!ordinary || !has_enough_weights(lottery, row))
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

/* A row's running totals. Like PyTorch, it adds in floats, and gives true, unless the weights are
 * doubles; unlike it, not where floats would fail. */
static bool accumulate(double *totals, const th_lottery *lottery, long row)
{
    long count = lottery->categories;
    if (lottery->weights.dtype != TH_Double && count <= MOST_FLOAT_CATEGORIES) {
        float total = 0;
        for (long done = 0; done < count; done += TH_BATCH) {
            float weights[TH_BATCH];
            long taken = th_min(TH_BATCH, count - done);
            read_row_as(TH_Float, (char *)weights, lottery, lottery->weights.data, row, done,
                        taken);
            for (long i = 0; i < taken; i++)
                totals[done + i] = total += weights[i];
        }
        if (isfinite(total))
            return true;
    }
    double total = 0;
    read_row(totals, lottery, lottery->weights.data, row, 0, count);
    for (long i = 0; i < count; i++)
        totals[i] = total += totals[i];
    return false;
}

/* PyTorch's way with replacement: the first category whose share of the total reaches a uniform. A
 * batch of searches goes level by level, so that their loads overlap. */
static void run_searches(th_plan *plan)
{
    const th_lottery *lottery = plan->details;
    th_source uniform = {lottery->source.rng, TH_STREAM_PYTORCH, TH_UNIFORM, .b = 1};
    double *totals = plan->scratch, uniforms[TH_BATCH];
    long found[TH_BATCH], undrawn = lottery->rows * lottery->samples, drawn = 0, used = 0;
    for (long row = 0; row < lottery->rows; row++) {
        bool in_floats = accumulate(totals, lottery, row);
        double whole = totals[lottery->categories - 1];
        /* Even a uniform of 0 must pass over categories without weight. */
        long first = 0;
        while (totals[first] == 0)
            first++;
        for (long done = 0, count; done < lottery->samples; done += count, used += count) {
            if (used == drawn) {
                drawn = th_min(TH_BATCH, undrawn);
                undrawn -= drawn;
                used = 0;
                th_fill_run((char *)uniforms, TH_Double, drawn, &uniform);
            }
            const double *targets = uniforms + used;
            count = th_min(drawn - used, lottery->samples - done);
            for (long i = 0; i < count; i++)
                found[i] = first;
            for (long span = lottery->categories - first, half; (half = span / 2) > 0; span -= half)
                for (long i = 0; i < count; i++) {
                    double share = totals[found[i] + half - 1] / whole;
                    found[i] += half & -(long)((in_floats ? (float)share : share) < targets[i]);
                }
            for (long i = 0; i < count; i++)
                store_sample(lottery, row, done + i, found[i]);
        }
    }
}

typedef struct {
    union {
        double score;
        uint64_t bits; /* scores are not negative, so these sort alike */
    };
    long category;
} runner;

static void rank_by_insertion(runner *field, long count)
{
    for (long i = 1; i < count; i++) {
        runner moving = field[i];
        long place = i;
        for (; place > 0 && field[place - 1].score < moving.score; place--)
            field[place] = field[place - 1];
        field[place] = moving;
    }
}

/* A stable sort, best first: by 8 bits at a time, over those in which the scores differ. `spare` is
 * as long as `field`. */
static void rank(runner *field, runner *spare, long count)
{
    if (count <= MOST_RANKED_BY_INSERTION) {
        rank_by_insertion(field, count);
        return;
    }
    uint64_t differing = 0;
    for (long i = 0; i < count; i++)
        differing |= field[i].bits ^ field[0].bits;
    runner *from = field, *to = spare;
    for (int shift = differing ? __builtin_ctzl(differing) : 64; shift < 64 && differing >> shift;
         shift += 8) {
        long places[256] = {0}, next = 0;
        for (long i = 0; i < count; i++)
            places[from[i].bits >> shift & 255]++;
        for (int digit = 255; digit >= 0; digit--) {
            next += places[digit];
            places[digit] = next - places[digit];
        }
        for (long i = 0; i < count; i++)
            to[places[from[i].bits >> shift & 255]++] = from[i];
        runner *sorted = to;
        to = from;
        from = sorted;
    }
    if (from != field)
        memcpy(field, from, count * sizeof *field);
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
            field[entered++] = (runner){.score = scores[i], .category = done + i};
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
