#include "ops/sort/kernels/keys.h"

#include "core/element.h"

/* Instantiated for each size of key, since the arithmetic's type sets the width of a lane. */
#define DEFINE_CODING(T, bits)                                                                     \
    TH_INLINE th_key_range encode_##bits(th_dtype dtype, T flip, T *restrict keys,                 \
                                         const char *restrict src, long count)                     \
    {                                                                                              \
        long size = th_item_size(dtype);                                                           \
        T low = INT##bits##_MAX, high = INT##bits##_MIN;                                           \
        for (long i = 0; i < count; i++) {                                                         \
            T key = th_load_integer(dtype, src + i * size);                                        \
            if (th_is_floating(dtype)) {                                                           \
                T magnitude = key & (INT##bits##_MAX >> (bits - 8 * size));                        \
                T nan = th_nan_key(dtype);                                                         \
                key = key < 0 ? -magnitude : magnitude;                                            \
                key = magnitude >= nan ? nan : key;                                                \
            }                                                                                      \
            keys[i] = key ^= flip ^ (T)th_key_bias(dtype);                                         \
            low = key < low ? key : low;                                                           \
            high = key > high ? key : high;                                                        \
        }                                                                                          \
        return (th_key_range){low, high};                                                          \
    }                                                                                              \
                                                                                                   \
    TH_INLINE bool decode_##bits(th_dtype dtype, T flip, char *restrict dst,                       \
                                 const T *restrict keys, long count)                               \
    {                                                                                              \
        long size = th_item_size(dtype);                                                           \
        T lost = 0;                                                                                \
        for (long i = 0; i < count; i++) {                                                         \
            T key = keys[i] ^ flip ^ (T)th_key_bias(dtype);                                        \
            if (th_is_floating(dtype)) {                                                           \
                lost |= (key == 0) | (key == (T)th_nan_key(dtype));                                \
                key = key < 0 ? (T)((1UL << (8 * size - 1)) - key) : key;                          \
            }                                                                                      \
            th_store_bits(size, dst + i * size, key);                                              \
        }                                                                                          \
        return !lost;                                                                              \
    }                                                                                              \
                                                                                                   \
    static bool are_sorted_##bits(const T *keys, long count)                                       \
    {                                                                                              \
        T descents = 0;                                                                            \
        for (long i = 1; i < count; i++)                                                           \
            descents |= keys[i] < keys[i - 1];                                                     \
        return !descents;                                                                          \
    }

DEFINE_CODING(int32_t, 32)
DEFINE_CODING(int64_t, 64)

#define CODING_CASE(Name, function, ...)                                                           \
    TH_REAL_CASE(Name, th_key_size(TH_##Name) == 4                                                 \
                           ? function##_32(TH_##Name, -order.descending, __VA_ARGS__)              \
                           : function##_64(TH_##Name, -order.descending, __VA_ARGS__))

th_key_range TH_OWN(th_encode_keys)(th_sort_order order, void *keys, const char *src, long count)
{
#define ENCODE(Name, ...) CODING_CASE(Name, encode, keys, src, count)
    TH_SWITCH_DTYPE(order.dtype, ENCODE);
}

bool TH_OWN(th_decode_keys)(th_sort_order order, char *dst, const void *keys, long count)
{
#define DECODE(Name, ...) CODING_CASE(Name, decode, dst, keys, count)
    TH_SWITCH_DTYPE(order.dtype, DECODE);
}

bool TH_OWN(th_keys_are_sorted)(long size, const void *keys, long count)
{
    return size == 4 ? are_sorted_32(keys, count) : are_sorted_64(keys, count);
}

TH_INLINE long count_changes(long size, const void *keys, long count)
{
    long changes = 0;
    for (long i = 1; i < count; i++)
        changes += th_key_at(size, keys, i) != th_key_at(size, keys, i - 1);
    return changes;
}

long TH_OWN(th_count_key_changes)(long size, const void *keys, long count)
{
    return TH_BY_KEY_SIZE(count_changes, size, keys, count);
}

TH_INLINE void pack_keys(long size, int64_t *restrict packed, const void *restrict keys, long count,
                         th_key_packing packing, long first)
{
    for (long i = 0; i < count; i++) {
        uint64_t key = ((uint64_t)th_key_at(size, keys, i) - packing.origin) & packing.unsorted;
        long index = first < 0 ? packed[i] & th_index_mask(&packing) : first + i;
        packed[i] = key >> packing.dropped_bits << packing.index_bits | index;
    }
}

void TH_OWN(th_pack_keys)(long size, int64_t *packed, const void *keys, long count,
                          const th_key_packing *packing, long first)
{
    TH_BY_KEY_SIZE(pack_keys, size, packed, keys, count, *packing, first);
}

TH_INLINE void unpack_keys(long size, int64_t *restrict packed, void *restrict keys, long count,
                           th_key_packing packing)
{
    for (long i = 0; i < count; i++) {
        if (keys)
            th_set_key(size, keys, i, ((uint64_t)packed[i] >> packing.index_bits) + packing.origin);
        packed[i] &= th_index_mask(&packing);
    }
}

void TH_OWN(th_unpack_keys)(long size, int64_t *packed, void *keys, long count,
                            const th_key_packing *packing)
{
    TH_BY_KEY_SIZE(unpack_keys, size, packed, keys, count, *packing);
}

long TH_OWN(th_find_tie)(const int64_t *packed, long count, const th_key_packing *packing)
{
    enum { BATCH = 32 };
    uint64_t mask = th_index_mask(packing);
    long at = 0;
    for (; at + BATCH < count; at += BATCH) {
        long ties = 0;
#pragma GCC unroll 1
        for (long i = at; i < at + BATCH; i++)
            ties |= ((packed[i] ^ packed[i + 1]) & ~mask) == 0;
        if (ties)
            break;
    }
    for (; at + 1 < count; at++)
        if (((packed[at] ^ packed[at + 1]) & ~mask) == 0)
            return at;
    return count;
}
