/* cummax and cummin. A minimum is the maximum of elements whose bits are flipped. */
#include "core/element.h"
#include "ops/reduce/kernels/scan.h"
#include "simd/math.h"

enum { FEW_COLUMNS = 8, ROWS_PER_BATCH = 256, BATCH = 32, RECENT = 4 };

/* A 16-bit float as an integer that orders alike, with NaN at the top. `infinity` has its bits. */
TH_INLINE int16_t half_key(int16_t bits, int16_t infinity)
{
    int16_t magnitude = bits & INT16_MAX, sign = bits >> 15;
    int16_t key = (magnitude ^ sign) - sign, nan = magnitude > infinity ? INT16_MAX : INT16_MIN;
    return key > nan ? key : nan;
}

/* T holds an element's bits. `key` is an expression of `bits`, once those are flipped. */
#define DEFINE_SCAN(name, T, Key, is_integer, key)                                                 \
    TH_INLINE T load_##name(const char *src, long i)                                               \
    {                                                                                              \
        return th_load_bits(sizeof(T), src + i * sizeof(T));                                       \
    }                                                                                              \
                                                                                                   \
    TH_INLINE Key key_##name(T bits, T flip, T infinity)                                           \
    {                                                                                              \
        (void)infinity;                                                                            \
        bits ^= flip;                                                                              \
        return key;                                                                                \
    }                                                                                              \
                                                                                                   \
    TH_INLINE bool wins_##name(Key next, Key best)                                                 \
    {                                                                                              \
        return (next >= best) | (next != next);                                                    \
    }                                                                                              \
                                                                                                   \
    /* Elements `i` to `end` of a slice. If the extremum is busy changing, a branch would miss. */ \
    TH_INLINE void along_##name(T flip, T infinity, T *values, int64_t *indices, const char *src,  \
                                long i, long end, long step, bool is_busy)                         \
    {                                                                                              \
        T best = i ? values[(i - 1) * step] : load_##name(src, 0);                                 \
        /* Another thread may write to the indices. */                                             \
        long index = i ? th_min(indices[(i - 1) * step] & INT64_MAX, i) : 0;                       \
        Key best_key = key_##name(best, flip, infinity);                                           \
        _Pragma("GCC unroll 2") for (; i < end; i++)                                               \
        {                                                                                          \
            T bits = load_##name(src, i * step);                                                   \
            Key next = key_##name(bits, flip, infinity);                                           \
            if ((is_integer || is_busy) && next == next && best_key == best_key) {                 \
                index = th_max(index, i & -(long)(next >= best_key));                              \
                best_key = next > best_key ? next : best_key;                                      \
                best = is_integer ? (T)best_key ^ flip : load_##name(src, index * step);           \
            } else if (TH_UNLIKELY(!(next < best_key)) && wins_##name(next, best_key)) {           \
                best = bits, best_key = next, index = i;                                           \
            }                                                                                      \
            values[i * step] = best;                                                               \
            indices[i * step] = index;                                                             \
        }                                                                                          \
    }                                                                                              \
                                                                                                   \
    /* A later batch of integers. Unless it is unrolled, the compiler makes a branch. */           \
    TH_INLINE void batch_##name(T flip, T *values, int64_t *indices, const char *src, long i)      \
    {                                                                                              \
        values += i, indices += i, src += i * sizeof(T);                                           \
        T best = values[-1] ^ flip;                                                                \
        long index = indices[-1];                                                                  \
        _Pragma("GCC unroll 32") for (long k = 0; k < BATCH; k++)                                  \
        {                                                                                          \
            T next = load_##name(src, k) ^ flip;                                                   \
            indices[k] = index = next >= best ? i + k : index;                                     \
            best = next > best ? next : best;                                                      \
            values[k] = best ^ flip;                                                               \
        }                                                                                          \
    }                                                                                              \
                                                                                                   \
    /* Most batches of a long row have no new extremum. */                                         \
    TH_INLINE void row_##name(T flip, T infinity, T *values, int64_t *indices, const char *src,    \
                              long count)                                                          \
    {                                                                                              \
        if (count < BATCH) {                                                                       \
            along_##name(flip, infinity, values, indices, src, 0, count, 1, false);                \
            return;                                                                                \
        }                                                                                          \
        for (long i = 0, end; i < count; i = end) {                                                \
            end = th_min(i + BATCH, count);                                                        \
            T changes = i == 0 || end - i < BATCH || indices[i - 1] >= i - RECENT,                 \
              best = i ? values[i - 1] : 0;                                                        \
            if (!changes) {                                                                        \
                Key best_key = key_##name(best, flip, infinity);                                   \
                _Pragma("GCC unroll 1") for (long k = 0; k < BATCH; k++) changes |= -(             \
                    T)wins_##name(key_##name(load_##name(src, i + k), flip, infinity), best_key);  \
            }                                                                                      \
            if (changes && is_integer && i > 0 && end - i == BATCH) {                              \
                batch_##name(flip, values, indices, src, i);                                       \
                continue;                                                                          \
            }                                                                                      \
            if (changes) {                                                                         \
                along_##name(flip, infinity, values, indices, src, i, end, 1, true);               \
                continue;                                                                          \
            }                                                                                      \
            long index = indices[i - 1];                                                           \
            for (long k = 0; k < BATCH; k++)                                                       \
                values[i + k] = best;                                                              \
            for (long k = 0; k < BATCH; k++)                                                       \
                indices[i + k] = index;                                                            \
        }                                                                                          \
    }                                                                                              \
                                                                                                   \
    static void scan_##name(T flip, T infinity, T *values, int64_t *indices, th_block block)       \
    {                                                                                              \
        long pitch = block.pitch / sizeof(T);                                                      \
        if (!block.across) {                                                                       \
            for (long at = 0; at < block.rows * pitch; at += pitch)                                \
                row_##name(flip, infinity, values + at, indices + at, block.data + at * sizeof(T), \
                           block.columns);                                                         \
            return;                                                                                \
        }                                                                                          \
        if (block.columns < FEW_COLUMNS) {                                                         \
            for (long row = 0; row < block.rows; row += ROWS_PER_BATCH)                            \
                for (long at = 0; at < block.columns; at++)                                        \
                    along_##name(flip, infinity, values + at, indices + at,                        \
                                 block.data + at * sizeof(T), row,                                 \
                                 th_min(row + ROWS_PER_BATCH, block.rows), pitch, false);          \
            return;                                                                                \
        }                                                                                          \
        memmove(values, block.data, block.columns * sizeof(T));                                    \
        memset(indices, 0, block.columns * sizeof *indices);                                       \
        for (long row = 1, at = pitch; row < block.rows; row++, at += pitch) {                     \
            TH_IVDEP                                                                               \
            for (long i = at; i < at + block.columns; i++) {                                       \
                T bits = load_##name(block.data, i), best = values[i - pitch];                     \
                long index = indices[i - pitch];                                                   \
                bool wins = wins_##name(key_##name(bits, flip, infinity),                          \
                                        key_##name(best, flip, infinity));                         \
                values[i] = wins ? bits : best;                                                    \
                indices[i] = wins ? row : index;                                                   \
            }                                                                                      \
        }                                                                                          \
    }

