/* Quicksort and quickselect, which partition whole vectors without branching on the words. */
#include "ops/sort/kernels/sorting_network.h"

enum {
    STEP = MOST_ROWS / 2, /* vectors read for each choice of side, which cannot be predicted */
    MOST_SAMPLES = 128,
    LOPSIDED_CUTS_ALLOWED = 12,
};

static inline long most_for_network(long size)
{
    (void)size;
    return MOST_ROWS * lanes(size);
}

static TH_NOINLINE void sort_few(long size, char *words, long count)
{
    TH_BY_WORD_SIZE(sort_by_network, size, words, count);
}

/* The free space of a partition that is under way. */
typedef struct {
    char *front, *back;
} gap;

/* Places the first `count` lanes of `v`. */
TH_INLINE void place(long size, gap *free, vector v, vector bound, long count)
{
    unsigned high = above(size, v, bound) & ((1u << count) - 1);
    long high_bytes = size * count_lanes(high);
    store_apart(size, free->front, free->back, v, high);
    free->front += count * size - high_bytes;
    free->back -= high_bytes;
}

/* Setting a step aside from each end makes room, and reading from the side that has less keeps it.
 */
TH_INLINE long partition_many(long size, char *words, long count, int64_t limit)
{
    long pitch = lanes(size) * size, step = STEP * pitch;
    vector bound = splat(size, limit), aside[2 * STEP];
    gap free = {words, words + count * size};
    char *next = free.front + step, *end = free.back - step;
    FOR_EACH_ROW(r, STEP)
    {
        aside[r] = load(size, words + r * pitch);
        aside[STEP + r] = load(size, end + r * pitch);
    }

    long odd = (unsigned long)count % lanes(size);
    place(size, &free, load(size, next), bound, odd);
    for (next += odd * size; (end - next) & (step - 1); next += pitch)
        place(size, &free, load(size, next), bound, lanes(size));

    while (next < end) {
        const char *from = next - free.front <= step ? (next += step) - step : (end -= step);
        vector v[STEP];
        FOR_EACH_ROW(r, STEP)
        {
            v[r] = load(size, from + r * pitch);
        }
        FOR_EACH_ROW(r, STEP)
        {
            place(size, &free, v[r], bound, lanes(size));
        }
    }
    FOR_EACH_ROW(r, 2 * STEP)
    {
        place(size, &free, aside[r], bound, lanes(size));
    }
    return (free.front - words) / size;
}

TH_INLINE long partition_few(long size, char *words, long count, int64_t bound)
{
    long cut = 0;
    for (long i = 0; i < count; i++) {
        int64_t word = th_word_at(size, words, i);
        th_set_word(size, words, i, th_word_at(size, words, cut));
        th_set_word(size, words, cut, word);
        cut += word <= bound;
    }
    return cut;
}

TH_NOINLINE long TH_OWN(th_partition_words)(long size, char *words, long count, int64_t bound)
{
    if (count < most_for_network(size))
        return TH_BY_WORD_SIZE(partition_few, size, words, count, bound);
    return TH_BY_WORD_SIZE(partition_many, size, words, count, bound);
}

/* The middle of the lanes' medians of three. */
TH_INLINE int64_t rough_median(long size, const char *words, long count)
{
    vector a = load(size, words + count / 8 * size), b = load(size, words + count / 2 * size),
           c = load(size, words + (count - count / 4) * size);
    exchange(size, &a, &b);
    exchange(size, &b, &c);
    exchange(size, &a, &b);
    store(size, (char *)&a, b);
    sort_rows(size, (char *)&a, lanes(size), 1);
    return th_word_at(size, &a, lanes(size) / 2);
}

