/* Vectors of sort keys. Before AVX2, x86 cannot compare 64-bit lanes or compress a vector, so the
 * baseline build runs the same kernels on one key at a time. */
#pragma once

#include "ops/sort/kernels/quicksort.h"

#ifdef __AVX2__
#include "simd/shuffle.h"

#define popcount __builtin_popcount
#define load_keys(size, src) load(src)
#define store_keys(size, dst, v) store(dst, v)

/* Leaves the smaller of each pair of lanes in `a`, and the larger in `b`. */
TH_INLINE void compare_exchange(long size, vector *a, vector *b)
{
    bool has_minmax = size == 4 || VECTOR_BYTES == 64;
    vector change = (*a ^ *b) & greater(size, *a, *b);
    vector low = has_minmax ? min_lanes(size, *a, *b) : *a ^ change;
    *b = has_minmax ? max_lanes(size, *a, *b) : *b ^ change;
    *a = low;
}

#else

typedef int64_t vector;

#define popcount(mask) ((int)(mask))
#define load_keys(size, src) th_key_at(size, src, 0)
#define store_keys(size, dst, v) th_set_key(size, dst, 0, v)
#define load_masked(size, src, count, fill) ((count) > 0 ? load_keys(size, src) : (fill))
#define store_masked(size, dst, v, count) ((count) > 0 ? store_keys(size, dst, v) : (void)0)
#define lane_count(size) 1L
#define splat(size, key) (key)
#define greater_bits(size, a, b) ((unsigned)((a) > (b)))
#define drop_lanes(size, v, mask) ((void)(mask), v)
#define xor_lanes(size, v, flip) (v)
#define blend_by_bit(size, a, b, bit) (a)
#define zip(size, a, b, high) ((high) ? (b) : (a))

/* By a mask, since compilers may turn a conditional into a branch. */
TH_INLINE void compare_exchange(long size, vector *a, vector *b)
{
    (void)size;
    vector change = (*a ^ *b) & -(vector)(*a > *b);
    *a ^= change;
    *b ^= change;
}

#endif

/* Lanes from `count` on get the largest key. */
TH_INLINE vector load_padded(long size, const char *src, long count)
{
    return load_masked(size, src, count, splat(size, th_max_key(size)));
}

/* Writes the lanes outside `mask` from `front` on, and the others so that they end at `back`. It
 * may overwrite a whole vector at each place. */
TH_INLINE void store_partitioned(long size, char *front, char *back, vector v, unsigned mask)
{
    vector partitioned = drop_lanes(size, v, mask);
    store_keys(size, front, partitioned);
#ifdef __AVX512F__
    if (size == 4) {
        int count = popcount(mask);
        native high = (native)drop_lanes(size, v, ~mask);
        _mm512_mask_storeu_epi32(back - 4 * count, (1u << count) - 1, high);
        return;
    }
#endif
    store_keys(size, back - lane_count(size) * size, partitioned);
}
