/* Quicksort and quickselect, which partition a vector at a time without branching on the keys. */
#include "ops/sort/kernels/sorting_network.h"

enum {
    STEP = MAX_ROWS / 2, /* vectors read for each choice of side, which cannot be predicted */
    MAX_SAMPLES = 128,
    MAX_UNBALANCED_PARTITIONS = 12,
};

static inline long network_capacity(long size)
{
    (void)size;
    return MAX_ROWS * lane_count(size);
}

static TH_NOINLINE void sort_small(long size, char *keys, long count)
{
    TH_BY_KEY_SIZE(sort_by_network, size, keys, count);
}

/* The free space of a partition that is under way. */
typedef struct {
    char *front, *back;
} gap;

/* Partitions the first `count` lanes of `v` into the gap. */
TH_INLINE void partition_vector(long size, gap *free, vector v, vector bound, long count)
{
    unsigned high = greater_bits(size, v, bound) & ((1u << count) - 1);
    long high_bytes = size * popcount(high);
    store_partitioned(size, free->front, free->back, v, high);
    free->front += count * size - high_bytes;
    free->back -= high_bytes;
}

/* Saving STEP vectors from each end opens a gap, and reading from the tighter side keeps it. */
TH_INLINE long partition_vectorized(long size, char *keys, long count, int64_t limit)
{
    long pitch = lane_count(size) * size, step = STEP * pitch;
    vector bound = splat(size, limit), saved[2 * STEP];
    gap free = {keys, keys + count * size};
    char *next = free.front + step, *end = free.back - step;
#pragma GCC unroll 16
    for (int r = 0; r < STEP; r++) {
        saved[r] = load_keys(size, keys + r * pitch);
        saved[STEP + r] = load_keys(size, end + r * pitch);
    }

    long odd = (unsigned long)count % lane_count(size);
    partition_vector(size, &free, load_keys(size, next), bound, odd);
    for (next += odd * size; (end - next) & (step - 1); next += pitch)
        partition_vector(size, &free, load_keys(size, next), bound, lane_count(size));

    while (next < end) {
        const char *from = next - free.front <= step ? (next += step) - step : (end -= step);
        vector v[STEP];
#pragma GCC unroll 16
        for (int r = 0; r < STEP; r++)
            v[r] = load_keys(size, from + r * pitch);
#pragma GCC unroll 16
        for (int r = 0; r < STEP; r++)
            partition_vector(size, &free, v[r], bound, lane_count(size));
    }
#pragma GCC unroll 16
    for (int r = 0; r < 2 * STEP; r++)
        partition_vector(size, &free, saved[r], bound, lane_count(size));
    return (free.front - keys) / size;
}

TH_INLINE long partition_scalar(long size, char *keys, long count, int64_t bound)
{
    long split = 0;
    for (long i = 0; i < count; i++) {
        int64_t key = th_key_at(size, keys, i);
        th_set_key(size, keys, i, th_key_at(size, keys, split));
        th_set_key(size, keys, split, key);
        split += key <= bound;
    }
    return split;
}

TH_NOINLINE long TH_OWN(th_partition_keys)(long size, char *keys, long count, int64_t bound)
{
    if (count < network_capacity(size))
        return TH_BY_KEY_SIZE(partition_scalar, size, keys, count, bound);
    return TH_BY_KEY_SIZE(partition_vectorized, size, keys, count, bound);
}

/* The median of the lanes' medians of three. */
TH_INLINE int64_t pseudomedian(long size, const char *keys, long count)
{
    vector a = load_keys(size, keys + count / 8 * size),
           b = load_keys(size, keys + count / 2 * size),
           c = load_keys(size, keys + (count - count / 4) * size);
    compare_exchange(size, &a, &b);
    compare_exchange(size, &b, &c);
    compare_exchange(size, &a, &b);
    store_keys(size, (char *)&a, b);
    sort_rows(size, (char *)&a, lane_count(size), 1);
    return th_key_at(size, &a, lane_count(size) / 2);
}