/* A bound that likely has about `fraction` of the words at or below it. */
static int64_t estimate(long size, const char *words, long count, double fraction)
{
    int64_t samples[MOST_SAMPLES];
    long taken = th_min(count >= 1 << 15 ? MOST_SAMPLES : 32, count), spacing = count / taken;
    for (long i = 0; i < taken; i++)
        th_set_word(size, samples, i, th_word_at(size, words, th_sample_place(i, spacing)));
    TH_OWN(th_sort_words)(size, (char *)samples, taken);
    int64_t word = th_word_at(size, samples, (long)(fraction * (taken - 1) + 0.5));
    bool is_largest = word == th_word_at(size, samples, taken - 1);
    return word - (is_largest && word > th_word_at(size, samples, 0));
}

/* Cutting here halves the span, so no input can need more cuts than a word has bits. */
static int64_t middle_of_span(long size, const char *words, long count)
{
    int64_t low = INT64_MAX, high = INT64_MIN;
    for (long i = 0; i < count; i++) {
        low = th_min(low, th_word_at(size, words, i));
        high = th_max(high, th_word_at(size, words, i));
    }
    return low + (int64_t)(((uint64_t)high - (uint64_t)low) / 2);
}

/* Words before `low_end` and from `high_begin` on are still to be sorted. Any between are equal. */
typedef struct {
    long low_end, high_begin;
} cut;

static inline cut cut_at(long size, char *words, long count, int64_t pivot, int64_t together)
{
    long end = TH_OWN(th_partition_words)(size, words, count, pivot | together);
    if (end < count - count / 8)
        return (cut){end, end};
    /* The pivot may be a word that is repeated often. */
    pivot &= ~together;
    if (pivot == ~th_largest_word(size))
        return (cut){0, end};
    return (cut){TH_OWN(th_partition_words)(size, words, end, pivot - 1), end};
}

static inline cut cut_near(long size, char *words, long count, double fraction, int *patience)
{
    int64_t pivot = *patience <= 0 ? middle_of_span(size, words, count)
                    : count < 2048 ? TH_BY_WORD_SIZE(rough_median, size, words, count)
                                   : estimate(size, words, count, fraction);
    if (th_word_at(size, words, 0) == pivot && th_word_at(size, words, count - 1) == pivot &&
        TH_OWN(th_count_word)(size, words, count, pivot) == count)
        return (cut){0, count};
    cut made = cut_at(size, words, count, pivot, 0);
    *patience -= th_max(made.low_end, count - made.high_begin) > count - count / 8;
    return made;
}

static void sort(long size, char *words, long count, int patience)
{
    while (count > most_for_network(size)) {
        cut made = cut_near(size, words, count, 0.5, &patience);
        char *high = words + made.high_begin * size;
        long high_count = count - made.high_begin;
        if (made.low_end <= high_count) {
            sort(size, words, made.low_end, patience);
            words = high;
            count = high_count;
        } else {
            sort(size, high, high_count, patience);
            count = made.low_end;
        }
    }
    if (count > 1)
        sort_few(size, words, count);
}

void TH_OWN(th_sort_words)(long size, char *words, long count)
{
    if (count <= most_for_network(size))
        sort_few(size, words, count);
    else
        sort(size, words, count, LOPSIDED_CUTS_ALLOWED);
}

int64_t TH_OWN(th_select_word)(long size, char *words, long count, long rank)
{
    for (int patience = LOPSIDED_CUTS_ALLOWED; count > most_for_network(size);) {
        /* Aiming past the rank, towards the middle, most often leaves it in the smaller part. */
        double fraction = 0.08 + 0.84 * rank / count;
        cut made = cut_near(size, words, count, fraction, &patience);
        if (rank < made.low_end) {
            count = made.low_end;
        } else if (rank >= made.high_begin) {
            words += made.high_begin * size;
            count -= made.high_begin;
            rank -= made.high_begin;
        } else {
            return th_word_at(size, words, rank);
        }
    }
    sort_few(size, words, count);
    return th_word_at(size, words, rank);
}

long TH_OWN(th_halve_words)(long size, char *words, long count, int64_t together)
{
    cut made = cut_at(size, words, count, estimate(size, words, count, 0.5), together);
    return made.low_end > count - made.high_begin ? made.low_end : made.high_begin;
}
