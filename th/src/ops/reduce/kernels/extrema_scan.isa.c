/* cummax and cummin. Elements are compared by integer keys, of which the wanted one is largest. */
#include "core/element.h"
#include "ops/reduce/kernels/scan.h"

enum { FEW_COLUMNS = 8, BATCH = 32 };

/* Instantiated for each size, since the arithmetic's type sets the width of a lane. `infinity` has
 * the bits of that value, or is 0 for integers. */
#define DEFINE_SCAN(name, T, MAX, is_floating)                                                     \
    TH_INLINE T load_##name(const char *src, long i)                                               \
    {                                                                                              \
        return th_load_bits(sizeof(T), src + i * sizeof(T));                                       \
    }                                                                                              \
                                                                                                   \
    TH_INLINE T key_##name(T bits, T flip, T infinity)                                             \
    {                                                                                              \
        T magnitude = bits & MAX, key = is_floating && bits < 0 ? -magnitude : bits;               \
        return is_floating && magnitude > infinity ? MAX : key ^ flip;                             \
    }                                                                                              \
                                                                                                   \
    TH_INLINE void along_##name(T flip, T infinity, T *values, int64_t *indices, const char *src,  \
                                long count, long step)                                             \
    {                                                                                              \
        T best = 0, best_key = ~MAX;                                                               \
        for (long i = 0, index = 0; i < count;) {                                                  \
            long end = th_min(i + BATCH, count);                                                   \
            if (step == 1 && i > 0 && end - i == BATCH) {                                          \
                T top = ~MAX;                                                                      \
                _Pragma("GCC unroll 1") for (long k = 0; k < BATCH; k++)                           \
                {                                                                                  \
                    T key = key_##name(load_##name(src, i + k), flip, infinity);                   \
                    top = key > top ? key : top;                                                   \
                }                                                                                  \
                if (top < best_key) {                                                              \
                    for (long k = 0; k < BATCH; k++)                                               \
                        values[i + k] = best;                                                      \
                    for (long k = 0; k < BATCH; k++)                                               \
                        indices[i + k] = index;                                                    \
                    i = end;                                                                       \
                }                                                                                  \
            }                                                                                      \
            for (; i < end; i++) {                                                                 \
                T bits = load_##name(src, i * step), key = key_##name(bits, flip, infinity);       \
                index = th_max(index, i & -(long)(key >= best_key));                               \
                best_key = key > best_key ? key : best_key;                                        \
                /* In place, this reads back what was written at the index, which is the same. */  \
                values[i * step] = best = load_##name(src, index * step);                          \
                indices[i * step] = index;                                                         \
            }                                                                                      \
        }                                                                                          \
    }                                                                                              \
                                                                                                   \
    static void scan_##name(T flip, T infinity, T *values, int64_t *indices, th_block block)       \
    {                                                                                              \
        long pitch = block.pitch / sizeof(T);                                                      \
        if (!block.across) {                                                                       \
            for (long at = 0; at < block.rows * pitch; at += pitch)                                \
                along_##name(flip, infinity, values + at, indices + at,                            \
                             block.data + at * sizeof(T), block.columns, 1);                       \
            return;                                                                                \
        }                                                                                          \
        if (block.columns < FEW_COLUMNS) {                                                         \
            for (long at = 0; at < block.columns; at++)                                            \
                along_##name(flip, infinity, values + at, indices + at,                            \
                             block.data + at * sizeof(T), block.rows, pitch);                      \
            return;                                                                                \
        }                                                                                          \
        memmove(values, block.data, block.columns * sizeof(T));                                    \
        memset(indices, 0, block.columns * sizeof *indices);                                       \
        for (long row = 1, at = pitch; row < block.rows; row++, at += pitch) {                     \
            TH_IVDEP                                                                               \
            for (long i = at; i < at + block.columns; i++) {                                       \
                T bits = load_##name(block.data, i), best = values[i - pitch];                     \
                long index = indices[i - pitch];                                                   \
                bool wins = key_##name(bits, flip, infinity) >= key_##name(best, flip, infinity);  \
                values[i] = wins ? bits : best;                                                    \
                indices[i] = wins ? row : index;                                                   \
            }                                                                                      \
        }                                                                                          \
    }

DEFINE_SCAN(int8, int8_t, INT8_MAX, false)
DEFINE_SCAN(int16, int16_t, INT16_MAX, false)
DEFINE_SCAN(int32, int32_t, INT32_MAX, false)
DEFINE_SCAN(int64, int64_t, INT64_MAX, false)
DEFINE_SCAN(float16, int16_t, INT16_MAX, true)
DEFINE_SCAN(float32, int32_t, INT32_MAX, true)
DEFINE_SCAN(float64, int64_t, INT64_MAX, true)

void TH_OWN(th_scan_extrema)(bool is_min, th_dtype dtype, char *values, int64_t *indices,
                             const th_block *block)
{
    long size = th_item_size(dtype);
    bool floating = th_is_floating(dtype);
    int64_t flip = -is_min ^ (th_dtypes[dtype].kind == TH_UNSIGNED ? th_min_key(size) : 0);
    int64_t infinity = floating ? ~th_min_key(size) & -(1L << (th_dtypes[dtype].digits - 1)) : 0;
    void *dst = values;
    switch (size) {
    case 1: scan_int8(flip, infinity, dst, indices, *block); break;
    case 2: (floating ? scan_float16 : scan_int16)(flip, infinity, dst, indices, *block); break;
    case 4: (floating ? scan_float32 : scan_int32)(flip, infinity, dst, indices, *block); break;
    default: (floating ? scan_float64 : scan_int64)(flip, infinity, dst, indices, *block);
    }
}