/* A pivot that likely has about `fraction` of the keys at or below it. */
static int64_t estimate_quantile(long size, const char *keys, long count, double fraction)
{
    int64_t samples[MAX_SAMPLES];
    long taken = th_min(count >= 1 << 15 ? MAX_SAMPLES : 32, count), spacing = count / taken;
    for (long i = 0; i < taken; i++)
        th_set_key(size, samples, i, th_key_at(size, keys, th_sample_index(i, spacing)));
    TH_OWN(th_quicksort)(size, (char *)samples, taken);
    int64_t key = th_key_at(size, samples, (long)(fraction * (taken - 1) + 0.5));
    bool is_largest = key == th_key_at(size, samples, taken - 1);
    return key - (is_largest && key > th_key_at(size, samples, 0));
}

/* This pivot halves the range, so no input can need more partitions than a key has bits. */
static int64_t midrange(long size, const char *keys, long count)
{
    int64_t low = INT64_MAX, high = INT64_MIN;
    for (long i = 0; i < count; i++) {
        low = th_min(low, th_key_at(size, keys, i));
        high = th_max(high, th_key_at(size, keys, i));
    }
    return low + (int64_t)(((uint64_t)high - (uint64_t)low) / 2);
}

/* Keys before `low_end` and from `high_begin` on are still to be sorted. Any between are equal. */
typedef struct {
    long low_end, high_begin;
} split;

static inline split partition_at(long size, char *keys, long count, int64_t pivot, int64_t tie_mask)
{
    long end = TH_OWN(th_partition_keys)(size, keys, count, pivot | tie_mask);
    if (end < count - count / 8)
        return (split){end, end};
    /* The pivot may be a key that is repeated often. */
    pivot &= ~tie_mask;
    if (pivot == ~th_max_key(size))
        return (split){0, end};
    return (split){TH_OWN(th_partition_keys)(size, keys, end, pivot - 1), end};
}

static inline split partition_near(long size, char *keys, long count, double fraction, int *budget)
{
    int64_t pivot = *budget <= 0   ? midrange(size, keys, count)
                    : count < 2048 ? TH_BY_KEY_SIZE(pseudomedian, size, keys, count)
                                   : estimate_quantile(size, keys, count, fraction);
    if (th_key_at(size, keys, 0) == pivot && th_key_at(size, keys, count - 1) == pivot &&
        TH_OWN(th_count_key)(size, keys, count, pivot) == count)
        return (split){0, count};
    split parts = partition_at(size, keys, count, pivot, 0);
    *budget -= th_max(parts.low_end, count - parts.high_begin) > count - count / 8;
    return parts;
}

static void sort(long size, char *keys, long count, int budget)
{
    while (count > network_capacity(size)) {
        split parts = partition_near(size, keys, count, 0.5, &budget);
        char *high = keys + parts.high_begin * size;
        long high_count = count - parts.high_begin;
        if (parts.low_end <= high_count) {
            sort(size, keys, parts.low_end, budget);
            keys = high;
            count = high_count;
        } else {
            sort(size, high, high_count, budget);
            count = parts.low_end;
        }
    }
    if (count > 1)
        sort_small(size, keys, count);
}

void TH_OWN(th_quicksort)(long size, char *keys, long count)
{
    if (count <= network_capacity(size))
        sort_small(size, keys, count);
    else
        sort(size, keys, count, MAX_UNBALANCED_PARTITIONS);
}

int64_t TH_OWN(th_quickselect)(long size, char *keys, long count, long rank)
{
    for (int budget = MAX_UNBALANCED_PARTITIONS; count > network_capacity(size);) {
        /* Aiming past the rank, towards the middle, most often leaves it in the smaller part. */
        double fraction = 0.08 + 0.84 * rank / count;
        split parts = partition_near(size, keys, count, fraction, &budget);
        if (rank < parts.low_end) {
            count = parts.low_end;
        } else if (rank >= parts.high_begin) {
            keys += parts.high_begin * size;
            count -= parts.high_begin;
            rank -= parts.high_begin;
        } else {
            return th_key_at(size, keys, rank);
        }
    }
    sort_small(size, keys, count);
    return th_key_at(size, keys, rank);
}

long TH_OWN(th_partition_at_median)(long size, char *keys, long count, int64_t tie_mask)
{
    split parts =
        partition_at(size, keys, count, estimate_quantile(size, keys, count, 0.5), tie_mask);
    return parts.low_end > count - parts.high_begin ? parts.low_end : parts.high_begin;
}
