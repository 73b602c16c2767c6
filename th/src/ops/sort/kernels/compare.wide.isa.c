#include "ops/sort/kernels/compare.h"

#include "simd/vector.h"

#define DEFINE_COMPARISONS(T, bits)                                                                \
    static void advance_##bits(int64_t *restrict positions, const T *probes, const T *keys,        \
                               long count, long distance, bool right)                              \
    {                                                                                              \
        if (right)                                                                                 \
            for (long i = 0; i < count; i++)                                                       \
                positions[i] += distance & -(long)(probes[i] <= keys[i]);                          \
        else                                                                                       \
            for (long i = 0; i < count; i++)                                                       \
                positions[i] += distance & -(long)(probes[i] < keys[i]);                           \
    }                                                                                              \
                                                                                                   \
    static void match_##bits(uint8_t *restrict found, T *keys, long count, const T *others,        \
                             long other_count)                                                     \
    {                                                                                              \
        enum { LANES = VECTOR_BYTES / sizeof(T), VECTORS = TH_MATCH_GROUP / LANES };               \
        for (T *group = keys; group < keys + count; group += TH_MATCH_GROUP) {                     \
            vector equal[VECTORS] = {0};                                                           \
            for (long other = 0; other < other_count; other++)                                     \
                for (long v = 0; v < VECTORS; v++)                                                 \
                    equal[v] |= (vector)((int##bits##s)load(group + v * LANES) == others[other]);  \
            for (long v = 0; v < VECTORS; v++)                                                     \
                store(group + v * LANES, equal[v]);                                                \
        }                                                                                          \
        for (long i = 0; i < count; i++)                                                           \
            found[i] = keys[i] & 1;                                                                \
    }

DEFINE_COMPARISONS(int32_t, 32)
DEFINE_COMPARISONS(int64_t, 64)

void TH_OWN(th_advance_searches)(long size, int64_t *positions, const void *probes,
                                 const void *keys, long count, long distance, bool right)
{
    if (size == 4)
        advance_32(positions, probes, keys, count, distance, right);
    else
        advance_64(positions, probes, keys, count, distance, right);
}

void TH_OWN(th_match_keys)(long size, uint8_t *found, void *keys, long count, const void *others,
                           long other_count)
{
    if (size == 4)
        match_32(found, keys, count, others, other_count);
    else
        match_64(found, keys, count, others, other_count);
}

TH_INLINE bool differ(th_dtype dtype, const char *a, const char *b)
{
    if (dtype == TH_Double)
        return th_load_double(dtype, a) != th_load_double(dtype, b);
    if (dtype == TH_Float)
        return th_load_float(dtype, a) != th_load_float(dtype, b);
    if (!th_is_floating(dtype))
        return th_load_integer(dtype, a) != th_load_integer(dtype, b);
    int16_t x = th_load_bits(2, a), y = th_load_bits(2, b);
    return ((x != y) & (((x | y) & INT16_MAX) != 0)) |
           ((x & INT16_MAX) >= (int16_t)th_nan_key(dtype));
}

TH_INLINE long mark_differences(th_dtype dtype, uint64_t *marks, const char *a, const char *b,
                                long count)
{
    long size = th_item_size(dtype), total = 0, first = 0;
    for (; first + 64 <= count; first += 64) {
        int8_t flags[64];
#pragma GCC unroll 1
        for (long i = 0; i < 64; i++)
            flags[i] = -differ(dtype, a + (first + i) * size, b + (first + i) * size);
        uint64_t word = 0;
        for (long at = 0; at < 64; at += VECTOR_BYTES)
            word |= equal_bits(1, load(flags + at), splat(1, -1)) << at;
        total += __builtin_popcountl(*marks++ = word);
    }
    if (first == count)
        return total;
    uint64_t word = 0;
#pragma GCC unroll 1
    while (count-- > first)
        word = 2 * word + differ(dtype, a + count * size, b + count * size);
    return total + __builtin_popcountl(*marks = word);
}

long TH_OWN(th_mark_differences)(th_dtype dtype, uint64_t *marks, const char *a, const char *b,
                                 long count)
{
#define MARK(Name) mark_differences(TH_##Name, marks, a, b, count)
    if (th_is_floating(dtype))
        return dtype == TH_Double  ? MARK(Double)
               : dtype == TH_Float ? MARK(Float)
               : dtype == TH_Half  ? MARK(Half)
                                   : MARK(BFloat16);
    long size = th_item_size(dtype);
    return dtype == TH_Bool ? MARK(Bool)
           : size == 1      ? MARK(Char)
           : size == 2      ? MARK(Short)
           : size == 4      ? MARK(Int)
                            : MARK(Long);
}
