/* Kernels that add a block of elements into accumulators. Elements need no alignment. */
#pragma once

#include "core/dtype.h"
#include "simd/real_dtypes.h"

_Static_assert(TH_NON_INTEGER_COUNT == 7,
               "reductions need a compute dtype, kernels and keys for the new dtype");

enum {
    TH_MAX_ACCS = 1024,
    /* Arrays with an entry for each accumulator need this many more, which kernels may
     * overwrite. */
    TH_ACC_PADDING = 16,
    /* Splitting a block at multiples of this many rows does not change the sums of its columns. */
    TH_ROWS_PER_GROUP = 8,
    /* Memory serves several sequential streams of reads at once faster than it serves one. */
    TH_STREAMS = 4,
};

typedef enum {
    /* Of Float and Double, into doubles. The first two also accumulate Long into Long, and the
     * first takes the 16-bit floats. Both take complex numbers, into pairs of doubles. */
    TH_ACC_SUM,
    TH_ACC_PRODUCT,
    TH_ACC_NAN_SUM, /* NaN counts as 0 */
    TH_ACC_ABS_SUM,
    TH_ACC_SQUARES,
    TH_ACC_DEVIATIONS,
    TH_ACC_SQUARED_DEVIATIONS,
    /* Of Float alone, with each element widened first. */
    TH_ACC_WIDE_SUM,
    TH_ACC_WIDE_SQUARES,
    /* Of a real dtype, into keys of its size. A minimum is the maximum of inverted keys. */
    TH_ACC_MAX,
    TH_ACC_ARGMAX,
} th_acc_kind;

/* Maps elements to signed integer keys, so that the wanted element has the largest. One loop for
 * each size then serves every dtype, and the order of evaluation cannot show. A key is `((bits &
 * mask) ^ flip) - offset`, which wraps. */
typedef struct {
    bool sign_magnitude; /* instead of `mask`, first invert the magnitude of a negative element */
    int64_t mask, flip, offset;
    bool short_circuits; /* a row may stop at a key of `stop_key` or more */
    int64_t stop_key;
} th_key_map;

typedef struct {
    th_acc_kind kind;
    th_dtype dtype; /* of the elements */
    th_key_map key_map;
} th_acc_op;

typedef struct {
    void *values;
    void *extras;          /* the compensations of sums of Double, or the indices of argmax */
    const double *centers; /* what deviations are measured from */
} th_accumulators;

typedef struct {
    const char *data;
    long pitch; /* between rows, in bytes; a row is contiguous */
    long rows, columns;
    bool across;            /* there is an accumulator for each column, not for each row */
    long index, index_step; /* of an accumulator's first element, and from one to the next */
} th_block;

/* How many of the TH_MAX_ACCS one result takes. */
TH_INLINE long th_accs_per_result(th_dtype dtype)
{
    return th_is_complex(dtype) ? 2 : 1;
}

TH_INLINE bool th_acc_is_squared(th_acc_kind kind)
{
    return kind == TH_ACC_SQUARES || kind == TH_ACC_WIDE_SQUARES ||
           kind == TH_ACC_SQUARED_DEVIATIONS;
}

/* A kernel that reduces long rows may read TH_STREAMS of them at once, this many rows apart. */
static inline long th_rows_per_stream(const th_block *block, long size)
{
    return block->columns * size < 1024 ? 0 : block->rows / TH_STREAMS;
}

/* How many bytes ahead it should prefetch. 0 leaves that to the processor. */
static inline long th_prefetch_distance(const th_block *block, long size)
{
    enum { DISTANCE = 8 << 10 };
    long bytes = block->columns * size;
    if (block->rows == 1 || block->pitch == bytes || bytes > DISTANCE)
        return th_cpu.has_fast_prefetcher ? 0 : DISTANCE;
    return th_ceil_div(DISTANCE, bytes) * block->pitch;
}

TH_INLINE void th_prefetch_ahead(const char *src, long bytes, long ahead)
{
    if (!ahead)
        return;
#pragma GCC unroll 8
    for (long at = 0; at < bytes; at += TH_CACHE_LINE)
        __builtin_prefetch((const void *)((uintptr_t)src + at + ahead));
}

static inline bool th_acc_uses_keys(const th_acc_op *op)
{
    return op->kind >= TH_ACC_MAX;
}

TH_INLINE bool th_acc_is_compensated(th_acc_kind kind, th_dtype dtype)
{
    return th_to_real(dtype) == TH_Double && kind != TH_ACC_PRODUCT && kind < TH_ACC_MAX;
}

/* Knuth's two-sum, for doubles or vectors of them. The error is NaN once the sum is not finite. */
#define TH_TWO_SUM(sum, error, term)                                                               \
    do {                                                                                           \
        __typeof__(sum) next = sum + term, added = next - sum;                                     \
        error += (sum - (next - added)) + (term - added);                                          \
        sum = next;                                                                                \
    } while (0)

TH_KERNEL(void, th_accumulate_sums, const th_acc_op *op, const th_accumulators *acc,
          const th_block *block);
TH_KERNEL(void, th_accumulate_keys, const th_acc_op *op, const th_accumulators *acc,
          const th_block *block);

/* Turns keys back into elements, less any bits that the mask dropped. `dst` may be `keys`. */
TH_KERNEL(void, th_keys_to_elements, const th_acc_op *op, char *dst, const void *keys, long count);

TH_INLINE int64_t th_min_key(long size)
{
    return INT64_MIN >> (64 - 8 * size);
}

/* The lowest key that ties with `key`. All NaNs tie, as do the two zeros. */
TH_INLINE int64_t th_lowest_tie(const th_key_map *key_map, long size, int64_t key)
{
    if (!key_map->sign_magnitude)
        return key;
    int64_t first_nan = ~th_min_key(size) - 2 * key_map->offset + 1;
    return key > first_nan ? first_nan : key - (key == -key_map->offset);
}
