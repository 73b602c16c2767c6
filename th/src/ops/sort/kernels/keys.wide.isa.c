#include "ops/sort/kernels/keys.h"

#include "core/element.h"

/* Stamped for each size of word, since vectors are as narrow as the arithmetic's type. */
#define DEFINE_CODING(word, bits)                                                                  \
    TH_INLINE th_span encode_##bits(th_dtype dtype, word flip, word *restrict keys,                \
                                    const char *restrict src, long count)                          \
    {                                                                                              \
        long size = th_item_size(dtype);                                                           \
        word low = INT##bits##_MAX, high = INT##bits##_MIN;                                        \
        for (long i = 0; i < count; i++) {                                                         \
            word key = th_load_whole(dtype, src + i * size);                                       \
            if (th_is_floating(dtype)) {                                                           \
                word magnitude = key & (INT##bits##_MAX >> (bits - 8 * size));                     \
                word nan = th_nan_key(dtype);                                                      \
                key = key < 0 ? -magnitude : magnitude;                                            \
                key = magnitude >= nan ? nan : key;                                                \
            }                                                                                      \
            keys[i] = key ^= flip;                                                                 \
            low = key < low ? key : low;                                                           \
            high = key > high ? key : high;                                                        \
        }                                                                                          \
        return (th_span){low, high};                                                               \
    }                                                                                              \
                                                                                                   \
    TH_INLINE bool decode_##bits(th_dtype dtype, word flip, char *restrict dst,                    \
                                 const word *restrict keys, long count)                            \
    {                                                                                              \
        long size = th_item_size(dtype);                                                           \
        word lost = 0;                                                                             \
        for (long i = 0; i < count; i++) {                                                         \
            word key = keys[i] ^ flip;                                                             \
            if (th_is_floating(dtype)) {                                                           \
                lost |= (key == 0) | (key == (word)th_nan_key(dtype));                             \
                key = key < 0 ? (word)((1UL << (8 * size - 1)) - key) : key;                       \
            }                                                                                      \
            th_store_bits(size, dst + i * size, key);                                              \
        }                                                                                          \
        return !lost;                                                                              \
    }                                                                                              \
                                                                                                   \
    static bool ascend_##bits(const word *keys, long count)                                        \
    {                                                                                              \
        word falls = 0;                                                                            \
        for (long i = 1; i < count; i++)                                                           \
            falls |= keys[i] < keys[i - 1];                                                        \
        return !falls;                                                                             \
    }

DEFINE_CODING(int32_t, 32)
DEFINE_CODING(int64_t, 64)

#define CODING_CASE(Name, function, ...)                                                           \
    case TH_##Name:                                                                                \
        return th_key_size(TH_##Name) == 4                                                         \
                   ? function##_32(TH_##Name, -order.descending, __VA_ARGS__)                      \
                   : function##_64(TH_##Name, -order.descending, __VA_ARGS__);

th_span TH_OWN(th_encode_keys)(th_order order, void *keys, const char *src, long count)
{
#define ENCODE(Name, ...) CODING_CASE(Name, encode, keys, src, count)
    switch (order.dtype) {
        TH_FOR_EACH_DTYPE(ENCODE)
    default: __builtin_unreachable();
    }
}

bool TH_OWN(th_decode_keys)(th_order order, char *dst, const void *keys, long count)
{
#define DECODE(Name, ...) CODING_CASE(Name, decode, dst, keys, count)
    switch (order.dtype) {
        TH_FOR_EACH_DTYPE(DECODE)
    default: __builtin_unreachable();
    }
}

bool TH_OWN(th_keys_ascend)(long size, const void *keys, long count)
{
    return size == 4 ? ascend_32(keys, count) : ascend_64(keys, count);
}

TH_INLINE long count_changes(long size, const void *keys, long count)
{
    long changes = 0;
    for (long i = 1; i < count; i++)
        changes += th_word_at(size, keys, i) != th_word_at(size, keys, i - 1);
    return changes;
}

long TH_OWN(th_count_key_changes)(long size, const void *keys, long count)
{
    return TH_BY_WORD_SIZE(count_changes, size, keys, count);
}

TH_INLINE void make_tags(long size, int64_t *restrict tags, const void *restrict keys, long count,
                         th_tagging tagging, long first)
{
    for (long i = 0; i < count; i++) {
        uint64_t key = ((uint64_t)th_word_at(size, keys, i) - tagging.origin) & tagging.unsorted;
        long position = first < 0 ? tags[i] & th_position_mask(&tagging) : first + i;
        tags[i] = key >> tagging.dropped_bits << tagging.position_bits | position;
    }
}

void TH_OWN(th_make_tags)(long size, int64_t *tags, const void *keys, long count,
                          const th_tagging *tagging, long first)
{
    TH_BY_WORD_SIZE(make_tags, size, tags, keys, count, *tagging, first);
}

TH_INLINE void split_tags(long size, int64_t *restrict tags, void *restrict keys, long count,
                          th_tagging tagging)
{
    for (long i = 0; i < count; i++) {
        if (keys)
            th_set_word(size, keys, i,
                        ((uint64_t)tags[i] >> tagging.position_bits) + tagging.origin);
        tags[i] &= th_position_mask(&tagging);
    }
}

void TH_OWN(th_split_tags)(long size, int64_t *tags, void *keys, long count,
                           const th_tagging *tagging)
{
    TH_BY_WORD_SIZE(split_tags, size, tags, keys, count, *tagging);
}

long TH_OWN(th_find_tied_tag)(const int64_t *tags, long count, const th_tagging *tagging)
{
    enum { STRETCH = 32 };
    uint64_t mask = th_position_mask(tagging);
    long at = 0;
    for (; at + STRETCH < count; at += STRETCH) {
        long ties = 0;
#pragma GCC unroll 1
        for (long i = at; i < at + STRETCH; i++)
            ties |= ((tags[i] ^ tags[i + 1]) & ~mask) == 0;
        if (ties)
            break;
    }
    for (; at + 1 < count; at++)
        if (((tags[at] ^ tags[at + 1]) & ~mask) == 0)
            return at;
    return count;
}
