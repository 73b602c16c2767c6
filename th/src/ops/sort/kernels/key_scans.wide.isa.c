/* Single passes over words, which find, keep or count some of them. */
#include "ops/sort/kernels/key_vectors.h"

TH_INLINE long find(long size, int64_t *places, const char *words, long count, th_span wanted,
                    long first)
{
    vector low = splat(size, wanted.low), high = splat(size, wanted.high);
    long found = 0;
    for (long start = 0; start < count; start += 64) {
        long length = th_min(64, count - start);
        uint64_t outside = length < 64 ? -1UL << length : 0;
        for (long i = 0; i < length; i += lanes(size)) {
            vector v = load_some(size, words + (start + i) * size, length - i);
            outside |= (uint64_t)(above(size, low, v) | above(size, v, high)) << i;
        }
        for (uint64_t inside = ~outside; inside; inside &= inside - 1)
            places[found++] = first + start + __builtin_ctzl(inside);
    }
    return found;
}

long TH_OWN(th_find_words)(long size, int64_t *places, const char *words, long count,
                           th_span wanted, long first)
{
    return TH_BY_WORD_SIZE(find, size, places, words, count, wanted, first);
}

TH_INLINE long count_equal(long size, const char *words, long count, int64_t word)
{
    vector wanted = splat(size, word);
    long equal = count, i = 0;
    for (; i + lanes(size) <= count; i += lanes(size)) {
        vector v = load(size, words + i * size);
        equal -= count_lanes(above(size, v, wanted) | above(size, wanted, v));
    }
    for (; i < count; i++)
        equal -= th_word_at(size, words, i) != word;
    return equal;
}

long TH_OWN(th_count_word)(long size, const char *words, long count, int64_t word)
{
    return TH_BY_WORD_SIZE(count_equal, size, words, count, word);
}

TH_INLINE long keep(long size, char *dst, const char *words, long count, th_span wanted,
                    long *below)
{
    vector low = splat(size, wanted.low), high = splat(size, wanted.high);
    long kept = 0, smaller = 0, i = 0;
    for (; i + lanes(size) <= count; i += lanes(size)) {
        vector v = load(size, words + i * size);
        unsigned under = above(size, low, v), outside = under | above(size, v, high);
        store(size, dst + kept * size, without(size, v, outside));
        kept += lanes(size) - count_lanes(outside);
        smaller += count_lanes(under);
    }
    for (; i < count; i++) {
        int64_t word = th_word_at(size, words, i);
        th_set_word(size, dst, kept, word);
        kept += (word >= wanted.low) & (word <= wanted.high);
        smaller += word < wanted.low;
    }
    *below = smaller;
    return kept;
}

long TH_OWN(th_keep_words)(long size, char *dst, const char *words, long count, th_span wanted,
                           long *below)
{
    return TH_BY_WORD_SIZE(keep, size, dst, words, count, wanted, below);
}

/* Keeps the last of each run, so that no store reaches a word that is yet to be read. */
TH_INLINE long drop_repeats(long size, char *words, long count)
{
    long kept = 0, i = 0;
    for (; i + lanes(size) < count; i += lanes(size)) {
        vector v = load(size, words + i * size);
        unsigned last = above(size, load(size, words + (i + 1) * size), v);
        store(size, words + kept * size, without(size, v, last ^ ((1u << lanes(size)) - 1)));
        kept += count_lanes(last);
    }
    for (; i < count; i++) {
        int64_t word = th_word_at(size, words, i);
        th_set_word(size, words, kept, word);
        kept += i + 1 == count || th_word_at(size, words, i + 1) > word;
    }
    return kept;
}

long TH_OWN(th_drop_repeated_words)(long size, char *words, long count)
{
    return TH_BY_WORD_SIZE(drop_repeats, size, words, count);
}