DEFINE_SCAN(int8, int8_t, int8_t, true, bits)
DEFINE_SCAN(int16, int16_t, int16_t, true, bits)
DEFINE_SCAN(int32, int32_t, int32_t, true, bits)
DEFINE_SCAN(int64, int64_t, int64_t, true, bits)
DEFINE_SCAN(float16, int16_t, int16_t, false, half_key(bits, infinity))
DEFINE_SCAN(float32, int32_t, float, false, th_from_bitsf(bits))
DEFINE_SCAN(float64, int64_t, double, false, th_from_bits(bits))

void TH_OWN(th_scan_extrema)(bool is_min, th_dtype dtype, char *values, int64_t *indices,
                             const th_block *block)
{
    long size = th_item_size(dtype);
    bool floating = th_is_floating(dtype);
    int64_t flip = floating
                       ? is_min * th_min_key(size)
                       : -is_min ^ (th_dtypes[dtype].kind == TH_UNSIGNED ? th_min_key(size) : 0);
    int64_t infinity = floating ? ~th_min_key(size) & -(1L << (th_dtypes[dtype].digits - 1)) : 0;
    void *dst = values;
    switch (size) {
    case 1: scan_int8(flip, infinity, dst, indices, *block); break;
    case 2: (floating ? scan_float16 : scan_int16)(flip, infinity, dst, indices, *block); break;
    case 4: (floating ? scan_float32 : scan_int32)(flip, infinity, dst, indices, *block); break;
    default: (floating ? scan_float64 : scan_int64)(flip, infinity, dst, indices, *block);
    }
}
