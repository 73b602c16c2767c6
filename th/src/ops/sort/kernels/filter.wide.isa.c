/* Single passes over sort keys, which find, filter or count some of them. */
#include "ops/sort/kernels/key_vectors.h"

TH_INLINE long find(long size, int64_t *indices, const char *keys, long count, th_key_range wanted,
                    long first)
{
    vector low = splat(size, wanted.low), high = splat(size, wanted.high);
    long found = 0;
    for (long start = 0; start < count; start += 64) {
        long length = th_min(64, count - start);
        uint64_t outside = length < 64 ? -1UL << length : 0;
        for (long i = 0; i < length; i += lane_count(size)) {
            vector v = load_padded(size, keys + (start + i) * size, length - i);
            outside |= (uint64_t)(greater_bits(size, low, v) | greater_bits(size, v, high)) << i;
        }
        for (uint64_t inside = ~outside; inside; inside &= inside - 1)
            indices[found++] = first + start + __builtin_ctzl(inside);
    }
    return found;
}

long TH_OWN(th_find_in_range)(long size, int64_t *indices, const char *keys, long count,
                              th_key_range wanted, long first)
{
    return TH_BY_KEY_SIZE(find, size, indices, keys, count, wanted, first);
}

TH_INLINE long count_equal(long size, const char *keys, long count, int64_t key)
{
    vector wanted = splat(size, key);
    long equal = count, i = 0;
    for (; i + lane_count(size) <= count; i += lane_count(size)) {
        vector v = load_keys(size, keys + i * size);
        equal -= popcount(greater_bits(size, v, wanted) | greater_bits(size, wanted, v));
    }
    for (; i < count; i++)
        equal -= th_key_at(size, keys, i) != key;
    return equal;
}

long TH_OWN(th_count_key)(long size, const char *keys, long count, int64_t key)
{
    return TH_BY_KEY_SIZE(count_equal, size, keys, count, key);
}

TH_INLINE long filter(long size, char *dst, const char *keys, long count, th_key_range wanted,
                      long *below)
{
    vector low = splat(size, wanted.low), high = splat(size, wanted.high);
    long kept = 0, smaller = 0, i = 0;
    for (; i + lane_count(size) <= count; i += lane_count(size)) {
        vector v = load_keys(size, keys + i * size);
        unsigned under = greater_bits(size, low, v), outside = under | greater_bits(size, v, high);
        store_keys(size, dst + kept * size, drop_lanes(size, v, outside));
        kept += lane_count(size) - popcount(outside);
        smaller += popcount(under);
    }
    for (; i < count; i++) {
        int64_t key = th_key_at(size, keys, i);
        th_set_key(size, dst, kept, key);
        kept += (key >= wanted.low) & (key <= wanted.high);
        smaller += key < wanted.low;
    }
    *below = smaller;
    return kept;
}

long TH_OWN(th_filter_keys)(long size, char *dst, const char *keys, long count, th_key_range wanted,
                            long *below)
{
    return TH_BY_KEY_SIZE(filter, size, dst, keys, count, wanted, below);
}

/* Keeps the last of each run, so that no store overwrites a key that is yet to be read. */
TH_INLINE long deduplicate(long size, char *keys, long count)
{
    long kept = 0, i = 0;
    for (; i + lane_count(size) < count; i += lane_count(size)) {
        vector v = load_keys(size, keys + i * size);
        unsigned last = greater_bits(size, load_keys(size, keys + (i + 1) * size), v);
        store_keys(size, keys + kept * size,
                   drop_lanes(size, v, last ^ ((1u << lane_count(size)) - 1)));
        kept += popcount(last);
    }
    for (; i < count; i++) {
        int64_t key = th_key_at(size, keys, i);
        th_set_key(size, keys, kept, key);
        kept += i + 1 == count || th_key_at(size, keys, i + 1) > key;
    }
    return kept;
}

long TH_OWN(th_deduplicate_keys)(long size, char *keys, long count)
{
    return TH_BY_KEY_SIZE(deduplicate, size, keys, count);
}
